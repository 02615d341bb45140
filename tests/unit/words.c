// SPDX-License-Identifier: BSD-3-Clause
/* The filter words' grammar, and their code against the decoder. print.sh holds both to tshark. */
#include <dlfcn.h>
#include <stdlib.h>

#include "filter/compile.h"
#include "samples.h"
#include "wire/mad.h"

static struct bpf_program compile(int link, const char *expression, int optimize)
{
	pcap_t *dead = pcap_open_dead(link, 65535);
	struct bpf_program program;

	ck_assert_msg(!pcap_compile(dead, &program, expression, optimize, 0), "%s: %s", expression,
		      pcap_geterr(dead));
	ck_assert(bpf_validate(program.bf_insns, (int)program.bf_len));
	pcap_close(dead);
	return program;
}

static const char *seen;

/* As libpcap on a host where every name resolves. */
static int accept_anything(pcap_t *p, struct bpf_program *program, const char *expression,
			   int optimize, bpf_u_int32 netmask)
{
	(void)p, (void)program, (void)optimize, (void)netmask;
	seen = expression;
	return 0;
}

static const char *const todays[] = {
	NULL,
	"",
	"udp port 4791",
	"host rdma",
	"host rdma-node1",
	"src rdma.example and not dst rdma",
	"host a or rdma",
	"host (a or rdma)",
	"host not rdma",
	"port \\rdma",
	"ether host rdma_1",
};

TEST_EACH(what_compiles_today_goes_to_libpcap_untouched, todays)
{
	struct bpf_program program;

	seen = "nothing";
	ck_assert_int_eq(compile_with_words(accept_anything, NULL, 0, &program, todays[row], 1, 0),
			 0);
	ck_assert_ptr_eq(seen, todays[row]);
}

static const struct {
	int link;
	const char *expression;
	const char *text;
} errors[] = {
	{ DLT_EN10MB, "rdma qpn 5",
	  "takes qp N, op N, nak, rnr, cnp, ecn, cm, psn N, pkey N, sl N, lid N, src lid N, dst "
	  "lid N, not \"qpn\"" },
	{ DLT_EN10MB, "rdma qp", "rdma qp takes a number from 0 to 16777215" },
	{ DLT_EN10MB, "rdma qp -1", "not \"-\"" },
	{ DLT_EN10MB, "rdma psn 0x", "not \"0x\"" },
	{ DLT_EN10MB, "rdma psn 18446744073709551617", "rdma psn takes" },
	{ DLT_EN10MB, "rdma qp 1 or 0x1000000", "rdma qp takes" },
	{ DLT_EN10MB, "rdma op fetch",
	  "send, write, read, atomic, flush, ack, cnp or a number from 0 to 255" },
	{ DLT_ERF, "rdma sl 16", "from 0 to 15" },
	{ DLT_ERF, "rdma src qp 1", "src lid N" },
	{ DLT_EN10MB, "rdma nak rdma", "syntax error" },
	{ DLT_NULL, "rdma", "rdma needs Ethernet, Linux cooked or InfiniBand" },
};

TEST_EACH(an_error_lists_what_is_allowed, errors)
{
	pcap_t *dead = pcap_open_dead(errors[row].link, 65535);
	struct bpf_program program;

	ck_assert_int_eq(pcap_compile(dead, &program, errors[row].expression, 1, 0), PCAP_ERROR);
	assert_contains(pcap_geterr(dead), errors[row].text);
	pcap_close(dead);
}

TEST(the_old_entry_point_knows_the_words)
{
	int (*nopcap)(int, int, struct bpf_program *, const char *, int, bpf_u_int32);
	struct bpf_program program;

	*(void **)&nopcap = dlsym(RTLD_DEFAULT, "pcap_compile_nopcap");
	ck_assert_int_eq(nopcap(100, DLT_EN10MB, &program, "rdma nak", 1, 0), 0);
	pcap_freecode(&program);
}

static bool is_nak(const struct wire_packet *p)
{
	return wire_has(p, FIELD_SYNDROME) && p->values[FIELD_SYNDROME] & 0x20;
}

static bool is_either_qp(const struct wire_packet *p)
{
	return p->bth && (bth_qp(p->bth) == 0x11 || bth_qp(p->bth) == 10);
}

static bool is_cm(const struct wire_packet *p)
{
	return mad_of(p) && mad_of(p)->management_class == MAD_CLASS_CM && bth_qp(p->bth) == 1;
}

static bool is_marked(const struct wire_packet *p)
{
	return p->bth && wire_is_marked(p);
}

static const struct {
	const char *expression;
	bool (*wanted)(const struct wire_packet *packet);
} meanings[] = {
	{ "rdma nak", is_nak },
	{ "(rdma qp 010||0X11)&&rdma", is_either_qp },
	{ "!(not rdma cm)", is_cm },
	{ "rdma ecn", is_marked },
};

/* Any frame, however short or odd, gets an answer: `x or not x` would fail on a bad load. */
TEST_EACH(the_code_agrees_with_the_decoder_on_damaged_packets, meanings)
{
	static const int links[] = { DLT_EN10MB, DLT_ERF, DLT_INFINIBAND, DLT_LINUX_SLL2 };
	char both[128];
	uint32_t matches = 0;

	snprintf(both, sizeof(both), "(%s) or not (%s)", meanings[row].expression,
		 meanings[row].expression);
	for (size_t i = 0; i < ARRAY_SIZE(links) * 2; i++) {
		const int link = links[i / 2];
		struct bpf_program program = compile(link, meanings[row].expression, i % 2 != 0);
		struct bpf_program always = compile(link, both, i % 2 != 0);

		for (int j = 0; j < 50000; j++) {
			const struct span bytes = damaged_sample(link, false);
			const bool got = bpf_filter(program.bf_insns, bytes.data, bytes.length,
						    bytes.captured);
			struct wire_packet packet;

			wire_decode(link, bytes, &packet);
			quick_assert(bpf_filter(always.bf_insns, bytes.data, bytes.length,
						bytes.captured),
				     "a load past the end, on link %d", link);
			quick_assert(packet.malformed || packet.cut || packet.opaque ||
					     got == meanings[row].wanted(&packet) ||
					     (packet.bth &&
					      packet.payload.captured < sizeof(struct mad_header)),
				     "%d for packet %d on link %d", got, j, link);
			matches += got;
		}
		pcap_freecode(&program);
		pcap_freecode(&always);
	}
	ck_assert_uint_gt(matches, 100);
}

TEST(a_long_filter_runs_live_within_the_shortest_slot)
{
	struct capture capture = prepare("mlx5_0,passive", "rdma:mlx5_0");
	char expression[4096] = "rdma cm or rdma ecn or udp and rdma psn 1000";

	for (int psn = 0; psn < 200; psn += 2)
		snprintf(expression + strlen(expression), sizeof(expression) - strlen(expression),
			 " or %d", psn);
	pcap_set_snaplen(capture.pcap, 64);
	activate(&capture);
	ck_assert_msg(!set_filter(capture.pcap, expression), "%s", pcap_geterr(capture.pcap));
	emu_generate(capture.device, 300, 1100, true);
	ck_assert_uint_eq(drain(&capture), 100);
	pcap_close(capture.pcap);
}

TEST(any_run_of_tokens_compiles_or_is_refused)
{
	static const char *const tokens[] = { "rdma", "rdma", "qp",	 "op", "nak", "lid", "1",
					      "0x10", "send", "and",	 "or", "not", "(",   ")",
					      "!",    "vlan", "len > 9", "&&", "\\",  "\xff" };
	pcap_t *dead = pcap_open_dead(DLT_EN10MB, 65535);
	uint32_t compiled = 0;

	for (int i = 0; i < 100000; i++) {
		struct bpf_program program;
		char text[256] = "rdma ";

		for (uint32_t n = random_below(7); n; n--)
			snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s ",
				 tokens[random_below(ARRAY_SIZE(tokens))]);
		if (pcap_compile(dead, &program, text, 1, 0)) {
			quick_assert(*pcap_geterr(dead), "no reason for %s", text);
			continue;
		}
		quick_assert(bpf_validate(program.bf_insns, (int)program.bf_len), "%s", text);
		pcap_freecode(&program);
		compiled++;
	}
	ck_assert_uint_gt(compiled, 10000);
	pcap_close(dead);
}
