/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The engine is a private library, and brings libibverbs, libmlx5 and libnl with it. This is all of
 * RDMA that a program has until it asks for a port.
 */
#ifndef LOADER_H
#define LOADER_H

#include "sniffer.h"

/* Whether a device's name is for the engine. */
bool engine_claims(const char *name);
bool host_has_rdma(void);

/* It stays loaded. */
const struct sniffer_engine *engine_load(struct sniffer_message *message);

#endif
