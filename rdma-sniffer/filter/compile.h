/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FILTER_COMPILE_H
#define FILTER_COMPILE_H

#include <pcap/pcap.h>
#include <stdbool.h>

/*
 * libpcap's public interface cannot ask a dead handle for a live interface's code. So our
 * pcap_compile() takes these flags from the link type that pcap_open_dead() was given.
 */
#define COMPILE_FOR_DECODER 0x10000000 /* for filter.h, with the words left as placeholders */
#define COMPILE_FOR_PORT                                                                           \
	0x20000000 /* an RDMA port, where a word that can never match is an error */
#define COMPILE_FLAGS (COMPILE_FOR_DECODER | COMPILE_FOR_PORT)

typedef int compile_function(pcap_t *p, struct bpf_program *program, const char *expression,
			     int optimize, bpf_u_int32 netmask);

/*
 * pcap_compile() with the `rdma` words. What libpcap's own can compile is left entirely to it.
 */
int compile_with_words(compile_function *libpcap, pcap_t *p, int flags, struct bpf_program *program,
		       const char *expression, int optimize, bpf_u_int32 netmask);

#endif
