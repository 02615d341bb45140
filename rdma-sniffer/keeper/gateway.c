// SPDX-License-Identifier: BSD-3-Clause
#include "keeper/gateway.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include "host/sysfs.h"

#define WHAT "the adapter's PCI configuration space"
#define MAX_CAPABILITIES 48
#define TRIES 2048

enum gateway_register {
	CONTROL = 0x04,
	TICKET = 0x08,
	LOCK = 0x0c,
	ADDRESS = 0x10,
	DATA = 0x14,
};

#define CONTROL_SPACE_MASK 0xffffU
#define CONTROL_SUPPORTED_MASK 0xe0000000U
#define ADDRESS_FLAG 0x80000000U

/* Adapters with a second set of spaces for PCI can refuse an access, and say why. */
#define TWIN_SPACE 0x100U
#define ADDRESS_REFUSED 0x40000000U
#define CONTROL_REASON_SHIFT 24
#define CONTROL_REASON_MASK 0xfU
#define REASON_OUT_OF_RANGE 3U

struct access {
	uint32_t address; /* with ADDRESS_FLAG for a write */
	uint32_t value;
	uint32_t reason; /* for a refusal, or 0 */
};

static int get(const struct gateway *gateway, uint32_t offset, uint32_t *value)
{
	const ssize_t size =
		pread(gateway->job->config, value, sizeof(*value), gateway->base + offset);

	/* Without CAP_SYS_ADMIN the file ends after 64 bytes. */
	if (size != sizeof(*value))
		return refuse_file(gateway->job, WHAT, size < 0 ? errno : EACCES);
	*value = le32toh(*value);
	return 0;
}

static int put(const struct gateway *gateway, enum gateway_register offset, uint32_t value)
{
	const uint32_t little = htole32(value);
	const ssize_t size =
		pwrite(gateway->job->config, &little, sizeof(little), gateway->base + offset);

	return size == sizeof(little) ? 0 : refuse_file(gateway->job, WHAT, size < 0 ? errno : EIO);
}

static int unlock(const struct gateway *gateway)
{
	if (put(gateway, LOCK, 0))
		return -1;
	gateway->job->record->ticket = 0;
	return 0;
}

/* Frees the lock only if it holds the recorded ticket: otherwise it is somebody else's. */
static int unlock_if_ours(const struct gateway *gateway)
{
	uint32_t holder;

	if (!gateway->job->record->ticket)
		return 0;
	if (get(gateway, LOCK, &holder))
		return -1;
	if (holder == gateway->job->record->ticket)
		return unlock(gateway);
	gateway->job->record->ticket = 0;
	return 0;
}

static int lock(const struct gateway *gateway)
{
	for (int i = 0; i < TRIES; i++) {
		uint32_t holder, ticket = 0;

		if (get(gateway, LOCK, &holder) || (!holder && get(gateway, TICKET, &ticket)))
			return -1;
		gateway->job->record->ticket = ticket;
		if (ticket && (put(gateway, LOCK, ticket) || get(gateway, LOCK, &holder)))
			return -1;
		if (ticket && holder == ticket)
			return 0;
		gateway->job->record->ticket = 0;
		usleep(1000);
	}
	return fail(&gateway->job->message,
		    "%s: another program holds the adapter's PCI lock; stop any mstflint or "
		    "mlxlink, or if none runs, free it with mstmcra -c %s",
		    gateway->job->port.name, gateway->job->function);
}

static int select_space(const struct gateway *gateway, uint32_t space, bool *supported)
{
	uint32_t control;

	if (get(gateway, CONTROL, &control) ||
	    put(gateway, CONTROL, (control & ~CONTROL_SPACE_MASK) | space) ||
	    get(gateway, CONTROL, &control))
		return -1;
	*supported = (control & CONTROL_SPACE_MASK) == space && control & CONTROL_SUPPORTED_MASK;
	return 0;
}

/* The adapter flips the flag when it is done. */
static int transfer(const struct gateway *gateway, uint32_t address, uint32_t *now)
{

	if (put(gateway, ADDRESS, address))
		return -1;
	for (int i = 1; i <= TRIES; i++) {
		if (get(gateway, ADDRESS, now))
			return -1;
		if ((*now ^ address) & ADDRESS_FLAG)
			return 0;
		if (i % 16 == 0)
			usleep(1000);
	}
	return fail(&gateway->job->message,
		    "%s: the adapter does not answer through PCI; see dmesg",
		    gateway->job->port.name);
}

static int try_access(const struct gateway *gateway, struct access *access)
{
	const bool writing = access->address & ADDRESS_FLAG;
	uint32_t done, control = 0;

	if ((writing && put(gateway, DATA, access->value)) ||
	    transfer(gateway, access->address, &done) ||
	    (!writing && get(gateway, DATA, &access->value)) ||
	    (done & ADDRESS_REFUSED && get(gateway, CONTROL, &control)))
		return -1;
	access->reason = control >> CONTROL_REASON_SHIFT & CONTROL_REASON_MASK;
	return 0;
}

/* As in mstflint, a refusal means nothing on an adapter that has no twin of the space. */
static int access_locked(const struct gateway *gateway, enum space space, struct access *access)
{
	struct job *job = gateway->job;
	bool supported;

	if (select_space(gateway, space, &supported))
		return -1;
	if (!supported)
		return fail(&job->message,
			    "%s: the adapter keeps its address space %d from this host; capture on "
			    "a mirror port",
			    job->port.name, space);
	if (try_access(gateway, access) ||
	    (access->reason && select_space(gateway, space | TWIN_SPACE, &supported)))
		return -1;
	if (supported && access->reason == REASON_OUT_OF_RANGE && try_access(gateway, access))
		return -1;
	if (!supported || !access->reason)
		return 0;
	return fail(&job->message,
		    "%s: the adapter refused address 0x%x in its space %d (syndrome %u); capture "
		    "on a mirror port",
		    job->port.name, access->address & ~ADDRESS_FLAG, space, access->reason);
}

static int access_word(const struct gateway *gateway, enum space space, struct access *access)
{
	struct sniffer_message reason;

	if (!lock(gateway) && !access_locked(gateway, space, access))
		return unlock(gateway);
	reason = gateway->job->message;
	unlock_if_ours(gateway);
	gateway->job->message = reason;
	return -1;
}

int gateway_read(const struct gateway *gateway, enum space space, uint32_t address, uint32_t *value)
{
	struct access access = { .address = address };
	const int result = access_word(gateway, space, &access);

	*value = access.value;
	return result;
}

int gateway_write(const struct gateway *gateway, enum space space, uint32_t address, uint32_t value)
{
	return access_word(gateway, space,
			   &(struct access){ .address = address | ADDRESS_FLAG, .value = value });
}

/* A capability starts with its id and the next one's offset. A vendor's has its type in byte 3. */
static int find_capability(struct gateway *gateway)
{
	uint32_t header, offset;

	if (get(gateway, PCI_CAPABILITY_LIST, &offset))
		return -1;
	for (int i = 0; i < MAX_CAPABILITIES && (offset &= 0xfc) >= PCI_STD_HEADER_SIZEOF; i++) {
		if (get(gateway, offset, &header))
			return -1;
		if ((header & 0xff) == PCI_CAP_ID_VNDR && !(header >> 24)) {
			gateway->base = offset;
			return 0;
		}
		offset = header >> 8;
	}
	return fail(&gateway->job->message,
		    "%s has no vendor capability to reach its firmware through; in a guest, "
		    "capture on the host",
		    gateway->job->port.name);
}

int gateway_open(struct gateway *gateway, struct job *job)
{
	*gateway = (struct gateway){ job, 0 };
	if (job->config < 0 && sysfs_open(&job->config, O_RDWR, &job->message,
					  DEVICE_DIR "/device/config", job->port.device))
		return -1;
	if (job->config < 0)
		return refuse_file(job, WHAT, errno);
	return find_capability(gateway) || unlock_if_ours(gateway) ? -1 : 0;
}
