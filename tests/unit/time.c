// SPDX-License-Identifier: BSD-3-Clause
/* Time stamps. */
#include "support.h"

#define TOLERANCE (30 * NS_PER_US)

struct window {
	uint64_t from;
	uint64_t to;
};

static struct capture start_timed(const char *spec, const char *name, int type)
{
	struct capture capture = prepare(spec, name);

	ck_assert_int_eq(pcap_set_tstamp_precision(capture.pcap, PCAP_TSTAMP_PRECISION_NANO), 0);
	if (type >= 0)
		ck_assert_int_eq(pcap_set_tstamp_type(capture.pcap, type), 0);
	activate(&capture);
	return capture;
}

static struct window send_one(const struct capture *capture)
{
	struct window window = { .from = now_ns(CLOCK_REALTIME) };

	emu_generate(capture->device, 1, 100, false);
	window.to = now_ns(CLOCK_REALTIME);
	return window;
}

static uint64_t read_time(struct capture *capture)
{
	quick_assert(dispatch(capture, 1) == 1, "no packet");
	return (uint64_t)capture->header.ts.tv_sec * NS_PER_S +
	       (uint64_t)capture->header.ts.tv_usec;
}

static void assert_within(uint64_t time, struct window window)
{
	quick_assert(time + TOLERANCE >= window.from && time <= window.to + TOLERANCE,
		     "the stamp is %jd ns from the packet", (intmax_t)(time - window.from));
}

static const struct setup drifting[] = {
	{ "mlx5_0,passive,drift=100", "rdma:mlx5_0" },
	{ "mlx5_0,passive,drift=-100", "rdma:mlx5_0,ring=verbs" },
	{ "mlx5_0,passive,drift=50", "rdma:mlx5_0,ring=striding" },
	/* Pages of 64 KiB, with a PTP clock that is steered or runs free. */
	{ "mlx5_0,passive,drift=100,no-clock", "rdma:mlx5_0" },
	{ "mlx5_0,passive,drift=-100,no-clock,free-ptp,cycles=0x7fffffff00000000",
	  "rdma:mlx5_0,ring=striding" },
	{ "mlx5_0,passive,drift=70,no-clock,ib", "rdma:mlx5_0" },
	/* Real time, where the page may have parted from the PTP clock. */
	{ "mlx5_0,passive,drift=100,free-ptp,real-time", "rdma:mlx5_0" },
	{ "mlx5_0,passive,drift=-60,free-ptp,real-time,ib", "rdma:mlx5_0" },
	{ "mlx5_0,passive,no-clock,real-time=both,phase=5000000", "rdma:mlx5_0,ring=striding" },
	{ "mlx5_0,passive,no-clock,real-time=both,phase=5000000,ib", "rdma:mlx5_0" },
	{ "mlx5_0,passive,no-clock,real-time=both,old-kernel", "rdma:mlx5_0" },
	/* Its 48-bit counter wraps in ten seconds. */
	{ "mlx4_0,passive,drift=-80,cycles=0xffff00000000", "rdma:mlx4_0" },
};

TEST_EACH(packets_that_waited_a_minute_keep_their_time, drifting)
{
	struct capture capture = start_timed(drifting[row].spec, drifting[row].name, -1);
	struct window sent[600];

	for (int minute = 0; minute < 3; minute++) {
		for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
			sent[i] = send_one(&capture);
			skip_time(100 * NS_PER_MS);
		}
		for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
			assert_within(read_time(&capture), sent[i]);
			skip_time(10 * NS_PER_MS);
		}
	}
	pcap_close(capture.pcap);
}

TEST_EACH(time_is_right_after_days_of_silence, drifting)
{
	struct capture capture = start_timed(drifting[row].spec, drifting[row].name, -1);

	for (uint64_t days = 1; days < 20; days += 2) {
		struct window sent;

		skip_time(days * 86400 * NS_PER_S);
		sent = send_one(&capture);
		assert_within(read_time(&capture), sent);
	}
	restore_time(); /* Check cannot report a test that long */
	pcap_close(capture.pcap);
}

TEST_EACH(time_never_runs_backwards_and_is_sampled_sparingly, drifting)
{
	struct capture capture = start_timed(drifting[row].spec, drifting[row].name, -1);
	const uint64_t began = now_ns(CLOCK_MONOTONIC);
	uint64_t last = 0;

	while (now_ns(CLOCK_MONOTONIC) - began < 3 * NS_PER_S) {
		const struct window sent = send_one(&capture);
		const uint64_t time = read_time(&capture);

		assert_within(time, sent);
		quick_assert(time > last, "time went back by %ju ns", (uintmax_t)(last - time));
		last = time;
		skip_time(random_below(20000));
	}
	/* A sample that was disturbed is repeated. */
	ck_assert_uint_le(emu_census(capture.device).clock_reads, 2 + 3 * 10 + 15);
	pcap_close(capture.pcap);
}

TEST_EACH(a_step_of_the_system_clock_or_the_ptp_clock_is_followed, drifting)
{
	struct capture capture =
		start_timed(drifting[row].spec, drifting[row].name, PCAP_TSTAMP_ADAPTER);

	for (int64_t step = -3600; step <= 3600; step += 2400) {
		struct window sent;

		step_system_clock(step * (int64_t)NS_PER_S);
		emu_step_ptp(capture.device, step / 100 * (int64_t)NS_PER_S);
		skip_time(101 * NS_PER_MS);
		sent = send_one(&capture);
		assert_within(read_time(&capture), sent);
	}
	pcap_close(capture.pcap);
}

static const struct {
	const char *spec;
	uint64_t ahead;
} ptp_clocks[] = {
	{ "mlx5_0,passive,drift=90", 37 * NS_PER_S },
	{ "mlx5_0,passive,drift=90,no-clock,no-ptp", 37 * NS_PER_S },
	{ "mlx5_0,passive,real-time,no-ptp", 37 * NS_PER_S },
	{ "mlx5_0,passive,real-time=both,phase=5000000", 37005 * NS_PER_MS },
};

TEST_EACH(unsynced_time_is_the_ptp_clock, ptp_clocks)
{
	struct capture capture =
		start_timed(ptp_clocks[row].spec, "rdma:mlx5_0", PCAP_TSTAMP_ADAPTER_UNSYNCED);
	struct window sent[60];

	for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
		sent[i] = send_one(&capture);
		skip_time(NS_PER_S);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sent); i++)
		assert_within(read_time(&capture) - ptp_clocks[row].ahead, sent[i]);
	pcap_close(capture.pcap);
}

TEST(unsynced_time_without_ptp_runs_free_from_the_open)
{
	struct capture capture = start_timed("mlx4_0,passive,drift=100", "rdma:mlx4_0",
					     PCAP_TSTAMP_ADAPTER_UNSYNCED);
	struct window sent;

	skip_time(100 * NS_PER_S);
	sent = send_one(&capture);
	sent.to += 200 * NS_PER_US; /* the drift while the capture was opening */
	assert_within(read_time(&capture) - 10 * NS_PER_MS, sent);
	pcap_close(capture.pcap);
}

static const struct {
	const char *spec;
	const char *name;
	int type;
} on_the_host[] = {
	{ "mlx5_0,passive", "rdma:mlx5_0", PCAP_TSTAMP_HOST },
	{ "mlx5_0,passive,no-clock,no-ptp", "rdma:mlx5_0", -1 },
	{ "mlx5_0,passive,real-time,container", "rdma:mlx5_0", -1 },
	{ "mlx5_0,passive,no-clock", "rdma:mlx5_0,ring=verbs", -1 },
	{ "mlx5_0,passive,real-time", "rdma:mlx5_0,ring=verbs", -1 },
	{ "mlx4_0,passive,no-clock", "rdma:mlx4_0", -1 },
	{ "mlx4_0,passive,no-stamps", "rdma:mlx4_0", -1 },
};

TEST_EACH(host_time_is_the_time_of_the_read, on_the_host)
{
	struct capture capture =
		start_timed(on_the_host[row].spec, on_the_host[row].name, on_the_host[row].type);
	struct window read;
	uint64_t time;

	send_one(&capture);
	skip_time(NS_PER_S);
	read.from = now_ns(CLOCK_REALTIME);
	time = read_time(&capture);
	read.to = now_ns(CLOCK_REALTIME);
	assert_within(time, read);
	pcap_close(capture.pcap);
}

TEST(asking_for_a_clock_that_is_missing_warns)
{
	struct capture capture = prepare("mlx5_0,passive,no-clock,no-ptp", "rdma:mlx5_0");

	pcap_set_tstamp_type(capture.pcap, PCAP_TSTAMP_ADAPTER);
	ck_assert_int_eq(pcap_activate(capture.pcap), PCAP_WARNING);
	assert_contains(pcap_geterr(capture.pcap), "times are the host's");
	pcap_close(capture.pcap);
}

TEST(microseconds_are_the_default_and_survive_an_unplug)
{
	struct capture capture = start("mlx5_0,passive", "rdma:mlx5_0");
	struct window sent;

	skip_time(5 * NS_PER_S);
	sent = send_one(&capture);
	emu_unplug(capture.device);
	ck_assert_int_eq(dispatch(&capture, 1), 1);
	assert_within((uint64_t)capture.header.ts.tv_sec * NS_PER_S +
			      (uint64_t)capture.header.ts.tv_usec * NS_PER_US,
		      sent);
	pcap_close(capture.pcap);
}
