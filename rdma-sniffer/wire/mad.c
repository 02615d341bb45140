// SPDX-License-Identifier: BSD-3-Clause
#include "wire/mad.h"

#include "base/util.h"

#define CLASS_SUBNET 0x01
#define CLASS_SUBNET_DIRECTED 0x81
#define CLASS_ADMINISTRATION 0x03
#define CLASS_PERFORMANCE 0x04

struct named {
	uint32_t number;
	const char *name;
};

static const char *find(const struct named *table, uint32_t number)
{
	while (table->name && table->number != number)
		table++;
	return table->name;
}

const struct mad_header *mad_of(const struct wire_packet *packet)
{
	if (!packet->bth || packet->bth->opcode != OPCODE_UD_SEND ||
	    bth_qp(packet->bth) > MAD_GENERAL_QP ||
	    packet->payload.captured < sizeof(struct mad_header))
		return NULL;
	return (const void *)packet->payload.data;
}

const char *mad_class_name(const struct mad_header *mad)
{
	static const struct named classes[] = {
		{ CLASS_SUBNET, "Subn" },
		{ CLASS_SUBNET_DIRECTED, "Subn" },
		{ CLASS_ADMINISTRATION, "SubnAdm" },
		{ CLASS_PERFORMANCE, "Perf" },
		{ 0x05, "BM" },
		{ 0x06, "DevMgt" },
		{ MAD_CLASS_CM, "CM" },
		{ 0x08, "SNMP" },
		{ 0x21, "CC" },
		{ 0 },
	};

	return find(classes, mad->management_class);
}

const char *mad_method_name(const struct mad_header *mad)
{
	static const struct named methods[] = {
		{ 0x01, "Get" },
		{ 0x02, "Set" },
		{ 0x03, "Send" },
		{ 0x05, "Trap" },
		{ 0x06, "Report" },
		{ 0x07, "TrapRepress" },
		{ 0x12, "GetTable" },
		{ 0x15, "Delete" },
		{ 0x81, "GetResp" },
		{ 0x86, "ReportResp" },
		{ 0x92, "GetTableResp" },
		{ 0x95, "DeleteResp" },
		{ 0 },
	};

	return find(methods, mad->method);
}

#define IN(class, attribute) ((class) << 16 | (attribute))

const char *mad_attribute_name(const struct mad_header *mad)
{
	static const struct named attributes[] = {
		{ IN(CLASS_SUBNET, 0x02), "Notice" },
		{ IN(CLASS_SUBNET, 0x10), "NodeDescription" },
		{ IN(CLASS_SUBNET, 0x11), "NodeInfo" },
		{ IN(CLASS_SUBNET, 0x12), "SwitchInfo" },
		{ IN(CLASS_SUBNET, 0x14), "GUIDInfo" },
		{ IN(CLASS_SUBNET, 0x15), "PortInfo" },
		{ IN(CLASS_SUBNET, 0x16), "P_KeyTable" },
		{ IN(CLASS_SUBNET, 0x19), "LinearForwardingTable" },
		{ IN(CLASS_SUBNET, 0x20), "SMInfo" },
		{ IN(CLASS_ADMINISTRATION, 0x01), "ClassPortInfo" },
		{ IN(CLASS_ADMINISTRATION, 0x11), "NodeRecord" },
		{ IN(CLASS_ADMINISTRATION, 0x31), "ServiceRecord" },
		{ IN(CLASS_ADMINISTRATION, 0x35), "PathRecord" },
		{ IN(CLASS_ADMINISTRATION, 0x38), "MCMemberRecord" },
		{ IN(CLASS_PERFORMANCE, 0x01), "ClassPortInfo" },
		{ IN(CLASS_PERFORMANCE, 0x12), "PortCounters" },
		{ IN(CLASS_PERFORMANCE, 0x1d), "PortCountersExtended" },
		{ IN(MAD_CLASS_CM, CM_REQ), "REQ" },
		{ IN(MAD_CLASS_CM, CM_MRA), "MRA" },
		{ IN(MAD_CLASS_CM, CM_REJ), "REJ" },
		{ IN(MAD_CLASS_CM, CM_REP), "REP" },
		{ IN(MAD_CLASS_CM, CM_RTU), "RTU" },
		{ IN(MAD_CLASS_CM, CM_DREQ), "DREQ" },
		{ IN(MAD_CLASS_CM, CM_DREP), "DREP" },
		{ IN(MAD_CLASS_CM, CM_SIDR_REQ), "SIDR_REQ" },
		{ IN(MAD_CLASS_CM, CM_SIDR_REP), "SIDR_REP" },
		{ IN(MAD_CLASS_CM, CM_LAP), "LAP" },
		{ IN(MAD_CLASS_CM, CM_APR), "APR" },
		{ 0 },
	};
	const uint32_t class = mad->management_class == CLASS_SUBNET_DIRECTED
				       ? CLASS_SUBNET
				       : mad->management_class;

	return find(attributes, IN(class, be16toh(mad->attribute)));
}

#define OF(message) (1U << (CM_##message - CM_REQ))

/* Offsets count from the end of the MAD header, and bits from the most significant. */
static const struct cm_layout {
	uint16_t messages;
	enum cm_field field;
	uint8_t offset;
	uint8_t first_bit;
	uint8_t bits;
} cm_layouts[] = {
	{ UINT16_MAX, CM_ID, 0, 0, 32 },
	{ (uint16_t) ~(OF(REQ) | OF(SIDR_REQ) | OF(SIDR_REP)), CM_PEER_ID, 4, 0, 32 },
	{ OF(REQ) | OF(SIDR_REQ), CM_SERVICE, 8, 0, 64 },
	{ OF(REQ), CM_QP, 32, 0, 24 },
	{ OF(REQ), CM_RESOURCES, 35, 0, 8 },
	{ OF(REQ), CM_DEPTH, 39, 0, 8 },
	{ OF(REQ), CM_TRANSPORT, 43, 5, 2 },
	{ OF(REQ), CM_PSN, 44, 0, 24 },
	{ OF(REQ), CM_RETRIES, 47, 5, 3 },
	{ OF(REQ), CM_PKEY, 48, 0, 16 },
	{ OF(REQ), CM_MTU, 50, 0, 4 },
	{ OF(REQ), CM_RNR_RETRIES, 50, 5, 3 },
	{ OF(REQ), CM_ACK_TIMEOUT, 95, 0, 5 },
	{ OF(REJ), CM_REASON, 10, 0, 16 },
	{ OF(REP), CM_QP, 12, 0, 24 },
	{ OF(REP), CM_PSN, 20, 0, 24 },
	{ OF(REP), CM_RESOURCES, 24, 0, 8 },
	{ OF(REP), CM_DEPTH, 25, 0, 8 },
	{ OF(REP), CM_RNR_RETRIES, 27, 0, 3 },
	{ OF(DREQ), CM_PEER_QP, 8, 0, 24 },
	{ OF(LAP), CM_PEER_QP, 12, 0, 24 },
	{ OF(APR), CM_STATUS, 9, 0, 8 },
	{ OF(SIDR_REQ), CM_PKEY, 4, 0, 16 },
	{ OF(SIDR_REP), CM_STATUS, 4, 0, 8 },
	{ OF(SIDR_REP), CM_QP, 8, 0, 24 },
	{ OF(SIDR_REP), CM_SERVICE, 12, 0, 64 },
	{ OF(SIDR_REP), CM_QKEY, 20, 0, 32 },
};

bool cm_decode(const struct wire_packet *packet, struct cm *cm)
{
	const struct mad_header *mad = mad_of(packet);

	if (!mad || mad->management_class != MAD_CLASS_CM || be16toh(mad->attribute) < CM_REQ ||
	    be16toh(mad->attribute) > CM_APR)
		return false;
	*cm = (struct cm){ .message = be16toh(mad->attribute) };
	for (const struct cm_layout *at = cm_layouts; at < cm_layouts + ARRAY_SIZE(cm_layouts);
	     at++) {
		const uint32_t size = howmany(at->bits, 8U);

		if (!(at->messages >> (cm->message - CM_REQ) & 1) ||
		    sizeof(*mad) + at->offset + size > packet->payload.captured)
			continue;
		cm->values[at->field] =
			wire_number((const uint8_t *)(mad + 1) + at->offset, size) >>
				(8 * size - at->first_bit - at->bits) &
			UINT64_MAX >> (64 - at->bits);
		cm->fields |= 1U << at->field;
	}
	return true;
}

const char *cm_reject_reason(uint64_t reason)
{
	static const char *const reasons[] = {
		[1] = "no QP available",
		[2] = "no EE context available",
		[3] = "no resources available",
		[4] = "timeout",
		[5] = "unsupported request",
		[6] = "invalid communication ID",
		[7] = "invalid communication instance",
		[8] = "invalid service ID",
		[9] = "invalid transport type",
		[10] = "stale connection",
		[11] = "RDC does not exist",
		[12] = "invalid GID",
		[13] = "invalid LID",
		[14] = "invalid SL",
		[15] = "invalid traffic class",
		[16] = "invalid hop limit",
		[17] = "invalid packet rate",
		[18] = "invalid alternate GID",
		[19] = "invalid alternate LID",
		[20] = "invalid alternate SL",
		[21] = "invalid alternate traffic class",
		[22] = "invalid alternate hop limit",
		[23] = "invalid alternate packet rate",
		[24] = "port and CM redirection",
		[25] = "port redirection",
		[26] = "invalid path MTU",
		[27] = "insufficient responder resources",
		[28] = "rejected by the application",
		[29] = "invalid RNR retry count",
		[30] = "duplicate local communication ID",
		[31] = "unsupported class version",
		[32] = "invalid flow label",
		[33] = "invalid alternate flow label",
		[35] = "vendor option not supported",
	};

	return reason < ARRAY_SIZE(reasons) && reasons[reason] ? reasons[reason] : "unknown reason";
}
