/* SPDX-License-Identifier: BSD-3-Clause */
/* What each driver can do. Nothing else tells drivers apart. */
#ifndef HOST_DRIVER_H
#define HOST_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

/* How a port's packets are got. */
enum method {
	METHOD_NONE,
	METHOD_SNIFFER, /* the adapter copies them into a ring of ours */
	METHOD_TRACERS, /* the adapter copies them to a network interface */
	METHOD_RXE,
	METHOD_SIW,
	METHOD_INTERFACE, /* it is not an RDMA port at all */
	METHODS,
};

struct driver {
	const char *name;   /* of the bus device's driver; empty for software RDMA */
	const char *module; /* that gives its adapters their RDMA devices */
	enum method method;
	const char *discards; /* the ethtool statistic that counts the port's own, or NULL */

	bool always_rdma; /* every adapter that it serves does RDMA */
	bool is_subfunction;
	bool needs_managed_steering; /* which a module's parameter turns on */
	bool may_lack_queue; /* only trying shows whether its version has the sniffer's QP */
	bool counts_copies;  /* on Ethernet, the port's packet counters include the sniffer's copies
			      */

	/* Its Ethernet sniffer covers a PCI function, whatever ports that has, and functions bond.
	 */
	bool sniffs_functions;
	bool sniffs_infiniband_by_firmware;
	bool has_mlx5dv; /* queues that can be read in place, DEVX, and a PTP clock with a page */
};

extern const struct driver rxe_driver, siw_driver, interface_driver;

/* An unknown one has METHOD_NONE. */
const struct driver *driver_named(const char *name);

#endif
