/* SPDX-License-Identifier: BSD-3-Clause */
/* What fires a flight recorder: a filter, the caller's own watch, or SIGUSR1. */
#ifndef DUMP_TRIGGER_H
#define DUMP_TRIGGER_H

#include "capture/recorder/recording.h"

#define FIRED "rdmacap fired here: "
#define SIGNAL_COMMENT FIRED "SIGUSR1 came"

struct trigger {
	const struct recording *recording;
	struct input *input;
	struct selector selector; /* its filter is NULL if there is only a watch */
	char *comment;
	bool armed;
	uint64_t firings;
};

/* Before the port is opened, since the signal would otherwise end the program. */
void trigger_catch_signal(void);

/* How much of each packet it needs, whatever is written of it. */
uint32_t trigger_snaplen(const struct recording *recording);

/* Arms it, or ends the program. */
void trigger_start(struct trigger *trigger, const struct recording *recording, struct input *input);
void trigger_free(struct trigger *trigger);

/* Must see every packet. Gives the comment for one that fires it, until the next call; or NULL. */
const char *trigger_cause(struct trigger *trigger, const struct record *record);

/* When the signal came, on the system's clock, if it has since the trigger was armed; or 0. */
uint64_t trigger_signal_time(void);
void trigger_arm_again(struct trigger *trigger);

/* The end of the closing line, for g_free(). */
char *trigger_outcome(const struct trigger *trigger);

#endif
