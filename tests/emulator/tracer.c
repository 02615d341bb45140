// SPDX-License-Identifier: BSD-3-Clause
/* A write to one of cxgb4's tracer files, as mps_trc_write() takes it and mps_trc_show() shows it.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

#define MAX_SNAPLEN 2544

ssize_t tracer_write(int fd, const void *bytes, size_t size)
{
	char setting[128], shown[256] = "tracer is disabled\n";
	const char *way = NULL;
	unsigned long snaplen = 0;

	snprintf(setting, sizeof(setting), "%.*s", (int)size, (const char *)bytes);
	if (strcmp(setting, "disable") != 0) {
		for (char *rest = setting, *word; (word = strsep(&rest, " "));)
			if (!strncmp(word, "snaplen=", 8))
				snaplen = strtoul(word + 8, NULL, 10);
			else if (!way && strchr("rt", word[0]) && word[1] == 'x' &&
				 strchr("0123", word[2]))
				way = word;
			else
				snaplen = MAX_SNAPLEN + 1;
		errno = EINVAL;
		if (!way || snaplen > MAX_SNAPLEN)
			return -1;
		snprintf(shown, sizeof(shown),
			 "tracer is capturing port%c %s, snap length: %lu, min length: 0\n"
			 "packets captured match filter\n",
			 way[2], *way == 'r' ? "Rx" : "Tx", snaplen);
	}
	return ftruncate(fd, 0) || pwrite(fd, shown, strlen(shown), 0) < 0 ? -1 : (ssize_t)size;
}
