// SPDX-License-Identifier: BSD-3-Clause
/* The evaluator. */
#include <endian.h>
#include <string.h>

#include "filter/step.h"
#include "util.h"

/* A conditional move would make each step wait for the load of the one before. */
#define KEEP_BRANCH() __asm__ volatile("")

struct machine {
	const struct sniffer_packet *packet;
	uint32_t shift; /* TAG_SIZE if the program must not see the frame's tag */
	uint32_t a;
	uint32_t x;
	uint32_t memory[BPF_MEMWORDS];
};

static uint32_t word_ending_at(const uint8_t *data, uint64_t end)
{
	uint32_t word;

	memcpy(&word, data + end - sizeof(word), sizeof(word));
	return be32toh(word);
}

/* A shorter frame is one that the kernel would fail to untag. */
static bool is_tagged(const struct sniffer_packet *packet)
{
	uint16_t type;

	if (unlikely(packet->caplen < ETH_HLEN + TAG_SIZE))
		return false;
	type = (uint16_t)word_ending_at(packet->data, ETH_HLEN);
	return type == ETH_P_8021Q || type == ETH_P_8021AD;
}

static bool load_bytes(const struct machine *machine, uint64_t offset, uint32_t size,
		       uint32_t *value)
{
	if (offset + size + machine->shift > machine->packet->caplen)
		return false;
	*value = 0;
	for (uint64_t at = offset; at < offset + size; at++)
		*value = *value << 8 |
			 machine->packet->data[at < TAG_OFFSET ? at : at + machine->shift];
	return true;
}

static bool load(struct machine *machine, const struct step *step)
{
	uint32_t *target = BPF_CLASS(step->code) == BPF_LD ? &machine->a : &machine->x;

	switch (BPF_MODE(step->code)) {
	case BPF_IMM:
		*target = step->k;
		return true;
	case BPF_MEM:
		*target = machine->memory[step->k];
		return true;
	case BPF_LEN:
		*target = machine->packet->len - machine->shift;
		return true;
	case BPF_MSH:
		if (!load_bytes(machine, step->k, 1, target))
			return false;
		*target = (*target & 0xf) * 4;
		return true;
	case BPF_IND:
		return load_bytes(machine, (uint64_t)step->k + machine->x, load_size(step->code),
				  target);
	default:
		return load_bytes(machine, step->k, load_size(step->code), target);
	}
}

/* Returns false if the instruction rejects the packet. */
static bool execute(struct machine *machine, const struct step *step)
{
	const uint32_t operand = BPF_SRC(step->code) == BPF_X ? machine->x : step->k;

	switch (BPF_CLASS(step->code)) {
	case BPF_ST:
		machine->memory[step->k] = machine->a;
		return true;
	case BPF_STX:
		machine->memory[step->k] = machine->x;
		return true;
	case BPF_ALU:
		if (divides(step->code) && !operand)
			return false;
		machine->a = calculate(step->code, machine->a, operand);
		return true;
	case BPF_MISC:
		if (step->code == (BPF_MISC | BPF_TAX))
			machine->x = machine->a;
		else
			machine->a = machine->x;
		return true;
	default:
		return load(machine, step);
	}
}

/* The kernel's cut comes before the tag is put back. */
static uint32_t verdict(uint32_t bytes, uint32_t shift)
{
	return bytes ? MAX(bytes, bytes + shift) : 0;
}

static const struct step *after_test(const struct step *step, uint32_t a)
{
	if ((a & step->bits) - step->low > step->span)
		return step->no;
	KEEP_BRANCH();
	return step->yes;
}

/* Runs steps up to the next that is not OP_OTHER. Returns NULL if the program has returned A. */
static __attribute__((noinline)) const struct step *run_others(struct machine *machine,
							       const struct step *step)
{
	while (step->operation == OP_OTHER) {
		if (BPF_CLASS(step->code) == BPF_RET)
			return NULL;
		if (BPF_CLASS(step->code) == BPF_JMP) {
			step = compare(step->code, machine->a, machine->x) ? step->yes : step->no;
		} else if (execute(machine, step)) {
			step = after_test(step, machine->a);
		} else {
			machine->a = 0;
			return NULL;
		}
	}
	return step;
}

uint32_t filter_run(const struct filter *filter, const struct sniffer_packet *packet)
{
	const uint8_t *const data = packet->data;
	const uint32_t caplen = packet->caplen;
	const struct step *step = filter->untagged;
	struct machine machine = { .packet = packet };
	uint32_t a = 0, x = 0;

	if (filter->tagged && is_tagged(packet)) {
		step = filter->tagged;
		machine.shift = TAG_SIZE;
		KEEP_BRANCH();
	}
	for (;;) {
		const enum operation operation = step->operation;

		if (operation == OP_FIELD && likely(step->k <= caplen)) {
			a = word_ending_at(data, step->k) & step->mask;
		} else if (operation == OP_FIELD_X && likely((uint64_t)step->k + x <= caplen)) {
			a = word_ending_at(data, (uint64_t)step->k + x) & step->mask;
		} else if (operation == OP_RETURN) {
			return verdict(step->k, machine.shift);
		} else if (operation == OP_HEADER_SIZE && likely(step->k <= caplen)) {
			x = (data[step->k - 1] & 0xfU) * 4;
		} else if (operation == OP_LENGTH) {
			a = packet->len - step->k;
		} else if (operation == OP_SET_X) {
			x = step->k;
		} else if (unlikely(operation == OP_OTHER)) {
			machine.a = a;
			machine.x = x;
			step = run_others(&machine, step);
			a = machine.a;
			x = machine.x;
			if (!step)
				return verdict(a, machine.shift);
			continue;
		} else if (unlikely(operation != OP_NONE)) {
			return 0; /* a load past the end */
		}
		step = after_test(step, a);
	}
}
