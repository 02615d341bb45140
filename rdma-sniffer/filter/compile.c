// SPDX-License-Identifier: BSD-3-Clause
/* Has libpcap compile an expression with placeholders, and puts each word's code in its place. */
#include "filter/compile.h"

#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "filter/display.h"
#include "filter/step.h"
#include "filter/word.h"

struct splicer {
	struct assembler code;
	const struct bpf_insn *program;
	label_t first;	   /* of the program's first instruction; the others follow */
	uint32_t spare[2]; /* scratch words: one to keep X in, and one for a word's own use */
};

static bool find_spare_words(struct splicer *splicer, uint32_t length)
{
	uint32_t used = 0, found = 0;

	for (const struct bpf_insn *insn = splicer->program; insn < splicer->program + length;
	     insn++)
		if (insn->code == BPF_ST || insn->code == BPF_STX)
			used |= 1U << insn->k;
	for (uint32_t i = 0; i < BPF_MEMWORDS && found < ARRAY_SIZE(splicer->spare); i++)
		if (!(used >> i & 1))
			splicer->spare[found++] = i;
	return found == ARRAY_SIZE(splicer->spare);
}

/* The placeholder's load gave 1 or 0. Where the test of that follows, this jumps past it. */
static void splice_word(struct splicer *splicer, uint32_t pc, const struct word *word, int link)
{
	struct assembler *code = &splicer->code;
	const struct bpf_insn *test = &splicer->program[pc + 1];
	const bool tested = test->code == (BPF_JMP | BPF_JEQ | BPF_K) && test->k == 1;
	const struct word_site site = { link, splicer->spare[1], new_labels(code, 1),
					new_labels(code, 1) };

	emit(code, BPF_STX, splicer->spare[0]);
	word_generate(code, word, &site);
	for (uint32_t matched = 0; matched <= 1; matched++) {
		place(code, matched ? site.yes : site.no);
		emit(code, BPF_LDX | BPF_MEM, splicer->spare[0]);
		emit(code, BPF_LD | BPF_IMM, matched);
		jump(code,
		     splicer->first + pc + 1 + (tested ? 1U + (matched ? test->jt : test->jf) : 0));
	}
}

static int splice(const struct bpf_program *from, const struct words *words, int link,
		  struct bpf_program *to, struct sniffer_message *message)
{
	struct splicer splicer = { .program = from->bf_insns };
	struct assembler *code = &splicer.code;

	if (!find_spare_words(&splicer, from->bf_len))
		return fail(message,
			    "the filter's arithmetic leaves no register for rdma; simplify it");
	splicer.first = new_labels(code, from->bf_len);
	/* The kernel refuses a program that may read a scratch word before writing it. */
	emit(code, BPF_ST, splicer.spare[1]);
	for (uint32_t pc = 0; pc < from->bf_len; pc++) {
		const struct bpf_insn *insn = &from->bf_insns[pc];
		const label_t next = splicer.first + pc + 1;

		place(code, next - 1);
		if (reads_packet(insn->code) && PLACEHOLDER_WORD(insn->k) < words->count)
			splice_word(&splicer, pc, &words->words[PLACEHOLDER_WORD(insn->k)], link);
		else if (insn->code == (BPF_JMP | BPF_JA))
			jump(code, next + insn->k);
		else if (BPF_CLASS(insn->code) == BPF_JMP)
			branch(code, insn->code, insn->k, next + insn->jt, next + insn->jf);
		else
			emit(code, insn->code, insn->k);
	}
	return assembler_finish(code, to) ? fail(message, "out of memory") : 0;
}

static int check_link(int link, int flags, const struct words *words,
		      struct sniffer_message *message)
{
	const bool live = flags & COMPILE_FOR_PORT;

	if (!(flags & COMPILE_FOR_DECODER) && !word_knows_link(link))
		return fail(message,
			    "rdma needs Ethernet, Linux cooked or InfiniBand packets, not %s",
			    pcap_datalink_val_to_description_or_dlt(link));
	if (live && link == DLT_LINUX_SLL2)
		return fail(
			message,
			"LINUX_SLL2 shows the IP inside, without InfiniBand's headers; for rdma "
			"words use -y ERF");
	for (uint32_t i = 0; live && link == DLT_EN10MB && i < words->count; i++)
		if (words->words[i].kind >= WORD_SL)
			return fail(message, "RoCE has no LID or SL; filter with host or vlan");
	return 0;
}

struct request {
	compile_function *libpcap;
	pcap_t *p;
	int flags;
	int optimize;
	bpf_u_int32 netmask;
};

/* libpcap's own error for `icmp` on InfiniBand does not say what would work. */
static int compile_plain(const struct request *request, struct bpf_program *program,
			 const char *expression)
{
	const int result = request->libpcap(request->p, program, expression, request->optimize,
					    request->netmask);
	struct sniffer_message message;
	char *error;

	if (result && request->flags && explain_display_filter(expression, &message)) {
		snprintf(pcap_geterr(request->p), PCAP_ERRBUF_SIZE, "%s", message.text);
		return result;
	}
	if (!result ||
	    (pcap_datalink(request->p) != DLT_ERF && pcap_datalink(request->p) != DLT_INFINIBAND))
		return result;
	error = pcap_geterr(request->p);
	if (!strstr(error, "syntax error"))
		snprintf(error + strlen(error), PCAP_ERRBUF_SIZE - strlen(error),
			 "; on InfiniBand use rdma words (rdma lid N, rdma qp N), or capture IP "
			 "with -y LINUX_SLL2");
	return result;
}

int compile_with_words(compile_function *libpcap, pcap_t *p, int flags, struct bpf_program *program,
		       const char *expression, int optimize, bpf_u_int32 netmask)
{
	const struct request request = { libpcap, p, flags, optimize, netmask };
	struct sniffer_message message = { 0 };
	struct bpf_program plain;
	struct words words;
	int result;

	if (!expression || !strstr(expression, "rdma"))
		return compile_plain(&request, program, expression);
	result = words_parse(expression, &words, &message);
	/* In "host a or rdma" it may be the name of a host. */
	if (!result && !words.certain) {
		result = compile_plain(&request, program, expression);
		if (!result || !words.count)
			goto free;
		result = 0;
	}
	if (!result)
		result = compile_plain(&request, &plain, words.rest);
	if (result)
		goto free;
	result = check_link(pcap_datalink(p), flags, &words, &message);
	if (!result && flags & COMPILE_FOR_DECODER) {
		*program = plain;
		goto free;
	}
	if (!result)
		result = splice(&plain, &words, pcap_datalink(p), program, &message);
	pcap_freecode(&plain);
free:
	if (message.text[0])
		snprintf(pcap_geterr(p), PCAP_ERRBUF_SIZE, "%s", message.text);
	free(words.rest);
	return result;
}
