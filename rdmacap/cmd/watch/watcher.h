/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes monitor's readings of a port, and carries on when the port fails or vanishes. */
#ifndef WATCH_WATCHER_H
#define WATCH_WATCHER_H

#include "render/monitor/record.h"

struct watcher {
	struct live_request request; /* which names its port */
	bool sniffs_infiniband;

	struct monitor_record record;
	struct sampler *sampler; /* NULL while the port is gone */
	bool is_exclusive;	 /* a port takes one capture at a time */
	bool present;
	bool left_armed;
	struct sniffer_message absence; /* why it is not present */
	struct sniffer_message said;	/* so that a lasting failure is said once */
};

/* The port must exist now, so that a wrong name does not pass for a reset. */
void watcher_start(struct watcher *watcher);
void watcher_free(struct watcher *watcher);

void watcher_sample(struct watcher *watcher, uint64_t duration_ns);

/* The counters since the last call, and the ports' states now. */
void watcher_read_counters(struct watcher *watcher);

#endif
