/* SPDX-License-Identifier: BSD-3-Clause */
/* Which network interfaces belong to a port. */
#ifndef HOST_NETDEVS_H
#define HOST_NETDEVS_H

#include "host/port.h"

/* Fills in its netdev, its members and its bond. */
int netdevs_find(struct port *port, struct sniffer_message *message);

/* The interface in the port's first GID, which may be a bond, and is empty with RoCE off. */
int netdevs_of_gid(const struct port *port, char netdev[IFNAMSIZ], struct sniffer_message *message);

bool netdevs_include(const struct port *port, const char *netdev);

/* The members, with ", " between them. */
struct member_names {
	char text[MAX_MEMBERS * (IFNAMSIZ + 2)];
};

struct member_names netdevs_names(const struct port *port);

#endif
