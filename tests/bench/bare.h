/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef BARE_H
#define BARE_H

#include <stdint.h>

/* What every reader does with a packet: read its PSN. */
struct seen {
	uint32_t offset;
	uint32_t last_psn;
	uint64_t count;
};

static inline void see_packet(struct seen *seen, const uint8_t *data)
{
	const uint8_t *psn = data + seen->offset;

	seen->last_psn = (uint32_t)(psn[0] << 16 | psn[1] << 8 | psn[2]);
	seen->count++;
}

/* The least loop over the direct ring: no time, no lengths, no errors, no callback. */
struct bare *bare_open(const char *device);
void bare_read(struct bare *bare, uint32_t count, struct seen *seen);

#endif
