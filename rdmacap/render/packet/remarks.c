// SPDX-License-Identifier: BSD-3-Clause
#include "render/packet/remarks.h"

/* A live capture may learn of owners whose flows have ended. */
#define MOST_UNTOLD (1U << 20)

static struct words frame_text(uint64_t frame)
{
	return frame & FRAME_REJECTED ? words_of("a frame that is left out")
				      : words_of("frame %ju", (uintmax_t)frame);
}

static struct words cause_text(const struct remark *remark)
{
	switch (remark->cause) {
	case CAUSE_SEQUENCE_NAK:
	case CAUSE_RNR:
		return words_of("after the %s NAK in %s",
				remark->cause == CAUSE_RNR ? "RNR" : "sequence",
				frame_text(remark->other_frame).text);
	case CAUSE_TIMEOUT:
		return words_of(remark->answered ? "after a timeout"
						 : "with no response in the capture");
	case CAUSE_READ:
		return words_of("after a response went missing");
	default:
		return words_of("or the capture's second copy: no cause is seen so far");
	}
}

static struct words nak_text(const struct remark *remark)
{
	const uint32_t syndrome = (uint32_t)remark->amount;
	const struct words request = remark->other_frame
					     ? words_of(", for the request that begins in %s",
							frame_text(remark->other_frame).text)
					     : words_of("%s", "");

	if ((syndrome & SYNDROME_KIND_MASK) == SYNDROME_RNR)
		return words_of("RNR NAK%s: the responder had no receive posted", request.text);
	if ((syndrome & SYNDROME_VALUE_MASK) != NAK_SEQUENCE_ERROR)
		return words_of("NAK that ends the connection (%s)%s", nak_reason(syndrome),
				request.text);
	if (!remark->answered)
		return words_of("sequence NAK");
	return words_of("sequence NAK, for a packet that %s this point",
			remark->passed ? "has passed" : "has not passed");
}

struct words remark_text(const struct remark *remark)
{
	switch (remark->kind) {
	case REMARK_STALL:
		return words_of("first packet after a stall of %s",
				duration_text((double)remark->amount).text);
	case REMARK_RETRANSMISSION:
		return words_of("retransmission, %s%s", cause_text(remark).text,
				remark->passed ? "" : "; the original was not seen here");
	case REMARK_OUT_OF_ORDER:
		return words_of("comes after later PSNs");
	case REMARK_GAP:
		return words_of("follows a gap of %s",
				counted((uint64_t)remark->amount, "PSN").text);
	case REMARK_COPY:
		return words_of("the capture's second copy of a packet");
	case REMARK_RESPONSE_AGAIN:
		return words_of(remark->passed ? "a response that is sent again"
					       : "a response that was missing");
	case REMARK_NAK:
		return nak_text(remark);
	case REMARK_BROKEN:
		return words_of("malformed: %s", breach_text(remark->breach).text);
	case REMARK_WRONG_ICRC:
		return words_of("wrong ICRC");
	case REMARK_MARKED:
		return words_of("marked for congestion on its way");
	case REMARK_CNP:
		return words_of("asks the sender to slow down");
	case REMARK_COMMAND_FAILED:
		return words_of(
			"the %s in %s failed: %s",
			operation_of(remark->protocol, remark->operation)->name,
			frame_text(remark->other_frame).text,
			protocols[remark->protocol]->status_text((uint32_t)remark->amount).text);
	case REMARK_CM_REJECT:
		return words_of("rejects the connection: %s",
				cm_reject_reason((uint64_t)remark->amount));
	default:
		return words_of("a handshake's message is repeated: the last was not answered");
	}
}

/* The owners of one QP with one peer, in the order of their times. The key has the peer, the point
 * and the QP. */
struct untold_qp {
	struct key key;
	GQueue facts;
};

struct untold_owners {
	GHashTable *by_qp;     /* for the packets that it receives */
	GHashTable *by_remote; /* the same queues, for those that it sends */
	uint32_t count;
};

struct remote_qp {
	struct key key;
	struct untold_qp *qp;
};

static void free_qp(void *member)
{
	struct untold_qp *qp = member;

	while (qp->facts.length)
		g_free(g_queue_pop_head(&qp->facts));
	g_free(qp);
}

struct untold_owners *untold_owners_new(void)
{
	struct untold_owners *owners = g_new(struct untold_owners, 1);

	*owners = (struct untold_owners){ table_new(free_qp), table_new(g_free), 0 };
	return owners;
}

void untold_owners_free(struct untold_owners *owners)
{
	g_hash_table_unref(owners->by_qp);
	g_hash_table_unref(owners->by_remote);
	g_free(owners);
}

static bool is_same_owner(const struct qp_owner *a, const struct qp_owner *b)
{
	return a && a->owner.pid == b->owner.pid && a->remote_qp == b->remote_qp &&
	       !g_strcmp0(a->owner.module, b->owner.module);
}

void untold_owners_add(struct untold_owners *owners, struct qp_owner *fact)
{
	const struct address peer = address_of(fact->peer.kind, fact->peer.bytes);
	struct untold_qp *qp;

	if (g_hash_table_size(owners->by_qp) + g_hash_table_size(owners->by_remote) +
		    owners->count >=
	    MOST_UNTOLD) {
		g_hash_table_remove_all(owners->by_remote);
		g_hash_table_remove_all(owners->by_qp);
		owners->count = 0;
	}
	qp = table_add(owners->by_qp,
		       &(struct key){ .from = peer, .number = fact->point, fact->qp }, sizeof(*qp));
	if (is_same_owner(g_queue_peek_tail(&qp->facts), fact)) {
		g_free(fact);
		return;
	}
	g_queue_push_tail(&qp->facts, fact);
	owners->count++;
	if (fact->remote_qp != NO_QP)
		((struct remote_qp *)table_add(
			 owners->by_remote,
			 &(struct key){ .from = peer, .number = fact->point, fact->remote_qp },
			 sizeof(struct remote_qp)))
			->qp = qp;
}

static struct untold_qp *qp_of(const struct untold_owners *owners, const struct record *record)
{
	struct wire_packet packet;
	const struct remote_qp *remote;
	struct untold_qp *qp;
	struct key hosts;

	wire_decode(record->link, record->bytes, &packet);
	if (!packet.bth)
		return NULL;
	hosts = key_of(&packet, record->point, bth_qp(packet.bth));
	qp = g_hash_table_lookup(
		owners->by_qp,
		&(struct key){ .from = hosts.from, .number = hosts.number, hosts.detail });
	remote = g_hash_table_lookup(
		owners->by_remote,
		&(struct key){ .from = hosts.to, .number = hosts.number, hosts.detail });
	return qp && qp->facts.length ? qp : remote ? remote->qp : NULL;
}

struct qp_owner *untold_owners_take(struct untold_owners *owners, const struct record *record)
{
	struct untold_qp *qp = owners->count ? qp_of(owners, record) : NULL;
	const struct qp_owner *first = qp ? g_queue_peek_head(&qp->facts) : NULL;

	if (!first || first->since > record->time)
		return NULL;
	owners->count--;
	return g_queue_pop_head(&qp->facts);
}
