// SPDX-License-Identifier: BSD-3-Clause
#include "capture/host-address.h"

#include <stdio.h>

#include "capture/fields.h"

#define LID_PREFIX "lid:"

struct host_address host_address_of(enum address_kind kind, const uint8_t *bytes)
{
	struct host_address address = { .kind = kind };

	if (kind != ADDRESS_NONE)
		memcpy(address.bytes, bytes, kind);
	return address;
}

struct host_address host_address_parse(const char *text)
{
	const struct known lid = field_number(
		g_str_has_prefix(text, LID_PREFIX) ? text + strlen(LID_PREFIX) : NULL, UINT16_MAX);
	uint8_t bytes[ADDRESS_IPV6] = { (uint8_t)(lid.value >> 8), (uint8_t)lid.value };

	if (lid.known)
		return host_address_of(ADDRESS_LID, bytes);
	if (inet_pton(AF_INET, text, bytes) == 1)
		return host_address_of(ADDRESS_IPV4, bytes);
	return host_address_of(inet_pton(AF_INET6, text, bytes) == 1 ? ADDRESS_IPV6 : ADDRESS_NONE,
			       bytes);
}

void host_address_format(const struct host_address *address, char text[INET6_ADDRSTRLEN])
{
	*text = '\0';
	if (address->kind == ADDRESS_LID)
		snprintf(text, INET6_ADDRSTRLEN, LID_PREFIX "%ju",
			 (uintmax_t)wire_number(address->bytes, ADDRESS_LID));
	else if (address->kind == ADDRESS_IPV4 || address->kind == ADDRESS_IPV6)
		inet_ntop(address->kind == ADDRESS_IPV4 ? AF_INET : AF_INET6, address->bytes, text,
			  INET6_ADDRSTRLEN);
}
