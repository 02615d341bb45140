// SPDX-License-Identifier: BSD-3-Clause
/* InfiniBand ports and their link types. keeper.c has the arming. */
#include <pcap/sll.h>

#include "support.h"
#include "wire/headers.h"

#define FIRST ((int)ARRAY_SIZE(setups))

TEST_EACH(erf_has_the_time_and_the_true_length_without_a_copy, infiniband_setups)
{
	struct capture capture = prepare_setup(FIRST + row, ",passive", "");
	const struct erf_header *erf = NULL;
	int *links;

	pcap_set_snaplen(capture.pcap, 100);
	pcap_set_tstamp_precision(capture.pcap, PCAP_TSTAMP_PRECISION_NANO);
	activate(&capture);
	ck_assert_int_eq(pcap_list_datalinks(capture.pcap, &links), 3);
	ck_assert_mem_eq(links, ((int[]){ DLT_ERF, DLT_INFINIBAND, DLT_LINUX_SLL2 }),
			 3 * sizeof(int));
	pcap_free_datalinks(links);
	for (int i = 0; i < 40000; i++) {
		emu_generate(capture.device, 1, 4122, false);
		quick_assert(dispatch(&capture, 1) == 1, "no packet");
		erf = (const void *)capture.data;
		quick_assert(erf_time_ns(erf) == (uint64_t)capture.header.ts.tv_sec * NS_PER_S +
							 (uint64_t)capture.header.ts.tv_usec,
			     "the two times differ");
	}
	ck_assert(emu_in_ring(capture.device, erf + 1));
	ck_assert_mem_eq(&erf->type, "\x15\x04\x00\x64\x00\x00\x10\x1a", 8);
	ck_assert_uint_eq(emu_census(capture.device).segments, 1);
	ck_assert_uint_eq(capture.header.caplen, 100);
	ck_assert_uint_eq(capture.header.len, 16 + 4122);
	ck_assert_uint_eq(capture.skipped, 0);
	emu_write("class/infiniband/mlx5_0/ports/1/counters/port_xmit_discards", "8");
	ck_assert_uint_eq(stats_of(&capture).ps_ifdrop, row < 2 ? 3 : 0);
	pcap_close(capture.pcap);
}

TEST_EACH(the_loss_counter_is_on_the_packet_after_the_gap, infiniband_setups)
{
	struct capture capture = prepare_setup(FIRST + row, ",passive", "");

	activate(&capture);
	for (int round = 0; round < 3; round++) {
		emu_generate(capture.device, 17000, 100, false);
		dispatch(&capture, 1000);
		emu_generate(capture.device, 10, 100, false);
		for (uint64_t skipped = capture.skipped; dispatch(&capture, 1) == 1;
		     skipped = capture.skipped) {
			const uint32_t lost =
				be16toh(((const struct erf_header *)capture.data)->lost);

			quick_assert(lost == (row < 2 ? capture.skipped - skipped
						      : capture.skipped > skipped),
				     "%u lost before PSN %u", lost, capture.next_psn - 1);
		}
		skip_time(NS_PER_S);
	}
	ck_assert_uint_gt(capture.skipped, 1000);
	pcap_close(capture.pcap);
}

/* From LID `source` to LID 2: a UD SEND with an IPv4 header of this length, and 24 bytes in all. */
static void send_ipoib(const struct capture *capture, uint8_t source, uint8_t opcode,
		       uint16_t length)
{
	const uint32_t deth = opcode == 0x64 ? 8 : 0;
	uint8_t packet[80] = { 0, 2,	  0,	  2,	      0, (uint8_t)(13 + deth / 4),
			       0, source, opcode, [15] = 0x48 };

	memcpy(packet + 20 + deth,
	       (uint8_t[]){ 8, 0, 0, 0, 0x45, 0, (uint8_t)(length >> 8),
			    (uint8_t)length, [13] = 1 },
	       14);
	emu_send(capture->device, packet, 54 + deth);
}

TEST_EACH(the_cooked_view_has_just_the_ip_packets, infiniband_setups)
{
	struct capture capture = start_setup(FIRST + row, ",passive", "");
	struct pcap_pkthdr *header;
	const u_char *data;

	ck_assert_int_eq(pcap_set_datalink(capture.pcap, DLT_LINUX_SLL2), 0);
	ck_assert_int_eq(set_filter(capture.pcap, "icmp"), 0);
	emu_generate(capture.device, 200, 100, false);
	send_ipoib(&capture, 4, 0x64, 24);
	send_ipoib(&capture, 9, 0x04, 900); /* its length belies it */
	send_ipoib(&capture, 9, 0x00, 900); /* the first of several */
	for (int i = 0; i < 2; i++) {
		ck_assert_int_eq(pcap_next_ex(capture.pcap, &header, &data), 1);
		ck_assert_uint_eq(((const struct sll2_header *)data)->sll2_pkttype,
				  i ? LINUX_SLL_HOST : LINUX_SLL_OUTGOING);
		ck_assert_uint_eq(header->caplen, SLL2_HDR_LEN + 24);
		ck_assert_uint_eq(header->len, SLL2_HDR_LEN + (i ? 900 : 24));
	}
	ck_assert_int_eq(pcap_next_ex(capture.pcap, &header, &data), 0);
	pcap_close(capture.pcap);
}

static void count_packet(u_char *count, const struct pcap_pkthdr *header, const u_char *data)
{
	(void)header, (void)data;
	++*count;
}

TEST(direction_goes_by_the_source_lid)
{
	struct capture capture = start("mlx4_0,passive,ib,lid=4,lmc=1", "rdma:mlx4_0");
	struct capture unnumbered = start("mlx4_1,passive,ib,lid=0", "rdma:mlx4_1");

	for (pcap_direction_t direction = PCAP_D_IN; direction <= PCAP_D_OUT; direction++) {
		u_char count = 0;

		ck_assert_int_eq(pcap_setdirection(capture.pcap, direction), 0);
		for (uint8_t lid = 1; lid < 10; lid++)
			send_ipoib(&capture, lid, 0x64, 24);
		pcap_dispatch(capture.pcap, -1, count_packet, &count);
		ck_assert_uint_eq(count, direction == PCAP_D_OUT ? 2 : 7);
	}
	ck_assert_int_eq(pcap_setdirection(unnumbered.pcap, PCAP_D_IN), PCAP_ERROR);
	assert_contains(pcap_geterr(unnumbered.pcap), "has no LID yet");
	pcap_close(capture.pcap);
	pcap_close(unnumbered.pcap);
}

TEST(decap_strips_rspan_and_nothing_else)
{
	struct capture capture = start("mlx4_0,passive,ib", "rdma:mlx4_0,decap");
	uint8_t packet[100] = { [10] = 0x11, [11] = 0x23, [16] = 0xaa };
	struct pcap_pkthdr *header;
	const u_char *data;

	ck_assert_int_eq(pcap_set_datalink(capture.pcap, DLT_INFINIBAND), 0);
	for (uint8_t next = 0; next <= 2; next += 2) {
		packet[1] = next; /* with a BTH, those bytes are a P_Key */
		emu_send(capture.device, packet, sizeof(packet));
		ck_assert_int_eq(pcap_next_ex(capture.pcap, &header, &data), 1);
		ck_assert_uint_eq(header->len, next ? 100 : 82);
		ck_assert_uint_eq(data[0], next ? 0 : 0xaa);
	}
	ck_assert_int_eq(pcap_set_datalink(capture.pcap, DLT_ERF), 0);
	for (uint8_t next = 0; next <= 2; next += 2) {
		packet[1] = next;
		emu_send(capture.device, packet, sizeof(packet));
		ck_assert_int_eq(pcap_next_ex(capture.pcap, &header, &data), 1);
		ck_assert_uint_eq(((const struct erf_header *)data)->flags, next ? 4 : 5);
	}
	pcap_close(capture.pcap);
}

static const struct {
	const char *spec;
	int link;
	const char *expression;
	const char *text;
} inexpressible[] = {
	{ "mlx4_0,ib", DLT_ERF, "icmp", "capture IP with -y LINUX_SLL2" },
	{ "mlx4_0,ib", DLT_INFINIBAND, "rdma and host 10.0.0.1", "use rdma words" },
	{ "mlx4_0,ib", DLT_LINUX_SLL2, "rdma nak", "for rdma words use -y ERF" },
	{ "mlx4_0", DLT_EN10MB, "rdma lid 4", "RoCE has no LID or SL" },
};

TEST_EACH(a_filter_that_the_link_cannot_express_says_what_to_use, inexpressible)
{
	const struct capture capture = start(inexpressible[row].spec, "rdma:mlx4_0");
	struct bpf_program program;

	ck_assert_int_eq(pcap_set_datalink(capture.pcap, inexpressible[row].link), 0);
	ck_assert_int_eq(pcap_compile(capture.pcap, &program, inexpressible[row].expression, 1, 0),
			 PCAP_ERROR);
	assert_contains(pcap_geterr(capture.pcap), inexpressible[row].text);
	pcap_close(capture.pcap);
}

TEST(a_subnet_manager_draws_a_warning)
{
	const struct capture capture = prepare("mlx5_0,passive,ib,sm", "rdma:mlx5_0");

	ck_assert_int_eq(pcap_activate(capture.pcap), PCAP_WARNING);
	assert_contains(pcap_geterr(capture.pcap), "a subnet manager runs on rdma:mlx5_0");
	pcap_close(capture.pcap);
}
