// SPDX-License-Identifier: BSD-3-Clause
#include "host/environment.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/message.h"

/* Every getenv() in rdma-core's libibverbs/, providers/ and util/ that verbs can reach. */
static const char *const prefixes[] = {
	"RDMAV_", "IBV_", "VERBS_", "MLX4_", "MLX5_", "CXGB4_", "T5_", "QELR_", "SYSFS_PATH=",
};

int environment_check(struct sniffer_message *message)
{
	if (!getauxval(AT_SECURE))
		return 0;
	for (char **variable = environ; variable && *variable; variable++)
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
			if (!strncmp(*variable, prefixes[i], strlen(prefixes[i])))
				return fail_as(message, SNIFFER_DENIED,
					       "%.*s is set, and libibverbs would obey it in this "
					       "privileged program; unset it",
					       (int)MIN(strcspn(*variable, "="), 64), *variable);
	return 0;
}
