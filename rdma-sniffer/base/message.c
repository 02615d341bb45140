// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append(struct sniffer_message *message,
							 const char *format, va_list arguments)
{
	static const char ellipsis[] = "...";
	const size_t used = strlen(message->text);
	const size_t room = sizeof(message->text) - used;

	if ((size_t)vsnprintf(message->text + used, room, format, arguments) >= room)
		memcpy(message->text + sizeof(message->text) - sizeof(ellipsis), ellipsis,
		       sizeof(ellipsis));
	for (char *c = message->text + used; *c; c++)
		if ((unsigned char)*c < ' ' || *c == '\177')
			*c = '?';
}

int fail_as(struct sniffer_message *message, enum sniffer_fault fault, const char *format, ...)
{
	va_list arguments;

	message->fault = fault;
	message->error = 0;
	message->text[0] = '\0';
	va_start(arguments, format);
	append(message, format, arguments);
	va_end(arguments);
	return -1;
}

int fail_for_memory(struct sniffer_message *message)
{
	return fail_as(message, SNIFFER_EXHAUSTED,
		       "out of memory; free some, or raise the limit on it");
}

int fail_if_exhausted(int error, struct sniffer_message *message)
{
	if (error == ENOMEM)
		return fail_for_memory(message);
	if (error == EMFILE || error == ENFILE)
		return fail_as(message, SNIFFER_EXHAUSTED,
			       "cannot reach an RDMA port: %s; raise ulimit -n", strerror(error));
	return 0;
}

void message_add(struct sniffer_message *message, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	append(message, format, arguments);
	va_end(arguments);
}

void message_warn(struct sniffer_message *message, const char *format, ...)
{
	va_list arguments;

	if (message->text[0])
		message_add(message, "; ");
	va_start(arguments, format);
	append(message, format, arguments);
	va_end(arguments);
}
