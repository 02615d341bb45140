/* SPDX-License-Identifier: BSD-3-Clause */
/* What the self-test's trials say to the questions that only an adapter can answer. */
#ifndef SETUP_ANSWERS_H
#define SETUP_ANSWERS_H

#include "cmd/doctor/trial.h"

enum trial_name {
	TRIAL_DEFAULT,
	TRIAL_SHORT,
	TRIAL_VERBS,
	TRIAL_STRIDING,
	TRIAL_SENT,
	TRIAL_RECEIVED,
	TRIAL_UNSYNCED,
	TRIAL_STALLED,
	TRIAL_STALLED_STRIDING,
	TRIAL_FIRST_DIRECTION,
	TRIALS,
};

#define MOST_SNIFFERS 4

struct results {
	struct score scores[TRIALS];
	uint64_t idle_rate;
	uint32_t sniffers; /* that ran at once */
	struct sniffer_message crowd_refusal;
};

void print_answers(const struct subject *subject, const struct results *results);

#endif
