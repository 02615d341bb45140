// SPDX-License-Identifier: BSD-3-Clause
/* Promise 4, against the real thing: a filter selects what it selects on a live veth. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

static const char *const expressions[] = {
	"udp port 4791",
	"not udp port 4791",
	"udp dst port 4791 and src host 10.0.0.1",
	"ip",
	"ip6",
	"arp",
	"tcp",
	"host 10.0.0.2",
	"host fd00::1",
	"net 10.0.0.0/24",
	"portrange 4000-5000",
	"vlan",
	"not vlan",
	"vlan 100",
	"vlan 200",
	"vlan 0",
	"vlan and udp port 4791",
	"vlan 100 and ip6",
	"udp port 4791 or (vlan and udp port 4791)",
	"vlan and vlan",
	"vlan 200 and vlan 100",
	"vlan and vlan and udp port 4791",
	"vlan and vlan and vlan",
	"vlan 100 or vlan 200",
	"ip6 or vlan",
	"ether proto 0x8100",
	"ether proto 0x9100",
	"ether[12:2] = 0x0800",
	"ether[10:4] = 0x00010800",
	"ether[11:2] = 0x0108",
	"ether[0] = 2",
	"ether[ether[5] + 10] = 8",
	"ether[14:2] & 0xfff = 100",
	"ether src 02:00:00:00:00:01",
	"ether broadcast",
	"multicast",
	"greater 100",
	"less 62",
	"len = 1082",
	"ether[len - 1] & 1 = 0",
	"udp[8] = 17",
	"udp[12:4] & 0xffffff = 0x21",
	"ip[1] & 0xfc = 104",
	"ip6[48] = 17",
	"ip6 protochain 17",
	"ether[1070] = 0 or ip6",
	"ip[2:2] - ((ip[0] & 0xf) << 2) > 100",
	"mpls",
	"rdma",
	"not rdma",
	"rdma op ack",
	"vlan and rdma qp 0x21",
	"rdma nak or arp",
	"udp[8] = 17 and rdma psn 1001 and udp[9] = 0",
};

static const struct {
	uint8_t bytes[8];
	uint32_t length;
} tags[] = {
	{ { 0 }, 0 },
	{ { 0x81, 0x00, 0x60, 100 }, 4 },
	{ { 0x81, 0x00, 0x00, 0 }, 4 },
	{ { 0x88, 0xa8, 0x00, 200, 0x81, 0x00, 0x00, 100 }, 8 },
	{ { 0x81, 0x00, 0x00, 200, 0x81, 0x00, 0x00, 100 }, 8 },
	{ { 0x91, 0x00, 0x00, 100 }, 4 },
};

struct wire {
	pcap_t *sender;
	pcap_t *witness; /* has no filter, so it tells when a frame has arrived */
	pcap_t *live;
	struct capture rdma;
	const char *expression;
	uint32_t selected;
};

static pcap_t *open_live(const char *name)
{
	struct capture capture = prepare(NULL, name);

	pcap_set_immediate_mode(capture.pcap, 1);
	pcap_set_snaplen(capture.pcap, 2000);
	activate(&capture);
	return capture.pcap;
}

static void compare(struct wire *wire, const uint8_t *frame, uint32_t length)
{
	struct pcap_pkthdr *header, *expected;
	const u_char *data, *bytes;
	int live;

	quick_assert(pcap_inject(wire->sender, frame, length) > 0, "%s", pcap_geterr(wire->sender));
	while (!pcap_next_ex(wire->witness, &header, &data))
		sched_yield();
	live = pcap_next_ex(wire->live, &expected, &bytes);
	emu_send(wire->rdma.device, frame, length);
	quick_assert(pcap_next_ex(wire->rdma.pcap, &header, &data) == live,
		     "\"%s\": the veth %s a frame of %u bytes and type %02x%02x", wire->expression,
		     live ? "takes" : "refuses", length, frame[12], frame[13]);
	quick_assert(!live || (header->len == expected->len && header->caplen == expected->caplen &&
			       !memcmp(data, bytes, header->caplen)),
		     "\"%s\": the frames differ", wire->expression);
	wire->selected += (uint32_t)live;
}

static void compare_with_each_tag(u_char *user, const struct pcap_pkthdr *header,
				  const u_char *data)
{
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		uint8_t frame[2000];

		memcpy(frame, data, 12);
		memcpy(frame + 12, tags[i].bytes, tags[i].length);
		memcpy(frame + 12 + tags[i].length, data + 12, header->caplen - 12);
		compare((void *)user, frame, header->caplen + tags[i].length);
	}
}

static void compare_all(struct wire *wire)
{
	static const char *const files[] = { CAPTURES "/rc-mixed.pcap", CAPTURES "/ipv6.pcap",
					     CAPTURES "/vlan-prio.pcap" };
	static const uint8_t arp[42] = { 255, 255, 255, 255, 255, 255, 2, 0, 0,
					 0,   0,   9,	8,   6,	  0,   1, 8 };
	char error[PCAP_ERRBUF_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		pcap_t *file = pcap_open_offline(files[i], error);

		ck_assert_msg(file, "%s", error);
		ck_assert_int_eq(pcap_loop(file, 25, compare_with_each_tag, (u_char *)wire), 0);
		pcap_close(file);
	}
	compare_with_each_tag((u_char *)wire, &(struct pcap_pkthdr){ .caplen = sizeof(arp) }, arp);
}

TEST(filters_select_what_they_select_on_a_veth)
{
	struct wire wire = { .rdma = start("mlx5_0,passive", "rdma:mlx5_0") };
	uint32_t productive = 0;

	in_new_network("ip link add name a up type veth peer name b && ip link set dev b up");
	wire.sender = open_live("a");
	wire.witness = open_live("b"); /* the kernel serves the newest socket first */
	wire.live = open_live("b");
	for (size_t i = 0; i < ARRAY_SIZE(expressions) * 2; i++) {
		pcap_t *const handles[] = { wire.live, wire.rdma.pcap };

		wire.expression = expressions[i / 2];
		for (size_t j = 0; j < ARRAY_SIZE(handles); j++) {
			struct bpf_program program;

			ck_assert_int_eq(
				pcap_compile(handles[j], &program, wire.expression, i % 2, 0), 0);
			ck_assert_int_eq(pcap_setfilter(handles[j], &program), 0);
			pcap_freecode(&program);
		}
		wire.selected = 0;
		compare_all(&wire);
		productive += wire.selected > 0;
	}
	ck_assert_uint_ge(productive, (ARRAY_SIZE(expressions) - 2) * 2); /* all but tcp and mpls */
	pcap_close(wire.live);
	pcap_close(wire.witness);
	pcap_close(wire.sender);
	pcap_close(wire.rdma.pcap);
}
