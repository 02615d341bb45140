// SPDX-License-Identifier: BSD-3-Clause
/* Whatever a view strips or writes, the packet stays within its slot. */
#include <pcap/pcap.h>

#include "fuzz.h"
#include "source/view/view.h"

static void present(const struct record *record)
{
	const struct direction direction = { .infiniband = &(struct ibv_port_attr){ .lid = 4 } };
	const uint32_t captured = record->bytes.captured;
	struct sniffer_packet packet = { record->bytes.data, captured,
					 MAX(record->bytes.length, captured), 0 };
	struct sniffer_batch batch = { &packet, &packet + 1, NULL };

	view_decap(&batch, record->link != DLT_EN10MB);
	if (record->link != DLT_EN10MB)
		view_ipoib(&batch, &direction, 1);
	assert_inside((struct span){ packet.data, packet.caplen, packet.len }, record->bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	each_record(data, size, present);
	return 0;
}
