// SPDX-License-Identifier: BSD-3-Clause
/* The firmware command that sniffs an mlx5 InfiniBand port, as ibdump and mstflint send it. */
#include <unistd.h>

#include "keeper/gateway.h"

#define HARDWARE_ID 0xf0014
#define SECURE_HOST 0xbad0cafeU
#define LIFT_PROTECTION 0xbadc0ffeU
#define NOT_READY 0x80000000U

#define COMMAND_CONTROL 0x0
#define COMMAND_MAILBOX_SIZE 0x1000
#define COMMAND_MAILBOX 0x100000U
#define COMMAND_BUSY 0x1U
#define COMMAND_EXTERNAL_MAILBOX 0x2U
#define COMMAND_SYNDROME 0x1008
#define COMMAND_SYNDROME_MASK 0xffffffU
#define COMMAND_STATUS_SHIFT 8
#define COMMAND_STATUS_MASK 0xffU
#define COMMAND_OPCODE_SHIFT 16
#define SET_PORT_SNIFFER 0xc002U
#define SNIFFER_ATTACH (1U << 16)
#define SNIFFER_PORT_SHIFT 24

#define SEMAPHORE_TRIES 256
#define SEMAPHORE_PAUSE_US 20000
#define COMMAND_NS (30 * NS_PER_S)
#define DIRECTIONS 2U
#define DETACH_TRIES 5
#define DETACH_PAUSE_US 100000

static const struct hardware {
	uint16_t id;
	uint32_t ready;	     /* the word with NOT_READY in it */
	uint32_t protection; /* the word that lifts it */
} known_hardware[] = {
	{ 0x1ff, 0xb0004, 0x23f0 },    /* Connect-IB */
	{ 0x209, 0xb0004, 0x23f0 },    /* ConnectX-4 */
	{ 0x20b, 0xb0004, 0x23f0 },    /* ConnectX-4 Lx */
	{ 0x20d, 0xb5e04, 0x23f0 },    /* ConnectX-5 */
	{ 0x20f, 0xb5f04, 0x23f0 },    /* ConnectX-6 */
	{ 0x212, 0xb5f04, 0x23f0 },    /* ConnectX-6 Dx */
	{ 0x218, 0xb5f04, 0x23f0 },    /* ConnectX-7 */
	{ 0x21e, 0xa0304, 0x1a023f0 }, /* ConnectX-8 */
	{ 0x224, 0xa0304, 0x1a023f0 }, /* ConnectX-9 */
	{ 0x214, 0xb5f04, 0x23f0 },    /* BlueField-2 */
	{ 0x21c, 0xb5f04, 0x23f0 },    /* BlueField-3 */
	{ 0x220, 0xb5f04, 0x23f0 },    /* BlueField-4 */
};

#define STATUS_DONE 0U
#define STATUS_BUSY 5U

static const char *const statuses[] = {
	[1] = "bad opcode; this firmware has no sniffer, so update it or mirror the switch port",
	[2] = "bad command; update the firmware, or mirror the switch port",
	[3] = "operational error; stop any ibdump on the port, and see dmesg",
	[4] = "bad parameter; stop any ibdump on the port, and check that it is InfiniBand",
	[5] = "busy; try again",
	[6] = "no ICM memory; see dmesg, and reload the driver",
	[7] = "write-protected, even after lifting that; mirror the switch port",
};

struct firmware {
	struct gateway gateway;
	struct job *job;
	const struct hardware *hardware;
};

struct command {
	uint32_t direction;
	bool attach;
	uint32_t status; /* the firmware's answer */
	uint32_t syndrome;
};

static int release_semaphore(const struct firmware *firmware)
{
	volatile struct record *record = firmware->job->record;
	uint32_t holder;

	if (record->semaphore && (gateway_read(&firmware->gateway, SPACE_SEMAPHORE, 0, &holder) ||
				  (holder == record->semaphore &&
				   gateway_write(&firmware->gateway, SPACE_SEMAPHORE, 0, 0))))
		return -1;
	record->semaphore = 0;
	return 0;
}

static int take_semaphore(const struct firmware *firmware)
{
	const uint32_t pid = (uint32_t)getpid();
	uint32_t holder;

	firmware->job->record->semaphore = pid;
	for (int i = 0; i < SEMAPHORE_TRIES; i++) {
		if (gateway_write(&firmware->gateway, SPACE_SEMAPHORE, 0, pid) ||
		    gateway_read(&firmware->gateway, SPACE_SEMAPHORE, 0, &holder))
			return -1;
		if (holder == pid)
			return 0;
		usleep(SEMAPHORE_PAUSE_US);
	}
	return fail(&firmware->job->message,
		    "%s: process %u holds the adapter's command semaphore; stop it, or if it is "
		    "gone, run "
		    "mstflint -d %s --clear_semaphore",
		    firmware->job->port.name, holder, firmware->job->function);
}

static int await_idle(const struct firmware *firmware, uint32_t *control)
{
	const uint64_t deadline = now_ns(CLOCK_MONOTONIC) + COMMAND_NS;

	while (!gateway_read(&firmware->gateway, SPACE_COMMAND, COMMAND_CONTROL, control)) {
		if (!(*control & COMMAND_BUSY))
			return 0;
		if (now_ns(CLOCK_MONOTONIC) > deadline)
			return fail(&firmware->job->message,
				    "%s: the firmware did not finish a command in 30 s; see dmesg, "
				    "then run "
				    "rdmacap disarm %s",
				    firmware->job->port.name, firmware->job->port.name);
		usleep(1000);
	}
	return -1;
}

/* Fails only if there is no answer. */
static int execute(const struct firmware *firmware, struct command *command)
{
	const struct gateway *gateway = &firmware->gateway;
	volatile struct record *record = firmware->job->record;
	const uint32_t mailbox[] = { 0, (command->attach ? SNIFFER_ATTACH : 0) | command->direction,
				     firmware->job->port.number << SNIFFER_PORT_SHIFT, record->qp };
	const uint32_t armed_bit = 1U << command->direction;
	uint32_t control, room;
	bool done;

	/* A killed keeper's command may still be running. */
	if (await_idle(firmware, &control) ||
	    gateway_read(gateway, SPACE_COMMAND, COMMAND_MAILBOX_SIZE, &room))
		return -1;
	if (room < sizeof(mailbox))
		return fail(&firmware->job->message,
			    "%s: the firmware has no command mailbox; update it",
			    firmware->job->port.name);
	control = SET_PORT_SNIFFER << COMMAND_OPCODE_SHIFT |
		  (control & UINT16_MAX & ~COMMAND_EXTERNAL_MAILBOX);
	if (gateway_write(gateway, SPACE_COMMAND, COMMAND_CONTROL, control))
		return -1;
	for (uint32_t i = 0; i < ARRAY_SIZE(mailbox); i++)
		if (gateway_write(gateway, SPACE_COMMAND, COMMAND_MAILBOX + 4 * i, mailbox[i]))
			return -1;
	/* Until the answer is in, the direction may be armed. */
	record->armed |= armed_bit;
	firmware->job->last_step = now_ns(CLOCK_REALTIME);
	if (gateway_write(gateway, SPACE_COMMAND, COMMAND_CONTROL, control | COMMAND_BUSY) ||
	    await_idle(firmware, &control))
		return -1;
	command->status = control >> COMMAND_STATUS_SHIFT & COMMAND_STATUS_MASK;
	done = command->status == STATUS_DONE;
	/* An attach that was refused leaves it unarmed, as does a detach that was done. */
	if (command->attach ? !done : done)
		record->armed &= ~armed_bit;
	if (!done && !gateway_read(gateway, SPACE_COMMAND, COMMAND_SYNDROME, &command->syndrome))
		command->syndrome &= COMMAND_SYNDROME_MASK;
	return 0;
}

static int send_command(const struct firmware *firmware, struct command *command)
{
	struct sniffer_message *message = &firmware->job->message, kept = *message;
	int result;

	/* As ibdump does: first, and whatever becomes of it. How locked firmware answers is
	 * unknown. */
	gateway_write(&firmware->gateway, SPACE_CONFIGURATION, firmware->hardware->protection,
		      LIFT_PROTECTION);
	*message = kept;
	result = take_semaphore(firmware) ? -1 : execute(firmware, command);
	kept = *message;
	if (release_semaphore(firmware) && !result)
		return -1;
	*message = kept;
	return result;
}

static int attach(const struct firmware *firmware, uint32_t direction)
{
	struct command command = { .direction = direction, .attach = true };
	struct job *job = firmware->job;

	if (send_command(firmware, &command))
		return -1;
	if (command.status == STATUS_DONE)
		return 0;
	return fail(&job->message,
		    "%s: the firmware refused to sniff (status %u, syndrome 0x%x): %s",
		    job->port.name, command.status, command.syndrome,
		    command.status < ARRAY_SIZE(statuses) ? statuses[command.status]
							  : "an unknown status; see dmesg");
}

static int detach(const struct firmware *firmware, uint32_t direction)
{
	struct command command = { .direction = direction, .attach = false };
	struct job *job = firmware->job;

	for (int i = 0; i < DETACH_TRIES; i++) {
		if (i)
			usleep(DETACH_PAUSE_US);
		if (send_command(firmware, &command))
			return -1;
		if (command.status == STATUS_DONE)
			return 0;
	}
	fail(&job->message,
	     "%s: the firmware refused to stop its sniffer (status %u, syndrome 0x%x); run rdmacap "
	     "disarm %s",
	     job->port.name, command.status, command.syndrome, job->port.name);
	if (command.status != STATUS_BUSY)
		message_add(&job->message,
			    ", or else mstfwreset and remove " RECORD_DIR "/" RECORD_NAME,
			    job->function, job->port.number);
	return -1;
}

static int identify(struct firmware *firmware)
{
	struct job *job = firmware->job;
	uint32_t word;

	if (gateway_read(&firmware->gateway, SPACE_CONFIGURATION, HARDWARE_ID, &word))
		return -1;
	if (word == SECURE_HOST)
		return fail(&job->message,
			    "%s is locked (\"secure host\"); unlock it with mstflint hw_access "
			    "enable, or mirror "
			    "the switch port",
			    job->port.name);
	for (size_t i = 0; i < ARRAY_SIZE(known_hardware); i++)
		if (known_hardware[i].id == (word & UINT16_MAX))
			firmware->hardware = &known_hardware[i];
	if (!firmware->hardware)
		return fail(&job->message,
			    "%s has the unknown hardware id 0x%x, so no command is sent to it; "
			    "mirror the "
			    "switch port, or try a newer pcap-rdma",
			    job->port.name, word & UINT16_MAX);
	if (gateway_read(&firmware->gateway, SPACE_CONFIGURATION, firmware->hardware->ready, &word))
		return -1;
	if (word & NOT_READY)
		return fail(&job->message,
			    "%s: its firmware is not ready; wait for it, and see dmesg",
			    job->port.name);
	return 0;
}

static int reach(struct firmware *firmware, struct job *job)
{
	*firmware = (struct firmware){ .job = job };
	return gateway_open(&firmware->gateway, job) || identify(firmware) ||
			       release_semaphore(firmware)
		       ? -1
		       : 0;
}

static int arm(struct job *job, uint32_t directions)
{
	struct firmware firmware;
	int result;

	job->record->qp = job->qp;
	result = reach(&firmware, job);
	for (uint32_t direction = 0; direction < directions && !result; direction++)
		result = attach(&firmware, direction);
	return result;
}

int infiniband_arm(struct job *job)
{
	return arm(job, DIRECTIONS);
}

int infiniband_arm_first(struct job *job)
{
	return arm(job, 1);
}

/* If one direction will not stop, the other is still tried. */
int infiniband_undo(struct job *job)
{
	struct firmware firmware;
	int result = 0;

	if (reach(&firmware, job))
		return -1;
	for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
		if (job->record->armed & 1U << direction)
			result |= detach(&firmware, direction);
	return result;
}
