// SPDX-License-Identifier: BSD-3-Clause
/*
 * An mlx5's PCI vendor capability, its two locks and its command interface, as mstflint uses them.
 * The state is a file in the tree, since one process arms what another receives.
 */
#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"

#define VENDOR 0xc0 /* where the capability is */
#define FLAG 0x80000000U
#define CONNECTX_5 0x20d

struct firmware *firmware_of(struct emu_device *device)
{
	if (!device->firmware) {
		const int fd = host_open(device->name, "firmware");

		REQUIRE(!ftruncate(fd, sizeof(struct firmware)), "no room for the firmware");
		device->firmware = mmap(NULL, sizeof(struct firmware), PROT_READ | PROT_WRITE,
					MAP_SHARED, fd, 0);
		close(fd);
	}
	return device->firmware;
}

struct emu_firmware *emu_firmware(struct emu_device *device)
{
	return &firmware_of(device)->seen;
}

static uint32_t run_command(struct emu_device *device, struct firmware *state)
{
	const uint32_t direction = state->mailbox[1] & 1, qp = state->mailbox[3];
	const bool attach = state->mailbox[1] >> 16 & 1;
	struct emu_firmware *seen = &state->seen;

	REQUIRE(seen->semaphore == (uint32_t)getpid(), "a command without the semaphore");
	REQUIRE(!device_word(device, "hardware-id"), "a command to unknown hardware");
	REQUIRE(state->command >> 16 == 0xc002 && !(state->command & 2) && !state->mailbox[0] &&
			state->mailbox[2] == 1U << 24,
		"this is not the sniffer's command");
	if (device_word(device, "protected") && !seen->unprotected) {
		state->demanded = true;
		return 7;
	}
	if (attach ? direction >= device_number(device, "status-from", 0) &&
			     device_word(device, "status")
		   : seen->stubborn)
		return (uint32_t)device_number(device, "status", 3);
	REQUIRE(attach ? !seen->attached[direction]
		       : !seen->attached[direction] || seen->attached[direction] == qp,
		"QP 0x%x meets the attachment of 0x%x", qp, seen->attached[direction]);
	seen->attached[direction] = attach ? qp : 0;
	return 0;
}

static uint32_t read_word(struct emu_device *device, struct firmware *state, uint32_t address)
{
	switch ((state->control & 0xffff) << 28 | address) {
	case 2U << 28 | 0xf0014:
		return (uint32_t)device_number(device, "hardware-id", 0xa00000 | CONNECTX_5);
	case 2U << 28 | 0xb5e04:
		return device_word(device, "not-ready") ? FLAG : 0;
	case 3U << 28 | 0x1000:
		return 0x300;
	case 3U << 28:
		/* A command takes a few polls. */
		if (state->command & 1 && ++state->polls % 3 == 0)
			state->command &= ~1U;
		return state->command;
	case 0xaU << 28:
		return state->seen.semaphore;
	default:
		violation("a read of 0x%x in space %u", address, state->control & 0xffff);
	}
}

static void write_word(struct emu_device *device, struct firmware *state, uint32_t address)
{
	const uint32_t space = state->control & 0xffff, value = state->data;

	if (space == 0xa && !address) {
		if (!value || !state->seen.semaphore)
			state->seen.semaphore = value;
	} else if (space == 3 && !address) {
		REQUIRE(!(state->command & 1), "the command register is written while it is busy");
		state->command = value;
		if (value & 1)
			state->command = (value & ~0xff00U) | run_command(device, state) << 8;
	} else if (space == 3 && address - 0x100000 < sizeof(state->mailbox)) {
		state->mailbox[(address - 0x100000) / 4] = value;
	} else {
		REQUIRE(space == 2 && address == 0x23f0 && value == 0xbadc0ffe && state->demanded,
			"0x%x is written to 0x%x in space %u", value, address, space);
		state->seen.unprotected = true;
	}
}

/* Tests have a process killed at each access in turn. */
static void count_access(struct firmware *state)
{
	struct emu_firmware *seen = &state->seen;

	if (++seen->accesses != seen->kill_at)
		return;
	if (seen->victim)
		kill(seen->victim, SIGKILL);
	if (seen->kill_caller)
		raise(SIGKILL);
}

ssize_t config_read(struct emu_device *device, void *bytes, size_t size, off_t offset)
{
	struct firmware *state = firmware_of(device);
	uint32_t value = 0;

	REQUIRE(size == 4 && offset % 4 == 0, "configuration space is read in words");
	if (offset >= 64 && !has_capability(CAP_SYS_ADMIN))
		return 0;
	count_access(state);
	if (offset == 0x34)
		value = 0x60;
	else if (offset == 0x60)
		value = VENDOR << 8 | 0x10; /* PCI Express */
	else if (offset == VENDOR)
		value = 0x180009;
	else if (offset == VENDOR + 4)
		value = state->control;
	else if (offset == VENDOR + 8)
		value = ++state->ticket;
	else if (offset == VENDOR + 0xc)
		value = state->seen.lock;
	else if (offset == VENDOR + 0x10)
		value = state->address;
	else if (offset == VENDOR + 0x14)
		value = state->data;
	memcpy(bytes, &value, size);
	return 4;
}

ssize_t config_write(struct emu_device *device, const void *bytes, size_t size, off_t offset)
{
	struct firmware *state = firmware_of(device);
	sigset_t blocked;
	uint32_t value;

	errno = EPERM;
	if (device_word(device, "lockdown"))
		return -1;
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	REQUIRE(size == 4 && !device_word(device, "vf"), "a bad write to configuration space");
	REQUIRE(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGTERM),
		"a signal could leave a lock held");
	REQUIRE(offset == VENDOR + 0xc || state->seen.lock == state->ticket,
		"the gateway is used without its lock");
	count_access(state);
	memcpy(&value, bytes, size);
	if (offset == VENDOR + 0xc) {
		if (!value || !state->seen.lock)
			state->seen.lock = value;
	} else if (offset == VENDOR + 4) {
		state->control = (value & 0xffff) | 1U << 29;
	} else if (offset == VENDOR + 0x14) {
		state->data = value;
	} else {
		REQUIRE(offset == VENDOR + 0x10, "a write to configuration space at 0x%jx",
			(intmax_t)offset);
		if (value & FLAG)
			write_word(device, state, value & ~FLAG);
		else
			state->data = read_word(device, state, value);
		state->address = value ^ FLAG;
	}
	return 4;
}
