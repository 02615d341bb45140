// SPDX-License-Identifier: BSD-3-Clause
/* ERF is the one form in which Wireshark decodes InfiniBand. */
#include "view/view.h"

void view_erf(const struct sniffer_batch *batch, uint32_t snaplen, struct gap *gap)
{
	struct sniffer_packet *const first = batch->next, *const end = batch->end;

	for (struct sniffer_packet *packet = first; packet < end; packet++) {
		struct erf_header *header = (struct erf_header *)packet->data - 1;
		const uint32_t caplen = packet->caplen + (uint32_t)sizeof(*header);

		*header = (struct erf_header){
			.time = erf_time(packet->time),
			.type = ERF_INFINIBAND,
			.flags = ERF_VARIABLE_LENGTH,
			.record_length = htobe16((uint16_t)MIN(caplen, snaplen)),
			.wire_length = htobe16((uint16_t)packet->len),
		};
		packet->data = (const void *)header;
		packet->caplen = caplen;
		packet->len += (uint32_t)sizeof(*header);
	}
	for (const struct sniffer_packet *packet = first; unlikely(gap->lost) && packet < end;
	     packet++)
		if (packet->time >= gap->time) {
			((struct erf_header *)packet->data)->lost =
				htobe16((uint16_t)MIN(gap->lost, UINT16_MAX));
			gap->lost = 0;
		}
}
