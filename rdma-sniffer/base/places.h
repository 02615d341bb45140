/* SPDX-License-Identifier: BSD-3-Clause */
/* Where things are on this host. */
#ifndef BASE_PLACES_H
#define BASE_PLACES_H

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

/* These lie beside our libpcap. */
#define ENGINE_LIBRARY "pcap-rdma-engine.so"
#define KEEPER_PROGRAM "pcap-rdma-keeper"

/* The path of such a file. No variable of the environment has a say in it. */
bool place_beside_libpcap(const char *name, char path[PATH_MAX]);

/* libibverbs obeys this variable, and we must see the devices that it sees. */
static inline const char *sysfs_root(void)
{
	const char *root = secure_getenv("SYSFS_PATH");

	return root ? root : "/sys";
}

#endif
