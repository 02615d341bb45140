// SPDX-License-Identifier: BSD-3-Clause
#include "host/interface.h"

#include <errno.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/sysfs.h"

/*
 * The kernel writes as many statistics as the driver has at that moment, whatever room the caller
 * has, so the room is far more than any driver needs. Untouched pages cost nothing.
 */
#define MAX_STATISTICS (1U << 18)

/* The kernel allows no loop, and nests interfaces 8 deep at most. */
/* NOLINTNEXTLINE(misc-no-recursion) */
int interface_walk(const char *netdev, const char *way,
		   int (*visit)(const char *netdev, void *user), void *user,
		   struct sniffer_message *message)
{
	SYSFS_LIST(entries);
	int result = sysfs_list(&entries, message, NETDEV_DIR, netdev) ? -1 : visit(netdev, user);

	for (const char *entry; !result && (entry = sysfs_next(&entries));)
		if (!strncmp(entry, way, strlen(way)))
			result = interface_walk(entry + strlen(way), way, visit, user, message);
	return result;
}

/* Returns 1 if the driver answered, and 0 if it did not. */
static int ask_ethtool(const char *netdev, void *command, struct sniffer_message *message)
{
	struct ifreq request = { .ifr_data = command };
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool answered;

	if (fd < 0)
		return fail_if_exhausted(errno, message);
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
	answered = !ioctl(fd, SIOCETHTOOL, &request);
	close(fd);
	return answered;
}

/* sysfs may be that of another network namespace. */
struct address_walk {
	struct ifaddrs *all;
	void (*visit)(const struct sockaddr *address, void *user);
	void *user;
};

/* An IPv4 address may have a label such as eth0:1. */
static int visit_addresses(const char *netdev, void *user)
{
	const struct address_walk *walk = user;

	for (const struct ifaddrs *one = walk->all; one; one = one->ifa_next)
		if (one->ifa_addr && strcspn(one->ifa_name, ":") == strlen(netdev) &&
		    !strncmp(one->ifa_name, netdev, strlen(netdev)))
			walk->visit(one->ifa_addr, walk->user);
	return 0;
}

int interface_addresses(const char *netdev,
			void (*visit)(const struct sockaddr *address, void *user), void *user,
			struct sniffer_message *message)
{
	struct address_walk walk = { NULL, visit, user };
	int result;

	if (getifaddrs(&walk.all))
		return fail_if_exhausted(errno, message);
	result = interface_walk(netdev, INTERFACE_UPPER, visit_addresses, &walk, message);
	freeifaddrs(walk.all);
	return result;
}

int interface_exists(const char *netdev, bool *exists, struct sniffer_message *message)
{
	errno = 0;
	*exists = *netdev && strlen(netdev) < IFNAMSIZ &&
		  (sysfs_exists(NETDEV_DIR, netdev) || if_nametoindex(netdev));
	return *exists ? 0 : fail_if_exhausted(errno, message);
}

bool interface_bond(const char *netdev, char bond[IFNAMSIZ])
{
	return sysfs_link(bond, IFNAMSIZ, NETDEV_DIR "/master", netdev) &&
	       sysfs_exists(NETDEV_DIR "/bonding", bond);
}

int interface_driver_name(const char *netdev, char driver[32], struct sniffer_message *message)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	const int answered = ask_ethtool(netdev, &info, message);

	snprintf(driver, sizeof(info.driver), "%s", info.driver);
	return MIN(answered, 0);
}

int interface_ptp_index(const char *netdev, int32_t *index, struct sniffer_message *message)
{
	struct ethtool_ts_info info = { .cmd = ETHTOOL_GET_TS_INFO };
	const int answered = ask_ethtool(netdev, &info, message);

	*index = answered > 0 ? info.phc_index : -1;
	return MIN(answered, 0);
}

/* With protocol 0 the socket receives nothing. */
int interface_hold_promiscuous(const char *netdev)
{
	const struct packet_mreq request = {
		(int)if_nametoindex(netdev), PACKET_MR_PROMISC, 0, { 0 }
	};
	const int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

	if (fd < 0 || !setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request, sizeof(request)))
		return fd;
	close(fd);
	return -1;
}

static int find_statistic(const char *netdev, const char *statistic, void *room, int64_t *value,
			  struct sniffer_message *message)
{
	struct ethtool_gstrings *names = room;
	struct ethtool_stats *values = room;
	uint32_t index = 0;
	uint32_t count;
	int answered;

	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	answered = ask_ethtool(netdev, names, message);
	if (answered <= 0)
		return answered;
	count = names->len;
	while (index < count && strncmp((const char *)names->data + (size_t)index * ETH_GSTRING_LEN,
					statistic, ETH_GSTRING_LEN) != 0)
		index++;
	*values = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS, .n_stats = count };
	answered = index < count ? ask_ethtool(netdev, values, message) : 0;
	if (answered > 0 && values->n_stats == count)
		*value = (int64_t)(values->data[index] & INT64_MAX);
	return MIN(answered, 0);
}

int interface_statistic(const char *netdev, const char *statistic, int64_t *value,
			struct sniffer_message *message)
{
	/* Not malloc(): tcpdump asks for statistics from a signal handler. */
	const size_t size = (size_t)MAX_STATISTICS * ETH_GSTRING_LEN;
	void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int result;

	*value = -1;
	if (room == MAP_FAILED)
		return fail_for_memory(message);
	result = find_statistic(netdev, statistic, room, value, message);
	munmap(room, size);
	return result;
}

void interface_each_statistic(const char *netdev,
			      void (*visit)(const char *name, uint64_t value, void *user),
			      void *user)
{
	const size_t half = (size_t)MAX_STATISTICS * ETH_GSTRING_LEN;
	uint8_t *room =
		mmap(NULL, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ethtool_gstrings *names = (void *)room;
	struct ethtool_stats *values;
	struct sniffer_message unused;

	if (room == MAP_FAILED)
		return;
	values = (void *)(room + half);
	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	if (ask_ethtool(netdev, names, &unused) > 0) {
		*values = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS, .n_stats = names->len };
		/* If their number has changed meanwhile, the names no longer fit the values. */
		if (ask_ethtool(netdev, values, &unused) <= 0 || values->n_stats != names->len)
			names->len = 0;
	}
	for (size_t i = 0; i < names->len; i++) {
		char name[ETH_GSTRING_LEN + 1] = "";

		memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		visit(name, values->data[i], user);
	}
	munmap(room, 2 * half);
}
