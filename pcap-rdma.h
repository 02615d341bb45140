/* SPDX-License-Identifier: BSD-3-Clause */
/* The two functions of libpcap's RDMA slot, which pcap-rdma.c supplies in place of its own. */
#ifndef PCAP_RDMA_H
#define PCAP_RDMA_H

#include "pcap-int.h"

pcap_t *rdmasniff_create(const char *device, char *errbuf, int *is_ours);
int rdmasniff_findalldevs(pcap_if_list_t *devices, char *errbuf);

/* libpcap 1.10.5 put pcapint_ before the names of its internal functions. */
#ifndef HAVE_PCAPINT
#define pcapint_add_addr_to_dev add_addr_to_dev
#define pcapint_add_dev add_dev
#define pcapint_cleanup_live_common pcap_cleanup_live_common
#define pcapint_find_dev find_dev
#define pcapint_oneshot pcap_oneshot
#endif

#endif
