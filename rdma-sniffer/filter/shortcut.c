// SPDX-License-Identifier: BSD-3-Clause
#include "filter/shortcut.h"

/* A sample serves for this many packets, so that a field which has stopped varying is noticed. */
#define PACKETS_A_SAMPLE 32768U
#define FIRST_PATIENCE 4U

/* Fewer misses than one packet in this many cost less than a longer shortcut would. */
#define RARE_MISS 8U

#define SHORTEST_SAMPLE (2 * WINDOW_BYTES)
#define LONGEST_PATH 256U

#define NOTHING_FITS UINT32_MAX

/* What is known of A for every packet that fits. */
enum accumulator {
	A_IS_FIXED,
	A_IS_LENGTH, /* less a constant */
	A_IS_FIELD,  /* that of the last range, less a constant */
	A_IS_UNKNOWN,
};

/* A walk along the sample's path. X is the same there for every packet that fits. */
struct walk {
	struct shortcut *shortcut;
	uint32_t windows;
	uint32_t ranges;
	struct registers r;
	enum accumulator a;
};

/* Returns WINDOWS if there is no room for another. */
static uint32_t window_for(struct walk *walk, uint32_t first, uint32_t end)
{
	struct shortcut *shortcut = walk->shortcut;
	uint32_t window = 0;

	while (window < walk->windows &&
	       (first < shortcut->starts[window] || end > shortcut->starts[window] + WINDOW_BYTES))
		window++;
	if (window == walk->windows && window < WINDOWS) {
		shortcut->starts[walk->windows++] =
			MIN(first, shortcut->lesson.shortest - WINDOW_BYTES);
		shortcut->least_bytes =
			MAX(shortcut->least_bytes, shortcut->starts[window] + WINDOW_BYTES);
	}
	return window;
}

/* Makes the sample's value of a field a condition of the shortcut, unless it varies. */
static bool pin_field(struct walk *walk, uint64_t end, uint32_t mask)
{
	struct shortcut *shortcut = walk->shortcut;
	const struct lesson *lesson = &shortcut->lesson;
	uint32_t first = (uint32_t)end - 1, window;

	if (end > lesson->shortest || word_ending_at(lesson->varying, end) & mask)
		return false;
	for (uint32_t higher = mask >> 8; higher; higher >>= 8)
		first--;
	window = window_for(walk, first, (uint32_t)end);
	if (window == WINDOWS)
		return false;
	for (uint32_t at = (uint32_t)end; at-- > first; mask >>= 8)
		((uint8_t *)&shortcut->masks[window])[at - shortcut->starts[window]] |=
			(uint8_t)mask;
	memcpy(&shortcut->values[window], lesson->bytes + shortcut->starts[window], WINDOW_BYTES);
	return true;
}

/* The values that go the way that the sample went. */
static struct range_check range_of(const struct step *step, bool outcome)
{
	if (outcome)
		return (struct range_check){ .low = step->low, step->span };
	/* All others begin just after the step's range, and wrap round to just before it. */
	return (struct range_check){ .low = step->low + step->span + 1,
				     UINT32_MAX - step->span - 1 };
}

/* Makes a condition of the outcome of a test on a field that varies. */
static bool add_range(struct walk *walk, const struct step *step, bool outcome)
{
	struct shortcut *shortcut = walk->shortcut;
	const uint64_t end = (uint64_t)step->k + (step->operation == OP_FIELD_X ? walk->r.x : 0);
	const bool has_test = step->bits;
	struct range_check *range = &shortcut->ranges[walk->ranges];

	if (end > shortcut->lesson.shortest || walk->ranges == shortcut->lesson.ranges)
		return false;
	walk->ranges++;
	if (has_test)
		*range = range_of(step, outcome);
	range->end = (uint32_t)end;
	range->mask = has_test ? step->mask & step->bits : step->mask;
	walk->a = range->mask == step->mask ? A_IS_FIELD : A_IS_UNKNOWN;
	shortcut->least_bytes = MAX(shortcut->least_bytes, range->end);
	return true;
}

/* For a further test on the same field: keeps the values round the sample's that pass both. */
static bool narrow_range(const struct walk *walk, const struct step *step, bool outcome, uint32_t a)
{
	struct range_check *range;
	const struct range_check other = range_of(step, outcome);
	uint32_t value, below, above;

	if (walk->a != A_IS_FIELD || (step->bits && step->bits != UINT32_MAX))
		return false;
	if (!step->bits)
		return true;
	range = &walk->shortcut->ranges[walk->ranges - 1];
	value = word_ending_at(walk->shortcut->lesson.bytes, range->end) & range->mask;
	below = MIN(value - range->low, a - other.low);
	above = MIN(range->low + range->span - value, other.low + other.span - a);
	range->low = value - below;
	range->span = below + above;
	return true;
}

static bool check_range(struct walk *walk, const struct step *step, bool outcome, uint32_t a)
{
	if (step->operation == OP_LESS)
		return narrow_range(walk, step, outcome, a);
	return (step->operation == OP_FIELD || step->operation == OP_FIELD_X) &&
	       add_range(walk, step, outcome);
}

static bool sets_only_x(const struct step *step)
{
	return step->operation == OP_SET_X || step->operation == OP_HEADER_SIZE;
}

static bool may_need_a(const struct step *step)
{
	while (sets_only_x(step))
		step = step->yes;
	return step->operation == OP_LESS || step->operation == OP_OTHER;
}

/* Likewise a test that the packet is long enough. `a` is the sample's length, less a constant. */
static bool pin_length(struct walk *walk, const struct step *step, uint32_t a)
{
	struct shortcut *shortcut = walk->shortcut;
	const uint32_t constant = shortcut->lesson.sample.len - a;
	const uint64_t least = (uint64_t)constant + step->low;
	const bool is_minimum = step->bits == UINT32_MAX && step->span == UINT32_MAX - step->low;

	if ((step->bits && !is_minimum) || least > shortcut->lesson.shortest)
		return false;
	shortcut->least_bytes = MAX(shortcut->least_bytes, (uint32_t)least);
	return true;
}

static bool tests_length(const struct walk *walk, const struct step *step)
{
	return step->operation == OP_LENGTH || step->operation == OP_ROOM ||
	       (step->operation == OP_LESS && walk->a == A_IS_LENGTH);
}

/* Returns whether every packet that fits goes the sample's way at this step. */
static bool pin(struct walk *walk, const struct step *step)
{
	switch (step->operation) {
	case OP_LESS:
		return walk->a == A_IS_FIXED;
	case OP_FIELD:
	case OP_HEADER_SIZE:
	case OP_OFFSET:
		return pin_field(walk, step->k, step->mask);
	case OP_FIELD_X:
		return pin_field(walk, (uint64_t)step->k + walk->r.x, step->mask);
	default:
		return true;
	}
}

/* Makes the step's outcome for the sample a condition of the shortcut, if it can. */
static bool require(struct walk *walk, const struct step *step, bool outcome, uint32_t a)
{
	if (tests_length(walk, step)) {
		walk->a = A_IS_LENGTH;
		return pin_length(walk, step, a);
	}
	if (!pin(walk, step))
		return check_range(walk, step, outcome, a);
	if (!sets_only_x(step))
		walk->a = A_IS_FIXED;
	return true;
}

/* Returns the next step, or NULL if the shortcut cannot go past this one. */
static const struct step *follow(struct walk *walk, const struct step *step)
{
	static const struct step yes = { OP_RETURN, .k = 1 }, no = { OP_RETURN, .k = 0 };
	struct step alone = *step;
	struct registers after = walk->r;
	const struct step *turn;

	if (step->operation >= OP_RETURN)
		return NULL;
	alone.yes = &yes;
	alone.no = &no;
	turn = run_fused(&alone, &walk->shortcut->lesson.sample, &after);
	if (!turn || !require(walk, step, turn == &yes, after.a))
		return NULL;
	walk->r = after;
	return turn == &yes ? step->yes : step->no;
}

static void build(struct shortcut *shortcut, const struct program *program)
{
	struct walk walk = { shortcut, .a = A_IS_FIXED };
	struct entry *entry = &shortcut->entry;
	const struct step *step;

	memset(shortcut->masks, 0, sizeof(shortcut->masks));
	memset(shortcut->starts, 0, sizeof(shortcut->starts));
	for (uint32_t i = 0; i < RANGES; i++)
		shortcut->ranges[i] = (struct range_check){ SHORTEST_SAMPLE, .span = UINT32_MAX };
	shortcut->least_bytes = SHORTEST_SAMPLE;
	if (shortcut->lesson.shortest < SHORTEST_SAMPLE ||
	    (program->tagged && !pin_field(&walk, ETH_HLEN, UINT16_MAX))) {
		shortcut->least_bytes = NOTHING_FITS;
		return;
	}
	*entry = entry_for(program, &shortcut->lesson.sample);
	step = entry->step;
	for (uint32_t i = 0; i < LONGEST_PATH && (step = follow(&walk, step)); i++)
		if (!may_need_a(step))
			*entry = (struct entry){ step, walk.r.x, entry->shift };
	shortcut->decides = entry->step->operation == OP_RETURN;
	shortcut->verdict = verdict(entry->step->k, entry->shift);
}

static uint32_t sampled_bytes(const struct sniffer_packet *packet)
{
	return MIN(MIN(packet->caplen, packet->len), SAMPLE_BYTES);
}

static void take_sample(struct lesson *lesson, const struct sniffer_packet *packet)
{
	const uint32_t size = sampled_bytes(packet);

	*lesson = (struct lesson){ { lesson->bytes, size, packet->len, 0 },
				   .shortest = size,
				   .ranges = RANGES,
				   .patience = FIRST_PATIENCE };
	if (size)
		memcpy(lesson->bytes, packet->data, size);
}

/* Loosens the lesson, so that the next shortcut fits this packet too. */
static void admit(struct shortcut *shortcut, const struct sniffer_packet *packet)
{
	struct lesson *lesson = &shortcut->lesson;

	if (has_pinned_bytes(shortcut, packet))
		lesson->ranges = is_in_range(&shortcut->ranges[0], packet->data) ? 1 : 0;
	lesson->shortest = MIN(lesson->shortest, sampled_bytes(packet));
	for (uint32_t i = 0; i < lesson->shortest; i++)
		lesson->varying[i] |= lesson->bytes[i] ^ packet->data[i];
	/* Traffic that no shortcut suits must not keep it building. */
	lesson->patience *= 2;
}

void shortcut_missed(struct shortcut *shortcut, const struct program *program,
		     const struct sniffer_packet *packet)
{
	struct lesson *lesson = &shortcut->lesson;

	if (!shortcut->packets_left) {
		take_sample(lesson, packet);
		shortcut->packets_left = PACKETS_A_SAMPLE;
		build(shortcut, program);
	} else if (++lesson->misses < lesson->patience) {
		return;
	} else if (lesson->left_then - shortcut->packets_left < RARE_MISS * lesson->misses) {
		admit(shortcut, packet);
		build(shortcut, program);
	}
	lesson->misses = 0;
	lesson->left_then = shortcut->packets_left;
}
