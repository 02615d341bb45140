// SPDX-License-Identifier: BSD-3-Clause
/* A Chelsio adapter's four tracers, through cxgb4's debugfs files. A port takes two. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "host/interface.h"
#include "host/refusal.h"
#include "host/sysfs.h"
#include "keeper/job.h"

#define TRACERS 4U
#define WHAT "the tracers in /sys/kernel/debug/cxgb4"
#define DISABLED "tracer is disabled"

static int show(struct job *job, uint32_t tracer, char text[128])
{
	if (sysfs_text(text, 128, &job->message, TRACER_DIR "/trace%u", job->function, tracer))
		return -1;
	if (*text)
		return 0;
	if (errno != ENOENT)
		return refuse_file(job, WHAT, errno);
	return fail(&job->message, "%s needs " WHAT "; run mount -t debugfs none /sys/kernel/debug",
		    job->port.name);
}

static int program(struct job *job, uint32_t tracer, const char *setting)
{
	int fd, result = sysfs_open(&fd, O_WRONLY, &job->message, TRACER_DIR "/trace%u",
				    job->function, tracer);

	if (!result && (fd < 0 || write(fd, setting, strlen(setting)) < 0))
		result = refuse_file(job, WHAT, errno);
	if (fd >= 0)
		close(fd);
	return result;
}

static int take_pair(struct job *job)
{
	int64_t channel;
	uint32_t unused[TRACERS], count = 0;
	char text[128];

	if (sysfs_number(&channel, &job->message, NETDEV_DIR "/dev_port", job->port.netdev))
		return -1;
	if (channel < 0)
		return refuse_without_interface(&job->port, &job->message);
	for (uint32_t tracer = 0; tracer < TRACERS; tracer++) {
		if (show(job, tracer, text))
			return -1;
		if (!strcmp(text, DISABLED))
			unused[count++] = tracer;
	}
	if (count < 2)
		return fail(&job->message,
			    "%s needs two of the adapter's tracers, and %u of 4 are in use; free "
			    "them by writing "
			    "\"disable\" to /sys/" TRACER_DIR "/traceN",
			    job->port.name, TRACERS - count, job->function);
	for (uint32_t i = 0; i < 2; i++) {
		job->record->armed |= 1U << unused[i];
		snprintf(text, sizeof(text), "%s%d snaplen=%d", i ? "tx" : "rx", (int)channel,
			 CHELSIO_SNAPLEN);
		if (program(job, unused[i], text))
			return -1;
	}
	if (count < TRACERS)
		message_warn(&job->message, "%s also shows what the adapter's other tracers copy",
			     job->port.name);
	return 0;
}

/* Tracers have no owner, so the keepers of two ports must not choose at the same moment. */
int chelsio_arm(struct job *job)
{
	int directory, result;

	if (sysfs_open(&directory, O_RDONLY, &job->message, TRACER_DIR, job->function))
		return -1;
	for (int i = 0; directory >= 0 && flock(directory, LOCK_EX | LOCK_NB); i++) {
		if (i == 1000)
			return fail(&job->message,
				    "%s: another keeper hangs on " WHAT "; see dmesg",
				    job->port.name);
		usleep(10000);
	}
	result = take_pair(job);
	if (directory >= 0)
		close(directory);
	return result;
}

int chelsio_undo(struct job *job)
{
	char text[128], ours[64];

	snprintf(ours, sizeof(ours), "x, snap length: %d, min length: 0", CHELSIO_SNAPLEN);
	for (uint32_t tracer = 0; tracer < TRACERS; tracer++) {
		if (!(job->record->armed >> tracer & 1))
			continue;
		/* Somebody may have set it up for themselves since. */
		if (show(job, tracer, text) ||
		    (strstr(text, ours) && program(job, tracer, "disable")))
			return -1;
		job->record->armed &= ~(1U << tracer);
	}
	return 0;
}
