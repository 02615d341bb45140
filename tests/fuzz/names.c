// SPDX-License-Identifier: BSD-3-Clause
/* Any text is a name that is safe in a path, or an error of one line. */
#include "fuzz.h"
#include "host/name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct sniffer_message message = { 0 };
	struct name name;

	if (name_parse(text, &name, &message))
		assert_one_line(message.text);
	else
		for (const struct port_name *port = name.ports; port < name.ports + name.port_count;
		     port++)
			assert(*port->device && !strchr(port->device, '/') &&
			       strcmp(port->device, "..") != 0 && port->number <= UINT8_MAX);
	free(text);
	return 0;
}
