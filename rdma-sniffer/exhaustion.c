// SPDX-License-Identifier: BSD-3-Clause
#include "exhaustion.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "message.h"

/* No capture does with fewer. */
#define PROBED_DESCRIPTORS 4

/* In the static block, since statistics come here from signal handlers, and must not allocate. */
static _Thread_local int exhausted __attribute__((tls_model("initial-exec")));

void exhaustion_forget(void)
{
	exhausted = errno = 0;
}

void exhaustion_note(int error)
{
	if (error == EMFILE || error == ENFILE || error == ENOMEM)
		exhausted = error;
}

void exhaustion_probe(void)
{
	int fds[PROBED_DESCRIPTORS];
	size_t count = 0;

	while (count < ARRAY_SIZE(fds) && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;
	if (count < ARRAY_SIZE(fds))
		exhaustion_note(errno);
	while (count)
		close(fds[--count]);
}

int exhaustion_check(struct sniffer_message *message)
{
	if (!exhausted)
		return 0;
	return fail(message, "cannot open an RDMA port: %s; %s", strerror(exhausted),
		    exhausted == ENOMEM ? "free some, or raise the limit on it"
					: "raise ulimit -n");
}
