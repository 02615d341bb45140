// SPDX-License-Identifier: BSD-3-Clause
#include "loss.h"

#include <errno.h>
#include <unistd.h>

#include "sysfs.h"

/* The counter wraps in 14 s at 300 million drops a second; reading it is a firmware command. */
#define TRACK_NS (5 * NS_PER_S)

/* The kernel repeats its last answer for 10 ms, rounded up to a tick of up to 10 ms. */
#define CACHED_NS (20 * NS_PER_MS)

static bool refresh(struct loss *loss)
{
	uint64_t known = loss->counter;
	uint64_t value;

	if (!sysfs_counter(loss->fd, &value))
		return false;
	loss->read_at = now_ns(CLOCK_MONOTONIC);
	/* If this fails, another reader has just done the same. */
	atomic_compare_exchange_strong(&loss->counter, &known, known + (uint32_t)(value - known));
	return true;
}

void loss_open(struct loss *loss, const struct port *port)
{
	*loss = (struct loss){
		.fd = sysfs_open(O_RDONLY, PORT_DIR "/hw_counters/out_of_buffer", port->device,
				 port->number),
	};
	/* In switchdev mode it belongs to the device. */
	if (loss->fd < 0)
		loss->fd =
			sysfs_open(O_RDONLY, DEVICE_DIR "/hw_counters/out_of_buffer", port->device);
	if (!refresh(loss))
		loss_close(loss);
	loss->base = loss->counter;
}

void loss_close(struct loss *loss)
{
	if (loss->fd >= 0)
		close(loss->fd);
	loss->fd = -1;
}

void loss_track(struct loss *loss)
{
	const uint64_t now = now_ns(CLOCK_MONOTONIC_COARSE);

	if (now < loss->due)
		return;
	if (loss->due)
		refresh(loss);
	loss->due = now + TRACK_NS;
}

uint64_t loss_count(struct loss *loss, uint64_t shortages)
{
	if (!shortages)
		return 0;
	if (shortages != loss->shortages) {
		const struct timespec fresh = timespec_of(loss->read_at + CACHED_NS);

		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &fresh, NULL) == EINTR)
			;
		loss->shortages = shortages;
	}
	/* Without a counter, all that is known is that something may be missing. */
	return refresh(loss) ? loss->counter - loss->base : MAX(loss->counter - loss->base, 1);
}
