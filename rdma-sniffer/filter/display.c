// SPDX-License-Identifier: BSD-3-Clause
#include "filter/display.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct piece {
	const char *text;
	int length;
};

struct spelling {
	const char *theirs;
	const char *ours;
};

static const struct spelling fields[] = {
	{ "infiniband.bth.destqp", "rdma qp" },
	{ "infiniband.bth.opcode", "rdma op" },
	{ "infiniband.bth.psn", "rdma psn" },
	{ "infiniband.bth.p_key", "rdma pkey" },
	{ "infiniband.lrh.slid", "rdma src lid" },
	{ "infiniband.lrh.dlid", "rdma dst lid" },
	{ "infiniband.lrh.sl", "rdma sl" },
	{ "ip.addr", "host" },
	{ "ip.src", "src host" },
	{ "ip.dst", "dst host" },
	{ "ipv6.addr", "host" },
	{ "ipv6.src", "src host" },
	{ "ipv6.dst", "dst host" },
	{ "eth.addr", "ether host" },
	{ "eth.src", "ether src" },
	{ "eth.dst", "ether dst" },
	{ "udp.port", "udp port" },
	{ "udp.srcport", "udp src port" },
	{ "udp.dstport", "udp dst port" },
	{ "tcp.port", "tcp port" },
	{ "tcp.srcport", "tcp src port" },
	{ "tcp.dstport", "tcp dst port" },
	{ "vlan.id", "vlan" },
	{ 0 },
};

/* Words that stand alone. */
static const struct spelling words[] = {
	{ "infiniband", "rdma" },
	{ "infiniband.bth", "rdma" },
	{ "infiniband.cm", "rdma cm" },
	{ "ipv6", "ip6" },
	{ "ip", "ip" },
	{ "udp", "udp" },
	{ "tcp", "tcp" },
	{ "arp", "arp" },
	{ "icmp", "icmp" },
	{ "and", "and" },
	{ "&&", "and" },
	{ "or", "or" },
	{ "||", "or" },
	{ "not", "not" },
	{ "!", "not" },
	{ "(", "(" },
	{ ")", ")" },
	{ 0 },
};

static const char *const protocols[] = { "infiniband", "iwarp_mpa", "iwarp_ddp", "iwarp_rdma",
					 "nvme",       "frame",	    "eth",	 "vlan",
					 "ip",	       "ipv6",	    "udp",	 "tcp",
					 "icmp",       "arp" };

static struct piece piece_at(const char *text)
{
	size_t length;

	text += strspn(text, " \t\r\n");
	length = strspn(text, NAME_CHARACTERS ".:/");
	if (!length && *text)
		length = text[1] && strchr("=&|", text[1]) && strchr("=!<>&|", *text) ? 2 : 1;
	return (struct piece){ text, (int)MIN(length, INT32_MAX) };
}

static struct piece following(struct piece piece)
{
	return piece_at(piece.text + piece.length);
}

static bool reads(struct piece piece, const char *text)
{
	return strlen(text) == (size_t)piece.length && !strncmp(piece.text, text, strlen(text));
}

static const char *ours_for(struct piece piece, const struct spelling *spellings)
{
	while (spellings->theirs && !reads(piece, spellings->theirs))
		spellings++;
	return spellings->ours;
}

/* Such as "ip.addr". After `host` it could be the name of one. */
static bool names_field(struct piece before, struct piece piece)
{
	if (reads(before, "host") || reads(before, "src") || reads(before, "dst"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		const size_t length = strlen(protocols[i]);

		if (!strncmp(piece.text, protocols[i], length) && piece.text[length] == '.')
			return true;
	}
	return reads(piece, "infiniband");
}

/* Returns false if some part has no spelling of ours. */
static bool translate(const char *expression, struct sniffer_message *ours)
{
	for (struct piece piece = piece_at(expression); piece.length; piece = following(piece)) {
		const struct piece test = following(piece), value = following(test);
		const bool unequal = reads(test, "!=") || reads(test, "ne");
		const char *field = ours_for(piece, fields), *word = ours_for(piece, words);

		message_add(ours, "%s", *ours->text ? " " : "");
		if (word) {
			message_add(ours, "%s", word);
		} else if (field && (unequal || reads(test, "==") || reads(test, "eq")) &&
			   isalnum((unsigned char)*value.text) &&
			   !memchr(value.text, '/', (size_t)value.length)) {
			message_add(ours, "%s%s %.*s", unequal ? "not " : "", field, value.length,
				    value.text);
			piece = value;
		} else {
			return false;
		}
	}
	return true;
}

bool explain_display_filter(const char *expression, struct sniffer_message *message)
{
	struct piece before = { "", 0 }, piece = piece_at(expression);
	struct sniffer_message ours = { 0 };

	for (; piece.length && !names_field(before, piece); piece = following(piece))
		before = piece;
	if (!piece.length)
		return false;
	fail(message, "this is a Wireshark display filter, and a capture filter is needed");
	if (translate(expression, &ours) && strlen(ours.text) < sizeof(ours.text) / 2)
		message_add(message, "; write: %s", ours.text);
	else
		message_add(message, ", in tcpdump's language with words such as \"rdma qp 0x12\" "
				     "and \"rdma nak\"; see pcap-rdma(7)");
	return true;
}
