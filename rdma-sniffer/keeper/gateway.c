// SPDX-License-Identifier: BSD-3-Clause
#include "keeper/gateway.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include "sysfs.h"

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

static int get(const struct gateway *gateway, uint32_t offset, uint32_t *value)
{
	const ssize_t size = pread(gateway->fd, value, sizeof(*value), gateway->base + offset);

	/* Without CAP_SYS_ADMIN the file ends after 64 bytes. */
	if (size != sizeof(*value))
		return refuse_file(gateway->job, WHAT, size < 0 ? errno : EACCES);
	*value = le32toh(*value);
	return 0;
}

static int put(const struct gateway *gateway, enum gateway_register offset, uint32_t value)
{
	const uint32_t little = htole32(value);
	const ssize_t size = pwrite(gateway->fd, &little, sizeof(little), gateway->base + offset);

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
		    "mlxlink, and try again",
		    gateway->job->port.name);
}

static int select_space(const struct gateway *gateway, enum space space)
{
	uint32_t control;

	if (get(gateway, CONTROL, &control) ||
	    put(gateway, CONTROL, (control & ~CONTROL_SPACE_MASK) | space) ||
	    get(gateway, CONTROL, &control))
		return -1;
	if ((control & CONTROL_SPACE_MASK) == space && control & CONTROL_SUPPORTED_MASK)
		return 0;
	return fail(&gateway->job->message,
		    "%s: the adapter keeps its address space %d from this host; capture on a "
		    "mirror port",
		    gateway->job->port.name, space);
}

/* The adapter flips the flag when it is done. */
static int transfer(const struct gateway *gateway, uint32_t address)
{
	uint32_t now;

	if (put(gateway, ADDRESS, address))
		return -1;
	for (int i = 1; i <= TRIES; i++) {
		if (get(gateway, ADDRESS, &now))
			return -1;
		if ((now ^ address) & ADDRESS_FLAG)
			return 0;
		if (i % 16 == 0)
			usleep(1000);
	}
	return fail(&gateway->job->message,
		    "%s: the adapter does not answer through PCI; see dmesg",
		    gateway->job->port.name);
}

static int access_word(const struct gateway *gateway, enum space space, uint32_t address,
		       uint32_t *value)
{
	const bool writing = address & ADDRESS_FLAG;
	const bool failed = lock(gateway) || select_space(gateway, space) ||
			    (writing && put(gateway, DATA, *value)) || transfer(gateway, address) ||
			    (!writing && get(gateway, DATA, value));
	const struct sniffer_message reason = gateway->job->message;

	if (!failed)
		return unlock(gateway);
	unlock_if_ours(gateway);
	gateway->job->message = reason;
	return -1;
}

int gateway_read(const struct gateway *gateway, enum space space, uint32_t address, uint32_t *value)
{
	return access_word(gateway, space, address, value);
}

int gateway_write(const struct gateway *gateway, enum space space, uint32_t address, uint32_t value)
{
	return access_word(gateway, space, address | ADDRESS_FLAG, &value);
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
	*gateway = (struct gateway){
		job, sysfs_open(O_RDWR, DEVICE_DIR "/device/config", job->port.device), 0
	};
	if (gateway->fd < 0)
		return refuse_file(job, WHAT, errno);
	return find_capability(gateway) || unlock_if_ours(gateway) ? -1 : 0;
}

void gateway_close(struct gateway *gateway)
{
	if (gateway->fd >= 0)
		close(gateway->fd);
}
