// SPDX-License-Identifier: BSD-3-Clause
#include "verbs/loss.h"

#include <errno.h>
#include <unistd.h>

#include "host/sysfs.h"

/* The counter wraps in 14 s at 300 million drops a second; reading it is a firmware command. */
#define TRACK_NS (5 * NS_PER_S)

/* In sysfs the kernel repeats its last answer for 10 ms, rounded up to a tick of up to 10 ms. */
#define CACHED_NS (20 * NS_PER_MS)

static bool read_counter(const struct loss *loss, uint32_t *value)
{
	uint64_t wide;

	if (loss->kind == LOSS_PRIVATE)
		return devx_counter_read(&loss->own, value);
	if (!sysfs_counter(loss->shared, &wide))
		return false;
	*value = (uint32_t)wide;
	return true;
}

static bool refresh(struct loss *loss)
{
	uint64_t known = loss->counter;
	uint32_t value;

	if (!read_counter(loss, &value))
		return false;
	loss->read_at = now_ns(CLOCK_MONOTONIC);
	/* If this fails, another reader has just done the same. */
	atomic_compare_exchange_strong(&loss->counter, &known, known + (uint32_t)(value - known));
	return true;
}

static int open_shared(const struct port *port, int *fd, struct sniffer_message *message)
{
	/* In switchdev mode with vport counters, queues join a set that no file shows. */
	if (sysfs_exists(PORT_DIR "/hw_counters/vport_out_of_buffer", port->device, port->number))
		return 0;
	/* Without them, it belongs to the device. */
	if (sysfs_exists(PORT_DIR "/hw_counters/out_of_buffer", port->device, port->number))
		return sysfs_open(fd, O_RDONLY, message, PORT_DIR "/hw_counters/out_of_buffer",
				  port->device, port->number);
	return sysfs_open(fd, O_RDONLY, message, DEVICE_DIR "/hw_counters/out_of_buffer",
			  port->device);
}

static bool start_counting(struct loss *loss, enum loss_counter kind)
{
	loss->kind = kind;
	if (!refresh(loss))
		loss->kind = LOSS_UNCOUNTED;
	loss->base = loss->counter;
	return loss->kind == kind;
}

static int try_private(struct loss *loss, struct ring *ring, struct sniffer_message *message)
{
	int error;

	if (!devx_counter_allocate(&loss->own, ring->adapter) ||
	    (devx_counter_join(&loss->own, ring) && start_counting(loss, LOSS_PRIVATE)))
		return 0;
	/* The queue may be in either set now. A reset puts it back into the kernel's. */
	error = ring_start(ring);
	if (error)
		return adapter_refused(ring->adapter, ring->step, error, message);
	devx_counter_free(&loss->own);
	return 0;
}

int loss_open(struct loss *loss, struct ring *ring, bool plain, struct sniffer_message *message)
{
	const struct port *port = ring->adapter->port;

	*loss = (struct loss){ .shared = -1 };
	/* A UD QP takes a set only in a change of state, and ibdump's are the kernel's. */
	if (port->driver->has_mlx5dv && !port->infiniband && !plain) {
		if (devx_has_fixed_counters(ring->adapter))
			return 0;
		if (try_private(loss, ring, message))
			return -1;
	}
	if (loss->kind == LOSS_PRIVATE)
		return 0;
	if (open_shared(port, &loss->shared, message))
		return -1;
	start_counting(loss, LOSS_SHARED);
	return 0;
}

void loss_close(struct loss *loss, bool inherited)
{
	if (!inherited)
		devx_counter_free(&loss->own);
	if (loss->shared >= 0)
		close(loss->shared);
}

void loss_track(struct loss *loss, const struct ring *ring)
{
	const uint64_t now = now_ns(CLOCK_MONOTONIC_COARSE);

	/* The kernel puts a queue into its own set whenever that leaves RESET. */
	if (loss->kind == LOSS_PRIVATE && loss->restarts != ring->restarts)
		devx_counter_join(&loss->own, ring);
	loss->restarts = ring->restarts;
	if (now < loss->due)
		return;
	if (loss->due)
		refresh(loss);
	loss->due = now + TRACK_NS;
}

static void await_fresh_value(const struct loss *loss)
{
	const struct timespec fresh = timespec_of(loss->read_at + CACHED_NS);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &fresh, NULL) == EINTR)
		;
}

/* The packets that found no buffer. */
static struct lost count_overflow(struct loss *loss, const struct ring *ring)
{
	const uint64_t shortages = ring->shortages;
	uint64_t count;

	if (!shortages && loss->kind != LOSS_PRIVATE)
		return (struct lost){ 0, SNIFFER_EXACTLY };
	if (loss->kind == LOSS_SHARED && shortages != loss->shortages)
		await_fresh_value(loss);
	if (refresh(loss))
		loss->shortages = shortages;
	count = loss->counter - loss->base;
	if (loss->shortages != shortages)
		return (struct lost){ MAX(count, 1), SNIFFER_SOME };
	if (loss->kind == LOSS_PRIVATE)
		return (struct lost){ count, SNIFFER_EXACTLY };
	/* Nothing has confirmed that an RQ is in the shared set, and old firmware leaves it out. */
	if (!count && ring->ran_out && !ring->adapter->port->infiniband)
		return (struct lost){ 1, SNIFFER_SOME };
	return (struct lost){ count, count ? SNIFFER_AT_MOST : SNIFFER_EXACTLY };
}

struct lost loss_count(struct loss *loss, const struct ring *ring)
{
	struct lost lost = count_overflow(loss, ring);

	lost.count += ring->too_long + ring->stops;
	/* No counter is known to cover what arrives while a queue is stopped. */
	if (ring->stops)
		lost.certainty = SNIFFER_SOME;
	return lost;
}
