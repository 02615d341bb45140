// SPDX-License-Identifier: BSD-3-Clause
#include "capture/owners/owners.h"

#include "capture/owners/glance.h"
#include "capture/owners/inquirer.h"

#define FLOWS 65536U
#define PROBES 8U
#define MAX_QUESTIONS 2048U
#define MAX_STRAYS 4096U
#define SETTLING_NS NS_PER_S
#define AWAITED_NS (300 * NS_PER_MS)

/*
 * Nothing announces that a QP's number has been reused, so a flow is doubted after a silence. One
 * that is too short for a new connection proves nothing, and a long one is enough. In between, the
 * flow is the same if its PSNs go on from where they were.
 */
#define SHORT_SILENCE_NS NS_PER_MS
#define LONG_SILENCE_NS (10 * NS_PER_S)
#define MAX_PSN_STEP 16384U
#define NO_PSN UINT32_MAX

/* An answer, held by its flow and, until a packet has carried it, by the strays. */
struct claim {
	uint32_t holders;
	uint32_t point;
	uint64_t since;
	bool stated;
	char *text;
};

/* Packets from one address to one QP. Sets of sides have a bit for each. */
struct flow {
	uint64_t key; /* a hash, long enough to stand for the flow; 0 in an empty slot */
	uint64_t last;
	uint32_t psns[2]; /* of its last request and its last response */
	uint32_t edition; /* in which its comments were last given */
	uint8_t local;	  /* the sides that are this port's */
	uint8_t unasked;
	uint8_t awaited;
	uint64_t doubted;
	struct claim *claims[SIDES];
} __attribute__((aligned(CACHE_LINE)));

struct owners {
	struct points *points;
	struct inquirer *inquirer;
	uint32_t questions;
	uint64_t awaited_since;
	uint64_t settled_by;
	GQueue strays;

	uint32_t edition; /* never 0 */
	uint64_t due;
	struct flow *of_record[BATCH_RECORDS];

	void *memory;
	struct flow *flows; /* within that, aligned */
};

_Static_assert(BATCH_RECORDS <= 64, "a batch's records are the bits of one word");

static void release(void *held)
{
	struct claim *claim = held;

	if (!claim || --claim->holders)
		return;
	g_free(claim->text);
	g_free(claim);
}

struct owners *owners_start(const struct sniffer_engine *engine, struct sniffer *sniffer,
			    struct points *points)
{
	struct owners *owners = g_new(struct owners, 1);
	uint8_t *memory = g_malloc0((FLOWS + PROBES + 1) * sizeof(struct flow));

	*owners = (struct owners){ points, inquirer_start(engine, sniffer), .edition = 1,
				   .memory = memory,
				   .flows = (void *)(memory + -(uintptr_t)memory % CACHE_LINE) };
	return owners;
}

void owners_stop(struct owners *owners)
{
	inquirer_stop(owners->inquirer);
	for (uint32_t i = 0; i < FLOWS + PROBES; i++)
		for (enum side side = 0; side < SIDES; side++)
			release(owners->flows[i].claims[side]);
	g_list_free_full(owners->strays.head, release);
	g_free(owners->memory);
	g_free(owners);
}

static struct qp_owner *fact_of(const struct claim *claim)
{
	const char *port;
	struct qp_owner *fact = owner_parse(claim->text, strlen(claim->text), claim->since, &port);

	fact->point = claim->point;
	return fact;
}

static void add_stray(struct owners *owners, struct claim *claim)
{
	claim->holders++;
	claim->stated = false;
	g_queue_push_tail(&owners->strays, claim);
	if (owners->strays.length > MAX_STRAYS)
		release(g_queue_pop_head(&owners->strays));
}

/* Takes the text over. The caller holds the claim. */
static struct claim *publish(struct owners *owners, uint32_t point, uint64_t since, char *text)
{
	struct claim *claim = g_new(struct claim, 1);

	*claim = (struct claim){ 1, point, since, false, text };
	add_stray(owners, claim);
	g_ptr_array_add(owners->points->news, fact_of(claim));
	return claim;
}

/* An owner that cannot be confirmed must not pass to whoever has the number now. */
static void withdraw(struct owners *owners, struct flow *flow, enum side side, uint64_t since)
{
	g_autofree struct qp_owner *fact = flow->claims[side] ? fact_of(flow->claims[side]) : NULL;

	if (!fact)
		return;
	fact->owner = NO_OWNER;
	fact->remote_qp = NO_QP;
	release(publish(owners, fact->point, since, owner_text(fact)));
	g_clear_pointer(&flow->claims[side], release);
}

static struct flow *find(const struct owners *owners, uint64_t key)
{
	struct flow *first = &owners->flows[key % FLOWS];

	for (struct flow *flow = first; flow < first + PROBES; flow++)
		if (likely(flow->key == key))
			return flow;
	return NULL;
}

static void apply(struct owners *owners, struct flow *flow, struct question *answer)
{
	struct claim **claim = &flow->claims[answer->side];

	flow->awaited &= (uint8_t) ~(1U << answer->side);
	if (answer->expired)
		flow->unasked |= (uint8_t)(1U << answer->side);
	if (!answer->text) {
		withdraw(owners, flow, answer->side, answer->since);
	} else if (!*claim || strcmp((*claim)->text, answer->text) != 0) {
		release(*claim);
		*claim = publish(owners, answer->point, answer->since,
				 g_steal_pointer(&answer->text));
		flow->edition = 0;
	} else if (flow->edition != owners->edition) {
		add_stray(owners, *claim);
	}
}

static bool take_answer(struct owners *owners, uint64_t patience_ns)
{
	struct question *answer = inquirer_answer(owners->inquirer, patience_ns);
	struct flow *flow = answer ? find(owners, answer->flow) : NULL;

	if (!answer)
		return false;
	owners->questions--;
	if (flow)
		apply(owners, flow, answer);
	else if (answer->text)
		release(publish(owners, answer->point, answer->since,
				g_steal_pointer(&answer->text)));
	question_free(answer);
	return true;
}

static uint32_t psn_of(const struct bth *bth)
{
	return be32toh(bth->ack_psn) & MASK_24;
}

static uint32_t destination_qp(const struct bth *bth)
{
	return be32toh(bth->congestion_qp) & MASK_24;
}

/* A datagram names its sender's QP, after the BTH and a Q_Key. Any other packet gives 0. */
static uint32_t source_qp(const struct record *record, const struct bth *bth)
{
	const uint8_t *field = (const uint8_t *)(bth + 1) + sizeof(__be32);

	if (likely(transport_of(bth->opcode) != TRANSPORT_UD) ||
	    field + sizeof(__be32) > record->bytes.data + record->bytes.captured)
		return 0;
	return (uint32_t)wire_number(field, sizeof(__be32)) & MASK_24;
}

static bool is_connected(const struct bth *bth)
{
	return transport_of(bth->opcode) == TRANSPORT_RC ||
	       transport_of(bth->opcode) == TRANSPORT_UC;
}

static void ask(struct owners *owners, struct flow *flow, enum side side,
		const struct record *record, const struct glance *glance)
{
	const struct bth *bth = glance->bth;
	const bool sends = side == SIDE_SENDER;

	if (owners->questions == MAX_QUESTIONS) {
		withdraw(owners, flow, side, flow->doubted);
		return;
	}
	if (!owners->questions++)
		owners->awaited_since = now_ns(CLOCK_MONOTONIC);
	flow->unasked &= (uint8_t) ~(1U << side);
	flow->awaited |= (uint8_t)(1U << side);
	inquirer_ask(owners->inquirer,
		     &(struct question){ flow->key, side, flow->doubted, record->point,
					 host_address_of(glance->kind, sends ? glance->destination
									     : glance->source),
					 .qp = sends && !is_connected(bth) ? source_qp(record, bth)
									   : destination_qp(bth),
					 .is_remote = sends && is_connected(bth),
					 .response = opcodes[bth->opcode].response,
					 .psn = psn_of(bth) });
}

static uint64_t mix(uint64_t a, uint64_t b)
{
	const uint128_t product =
		(uint128_t)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xd6e8feb86659fd93));

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t load(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, bytes, size);
	return value;
}

static uint64_t key_of(const struct record *record, const struct glance *glance)
{
	const uint8_t *from = glance->source, *to = glance->destination;
	const uint64_t qps = (uint64_t)source_qp(record, glance->bth) << 32 |
			     (uint64_t)record->point << 24 | destination_qp(glance->bth);
	uint64_t hosts;

	if (likely(glance->kind == ADDRESS_IPV4))
		hosts = load(from, ADDRESS_IPV4) << 32 | load(to, ADDRESS_IPV4);
	else if (glance->kind == ADDRESS_LID)
		hosts = load(from, ADDRESS_LID) << 32 | load(to, ADDRESS_LID);
	else
		hosts = mix(mix(load(from, 8), load(from + 8, 8)),
			    mix(load(to, 8), load(to + 8, 8)));
	return mix(hosts, qps) ?: 1;
}

/* It takes the place of the flow that has been silent for longest. */
static struct flow *add(struct owners *owners, uint64_t key, const struct record *record,
			const struct glance *glance)
{
	const struct point *point = points_at(owners->points, record->point);
	const bool names_sender = is_connected(glance->bth) || source_qp(record, glance->bth);
	const bool sends = names_sender && point_has_address(point, glance->kind, glance->source);
	const bool receives = point_has_address(point, glance->kind, glance->destination);
	const uint8_t local = (uint8_t)(sends << SIDE_SENDER | receives << SIDE_RECEIVER);
	struct flow *first = &owners->flows[key % FLOWS], *oldest = first;

	for (struct flow *flow = first; flow < first + PROBES; flow++)
		if (flow->last < oldest->last)
			oldest = flow;
	for (enum side side = 0; side < SIDES; side++)
		release(oldest->claims[side]);
	*oldest = (struct flow){ key,	record->time, { NO_PSN, NO_PSN },     owners->edition,
				 local, local,	      .doubted = record->time };
	return oldest;
}

/* Datagrams, and opcodes that are not known, have no sequence of PSNs to go by. */
static bool resumes(const struct flow *flow, const struct record *record, const struct bth *bth)
{
	const struct opcode *opcode = &opcodes[bth->opcode];
	const uint32_t before = flow->psns[opcode->response];
	const uint32_t step = (psn_of(bth) - before) & MASK_24;

	if (record->time >= flow->last + LONG_SILENCE_NS)
		return false;
	return !opcode->name || transport_of(bth->opcode) == TRANSPORT_UD ||
	       (before != NO_PSN && step && step <= MAX_PSN_STEP);
}

static struct flow *follow(struct owners *owners, const struct record *record)
{
	struct glance glance = { 0 };
	struct flow *flow;
	uint64_t key;

	if (!glance_at(record, &glance) || unlikely(opcodes[glance.bth->opcode].verb == VERB_CNP))
		return NULL;
	key = key_of(record, &glance);
	flow = find(owners, key) ?: add(owners, key, record, &glance);
	if (unlikely(record->time >= flow->last + SHORT_SILENCE_NS) &&
	    !resumes(flow, record, glance.bth)) {
		flow->unasked = flow->local;
		flow->doubted = record->time;
	}
	flow->last = record->time;
	flow->psns[opcodes[glance.bth->opcode].response] = psn_of(glance.bth);
	for (enum side side = 0; unlikely(flow->unasked) && side < SIDES; side++)
		if ((flow->unasked & ~flow->awaited) >> side & 1)
			ask(owners, flow, side, record, &glance);
	return flow;
}

void owners_watch(struct owners *owners, const struct batch *batch)
{
	uint64_t due = 0;

	while (owners->questions && take_answer(owners, 0))
		;
	for (uint32_t i = 0; i < batch->count; i++) {
		struct flow *flow = follow(owners, &batch->records[i]);

		owners->of_record[i] = flow;
		if (flow && unlikely(flow->edition != owners->edition) &&
		    (flow->claims[SIDE_RECEIVER] || flow->claims[SIDE_SENDER]))
			due |= UINT64_C(1) << i;
	}
	owners->due = due;
}

void owners_settle(struct owners *owners)
{
	const uint64_t deadline = owners->settled_by ?: now_ns(CLOCK_MONOTONIC) + SETTLING_NS;

	owners->settled_by = deadline;
	for (uint64_t now; owners->questions && (now = now_ns(CLOCK_MONOTONIC)) < deadline;)
		take_answer(owners, deadline - now);
}

bool owners_are_awaited(const struct owners *owners, uint64_t now)
{
	return owners->questions && now < owners->awaited_since + AWAITED_NS;
}

uint64_t owners_due(const struct owners *owners)
{
	return owners->due;
}

void owners_comment(struct owners *owners, uint32_t index, const struct record *record,
		    GPtrArray *comments)
{
	struct flow *flow = owners->of_record[index];

	/* An owner that is in doubt is not stated until the kernel confirms it. */
	if (!flow || flow->edition == owners->edition || flow->awaited)
		return;
	flow->edition = owners->edition;
	for (enum side side = 0; side < SIDES; side++) {
		struct claim *claim = flow->claims[side];

		if (!claim)
			continue;
		claim->stated = true;
		g_ptr_array_add(comments,
				owner_comment(claim->text, claim->since, record->time, NULL));
	}
}

void owners_restate(struct owners *owners)
{
	owners->edition = owners->edition + 1 ?: 1;
	owners->due = UINT64_MAX;
}

char *owners_stray_comment(struct owners *owners, uint32_t point, uint64_t time, size_t room)
{
	g_autofree char *comment = NULL;
	const struct claim *claim;

	while ((claim = g_queue_peek_head(&owners->strays)) && claim->stated)
		release(g_queue_pop_head(&owners->strays));
	if (!claim)
		return NULL;
	comment = owner_comment(claim->text, claim->since, time,
				claim->point == point
					? NULL
					: points_at(owners->points, claim->point)->origin.port);
	if (strlen(comment) > room)
		return NULL;
	release(g_queue_pop_head(&owners->strays));
	return g_steal_pointer(&comment);
}
