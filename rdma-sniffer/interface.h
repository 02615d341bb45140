/* SPDX-License-Identifier: BSD-3-Clause */
/* What the engine needs to know of network interfaces. */
#ifndef INTERFACE_H
#define INTERFACE_H

#include <stdbool.h>
#include <stdint.h>

#define NETDEV_DIR "class/net/%s"

/* The links that VLANs, bonds, bridges and macvlans leave in sysfs. */
#define INTERFACE_LOWER "lower_"
#define INTERFACE_UPPER "upper_"

/* Visits an interface and all those beneath or above it, until a visit returns non-zero. */
int interface_walk(const char *netdev, const char *way,
		   int (*visit)(const char *netdev, void *user), void *user);

bool interface_exists(const char *netdev);

/* As `ethtool -i` gives it, or empty. */
void interface_driver(const char *netdev, char driver[32]);

/* The N of its /dev/ptpN, or -1. */
int interface_ptp_index(const char *netdev);

/* Promiscuous until the returned descriptor is closed, however that happens. -1 sets errno. */
int interface_hold_promiscuous(const char *netdev);

/* One of `ethtool -S`. It needs no privilege, but the driver may query the firmware. */
bool interface_statistic(const char *netdev, const char *statistic, uint64_t *value);

#endif
