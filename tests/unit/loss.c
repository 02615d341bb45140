// SPDX-License-Identifier: BSD-3-Clause
/* Promise 2, and what happens when the adapter fails. */
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

static bool has_counter(int row)
{
	return strstr(setups[row].spec, "mlx5");
}

TEST_EACH(a_burst_is_kept_and_the_drops_of_others_are_not_ours, setups)
{
	struct capture capture = start_setup(row, ",passive", "");

	emu_foreign_drops(capture.device, 999);
	emu_generate(capture.device, 10, 4170, false);
	ck_assert_int_eq(dispatch(&capture, 1), 1);
	emu_generate(capture.device, 8192, 9000, false);
	skip_time(NS_PER_S);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 0);
	ck_assert_uint_eq(drain(&capture), 9 + 8192);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 0);
	pcap_close(capture.pcap);
}

TEST(a_striding_gigabyte_keeps_800000_packets)
{
	struct capture capture = start("mlx5_0,passive", "rdma:mlx5_0,ring=striding,buffer=1G");

	ck_assert(emu_census(capture.device).striding);
	ck_assert_uint_eq(emu_census(capture.device).registered, 1024 * MIB);
	emu_generate(capture.device, 800000, 1100, false);
	ck_assert_uint_eq(drain(&capture), 800000);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 0);
	pcap_close(capture.pcap);
}

/* The counter wraps on the way, and the kernel still has its first value cached. */
TEST_EACH(captured_and_dropped_add_up_to_offered, setups)
{
	struct capture capture = start_setup(row, ",passive,drops=0xffffff00", ",buffer=2M");
	uint32_t before_reading;

	emu_generate(capture.device, 10000, 64, false);
	before_reading = stats_of(&capture).ps_drop;
	drain(&capture);
	ck_assert_uint_eq(before_reading, has_counter(row) ? 10000 - capture.count : 1);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, before_reading);
	pcap_close(capture.pcap);
}

TEST_EACH(one_lost_packet_is_noticed_after_the_ring_has_drained, setups)
{
	struct capture capture = start_setup(row, ",passive", ",buffer=2M");

	while (!emu_census(capture.device).dropped)
		emu_generate(capture.device, 1, 1100, false);
	drain(&capture);
	ck_assert_int_eq(dispatch(&capture, -1), 0);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 1);
	pcap_close(capture.pcap);
}

TEST_EACH(a_long_backlog_that_fits_is_no_loss, setups)
{
	struct capture capture = start_setup(row, ",passive", "");

	emu_foreign_drops(capture.device, 5);
	emu_generate(capture.device, 8000, 1100, false);
	for (int i = 0; i < 2000; i++) {
		emu_generate(capture.device, 100, 1100, false);
		dispatch(&capture, 100);
	}
	skip_time(NS_PER_S);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 0);
	pcap_close(capture.pcap);
}

TEST(drops_past_32_bits_do_not_read_as_few)
{
	struct capture capture = start("mlx5_0,passive", "rdma:mlx5_0,buffer=1M");

	for (int i = 0; i < 5; i++) {
		emu_generate(capture.device, 200, 64, false);
		drain(&capture);
		emu_own_drops(capture.device, i < 4 ? 1U << 30 : 0);
		skip_time(6 * NS_PER_S);
	}
	ck_assert_uint_eq(stats_of(&capture).ps_drop, UINT32_MAX);
	pcap_close(capture.pcap);
}

static const char *const hosts[] = { "",	   ",switchdev", ",switchdev=old",
				     ",container", ",bond",	 ",no-counter" };

/* The verbs ring is what a variable of libmlx5's leaves as the default. */
static const char *ring_name(int ring)
{
	if (ring == 2)
		setenv("MLX5_CQE_SIZE", "128", true);
	return ring == 1 ? "mlx5_0,buffer=2M,ring=striding" : "mlx5_0,buffer=2M";
}

TEST_RUNS(the_count_is_exact_and_private_on_each_ring_and_host, 3 * ARRAY_SIZE(hosts))
{
	struct emu_device *device;
	struct sniffer *ours, *neighbour;
	uint64_t captured;
	char spec[64];

	snprintf(spec, sizeof(spec), "mlx5_0,passive,drops=0xffffff00%s", hosts[row / 3]);
	device = emu_add(spec);
	ours = open_engine(ring_name(row % 3));
	neighbour = open_engine("mlx5_0,buffer=1M");
	ck_assert_str_eq(sniffer_setup(ours).ring,
			 ((const char *[]){ "direct", "striding", "verbs" })[row % 3]);
	emu_generate(device, 20000, 64, false);
	emu_foreign_drops(device, 999);
	captured = drain_engine(ours);
	ck_assert_uint_lt(captured, 20000);
	assert_dropped(ours, SNIFFER_EXACTLY, 20000 - captured);
	assert_dropped(neighbour, SNIFFER_EXACTLY, 20000 - 101);
	ck_assert_uint_eq(emu_census(device).shared_drops, 0);
	ck_assert_uint_eq(timed_sleeps, 0);
	close_engine(neighbour);
	close_engine(ours);
	ck_assert_uint_eq(emu_census(device).objects, 0);
}

/* 899 are dropped, and 50 of another application's. */
static const struct {
	const char *words;
	const char *options;
	enum sniffer_certainty certainty;
	uint32_t dropped;
} fallbacks[] = {
	{ "no-devx", "", SNIFFER_AT_MOST, 949 },
	{ "no-ioctl", "", SNIFFER_AT_MOST, 949 },
	{ "no-counter-sets", "", SNIFFER_AT_MOST, 949 },
	{ "deaf", "", SNIFFER_AT_MOST, 949 },
	{ "refuse=modify_rq", "", SNIFFER_AT_MOST, 949 },
	{ "refuse=query_rq", "", SNIFFER_AT_MOST, 949 },
	{ "refuse=query_q_counter", "", SNIFFER_AT_MOST, 949 },
	{ "no-devx,switchdev=old", "", SNIFFER_AT_MOST, 949 },
	{ "no-devx,switchdev", "", SNIFFER_SOME, 1 },
	{ "no-devx,container", "", SNIFFER_SOME, 1 },
	{ "fixed-counter", "", SNIFFER_SOME, 1 },
	{ "edge", ",ring=verbs", SNIFFER_AT_MOST, 949 },
	{ "switchdev", ",ring=verbs", SNIFFER_SOME, 1 },
	{ "fixed-counter", ",ring=verbs", SNIFFER_SOME, 1 },
};

TEST_EACH(without_a_private_counter_the_count_is_a_bound_or_some, fallbacks)
{
	struct emu_device *device;
	struct sniffer *sniffer;
	char text[64];

	snprintf(text, sizeof(text), "mlx5_0,passive,%s", fallbacks[row].words);
	device = emu_add(text);
	snprintf(text, sizeof(text), "mlx5_0,buffer=1M%s", fallbacks[row].options);
	sniffer = open_engine(text);
	emu_foreign_drops(device, 50);
	assert_dropped(sniffer, SNIFFER_EXACTLY, 0);
	emu_generate(device, 1000, 64, false);
	ck_assert_uint_eq(drain_engine(sniffer), 101);
	assert_dropped(sniffer, fallbacks[row].certainty, fallbacks[row].dropped);
	close_engine(sniffer);
	ck_assert_uint_eq(emu_census(device).objects, 0);
}

TEST(the_verbs_ring_by_name_uses_no_devx_and_no_ptp_clock)
{
	struct emu_device *device = emu_add("mlx5_0,passive,no-clock");
	struct sniffer *sniffer = open_engine("mlx5_0,ring=verbs");

	emu_generate(device, 10, 64, false);
	ck_assert_uint_eq(drain_engine(sniffer), 10);
	assert_dropped(sniffer, SNIFFER_EXACTLY, 0);
	ck_assert_str_eq(sniffer_setup(sniffer).clock, "host");
	close_engine(sniffer);
	ck_assert_uint_eq(emu_census(device).devx_commands, 0);
}

TEST(drops_before_an_unplug_are_not_forgotten)
{
	struct emu_device *device = emu_add("mlx5_0,passive");
	struct sniffer *sniffer = open_engine("mlx5_0,buffer=1M");

	emu_generate(device, 1000, 64, false);
	emu_unplug(device);
	assert_dropped(sniffer, SNIFFER_SOME, 1);
	close_engine(sniffer);
}

TEST_RUNS(a_restarted_queue_goes_back_into_its_counter, 4)
{
	struct emu_device *device = emu_add(row / 2 ? "mlx5_0,passive,survives" : "mlx5_0,passive");
	struct sniffer *sniffer = open_engine(ring_name(row % 2));

	emu_stop_queue(device);
	emu_generate(device, 1, 64, false);
	ck_assert_uint_eq(drain_engine(sniffer), 0);
	emu_generate(device, 20000, 64, false);
	assert_dropped(sniffer, SNIFFER_SOME, 1 + emu_census(device).dropped);
	ck_assert_uint_eq(emu_census(device).shared_drops, 0);
	close_engine(sniffer);
}

TEST_RUNS(every_kind_of_good_completion_is_a_packet, ALL_SETUPS)
{
	struct capture capture = start_setup(row, ",passive,immediate=10", "");

	emu_generate(capture.device, 200, 100, false);
	ck_assert_uint_eq(drain(&capture), 200);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 0);
	pcap_close(capture.pcap);
}

TEST(an_infiniband_counter_at_its_top_is_unknown)
{
	struct sniffer_stats stats;
	struct sniffer *sniffer;

	emu_add("mlx4_0,passive,ib");
	sniffer = open_engine("mlx4_0");
	sniffer_stats(sniffer, &stats);
	ck_assert(!stats.port_uncounted);
	emu_write("class/infiniband/mlx4_0/ports/1/counters/port_rcv_errors", "65535");
	sniffer_stats(sniffer, &stats);
	ck_assert(stats.port_uncounted);
	close_engine(sniffer);
}

TEST(ifdrop_is_the_ports_own_discards)
{
	struct capture capture = start("mlx5_0,passive", "rdma:mlx5_0");

	ck_assert_uint_eq(stats_of(&capture).ps_ifdrop, 0);
	emu_write("emulator/ethtool/ens0", "rx_discards_phy 100");
	ck_assert_uint_eq(stats_of(&capture).ps_ifdrop, 100 - 77);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 0);
	pcap_close(capture.pcap);
}

TEST_EACH(an_oversized_frame_is_counted_and_passed_over, setups)
{
	struct capture capture = start_setup(row, ",passive", "");

	for (int i = 0; i < 3; i++) {
		emu_generate(capture.device, 5, 1100, false);
		emu_generate(capture.device, 1, 10241, false);
	}
	ck_assert_uint_eq(drain(&capture), 15);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 3);
	pcap_close(capture.pcap);
}

TEST_EACH(a_stopped_queue_is_restarted, setups)
{
	struct capture capture = start_setup(row, ",passive", ",buffer=3M");

	for (uint32_t round = 1; round <= 3; round++) {
		emu_generate(capture.device, 70, 1100, false);
		emu_stop_queue(capture.device);
		emu_generate(capture.device, 3, 1100, false);
		ck_assert_uint_eq(drain(&capture), 70);
		/* Each packet that failed, and without a private counter, 1 for any others. */
		ck_assert_uint_eq(stats_of(&capture).ps_drop,
				  row == 0 || row == 2 ? round : round + 1);
		ck_assert(!is_readable(&capture, 0));
	}
	pcap_close(capture.pcap);
}

TEST(a_queue_that_cannot_be_restarted_ends_the_capture)
{
	struct capture capture = start("mlx5_0,passive", "rdma:mlx5_0");

	emu_fail_command(capture.device, 2);
	emu_stop_queue(capture.device);
	emu_generate(capture.device, 1, 100, false);
	ck_assert_int_eq(dispatch(&capture, -1), PCAP_ERROR);
	assert_contains(pcap_geterr(capture.pcap), "cannot be restarted");
	pcap_close(capture.pcap);
}

TEST_EACH(an_unplug_ends_the_capture_after_its_packets, setups)
{
	const uint32_t descriptors = count_descriptors();
	struct capture capture = start_setup(row, ",passive", "");

	emu_generate(capture.device, 200, 1100, false);
	emu_unplug(capture.device);
	ck_assert_int_eq(pcap_loop(capture.pcap, -1, check_packet, (u_char *)&capture), PCAP_ERROR);
	ck_assert_uint_eq(capture.count, 200);
	assert_contains(pcap_geterr(capture.pcap), "failed or was removed");
	ck_assert(is_readable(&capture, 0));
	ck_assert_int_eq(dispatch(&capture, -1), PCAP_ERROR);
	pcap_close(capture.pcap);
	ck_assert_uint_eq(count_descriptors(), descriptors);
}

TEST(a_port_that_is_down_warns_and_works_once_it_is_up)
{
	struct capture capture = prepare("mlx5_0,passive,down", "rdma:mlx5_0");

	pcap_set_timeout(capture.pcap, 10);
	ck_assert_int_eq(pcap_activate(capture.pcap), PCAP_WARNING);
	assert_contains(pcap_geterr(capture.pcap), "rdma:mlx5_0 is down");
	for (int i = 0; i < 3; i++) {
		emu_set_link(capture.device, true);
		emu_generate(capture.device, 4, 100, false);
		emu_set_link(capture.device, false);
		ck_assert_uint_eq(drain(&capture), 4);
		ck_assert(!is_readable(&capture, 0));
	}
	pcap_close(capture.pcap);
}
