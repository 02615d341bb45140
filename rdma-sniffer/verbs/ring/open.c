// SPDX-License-Identifier: BSD-3-Clause
/* Choosing a ring and its size, and settling for less where that is allowed. */
#include <errno.h>
#include <infiniband/mlx5dv.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/message.h"
#include "verbs/ring/devx.h"
#include "verbs/ring/queues.h"

/* Slots that the adapter may have taken and not yet completed. */
#define MAX_MARGIN 256U

/* A queue this small is not refused for its size. */
#define MIN_FIRMWARE_LIMIT 1024U

/* An event waits this long for company, unless a sixteenth of the ring fills first. */
#define MODERATION_US 100

#define RAISE_THE_LIMIT "put \"prlimit --memlock=unlimited\" before the command, as root"

static const struct ring_ops *const rings[] = {
	[RING_VERBS] = &verbs_ring,
	[RING_DIRECT] = &direct_ring,
	[RING_STRIDING] = &striding_ring,
};

/* What the next attempt asks for. */
struct plan {
	const struct ring_request *request;
	enum ring_kind kind;
	enum stamps stamps;
	uint32_t most_slots; /* that the firmware has not refused */
	uint64_t room; /* bytes that may fit under the locked-memory limit; 0 until it is met */
	struct ring_limits limits;
};

static double in_mib(uint64_t bytes)
{
	return (double)bytes / (double)MIB;
}

static uint64_t bytes_of(const struct ring *ring, uint32_t slots)
{
	return (uint64_t)slots * ring->stride;
}

static uint64_t memlock_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return limit.rlim_cur;
}

static bool can_stride(const struct ring *ring, const struct plan *plan)
{
	return plan->kind == RING_DIRECT && !ring->adapter->port->infiniband;
}

static int choose_slots(struct ring *ring, const struct plan *plan, struct sniffer_message *message)
{
	const struct ring_limits *limits = &plan->limits;
	const struct ring_request *request = plan->request;
	uint64_t slots = request->exact_bytes / ring->stride;

	if (!request->exact_bytes) {
		slots = MAX(request->min_bytes / ring->stride, limits->default_slots);
		slots = MIN(slots, limits->max_slots);
		if (plan->room)
			slots = MAX(MIN(slots, plan->room / ring->stride), limits->min_slots);
	}
	if (slots < limits->min_slots || slots > limits->max_slots) {
		fail(message, "%s: the %s ring takes from buffer=%juK to buffer=%juK",
		     ring->adapter->port->name, ring->ops->name,
		     (uintmax_t)howmany(bytes_of(ring, limits->min_slots), KIB),
		     (uintmax_t)howmany(bytes_of(ring, limits->max_slots), KIB));
		if (slots > limits->max_slots && can_stride(ring, plan))
			message_add(message, "; for more, add ring=striding");
		return -1;
	}
	ring->slots = (uint32_t)slots;
	ring->batch = limits->packed ? SNIFFER_BATCH : MIN(SNIFFER_BATCH, ring->slots / 4);
	ring->margin = limits->packed ? 1 : MIN(MAX_MARGIN, ring->slots / 8);
	return 0;
}

static int build(struct ring *ring, bool immediate)
{
	struct ibv_modify_cq_attr moderation = {
		.attr_mask = IBV_CQ_ATTR_MODERATE,
		.moderate = { (uint16_t)(ring->slots / 16), MODERATION_US },
	};
	int error = queues_map(ring);

	if (!error)
		error = ring->ops->create(ring);
	/* Where the kernel has no real-time stamps, libmlx5 silently keeps cycles. */
	if (!error && ring->stamps == STAMPS_REAL_TIME && !devx_stamps_in_real_time(ring))
		error = EOPNOTSUPP;
	if (!error)
		error = ring_start(ring);
	/* An adapter that cannot moderate merely interrupts more often. */
	if (!error && !immediate)
		ibv_modify_cq(ring->cq, &moderation);
	return error;
}

static int shrink(const struct ring *ring, struct plan *plan, struct sniffer_message *message)
{
	const uint64_t bytes = bytes_of(ring, ring->slots);
	const uint64_t limit = memlock_limit();

	if (plan->request->exact_bytes || ring->slots == plan->limits.min_slots)
		return fail(message,
			    "%s cannot lock a ring of %.1f MiB under a locked-memory limit of "
			    "%.1f MiB; " RAISE_THE_LIMIT,
			    ring->adapter->port->name, in_mib(bytes), in_mib(limit));
	/* The queues count too, and so does whatever else the process has locked. */
	plan->room = MAX(MIN(bytes / 8 * 7, limit / 16 * 15), 1);
	return 0;
}

/* mlx5 does not tell its limit for a receive queue, which is a power of two. */
static bool may_be_too_long(const struct ring *ring, int error)
{
	const bool at_the_queue = ring->cq && !ring->qp && !ring->wq;

	return error == EINVAL && at_the_queue && ring->adapter->port->driver->has_mlx5dv &&
	       ring->slots > MIN_FIRMWARE_LIMIT;
}

/* Changes the plan after a refusal, or says why nothing else will do. */
static int replan(const struct ring *ring, struct plan *plan, int error,
		  struct sniffer_message *message)
{
	if (error == ENOMEM && memlock_limit() != RLIM_INFINITY)
		return shrink(ring, plan, message);
	if (error == EOPNOTSUPP && plan->stamps != STAMPS_NONE) {
		plan->stamps = plan->stamps == STAMPS_CYCLES ? STAMPS_NONE : STAMPS_CYCLES;
		return 0;
	}
	if (may_be_too_long(ring, error)) {
		if (plan->request->exact_bytes)
			return fail(message,
				    "%s: its firmware refuses a queue of %u slots; ask for less, "
				    "or leave buffer= out",
				    ring->adapter->port->name, ring->slots);
		while (plan->most_slots >= ring->slots)
			plan->most_slots /= 2;
		return 0;
	}
	if (error == EPROTO && plan->request->kind == RING_DEFAULT && plan->kind != RING_VERBS) {
		plan->kind = RING_VERBS;
		return 0;
	}
	if (error == EPROTO)
		return fail(message,
			    "%s cannot have the %s ring, which needs an mlx5 port that supports "
			    "it and no MLX5_* variable that changes the queues; leave ring= out",
			    ring->adapter->port->name, ring->ops->name);
	return adapter_refused(ring->adapter, ring->step, error, message);
}

static void warn_of_size(const struct ring *ring, const struct plan *plan,
			 struct sniffer_message *message)
{
	const char *name = ring->adapter->port->name;
	const uint64_t bytes = bytes_of(ring, ring->slots);

	if (plan->room)
		message_warn(
			message,
			"%s: the locked-memory limit cut the ring to %.1f MiB, so bursts may be "
			"dropped; " RAISE_THE_LIMIT,
			name, in_mib(bytes));
	else if (!plan->request->exact_bytes &&
		 plan->request->min_bytes / ring->stride > ring->slots)
		message_warn(message, "%s: the largest %s ring is %.1f MiB, less than asked for%s",
			     name, ring->ops->name, in_mib(bytes),
			     can_stride(ring, plan) ? "; for more, add ring=striding" : "");
}

struct ring *ring_open(const struct adapter *adapter, const struct ring_request *request,
		       struct sniffer_message *message)
{
	const bool mlx5 = mlx5dv_is_supported(adapter->context->device);
	struct plan plan = { .request = request,
			     .kind = request->kind,
			     .stamps = request->stamps,
			     .most_slots = MAX_SLOTS };

	if (plan.kind == RING_DEFAULT)
		plan.kind = mlx5 ? RING_DIRECT : RING_VERBS;
	for (int failed = 0; !failed;) {
		struct ring *ring = calloc(1, rings[plan.kind]->size);
		int error = EPROTO;

		if (!ring) {
			fail_for_memory(message);
			break;
		}
		ring->ops = rings[plan.kind];
		ring->adapter = adapter;
		ring->stamps = plan.stamps;
		if (mlx5 || plan.kind == RING_VERBS)
			error = ring->ops->measure(ring, request, &plan.limits);
		plan.limits.max_slots = MIN(plan.limits.max_slots, plan.most_slots);
		failed = !error && choose_slots(ring, &plan, message);
		if (!error && !failed)
			error = build(ring, request->immediate);
		if (!error && !failed) {
			warn_of_size(ring, &plan, message);
			return ring;
		}
		failed = failed || replan(ring, &plan, error, message);
		ring_close(ring);
	}
	return NULL;
}

void ring_close(struct ring *ring)
{
	if (ring->qp)
		ibv_destroy_qp(ring->qp);
	if (ring->ops->destroy)
		ring->ops->destroy(ring);
	queues_destroy(ring);
	free(ring);
}
