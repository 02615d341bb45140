// SPDX-License-Identifier: BSD-3-Clause
/* Names, listing, sizes, and each refusal. */
#include <linux/capability.h>
#include <stdio.h>

#include "host/name.h"
#include "support.h"

static struct emu_device *devices[3];

static void add_cluster_node(void)
{
	devices[0] = emu_add("mlx5_0,passive,netdev=ens1f0");
	devices[1] = emu_add("rocep3s0,passive,netdev=ens3f0,switchdev,ports=4");
	devices[2] = emu_add("mlx4_0,passive,ports=2,port=2,netdev=enp4s0");
	emu_add("mlx5_2,vf=mlx5_0");
	emu_add("mlx5_3,vf");
	emu_add("mlx4_1,no-steering");
	emu_add("irdma0,driver=ice");
	emu_add("mlx5_4,down,netdev=ens9");
	emu_add("mlx5_5,no-node");
	emu_add("mlx5_6,no-uverbs");
	emu_add("mlx5_7,no-provider");
	emu_add_interface("eth3", "02:00:00:00:01:03");
	emu_add_interface("ens1f0.100", "02:00:00:00:00:01");
	emu_add_interface("br0", "02:00:00:00:00:01");
	emu_add_interface("hidden0", "02:00:00:00:01:04");
	emu_write("class/net/hidden0/device/infiniband/.empty", "%s", "");
	emu_stack("ens1f0.100", "ens1f0");
	emu_stack("br0", "ens1f0.100");
	emu_stack("br0", "eth3");
}

static const struct {
	const char *name;
	size_t device;
} names[] = {
	{ "rdma:mlx5_0", 0 },	{ "rdma:mlx5_0:1", 0 },
	{ "rdma:mlx5_0/1", 0 }, { "RDMA:mlx5_0, Buffer = 64 MiB ,", 0 },
	{ "mlx5_0", 0 },	{ "mlx5_0,ring=verbs", 0 },
	{ "rdma:ens1f0", 0 },	{ "rdma:ens1f0.100", 0 },
	{ "rdma:br0", 0 },	{ "rdma:rocep3s0,ring=direct", 1 },
	{ "rdma:ens3f0", 1 },	{ "rdma:mlx4_0:2", 2 },
	{ "mlx4_0:2", 2 },	{ "rdma:ens2d1", 2 },
};

TEST_EACH(a_name_opens_its_port, names)
{
	struct capture capture;

	add_cluster_node();
	capture = start(NULL, names[row].name);
	emu_generate(devices[names[row].device], 3, 100, false);
	ck_assert_uint_eq(drain(&capture), 3);
	pcap_close(capture.pcap);
}

static const struct {
	const char *name;
	int status;
	const char *text;
} refusals[] = {
	{ "rdma:mlx5_9", PCAP_ERROR_NO_SUCH_DEVICE,
	  "mlx5_9; this host has rdma:irdma0, rdma:mlx4_0, " },
	{ "rdma:mlx5_0:2", PCAP_ERROR_NO_SUCH_DEVICE, "mlx5_0 has no port 2; this host has" },
	{ "rdma:rocep3s0:2", PCAP_ERROR_NO_SUCH_DEVICE, "rocep3s0 has no port 2" },
	{ "rdma:mlx5_0:0", PCAP_ERROR_NO_SUCH_DEVICE, "ports count from 1" },
	{ "rdma:mlx5_0:buffer=1G", PCAP_ERROR_NO_SUCH_DEVICE, "options follow a comma" },
	{ "rdma:ens1f0:1", PCAP_ERROR_NO_SUCH_DEVICE, "use rdma:ens1f0" },
	{ "rdma:", PCAP_ERROR_NO_SUCH_DEVICE, "not a device name" },
	{ "rdma:..", PCAP_ERROR_NO_SUCH_DEVICE, "not a device name" },
	{ "rdma:a\n\033[2Jb", PCAP_ERROR_NO_SUCH_DEVICE, "a??[2Jb" },
	{ "rdma:ens6", PCAP_ERROR, "(driver ice) has no sniffer" },
	{ "rdma:hidden0", PCAP_ERROR, "RDMA would bypass hidden0, and no RDMA port is visible" },
	{ "rdma:mlx5_0+", PCAP_ERROR_NO_SUCH_DEVICE, "not a device name" },
	{ "rdma:mlx5_0,decap=yes", PCAP_ERROR, "decap takes no value" },
	{ "rdma:mlx5_0,bufer=1G", PCAP_ERROR,
	  "\"bufer\" is not an option of an rdma: name; choose from buffer=SIZE" },
	{ "rdma:mlx5_0,buffer=1.5G", PCAP_ERROR, "a whole number with K, M or G" },
	{ "rdma:mlx5_0,buffer=-1", PCAP_ERROR, "not a size" },
	{ "rdma:mlx5_0,buffer=17179869185G", PCAP_ERROR, "not a size" },
	{ "rdma:mlx5_0,buffer=1M,buffer=2M", PCAP_ERROR, "given twice" },
	{ "rdma:mlx5_0,buffer=4K", PCAP_ERROR, "takes from buffer=322K to buffer=329728K" },
	{ "rdma:mlx5_0,buffer=1G", PCAP_ERROR, "for more, add ring=striding" },
	{ "rdma:mlx5_0,ring=fast", PCAP_ERROR, "choose from verbs, direct, striding" },
	{ "rdma:mlx4_0,ring=direct", PCAP_ERROR, "cannot have the direct ring" },
	{ "rdma:mlx5_2", PCAP_ERROR,
	  "virtual function, which cannot sniff; capture on its parent, rdma:mlx5_0" },
	{ "rdma:mlx5_3", PCAP_ERROR, "virtual function, which cannot sniff; capture on the host" },
	{ "rdma:irdma0", PCAP_ERROR, "(driver ice) has no sniffer; mirror its switch port" },
	{ "rdma:mlx4_1", PCAP_ERROR, "log_num_mgm_entry_size=-1" },
	{ "rdma:mlx5_5", PCAP_ERROR, "needs /dev/infiniband/uverbs8" },
	{ "rdma:mlx5_6", PCAP_ERROR, "modprobe ib_uverbs" },
	{ "rdma:mlx5_7", PCAP_ERROR, "install ibverbs-providers" },
};

TEST_EACH(a_refusal_names_the_cause_and_the_next_step, refusals)
{
	add_cluster_node();
	assert_refused(refusals[row].name, refusals[row].status, refusals[row].text);
}

static const struct {
	const char *spec;
	const char *name;
	int status;
	const char *text;
} faults[] = {
	{ "mlx5_0,locked-node", "rdma:mlx5_0", PCAP_ERROR_PERM_DENIED, "AppArmor" },
	{ "mlx5_0,no-sniffer", "rdma:mlx5_0", PCAP_ERROR, "no sniffer in its firmware" },
	{ "mlx5_0,no-striding", "rdma:mlx5_0,ring=striding", PCAP_ERROR, "leave ring= out" },
	{ "mlx5_0,refuse=create_flow,errno=16", "rdma:mlx5_0", PCAP_ERROR,
	  "stop any other capture" },
	{ "mlx5_0,refuse=create_flow,errno=12", "rdma:mlx5_0", PCAP_ERROR,
	  "cannot create the sniffer flow" },
	{ "mlx4_0,vf", "rdma:mlx4_0", PCAP_ERROR, "is a virtual function" },
};

TEST_EACH(the_adapters_refusal_is_explained, faults)
{
	struct emu_device *device = emu_add(faults[row].spec);

	assert_refused(faults[row].name, faults[row].status, faults[row].text);
	ck_assert_uint_eq(emu_census(device).objects, 0);
}

TEST(a_host_without_rdma_says_so)
{
	assert_refused("rdma:mlx5_0", PCAP_ERROR_NO_SUCH_DEVICE, "no RDMA device is visible here");
}

TEST_EACH(without_cap_net_raw_permission_is_denied, setups)
{
	emu_add(setups[row].spec);
	drop_capability(CAP_NET_RAW);
	assert_refused(setups[row].name, PCAP_ERROR_PERM_DENIED, "needs CAP_NET_RAW");
}

static const struct {
	const char *name;
	int asked;
	uint32_t slots;
	const char *warning;
} sizes[] = {
	{ "rdma:mlx5_0", 0, 16384, "" },
	{ "rdma:mlx5_0", 2 << 20, 16384, "" },
	{ "rdma:mlx5_0", 256 << 20, 26051, "" },
	{ "rdma:mlx5_0", 1 << 30, 32768, "the largest direct ring is 322.0 MiB" },
	{ "rdma:mlx5_0,buffer=10m", 1 << 30, 1017, "" },
	{ "rdma:mlx5_0,buffer=322K", 0, 32, "" },
};

TEST_EACH(the_buffer_option_is_exact_and_the_flag_only_raises, sizes)
{
	const struct capture capture = prepare("mlx5_0,passive", sizes[row].name);

	pcap_set_buffer_size(capture.pcap, sizes[row].asked);
	ck_assert_int_eq(pcap_activate(capture.pcap), *sizes[row].warning ? PCAP_WARNING : 0);
	assert_contains(pcap_geterr(capture.pcap), sizes[row].warning);
	emu_generate(capture.device, 40000, 64, false);
	ck_assert_uint_eq(40000 - emu_census(capture.device).dropped, sizes[row].slots);
	pcap_close(capture.pcap);
}

TEST_EACH(the_default_ring_shrinks_to_the_locked_memory_limit, setups)
{
	struct capture capture = prepare_setup(row, ",passive", "");

	limit_locked_memory(8 * MIB);
	ck_assert_int_eq(pcap_activate(capture.pcap), PCAP_WARNING);
	assert_contains(pcap_geterr(capture.pcap), "the locked-memory limit cut the ring to");
	assert_contains(pcap_geterr(capture.pcap), "prlimit --memlock=unlimited");
	ck_assert_uint_gt(emu_census(capture.device).registered, 5 * MIB);
	emu_generate(capture.device, 500, 1100, false);
	ck_assert_int_eq(dispatch(&capture, -1), 500);
	pcap_close(capture.pcap);
}

TEST(too_little_locked_memory_is_an_error)
{
	emu_add("mlx5_0,passive");
	limit_locked_memory(8 * MIB);
	assert_refused("rdma:mlx5_0,buffer=64M", PCAP_ERROR,
		       "under a locked-memory limit of 8.0 MiB");
	limit_locked_memory(64 * KIB);
	assert_refused("rdma:mlx5_0", PCAP_ERROR, "prlimit --memlock=unlimited");
	limit_locked_memory(0);
	assert_refused("rdma:mlx5_0", PCAP_ERROR, "prlimit --memlock=unlimited");
}

TEST(the_list_has_each_port_that_can_be_captured)
{
	char error[PCAP_ERRBUF_SIZE], text[1024] = "";
	pcap_if_t *all;

	add_cluster_node();
	ck_assert_int_eq(pcap_findalldevs(&all, error), 0);
	for (const pcap_if_t *one = all; one; one = one->next)
		if (!strncmp(one->name, "rdma:", 5))
			snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s (%s)%s%s\n",
				 one->name, one->description, one->flags & PCAP_IF_UP ? " up" : "",
				 one->flags & PCAP_IF_RUNNING ? " running" : "");
	ck_assert_str_eq(text,
			 "rdma:mlx4_0 (RDMA port of enp4s0, Ethernet, 40 Gb/s) up running\n"
			 "rdma:mlx4_0:2 (RDMA port of ens2d1, Ethernet, 40 Gb/s) up running\n"
			 "rdma:mlx5_0 (RDMA port of ens1f0, Ethernet, 100 Gb/s) up running\n"
			 "rdma:rocep3s0 (RDMA port of ens3f0, Ethernet, 100 Gb/s) up running\n"
			 "rdma:mlx5_4 (RDMA port of ens9, Ethernet, no link) up\n");
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		ck_assert_uint_eq(emu_census(devices[i]).queues, 0);
	pcap_freealldevs(all);
}

TEST(any_text_is_a_safe_name_or_a_one_line_error)
{
	static const char *const pieces[] = {
		"rdma:", "mlx5_0", ":",	   ",",	    "+",    "/",	"..",
		"=",	 "buffer", "ring", "verbs", "1",    "0",	"99999999999999999999",
		"G",	 " ",	   "\n",   "%s",    "\xff", ",buffer=", ",ring=",
	};
	uint32_t accepted = 0;

	for (int i = 0; i < 200000; i++) {
		struct sniffer_message message = { 0 };
		char text[2048] = "";
		struct name name;

		for (uint32_t n = random_below(i % 100 ? 7 : 100); n; n--)
			snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s",
				 pieces[random_below(ARRAY_SIZE(pieces))]);
		if (name_parse(text, &name, &message)) {
			quick_assert(*message.text && !strchr(message.text, '\n'), "%s", text);
			continue;
		}
		accepted++;
		for (const struct port_name *port = name.ports; port < name.ports + name.port_count;
		     port++)
			quick_assert(*port->device && !strchr(port->device, '/') &&
					     strcmp(port->device, "..") != 0 && port->number < 256,
				     "%s", text);
	}
	ck_assert_uint_gt(accepted, 1000);
}
