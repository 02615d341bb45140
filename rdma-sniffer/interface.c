// SPDX-License-Identifier: BSD-3-Clause
#include "interface.h"

#include <errno.h>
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

#include "exhaustion.h"
#include "sysfs.h"

/*
 * The kernel writes as many statistics as the driver has at that moment, whatever room the caller
 * has, so the room is far more than any driver needs. Untouched pages cost nothing.
 */
#define MAX_STATISTICS (1U << 18)

/* The kernel allows no loop, and nests interfaces 8 deep at most. */
/* NOLINTNEXTLINE(misc-no-recursion) */
int interface_walk(const char *netdev, const char *way,
		   int (*visit)(const char *netdev, void *user), void *user)
{
	SYSFS_LIST entries = sysfs_list(NETDEV_DIR, netdev);
	int result = visit(netdev, user);

	for (const char *entry; !result && (entry = sysfs_next(&entries));)
		if (!strncmp(entry, way, strlen(way)))
			result = interface_walk(entry + strlen(way), way, visit, user);
	return result;
}

static bool ask_ethtool(const char *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool answered;

	if (fd < 0) {
		exhaustion_note(errno);
		return false;
	}
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
	answered = !ioctl(fd, SIOCETHTOOL, &request);
	close(fd);
	return answered;
}

bool interface_exists(const char *netdev)
{
	return *netdev && strlen(netdev) < IFNAMSIZ &&
	       (sysfs_exists(NETDEV_DIR, netdev) || if_nametoindex(netdev));
}

void interface_driver(const char *netdev, char driver[32])
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	ask_ethtool(netdev, &info);
	snprintf(driver, sizeof(info.driver), "%s", info.driver);
}

int interface_ptp_index(const char *netdev)
{
	struct ethtool_ts_info info = { .cmd = ETHTOOL_GET_TS_INFO };

	return *netdev && ask_ethtool(netdev, &info) ? info.phc_index : -1;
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

static bool find_statistic(const char *netdev, const char *statistic, void *room, uint64_t *value)
{
	struct ethtool_gstrings *names = room;
	struct ethtool_stats *values = room;
	uint32_t index = 0;
	uint32_t count;

	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	if (!ask_ethtool(netdev, names))
		return false;
	count = names->len;
	while (index < count && strncmp((const char *)names->data + (size_t)index * ETH_GSTRING_LEN,
					statistic, ETH_GSTRING_LEN) != 0)
		index++;
	*values = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS, .n_stats = count };
	if (index == count || !ask_ethtool(netdev, values) || values->n_stats != count)
		return false;
	*value = values->data[index];
	return true;
}

bool interface_statistic(const char *netdev, const char *statistic, uint64_t *value)
{
	/* Not malloc(): tcpdump asks for statistics from a signal handler. */
	const size_t size = (size_t)MAX_STATISTICS * ETH_GSTRING_LEN;
	void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool found;

	if (room == MAP_FAILED) {
		exhaustion_note(errno);
		return false;
	}
	found = find_statistic(netdev, statistic, room, value);
	munmap(room, size);
	return found;
}
