// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/watch/feed.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "common/say.h"
#include "common/thread.h"

struct feed {
	struct input *input;
	pthread_t thread;
	int ready; /* counts the scenes in the queue */
	GAsyncQueue *scenes;
	bool awaited;	     /* the asker's own */
	struct drops *drops; /* of each port; the asker's, except while `asked` */
	atomic_bool asked;
	atomic_bool stopped;
	struct scene *_Atomic last;
	struct coverage coverage; /* at the end */
};

static struct scene *make_scene(const struct feed *feed, struct analysis *analysis,
				const struct coverage *coverage)
{
	const uint64_t elapsed = now_ns(CLOCK_MONOTONIC) - input_live(feed->input)->began;
	struct snapshot snapshot;
	struct verdict verdict;
	struct scene *scene;

	analysis_snapshot(analysis, coverage, &snapshot);
	verdict_make(&verdict, &snapshot);
	scene = scene_new(&snapshot, &verdict, elapsed);
	verdict_free(&verdict);
	snapshot_free(&snapshot);
	return scene;
}

static void hand_over(struct feed *feed, struct scene *scene)
{
	g_async_queue_push(feed->scenes, scene);
	eventfd_write(feed->ready, 1);
}

static void answer(struct feed *feed, struct analysis *analysis)
{
	const struct coverage coverage = input_coverage_so_far(feed->input, feed->drops);

	feed->asked = false;
	hand_over(feed, make_scene(feed, analysis, &coverage));
}

static void *run(void *argument)
{
	struct feed *feed = argument;
	struct analysis *analysis =
		analysis_new((struct analysis_options){ .threaded = true, .forgets = true });
	struct batch batch;

	while (input_read(feed->input, &batch) > READ_END) {
		analysis_take(analysis, batch.records, batch.count);
		analysis_learn_owners(analysis, feed->input);
		if (feed->asked)
			answer(feed, analysis);
		if (feed->stopped)
			input_stop(feed->input);
	}
	analysis_learn_owners(analysis, feed->input);
	feed->coverage = input_coverage(feed->input);
	feed->last = make_scene(feed, analysis, &feed->coverage);
	hand_over(feed, feed->last);
	analysis_free(analysis);
	return NULL;
}

static void free_scene(void *scene)
{
	scene_free(scene);
}

struct feed *feed_start(struct input *input)
{
	struct feed *feed = g_new0(struct feed, 1);

	feed->input = input;
	feed->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (feed->ready < 0)
		die("cannot create an event descriptor: %s", strerror(errno));
	feed->scenes = g_async_queue_new_full(free_scene);
	feed->drops = g_new0(struct drops, input_points(input)->all->len);
	feed->thread = thread_start(run, feed);
	return feed;
}

void feed_ask(struct feed *feed)
{
	if (feed->awaited)
		return;
	for (uint32_t i = 0; i < input_points(feed->input)->all->len; i++)
		feed->drops[i] = input_drops(feed->input, i);
	feed->awaited = true;
	feed->asked = true;
}

int feed_fd(const struct feed *feed)
{
	return feed->ready;
}

struct scene *feed_take(struct feed *feed, bool *last)
{
	struct scene *scene;
	eventfd_t one;

	if (eventfd_read(feed->ready, &one))
		return NULL;
	scene = g_async_queue_pop(feed->scenes);
	feed->awaited = false;
	*last = scene == feed->last;
	return scene;
}

struct coverage feed_stop(struct feed *feed)
{
	struct coverage coverage;

	feed->stopped = true;
	pthread_join(feed->thread, NULL);
	coverage = feed->coverage;
	g_async_queue_unref(feed->scenes);
	close(feed->ready);
	g_free(feed->drops);
	g_free(feed);
	return coverage;
}
