// SPDX-License-Identifier: BSD-3-Clause
#include "host/name.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/message.h"
#include "base/number.h"

#define MAX_NAME 1024

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static int parse_buffer(const char *value, struct name *name, struct sniffer_message *message)
{
	name->buffer = parse_size(value);
	if (name->buffer)
		return 0;
	return fail(message,
		    "buffer=%.40s is not a size up to 1024G; write a whole number with K, M or G, "
		    "as in buffer=512M",
		    value);
}

static int parse_ring(const char *value, struct name *name, struct sniffer_message *message)
{
	static const char *const rings[] = {
		[RING_VERBS] = "verbs",
		[RING_DIRECT] = "direct",
		[RING_STRIDING] = "striding",
		[RING_NETDEV] = "netdev",
	};

	for (enum ring_kind kind = RING_VERBS; kind < ARRAY_SIZE(rings); kind++)
		if (!strcasecmp(value, rings[kind])) {
			name->ring = kind;
			return 0;
		}
	fail(message, "ring=%.40s is not a ring; choose from", value);
	for (enum ring_kind kind = RING_VERBS; kind < ARRAY_SIZE(rings); kind++)
		message_add(message, "%s %s", kind == RING_VERBS ? "" : ",", rings[kind]);
	return -1;
}

static const struct option {
	const char *key;
	const char *usage;
	int (*parse)(const char *value, struct name *name, struct sniffer_message *message);
	size_t flag; /* without `parse`, the offset of the bool that it sets */
} options[] = {
	{ "buffer", "buffer=SIZE", parse_buffer, 0 },
	{ "ring", "ring=NAME", parse_ring, 0 },
	{ "promisc", "promisc", NULL, offsetof(struct name, promisc) },
	{ "decap", "decap", NULL, offsetof(struct name, decap) },
};

static int parse_option(char *text, struct name *name, uint32_t *seen,
			struct sniffer_message *message)
{
	const char *key = trim(strsep(&text, "="));

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (strcasecmp(key, options[i].key) != 0)
			continue;
		if (*seen & 1U << i)
			return fail(message, "the option %s is given twice; keep one", key);
		*seen |= 1U << i;
		if (options[i].parse)
			return options[i].parse(text ? trim(text) : "", name, message);
		((bool *)name)[options[i].flag] = true;
		return text ? fail(message, "%s takes no value; give it alone or leave it out", key)
			    : 0;
	}
	fail(message, "\"%.40s\" is not an option of an rdma: name; choose from", key);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		message_add(message, "%s %s", i ? "," : "", options[i].usage);
	return -1;
}

static int parse_port(char *text, struct port_name *port, struct sniffer_message *message)
{
	/* "mlx5_0/1" is how rdma(8) prints a port. */
	const char *device = trim(strsep(&text, ":/"));
	const char *rest = "";
	const uint64_t number = text ? read_number(trim(text), &rest) : 0;

	if (!*device || strlen(device) >= sizeof(port->device) || !strcmp(device, ".") ||
	    !strcmp(device, ".."))
		return fail_as(message, SNIFFER_NO_DEVICE,
			       "\"%.70s\" is not a device name; write one as in rdma:mlx5_0, "
			       "or list them with tcpdump -D",
			       device);
	if (text && (*rest || !number || number > UINT8_MAX))
		return fail_as(message, SNIFFER_NO_DEVICE,
			       "\"%.40s\" is not a port number; ports count from 1, as in "
			       "rdma:%s:1, and options follow a comma",
			       text, device);
	memcpy(port->device, device, strlen(device) + 1);
	port->number = (uint32_t)number;
	return 0;
}

int name_parse(const char *text, struct name *name, struct sniffer_message *message)
{
	char copy[MAX_NAME + 1];
	char *rest = copy;
	char *ports;
	uint32_t seen = 0;

	*name = (struct name){ 0 };
	if (!strncasecmp(text, SNIFFER_PREFIX, strlen(SNIFFER_PREFIX)))
		text += strlen(SNIFFER_PREFIX);
	if (!memccpy(copy, text, '\0', sizeof(copy)))
		return fail(message, "the name is longer than %d characters; shorten it", MAX_NAME);
	ports = strsep(&rest, ",");
	if (!strcmp(trim(ports), "any"))
		ports = NULL;
	while (ports) {
		if (name->port_count == MAX_PORTS)
			return fail(message, "one capture takes %d ports at most; name fewer",
				    MAX_PORTS);
		if (parse_port(strsep(&ports, "+"), &name->ports[name->port_count++], message))
			return -1;
	}
	while (rest) {
		char *option = trim(strsep(&rest, ","));

		if (*option && parse_option(option, name, &seen, message))
			return -1;
	}
	return 0;
}
