// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/trigger.h"

#include "common/say.h"

#define FILTER_SNAPLEN 256U
#define WATCH_SNAPLEN 512U /* a whole management datagram, behind any headers */

static _Atomic uint64_t signal_time;

static void note_signal(int number)
{
	(void)number;
	if (!signal_time)
		signal_time = now_ns(CLOCK_REALTIME);
}

void trigger_catch_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = note_signal, .sa_flags = SA_RESTART },
		  NULL);
}

uint32_t trigger_snaplen(const struct recording *recording)
{
	if (recording->watch)
		return WATCH_SNAPLEN;
	return recording->trigger ? FILTER_SNAPLEN : 0;
}

void trigger_start(struct trigger *trigger, const struct recording *recording, struct input *input)
{
	const struct live *live = input_live(input);

	*trigger = (struct trigger){ recording, input, .armed = true };
	if (recording->trigger &&
	    !selector_compile(&trigger->selector, recording->trigger, live->link,
			      live->snaplen < MAX_SNAPLEN ? live->snaplen : UINT32_MAX, true))
		die("--until \"%s\": %s", recording->trigger, trigger->selector.error);
}

void trigger_free(struct trigger *trigger)
{
	selector_free(&trigger->selector);
	g_free(trigger->comment);
}

const char *trigger_cause(struct trigger *trigger, const struct record *record)
{
	const struct recording *recording = trigger->recording;
	const char *found =
		recording->watch ? recording->watch(record, trigger->input, recording->watch_user)
				 : NULL;

	if (!trigger->armed ||
	    (!found && !(trigger->selector.filter && selector_takes(&trigger->selector, record))))
		return NULL;
	g_free(trigger->comment);
	trigger->comment =
		found ? g_strconcat(FIRED, found, NULL)
		      : g_strconcat(FIRED "this packet matches ", recording->trigger, NULL);
	return owner_clean(trigger->comment, MAX_COMMENT_TEXT);
}

uint64_t trigger_signal_time(void)
{
	return signal_time;
}

/* The file that has just ended covers a signal that came meanwhile. */
void trigger_arm_again(struct trigger *trigger)
{
	signal_time = 0;
	trigger->armed = true;
}

char *trigger_outcome(const struct trigger *trigger)
{
	if (!trigger->recording)
		return g_strdup("");
	if (trigger->firings > 1)
		return g_strdup_printf("; fired %ju times", (uintmax_t)trigger->firings);
	return g_strdup(trigger->firings ? "; fired" : "; did not fire");
}
