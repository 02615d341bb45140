// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/analysis.h"

#include <netinet/in.h>

#include "wire/icrc.h"

const struct traffic_name traffic_names[TRAFFICS] = {
	[TRAFFIC_RDMA] = { "rdma", "RDMA" },
	[TRAFFIC_MANAGEMENT] = { "management", "management" },
	[TRAFFIC_CNP] = { "cnp", "CNP" },
	[TRAFFIC_PAUSE] = { "pause", "pause" },
	[TRAFFIC_TCP] = { "tcp", "TCP" },
	[TRAFFIC_UDP] = { "udp", "UDP" },
	[TRAFFIC_IP] = { "other_ip", "other IP" },
	[TRAFFIC_ARP] = { "arp", "ARP" },
	[TRAFFIC_OTHER] = { "other", "other" },
	[TRAFFIC_UNREADABLE] = { "unreadable", "unreadable" },
};

void analysis_start(struct analysis *analysis, bool traced)
{
	*analysis = (struct analysis){ .talks = table_new(g_free) };
	pairing_start(&analysis->pairing, traced);
}

void analysis_free(struct analysis *analysis)
{
	pairing_free(&analysis->pairing);
	g_hash_table_unref(analysis->talks);
}

static enum traffic classify(const struct wire_packet *packet)
{
	if (packet->bth && !packet->malformed && packet->address_kind &&
	    opcodes[packet->bth->opcode].name) {
		if (opcodes[packet->bth->opcode].verb == VERB_CNP)
			return TRAFFIC_CNP;
		return packet->bth->opcode >> TRANSPORT_SHIFT == TRANSPORT_UD &&
				       bth_qp(packet->bth) <= MAD_GENERAL_QP
			       ? TRAFFIC_MANAGEMENT
			       : TRAFFIC_RDMA;
	}
	switch (packet->kind) {
	case WIRE_PAUSE:
		return TRAFFIC_PAUSE;
	case WIRE_ARP:
		return TRAFFIC_ARP;
	case WIRE_IP:
		return packet->protocol == IPPROTO_TCP	 ? TRAFFIC_TCP
		       : packet->protocol == IPPROTO_UDP ? TRAFFIC_UDP
							 : TRAFFIC_IP;
	case WIRE_OTHER:
		return packet->cut ? TRAFFIC_UNREADABLE : TRAFFIC_OTHER;
	default:
		return TRAFFIC_UNREADABLE;
	}
}

static void count_talk(struct analysis *analysis, struct flow *flow,
		       const struct wire_packet *packet)
{
	const uint32_t pkey = packet->bth ? be16toh(packet->bth->pkey) : NO_PKEY;
	struct talk *talk = flow && flow->pkey == pkey ? flow->talk : NULL;

	if (!packet->address_kind)
		return;
	if (!talk) {
		const struct key key = key_of(packet, pkey, 0);

		talk = table_get(analysis->talks, &key, sizeof(*talk));
	}
	if (flow) {
		flow->talk = talk;
		flow->pkey = (uint16_t)pkey;
	}
	talk->packets++;
	talk->bytes += packet->frame.length;
}

/* Returns whether the packet had been sent before. */
static bool take_rdma(struct analysis *analysis, struct flow *flow,
		      const struct wire_packet *packet)
{
	const struct opcode *opcode = &opcodes[packet->bth->opcode];
	bool resent;

	analysis->cut += packet->cut;
	if (unlikely(wire_is_marked(packet)))
		flow_trouble(flow)->marks[opcode->response]++;
	if (opcode->verb == VERB_CNP) {
		flow_trouble(flow)->cnps++;
		return false;
	}
	if (opcode->response) {
		flow_response(flow, packet, &analysis->clock);
		return false;
	}
	resent = flow_request(flow, packet, &analysis->clock);
	if (unlikely(!flow->peer) && flow_is_reliable(flow))
		pairing_offer(&analysis->pairing, flow);
	return resent;
}

static void take_pause(struct analysis *analysis, struct span bytes)
{
	const struct pause_frame *pause = (const void *)bytes.data;

	if (bytes.captured >= offsetof(struct pause_frame, quanta) &&
	    be16toh(pause->opcode) == PAUSE_PRIORITY)
		analysis->paused |= (uint8_t)be16toh(pause->classes);
}

void analysis_take(struct analysis *analysis, const struct record *record,
		   const struct wire_packet *packet)
{
	const enum traffic traffic = classify(packet);
	const uint32_t length = packet->frame.length;
	struct flow *flow = NULL;
	bool resent = false;
	struct cm cm;

	clock_advance(&analysis->clock, record->time);
	analysis->traffic[traffic].messages++;
	analysis->traffic[traffic].bytes += length;
	analysis->infiniband |= packet->kind == WIRE_INFINIBAND;
	if (traffic == TRAFFIC_RDMA || traffic == TRAFFIC_CNP) {
		flow = pairing_find(&analysis->pairing, packet);
		resent = take_rdma(analysis, flow, packet);
	} else if (traffic == TRAFFIC_MANAGEMENT && cm_decode(packet, &cm)) {
		pairing_take_cm(&analysis->pairing, packet, &cm, analysis->clock.packets);
	} else if (traffic == TRAFFIC_PAUSE) {
		take_pause(analysis, packet->payload);
	}
	if (traffic <= TRAFFIC_CNP && packet->icrc &&
	    unlikely(icrc_found(packet) != icrc_expected(packet))) {
		analysis->wrong_icrcs++;
		if (flow)
			flow_trouble(flow)->wrong_icrcs++;
	}
	count_talk(analysis, flow, packet);
	timeline_add(&analysis->timeline, (uint64_t)MAX(analysis->clock.now, 0), length,
		     resent ? length : 0);
}
