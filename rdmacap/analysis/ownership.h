/* SPDX-License-Identifier: BSD-3-Clause */
/* The owners that an input has told of, kept for the flows that they belong to. */
#ifndef ANALYSIS_OWNERSHIP_H
#define ANALYSIS_OWNERSHIP_H

#include <glib.h>

#include "capture/owners/owner.h"

/* `link` goes from the QP's host to its peer. */
GHashTable *ownership_new(void);
void ownership_add(GHashTable *ownership, uint32_t link, const struct qp_owner *fact);

/* The QP's owner at a time on the packets' clock, or NULL. */
const struct owner *ownership_at(GHashTable *ownership, uint32_t link, uint32_t qp, uint64_t time);

typedef bool qp_test(uint32_t link, uint32_t qp, uint32_t remote_qp, void *user);

/* Keeps only the newest owners of the QPs that pass the test. */
void ownership_prune(GHashTable *ownership, qp_test *is_in_use, void *user);

#endif
