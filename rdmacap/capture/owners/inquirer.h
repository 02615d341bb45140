/* SPDX-License-Identifier: BSD-3-Clause */
/* The thread that asks the kernel about QPs, at a rate that an adapter's firmware can bear. */
#ifndef OWNERS_INQUIRER_H
#define OWNERS_INQUIRER_H

#include "capture/owners/kernel.h"

struct inquirer;

struct inquirer *inquirer_start(const struct sniffer_engine *engine, struct sniffer *sniffer);
void inquirer_stop(struct inquirer *inquirer);

/* Takes a copy. Each question is answered once, and the answer wakes the sniffer's reader. */
void inquirer_ask(struct inquirer *inquirer, const struct question *question);

/* NULL if none comes in that time. */
struct question *inquirer_answer(struct inquirer *inquirer, uint64_t patience_ns);
void question_free(void *question);

#endif
