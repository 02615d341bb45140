// SPDX-License-Identifier: BSD-3-Clause
/* Handles in several threads, and a process that is stopped or whose link flaps under load. None of
 * these starts a keeper, since ThreadSanitizer mistakes that for a fork. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define PACKETS 200000

static void read_to_the_end(struct capture *capture)
{
	ck_assert_int_eq(pcap_activate(capture->pcap), 0);
	capture->psn_offset = pcap_datalink(capture->pcap) == DLT_ERF ? ERF_PSN : 0;
	ck_assert_int_eq(set_filter(capture->pcap, "rdma qp 0x21"), 0);
	while (capture->count < PACKETS)
		quick_assert(dispatch(capture, -1) > 0, "the read ended with nothing");
	ck_assert_uint_eq(capture->skipped, 0);
	pcap_close(capture->pcap);
}

static void *read_own_port(void *name)
{
	struct capture capture = prepare(NULL, name);

	read_to_the_end(&capture);
	return NULL;
}

TEST(each_thread_opens_filters_reads_and_closes_its_own_handle)
{
	static const struct setup ports[] = {
		{ "mlx5_0", "rdma:mlx5_0,buffer=2M" },
		{ "mlx5_1", "rdma:mlx5_1,buffer=2M,ring=striding" },
		{ "mlx4_0,ib", "rdma:mlx4_0,buffer=2M" },
		{ "mlx5_3", "rdma:mlx5_3,buffer=2M,ring=verbs" },
	};
	pthread_t threads[ARRAY_SIZE(ports)];
	char spec[64];

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		snprintf(spec, sizeof(spec), "%s,size=100,patient,burst=%d", ports[i].spec,
			 PACKETS);
		emu_add(spec);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
		pthread_create(&threads[i], NULL, read_own_port, (void *)ports[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
		pthread_join(threads[i], NULL);
}

/* Sends, flaps the link and asks for statistics, while the main thread reads. */
static void *disturb(void *argument)
{
	const struct capture *capture = argument;
	struct pcap_stat stats = { 0 };

	for (uint32_t sent = 0; sent < PACKETS; sent += 5000) {
		const struct pcap_stat before = stats;

		emu_generate(capture->device, 5000, 100, false);
		emu_set_link(capture->device, false);
		stats = stats_of(capture);
		emu_set_link(capture->device, true);
		quick_assert(stats.ps_drop >= before.ps_drop && stats.ps_recv >= before.ps_recv,
			     "a count fell");
	}
	pcap_breakloop(capture->pcap);
	return NULL;
}

TEST_RUNS(statistics_and_link_flaps_do_not_disturb_a_read, ARRAY_SIZE(setups))
{
	struct capture capture = start_setup(row, ",passive", ",buffer=2M");
	uint64_t dropped;
	pthread_t thread;

	pcap_setnonblock(capture.pcap, 0, (char[PCAP_ERRBUF_SIZE]){ 0 });
	pthread_create(&thread, NULL, disturb, &capture);
	ck_assert_int_eq(pcap_loop(capture.pcap, -1, check_packet, (u_char *)&capture),
			 PCAP_ERROR_BREAK);
	pthread_join(thread, NULL);
	pcap_setnonblock(capture.pcap, 1, (char[PCAP_ERRBUF_SIZE]){ 0 });
	drain(&capture);
	dropped = emu_census(capture.device).dropped;
	ck_assert_uint_eq(capture.count + dropped, PACKETS);
	skip_time(NS_PER_S);
	if (strstr(setup_at(row)->spec, "mlx5"))
		ck_assert_uint_eq(stats_of(&capture).ps_drop, dropped);
	else
		ck_assert_uint_ge(stats_of(&capture).ps_drop, dropped > 0);
	pcap_close(capture.pcap);
}

/* Each SIGCONT makes epoll_wait() fail, though no handler ran. */
TEST_RUNS(a_process_that_is_stopped_and_continued_reads_on, 3)
{
	struct capture capture =
		prepare_setup(row, ",size=100,patient,burst=2000,wait=2,repeat", ",buffer=2M");
	const pid_t reader = fork();
	uint32_t stops = 0;
	int status = -1;

	if (!reader) {
		read_to_the_end(&capture);
		_exit(0);
	}
	while (!kill(reader, SIGSTOP) && waitpid(reader, &status, WUNTRACED) > 0 &&
	       WIFSTOPPED(status)) {
		usleep(random_below(5000));
		kill(reader, SIGCONT);
		usleep(random_below(5000));
		stops++;
	}
	ck_assert_int_eq(status, 0);
	ck_assert_uint_gt(stops, 0);
	pcap_close(capture.pcap);
}
