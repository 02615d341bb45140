// SPDX-License-Identifier: BSD-3-Clause
#include "source/hardware.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "host/netdevs.h"
#include "host/refusal.h"
#include "verbs/flow.h"

/* From a stamp to its completion, with the error of the clocks' mapping. */
#define DELAY_NS (50 * NS_PER_US)

/* Reading the adapter's drop counter holds the reader up. */
#define SHOW_LOSS_NS (100 * NS_PER_MS)

static struct hardware *hardware_of(struct source *source)
{
	return (struct hardware *)source;
}

static bool try_lock(struct hardware *hardware)
{
	return !atomic_flag_test_and_set_explicit(&hardware->busy, memory_order_acquire);
}

static void lock(struct hardware *hardware)
{
	while (!try_lock(hardware))
		sched_yield();
}

static void unlock(struct hardware *hardware)
{
	atomic_flag_clear_explicit(&hardware->busy, memory_order_release);
}

static int open_ring(struct hardware *hardware, const struct source_request *request,
		     struct sniffer_message *message)
{
	const struct sniffer_config *config = request->config;
	/* Nothing but libibverbs, as a way round whatever else an adapter turns out to dislike. */
	const bool plain = request->name->ring == RING_VERBS;
	struct ring_request wanted = {
		.kind = request->name->ring,
		.exact_bytes = request->name->buffer,
		.min_bytes = config->min_buffer,
		.snaplen = request->needed,
		.immediate = config->immediate,
	};

	if (clock_open(&hardware->clock, &hardware->adapter, config->clock, plain, &wanted.stamps,
		       message))
		return -1;
	hardware->ring = ring_open(&hardware->adapter, &wanted, message);
	if (!hardware->ring)
		return -1;
	if (hardware->ring->null_mr)
		hardware->source.kept = hardware->ring->slot_bytes;
	clock_start(&hardware->clock, &hardware->adapter, hardware->ring->stamps);
	if (config->clock != SNIFFER_CLOCK_BEST && config->clock != hardware->clock.kind)
		warn_of_host_time(&hardware->source.port, message);
	return loss_open(&hardware->loss, hardware->ring, plain, message);
}

static int hold_promiscuous(struct hardware *hardware, struct sniffer_message *message)
{
	const struct port *port = &hardware->source.port;

	if (port->infiniband)
		return fail(message,
			    "%s is InfiniBand, which has no promiscuous mode; leave promisc out",
			    port->name);
	errno = ENODEV;
	for (uint32_t i = 0; i < port->member_count; i++) {
		hardware->promiscuous[i] = interface_hold_promiscuous(port->members[i]);
		if (hardware->promiscuous[i] < 0)
			break;
		if (++hardware->promiscuous_count == port->member_count)
			return 0;
	}
	if (errno == EPERM)
		return refuse_without_net_raw(port, message);
	return fail_if_exhausted(errno, message)
		       ?: fail(message,
			       "%s cannot be made promiscuous (%s); capture in the network "
			       "namespace that has its interface",
			       port->name, strerror(errno));
}

/* The firmware takes a command for each direction, so for a moment there is only one. */
static int arm_firmware(struct hardware *hardware, struct sniffer_message *message)
{
	struct source *source = &hardware->source;
	const uint64_t began = now_ns(CLOCK_REALTIME);

	if (keeper_start(&source->keeper,
			 hardware->first_direction_only ? KEEPER_FIRST_DIRECTION
							: KEEPER_INFINIBAND,
			 &source->port,
			 &(struct keeper_qp){ hardware->ring->qp->qp_num,
					      hardware->adapter.context->cmd_fd },
			 message))
		return -1;
	if (hardware->clock.kind == SNIFFER_CLOCK_ADAPTER)
		source->partial = (struct partial_start){ began, source->keeper.last_step,
							  now_ns(CLOCK_REALTIME) };
	return 0;
}

static int steer(struct source *source, struct sniffer_message *message)
{
	struct hardware *hardware = hardware_of(source);

	if (port_is_armed_by_firmware(&source->port))
		return arm_firmware(hardware, message);
	hardware->flow = flow_attach(&hardware->adapter, hardware->ring->qp, message);
	return hardware->flow ? 0 : -1;
}

static int warn_of_blind_spots(const struct hardware *hardware, struct sniffer_message *message)
{
	const struct port *port = &hardware->source.port;
	struct port_state state;

	if (port_state(port, &state, message))
		return -1;
	if (!state.running)
		message_warn(message, "%s is down, and shows nothing until its link is up",
			     port->name);
	if (port->bond[0])
		message_warn(message,
			     "%s bonds %s, and may be shown the traffic of %s alone; rdmacap "
			     "doctor --selftest finds out",
			     port->name, netdevs_names(port).text, port->netdev);
	if (port->infiniband && hardware->adapter.link.port_cap_flags & IBV_PORT_SM)
		message_warn(message,
			     "a subnet manager runs on %s, which can stop the capture; run it on "
			     "another port",
			     port->name);
	return 0;
}

static int open_source(struct source *source, const struct source_request *request,
		       struct sniffer_message *message)
{
	struct hardware *hardware = hardware_of(source);
	const struct port *port = &source->port;

	hardware->loss.shared = hardware->clock.ptp = -1;
	hardware->first_direction_only = request->config->first_direction_only;
	if (port_is_armed_by_firmware(port) && port->virtual_function)
		return refuse_virtual_function(port, message);
	if (adapter_open(&hardware->adapter, port, message) ||
	    open_ring(hardware, request, message))
		return -1;
	hardware->ring->ops->arm(hardware->ring);
	hardware->armed = true;
	if (request->name->promisc && hold_promiscuous(hardware, message))
		return -1;
	source->fds[0] = hardware->adapter.channel->fd;
	source->fds[1] = hardware->adapter.context->async_fd;
	source->delay = DELAY_NS;
	if (port->infiniband) {
		source->direction.infiniband = &hardware->adapter.link;
		source->ifindex = if_nametoindex(port->netdev);
	}
	return warn_of_blind_spots(hardware, message);
}

static void close_source(struct source *source, bool inherited)
{
	struct hardware *hardware = hardware_of(source);

	while (hardware->promiscuous_count)
		close(hardware->promiscuous[--hardware->promiscuous_count]);
	clock_close(&hardware->clock);
	if (hardware->flow && !inherited)
		ibv_destroy_flow(hardware->flow);
	if (hardware->ring && !inherited)
		ring_close(hardware->ring);
	loss_close(&hardware->loss, inherited);
	if (inherited)
		adapter_abandon(&hardware->adapter);
	else
		adapter_close(&hardware->adapter);
}

/* Returns which packet of the batch is the first after a loss, or `count` if none is. */
static uint32_t find_gap(struct hardware *hardware, uint32_t first, uint32_t count)
{
	struct ring *ring = hardware->ring;
	const int32_t index = MAX((int32_t)(ring->gap - first), 0);

	if ((uint32_t)index >= count || now_ns(CLOCK_MONOTONIC_COARSE) < hardware->show_at)
		return count;
	ring->has_gap = false;
	return (uint32_t)index;
}

static void show_gap(struct hardware *hardware, const struct sniffer_packet *after)
{
	const uint64_t lost = loss_count(&hardware->loss, hardware->ring).count;

	/* Where the adapter has no counter, each gap is "some". */
	hardware->source.gap.lost +=
		MAX(lost - hardware->shown, hardware->loss.kind == LOSS_UNCOUNTED);
	hardware->source.gap.time = after->time;
	hardware->shown = lost;
	hardware->show_at = now_ns(CLOCK_MONOTONIC_COARSE) + SHOW_LOSS_NS;
}

static uint32_t take(struct source *source, struct sniffer_packet *packets)
{
	struct hardware *hardware = hardware_of(source);
	struct ring *ring = hardware->ring;
	const uint32_t first = ring->consumed;
	uint32_t count, gap;

	lock(hardware);
	gap = count = ring->broken ? 0 : ring_borrow(ring, packets);
	if (unlikely(ring->has_gap) && source->link == SNIFFER_ERF)
		gap = find_gap(hardware, first, count);
	unlock(hardware);
	if (unlikely(ring->broken) && !source_has_failed(source))
		fail(&source->failure,
		     "%s: its queue failed and cannot be restarted: %s; see dmesg, and start the "
		     "capture again",
		     source->port.name, strerror(ring->broken));
	if (unlikely(ring->shortages) && !ring->broken)
		loss_track(&hardware->loss, ring);
	if (!count)
		return 0;
	hardware->armed = false;
	if (!ring->gave_times) {
		clock_stamp(&hardware->clock,
			    &(struct sniffer_batch){ packets, packets + count, NULL });
		ring->segment = clock_segment(&hardware->clock);
	}
	if (gap < count)
		show_gap(hardware, &packets[gap]);
	return count;
}

static enum source_state poll_ring(struct hardware *hardware)
{
	struct ring *ring = hardware->ring;

	if (ring->broken)
		return source_has_failed(&hardware->source) ? SOURCE_IDLE : SOURCE_UNSIGNALLED;
	if (ring->ops->pending(ring))
		return SOURCE_PENDING;
	if (hardware->armed)
		return SOURCE_IDLE;
	/* The event is taken only now, so the descriptor stayed readable while packets waited. */
	ring->ops->arm(ring);
	hardware->armed = true;
	/* Verbs promise no event for a completion that came just before the request. */
	return ring->ops->pending(ring) ? SOURCE_UNSIGNALLED : SOURCE_IDLE;
}

static enum source_state poll_source(struct source *source)
{
	enum source_state state;

	lock(hardware_of(source));
	state = poll_ring(hardware_of(source));
	unlock(hardware_of(source));
	return state;
}

static void woken(struct source *source, int fd)
{
	struct hardware *hardware = hardware_of(source);

	if (fd == hardware->adapter.channel->fd)
		hardware->armed = false;
	else
		adapter_events(&hardware->adapter, &source->failure);
}

static bool crowded(struct source *source)
{
	struct ring *ring = hardware_of(source)->ring;
	bool half_full;

	lock(hardware_of(source));
	half_full = !ring->broken && ring->ops->reached(ring, ring->consumed + ring->slots / 2);
	unlock(hardware_of(source));
	return half_full;
}

static bool rest(struct source *source)
{
	struct hardware *hardware = hardware_of(source);
	struct ring *ring = hardware->ring;
	bool few_wait;

	lock(hardware);
	few_wait = !ring->broken && !ring->stalled &&
		   !ring->ops->reached(ring, ring->consumed + ring->margin);
	if (few_wait) {
		ring->ops->arm(ring);
		hardware->armed = true;
	}
	unlock(hardware);
	return few_wait;
}

static void add_stats(struct source *source, struct sniffer_stats *stats)
{
	struct hardware *hardware = hardware_of(source);
	struct ring *ring = hardware->ring;
	struct lost lost;

	/* A reader that is inside the ring is about to make the same check. */
	if (try_lock(hardware)) {
		if (!ring->broken)
			ring_check(ring, ring->posted);
		unlock(hardware);
	}
	lost = loss_count(&hardware->loss, ring);
	stats->dropped = lost.count;
	stats->certainty = lost.certainty;
	stats->too_long = ring->too_long;
	/* The interface's count and the adapter's events are of the same changes. */
	stats->link_changes = MAX(stats->link_changes, hardware->adapter.link_changes);
}

static void describe(const struct source *source, struct sniffer_setup *setup)
{
	static const char *const counters[] = {
		[LOSS_UNCOUNTED] = "none", [LOSS_SHARED] = "shared", [LOSS_PRIVATE] = "private"
	};
	const struct hardware *hardware = (const struct hardware *)source;

	*setup = (struct sniffer_setup){ hardware->ring->ops->name, counters[hardware->loss.kind],
					 clock_path(&hardware->clock), hardware->ring->null_mr };
}

const struct source_ops hardware_source = {
	.size = sizeof(struct hardware),
	.open = open_source,
	.close = close_source,
	.take = take,
	.poll = poll_source,
	.stats = add_stats,
	.start = steer,
	.describe = describe,
	.woken = woken,
	.crowded = crowded,
	.rest = rest,
};
