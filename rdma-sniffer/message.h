/* SPDX-License-Identifier: BSD-3-Clause */
/* Errors and warnings. Both may quote what a user typed: control characters become '?'. */
#ifndef MESSAGE_H
#define MESSAGE_H

#include "sniffer.h"
#include "util.h"

/* Replaces the message with an error. Always returns -1. */
int fail_as(struct sniffer_message *message, enum sniffer_fault fault, const char *format, ...)
	PRINTF_LIKE(3);
#define fail(message, ...) fail_as(message, SNIFFER_FAILED, __VA_ARGS__)

/* Continues the message. Text that does not fit ends in "...". */
void message_add(struct sniffer_message *message, const char *format, ...) PRINTF_LIKE(2);

/* Adds a warning to those that the message already holds. */
void message_warn(struct sniffer_message *message, const char *format, ...) PRINTF_LIKE(2);

#endif
