/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef COMMON_THREAD_H
#define COMMON_THREAD_H

#include <pthread.h>
#include <stdint.h>

/* The thread takes no signal: those are for the capture thread. A failure ends the program. */
pthread_t thread_start(void *(*run)(void *), void *argument);

/* A condition whose deadlines, in nanoseconds, are on the monotonic clock. */
void condition_start(pthread_cond_t *condition);
void condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);

#endif
