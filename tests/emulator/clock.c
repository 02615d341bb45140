// SPDX-License-Identifier: BSD-3-Clause
/* The free-running counter, and the PTP clock that the mlx5 driver builds on it (lib/clock.c). */
#include <endian.h>
#include <rdma/mlx5-abi.h>
#include <string.h>

#include "device.h"

#define TIMECOUNTER_MASK ((UINT64_C(1) << 41) - 1)
#define TIMECOUNTER_SHIFT 23

/* As under ptp4l, which keeps the adapter on TAI. */
#define TAI_OFFSET_NS (37 * NS_PER_S)

/* How long ago the kernel last updated its page. */
#define UPDATE_AGE_NS (4 * NS_PER_S)

uint64_t clock_cycles(const struct emu_device *device)
{
	const double elapsed = (double)(now_ns(CLOCK_MONOTONIC) - device->epoch);

	return (device->first_cycle + (uint64_t)(elapsed * device->cycles_a_ns)) &
	       device->model->clock_mask;
}

void clock_refresh(struct context *context)
{
	struct emu_device *device = context->device;
	const uint64_t cycles = clock_cycles(device);
	const uint64_t now = now_ns(CLOCK_REALTIME);
	const __be64 counter = device->unplugged ? 0 : htobe64(cycles);
	const uint32_t mult = (uint32_t)((1 << TIMECOUNTER_SHIFT) / device->cycles_a_ns);
	const uint64_t age = (UPDATE_AGE_NS << TIMECOUNTER_SHIFT) / mult;
	const struct mlx5_ib_clock_info info = {
		.nsec = now + TAI_OFFSET_NS - UPDATE_AGE_NS,
		.cycles = (cycles - age) & TIMECOUNTER_MASK,
		.mult = mult,
		.shift = TIMECOUNTER_SHIFT,
		.mask = TIMECOUNTER_MASK,
	};

	device->census.clock_reads++;
	memcpy(context->mapped + PAGE_CLOCK * PAGE, &counter, sizeof(counter));
	memcpy(context->mapped + PAGE_CLOCK_INFO * PAGE, &info, sizeof(info));
}
