// SPDX-License-Identifier: BSD-3-Clause
/* Several ports as one stream. */
#include <stdio.h>

#include "support.h"

static void send_numbered(struct emu_device *device, uint32_t psn)
{
	const uint8_t frame[60] = { [EMU_PSN_OFFSET] = (uint8_t)(psn >> 16),
				    (uint8_t)(psn >> 8),
				    (uint8_t)psn,
				    [59] = (uint8_t)psn };

	emu_send(device, frame, sizeof(frame));
}

/* The clocks drift apart and start anywhere; packets are further apart than the mapping's error. */
TEST(any_mix_of_rings_is_one_stream_in_time_order)
{
	struct emu_device *devices[] = { emu_add("mlx5_0,passive,drift=20"),
					 emu_add("mlx5_1,passive,drift=-20,cycles=5"),
					 emu_add("mlx4_0,passive") };
	struct capture capture = start(NULL, "rdma:mlx5_0+mlx5_1+ens0+mlx4_0");

	ck_assert_uint_eq(emu_census(devices[0]).flows, 1);
	for (uint32_t psn = 0; psn < 100000; psn++) {
		send_numbered(devices[random_below(psn / 10000 % 3 + 1)], psn);
		skip_time(20 * NS_PER_US);
		if (!random_below(200))
			dispatch(&capture, (int)random_below(400));
	}
	skip_time(NS_PER_MS);
	drain(&capture);
	ck_assert_uint_eq(capture.count, 100000);
	ck_assert_uint_eq(capture.skipped, 0);
	ck_assert(emu_in_ring(devices[0], capture.data));
	pcap_close(capture.pcap);
}

TEST(a_silent_port_only_delays_and_the_descriptor_follows)
{
	struct emu_device *talker = emu_add("mlx5_0,passive");
	struct capture capture = start("mlx5_1,passive", "rdma:mlx5_0+mlx5_1");

	for (uint32_t burst = 1; burst < 300; burst += 7) {
		const uint64_t total = capture.count + burst;

		emu_generate(talker, burst, 100, false);
		for (int reads = 0; capture.count < total; reads++) {
			quick_assert(is_readable(&capture, 5000) && reads < 2000,
				     "stuck or spinning");
			dispatch(&capture, 1);
		}
		ck_assert_int_eq(dispatch(&capture, 1), 0);
		ck_assert(!is_readable(&capture, 1));
	}
	pcap_close(capture.pcap);
}

static void ignore(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	(void)header, (void)data;
	((struct capture *)(void *)user)->count++;
}

static const int64_t steps_ms[] = { -3600000, -300, 300, 3600000 };

/* Packets that were stamped before the step wait in one lane, and later ones in the other. */
TEST_EACH(a_step_of_the_system_clock_strands_no_packet, steps_ms)
{
	struct emu_device *other = emu_add("mlx5_0,passive");
	struct capture capture = start("mlx5_1,passive", "rdma:mlx5_0+mlx5_1");

	emu_generate(other, 500, 100, false);
	skip_time(NS_PER_MS);
	ck_assert_int_eq(pcap_dispatch(capture.pcap, 1, ignore, (u_char *)&capture), 1);
	step_system_clock(steps_ms[row] * (int64_t)NS_PER_MS);
	skip_time(101 * NS_PER_MS);
	emu_generate(capture.device, 500, 100, false);
	while (capture.count < 1000) {
		quick_assert(is_readable(&capture, 5000), "stuck after %ju packets",
			     (uintmax_t)capture.count);
		pcap_dispatch(capture.pcap, -1, ignore, (u_char *)&capture);
	}
	ck_assert_uint_eq(capture.count, 1000);
	pcap_close(capture.pcap);
}

TEST(drops_are_summed_and_an_unplug_ends_it_after_every_packet)
{
	struct emu_device *other = emu_add("mlx5_0,passive");
	struct capture capture = start("mlx5_1,passive", "rdma:mlx5_0+mlx5_1,buffer=1M");

	emu_generate(other, 1000, 100, false);
	emu_generate(capture.device, 500, 100, false);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 1500 - 2 * 101);
	emu_unplug(other);
	ck_assert_int_eq(pcap_loop(capture.pcap, -1, ignore, (u_char *)&capture), PCAP_ERROR);
	ck_assert_uint_eq(capture.count, 202);
	assert_contains(pcap_geterr(capture.pcap), "rdma:mlx5_0 failed or was removed");
	pcap_close(capture.pcap);
}

TEST(any_opens_the_commoner_link_layer_and_names_the_rest)
{
	static const char *const specs[] = { "mlx5_0,passive",	  "mlx5_1,passive",
					     "mlx4_0,passive,ib", "mlx5_2,down",
					     "irdma0,driver=ice", "mlx5_3,no-sniffer" };
	struct emu_device *devices[ARRAY_SIZE(specs)];
	struct capture capture = prepare(NULL, "rdma:any");

	assert_refused("rdma:any", PCAP_ERROR_NO_SUCH_DEVICE,
		       "no active RDMA port can be captured");
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		devices[i] = emu_add(specs[i]);
	ck_assert_int_eq(pcap_activate(capture.pcap), PCAP_WARNING);
	assert_contains(pcap_geterr(capture.pcap),
			"leaves out rdma:irdma0, rdma:mlx4_0, rdma:mlx5_2; left out: rdma:mlx5_3");
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		ck_assert_uint_eq(emu_census(devices[i]).flows, i < 2);
	pcap_close(capture.pcap);
	assert_refused("rdma:mlx5_0+mlx4_0", PCAP_ERROR, "a capture has one link type");
	assert_refused("rdma:mlx5_0+irdma0", PCAP_ERROR, "mirror its switch port");
	ck_assert_uint_eq(emu_census(devices[0]).objects, 0);
}

TEST(a_software_bond_opens_each_member)
{
	struct emu_device *devices[] = { emu_add("mlx5_0,passive"), emu_add("mlx5_1,passive") };
	struct capture capture;

	emu_add_interface("bond0", "02:00:00:00:00:01");
	emu_stack("bond0", "ens0");
	emu_stack("bond0", "ens1");
	capture = start(NULL, "rdma:bond0");
	ck_assert_uint_eq(emu_census(devices[0]).flows + emu_census(devices[1]).flows, 2);
	pcap_close(capture.pcap);
}
