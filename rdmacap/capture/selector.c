// SPDX-License-Identifier: BSD-3-Clause
#include "capture/selector.h"

#include <stdlib.h>

#include "common/say.h"
#include "filter/compile.h"

bool selector_compile(struct selector *selector, const char *expression, int link, uint32_t kept,
		      bool on_port)
{
	pcap_t *dead = pcap_open_dead(
		link | COMPILE_FOR_EVALUATOR | (on_port ? COMPILE_FOR_PORT : 0), MAX_SNAPLEN);
	struct sniffer_message message;

	if (!dead)
		die_for_memory();
	*selector = (struct selector){ 0 };
	if (pcap_compile(dead, &selector->program, expression, 1, PCAP_NETMASK_UNKNOWN))
		snprintf(message.text, sizeof(message.text), "%s", pcap_geterr(dead));
	else
		selector->filter =
			filter_create(&selector->program,
				      &(struct filter_link){ link == DLT_EN10MB, kept }, &message);
	if (!selector->filter)
		snprintf(selector->error, sizeof(selector->error), "%s", message.text);
	pcap_close(dead);
	return selector->filter;
}

void selector_free(struct selector *selector)
{
	free(selector->filter);
	selector->filter = NULL;
	pcap_freecode(&selector->program);
}
