// SPDX-License-Identifier: BSD-3-Clause
#include "common/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "common/say.h"

pthread_t thread_start(void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&thread, NULL, run, argument);
	if (errno)
		die("cannot start a thread: %s", strerror(errno));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return thread;
}

void condition_start(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

void condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline)
{
	const struct timespec until = timespec_of(deadline);

	/* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c): the caller loops. */
	pthread_cond_timedwait(condition, lock, &until);
}
