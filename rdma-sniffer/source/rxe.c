// SPDX-License-Identifier: BSD-3-Clause
/*
 * What an rxe device sends to itself, which never reaches an interface. The keeper's eBPF program
 * puts it in a ring buffer, which this reads as Documentation/bpf/ringbuf.rst lays it out.
 */
#include <errno.h>
#include <linux/bpf.h>
#include <netinet/ether.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/message.h"
#include "host/interface.h"
#include "host/sysfs.h"
#include "keeper/rxe-record.h"
#include "source/source.h"
#include "wire/checksum.h"

#define MAX_FRAME (ETH_HLEN + RXE_LARGE)
#define DELAY_NS NS_PER_MS

struct rxe {
	struct source source;
	size_t page;
	_Atomic uint64_t *consumer;
	const _Atomic uint64_t *producer; /* the data follows its page, mapped twice over */
	const _Atomic uint64_t *lost;
	struct ether_header ethernet;
	uint8_t frames[SNIFFER_BATCH][MAX_FRAME];
};

static struct rxe *rxe_of(struct source *source)
{
	return (struct rxe *)source;
}

static void *map(size_t size, int protection, int fd, size_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static int open_source(struct source *source, const struct source_request *request,
		       struct sniffer_message *message)
{
	struct rxe *rxe = rxe_of(source);
	const int *fds = source->keeper.fds;
	struct ether_addr address = { 0 };
	char text[32];

	(void)request;
	if (keeper_start(&source->keeper, KEEPER_RXE, &source->port, NULL, message))
		return -1;
	rxe->page = (size_t)getpagesize();
	rxe->consumer = map(rxe->page, PROT_READ | PROT_WRITE, fds[RXE_RING_FD], 0);
	rxe->producer = map(rxe->page + 2 * RXE_RING_BYTES, PROT_READ, fds[RXE_RING_FD], rxe->page);
	rxe->lost = map(rxe->page, PROT_READ, fds[RXE_LOST_FD], 0);
	if (!rxe->consumer || !rxe->producer || !rxe->lost)
		return fail_if_exhausted(errno, message)
			       ?: fail(message, "cannot map its eBPF ring: %s", strerror(errno));
	if (sysfs_text(text, sizeof(text), message, NETDEV_DIR "/address", source->port.netdev))
		return -1;
	ether_aton_r(text, &address);
	memcpy(rxe->ethernet.ether_shost, &address, ETH_ALEN);
	memcpy(rxe->ethernet.ether_dhost, &address, ETH_ALEN);
	source->fds[0] = fds[RXE_RING_FD];
	source->delay = DELAY_NS;
	source->copies = true;
	return 0;
}

static void close_source(struct source *source, bool inherited)
{
	const struct rxe *rxe = rxe_of(source);

	(void)inherited;
	if (rxe->consumer)
		munmap((void *)rxe->consumer, rxe->page);
	if (rxe->producer)
		munmap((void *)rxe->producer, rxe->page + 2 * RXE_RING_BYTES);
	if (rxe->lost)
		munmap((void *)rxe->lost, rxe->page);
}

static struct sniffer_packet frame_of(struct rxe *rxe, const struct rxe_record *record,
				      uint8_t *frame)
{
	const bool ipv4 = record->bytes[0] == IPV4_PLAIN;
	const uint32_t captured = MIN(record->length, RXE_LARGE);
	struct ipv4_header *ip = (void *)(frame + ETH_HLEN);

	rxe->ethernet.ether_type = htobe16(ipv4 ? ETHERTYPE_IP : ETHERTYPE_IPV6);
	memcpy(mempcpy(frame, &rxe->ethernet, ETH_HLEN), record->bytes, captured);
	/* The kernel fills this in only on the way to an interface. */
	if (ipv4)
		ip->checksum = ipv4_checksum(ip);
	return (struct sniffer_packet){ frame, ETH_HLEN + captured, ETH_HLEN + record->length,
					record->time };
}

/* The header of the next record if it is complete, or NULL. */
static const _Atomic uint32_t *next_header(const struct rxe *rxe)
{
	const uint64_t position = *rxe->consumer;
	const _Atomic uint32_t *header = (const void *)((const uint8_t *)rxe->producer + rxe->page +
							position % RXE_RING_BYTES);

	return position == *rxe->producer || *header & BPF_RINGBUF_BUSY_BIT ? NULL : header;
}

static uint32_t take(struct source *source, struct sniffer_packet *packets)
{
	const uint64_t booted = now_ns(CLOCK_REALTIME) - now_ns(CLOCK_MONOTONIC);
	struct rxe *rxe = rxe_of(source);
	uint32_t count = 0;

	for (const _Atomic uint32_t *header;
	     count < SNIFFER_BATCH && (header = next_header(rxe));) {
		if (!(*header & BPF_RINGBUF_DISCARD_BIT)) {
			packets[count] = frame_of(
				rxe, (const void *)((const uint8_t *)header + BPF_RINGBUF_HDR_SZ),
				rxe->frames[count]);
			packets[count++].time += booted;
		}
		*rxe->consumer += roundup(
			(*header & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT) + BPF_RINGBUF_HDR_SZ, 8U);
	}
	return count;
}

static enum source_state poll_source(struct source *source)
{
	return next_header(rxe_of(source)) ? SOURCE_PENDING : SOURCE_IDLE;
}

/* The kernel also skips the program when it interrupts itself, perhaps for a packet of ours. */
static void add_stats(struct source *source, struct sniffer_stats *stats)
{
	struct bpf_prog_info info = { 0 };
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.info.bpf_fd = (uint32_t)source->keeper.fds[RXE_PROGRAM_FD];
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request));
	stats->dropped += *rxe_of(source)->lost + info.recursion_misses;
}

const struct source_ops rxe_loopback_source = {
	.size = sizeof(struct rxe),
	.secondary = true,
	.open = open_source,
	.close = close_source,
	.take = take,
	.poll = poll_source,
	.stats = add_stats,
};
