// SPDX-License-Identifier: BSD-3-Clause
/* Timeouts, the descriptor, and pcap_breakloop(). */
#include <glib.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "support.h"

static struct capture start_blocking(int row, const char *words, int timeout_ms)
{
	struct capture capture = prepare_setup(row, words, "");

	pcap_set_timeout(capture.pcap, timeout_ms);
	ck_assert_int_eq(pcap_activate(capture.pcap), 0);
	return capture;
}

static long count_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

TEST_EACH(an_idle_read_sleeps_through_its_timeout, setups)
{
	struct capture capture = start_blocking(row, ",passive", 100);
	char error[PCAP_ERRBUF_SIZE];
	uint64_t began;
	long sleeps;

	ck_assert_int_eq(pcap_getnonblock(capture.pcap, error), 0);
	emu_generate(capture.device, 10, 100, false);
	ck_assert_int_eq(dispatch(&capture, -1), 10);
	began = now_ns(CLOCK_MONOTONIC);
	sleeps = count_sleeps();
	quick_assert(dispatch(&capture, -1) == 0, "a packet from nowhere");
	sleeps = count_sleeps() - sleeps;
	ck_assert_uint_ge(now_ns(CLOCK_MONOTONIC) - began, 100 * NS_PER_MS);
	ck_assert_int_ge(sleeps, 1);
	ck_assert_int_le(sleeps, 3);
	pcap_close(capture.pcap);
}

TEST(the_timeout_holds_while_the_filter_rejects_a_flood)
{
	struct capture capture = start_blocking(0, ",size=64,burst=100000,repeat", 50);

	ck_assert_int_eq(set_filter(capture.pcap, "tcp"), 0);
	ck_assert_int_eq(dispatch(&capture, -1), 0);
	pcap_close(capture.pcap);
}

TEST_EACH(a_read_without_a_timeout_waits_for_a_packet, setups)
{
	struct capture capture = start_blocking(row, ",wait=50,burst=1", 0);

	ck_assert_int_eq(dispatch(&capture, -1), 1);
	pcap_close(capture.pcap);
}

TEST_EACH(the_descriptor_is_readable_exactly_while_packets_wait, setups)
{
	struct capture capture = start_setup(row, ",passive", "");

	for (uint32_t burst = 1; burst < 200; burst += 9) {
		quick_assert(!is_readable(&capture, 0), "readable and empty");
		emu_generate(capture.device, burst, 100, false);
		for (uint32_t i = 0; i < burst; i++)
			quick_assert(is_readable(&capture, 0) && dispatch(&capture, 1) == 1,
				     "packet %u of %u was not signalled", i, burst);
	}
	pcap_close(capture.pcap);
}

static void *send_in_step(void *argument)
{
	const struct capture *capture = argument;

	for (uint64_t sent = 0; sent < 20000; sent += 2) {
		while (__atomic_load_n(&capture->next_psn, __ATOMIC_RELAXED) < sent)
			sched_yield();
		emu_generate(capture->device, 1, 100, false);
		for (volatile uint32_t i = random_below(20000); i; i--)
			;
		emu_generate(capture->device, 1, 100, false);
	}
	return NULL;
}

static void publish(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	(void)header, (void)data;
	__atomic_fetch_add(&((struct capture *)(void *)user)->next_psn, 1, __ATOMIC_RELAXED);
}

/* The second of each pair races with the arming, on an adapter that forgives nothing. */
TEST_EACH(no_wakeup_is_lost, setups)
{
	struct capture capture = start_setup(row, ",passive,edge", "");
	pthread_t sender;

	pthread_create(&sender, NULL, send_in_step, &capture);
	for (int count = 0; count < 20000;) {
		quick_assert(is_readable(&capture, 10000), "stuck after %d packets", count);
		count += pcap_dispatch(capture.pcap, 1, publish, (u_char *)&capture);
	}
	pthread_join(sender, NULL);
	pcap_close(capture.pcap);
}

TEST(only_immediate_mode_goes_without_moderation)
{
	struct capture usual = start("mlx5_0,passive", "rdma:mlx5_0");
	struct capture immediate = prepare(NULL, "rdma:mlx5_0");

	ck_assert_uint_gt(emu_census(usual.device).moderation_us, 0);
	pcap_set_immediate_mode(immediate.pcap, 1);
	activate(&immediate);
	ck_assert_uint_eq(emu_census(usual.device).moderation_us, 0);
	pcap_close(immediate.pcap);
	pcap_close(usual.pcap);
}

static void *break_soon(void *pcap)
{
	usleep(30000);
	pcap_breakloop(pcap);
	return NULL;
}

TEST(another_thread_breaks_a_blocked_read)
{
	struct capture capture = start_blocking(0, ",passive", 0);
	pthread_t thread;

	pthread_create(&thread, NULL, break_soon, capture.pcap);
	ck_assert_int_eq(pcap_loop(capture.pcap, -1, check_packet, (u_char *)&capture),
			 PCAP_ERROR_BREAK);
	pthread_join(thread, NULL);
	emu_generate(capture.device, 1, 100, false);
	ck_assert_int_eq(dispatch(&capture, -1), 1);
	pcap_close(capture.pcap);
}

static pcap_t *signalled;
static volatile sig_atomic_t signals;

/* The first two signals only ask for statistics, as tcpdump's SIGUSR1 does. */
static void on_alarm(int number)
{
	struct pcap_stat stats;

	(void)number;
	pcap_stats(signalled, &stats);
	if (++signals == 3)
		pcap_breakloop(signalled);
}

TEST(a_signal_ends_a_read_only_by_breaking_it)
{
	struct capture capture = start_blocking(1, ",passive", 0);

	signalled = capture.pcap;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL);
	quick_assert(dispatch(&capture, -1) == PCAP_ERROR_BREAK, "not broken");
	signal(SIGALRM, SIG_IGN);
	ck_assert_int_ge(signals, 3);
	pcap_close(capture.pcap);
}

static void break_at_five(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	const struct capture *capture = (void *)user;

	check_packet(user, header, data);
	if (capture->count == 5)
		pcap_breakloop(capture->pcap);
}

TEST(a_break_reports_the_count_first_and_loses_nothing)
{
	struct capture capture = start("mlx5_0,passive", "rdma:mlx5_0");
	struct pcap_pkthdr *header;
	const u_char *data;

	emu_generate(capture.device, 20, 100, false);
	ck_assert_int_eq(pcap_dispatch(capture.pcap, -1, break_at_five, (u_char *)&capture), 5);
	ck_assert_int_eq(pcap_next_ex(capture.pcap, &header, &data), PCAP_ERROR_BREAK);
	ck_assert_uint_eq(drain(&capture), 15);
	ck_assert_uint_eq(capture.skipped, 0);
	ck_assert(!is_readable(&capture, 0));
	pcap_close(capture.pcap);
}

static bool is_signalled(struct sniffer *sniffer)
{
	return poll(&(struct pollfd){ sniffer_fd(sniffer), POLLIN, 0 }, 1, 0);
}

/* This adapter signals only what completes after a request, which is all that verbs promise. */
TEST_EACH(a_rest_ends_without_an_event_and_leaves_the_packets, setups)
{
	g_autofree char *spec = g_strconcat(setups[row].spec, ",passive,edge", NULL);
	struct emu_device *device = emu_add(spec);
	struct sniffer *sniffer = open_engine(setups[row].name);
	uint64_t began;

	emu_generate(device, 3, 1100, false);
	began = now_ns(CLOCK_MONOTONIC);
	sniffer_rest(sniffer);
	ck_assert_uint_ge(now_ns(CLOCK_MONOTONIC) - began, NS_PER_MS);
	ck_assert(!is_signalled(sniffer));
	emu_generate(device, 1, 1100, false);
	ck_assert(is_signalled(sniffer));
	ck_assert_uint_eq(drain_engine(sniffer), 4);
	close_engine(sniffer);
}

TEST_EACH(a_reader_that_is_behind_does_not_rest, setups)
{
	g_autofree char *spec = g_strconcat(setups[row].spec, ",passive,edge", NULL);
	struct emu_device *device = emu_add(spec);
	struct sniffer *sniffer = open_engine(setups[row].name);

	emu_generate(device, 1000, 1100, false);
	sniffer_rest(sniffer);
	ck_assert_msg(is_signalled(sniffer), "it took the event, and so it waited");
	ck_assert_uint_eq(drain_engine(sniffer), 1000);
	close_engine(sniffer);
}
