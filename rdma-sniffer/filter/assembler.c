// SPDX-License-Identifier: BSD-3-Clause
#include "filter/assembler.h"

#include <stdlib.h>

#define LABEL UINT16_MAX /* in place of a code */
#define JUMP (BPF_JMP | BPF_JA)

struct line {
	uint16_t code;
	uint32_t k;
	label_t targets[2];
	bool far[2]; /* past a branch's 8 bits, so it goes by way of a jump */
	uint32_t address;
};

static void add(struct assembler *assembler, struct line line)
{
	if (assembler->count == assembler->room) {
		const uint32_t room = assembler->room * 2 + 256;
		struct line *lines = reallocarray(assembler->lines, room, sizeof(*lines));

		if (!lines) {
			assembler->failed = true;
			return;
		}
		assembler->lines = lines;
		assembler->room = room;
	}
	assembler->lines[assembler->count++] = line;
}

label_t new_labels(struct assembler *assembler, uint32_t count)
{
	assembler->labels += count;
	return assembler->labels - count + 1;
}

void place(struct assembler *assembler, label_t label)
{
	add(assembler, (struct line){ .code = LABEL, .k = label });
}

void emit(struct assembler *assembler, uint16_t code, uint32_t k)
{
	add(assembler, (struct line){ .code = code, .k = k });
}

void branch(struct assembler *assembler, uint16_t test, uint32_t k, label_t yes, label_t no)
{
	const label_t next = new_labels(assembler, 1);

	add(assembler,
	    (struct line){ BPF_JMP | test, k, .targets = { yes ? yes : next, no ? no : next } });
	place(assembler, next);
}

void jump(struct assembler *assembler, label_t target)
{
	add(assembler, (struct line){ JUMP, .targets = { target } });
}

static bool is_branch(const struct line *line)
{
	return line->code != LABEL && line->code != JUMP && BPF_CLASS(line->code) == BPF_JMP;
}

/* Gives each line and label its address, and returns the program's length. */
static uint32_t lay_out(struct assembler *assembler, uint32_t *addresses)
{
	struct line *const end = assembler->lines + assembler->count;
	uint32_t length = 0;

	for (bool grew = true; grew;) {
		grew = false;
		length = 0;
		for (struct line *line = assembler->lines; line < end; line++) {
			line->address = length;
			if (line->code == LABEL)
				addresses[line->k] = length;
			else
				length += 1U + line->far[0] + line->far[1];
		}
		for (struct line *line = assembler->lines; line < end; line++)
			for (int i = 0; i < 2 && is_branch(line); i++)
				if (!line->far[i] &&
				    addresses[line->targets[i]] - line->address - 1 > UINT8_MAX)
					grew = line->far[i] = true;
	}
	return length;
}

static void write_line(const struct line *line, const uint32_t *addresses, struct bpf_insn *program)
{
	struct bpf_insn *insn = &program[line->address];
	uint32_t spare = line->address + 1;

	*insn = (struct bpf_insn)BPF_STMT(line->code, line->k);
	if (line->code == JUMP)
		insn->k = addresses[line->targets[0]] - spare;
	for (int i = 0; i < 2 && is_branch(line); i++) {
		uint32_t target = addresses[line->targets[i]];

		if (line->far[i]) {
			program[spare] = (struct bpf_insn)BPF_STMT(JUMP, target - spare - 1);
			target = spare++;
		}
		*(i ? &insn->jf : &insn->jt) = (u_char)(target - line->address - 1);
	}
}

int assembler_finish(struct assembler *assembler, struct bpf_program *program)
{
	uint32_t *addresses =
		assembler->failed ? NULL : calloc(assembler->labels + 1, sizeof(*addresses));

	*program = (struct bpf_program){ 0 };
	if (addresses) {
		program->bf_len = lay_out(assembler, addresses);
		program->bf_insns = calloc(program->bf_len + 1, sizeof(*program->bf_insns));
	}
	for (uint32_t i = 0; addresses && program->bf_insns && i < assembler->count; i++)
		if (assembler->lines[i].code != LABEL)
			write_line(&assembler->lines[i], addresses, program->bf_insns);
	free(addresses);
	free(assembler->lines);
	return program->bf_insns ? 0 : -1;
}
