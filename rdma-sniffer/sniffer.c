// SPDX-License-Identifier: BSD-3-Clause
/* A capture's life, its batch and its descriptor. */
#include "sniffer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "environment.h"
#include "message.h"
#include "source.h"

/* A fork leaves the ring behind and zeroes this, so a child finds no pointer into it. */
struct lent {
	struct sniffer_batch batch;
	bool owner;
	struct sniffer_packet packets[SNIFFER_BATCH];
};

struct sniffer {
	struct lent *lent;
	struct source source;
	int epoll;
	int flag; /* an eventfd for wakes, and for packets that the adapter does not signal */
	bool flagged;
};

static int watch(struct sniffer *sniffer, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(sniffer->epoll, EPOLL_CTL_ADD, fd, &event);
}

static int open_descriptor(struct sniffer *sniffer)
{
	int fds[SOURCE_FDS];

	sniffer->epoll = epoll_create1(EPOLL_CLOEXEC);
	sniffer->flag = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (sniffer->epoll < 0 || sniffer->flag < 0 || watch(sniffer, sniffer->flag))
		return -1;
	source_fds(&sniffer->source, fds);
	for (size_t i = 0; i < SOURCE_FDS; i++)
		if (fds[i] >= 0 && watch(sniffer, fds[i]))
			return -1;
	return 0;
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
	struct sniffer *sniffer;
	struct name name;
	struct port port;

	message->text[0] = '\0';
	if (name_parse(text, &name, message) || environment_check(message) ||
	    port_find(&name.port, &port, message))
		return NULL;
	sniffer = allocate();
	if (!sniffer) {
		fail(message, "%s: cannot allocate memory: %m", port.name);
		return NULL;
	}
	sniffer->source.port = port;
	if (source_open(&sniffer->source, &name, config, message))
		goto close;
	if (open_descriptor(sniffer)) {
		fail(message, "%s: cannot create a descriptor: %m; raise ulimit -n", port.name);
		goto close;
	}
	return sniffer;
close:
	sniffer_close(sniffer);
	return NULL;
}

void sniffer_close(struct sniffer *sniffer)
{
	if (sniffer->lent->owner)
		source_close(&sniffer->source);
	else
		source_abandon(&sniffer->source);
	if (sniffer->flag >= 0)
		close(sniffer->flag);
	if (sniffer->epoll >= 0)
		close(sniffer->epoll);
	munmap(sniffer->lent, sizeof(*sniffer->lent));
	free(sniffer);
}

uint32_t sniffer_kept(const struct sniffer *sniffer)
{
	const struct ring *ring = sniffer->source.ring;

	return ring && ring->null_mr ? ring->slot_bytes : UINT32_MAX;
}

int sniffer_set_direction(struct sniffer *sniffer, enum sniffer_direction direction,
			  struct sniffer_message *message)
{
	struct source *source = &sniffer->source;

	if (direction_set(&source->direction, direction, &source->port, message))
		return -1;
	direction_select(&source->direction, &sniffer->lent->batch);
	return 0;
}

struct sniffer_batch *sniffer_batch(struct sniffer *sniffer)
{
	return &sniffer->lent->batch;
}

int sniffer_borrow(struct sniffer *sniffer, struct sniffer_message *message)
{
	struct lent *lent = sniffer->lent;

	if (!lent->owner)
		return fail(message, "%s was opened before a fork; open it again in this process",
			    sniffer->source.port.name);
	lent->batch.next = lent->packets;
	return source_borrow(&sniffer->source, &lent->batch, message);
}

static void lower_flag(struct sniffer *sniffer)
{
	eventfd_t unused;

	eventfd_read(sniffer->flag, &unused);
	sniffer->flagged = false;
}

bool sniffer_pending(struct sniffer *sniffer)
{
	enum source_state state;

	if (!sniffer->lent->owner)
		return true;
	state = source_poll(&sniffer->source);
	if (state == SOURCE_UNSIGNALLED && !sniffer->flagged) {
		sniffer_wake(sniffer);
		sniffer->flagged = true;
	} else if (state == SOURCE_IDLE && sniffer->flagged) {
		lower_flag(sniffer);
	}
	return state != SOURCE_IDLE;
}

bool sniffer_wait(struct sniffer *sniffer, int timeout_ms)
{
	struct epoll_event events[SOURCE_FDS + 1];
	const int count = epoll_wait(sniffer->epoll, events, ARRAY_SIZE(events), timeout_ms);

	for (int i = 0; i < count; i++)
		if (events[i].data.fd == sniffer->flag)
			lower_flag(sniffer);
		else
			source_woken(&sniffer->source, events[i].data.fd);
	return sniffer_pending(sniffer);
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

	*stats = (struct sniffer_stats){ 0 };
	if (sniffer->lent->owner)
		source_stats(&sniffer->source, stats);
	errno = saved;
}
