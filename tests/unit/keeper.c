// SPDX-License-Identifier: BSD-3-Clause
/* Arming an mlx5 InfiniBand port, and that nothing stays armed or locked. */
#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sniffer.h"
#include "support.h"

#define NAME "rdma:mlx5_0,buffer=256K"

static bool is_clean(const struct emu_firmware *firmware)
{
	return !firmware->attached[0] && !firmware->attached[1] && !firmware->lock &&
	       !firmware->semaphore;
}

static pid_t adopted_keeper(void)
{
	FILE *children = fopen("/proc/thread-self/children", "re");
	char text[32] = "";

	ck_assert_ptr_nonnull(fgets(text, sizeof(text), children));
	fclose(children);
	return (pid_t)strtol(text, NULL, 10);
}

TEST(both_directions_are_armed_for_just_the_captures_life)
{
	sigset_t child, pending;
	struct capture capture;
	int ends[2];

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	ck_assert_int_eq(pipe(ends), 0);
	capture = start("mlx5_0,passive,ib", NAME);
	ck_assert(emu_firmware(capture.device)->attached[0] &&
		  emu_firmware(capture.device)->attached[1]);

	/* It is no child of ours, and holds none of our descriptors. */
	quick_assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD, "a child");
	close(ends[1]);
	ck_assert_int_eq(read(ends[0], ends, 1), 0);
	pcap_close(capture.pcap);
	ck_assert(is_clean(emu_firmware(capture.device)));
	sigpending(&pending);
	ck_assert(!sigismember(&pending, SIGCHLD));
}

static const char *const locked[] = { "mlx5_0,passive,ib,protected",
				      "mlx5_0,passive,ib,protected=1",
				      "mlx5_0,passive,ib,protected=0",
				      "mlx5_0,passive,ib,twin-space=2",
				      "mlx5_0,passive,ib,twin-space=3" };

TEST_EACH(each_command_follows_an_unlock_in_whichever_space_has_it, locked)
{
	struct capture capture = start(locked[row], NAME);
	const struct emu_firmware *firmware = emu_firmware(capture.device);

	emu_generate(capture.device, 5, 100, false);
	ck_assert_uint_eq(drain(&capture), 5);
	pcap_close(capture.pcap);
	ck_assert(is_clean(firmware));
	ck_assert_uint_eq(firmware->commands, 4);
	ck_assert_uint_eq(firmware->unlocks, 4);
}

TEST(an_armed_keeper_has_no_capability_and_only_its_own_descriptors)
{
	struct capture capture;
	char command[512];

	adopt_keepers();
	capture = start("mlx5_0,passive,ib", NAME);
	/* Three of /dev/null, the socket, the QP's, the record, configuration space, and two to
	 * wait on. */
	snprintf(command, sizeof(command),
		 "cd /proc/%d && [ $(grep -cE '^(Cap...:.0{16}|NoNewPrivs:.1)$' status) = 6 ] && [ "
		 "$(ls fd | wc -l) -le 9 ]",
		 adopted_keeper());
	shell(command);
	pcap_close(capture.pcap);
	ck_assert(is_clean(emu_firmware(capture.device)));
}

static _Atomic bool talking = true;

/* Each packet has the next PSN, and they go out and come in by turns. */
static void *talk(void *device)
{
	for (uint32_t psn = 0; talking; psn++) {
		emu_send(device,
			 (uint8_t[32]){ [1] = 2,
					[7] = psn % 2 ? 4 : 9,
					[17] = (uint8_t)(psn >> 16),
					(uint8_t)(psn >> 8),
					(uint8_t)psn,
					[31] = (uint8_t)psn },
			 32);
		usleep(20);
	}
	return NULL;
}

TEST(on_a_busy_port_both_directions_begin_together)
{
	struct capture capture = prepare("mlx5_0,passive,ib,slow=20", "rdma:mlx5_0");
	pthread_t talker;

	ck_assert_int_eq(pthread_create(&talker, NULL, talk, capture.device), 0);
	activate(&capture);
	while (!dispatch(&capture, 1))
		;
	capture.skipped = 0;
	while (capture.count < 1000)
		dispatch(&capture, -1);
	talking = false;
	pthread_join(talker, NULL);
	ck_assert_uint_eq(capture.skipped, 0);
	pcap_close(capture.pcap);
}

TEST(a_second_capture_is_told_who_has_the_port)
{
	struct capture capture = start("mlx5_0,passive,ib", NAME);
	char text[64];

	snprintf(text, sizeof(text), "is being captured by unit (pid %d)", getpid());
	assert_refused(NAME, PCAP_ERROR, text);
	ck_assert(emu_firmware(capture.device)->attached[0]);
	pcap_close(capture.pcap);
	capture = start(NULL, NAME);
	pcap_close(capture.pcap);
}

static const struct {
	const char *words;
	int status;
	const char *text;
} refusals[] = {
	{ "vf=mlx5_1", PCAP_ERROR, "capture on its parent, rdma:mlx5_1" },
	{ "vf", PCAP_ERROR, "capture on the host" },
	{ "lockdown", PCAP_ERROR_PERM_DENIED, "kernel lockdown blocks" },
	{ "hardware-id=0xbad0cafe", PCAP_ERROR, "is locked (\"secure host\")" },
	{ "hardware-id=0x2ff", PCAP_ERROR, "unknown hardware id 0x2ff" },
	{ "not-ready", PCAP_ERROR, "firmware is not ready" },
	{ "twin-space=-3", PCAP_ERROR, "refused address 0x0 in its space 3 (syndrome 3)" },
	{ "status=1", PCAP_ERROR, "(status 1, syndrome 0x6d4e1f): bad opcode" },
	{ "status=2", PCAP_ERROR, "(status 2, syndrome 0x6d4e1f): bad command" },
	{ "status=3,status-from=1", PCAP_ERROR,
	  "(status 3, syndrome 0x6d4e1f): operational error" },
	{ "status=4", PCAP_ERROR, "(status 4, syndrome 0x6d4e1f): bad parameter" },
	{ "status=5", PCAP_ERROR, "(status 5, syndrome 0x6d4e1f): busy" },
	{ "status=6", PCAP_ERROR, "(status 6, syndrome 0x6d4e1f): no ICM" },
	{ "status=7,protected", PCAP_ERROR,
	  "(status 7, syndrome 0x6d4e1f): write-protected, even after" },
	{ "status=200", PCAP_ERROR, "(status 200, syndrome 0x6d4e1f): an unknown status" },
};

TEST_EACH(a_refusal_leaves_nothing_armed, refusals)
{
	struct emu_device *device;
	char spec[64];

	emu_add("mlx5_1,ib");
	snprintf(spec, sizeof(spec), "mlx5_0,passive,ib,%s", refusals[row].words);
	device = emu_add(spec);
	assert_refused(NAME, refusals[row].status, refusals[row].text);
	ck_assert(is_clean(emu_firmware(device)));
	ck_assert_uint_eq(emu_census(device).objects, 0);
}

TEST_RUNS(it_needs_root, 2)
{
	emu_add("mlx5_0,passive,ib");
	ck_assert_int_eq(prctl(PR_CAPBSET_DROP, row ? CAP_SYS_ADMIN : CAP_DAC_OVERRIDE), 0);
	assert_refused(NAME, PCAP_ERROR_PERM_DENIED,
		       "needs root for the adapter's PCI configuration space");
}

TEST_RUNS(a_lock_that_another_holds_is_waited_for_and_left_alone, 2)
{
	struct emu_firmware *firmware = emu_firmware(emu_add("mlx5_0,passive,ib"));

	*(row ? &firmware->semaphore : &firmware->lock) = 777777;
	assert_refused(NAME, PCAP_ERROR,
		       row ? "process 777777 holds" : "free it with mstmcra -c 0000:10:00.0");
	ck_assert_uint_eq(firmware->semaphore + firmware->lock, 777777);
}

/* One whole capture in a child, with a kill at this access. Returns how many accesses it made. */
static uint32_t capture_and_die(struct emu_firmware *firmware, uint32_t at, bool capturer,
				bool keeper)
{
	uint32_t accesses;

	firmware->accesses = 0;
	firmware->kill_at = at;
	firmware->kill_caller = keeper;
	if (!fork()) {
		char error[PCAP_ERRBUF_SIZE];
		pcap_t *pcap;

		firmware->victim = capturer ? getpid() : 0;
		pcap = pcap_open_live(NAME, 0, 0, 0, error);
		if (pcap)
			pcap_close(pcap);
		_exit(0);
	}
	await_all();
	accesses = firmware->accesses;
	firmware->kill_at = 0;
	return accesses;
}

static const struct {
	bool capturer;
	bool keeper;
} victims[] = { { true, false }, { false, true }, { true, true } };

/* With both gone, the next open or a disarm clears up; otherwise the survivor does. */
TEST_EACH(sigkill_at_each_step_leaves_nothing_armed_or_locked, victims)
{
	struct emu_firmware *firmware = emu_firmware(emu_add("mlx5_0,passive,ib"));
	uint32_t steps, stale = 0;

	adopt_keepers();
	steps = capture_and_die(firmware, 0, false, false);
	ck_assert_uint_gt(steps, 400);
	for (uint32_t at = 1; at <= steps; at++) {
		struct sniffer_message message;

		capture_and_die(firmware, at, victims[row].capturer, victims[row].keeper);
		if (victims[row].capturer && victims[row].keeper) {
			stale += !is_clean(firmware);
			if (at % 2)
				quick_assert(!sniffer_disarm("mlx5_0", &message), "%s",
					     message.text);
			else
				capture_and_die(firmware, 0, false, false);
		}
		quick_assert(is_clean(firmware), "a kill at access %u left something", at);
	}
	ck_assert_uint_ge(stale, row == 2 ? steps / 2 : 0);
}

TEST(a_forked_child_does_not_keep_it_armed)
{
	struct emu_firmware *firmware = emu_firmware(emu_add("mlx5_0,passive,ib"));
	int status;

	adopt_keepers();
	if (!fork()) {
		start(NULL, NAME);
		if (fork())
			raise(SIGKILL);
		for (int i = 0; i < 1000 && !is_clean(firmware); i++)
			usleep(10000);
		_exit(!is_clean(firmware));
	}
	while (wait(&status) > 0)
		ck_assert(!WIFEXITED(status) || !WEXITSTATUS(status));
}

TEST_RUNS(a_stopped_keeper_ends_the_capture_with_an_error, 2)
{
	struct capture capture;
	pid_t keeper;

	adopt_keepers();
	capture = start("mlx5_0,passive,ib", NAME);
	keeper = adopted_keeper();
	ck_assert_int_eq(getsid(keeper), keeper);
	emu_generate(capture.device, 5, 100, false);
	kill(keeper, row ? SIGKILL : SIGTERM);
	await_all();
	ck_assert_int_eq(pcap_loop(capture.pcap, -1, check_packet, (u_char *)&capture), PCAP_ERROR);
	ck_assert_uint_eq(capture.count, 5);
	assert_contains(pcap_geterr(capture.pcap), "was stopped");
	pcap_close(capture.pcap);
	ck_assert(is_clean(emu_firmware(capture.device)));
}

TEST(a_detach_that_the_firmware_refuses_is_retried_reported_and_remembered)
{
	const struct capture capture = { .device = emu_add("mlx5_0,passive,ib") };
	struct sniffer *sniffer = open_engine(NAME);
	struct sniffer_message message;

	emu_firmware(capture.device)->busy = 4;
	close_engine(sniffer);
	ck_assert(is_clean(emu_firmware(capture.device)));

	sniffer = open_engine(NAME);
	emu_firmware(capture.device)->stubborn = true;
	ck_assert_int_eq(sniffer_close(sniffer, &message), -1);
	assert_contains(
		message.text,
		"refused to stop its sniffer (status 3, syndrome 0x6d4e1f); run rdmacap disarm");
	assert_refused(NAME, PCAP_ERROR, "refused to stop its sniffer");
	emu_firmware(capture.device)->stubborn = false;
	ck_assert_int_eq(sniffer_disarm("mlx5_0", &message), 0);
	assert_contains(message.text, "is now disarmed");
	ck_assert(is_clean(emu_firmware(capture.device)));
}
