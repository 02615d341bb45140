// SPDX-License-Identifier: BSD-3-Clause
/* It only watches, and it disturbs neither the program nor other devices. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static uint64_t status_field(const char *key)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];
	uint64_t value = UINT64_MAX;

	ck_assert_ptr_nonnull(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, key, strlen(key)))
			value = strtoull(line + strlen(key), NULL,
					 strcmp(key, "SigCgt:") ? 10 : 16);
	fclose(status);
	ck_assert_uint_ne(value, UINT64_MAX);
	return value;
}

TEST_EACH(a_capture_is_one_flow_no_thread_and_no_handler, setups)
{
	const uint64_t handlers = status_field("SigCgt:"), threads = status_field("Threads:");
	const uint32_t descriptors = count_descriptors();
	const struct capture capture = start_setup(row, ",passive", "");

	ck_assert_uint_eq(emu_census(capture.device).flows, 1);
	ck_assert_uint_eq(status_field("Threads:"), threads);
	ck_assert_uint_eq(status_field("SigCgt:"), handlers);
	ck_assert_int_eq(pcap_inject(capture.pcap, "0123456789abcdef", 16), PCAP_ERROR);
	assert_contains(pcap_geterr(capture.pcap), "only watches");
	emu_generate(capture.device, 5, 100, false);
	pcap_close(capture.pcap);
	ck_assert_uint_eq(emu_census(capture.device).objects, 0);
	ck_assert_uint_eq(count_descriptors(), descriptors);
}

#ifndef __SANITIZE_ADDRESS__
TEST_EACH(memory_is_the_ring_its_queues_and_under_4_mib, setups)
{
	const uint64_t before = status_field("VmRSS:");
	struct capture capture = start_setup(row, ",passive", "");

	for (int i = 0; i < 20; i++) {
		emu_generate(capture.device, 8000, 1100, false);
		drain(&capture);
	}
	ck_assert_uint_lt((status_field("VmRSS:") - before) * KIB,
			  emu_census(capture.device).pinned + 4 * MIB);
	pcap_close(capture.pcap);
}
#endif

TEST(a_snapshot_length_of_1_gives_statistics_without_a_queue)
{
	struct emu_device *device = emu_add("mlx5_0");
	char error[PCAP_ERRBUF_SIZE];
	struct capture capture = { .pcap = pcap_open_live("rdma:mlx5_0", 1, 0, 0, error) };

	ck_assert_ptr_nonnull(capture.pcap);
	emu_write("class/infiniband/mlx5_0/ports/1/counters/port_rcv_packets", "1030");
	emu_write("class/infiniband/mlx5_0/ports/1/counters/port_xmit_packets", "2012");
	ck_assert_uint_eq(stats_of(&capture).ps_recv, 42);
	ck_assert_int_eq(dispatch(&capture, -1), PCAP_ERROR);
	assert_contains(pcap_geterr(capture.pcap), "statistics alone");
	ck_assert_uint_eq(emu_census(device).contexts, 0);
	pcap_close(capture.pcap);
}

/* Asked for its devices, libibverbs would load this provider to drive the unknown one. */
static bool has_loaded_providers(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[1024];
	bool found = false;

	ck_assert_ptr_nonnull(maps);
	while (fgets(line, sizeof(line), maps))
		found |= strstr(line, "libmlx4") != NULL;
	fclose(maps);
	return found;
}

TEST(other_devices_and_files_leave_libibverbs_alone)
{
	static const char *const others[] = { "lo", "any", "nonesuch0" };
	char error[PCAP_ERRBUF_SIZE];
	pcap_if_t *all;
	pcap_t *file;

	emu_add("mlx4_0");
	emu_add("lo"); /* the interface of that name wins */
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		const struct capture capture = prepare(NULL, others[i]);

		pcap_activate(capture.pcap);
		pcap_close(capture.pcap);
	}
	file = pcap_open_offline(CAPTURES "/rc-mixed.pcap", error);
	ck_assert_msg(file, "%s", error);
	pcap_close(file);
	ck_assert(!has_loaded_providers());
	ck_assert_int_eq(pcap_findalldevs(&all, error), 0);
	ck_assert(has_loaded_providers());
	pcap_freealldevs(all);
}

static int as_a_child(struct capture *capture)
{
	void *page = (uint8_t *)capture->data - (uintptr_t)capture->data % (uintptr_t)getpagesize();

	if (!msync(page, 1, MS_ASYNC))
		return 1;
	if (dispatch(capture, -1) != PCAP_ERROR ||
	    !strstr(pcap_geterr(capture->pcap), "before a fork"))
		return 2;
	pcap_close(capture->pcap);
	return 0;
}

TEST_EACH(a_child_gets_no_ring_and_cannot_harm_the_parents, setups)
{
	struct capture capture = start_setup(row, ",passive", "");
	int status;
	pid_t child;

	emu_generate(capture.device, 30, 100, false);
	ck_assert_int_eq(dispatch(&capture, 10), 10);
	child = fork();
	if (!child)
		_exit(as_a_child(&capture));
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
	emu_generate(capture.device, 30, 100, false);
	ck_assert_uint_eq(drain(&capture), 50);
	pcap_close(capture.pcap);
}
