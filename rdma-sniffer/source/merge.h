/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Several sources as one stream in time order. A packet goes out once each silent source's delay
 * has passed, since until then that source may still produce an earlier one.
 */
#ifndef MERGE_H
#define MERGE_H

#include "source/open.h"

struct merge;

/* NULL sets errno. */
struct merge *merge_create(const struct sources *sources);
void merge_free(struct merge *merge);

/* Readable when packets that were held back are due. */
int merge_fd(const struct merge *merge);

/* As for one source. */
int merge_borrow(struct merge *merge, struct sniffer_batch *batch, struct sniffer_message *message);
enum source_state merge_poll(struct merge *merge);

/* Forgets the packets that it holds, and returns how many that was. */
uint64_t merge_discard(struct merge *merge);

#endif
