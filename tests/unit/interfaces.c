// SPDX-License-Identifier: BSD-3-Clause
/* Ordinary interfaces, mirrors and Chelsio's traces, on real veths. tests/lab has software RDMA. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define PROMISCUITY(count) "ip -d link show dev near | grep -q 'promiscuity " #count "'"

static pcap_t *far_end(void)
{
	in_new_network("ip link add name far up mtu 9000 type veth peer name near mtu 9000 && "
		       "ip link set dev near up");
	return start(NULL, "far").pcap;
}

static void inject(pcap_t *far, uint32_t psn, uint32_t length, uint16_t type)
{
	uint8_t frame[9000] = { [12] = (uint8_t)(type >> 8),
				(uint8_t)type,
				[EMU_PSN_OFFSET] = (uint8_t)(psn >> 16),
				(uint8_t)(psn >> 8),
				(uint8_t)psn };

	frame[length - 1] = (uint8_t)psn;
	quick_assert(pcap_inject(far, frame, length) > 0, "%s", pcap_geterr(far));
}

/* One packet at each wake-up, as dumpcap reads. */
static void await_count(struct capture *capture, uint64_t count)
{
	while (capture->count < count) {
		quick_assert(is_readable(capture, 5000), "stuck after %ju packets",
			     (uintmax_t)capture->count);
		quick_assert(dispatch(capture, 1) >= 0, "%s", pcap_geterr(capture->pcap));
	}
	usleep(60000);
	ck_assert_uint_eq(drain(capture), 0);
	ck_assert(!is_readable(capture, 0));
}

static void break_off(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	(void)header, (void)data;
	pcap_breakloop((pcap_t *)user);
}

TEST(a_read_that_is_broken_off_loses_no_packet_of_an_interface)
{
	pcap_t *far = far_end();
	struct capture capture = start(NULL, "rdma:near");
	struct pcap_pkthdr *header;
	const u_char *data;

	for (uint32_t psn = 0; psn < 5; psn++)
		inject(far, psn, 200, 0x88b5);
	usleep(60000);
	ck_assert(is_readable(&capture, 5000));
	for (int i = 0; i < 3; i++) {
		ck_assert_int_eq(pcap_dispatch(capture.pcap, -1, break_off, (u_char *)capture.pcap),
				 1);
		ck_assert_int_eq(dispatch(&capture, -1), PCAP_ERROR_BREAK);
	}
	ck_assert(is_readable(&capture, 0));
	ck_assert_int_eq(pcap_next_ex(capture.pcap, &header, &data), 1);
	ck_assert_uint_eq(data[199], 3);
	ck_assert_int_eq(pcap_dispatch(capture.pcap, -1, break_off, (u_char *)capture.pcap), 1);
	pcap_close(capture.pcap);
	pcap_close(far);
}

TEST(an_interface_is_captured_filtered_and_held_promiscuous)
{
	pcap_t *far = far_end();
	struct capture capture = prepare(NULL, "rdma:near");

	pcap_set_promisc(capture.pcap, 1);
	pcap_set_snaplen(capture.pcap, 60);
	activate(&capture);
	shell(PROMISCUITY(1));
	ck_assert_int_eq(set_filter(capture.pcap, "ether[199] & 1 = 0"), 0);
	for (uint32_t psn = 0; psn < 1000; psn++)
		inject(far, psn, 200, 0x88b5);
	await_count(&capture, 500);
	ck_assert_uint_eq(capture.header.caplen, 60);
	ck_assert_uint_eq(capture.header.len, 200);
	shell("ip link del far");
	ck_assert_int_eq(pcap_loop(capture.pcap, -1, check_packet, (u_char *)&capture), PCAP_ERROR);
	assert_contains(pcap_geterr(capture.pcap), "rdma:near: The interface disappeared");
	pcap_close(capture.pcap);
	pcap_close(far);
}

TEST(an_interface_counts_its_drops)
{
	pcap_t *far = far_end();
	struct capture capture = start(NULL, "rdma:near,buffer=1M");

	emu_write("class/net/near/statistics/rx_missed_errors", "40");
	stats_of(&capture);
	emu_write("class/net/near/statistics/rx_missed_errors", "47");
	ck_assert_uint_eq(stats_of(&capture).ps_ifdrop, 7);
	for (uint32_t psn = 0; psn < 2000; psn++)
		inject(far, psn, 4000, 0x88b5);
	ck_assert_uint_gt(stats_of(&capture).ps_drop, 1000);
	await_count(&capture, 2000 - stats_of(&capture).ps_drop);
	pcap_close(capture.pcap);
	shell("ip link set dev near down");
	assert_refused("rdma:near", PCAP_ERROR, "run ip link set near up");
	pcap_close(far);
}

/* The kernel goes on filling the ring of a stopped reader, and interrupts its wait. */
TEST(a_reader_that_is_stopped_gets_or_counts_every_packet)
{
	pcap_t *far = far_end();
	const pid_t reader = fork();
	int status;

	if (!reader) {
		struct capture capture = start(NULL, "rdma:near,buffer=1M");

		pcap_setnonblock(capture.pcap, 0, (char[PCAP_ERRBUF_SIZE]){ 0 });
		raise(SIGSTOP);
		while (capture.count + stats_of(&capture).ps_drop < 3000)
			quick_assert(dispatch(&capture, -1) > 0, "the read ended with nothing");
		_exit(capture.count + stats_of(&capture).ps_drop != 3000 || capture.count > 2000);
	}
	for (uint32_t psn = 0; psn < 3000; psn++) {
		if (psn % 1000 == 0)
			ck_assert(waitpid(reader, &status, WUNTRACED) > 0 && WIFSTOPPED(status));
		inject(far, psn, 4000, 0x88b5);
		if (psn % 1000 == 999)
			kill(reader, SIGCONT);
		if (psn == 999 || psn == 1999) {
			usleep(100000);
			kill(reader, SIGSTOP);
		}
	}
	ck_assert(waitpid(reader, &status, 0) > 0 && !status);
	pcap_close(far);
}

TEST(an_interface_merges_with_a_hardware_port_without_starving_it)
{
	pcap_t *far = far_end();
	struct capture capture = start("mlx5_0,passive", "rdma:near+mlx5_0,buffer=8M");

	for (uint32_t psn = 0; psn < 200; psn++) {
		const uint8_t frame[60] = {
			[EMU_PSN_OFFSET + 2] = (uint8_t)psn, [59] = (uint8_t)psn
		};

		if (random_below(2))
			inject(far, psn, 100, 0x88b5);
		else
			emu_send(capture.device, frame, sizeof(frame));
		usleep(100);
	}
	await_count(&capture, 200);
	ck_assert_uint_eq(capture.skipped, 0);

	/* Far more than the ring holds arrives within the interface's delay. */
	capture.next_psn = 0;
	for (int i = 0; i < 500; i++) {
		emu_generate(capture.device, 100, 100, false);
		drain(&capture);
	}
	await_count(&capture, 200 + 50000);
	ck_assert_uint_eq(stats_of(&capture).ps_drop, 0);
	pcap_close(capture.pcap);
	pcap_close(far);
}

TEST(a_hardware_port_is_promiscuous_only_on_request_and_until_the_end)
{
	pcap_t *far = far_end();
	struct capture capture = prepare("mlx5_0,passive,netdev=near", "rdma:mlx5_0");

	pcap_set_promisc(capture.pcap, 1);
	activate(&capture);
	shell(PROMISCUITY(0));
	pcap_close(capture.pcap);
	if (!fork()) {
		start(NULL, "rdma:mlx5_0,promisc");
		shell(PROMISCUITY(1));
		raise(SIGKILL);
	}
	wait(NULL);
	shell(PROMISCUITY(0));
	pcap_close(far);
}

TEST(ring_netdev_captures_the_interface_of_an_adapter_with_no_sniffer)
{
	pcap_t *far = far_end();
	struct capture capture =
		start("irdma0,driver=ice,netdev=near", "rdma:irdma0+near,ring=netdev");

	inject(far, 0, 100, 0x88b5);
	await_count(&capture, 1);
	pcap_close(capture.pcap);
	pcap_close(far);
}

#define TRACERS "cd $SYSFS_PATH/kernel/debug/cxgb4/*; "
#define IN_USE "tracer is capturing eth9 Rx, snap length: 99, min length: 0"

TEST(chelsio_takes_a_free_pair_of_tracers_and_puts_them_back)
{
	pcap_t *far = far_end();
	struct capture capture;

	emu_add("cxgb4_0,driver=cxgb4,netdev=near,ports=2");
	shell(TRACERS "echo '" IN_USE "' | dd of=new status=none; mv new trace1");
	capture = prepare(NULL, "rdma:cxgb4_0:2");
	ck_assert_int_eq(pcap_activate(capture.pcap), PCAP_WARNING);
	assert_contains(pcap_geterr(capture.pcap), "what the adapter's other tracers copy");
	shell(TRACERS "grep -q 'port1 Rx, snap length: 2544' trace0 && grep -q 'port1 Tx' trace2");
	assert_refused("rdma:cxgb4_0", PCAP_ERROR, "3 of 4 are in use");
	pcap_setnonblock(capture.pcap, 1, (char[PCAP_ERRBUF_SIZE]){ 0 });
	inject(far, 0, 100, 0x88b5);
	inject(far, 1, 100, 0xffff);
	await_count(&capture, 1);
	ck_assert_uint_eq(capture.skipped, 1);
	pcap_close(capture.pcap);
	shell(TRACERS "grep -q '" IN_USE "' trace1 && [ $(cat trace? | grep -c disabled) = 3 ]");
	pcap_close(far);
}

TEST(chelsios_two_ports_show_each_trace_once_and_survive_sigkill)
{
	pcap_t *far = far_end();

	emu_add("cxgb4_0,driver=cxgb4,netdev=near,ports=2");
	adopt_keepers();
	if (!fork()) {
		struct capture capture = prepare(NULL, "rdma:cxgb4_0+cxgb4_0:2");

		ck_assert_int_ge(pcap_activate(capture.pcap), 0);
		pcap_setnonblock(capture.pcap, 1, (char[PCAP_ERRBUF_SIZE]){ 0 });
		inject(far, 0, 100, 0xffff);
		await_count(&capture, 1);
		shell(TRACERS "! grep -q disabled trace?");
		raise(SIGKILL);
	}
	for (int status; wait(&status) > 0;)
		ck_assert(!WIFEXITED(status) || !WEXITSTATUS(status));
	shell(TRACERS "[ $(cat trace? | grep -c disabled) = 4 ]");
	pcap_close(far);
}
