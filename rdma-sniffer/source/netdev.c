// SPDX-License-Identifier: BSD-3-Clause
#include "source/netdev.h"

#include <errno.h>
#include <linux/if_packet.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/netlink.h"
#include "host/refusal.h"

#define DEFAULT_BYTES (64 * MIB)
#define MIN_BYTES MIB
#define MAX_PACKET 262144U

/* The kernel hands over a block that is not full after this long, give or take its timer's tick. */
#define BLOCK_TIMEOUT_MS 10
#define DELAY_NS (40 * NS_PER_MS)

/* Far sooner than the kernel's 32-bit count of drops can wrap. */
#define COUNT_NS (5 * NS_PER_S)

#define RXE_FILTER "udp dst port 4791 or (vlan and udp dst port 4791)"

/* <linux/filter.h> clashes with <pcap/bpf.h>. */
struct kernel_program {
	unsigned short length;
	struct bpf_insn *instructions;
};

static struct netdev *netdev_of(struct source *source)
{
	return (struct netdev *)source;
}

static int explain(const struct netdev *netdev, const char *interface, int status,
		   struct sniffer_message *message)
{
	const struct port *port = &netdev->source.port;

	/* libpcap keeps no errno, but ends its message with the words for one. */
	if (strstr(pcap_geterr(netdev->pcap), strerror(EMFILE)))
		return fail_if_exhausted(EMFILE, message);
	if (status == PCAP_ERROR_PERM_DENIED)
		return refuse_without_net_raw(port, message);
	if (status == PCAP_ERROR_IFACE_NOT_UP)
		return fail(message, "%s: %s is down; run ip link set %s up", port->name, interface,
			    interface);
	return fail_as(
		message, status == PCAP_ERROR_NO_SUCH_DEVICE ? SNIFFER_NO_DEVICE : SNIFFER_FAILED,
		"%s: cannot capture on %s: %s; check it with tcpdump -i %s", port->name, interface,
		*pcap_geterr(netdev->pcap) ? pcap_geterr(netdev->pcap) : pcap_statustostr(status),
		interface);
}

/*
 * Never pcap_setfilter(). That rejects every packet for a moment, and nothing counts those; it also
 * prints a warning if the kernel refuses the program. The kernel itself swaps programs in one step.
 */
static bool attach(const struct netdev *netdev, const struct kernel_program *program)
{
	return !setsockopt(pcap_fileno(netdev->pcap), SOL_SOCKET, SO_ATTACH_FILTER, program,
			   sizeof(*program));
}

static void hint_filter(struct source *source, const void *instructions, uint32_t count)
{
	struct bpf_insn all = BPF_STMT(BPF_RET | BPF_K, MIN(source->kept, MAX_PACKET));
	const struct netdev *netdev = netdev_of(source);
	struct kernel_program program = { (unsigned short)count, NULL };
	bool usable = count && count <= UINT16_MAX && !source->decap;

	if (netdev->fixed_filter.bf_insns)
		return;
	program.instructions = usable ? calloc(count, sizeof(all)) : NULL;
	for (uint32_t i = 0; program.instructions && i < count; i++) {
		struct bpf_insn *insn =
			memcpy(&program.instructions[i], (const struct bpf_insn *)instructions + i,
			       sizeof(all));

		/* The reader's own run of the program needs more than the snapshot. */
		if (insn->code == all.code && insn->k)
			*insn = all;
		usable &= insn->code != (BPF_RET | BPF_A);
	}
	if (!usable || !program.instructions || !attach(netdev, &program))
		attach(netdev, &(struct kernel_program){ 1, &all });
	free(program.instructions);
}

/* The kernel sees a frame with its VLAN tag moved aside, and we with it put back: two programs. */
static int fix_filter(struct netdev *netdev, const char *expression)
{
	pcap_t *tagged = pcap_open_dead(DLT_EN10MB, MAX_PACKET);
	struct bpf_program program;
	int status =
		tagged ? pcap_compile(netdev->pcap, &program, expression, 1, PCAP_NETMASK_UNKNOWN)
		       : PCAP_ERROR;

	if (!status) {
		attach(netdev, &(struct kernel_program){ (unsigned short)program.bf_len,
							 program.bf_insns });
		pcap_freecode(&program);
		status = pcap_compile(tagged, &netdev->fixed_filter, expression, 1,
				      PCAP_NETMASK_UNKNOWN);
	}
	if (tagged)
		pcap_close(tagged);
	return status;
}

static bool passes_fixed_filter(const struct netdev *netdev, const struct pcap_pkthdr *header,
				const u_char *data)
{
	return !netdev->fixed_filter.bf_insns ||
	       pcap_offline_filter(&netdev->fixed_filter, header, data);
}

int netdev_open(struct netdev *netdev, const struct netdev_choice *choice,
		const struct source_request *request, struct sniffer_message *message)
{
	const struct sniffer_config *config = request->config;
	const uint64_t bytes = request->name->buffer ? request->name->buffer
						     : MAX(config->min_buffer, DEFAULT_BYTES);
	const uint32_t snaplen = MIN(request->needed, MAX_PACKET);
	struct source *source = &netdev->source;
	char error[PCAP_ERRBUF_SIZE];
	int status;

	if (request->name->ring != RING_DEFAULT && request->name->ring != RING_NETDEV)
		return fail(message, "%s can have only the netdev ring; leave ring= out",
			    source->port.name);
	if (config->clock > SNIFFER_CLOCK_HOST && !source->ops->secondary)
		warn_of_host_time(&source->port, message);
	if (bytes < MIN_BYTES || bytes > INT32_MAX)
		return fail(message, "%s: the netdev ring takes from buffer=1M to buffer=2047M",
			    source->port.name);
	/* Pages that no packet reaches cost nothing. */
	netdev->copies = malloc((size_t)SNIFFER_BATCH * snaplen);
	netdev->pcap = netdev->copies ? pcap_create(choice->interface, error) : NULL;
	if (!netdev->pcap)
		return fail_if_exhausted(errno, message) ?: fail_for_memory(message);
	pcap_set_snaplen(netdev->pcap, (int)snaplen);
	pcap_set_buffer_size(netdev->pcap, (int)bytes);
	pcap_set_promisc(netdev->pcap, choice->promiscuous);
	pcap_set_protocol_linux(netdev->pcap, choice->protocol);
	pcap_set_tstamp_precision(netdev->pcap, PCAP_TSTAMP_PRECISION_NANO);
	/* libpcap's immediate mode has a frame of the largest size for each packet, and so few. */
	pcap_set_timeout(netdev->pcap, config->immediate ? 1 : BLOCK_TIMEOUT_MS);
	status = pcap_activate(netdev->pcap);
	if (status >= 0)
		status = pcap_setnonblock(netdev->pcap, 1, error);
	/* If libpcap fails to find the link type, it leaves the reason and goes on. */
	if (!status && pcap_datalink(netdev->pcap) == DLT_NULL)
		status = PCAP_ERROR;
	if (!status && pcap_datalink(netdev->pcap) != DLT_EN10MB)
		return fail(message,
			    "%s: %s is not an Ethernet interface; capture it without rdma:",
			    source->port.name, choice->interface);
	if (!status && choice->filter)
		status = fix_filter(netdev, choice->filter);
	if (status)
		return explain(netdev, choice->interface, status, message);
	source->fds[0] = pcap_get_selectable_fd(netdev->pcap);
	source->kept = snaplen < MAX_PACKET ? snaplen : UINT32_MAX;
	source->delay = DELAY_NS;
	source->copies = true;
	hint_filter(source, NULL, 0);
	return 0;
}

static int open_software(struct netdev *netdev, const struct source_request *request,
			 struct sniffer_message *message)
{
	const struct port *port = &netdev->source.port;
	struct netlink_port found;

	if (netlink_find_port(port, &found, message))
		return -1;
	if (!found.ifindex || !if_indextoname(found.ifindex, netdev->source.port.netdev))
		return refuse_foreign_interface(port, message);
	return netdev_open(
		netdev,
		&(struct netdev_choice){ port->netdev,
					 port->driver->method == METHOD_RXE ? RXE_FILTER : NULL,
					 .promiscuous = request->name->promisc },
		request, message);
}

static int open_source(struct source *source, const struct source_request *request,
		       struct sniffer_message *message)
{
	const struct port *port = &source->port;

	if (port->driver->method != METHOD_INTERFACE)
		return open_software(netdev_of(source), request, message);
	return netdev_open(netdev_of(source),
			   &(struct netdev_choice){ port->netdev,
						    .promiscuous = request->name->promisc ||
								   request->config->promiscuous },
			   request, message);
}

void netdev_close(struct source *source, bool inherited)
{
	struct netdev *netdev = netdev_of(source);

	/* libpcap's close would take the ring from under the parent. */
	if (netdev->pcap && inherited)
		close(pcap_fileno(netdev->pcap));
	else if (netdev->pcap)
		pcap_close(netdev->pcap);
	pcap_freecode(&netdev->fixed_filter);
	free(netdev->copies);
}

static inline struct sniffer_packet packet_of(const struct netdev *netdev,
					      const struct pcap_pkthdr *header, const u_char *data)
{
	uint64_t time = (uint64_t)header->ts.tv_sec * NS_PER_S + (uint64_t)header->ts.tv_usec;

	/* rxe on Linux 6.12 stamps what it sends with the uptime, and a veth passes that on. */
	if (unlikely(time < netdev->booted) && time <= now_ns(CLOCK_MONOTONIC))
		time += netdev->booted;
	return (struct sniffer_packet){ data, header->caplen, header->len, time };
}

static void copy_packet(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	struct netdev *netdev = (void *)user;
	struct sniffer_packet *packet = &netdev->packets[netdev->count];

	*packet = packet_of(netdev, header, data);
	if (!passes_fixed_filter(netdev, header, data) ||
	    (netdev->select && !netdev->select(netdev, packet)))
		return;
	packet->data = memcpy(netdev->free, data, header->caplen);
	netdev->free += header->caplen;
	netdev->count++;
}

static void show_packet(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	const struct netdev *netdev = (void *)user;
	const struct sniffer_packet packet = packet_of(netdev, header, data);

	if (passes_fixed_filter(netdev, header, data) &&
	    !netdev->visitor->visit(netdev->visitor, &packet))
		pcap_breakloop(netdev->pcap);
}

/* Not pcap_stats(), whose sum has 32 bits and is for one thread. Each read clears the count. */
static void count_drops(struct netdev *netdev)
{
	/* If the count cannot be had, no loss cannot be claimed. */
	struct tpacket_stats kernel = { .tp_drops = 1 };

	getsockopt(pcap_fileno(netdev->pcap), SOL_PACKET, PACKET_STATISTICS, &kernel,
		   &(socklen_t){ sizeof(kernel) });
	netdev->dropped += kernel.tp_drops;
}

static void dispatch(struct netdev *netdev, int limit, pcap_handler handler)
{
	const uint64_t real = now_ns(CLOCK_REALTIME), now = now_ns(CLOCK_MONOTONIC);
	int result = 0;

	netdev->booted = real - now;
	if (now >= netdev->count_at) {
		count_drops(netdev);
		netdev->count_at = now + COUNT_NS;
	}
	if (!netdev->ended)
		result = pcap_dispatch(netdev->pcap, limit, handler, (u_char *)netdev);
	netdev->emptied = result < limit && result != PCAP_ERROR_BREAK;
	netdev->ended |= result == PCAP_ERROR;
	if (result == PCAP_ERROR)
		fail(&netdev->source.failure, "%s: %s; start the capture again when it is back",
		     netdev->source.port.name, pcap_geterr(netdev->pcap));
}

uint32_t netdev_take(struct source *source, struct sniffer_packet *packets)
{
	struct netdev *netdev = netdev_of(source);

	netdev->packets = packets;
	netdev->count = 0;
	netdev->free = netdev->copies;
	dispatch(netdev, SNIFFER_BATCH, copy_packet);
	return netdev->count;
}

static bool visit(struct source *source, struct sniffer_visitor *visitor)
{
	netdev_of(source)->visitor = visitor;
	dispatch(netdev_of(source), (int)MIN(visitor->limit, INT32_MAX), show_packet);
	return !source_has_failed(source);
}

enum source_state netdev_poll(struct source *source)
{
	const struct netdev *netdev = netdev_of(source);

	if (netdev->ended)
		return SOURCE_IDLE;
	return !netdev->emptied || poll(&(struct pollfd){ source->fds[0], POLLIN, 0 }, 1, 0) > 0
		       ? SOURCE_PENDING
		       : SOURCE_IDLE;
}

void netdev_stats(struct source *source, struct sniffer_stats *stats)
{
	count_drops(netdev_of(source));
	stats->dropped += netdev_of(source)->dropped;
}

const struct source_ops netdev_source = {
	.size = sizeof(struct netdev),
	.open = open_source,
	.close = netdev_close,
	.take = netdev_take,
	.poll = netdev_poll,
	.stats = netdev_stats,
	.visit = visit,
	.hint_filter = hint_filter,
};
