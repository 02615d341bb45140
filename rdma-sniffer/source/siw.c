// SPDX-License-Identifier: BSD-3-Clause
/*
 * What a siw device sends to its own address, which is ordinary TCP on lo. A connection is siw's
 * if the kernel lists it or its listener, or from its MPA request on if both are already gone.
 */

#include <netinet/in.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "host/interface.h"
#include "host/netlink.h"
#include "source/netdev.h"
#include "wire/iwarp.h"

#define MAX_CONNECTIONS 1000000U
#define MAX_ADDRESSES 256
#define ADDRESSES_NS NS_PER_S
#define TCP_SYN 0x02U
#define TCP_ACK 0x10U

struct end {
	uint8_t address[ADDRESS_IPV6]; /* an IPv4 address, then zeros */
	__be16 port;
};

struct connection {
	struct end ends[2]; /* the lower first */
};

struct siw {
	struct netdev netdev;
	uint32_t index;
	void *connections; /* a tsearch() tree */
	uint32_t connection_count;

	struct end addresses[MAX_ADDRESSES]; /* of the device's interface and those on it */
	uint32_t address_count;
	uint64_t addresses_due;

	const struct end *called; /* by the SYN in hand */
	bool listening;
};

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct connection));
}

static struct connection connection_of(const struct end *a, const struct end *b)
{
	return memcmp(a, b, sizeof(*a)) < 0 ? (struct connection){ { *a, *b } }
					    : (struct connection){ { *b, *a } };
}

static struct end end_of(const void *socket_address)
{
	const struct sockaddr_in6 *six = socket_address;
	const struct sockaddr_in *four = socket_address;
	struct end end = { .port = four->sin_port };

	if (four->sin_family == AF_INET)
		memcpy(end.address, &four->sin_addr, ADDRESS_IPV4);
	else if (IN6_IS_ADDR_V4MAPPED(&six->sin6_addr))
		memcpy(end.address, &six->sin6_addr.s6_addr[12], ADDRESS_IPV4);
	else
		memcpy(end.address, &six->sin6_addr, ADDRESS_IPV6);
	return end;
}

static void remember(struct siw *siw, struct connection connection)
{
	struct connection *copy;

	if (tfind(&connection, &siw->connections, compare))
		return;
	copy = siw->connection_count < MAX_CONNECTIONS ? malloc(sizeof(*copy)) : NULL;
	if (copy && tsearch(memcpy(copy, &connection, sizeof(*copy)), &siw->connections, compare)) {
		siw->connection_count++;
		return;
	}
	free(copy);
	fail(&siw->netdev.source.failure,
	     "%s has had too many connections to follow; start the capture again",
	     siw->netdev.source.port.name);
}

static void forget(struct siw *siw, const struct connection *connection)
{
	void **found = tfind(connection, &siw->connections, compare);
	void *copy = found ? *found : NULL;

	tdelete(connection, &siw->connections, compare);
	siw->connection_count -= !!copy;
	free(copy);
}

static void visit_connection(const struct sockaddr_storage *own,
			     const struct sockaddr_storage *peer, void *user)
{
	static const uint8_t anywhere[ADDRESS_IPV6];
	const struct end here = end_of(own), there = end_of(peer);
	struct siw *siw = user;

	if (there.port)
		remember(siw, connection_of(&here, &there));
	else if (siw->called && siw->called->port == here.port)
		siw->listening |= !memcmp(here.address, anywhere, ADDRESS_IPV6) ||
				  !memcmp(here.address, siw->called->address, ADDRESS_IPV6);
}

static void add_address(const struct sockaddr *address, void *user)
{
	struct siw *siw = user;

	if (address->sa_family != AF_PACKET && siw->address_count < MAX_ADDRESSES)
		siw->addresses[siw->address_count++] = end_of(address);
}

static bool is_own(struct siw *siw, const struct end *end)
{
	struct source *source = &siw->netdev.source;

	if (now_ns(CLOCK_MONOTONIC_COARSE) >= siw->addresses_due) {
		siw->addresses_due = now_ns(CLOCK_MONOTONIC_COARSE) + ADDRESSES_NS;
		siw->address_count = 0;
		interface_addresses(source->port.netdev, add_address, siw, &source->failure);
	}
	for (uint32_t i = 0; i < siw->address_count; i++)
		if (!memcmp(siw->addresses[i].address, end->address, ADDRESS_IPV6))
			return true;
	return false;
}

static bool select_packet(struct netdev *netdev, const struct sniffer_packet *packet)
{
	struct siw *siw = (struct siw *)netdev;
	struct end source = { 0 }, destination = { 0 };
	struct connection connection;
	struct wire_packet decoded;

	wire_decode_outermost(DLT_EN10MB,
			      (struct span){ packet->data, packet->caplen, packet->len }, &decoded);
	if (!decoded.tcp)
		return false;
	memcpy(source.address, decoded.source, decoded.address_kind);
	memcpy(destination.address, decoded.destination, decoded.address_kind);
	source.port = decoded.tcp->source;
	destination.port = decoded.tcp->destination;
	connection = connection_of(&source, &destination);

	siw->listening = false;
	if ((decoded.tcp->flags & (TCP_SYN | TCP_ACK)) == TCP_SYN) {
		forget(siw, &connection);
		siw->called = is_own(siw, &destination) ? &destination : NULL;
		if (siw->called || is_own(siw, &source))
			netlink_each_connection(siw->index, visit_connection, siw);
		siw->called = NULL;
	}
	if (siw->listening ||
	    (iwarp_is_request(&decoded) && (is_own(siw, &source) || is_own(siw, &destination))))
		remember(siw, connection);
	return tfind(&connection, &siw->connections, compare);
}

static int open_source(struct source *source, const struct source_request *request,
		       struct sniffer_message *message)
{
	struct siw *siw = (struct siw *)source;
	struct netlink_port found;

	if (netlink_find_port(&source->port, &found, message) ||
	    netdev_open(&siw->netdev, &(struct netdev_choice){ "lo", .filter = "tcp" }, request,
			message))
		return -1;
	siw->index = found.index;
	siw->netdev.select = select_packet;
	if (netlink_each_connection(siw->index, visit_connection, siw))
		return fail(
			message,
			"%s: the kernel does not list its connections; check rdma res show cm_id",
			source->port.name);
	return 0;
}

static void close_source(struct source *source, bool inherited)
{
	tdestroy(((struct siw *)source)->connections, free);
	netdev_close(source, inherited);
}

const struct source_ops siw_loopback_source = {
	.size = sizeof(struct siw),
	.secondary = true,
	.open = open_source,
	.close = close_source,
	.take = netdev_take,
	.poll = netdev_poll,
	.stats = netdev_stats,
};
