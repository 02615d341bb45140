/* SPDX-License-Identifier: BSD-3-Clause */
/* A filter expression, made ready for one link type. Files and ports run it in the same way. */
#ifndef SELECTOR_H
#define SELECTOR_H

#include "common/record.h"
#include "filter/filter.h"

struct selector {
	struct filter *filter; /* NULL after a failure */
	struct bpf_program program;
	char error[PCAP_ERRBUF_SIZE];
};

/* `kept` is as sniffer_kept(). On a port, a word that could never match is a failure. */
bool selector_compile(struct selector *selector, const char *expression, int link, uint32_t kept,
		      bool on_port);
void selector_free(struct selector *selector);

static inline bool selector_takes(const struct selector *selector, struct span bytes)
{
	return filter_run(selector->filter,
			  &(struct sniffer_packet){ bytes.data, bytes.captured, bytes.length, 0 });
}

#endif
