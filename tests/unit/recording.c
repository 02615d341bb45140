// SPDX-License-Identifier: BSD-3-Clause
/* The recorder's watch, and the counters of a live input and of a port that is not captured. */
#include <unistd.h>

#include "capture/recorder/recording.h"
#include "support.h"

struct watcher {
	uint64_t fire_at;
	uint64_t seen;
};

static const char *watch(const struct record *record, struct input *input, void *user)
{
	struct watcher *watcher = user;

	quick_assert(input && record->bytes.captured >= 512, "only %u bytes",
		     record->bytes.captured);
	return ++watcher->seen >= watcher->fire_at ? "a timeout" : NULL;
}

TEST_RUNS(a_watch_sees_past_the_snapshot_and_sets_the_status, 2)
{
	g_autofree char *path = g_build_filename(getenv("SYSFS_PATH"), "recorded", NULL);
	struct watcher watcher = { row ? 30 : 1000, 0 };
	const struct recording recording = {
		.live = { "mlx5_0", .snaplen = 64 },
		.path = path,
		.count = 50,
		.memory = MIN_MEMORY,
		.watch = watch,
		.watch_user = &watcher,
		.before_bytes = MIB,
		.after_count = 5,
		.after_duration = 60 * NS_PER_S,
	};
	g_autofree char *bytes = NULL;
	gsize size;

	emu_add("mlx5_0,burst=100");
	ck_assert(freopen("/dev/null", "w", stderr));
	ck_assert_int_eq(record(&recording), row ? EXIT_FIRED : EXIT_SUCCESS);
	ck_assert_uint_eq(watcher.seen, row ? 35 : 50);
	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	ck_assert_int_eq(!!memmem(bytes, size, "fired here: a timeout", 21), row);
}

static void assert_one_moved(struct counter_set set, const char *name, uint64_t difference)
{
	ck_assert(set.sampled && set.duration && set.count == 1 && set.moved->known);
	ck_assert_str_eq(set.moved->name, name);
	ck_assert_uint_eq(set.moved->difference, difference);
}

TEST(a_live_input_has_its_counters_so_far_and_at_its_end)
{
	struct counter_set so_far = { 0 };
	struct input *input;
	struct batch batch;

	emu_add("mlx5_0,count=hw_counters/roce_adp_retrans:6");
	input = input_from_port(&(struct live_request){ .port = "mlx5_0" }, 0);
	while (!so_far.count && input_read(input, &batch) > READ_END)
		so_far = input_counters(input, 0);
	assert_one_moved(so_far, "roce_adp_retrans", 6);
	counter_set_clear(&so_far);
	assert_one_moved(points_at(input_coverage(input).points, 0)->counters, "roce_adp_retrans",
			 6);
	input_close(input);
}

TEST(a_sampler_alone_opens_no_adapter)
{
	struct emu_device *device = emu_add("mlx5_0");
	struct sniffer_message message = { 0 };
	struct sampler *sampler = sampler_open("rdma:mlx5_0", &message);
	struct counter_set totals;

	emu_write("emulator/ethtool/ens0", "rx_discards_phy 80");
	sampler_refresh(sampler);
	totals = sampler_totals(sampler, sampler_port_named(sampler, "rdma:mlx5_0"));
	assert_one_moved(totals, "rx_discards_phy", 3);
	ck_assert_uint_eq(sampler_drops(sampler, 0).port.value, 3);
	ck_assert_uint_eq(emu_census(device).contexts, 0);
	counter_set_clear(&totals);
	sampler_close(sampler);
	ck_assert(!sampler_open("rdma:mlx5_9", &message));
}
