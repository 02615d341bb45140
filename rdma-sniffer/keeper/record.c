// SPDX-License-Identifier: BSD-3-Clause
/* Taking a port's record, and signing it. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/sysfs.h"
#include "keeper/job.h"

/* For the keeper of a capture that has just ended to finish. */
#define PATIENCE_MS 5000
#define PAUSE_MS 10

static int held = -1;

static bool is_alive(pid_t process)
{
	return process > 0 && (!kill(process, 0) || errno == EPERM);
}

int record_take(struct job *job)
{
	char name[sizeof(job->function) + 16];
	void *mapped;
	int directory;

	sysfs_link(job->function, sizeof(job->function), DEVICE_DIR "/device", job->port.device);
	snprintf(name, sizeof(name), RECORD_NAME, job->function, job->port.number);
	mkdir(RECORD_DIR, 0755);
	directory = open(RECORD_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return refuse_file(job, RECORD_DIR, errno == ENOENT && geteuid() ? EACCES : errno);
	/* Private, or any user could lock it and so keep root from capturing. */
	held = openat(directory, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (held < 0 || (errno = posix_fallocate(held, 0, sizeof(struct record))) ||
	    (mapped = mmap(NULL, sizeof(struct record), PROT_READ | PROT_WRITE, MAP_SHARED, held,
			   0)) == MAP_FAILED)
		return refuse_file(job, RECORD_DIR, errno);
	close(directory);
	job->record = mapped;
	for (int waited = 0; flock(held, LOCK_EX | LOCK_NB); waited += PAUSE_MS) {
		/* A process that was killed a moment ago may not have been reaped yet. */
		if (waited >= (is_alive(job->record->capturer) ? PATIENCE_MS / 10 : PATIENCE_MS))
			return fail(&job->message,
				    "%s is being captured by %.16s (pid %d), and takes one capture "
				    "at a time; "
				    "stop that one first",
				    job->port.name, (const char *)job->record->command,
				    job->record->capturer);
		usleep(PAUSE_MS * 1000);
	}
	return 0;
}

void record_sign(struct job *job, pid_t capturer)
{
	char path[32], command[sizeof(job->record->command)] = "a process";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", capturer);
	file = fopen(path, "re");
	if (file && fgets(command, sizeof(command), file))
		command[strcspn(command, "\n")] = '\0';
	if (file)
		fclose(file);
	memcpy((void *)job->record->command, command, sizeof(command));
	job->record->capturer = capturer;
}

void record_release(void)
{
	if (held >= 0)
		flock(held, LOCK_UN);
}
