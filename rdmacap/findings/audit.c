// SPDX-License-Identifier: BSD-3-Clause
#include "findings/audit.h"

#include <arpa/inet.h>
#include <netinet/ether.h>
#include <pcap/pcap.h>

#include "common/say.h"

#include "findings/notes.h"
#include "findings/words.h"

#define FIRST_PACKETS 5

const char *const outcome_names[] = { "held", "not proven", "violated" };

struct host {
	struct key key; /* only `from` is set */
	bool seen;
};

static struct address parse_address(const char *text)
{
	const char *lid =
		g_ascii_strncasecmp(text, "lid", 3) ? text : text + 3 + strspn(text + 3, " :=");
	const bool hex = !g_ascii_strncasecmp(lid, "0x", 2);
	uint8_t bytes[ADDRESS_IPV6];
	guint64 number;

	if (inet_pton(AF_INET, text, bytes) == 1)
		return address_of(ADDRESS_IPV4, bytes);
	if (inet_pton(AF_INET6, text, bytes) == 1)
		return address_of(ADDRESS_IPV6, bytes);
	if (strlen(text) <= strlen("00:00:00:00:00:00") && ether_aton_r(text, (void *)bytes))
		return address_of(ADDRESS_MAC, bytes);
	if (!g_ascii_string_to_unsigned(hex ? lid + 2 : lid, hex ? 16 : 10, 1, UINT16_MAX, &number,
					NULL))
		misuse("--forbid: \"%s\" is no IP address, GID, MAC address or LID; names are not "
		       "looked up",
		       text);
	return address_of(ADDRESS_LID,
			  (const uint8_t[]){ (uint8_t)(number >> 8), (uint8_t)number });
}

void audit_start(struct audit *audit, const char *list)
{
	char **items = g_strsplit(list, ",", -1);

	*audit = (struct audit){ table_new(g_free),
				 .first_packets = g_ptr_array_new_with_free_func(g_free),
				 .doubts = g_ptr_array_new_with_free_func(g_free) };
	for (char **item = items; *item; item++)
		if (*g_strstrip(*item))
			table_get(audit->hosts, &(struct key){ .from = parse_address(*item) },
				  sizeof(struct host));
	g_strfreev(items);
	if (g_hash_table_size(audit->hosts) < 2)
		misuse("--forbid takes two or more different addresses, with commas between them");
}

void audit_free(struct audit *audit)
{
	g_hash_table_unref(audit->hosts);
	g_ptr_array_unref(audit->first_packets);
	g_ptr_array_unref(audit->doubts);
	g_free(audit->statement);
}

/* The first named host that a packet comes from, and goes to, at any of its layers. */
struct ends {
	const struct host *from;
	const struct host *to;
	bool crossed;
};

static void look_at(struct audit *audit, struct ends *ends, enum address_kind kind,
		    const uint8_t *source, const uint8_t *destination)
{
	struct host *from, *to;

	if (!kind)
		return;
	from = g_hash_table_lookup(audit->hosts, &(struct key){ .from = address_of(kind, source) });
	to = g_hash_table_lookup(audit->hosts,
				 &(struct key){ .from = address_of(kind, destination) });
	/* That others send to it does not show that this port would see what it sends. */
	if (from)
		from->seen = true;
	ends->from = ends->from ? ends->from : from;
	ends->to = ends->to ? ends->to : to;
	ends->crossed |=
		(from && ends->to && from != ends->to) || (to && ends->from && to != ends->from);
}

static void look_at_arp(struct audit *audit, struct ends *ends, struct span bytes)
{
	const struct arp_header *arp = (const void *)bytes.data;
	const uint8_t *sender;

	if (bytes.captured < sizeof(*arp) ||
	    bytes.captured <
		    sizeof(*arp) + 2 * ((size_t)arp->hardware_length + arp->protocol_length)) {
		audit->blind += bytes.captured < bytes.length;
		return;
	}
	sender = (const uint8_t *)(arp + 1) + arp->hardware_length;
	if (arp->protocol_length == ADDRESS_IPV4)
		look_at(audit, ends, ADDRESS_IPV4, sender,
			sender + ADDRESS_IPV4 + arp->hardware_length);
}

static void look_into(struct audit *audit, struct ends *ends, const struct wire_packet *packet,
		      bool ethernet)
{
	look_at(audit, ends, packet->address_kind, packet->source, packet->destination);
	if (ethernet && packet->frame.captured >= ETH_HLEN)
		look_at(audit, ends, ADDRESS_MAC, packet->frame.data + ETH_ALEN,
			packet->frame.data);
	if (packet->lrh && packet->ipv6)
		look_at(audit, ends, ADDRESS_IPV6, packet->ipv6->source, packet->ipv6->destination);
	if (packet->kind == WIRE_ARP)
		look_at_arp(audit, ends, packet->payload);
}

static void keep(struct audit *audit, const struct record *record, uint64_t number)
{
	struct kept_packet *kept = g_malloc(sizeof(*kept) + record->bytes.captured);

	*kept = (struct kept_packet){ *record, number };
	kept->record.bytes.data = memcpy(kept->bytes, record->bytes.data, record->bytes.captured);
	g_ptr_array_add(audit->first_packets, kept);
}

/* A SEND may be IPoIB, whose addresses lie this far into it at most. */
static bool may_hide_ipoib(const struct wire_packet *packet)
{
	return packet->lrh && packet->bth && opcodes[packet->bth->opcode].verb == VERB_SEND &&
	       packet->payload.captured <
		       MIN(packet->payload.length, sizeof(struct ipoib_header) + 56);
}

void audit_take(struct audit *audit, const struct record *record, const struct wire_packet *packet,
		uint64_t number)
{
	struct wire_packet other;
	struct ends ends = { 0 };

	look_into(audit, &ends, packet, packet->mirror || record->link == DLT_EN10MB);
	if (wire_decode_ipoib(packet, &other))
		look_into(audit, &ends, &other, false);
	/* A tunnel's own ends have exchanged a packet too. Cut short, it is decoded as itself. */
	if (packet->mirror) {
		const struct span outer = { record->bytes.data,
					    (uint32_t)(packet->frame.data - record->bytes.data) - 1,
					    record->bytes.length };

		wire_decode(record->link, outer, &other);
		look_into(audit, &ends, &other, record->link == DLT_EN10MB);
	}
	audit->blind += packet->kind == WIRE_UNKNOWN_LINK ||
			(packet->cut && !packet->bth && !packet->tcp) || may_hide_ipoib(packet);
	if (ends.crossed && audit->violations++ < FIRST_PACKETS)
		keep(audit, record, number);
}

static void find_doubts(struct audit *audit, const struct summary *summary, const GPtrArray *hosts)
{
	const struct provenance *provenance = &summary->analysis->provenance;

	list_shortfalls(audit->doubts, summary);
	if (!provenance->unfiltered && !summary->analysis->filtered)
		say(audit->doubts, "The capture is filtered, or does not say that it is not.");
	if (!provenance->dropped.known || !provenance->port_dropped.known ||
	    !provenance->link_changes.known)
		say(audit->doubts, "The capture does not state all of its drops, the port's drops "
				   "and the link's changes; record with rdmacap dump.");
	if (strstr(provenance->ports, "ring=netdev"))
		say(audit->doubts, "With ring=netdev, a capture does not see the port's own RDMA.");
	if (audit->blind)
		say(audit->doubts,
		    "The addresses of %s could not all be read; record with a larger -s.",
		    counted(audit->blind, "packet").text);
	for (guint i = 0; i < hosts->len; i++) {
		const struct host *host = hosts->pdata[i];

		if (!host->seen)
			say(audit->doubts, "No packet from %s was seen.",
			    address_text(&host->key.from).text);
		if (i &&
		    host->key.from.kind != ((const struct host *)hosts->pdata[0])->key.from.kind)
			say(audit->doubts,
			    "%s is another kind of address than the first; name all the hosts in "
			    "one way.",
			    address_text(&host->key.from).text);
	}
}

void audit_conclude(struct audit *audit, const struct summary *summary)
{
	const struct analysis *analysis = summary->analysis;
	GPtrArray *hosts = sorted_members(audit->hosts);

	if (!audit->violations)
		find_doubts(audit, summary, hosts);
	audit->outcome = audit->violations    ? AUDIT_VIOLATED
			 : audit->doubts->len ? AUDIT_NOT_PROVEN
					      : AUDIT_HELD;
	if (audit->outcome == AUDIT_VIOLATED)
		audit->statement =
			g_strdup_printf("Isolation violated: %s went between the named hosts.",
					counted(audit->violations, "packet").text);
	else if (audit->outcome == AUDIT_NOT_PROVEN)
		audit->statement = g_strdup("Isolation not proven: no packet went between the "
					    "named hosts, but the capture may not be whole.");
	else
		audit->statement = g_strdup_printf(
			"Isolation held: no packet went between any two of the %u hosts on %s in "
			"the %s from %s. That port cannot see other "
			"ports and paths, who received a broadcast or multicast, or a host's other "
			"addresses. It may not be shown traffic that "
			"stays inside the adapter%s.",
			hosts->len, analysis->provenance.ports,
			duration_text((double)analysis->clock.latest).text,
			date_text(analysis->clock.first_stamp).text,
			analysis->infiniband
				? ", and it misses retransmissions and multicast that it sends"
				: "");
	g_ptr_array_unref(hosts);
}
