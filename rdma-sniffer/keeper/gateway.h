/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An mlx5 adapter's internal address spaces, through the vendor capability in its PCI
 * configuration space. The kernel driver uses the same lock, so it is held for one access at a
 * time.
 */
#ifndef KEEPER_GATEWAY_H
#define KEEPER_GATEWAY_H

#include "keeper/job.h"

enum space {
	SPACE_CONFIGURATION = 2,
	SPACE_COMMAND = 3,
	SPACE_SEMAPHORE = 0xa,
};

struct gateway {
	struct job *job;
	uint32_t base; /* of the capability */
};

/* Also frees the lock if the record says that a killed keeper holds it. */
int gateway_open(struct gateway *gateway, struct job *job);

int gateway_read(const struct gateway *gateway, enum space space, uint32_t address,
		 uint32_t *value);
int gateway_write(const struct gateway *gateway, enum space space, uint32_t address,
		  uint32_t value);

#endif
