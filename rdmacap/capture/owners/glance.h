/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds a packet's addresses and BTH, and nothing else. `dump` does this for every packet, and
 * wire_decode() would cost as much as the recording does. A tunnel's QPs are not the port's own.
 */
#ifndef OWNERS_GLANCE_H
#define OWNERS_GLANCE_H

#include <netinet/in.h>
#include <pcap/dlt.h>

#include "common/record.h"

struct glance {
	enum address_kind kind;
	const uint8_t *source;
	const uint8_t *destination;
	const struct bth *bth;
};

static inline bool glance_bth(struct span bytes, size_t offset, struct glance *glance)
{
	if (offset + sizeof(struct bth) > bytes.captured)
		return false;
	glance->bth = (const void *)(bytes.data + offset);
	return true;
}

static inline bool glance_udp(struct span bytes, size_t offset, struct glance *glance)
{
	return glance_bth(bytes, offset + sizeof(struct udp_header), glance) &&
	       ((const struct udp_header *)(bytes.data + offset))->destination ==
		       htobe16(ROCE_PORT);
}

static inline bool glance_ipv4(struct span bytes, size_t offset, struct glance *glance)
{
	const struct ipv4_header *ip = (const void *)(bytes.data + offset);

	if (!glance_udp(bytes, offset + sizeof(*ip), glance))
		return false;
	*glance = (struct glance){ ADDRESS_IPV4, ip->source, ip->destination, glance->bth };
	return ip->version_length == IPV4_PLAIN && ip->protocol == IPPROTO_UDP &&
	       !(ip->fragment & htobe16(IPV4_OFFSET_MASK));
}

static inline bool glance_ipv6(struct span bytes, size_t offset, bool is_grh, struct glance *glance)
{
	const struct ipv6_header *ip = (const void *)(bytes.data + offset);

	if (is_grh ? !glance_bth(bytes, offset + sizeof(*ip), glance)
		   : !glance_udp(bytes, offset + sizeof(*ip), glance) ||
			     ip->protocol != IPPROTO_UDP)
		return false;
	*glance = (struct glance){ ADDRESS_IPV6, ip->source, ip->destination, glance->bth };
	return true;
}

static inline bool glance_ethernet(struct span bytes, struct glance *glance)
{
	size_t offset = ETH_HLEN;

	for (; offset <= bytes.captured; offset += sizeof(struct vlan_tag)) {
		const struct vlan_tag *end = (const void *)(bytes.data + offset - sizeof(*end));
		const uint16_t type = be16toh(end->type);

		if (likely(type == ETHERTYPE_IP))
			return glance_ipv4(bytes, offset, glance);
		if (type == ETHERTYPE_IPV6 || type == ETHERTYPE_ROCE_V1)
			return glance_ipv6(bytes, offset, type == ETHERTYPE_ROCE_V1, glance);
		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}
	return false;
}

/* The engine's ERF records have no extension headers. */
static inline bool glance_infiniband(struct span bytes, struct glance *glance)
{
	const size_t offset = sizeof(struct erf_header) + sizeof(struct lrh);
	const struct lrh *lrh;
	uint32_t next;

	if (offset > bytes.captured)
		return false;
	lrh = (const void *)(bytes.data + sizeof(struct erf_header));
	next = lrh->level_next & LRH_NEXT_MASK;
	*glance = (struct glance){ ADDRESS_LID, (const uint8_t *)lrh + offsetof(struct lrh, source),
				   (const uint8_t *)lrh + offsetof(struct lrh, destination), NULL };
	return next >= LRH_NEXT_BTH &&
	       glance_bth(bytes, offset + (next == LRH_NEXT_GRH ? sizeof(struct ipv6_header) : 0),
			  glance);
}

/* For a live capture's link types. */
static inline bool glance_at(const struct record *record, struct glance *glance)
{
	return record->link == DLT_ERF ? glance_infiniband(record->bytes, glance)
				       : glance_ethernet(record->bytes, glance);
}

#endif
