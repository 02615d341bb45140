// SPDX-License-Identifier: BSD-3-Clause
/* Arming an mlx5 InfiniBand port, and that nothing stays armed or locked. */
#include <errno.h>
#include <linux/capability.h>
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
	ck_assert(!emu_firmware(capture.device)->unprotected);

	/* It is no child of ours, and holds none of our descriptors. */
	quick_assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD, "a child");
	close(ends[1]);
	ck_assert_int_eq(read(ends[0], ends, 1), 0);
	pcap_close(capture.pcap);
	ck_assert(is_clean(emu_firmware(capture.device)));
	sigpending(&pending);
	ck_assert(!sigismember(&pending, SIGCHLD));
}

TEST(the_protection_is_lifted_only_on_demand)
{
	const struct capture capture = start("mlx5_0,passive,ib,protected", NAME);

	ck_assert(emu_firmware(capture.device)->unprotected);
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
	{ "status=1", PCAP_ERROR, "(status 1): bad opcode" },
	{ "status=2", PCAP_ERROR, "(status 2): bad command" },
	{ "status=3,status-from=1", PCAP_ERROR, "(status 3): operational error" },
	{ "status=4", PCAP_ERROR, "(status 4): bad parameter" },
	{ "status=5", PCAP_ERROR, "(status 5): busy" },
	{ "status=6", PCAP_ERROR, "(status 6): no ICM" },
	{ "status=7,protected", PCAP_ERROR, "(status 7): write-protected, even after" },
	{ "status=200", PCAP_ERROR, "(status 200): an unknown status" },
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
	assert_refused(NAME, PCAP_ERROR, row ? "process 777777 holds" : "another program holds");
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

TEST(a_detach_that_the_firmware_refuses_is_remembered)
{
	const struct capture capture = start("mlx5_0,passive,ib", NAME);
	struct sniffer_message message;

	emu_firmware(capture.device)->stubborn = true;
	pcap_close(capture.pcap);
	assert_refused(NAME, PCAP_ERROR, "refused to stop its sniffer");
	emu_firmware(capture.device)->stubborn = false;
	ck_assert_int_eq(sniffer_disarm("mlx5_0", &message), 0);
	assert_contains(message.text, "is now disarmed");
	ck_assert(is_clean(emu_firmware(capture.device)));
}
