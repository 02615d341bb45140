/* SPDX-License-Identifier: BSD-3-Clause */
/* Errors and warnings. Both may quote what a user typed: control characters become '?'. */
#ifndef MESSAGE_H
#define MESSAGE_H

#include <stdbool.h>

#include "base/util.h"

enum sniffer_fault {
	SNIFFER_FAILED,
	SNIFFER_NO_DEVICE,
	SNIFFER_DENIED,
	SNIFFER_EXHAUSTED, /* out of descriptors or memory, so nothing is known of the port */
};

/* One line, no longer than libpcap's error buffer: an error, or after a success, any warnings. */
struct sniffer_message {
	enum sniffer_fault fault;
	int32_t error; /* the errno with which a driver refused, or 0 */
	char text[256];
};

/* Replaces the message with an error. Always returns -1. */
int fail_as(struct sniffer_message *message, enum sniffer_fault fault, const char *format, ...)
	PRINTF_LIKE(3);
#define fail(message, ...) fail_as(message, SNIFFER_FAILED, __VA_ARGS__)

/*
 * Without a descriptor or memory to spare, a port or a counter would look absent. For those errnos
 * this fails with that cause; for any other it returns 0.
 */
int fail_if_exhausted(int error, struct sniffer_message *message);
int fail_for_memory(struct sniffer_message *message);

/* Continues the message. Text that does not fit ends in "...". */
void message_add(struct sniffer_message *message, const char *format, ...) PRINTF_LIKE(2);

/* Adds a warning to those that the message already holds. */
void message_warn(struct sniffer_message *message, const char *format, ...) PRINTF_LIKE(2);

#endif
