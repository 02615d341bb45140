// SPDX-License-Identifier: BSD-3-Clause
/* A Chelsio adapter's traces. Those of every port arrive on its first port's interface. */
#include "host/interface.h"
#include "host/refusal.h"
#include "source/netdev.h"
#include "wire/packet.h"

#define TRACE_PROTOCOL 0xffff

static int open_source(struct source *source, const struct source_request *request,
		       struct sniffer_message *message)
{
	struct port first;

	if (port_describe(source->port.device, 1, &first, message) ||
	    require_interface(&first, refuse_without_interface, message))
		return -1;
	if (netdev_open((struct netdev *)source,
			&(struct netdev_choice){ first.netdev, .protocol = TRACE_PROTOCOL },
			request, message))
		return -1;
	return keeper_start(&source->keeper, KEEPER_CHELSIO, &source->port, NULL, message);
}

/* A tracer cuts a long frame and the driver drops its length, but the IP header still has it. */
static uint32_t take(struct source *source, struct sniffer_packet *packets)
{
	const uint32_t count = netdev_take(source, packets);

	for (struct sniffer_packet *packet = packets; packet < packets + count; packet++) {
		struct wire_packet decoded;

		if (packet->len != CHELSIO_SNAPLEN)
			continue;
		wire_decode_outermost(DLT_EN10MB,
				      (struct span){ packet->data, packet->caplen, packet->len },
				      &decoded);
		packet->len = decoded.frame.length;
	}
	return count;
}

/* It takes no hint of the filter, which the kernel would run on a protocol that is not the frame's.
 */
const struct source_ops chelsio_source = {
	.size = sizeof(struct netdev),
	.open = open_source,
	.close = netdev_close,
	.take = take,
	.poll = netdev_poll,
	.stats = netdev_stats,
};
