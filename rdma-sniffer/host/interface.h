/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the engine needs to know of network interfaces. As with sysfs.h, what is absent is no
 * failure.
 */
#ifndef INTERFACE_H
#define INTERFACE_H

#include <net/if.h>

#include "base/message.h"

#define NETDEV_DIR "class/net/%s"

/* The links that VLANs, bonds, bridges and macvlans leave in sysfs. */
#define INTERFACE_LOWER "lower_"
#define INTERFACE_UPPER "upper_"

/* Visits an interface and all those beneath or above it, until a visit returns non-zero. */
int interface_walk(const char *netdev, const char *way,
		   int (*visit)(const char *netdev, void *user), void *user,
		   struct sniffer_message *message);

/* Visits the MAC, IPv4 and IPv6 addresses of an interface and of all those above it. */
int interface_addresses(const char *netdev,
			void (*visit)(const struct sockaddr *address, void *user), void *user,
			struct sniffer_message *message);

int interface_exists(const char *netdev, bool *exists, struct sniffer_message *message);

/* Whether it is a member of a bond, and of which. */
bool interface_bond(const char *netdev, char bond[IFNAMSIZ]);

/* As `ethtool -i` gives it, or empty. */
int interface_driver_name(const char *netdev, char driver[32], struct sniffer_message *message);

/* The N of its /dev/ptpN, or -1. */
int interface_ptp_index(const char *netdev, int32_t *index, struct sniffer_message *message);

/* One of `ethtool -S`, or -1. It needs no privilege, but the driver may query the firmware. */
int interface_statistic(const char *netdev, const char *statistic, int64_t *value,
			struct sniffer_message *message);

/* All of them, from one query. */
void interface_each_statistic(const char *netdev,
			      void (*visit)(const char *name, uint64_t value, void *user),
			      void *user);

/* Promiscuous until the returned descriptor is closed, however that happens. -1 sets errno. */
int interface_hold_promiscuous(const char *netdev);

#endif
