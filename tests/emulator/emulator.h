/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Emulated adapters, beneath the real libibverbs and its providers. A program gets them
 * by linking this library, or through `emulate`. README.md lists the words of a device's spec.
 *
 * What hardware or the kernel would punish ends the process, with the reason on standard error.
 */
#ifndef EMULATOR_H
#define EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

/*
 * Makes a sysfs tree, which lasts until this process exits, and sets SYSFS_PATH and LD_PRELOAD so
 * that its children have the same host. The exit fails if any of them was punished.
 */
void emu_host_create(void);
struct emu_device *emu_add(const char *spec);

/* Paths are relative to the tree. */
void emu_write(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
void emu_add_interface(const char *name, const char *address);
void emu_stack(const char *upper, const char *lower);

/* Traffic crosses the device's first port, or the one that `port=` names. */
void emu_send(struct emu_device *device, const void *frame, uint32_t length);
void emu_replay(struct emu_device *device, const char *path);

/*
 * RoCE v2 or InfiniBand WRITE packets. Each has the next PSN, and ends with that PSN's low byte. A
 * length of 0 is a mix from 62 to 4,170 bytes. On InfiniBand, `tagged` makes them IPoIB instead.
 */
void emu_generate(struct emu_device *device, uint64_t count, uint32_t length, bool tagged);
#define EMU_PSN_OFFSET 51U /* in an untagged frame */
#define EMU_INFINIBAND_PSN_OFFSET 17U
#define EMU_MIN_FRAME 60U

/* The next packet fails with a syndrome that stops its queue. */
void emu_stop_queue(struct emu_device *device);
void emu_set_link(struct emu_device *device, bool up);
void emu_unplug(struct emu_device *device);

/* The Nth command from now fails with EIO; 0 is none. */
void emu_fail_command(struct emu_device *device, uint32_t nth);
/* Another application's packets find no buffer. */
void emu_foreign_drops(struct emu_device *device, uint32_t count);
/* This many more find none on each of this process's queues, without the time that would take. */
void emu_own_drops(struct emu_device *device, uint32_t count);
void emu_step_ptp(struct emu_device *device, int64_t ns);

/* What this process has done to the device. */
struct emu_census {
	uint32_t commands;
	uint32_t writes;	/* the commands that came by the older interface */
	uint32_t devx_commands; /* on objects */
	uint32_t contexts;	/* opened so far */
	uint32_t queues;	/* receive queues created so far */
	uint32_t objects;	/* alive now, contexts included */
	uint32_t flows;		/* alive now */
	uint32_t clock_reads;
	uint32_t events;
	uint32_t moderation_us; /* of the newest CQ */
	uint32_t segments;	/* that a work request of the newest queue has room for */
	bool striding;		/* the newest queue */
	uint64_t registered;	/* bytes of the newest region */
	uint64_t pinned;	/* bytes now, queues included */
	uint64_t written;	/* bytes of packets, so far */
	uint64_t dropped;	/* for want of a buffer */
	uint64_t shared_drops;	/* those of them that a counter of the kernel's has */
	bool relaxed;		/* the newest region's ordering */
};

struct emu_census emu_census(struct emu_device *device);
bool emu_in_ring(struct emu_device *device, const void *pointer);

/* An mlx5's firmware, shared by all processes. A test may change it while none is running. */
struct emu_firmware {
	uint32_t attached[2]; /* QP numbers */
	uint32_t lock;
	uint32_t semaphore;
	bool unprotected;
	uint32_t unlocks;
	uint32_t commands;
	bool stubborn; /* it refuses to detach */
	uint32_t busy; /* it answers this many more commands so */

	/* At this access to configuration space, the victim is killed, or the caller, or both. */
	uint32_t accesses;
	uint32_t kill_at;
	int32_t victim;
	bool kill_caller;
};

struct emu_firmware *emu_firmware(struct emu_device *device);

#pragma GCC visibility pop

#endif
