// SPDX-License-Identifier: BSD-3-Clause
/* Promise 2, and what happens when the adapter fails. */
#include <stdio.h>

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
		emu_foreign_drops(capture.device, i < 4 ? 1U << 30 : 0);
		skip_time(6 * NS_PER_S);
	}
	ck_assert_uint_eq(stats_of(&capture).ps_drop, UINT32_MAX);
	pcap_close(capture.pcap);
}

static const struct {
	const char *spec;
	uint32_t dropped;
} counters[] = {
	{ "mlx5_0,passive,switchdev,ports=3", 1000 - 101 },
	{ "mlx5_0,passive,no-counter", 1 },
};

TEST_EACH(the_counter_is_found_or_missed, counters)
{
	struct capture capture = start(counters[row].spec, "rdma:mlx5_0,buffer=1M");

	emu_generate(capture.device, 1000, 64, false);
	ck_assert_uint_eq(drain(&capture), 101);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, counters[row].dropped);
	pcap_close(capture.pcap);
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
		ck_assert_uint_eq(stats_of(&capture).ps_drop,
				  has_counter(row) ? 3 * round : round + 1);
		ck_assert(!is_readable(&capture, 0));
	}
	pcap_close(capture.pcap);
}

TEST(a_queue_that_cannot_be_restarted_ends_the_capture)
{
	struct capture capture = start("mlx5_0,passive", "rdma:mlx5_0");

	emu_fail_command(capture.device, 1);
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
