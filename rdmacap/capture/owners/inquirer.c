// SPDX-License-Identifier: BSD-3-Clause
#include "capture/owners/inquirer.h"

#include <glib.h>

#include "common/thread.h"

#define QUERY_NS (2 * NS_PER_MS) /* for each QP that the kernel is asked about */
#define BURST 256U
#define LISTING_NS (100 * NS_PER_MS) /* at least, from one listing to the next */
#define EXPIRY_NS (2 * NS_PER_S)

/* A response names the sender's own QP, which spares a listing. This is the time allowed for it. */
#define RESPONSE_NS (20 * NS_PER_MS)

struct inquirer {
	const struct sniffer_engine *engine;
	struct sniffer *sniffer;
	pthread_t thread;
	GAsyncQueue *answers;
	atomic_uint answer_count; /* spares the reader the queue's lock */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	GQueue local;
	GQueue remote;
	bool stopping;

	/* The thread's own. */
	struct kernel *kernel;
	GQueue unmatched; /* they wait for a listing */
	uint64_t query_at;
	uint64_t list_at;
};

void question_free(void *question)
{
	g_free(((struct question *)question)->text);
	g_free(question);
}

static void answer(struct inquirer *inquirer, struct question *question)
{
	g_async_queue_push(inquirer->answers, question);
	inquirer->answer_count++;
	inquirer->engine->wake(inquirer->sniffer);
}

static bool expire(struct inquirer *inquirer, struct question *question, uint64_t now)
{
	if (now < question->asked + EXPIRY_NS)
		return false;
	question->expired = true;
	answer(inquirer, question);
	return true;
}

static void look_up(struct inquirer *inquirer, struct question *question, uint64_t now)
{
	const uint64_t before = kernel_queries(inquirer->kernel);

	if (expire(inquirer, question, now))
		return;
	if (kernel_look_up(inquirer->kernel, question))
		answer(inquirer, question);
	else
		g_queue_push_tail(&inquirer->unmatched, question);
	inquirer->query_at = MAX(inquirer->query_at, now - MIN(now, BURST * QUERY_NS)) +
			     (kernel_queries(inquirer->kernel) - before) * QUERY_NS;
}

/* One listing of each port serves all who wait, and is paid for by the wait before the next. */
static void search(struct inquirer *inquirer, uint64_t now)
{
	const uint64_t before = kernel_queries(inquirer->kernel);

	for (struct question *question; (question = g_queue_pop_head(&inquirer->unmatched));)
		if (!expire(inquirer, question, now)) {
			kernel_search(inquirer->kernel, question);
			answer(inquirer, question);
		}
	kernel_forget_listings(inquirer->kernel);
	inquirer->list_at = now_ns(CLOCK_MONOTONIC) +
			    MAX(LISTING_NS, (kernel_queries(inquirer->kernel) - before) * QUERY_NS);
}

static uint64_t due_time(GQueue *queue, uint64_t delay)
{
	const struct question *first = g_queue_peek_head(queue);

	return first ? first->asked + delay : UINT64_MAX;
}

/* With the lock held, which it lets go of while it waits or works. */
static void take_turn(struct inquirer *inquirer)
{
	const uint64_t local = due_time(&inquirer->local, 0);
	const uint64_t remote = due_time(&inquirer->remote, RESPONSE_NS);
	const uint64_t query_at = MAX(MIN(local, remote), inquirer->query_at);
	const uint64_t list_at = inquirer->unmatched.length ? inquirer->list_at : UINT64_MAX;
	const uint64_t now = now_ns(CLOCK_MONOTONIC);
	struct question *question = NULL;

	if (now < MIN(query_at, list_at)) {
		condition_wait(&inquirer->changed, &inquirer->lock, MIN(query_at, list_at));
		return;
	}
	if (query_at <= list_at)
		question = g_queue_pop_head(local <= remote ? &inquirer->local : &inquirer->remote);
	pthread_mutex_unlock(&inquirer->lock);
	if (question)
		look_up(inquirer, question, now);
	else
		search(inquirer, now);
	pthread_mutex_lock(&inquirer->lock);
}

static void *run(void *argument)
{
	struct inquirer *inquirer = argument;

	pthread_mutex_lock(&inquirer->lock);
	while (!inquirer->stopping)
		take_turn(inquirer);
	pthread_mutex_unlock(&inquirer->lock);
	return NULL;
}

struct inquirer *inquirer_start(const struct sniffer_engine *engine, struct sniffer *sniffer)
{
	struct inquirer *inquirer = g_new0(struct inquirer, 1);

	inquirer->engine = engine;
	inquirer->sniffer = sniffer;
	inquirer->answers = g_async_queue_new_full(question_free);
	inquirer->kernel = kernel_open(engine, sniffer);
	pthread_mutex_init(&inquirer->lock, NULL);
	condition_start(&inquirer->changed);
	inquirer->thread = thread_start(run, inquirer);
	return inquirer;
}

void inquirer_stop(struct inquirer *inquirer)
{
	pthread_mutex_lock(&inquirer->lock);
	inquirer->stopping = true;
	pthread_cond_signal(&inquirer->changed);
	pthread_mutex_unlock(&inquirer->lock);
	pthread_join(inquirer->thread, NULL);
	g_list_free_full(inquirer->local.head, question_free);
	g_list_free_full(inquirer->remote.head, question_free);
	g_list_free_full(inquirer->unmatched.head, question_free);
	g_async_queue_unref(inquirer->answers);
	kernel_close(inquirer->kernel);
	pthread_cond_destroy(&inquirer->changed);
	pthread_mutex_destroy(&inquirer->lock);
	g_free(inquirer);
}

void inquirer_ask(struct inquirer *inquirer, const struct question *question)
{
	struct question *copy = g_new(struct question, 1);

	*copy = *question;
	copy->asked = now_ns(CLOCK_MONOTONIC);
	copy->asked_since_boot = now_ns(CLOCK_BOOTTIME);
	pthread_mutex_lock(&inquirer->lock);
	g_queue_push_tail(copy->is_remote ? &inquirer->remote : &inquirer->local, copy);
	pthread_cond_signal(&inquirer->changed);
	pthread_mutex_unlock(&inquirer->lock);
}

struct question *inquirer_answer(struct inquirer *inquirer, uint64_t patience_ns)
{
	struct question *question;

	if (!patience_ns && !inquirer->answer_count)
		return NULL;
	question = g_async_queue_timeout_pop(inquirer->answers, patience_ns / NS_PER_US);
	if (question)
		inquirer->answer_count--;
	return question;
}
