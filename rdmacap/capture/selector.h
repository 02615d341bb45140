/* SPDX-License-Identifier: BSD-3-Clause */
/* A filter expression, made ready for one link type. Files and ports run it in the same way. */
#ifndef SELECTOR_H
#define SELECTOR_H

#include "common/record.h"
#include "filter/filter.h"

struct selector {
	struct filter *filter; /* NULL after a failure */
	struct bpf_program program;
	struct word *words; /* the `rdma` words, which the decoder answers */
	bool *answers;
	uint32_t word_count;
	char error[PCAP_ERRBUF_SIZE];
};

/* `kept` is as sniffer_kept(). On a port, a word that could never match is a failure. */
bool selector_compile(struct selector *selector, const char *expression, int link, uint32_t kept,
		      bool on_port);
void selector_free(struct selector *selector);

bool selector_takes(const struct selector *selector, const struct record *record);

#endif
