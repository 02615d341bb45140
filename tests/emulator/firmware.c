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
#define SYNDROME 0x6d4e1f
#define REFUSED 0x40000000U	/* in the address register */
#define OUT_OF_RANGE (3U << 24) /* in the control register */
#define TWIN_SPACE 0x100U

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
	const uint32_t port = state->mailbox[2] >> 24;
	const bool unprotected = state->seen.unprotected;
	const bool attach = state->mailbox[1] >> 16 & 1;
	struct emu_firmware *seen = &state->seen;

	REQUIRE(seen->semaphore == (uint32_t)getpid(), "a command without the semaphore");
	REQUIRE(!device_word(device, "hardware-id"), "a command to unknown hardware");
	REQUIRE(state->command >> 16 == 0xc002 && !(state->command & 2) && !state->mailbox[0] &&
			port && port <= device->ports && state->mailbox[2] == port << 24,
		"this is not the sniffer's command");
	seen->commands++;
	usleep((useconds_t)device_number(device, "slow", 0) * 1000);
	state->syndrome = SYNDROME;
	/* No source says how locked firmware answers, or how long an unlock lasts. */
	seen->unprotected = false;
	if (device_word(device, "protected") && !unprotected)
		return *device_word(device, "protected")
			       ? (uint32_t)device_number(device, "protected", 0)
			       : 7;
	if (seen->busy) {
		seen->busy--;
		return 5;
	}
	if (attach ? direction >= device_number(device, "status-from", 0) &&
			     device_word(device, "status")
		   : seen->stubborn || device_word(device, "stubborn") ||
			     (state->port && state->port != port))
		return (uint32_t)device_number(device, "status", 3);
	REQUIRE(attach ? !seen->attached[direction]
		       : !seen->attached[direction] || seen->attached[direction] == qp,
		"QP 0x%x meets the attachment of 0x%x", qp, seen->attached[direction]);
	seen->attached[direction] = attach ? qp : 0;
	state->port = seen->attached[0] || seen->attached[1] ? port : 0;
	return 0;
}

static uint32_t read_word(struct emu_device *device, struct firmware *state, uint32_t address)
{
	switch ((state->control & 0xf) << 28 | address) {
	case 2U << 28 | 0xf0014:
		return (uint32_t)device_number(device, "hardware-id", 0xa00000 | CONNECTX_5);
	case 2U << 28 | 0xb5e04:
		return device_word(device, "not-ready") ? FLAG : 0;
	case 3U << 28 | 0x1000:
		return 0x300;
	case 3U << 28 | 0x1008:
		return state->syndrome;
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
	const uint32_t space = state->control & 0xf, value = state->data;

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
		REQUIRE(space == 2 && address == 0x23f0 && value == 0xbadc0ffe,
			"0x%x is written to 0x%x in space %u", value, address, space);
		state->seen.unprotected = true;
		state->seen.unlocks++;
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

/* As pci_read_config(), which asks for CAP_SYS_ADMIN of whoever opened the file. */
ssize_t config_read(struct emu_device *device, bool privileged, void *bytes, size_t size,
		    off_t offset)
{
	struct firmware *state = firmware_of(device);
	const size_t within = (size_t)offset % 4;
	uint32_t value = 0;

	REQUIRE(within + size <= sizeof(value), "a read of configuration space crosses a word");
	offset -= (off_t)within;
	if (offset >= 64 && !privileged)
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
	memcpy(bytes, (uint8_t *)&value + within, size);
	return (ssize_t)size;
}

/* With twin-space=N, space N's addresses are all in its twin; with a negative N, in neither. */
static bool is_out_of_range(const struct emu_device *device, const struct firmware *state)
{
	const int64_t moved = device_number(device, "twin-space", 0);
	const uint32_t space = state->control & 0xffff;

	return moved == space || -moved == (space & ~TWIN_SPACE);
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
		const bool supported = !(value & TWIN_SPACE) || device_word(device, "twin-space");

		state->control = (value & 0xffff) | (uint32_t)supported << 29;
	} else if (offset == VENDOR + 0x14) {
		state->data = value;
	} else {
		REQUIRE(offset == VENDOR + 0x10, "a write to configuration space at 0x%jx",
			(intmax_t)offset);
		state->address = value ^ FLAG;
		if (is_out_of_range(device, state)) {
			state->address |= REFUSED;
			state->control |= OUT_OF_RANGE;
		} else if (value & FLAG) {
			write_word(device, state, value & ~FLAG);
		} else {
			state->data = read_word(device, state, value);
		}
	}
	return 4;
}
