// SPDX-License-Identifier: BSD-3-Clause
#include "source/direction.h"

#include <netinet/ether.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "host/interface.h"
#include "host/sysfs.h"

#define GROUP_BIT 1U /* in the first byte of a MAC address */

static uint64_t as_number(const uint8_t address[ETH_ALEN])
{
	uint32_t head;
	uint16_t tail;

	memcpy(&head, address, sizeof(head));
	memcpy(&tail, address + sizeof(head), sizeof(tail));
	return (uint64_t)head << 16 | tail;
}

static bool is_own(const struct direction *direction, uint64_t source)
{
	for (size_t i = 0; i < direction->count; i++)
		if (direction->sources[i] == source)
			return true;
	return false;
}

struct learning {
	struct direction *direction;
	struct sniffer_message *message;
};

static int add_interface(const char *netdev, void *user)
{
	const struct learning *learning = user;
	struct direction *direction = learning->direction;
	struct ether_addr address;
	uint64_t *sources;
	char text[32];

	if (sysfs_text(text, sizeof(text), learning->message, NETDEV_DIR "/address", netdev))
		return -1;
	if (!ether_aton_r(text, &address) || is_own(direction, as_number(address.ether_addr_octet)))
		return 0;
	sources = reallocarray(direction->sources, direction->count + 1, sizeof(*sources));
	if (!sources)
		return fail_for_memory(learning->message);
	sources[direction->count++] = as_number(address.ether_addr_octet);
	direction->sources = sources;
	return 0;
}

int direction_learn(struct direction *direction, const struct port *port,
		    struct sniffer_message *message)
{
	if (port->infiniband) {
		if (direction->infiniband && direction->infiniband->lid)
			return 0;
		return fail(message,
			    "%s has no LID yet, so its directions look alike; wait for the subnet "
			    "manager, or filter with \"rdma src lid N\"",
			    port->name);
	}
	if (port->netdev[0] && interface_walk(port->netdev, INTERFACE_UPPER, add_interface,
					      &(struct learning){ direction, message }, message))
		return -1;
	if (direction->count)
		return 0;
	return fail(message,
		    "%s has no interface here, so its address is unknown and its directions look "
		    "alike; filter with \"ether src ADDRESS\"",
		    port->name);
}

void direction_free(struct direction *direction)
{
	free(direction->sources);
}

static bool was_sent(const struct direction *direction, const struct sniffer_packet *packet)
{
	if (direction->infiniband)
		return packet->caplen >= sizeof(struct lrh) &&
		       direction_owns_lid(direction, ((const struct lrh *)packet->data)->source);
	return packet->caplen >= ETH_HLEN &&
	       is_own(direction,
		      as_number(packet->data + offsetof(struct ether_header, ether_shost)));
}

static bool is_addressed_here(const struct direction *direction,
			      const struct sniffer_packet *packet)
{
	const struct lrh *lrh = (const void *)packet->data;

	if (direction->infiniband)
		return packet->caplen >= sizeof(*lrh) &&
		       direction_owns_lid(direction, lrh->destination);
	return packet->caplen >= ETH_HLEN && is_own(direction, as_number(packet->data));
}

static bool is_multicast(const struct direction *direction, const struct sniffer_packet *packet)
{
	const struct lrh *lrh = (const void *)packet->data;

	if (direction->infiniband)
		return packet->caplen >= sizeof(*lrh) && be16toh(lrh->destination) >= LID_MULTICAST;
	return packet->caplen && packet->data[0] & GROUP_BIT;
}

enum sniffer_way direction_of(const struct direction *direction,
			      const struct sniffer_packet *packet)
{
	if (was_sent(direction, packet))
		return is_addressed_here(direction, packet) ? SNIFFER_LOOPED : SNIFFER_SENT;
	return is_addressed_here(direction, packet) || is_multicast(direction, packet)
		       ? SNIFFER_RECEIVED
		       : SNIFFER_FOREIGN;
}

void direction_select(const struct direction *direction, struct sniffer_batch *batch)
{
	struct sniffer_packet *kept = batch->next;

	if (direction->wanted == SNIFFER_BOTH)
		return;
	for (const struct sniffer_packet *packet = batch->next; packet < batch->end; packet++) {
		if (was_sent(direction, packet) == (direction->wanted == SNIFFER_OUT))
			*kept++ = *packet;
	}
	batch->end = kept;
}
