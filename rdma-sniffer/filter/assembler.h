/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing BPF with labels. A failure is remembered, and reported by assembler_finish(). */
#ifndef FILTER_ASSEMBLER_H
#define FILTER_ASSEMBLER_H

#include <pcap/pcap.h>
#include <stdbool.h>

typedef uint32_t label_t;

#define NEXT ((label_t)0) /* the instruction that follows */

/* Starts zeroed. */
struct assembler {
	struct line *lines;
	uint32_t count;
	uint32_t room;
	label_t labels;
	bool failed;
};

/* The first of `count` new labels, which are consecutive. */
label_t new_labels(struct assembler *assembler, uint32_t count);
void place(struct assembler *assembler, label_t label);

void emit(struct assembler *assembler, uint16_t code, uint32_t k);
void branch(struct assembler *assembler, uint16_t test, uint32_t k, label_t yes, label_t no);
void jump(struct assembler *assembler, label_t target);

/* Frees the assembler. The program is for pcap_freecode(). Fails if memory ran out. */
int assembler_finish(struct assembler *assembler, struct bpf_program *program);

#endif
