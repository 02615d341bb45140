/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The engine's whole interface. It starts no thread, installs no signal handler, prints nothing
 * and never exits. One thread at a time reads a sniffer; sniffer_wake() and sniffer_stats() may
 * also come from another thread or a signal handler.
 *
 * Programs reach it through loader.h. The folders here implement it.
 *
 * A function that takes a message returns -1 or NULL on failure, and says why in it.
 */
#ifndef SNIFFER_H
#define SNIFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/message.h"
#include "base/packet.h"

#define SNIFFER_PREFIX "rdma:"

/* Listing */

struct sniffer_port {
	const char *name; /* as sniffer_open() takes it */
	const char *description;
	const char *interface; /* the one that has its addresses; may be empty */
	bool up;	       /* enabled */
	bool running;	       /* has a link */
};

/* Visits each port that can be captured, until a visit returns a positive number, and returns that.
 */
int sniffer_list(int (*visit)(const struct sniffer_port *port, void *user), void *user,
		 struct sniffer_message *message);

#define SNIFFER_INTERFACE_SIZE 16 /* IFNAMSIZ */

/* The interface that has the addresses of a name's port. It is empty unless there is just one. */
int sniffer_interface(const char *text, char interface[SNIFFER_INTERFACE_SIZE],
		      struct sniffer_message *message);

/* Text that does not apply is empty. */
struct sniffer_facts {
	const char *name;
	const char *netdev;
	const char *driver;
	const char *pci;
	const char *firmware;
	const char *members; /* of a hardware bond, with ", " between them */
	const char *parent;  /* of a virtual function */
	const char *rate;    /* in Gb/s */
	const char *method;  /* how it is captured, or NULL if there is an obstacle */
	struct sniffer_message obstacle;
	int32_t numa_node; /* or -1 */
	int32_t capturer;  /* the process that has its one sniffer, or 0 */
	bool infiniband;
	bool up;
	bool running;
	bool virtual_function;
	bool switchdev;
	bool counts_copies; /* the port's packet counters may include the sniffer's copies */
	bool has_rings;	    /* in locked memory */
	bool is_mlx5;
	bool has_tracers;
	bool needs_root;
	bool left_armed;
};

enum sniffer_depth {
	SNIFFER_LOOK,  /* create no queue, but where only that tells whether the driver can sniff */
	SNIFFER_PROBE, /* create a queue of one slot, steer nothing to it, and destroy it */
};

/* Visits the ports of a name, or with NULL all, of which there must be one. */
int sniffer_survey(const char *text, enum sniffer_depth depth,
		   void (*visit)(const struct sniffer_facts *facts, void *user), void *user,
		   struct sniffer_message *message);

/* Opening */

enum sniffer_clock {
	SNIFFER_CLOCK_BEST,	/* the adapter's if it can be read, or else the host's */
	SNIFFER_CLOCK_HOST,	/* when the batch was borrowed */
	SNIFFER_CLOCK_ADAPTER,	/* the adapter's stamp, mapped onto the system clock */
	SNIFFER_CLOCK_UNSYNCED, /* the adapter's stamp, on the adapter's own clock */
};

struct sniffer_config {
	uint32_t snaplen;    /* bytes wanted of each packet */
	uint64_t min_buffer; /* bytes; only ever raises the ring above its default */
	enum sniffer_clock clock;
	bool immediate;	  /* signal each packet at once, at the price of more interrupts */
	bool promiscuous; /* for an ordinary interface; a hardware port needs the name's option */
	bool statistics_only; /* read the port's counters, and neither open the adapter nor arm it
			       */
	bool first_direction_only; /* of the two that an InfiniBand firmware numbers and does not
				      name */

	/* Optional: told the first port's NUMA node, or -1, before any port is opened. */
	void (*place)(int numa_node, void *user);
	void *user;
};

struct sniffer;

struct sniffer *sniffer_open(const char *text, const struct sniffer_config *config,
			     struct sniffer_message *message);
/* Fails if a port stays armed. The sniffer is gone either way. */
int sniffer_close(struct sniffer *sniffer, struct sniffer_message *message);

/* What the first port's capture was given, in words. */
struct sniffer_setup {
	const char *ring;
	const char *drop_counter;
	const char *clock;
	bool truncates; /* the adapter writes only the start of each packet */
};

struct sniffer_setup sniffer_setup(const struct sniffer *sniffer);

/* What a way of capturing leaves out of the traffic that crosses its port. */
enum sniffer_omission {
	SNIFFER_OMITS_NON_ROCE = 1 << 0,
	SNIFFER_OMITS_OWN_ADDRESS = 1 << 1, /* what Soft-RoCE sends to itself */
	SNIFFER_OMITS_OFFLOADED = 1 << 2,   /* RDMA that bypasses the interface */
	SNIFFER_OMITS_MIRROR_HEADERS = 1 << 3,
	SNIFFER_OMITS_DIRECTION = 1 << 4,
};

struct sniffer_origin {
	const char *name;
	const char *method;
	uint32_t omissions;
	char addresses[1024]; /* with spaces between, as many as fit; a LID is "lid:4" */
};

/* The capture's ports are numbered from 0. */
uint32_t sniffer_ports(const struct sniffer *sniffer);
int sniffer_origin(const struct sniffer *sniffer, uint32_t port, struct sniffer_origin *origin,
		   struct sniffer_message *message);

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

enum sniffer_way {
	SNIFFER_UNKNOWN_WAY, /* the port's address is not known */
	SNIFFER_SENT,
	SNIFFER_RECEIVED,
	SNIFFER_LOOPED,	 /* from the port to itself */
	SNIFFER_FOREIGN, /* between others: virtual functions, or hosts that a switch mirrors */
};

/* By the first port's addresses. The packet is Ethernet, or bare InfiniBand. */
enum sniffer_way sniffer_way(struct sniffer *sniffer, const struct sniffer_packet *packet);

/* The borrowed packets that are still unread. The reader advances `next`. */
struct sniffer_batch {
	struct sniffer_packet *next;
	struct sniffer_packet *end;
	const uint8_t *ports; /* of each packet that was borrowed; NULL if there is one source */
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

/*
 * A reader that is a little faster than the traffic never finds the ring empty, and spins on a few
 * packets at a time. If it is that close behind, this waits a millisecond at most for the adapter's
 * next event, which comes once packets have gathered.
 */
void sniffer_rest(struct sniffer *sniffer);

/* Readable whenever packets wait, borrowed or not, and after the adapter has failed. */
int sniffer_fd(const struct sniffer *sniffer);

/* Statistics, all since the open */

/* In order: a sum is as uncertain as its least certain part. */
enum sniffer_certainty {
	SNIFFER_EXACTLY,
	SNIFFER_AT_MOST, /* the counter is shared with the port's applications */
	SNIFFER_SOME,	 /* no counter covers them all, so the number says only that it is not 0 */
};

struct sniffer_stats {
	uint64_t dropped; /* 0 means that the ring lost nothing */
	enum sniffer_certainty certainty;
	uint64_t too_long;     /* those of them that did not fit a slot */
	uint64_t port_dropped; /* the port's own discards */
	bool port_uncounted;   /* some port's could not be read, or have stopped at their top */
	uint64_t port_packets; /* both directions; counted with statistics_only */
	uint64_t link_changes; /* an adapter's are heard of in sniffer_wait() */
};

void sniffer_stats(struct sniffer *sniffer, struct sniffer_stats *stats);

void sniffer_port_stats(struct sniffer *sniffer, uint32_t port, struct sniffer_stats *stats);

/* One of the first port's hw_counters, or of `ethtool -S` for this member of it; most have one. */
bool sniffer_counter(const struct sniffer *sniffer, uint32_t member, const char *name,
		     uint64_t *value);

/*
 * What the kernel knows of a port. These read nothing that a capture changes, so any thread may
 * call them. They may wait for the firmware.
 */

struct sniffer_counter_visitor {
	bool (*wants)(const char *name);

	/* `value` is NULL if it cannot be read, or has stopped at its top. */
	void (*visit)(const char *name, uint32_t member, const uint64_t *value, void *user);
	void *user;
};

#define SNIFFER_MAX_MEMBERS 8

/* Visits hw_counters, InfiniBand's counters and each member's `ethtool -S`. Returns the members. */
uint32_t sniffer_counters(const struct sniffer *sniffer, uint32_t port,
			  const struct sniffer_counter_visitor *visitor);

#define SNIFFER_EVERY UINT32_MAX

/*
 * In place of a QP's number: those that the kernel's modules have made through rdma_cm, with only
 * `number` and the module that has the connection. This costs no firmware command.
 */
#define SNIFFER_CM_QPS (UINT32_MAX - 1)

struct sniffer_qp {
	uint32_t number;
	bool connected; /* it is RC or UC, so it has the next two */
	uint32_t remote;
	uint32_t receive_psn;
	uint32_t send_psn;
	uint32_t domain; /* its protection domain, unless the kernel owns it */
	int32_t thread;	 /* that created it; 0 if that has exited, or is in another namespace */
	char module[64]; /* empty unless the kernel owns it */
};

typedef void sniffer_qp_visit(const struct sniffer_qp *qp, void *user);
typedef void sniffer_thread_visit(int32_t thread, void *user);

/*
 * Visits one QP if the kernel lists it, or SNIFFER_EVERY one. Each costs an mlx5 a firmware
 * command. Returns false if the kernel does not answer.
 */
bool sniffer_qps(const struct sniffer *sniffer, uint32_t port, uint32_t number,
		 sniffer_qp_visit *visit, void *user);

/* Visits a thread of the process that has this protection domain, or of SNIFFER_EVERY context. */
void sniffer_users(const struct sniffer *sniffer, uint32_t port, uint32_t domain,
		   sniffer_thread_visit *visit, void *user);

/* All of the above, as the one symbol that the library exports. */
/* clang-format off */
#define SNIFFER_FUNCTIONS(X)                                                                       \
	X(list) X(interface) X(survey) X(open) X(close) X(setup) X(ports) X(origin) X(disarm)      \
	X(link) X(set_link) X(hint_filter) X(kept) X(set_direction) X(way) X(batch) X(borrow)      \
	X(visit) X(pending) X(wait) X(wake) X(fd) X(stats) X(port_stats) X(counter)               \
	X(rest) X(counters) X(qps) X(users)
/* clang-format on */

#define SNIFFER_MEMBER(name)                                                                       \
	__typeof__(sniffer_##name) *name; /* NOLINT(bugprone-macro-parentheses) */

struct sniffer_engine {
	const char *version; /* of pcap-rdma; no other's will do */
	SNIFFER_FUNCTIONS(SNIFFER_MEMBER)
};

extern const struct sniffer_engine sniffer_engine __attribute__((visibility("default")));

#endif
