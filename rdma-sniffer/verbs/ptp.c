// SPDX-License-Identifier: BSD-3-Clause
#include "verbs/ptp.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <linux/ptp_clock.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "host/interface.h"

#define SAMPLES 3

/* Not through the PCI device: DOCA-OFED registers a shared clock without a parent. */
int ptp_open(const struct port *port, int *fd, struct sniffer_message *message)
{
	char path[32];
	int32_t index;

	*fd = -1;
	if (interface_ptp_index(port->netdev, &index, message))
		return -1;
	if (index < 0)
		return 0;
	snprintf(path, sizeof(path), "/dev/ptp%d", index);
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	return *fd < 0 ? fail_if_exhausted(errno, message) : 0;
}

static uint64_t ns_of(struct ptp_clock_time time)
{
	return (uint64_t)time.sec * NS_PER_S + time.nsec;
}

/* Each sample is a reading of the clock between two of the system's. The closest pair counts. */
bool ptp_read(int fd, struct ptp_reading *reading)
{
	struct ptp_sys_offset_extended offset = { .n_samples = SAMPLES };
	uint64_t best = UINT64_MAX;

	if (ioctl(fd, PTP_SYS_OFFSET_EXTENDED, &offset))
		return false;
	for (size_t i = 0; i < SAMPLES; i++) {
		const uint64_t before = ns_of(offset.ts[i][0]),
			       took = ns_of(offset.ts[i][2]) - before;

		if (took <= best) {
			best = took;
			*reading =
				(struct ptp_reading){ ns_of(offset.ts[i][1]), before + took / 2 };
		}
	}
	return true;
}

bool ptp_read_page(struct ibv_context *context, struct ptp_page *page)
{
	struct mlx5dv_clock_info info;

	if (mlx5dv_get_clock_info(context, &info) || info.shift > RATE_SHIFT || !info.mult)
		return false;
	*page = (struct ptp_page){ info.last_cycles, info.mask, info.nsec,
				   (uint64_t)info.mult << (RATE_SHIFT - info.shift) };
	return true;
}
