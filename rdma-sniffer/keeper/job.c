// SPDX-License-Identifier: BSD-3-Clause
#include "keeper/job.h"

#include <errno.h>
#include <string.h>

int refuse_file(struct job *job, const char *what, int error)
{
	if (fail_if_exhausted(error, &job->message))
		return -1;
	if (error == EACCES)
		return fail_as(&job->message, SNIFFER_DENIED,
			       "%s needs root for %s; run the program with sudo, and in a "
			       "container, on the host",
			       job->port.name, what);
	if (error == EPERM)
		return fail_as(&job->message, SNIFFER_DENIED,
			       "%s: kernel lockdown blocks %s; boot without Secure Boot, or mirror "
			       "the switch port",
			       job->port.name, what);
	return fail(&job->message, "%s: cannot use %s: %s; capture as root on the host",
		    job->port.name, what, strerror(error));
}
