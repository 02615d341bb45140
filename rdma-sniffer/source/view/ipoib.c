// SPDX-License-Identifier: BSD-3-Clause
/* LINUX_SLL2 is the one form in which tcpdump both prints and filters IP over InfiniBand. */
#include <net/if_arp.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <string.h>

#include "source/view/view.h"
#include "wire/packet.h"

static uint8_t packet_type(const struct direction *direction, const struct lrh *lrh)
{
	if (direction_owns_lid(direction, lrh->source))
		return LINUX_SLL_OUTGOING;
	return be16toh(lrh->destination) >= LID_MULTICAST ? LINUX_SLL_MULTICAST : LINUX_SLL_HOST;
}

void view_ipoib(struct sniffer_batch *batch, const struct direction *direction, uint32_t ifindex)
{
	struct sniffer_packet *kept = batch->next;

	for (const struct sniffer_packet *packet = batch->next; packet < batch->end; packet++) {
		const uint32_t growth = SLL2_HDR_LEN - sizeof(struct ipoib_header);
		struct wire_packet outer, inner;
		struct sll2_header header;

		wire_decode(DLT_INFINIBAND,
			    (struct span){ packet->data, packet->caplen, packet->len }, &outer);
		if (!wire_decode_ipoib(&outer, &inner))
			continue;
		header = (struct sll2_header){
			.sll2_protocol = htobe16(inner.ethertype),
			.sll2_if_index = htobe32(ifindex),
			.sll2_hatype = htobe16(ARPHRD_INFINIBAND),
			.sll2_pkttype = packet_type(direction, outer.lrh),
			.sll2_halen = ADDRESS_LID,
			.sll2_addr = { outer.source[0], outer.source[1] },
		};
		/* It takes the place of the IPoIB header and the end of InfiniBand's. */
		*kept++ = (struct sniffer_packet){
			memcpy((uint8_t *)inner.frame.data - growth, &header, sizeof(header)),
			inner.frame.captured + growth, inner.frame.length + growth, packet->time
		};
	}
	batch->end = kept;
}
