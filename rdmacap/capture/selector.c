// SPDX-License-Identifier: BSD-3-Clause
#include "capture/selector.h"

#include <stdlib.h>

#include "common/say.h"
#include "filter/compile.h"
#include "filter/run.h"
#include "filter/word.h"

/* libpcap's optimiser takes cubic time: seconds at this length, and minutes at four times it. */
#define LONGEST_OPTIMISED 16384U

static int compile(pcap_t *dead, struct bpf_program *program, const char *expression)
{
	if (pcap_compile(dead, program, expression, 0, PCAP_NETMASK_UNKNOWN))
		return -1;
	if (program->bf_len > LONGEST_OPTIMISED)
		return 0;
	pcap_freecode(program);
	return pcap_compile(dead, program, expression, 1, PCAP_NETMASK_UNKNOWN);
}

/* The expression has compiled, so only memory can fail here. */
static struct filter *create_filter(struct selector *selector, const char *expression, int link,
				    uint32_t kept, struct sniffer_message *message)
{
	struct words words;

	if (words_parse(expression, &words, message))
		die_for_memory();
	free(words.rest);
	selector->word_count = words.count;
	selector->words = g_new(struct word, words.count);
	selector->answers = g_new0(bool, words.count);
	for (uint32_t i = 0; i < words.count; i++)
		selector->words[i] = words.words[i];
	return filter_create(
		&selector->program,
		&(struct filter_link){ link == DLT_EN10MB, kept, selector->answers, words.count },
		message);
}

bool selector_compile(struct selector *selector, const char *expression, int link, uint32_t kept,
		      bool on_port)
{
	pcap_t *dead = pcap_open_dead(link | COMPILE_FOR_DECODER | (on_port ? COMPILE_FOR_PORT : 0),
				      MAX_SNAPLEN);
	struct sniffer_message message;

	if (!dead)
		die_for_memory();
	*selector = (struct selector){ 0 };
	if (compile(dead, &selector->program, expression))
		snprintf(message.text, sizeof(message.text), "%s", pcap_geterr(dead));
	else
		selector->filter = create_filter(selector, expression, link, kept, &message);
	if (!selector->filter)
		snprintf(selector->error, sizeof(selector->error), "%s", message.text);
	pcap_close(dead);
	return selector->filter;
}

void selector_free(struct selector *selector)
{
	free(selector->filter);
	selector->filter = NULL;
	g_clear_pointer(&selector->words, g_free);
	g_clear_pointer(&selector->answers, g_free);
	pcap_freecode(&selector->program);
}

bool selector_takes(const struct selector *selector, const struct record *record)
{
	const struct span bytes = record->bytes;
	struct wire_packet packet;

	if (selector->word_count)
		wire_decode(record->link, bytes, &packet);
	for (uint32_t i = 0; i < selector->word_count; i++)
		selector->answers[i] = word_matches(&selector->words[i], &packet);
	return filter_run(selector->filter,
			  &(struct sniffer_packet){ bytes.data, bytes.captured, bytes.length, 0 });
}
