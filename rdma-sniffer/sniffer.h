/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The engine's whole interface. It starts no thread, installs no signal handler, prints nothing
 * and never exits. One thread at a time reads a sniffer; sniffer_wake() and sniffer_stats() may
 * also come from another thread or a signal handler.
 *
 * A function that takes a message returns -1 or NULL on failure, and says why in it.
 */
#ifndef SNIFFER_H
#define SNIFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SNIFFER_PREFIX "rdma:"

enum sniffer_fault {
	SNIFFER_FAILED,
	SNIFFER_NO_DEVICE,
	SNIFFER_DENIED,
};

/* One line, no longer than libpcap's error buffer: an error, or after a success, any warnings. */
struct sniffer_message {
	enum sniffer_fault fault;
	char text[256];
};

/* Listing */

struct sniffer_port {
	const char *name; /* as sniffer_open() takes it */
	const char *description;
	bool up;      /* enabled */
	bool running; /* has a link */
};

/* Visits each port that can be captured, until a visit returns non-zero, and returns that. */
int sniffer_list(int (*visit)(const struct sniffer_port *port, void *user), void *user);

/* The helper program that lies beside the library. */
#define SNIFFER_KEEPER "pcap-rdma-keeper"

/* Text that does not apply is empty. */
struct sniffer_facts {
	const char *name;
	const char *netdev;
	const char *driver;
	const char *pci;
	const char *parent; /* of a virtual function */
	const char *rate;   /* in Gb/s */
	const char *method; /* how it is captured, or NULL if there is an obstacle */
	struct sniffer_message obstacle;
	int32_t numa_node; /* or -1 */
	int32_t capturer;  /* the process that has its one sniffer, or 0 */
	bool infiniband;
	bool up;
	bool running;
	bool virtual_function;
	bool has_rings; /* in locked memory */
	bool is_mlx5;
	bool needs_root;
	bool left_armed;
};

/* Visits the ports of a name, or with NULL all, of which there must be one. It creates no queue. */
int sniffer_survey(const char *text, void (*visit)(const struct sniffer_facts *facts, void *user),
		   void *user, struct sniffer_message *message);

/* "/sys", unless libibverbs has been given another. */
const char *sniffer_sysfs_root(void);

/* Whether a device name is for this engine. Never loads a verbs provider or opens a device. */
bool sniffer_claims(const char *name);

/* Bytes, from a whole number with K, M or G, as `buffer=` takes it. 0 if it is none, or over 1024G.
 */
uint64_t sniffer_parse_size(const char *text);

/* Opening */

enum sniffer_clock {
	SNIFFER_CLOCK_BEST,	/* the adapter's if it can be read, or else the host's */
	SNIFFER_CLOCK_HOST,	/* when the batch was borrowed */
	SNIFFER_CLOCK_ADAPTER,	/* the adapter's stamp, mapped onto the system clock */
	SNIFFER_CLOCK_UNSYNCED, /* the adapter's stamp, on the adapter's own clock */
};

struct sniffer_config {
	uint32_t snaplen;    /* bytes wanted of each packet; 1 asks for statistics alone */
	uint64_t min_buffer; /* bytes; only ever raises the ring above its default */
	enum sniffer_clock clock;
	bool immediate;	  /* signal each packet at once, at the price of more interrupts */
	bool promiscuous; /* for an ordinary interface; a hardware port needs the name's option */
	bool watch_link;  /* with statistics alone, open the adapter to count its link's changes */
};

struct sniffer;

struct sniffer *sniffer_open(const char *text, const struct sniffer_config *config,
			     struct sniffer_message *message);
void sniffer_close(struct sniffer *sniffer);

/* The NUMA node of the first port's adapter, or -1. */
int sniffer_numa_node(const struct sniffer *sniffer);

/* Undoes what a capture left armed on a port when its keeper was killed too. */
int sniffer_disarm(const char *text, struct sniffer_message *message);

/* How packets are presented. An InfiniBand capture has the last three, and starts with ERF. */
enum sniffer_link {
	SNIFFER_ETHERNET,
	SNIFFER_ERF,
	SNIFFER_INFINIBAND,
	SNIFFER_COOKED, /* the IP and ARP inside IPoIB, behind a LINUX_SLL2 header */
};

enum sniffer_link sniffer_link(const struct sniffer *sniffer);

/* Packets that are borrowed and unread have the old form, so they are counted as dropped. */
void sniffer_set_link(struct sniffer *sniffer, enum sniffer_link link);

/* Lets the kernel discard early what this BPF program rejects. The reader must still filter. */
void sniffer_hint_filter(struct sniffer *sniffer, const void *instructions, uint32_t count);

/* How many bytes of each packet are sure to reach memory, or UINT32_MAX if all do. */
uint32_t sniffer_kept(const struct sniffer *sniffer);

enum sniffer_direction {
	SNIFFER_BOTH,
	SNIFFER_IN,
	SNIFFER_OUT,
};

/* It applies from the next batch on. */
int sniffer_set_direction(struct sniffer *sniffer, enum sniffer_direction direction,
			  struct sniffer_message *message);

/* Reading */

#define SNIFFER_BATCH 64

struct sniffer_packet {
	const uint8_t *data; /* in the ring */
	uint32_t caplen;     /* bytes at data, which may exceed the snapshot length */
	uint32_t len;	     /* bytes on the wire */
	uint64_t time;	     /* nanoseconds since 1970 */
};

/* The borrowed packets that are still unread. The reader advances `next`. */
struct sniffer_batch {
	struct sniffer_packet *next;
	struct sniffer_packet *end;
};

/* The sniffer's one batch. It lasts as long as the sniffer, and is empty in a forked child. */
struct sniffer_batch *sniffer_batch(struct sniffer *sniffer);

/* Gives the batch back and refills it, possibly with nothing. Never blocks. */
int sniffer_borrow(struct sniffer *sniffer, struct sniffer_message *message);

struct sniffer_visitor {
	bool (*visit)(struct sniffer_visitor *visitor, const struct sniffer_packet *packet);
	uint32_t limit;
};

/*
 * A lone interface cannot lend its packets, but can show each in place, which spares a copy. This
 * shows up to the limit, or until a visit returns false. It returns false if the packets, or a
 * failure, have to be borrowed instead. The batch must be empty.
 */
bool sniffer_visit(struct sniffer *sniffer, struct sniffer_visitor *visitor);

/* Whether there is more to borrow. If not, the descriptor stays unreadable until there is. */
bool sniffer_pending(struct sniffer *sniffer);

/* Waits for packets, a wake, a signal or the timeout (-1: none). Returns sniffer_pending(). */
bool sniffer_wait(struct sniffer *sniffer, int timeout_ms);
void sniffer_wake(struct sniffer *sniffer);

/* Readable whenever packets wait, borrowed or not, and after the adapter has failed. */
int sniffer_fd(const struct sniffer *sniffer);

/* Statistics, all since the open */

struct sniffer_stats {
	uint64_t dropped;      /* an upper bound; 0 means that the ring lost nothing */
	uint64_t port_dropped; /* the port's own discards */
	bool port_uncounted;   /* some port's could not be read */
	/* These two are counted for a snapshot length of 1 only. */
	uint64_t port_packets; /* both directions */
	uint64_t link_changes;
};

void sniffer_stats(struct sniffer *sniffer, struct sniffer_stats *stats);

#endif
