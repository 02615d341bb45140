// SPDX-License-Identifier: BSD-3-Clause
/* A capture's life, its batch and its descriptor. */
#include "sniffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"
#include "host/netlink.h"
#include "source/merge.h"
#include "source/origin.h"

/* In an epoll event, in place of a source's and a descriptor's index. */
#define FLAG_EVENT UINT32_MAX
#define TIMER_EVENT (UINT32_MAX - 1)

/* No event is promised for the packets that came just before a rest. */
#define LONGEST_REST_MS 1

/* A fork leaves the ring behind and zeroes this, so a child finds no pointer into it. */
struct lent {
	struct sniffer_batch batch;
	bool owner;
	struct sniffer_packet packets[SNIFFER_BATCH];
};

struct sniffer {
	struct lent *lent;
	struct sources sources;
	struct merge *merge; /* NULL for one source */
	uint64_t discarded;
	int epoll;
	int flag; /* an eventfd for wakes, and for packets that no other descriptor stands for */
	bool flagged;
	bool asked_for_addresses;
	bool has_addresses;
};

#define EACH_SOURCE(source, sniffer)                                                               \
	for (struct source *const *each = (sniffer)->sources.all, *(source);                       \
	     each < (sniffer)->sources.all + (sniffer)->sources.count && ((source) = *each);       \
	     each++)

static int watch(struct sniffer *sniffer, int fd, uint32_t events, uint32_t tag)
{
	return epoll_ctl(sniffer->epoll, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ events, { .u32 = tag } });
}

static int open_descriptor(struct sniffer *sniffer)
{
	/* A source that the merge holds back stays readable, and must not keep waking the reader.
	 */
	const uint32_t events = sniffer->sources.count > 1 ? EPOLLIN | EPOLLET : EPOLLIN;

	sniffer->epoll = epoll_create1(EPOLL_CLOEXEC);
	sniffer->flag = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (sniffer->epoll < 0 || sniffer->flag < 0 ||
	    watch(sniffer, sniffer->flag, EPOLLIN, FLAG_EVENT))
		return -1;
	for (uint32_t i = 0; i < sniffer->sources.count * SOURCE_FDS; i++) {
		const int fd = sniffer->sources.all[i / SOURCE_FDS]->fds[i % SOURCE_FDS];

		if (fd >= 0 && watch(sniffer, fd, events, i))
			return -1;
	}
	if (sniffer->sources.count == 1)
		return 0;
	sniffer->merge = merge_create(&sniffer->sources);
	return sniffer->merge ? watch(sniffer, merge_fd(sniffer->merge), events, TIMER_EVENT) : -1;
}

static struct sniffer *allocate(void)
{
	struct sniffer *sniffer = calloc(1, sizeof(*sniffer));
	struct lent *lent = mmap(NULL, sizeof(*lent), PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (sniffer && lent != MAP_FAILED && !madvise(lent, sizeof(*lent), MADV_WIPEONFORK)) {
		lent->owner = true;
		sniffer->lent = lent;
		sniffer->epoll = sniffer->flag = -1;
		return sniffer;
	}
	if (lent != MAP_FAILED)
		munmap(lent, sizeof(*lent));
	free(sniffer);
	return NULL;
}

struct sniffer *sniffer_open(const char *text, const struct sniffer_config *config,
			     struct sniffer_message *message)
{
	struct sniffer *sniffer = allocate();
	int result = sniffer ? sources_open(&sniffer->sources, text, config, message) : -1;

	if (!sniffer || (!result && open_descriptor(sniffer)))
		result = fail_if_exhausted(errno, message)
				 ?: fail(message,
					 "cannot prepare to wait for packets: %s; this needs Linux "
					 "4.14 or later",
					 strerror(errno));
	if (!result)
		return sniffer;
	if (sniffer)
		sniffer_close(sniffer, &(struct sniffer_message){ 0 });
	return NULL;
}

int sniffer_close(struct sniffer *sniffer, struct sniffer_message *message)
{
	int result = 0;

	EACH_SOURCE(source, sniffer)
		result |= source_close(source, !sniffer->lent->owner, message);
	if (sniffer->merge)
		merge_free(sniffer->merge);
	if (sniffer->flag >= 0)
		close(sniffer->flag);
	if (sniffer->epoll >= 0)
		close(sniffer->epoll);
	munmap(sniffer->lent, sizeof(*sniffer->lent));
	free(sniffer);
	return result;
}

struct sniffer_setup sniffer_setup(const struct sniffer *sniffer)
{
	const struct source *first = sniffer->sources.all[0];
	struct sniffer_setup setup = { "netdev", "kernel", "kernel", false };

	if (first->ops->describe)
		first->ops->describe(first, &setup);
	return setup;
}

uint32_t sniffer_ports(const struct sniffer *sniffer)
{
	return sniffer->sources.all[sniffer->sources.count - 1]->port_index + 1U;
}

static const struct source *first_source_of(const struct sniffer *sniffer, uint32_t port)
{
	struct source *const *first = sniffer->sources.all;

	while ((*first)->port_index != port)
		first++;
	return *first;
}

int sniffer_origin(const struct sniffer *sniffer, uint32_t port, struct sniffer_origin *origin,
		   struct sniffer_message *message)
{
	return origin_describe(first_source_of(sniffer, port), origin, message);
}

uint32_t sniffer_counters(const struct sniffer *sniffer, uint32_t port,
			  const struct sniffer_counter_visitor *visitor)
{
	return counters_visit(&first_source_of(sniffer, port)->port, visitor);
}

bool sniffer_qps(const struct sniffer *sniffer, uint32_t port, uint32_t number,
		 sniffer_qp_visit *visit, void *user)
{
	return !netlink_each_qp(&first_source_of(sniffer, port)->port, number, visit, user);
}

void sniffer_users(const struct sniffer *sniffer, uint32_t port, uint32_t domain,
		   sniffer_thread_visit *visit, void *user)
{
	netlink_each_user(&first_source_of(sniffer, port)->port, domain, visit, user);
}

enum sniffer_way sniffer_way(struct sniffer *sniffer, const struct sniffer_packet *packet)
{
	struct source *first = sniffer->sources.all[0];

	if (!sniffer->asked_for_addresses)
		sniffer->has_addresses = !direction_learn(&first->direction, &first->port,
							  &(struct sniffer_message){ 0 });
	sniffer->asked_for_addresses = true;
	return sniffer->has_addresses ? direction_of(&first->direction, packet)
				      : SNIFFER_UNKNOWN_WAY;
}

bool sniffer_counter(const struct sniffer *sniffer, uint32_t member, const char *name,
		     uint64_t *value)
{
	return counters_read_named(&sniffer->sources.all[0]->port, member, name, value);
}

enum sniffer_link sniffer_link(const struct sniffer *sniffer)
{
	return sniffer->sources.all[0]->link;
}

void sniffer_set_link(struct sniffer *sniffer, enum sniffer_link link)
{
	struct sniffer_batch *batch = &sniffer->lent->batch;

	if (link == sniffer_link(sniffer))
		return;
	sniffer->discarded += (uint64_t)(batch->end - batch->next) +
			      (sniffer->merge ? merge_discard(sniffer->merge) : 0);
	batch->next = batch->end;
	EACH_SOURCE(source, sniffer)
		source->link = link;
}

void sniffer_hint_filter(struct sniffer *sniffer, const void *instructions, uint32_t count)
{
	EACH_SOURCE(source, sniffer)
		if (source->ops->hint_filter && sniffer->lent->owner)
			source->ops->hint_filter(source, instructions, count);
}

uint32_t sniffer_kept(const struct sniffer *sniffer)
{
	uint32_t kept = UINT32_MAX;

	EACH_SOURCE(source, sniffer)
		if (source->kept != UINT32_MAX)
			kept = MIN(kept, source->kept - view_overhead(source->decap,
								      source->port.infiniband));
	return kept;
}

int sniffer_set_direction(struct sniffer *sniffer, enum sniffer_direction direction,
			  struct sniffer_message *message)
{
	/* Every port must know its address before any is changed. */
	EACH_SOURCE(source, sniffer)
		if (direction != SNIFFER_BOTH &&
		    direction_learn(&source->direction, &source->port, message))
			return -1;
	EACH_SOURCE(source, sniffer)
		source->direction.wanted = direction;
	return 0;
}

struct sniffer_batch *sniffer_batch(struct sniffer *sniffer)
{
	return &sniffer->lent->batch;
}

static void raise_flag(struct sniffer *sniffer)
{
	if (!sniffer->flagged)
		sniffer_wake(sniffer);
	sniffer->flagged = true;
}

static void lower_flag(struct sniffer *sniffer)
{
	eventfd_t unused;

	eventfd_read(sniffer->flag, &unused);
	sniffer->flagged = false;
}

bool sniffer_visit(struct sniffer *sniffer, struct sniffer_visitor *visitor)
{
	struct source *first = sniffer->sources.all[0];

	return first->ops->visit && !sniffer->merge && sniffer->lent->owner && !first->decap &&
	       first->direction.wanted == SNIFFER_BOTH && !source_has_failed(first) &&
	       first->ops->visit(first, visitor);
}

int sniffer_borrow(struct sniffer *sniffer, struct sniffer_message *message)
{
	struct source *first = sniffer->sources.all[0];
	struct sniffer_batch *batch = &sniffer->lent->batch;
	int result;

	if (!sniffer->lent->owner)
		return fail(message, "%s was opened before a fork; open it again in this process",
			    first->port.name);
	batch->next = sniffer->lent->packets;
	result = sniffer->merge ? merge_borrow(sniffer->merge, batch, message)
				: source_borrow(first, batch, message);
	if ((sniffer->merge || first->copies) && batch->next < batch->end)
		raise_flag(sniffer);
	return result;
}

bool sniffer_pending(struct sniffer *sniffer)
{
	enum source_state state;

	if (!sniffer->lent->owner)
		return true;
	state = sniffer->merge ? merge_poll(sniffer->merge) : source_poll(sniffer->sources.all[0]);
	if (state == SOURCE_UNSIGNALLED)
		raise_flag(sniffer);
	else if (state == SOURCE_IDLE && sniffer->flagged)
		lower_flag(sniffer);
	return state != SOURCE_IDLE;
}

bool sniffer_wait(struct sniffer *sniffer, int timeout_ms)
{
	struct epoll_event events[MAX_SOURCES * SOURCE_FDS + 2];
	const int count = epoll_wait(sniffer->epoll, events, ARRAY_SIZE(events), timeout_ms);
	bool due = false;

	for (int i = 0; i < count; i++) {
		const uint32_t tag = events[i].data.u32;

		if (tag == FLAG_EVENT)
			lower_flag(sniffer);
		else if (tag == TIMER_EVENT)
			due = true;
		else
			source_woken(sniffer->sources.all[tag / SOURCE_FDS], tag % SOURCE_FDS);
	}
	return due || sniffer_pending(sniffer);
}

void sniffer_rest(struct sniffer *sniffer)
{
	struct source *first = sniffer->sources.all[0];

	if (sniffer->merge || !first->ops->rest || !first->ops->rest(first))
		return;
	if (sniffer->flagged)
		lower_flag(sniffer);
	sniffer_wait(sniffer, LONGEST_REST_MS);
}

void sniffer_wake(struct sniffer *sniffer)
{
	const int saved = errno;

	eventfd_write(sniffer->flag, 1);
	errno = saved;
}

int sniffer_fd(const struct sniffer *sniffer)
{
	return sniffer->epoll;
}

void sniffer_stats(struct sniffer *sniffer, struct sniffer_stats *stats)
{
	const int saved = errno;

	*stats = (struct sniffer_stats){ .dropped = sniffer->discarded };
	EACH_SOURCE(source, sniffer)
		if (sniffer->lent->owner)
			source_stats(source, stats);
	errno = saved;
}

void sniffer_port_stats(struct sniffer *sniffer, uint32_t port, struct sniffer_stats *stats)
{
	*stats = (struct sniffer_stats){ 0 };
	EACH_SOURCE(source, sniffer)
		if (source->port_index == port)
			source_stats(source, stats);
}
