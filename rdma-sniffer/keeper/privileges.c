// SPDX-License-Identifier: BSD-3-Clause
/* The keeper may run for weeks, so it holds no more than its next step needs. */
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "keeper/job.h"

#define CAPABILITIES_A_WORD 32

int privileges_keep(struct job *job, uint64_t capabilities)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* This takes CAP_SETPCAP. Without that, no_new_privs is what keeps an exec from gaining
	 * any. */
	for (unsigned long capability = 0; !prctl(PR_CAPBSET_DROP, capability, 0L, 0L, 0L);
	     capability++)
		;
	syscall(SYS_capget, &header, sets);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].permitted &= (uint32_t)(capabilities >> i * CAPABILITIES_A_WORD);
		sets[i].effective &= sets[i].permitted;
		sets[i].inheritable = 0;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) || syscall(SYS_capset, &header, sets))
		return fail(
			&job->message,
			"%s: its keeper cannot give up its privileges: %s; see what confines it",
			job->port.name, strerror(errno));
	return 0;
}
