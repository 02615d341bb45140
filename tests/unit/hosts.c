// SPDX-License-Identifier: BSD-3-Clause
/* The ways in which real hosts differ: switchdev, bonds, firmware's limits, and older kernels. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

static bool is_listed_as_running(const char *name)
{
	char error[PCAP_ERRBUF_SIZE];
	bool running = false;
	pcap_if_t *all;

	ck_assert_int_eq(pcap_findalldevs(&all, error), 0);
	for (const pcap_if_t *one = all; one; one = one->next)
		running |= !strcmp(one->name, name) && one->flags & PCAP_IF_RUNNING;
	pcap_freealldevs(all);
	return running;
}

static const char *const switchdevs[] = { "mlx5_0,passive,switchdev,ports=30",
					  "mlx5_0,passive,switchdev,container",
					  "mlx5_0,passive,switchdev,bond,ports=5,port=3" };

TEST_EACH(in_switchdev_mode_the_link_is_the_uplinks, switchdevs)
{
	struct emu_device *device = emu_add(switchdevs[row]);
	struct sniffer_message message;
	struct sniffer_stats stats;
	struct sniffer *sniffer =
		sniffer_open("any", &(struct sniffer_config){ .snaplen = 100 }, &message);

	ck_assert_msg(sniffer && !strstr(message.text, "is down"), "%s", message.text);
	ck_assert(is_listed_as_running("rdma:mlx5_0"));
	emu_set_link(device, false);
	ck_assert(!is_listed_as_running("rdma:mlx5_0"));
	emu_set_link(device, true);
	sniffer_wait(sniffer, 0);
	sniffer_stats(sniffer, &stats);
	ck_assert_uint_eq(stats.link_changes, 2);
	close_engine(sniffer);
}

TEST(a_hardware_bond_opens_by_any_of_its_names_and_covers_both_members)
{
	static const char *const aliases[] = { "rdma:bond0", "rdma:near", "rdma:nearb",
					       "rdma:mlx5_bond_0" };
	struct emu_device *device = emu_add("mlx5_bond_0,passive,bond,netdev=near");
	char name[64];

	in_new_network("ip link add name near type veth peer name nearb");
	for (uint32_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		struct capture capture;

		snprintf(name, sizeof(name), "%s,promisc", aliases[i]);
		capture = prepare(NULL, name);
		ck_assert_int_eq(pcap_activate(capture.pcap), PCAP_WARNING);
		assert_contains(pcap_geterr(capture.pcap),
				"bonds near, nearb, and may be shown the traffic of near alone");
		shell("[ $(ip -d link | grep -c 'promiscuity 1') = 2 ]");
		emu_write("emulator/ethtool/near", "rx_discards_phy %u", 78 + i);
		emu_write("emulator/ethtool/nearb", "rx_discards_phy %u", 87 + 10 * i);
		ck_assert_uint_eq(stats_of(&capture).ps_ifdrop, 11);
		emu_generate(device, 3, 100, false);
		ck_assert_int_eq(dispatch(&capture, 3), 3);
		pcap_close(capture.pcap);
		shell("! ip -d link | grep -q 'promiscuity 1'");
	}
}

TEST_RUNS(a_ring_that_the_firmware_refuses_for_its_size_is_halved, 2)
{
	struct capture capture =
		start("mlx5_0,passive,requests=4096", row ? "mlx5_0,ring=verbs" : "mlx5_0");

	emu_generate(capture.device, 5000, 64, false);
	ck_assert_uint_eq(drain(&capture), 4096);
	pcap_close(capture.pcap);
	assert_refused("mlx5_0,buffer=100M", PCAP_ERROR,
		       "refuses a queue of 10176 slots; ask for less");
}

TEST_RUNS(ordering_is_relaxed_on_ethernet_alone, ALL_SETUPS)
{
	const struct capture capture = start_setup(row, ",passive", "");

	ck_assert_int_eq(emu_census(capture.device).relaxed, (size_t)row < ARRAY_SIZE(setups));
	ck_assert_uint_eq(emu_census(capture.device).writes, 0);
	pcap_close(capture.pcap);
}

TEST_RUNS(a_kernel_without_ioctl_captures_too, ALL_SETUPS)
{
	struct capture capture = start_setup(row, ",passive,no-ioctl", "");

	ck_assert_uint_gt(emu_census(capture.device).writes, 8);
	emu_generate(capture.device, 200, 0, false);
	ck_assert_uint_eq(drain(&capture), 200);
	pcap_close(capture.pcap);
	ck_assert_uint_eq(emu_census(capture.device).objects, 0);
}

TEST(a_broadcom_port_without_the_queue_is_not_listed)
{
	struct emu_device *device = emu_add("bnxt_re0");

	ck_assert(!is_listed_as_running("rdma:bnxt_re0"));
	ck_assert_uint_gt(emu_census(device).contexts, 0);
	assert_refused("rdma:bnxt_re0", PCAP_ERROR, "has no sniffer in its firmware or driver");
	ck_assert_uint_eq(emu_census(device).objects, 0);
}

TEST(connect_ibs_second_port_is_one_and_a_planes_is_not)
{
	struct capture capture = start("mlx5_0,passive,ib,ports=2,port=2,smi=smi0", "rdma:ens0d1");
	struct sniffer_message message;
	char interface[SNIFFER_INTERFACE_SIZE];

	emu_generate(capture.device, 3, 100, false);
	ck_assert_uint_eq(drain(&capture), 3);
	pcap_close(capture.pcap);
	ck_assert(is_listed_as_running("rdma:mlx5_0:2"));
	ck_assert_int_eq(sniffer_interface("mlx5_0:2", interface, &message), 0);
	ck_assert_str_eq(interface, "ens0d1");
	assert_refused("rdma:smi0", PCAP_ERROR_NO_SUCH_DEVICE,
		       "this host has rdma:mlx5_0, rdma:mlx5_0:2");
}

static const struct {
	const char *name;
	const char *network;
} networks[] = {
	{ "rdma:mlx5_0", "10.1.0.0/ffff0000" }, { "mlx5_0,ring=verbs", "10.1.0.0/ffff0000" },
	{ "rdma:far", "10.2.3.0/ffffff00" },	{ "rdma:mlx5_1", "0.0.0.0/0" },
	{ "rdma:mlx5_2", "0.0.0.0/0" },		{ "rdma:any", "0.0.0.0/0" },
	{ "far", "10.2.3.0/ffffff00" },
};

TEST(a_port_has_the_addresses_of_its_interface_or_none)
{
	char error[PCAP_ERRBUF_SIZE], text[256] = "";
	bpf_u_int32 network, mask;
	pcap_if_t *all;

	in_new_network("ip link add name near up type veth peer name far && ip address add "
		       "10.1.2.3/16 dev near && ip address add 10.2.3.4/24 dev far");
	emu_add("mlx5_0,netdev=near");
	emu_add("mlx5_1,netdev=");
	emu_add("mlx5_2,netdev=lo");
	for (size_t i = 0; i < ARRAY_SIZE(networks); i++) {
		ck_assert_msg(!pcap_lookupnet(networks[i].name, &network, &mask, error), "%s",
			      error);
		snprintf(text, sizeof(text), "%s/%x", inet_ntoa((struct in_addr){ network }),
			 ntohl(mask));
		ck_assert_str_eq(text, networks[i].network);
	}
	ck_assert_int_eq(pcap_lookupnet("rdma:mlx5_9", &network, &mask, error), PCAP_ERROR);
	assert_contains(error, "this host has rdma:mlx5_0");

	*text = '\0';
	ck_assert_int_eq(pcap_findalldevs(&all, error), 0);
	for (const pcap_if_t *one = all; one; one = one->next)
		for (const pcap_addr_t *address = one->addresses; address; address = address->next)
			if (!strncmp(one->name, "rdma:", 5) && address->addr->sa_family == AF_INET)
				snprintf(
					text + strlen(text), sizeof(text) - strlen(text),
					"%s %s %x;", one->name,
					inet_ntoa(
						((const struct sockaddr_in *)(void *)address->addr)
							->sin_addr),
					ntohl(((const struct sockaddr_in *)(void *)address->netmask)
						      ->sin_addr.s_addr));
	ck_assert_str_eq(text, "rdma:mlx5_0 10.1.2.3 ffff0000;");
	pcap_freealldevs(all);
}

#define STREAM 20000U

static void *send_stream(void *far)
{
	for (uint32_t psn = 0; psn < STREAM; psn++)
		pcap_inject(far,
			    (uint8_t[EMU_MIN_FRAME]){ [12] = 0x88,
						      0xb5,
						      [EMU_PSN_OFFSET + 1] = (uint8_t)(psn >> 8),
						      (uint8_t)psn,
						      [EMU_MIN_FRAME - 1] = (uint8_t)psn },
			    EMU_MIN_FRAME);
	return NULL;
}

TEST(a_change_of_filter_on_an_interface_loses_nothing_that_both_select)
{
	struct capture far, near;
	pthread_t sender;

	in_new_network(
		"ip link add name far up type veth peer name near && ip link set dev near up");
	far = start(NULL, "far");
	near = start(NULL, "rdma:near");
	ck_assert_int_eq(pthread_create(&sender, NULL, send_stream, far.pcap), 0);
	for (uint32_t i = 0; near.next_psn < STREAM; i++) {
		set_filter(near.pcap, i % 2 ? "ether proto 0x88b5" : "len = 60");
		dispatch(&near, -1);
	}
	pthread_join(sender, NULL);
	ck_assert_uint_eq(near.count, STREAM);
	pcap_close(near.pcap);
	pcap_close(far.pcap);
}
