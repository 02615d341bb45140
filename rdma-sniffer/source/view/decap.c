// SPDX-License-Identifier: BSD-3-Clause
#include <pcap/pcap.h>

#include "source/view/view.h"
#include "wire/packet.h"

static void strip_rspan(struct sniffer_packet *packet)
{
	const struct rspan_header *header = (const void *)packet->data;

	if (packet->caplen < sizeof(*header) + VCRC_SIZE ||
	    header->lrh.level_next & LRH_NEXT_MASK || be16toh(header->type) != ETHERTYPE_RSPAN)
		return;
	packet->data += sizeof(*header);
	packet->len -= (uint32_t)sizeof(*header) + VCRC_SIZE;
	packet->caplen = MIN(packet->caplen - (uint32_t)sizeof(*header), packet->len);
}

static bool is_erspan(enum tunnel tunnel)
{
	return tunnel == TUNNEL_ERSPAN_1 || tunnel == TUNNEL_ERSPAN_2 || tunnel == TUNNEL_ERSPAN_3;
}

static void strip_erspan(struct sniffer_packet *packet)
{
	struct wire_packet decoded;

	wire_decode_outermost(DLT_EN10MB,
			      (struct span){ packet->data, packet->caplen, packet->len }, &decoded);
	/* Other tunnels are usually real traffic, not a mirror's wrapping. */
	if (!wire_unwrap(&decoded) || !is_erspan(decoded.wrappings[0].tunnel))
		return;
	packet->data = decoded.frame.data;
	packet->caplen = decoded.frame.captured;
	packet->len = decoded.frame.length;
}

void view_decap(const struct sniffer_batch *batch, bool infiniband)
{
	for (struct sniffer_packet *packet = batch->next; packet < batch->end; packet++)
		(infiniband ? strip_rspan : strip_erspan)(packet);
}
