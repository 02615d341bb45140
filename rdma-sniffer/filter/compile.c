// SPDX-License-Identifier: BSD-3-Clause
/* Has libpcap compile an expression with placeholders, and puts each word's code in its place. */
#include "filter/compile.h"

#include <stdlib.h>
#include <string.h>

#include "filter/step.h"
#include "filter/word.h"
#include "message.h"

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

int compile_with_words(compile_function *libpcap, pcap_t *p, struct bpf_program *program,
		       const char *expression, int optimize, bpf_u_int32 netmask)
{
	struct sniffer_message message = { 0 };
	struct bpf_program plain;
	struct words words;
	int result;

	if (!expression || !strstr(expression, "rdma"))
		return libpcap(p, program, expression, optimize, netmask);
	result = words_parse(expression, &words, &message);
	/* In "host a or rdma" it may be the name of a host. */
	if (!result && !words.certain) {
		result = libpcap(p, program, expression, optimize, netmask);
		if (!result || !words.count)
			goto free;
		result = 0;
	}
	if (!result)
		result = libpcap(p, &plain, words.rest, optimize, netmask);
	if (result)
		goto free;
	if (word_knows_link(pcap_datalink(p)))
		result = splice(&plain, &words, pcap_datalink(p), program, &message);
	else
		result = fail(&message,
			      "rdma needs Ethernet, Linux cooked or InfiniBand packets, not %s",
			      pcap_datalink_val_to_description_or_dlt(pcap_datalink(p)));
	pcap_freecode(&plain);
free:
	if (message.text[0])
		snprintf(pcap_geterr(p), PCAP_ERRBUF_SIZE, "%s", message.text);
	free(words.rest);
	return result;
}
