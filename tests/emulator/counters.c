// SPDX-License-Identifier: BSD-3-Clause
/* Port counters that a spec moves. Their values are files in the tree, which all processes share.
 */
#include <limits.h>
#include <linux/ethtool.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

#define FIRST_VALUE 7U /* a host has been up for a while */
#define LINE_SIZE 2048

/* From "count=SOURCE/NAME:CHANGE". */
struct count {
	char source[16];
	char name[ETH_GSTRING_LEN + 1];
	char change[24];
};

static struct count parse(const char *value)
{
	struct count count;

	REQUIRE(sscanf(value, "%15[^/]/%32[^:]:%23s", count.source, count.name, count.change) == 3,
		"count=%s is not SOURCE/NAME:CHANGE", value);
	REQUIRE(strcmp(count.name, "out_of_buffer") != 0, "only packets move out_of_buffer");
	return count;
}

static bool is_ethtool(const struct count *count)
{
	return !strcmp(count->source, "ethtool");
}

/* mlx5's queue counters have 32 bits and wrap. InfiniBand's error counters stop at their top. */
static uint64_t sum(const struct count *count, uint64_t value, uint64_t more)
{
	const bool is_congestion =
		!strncmp(count->name, "np_", 3) || !strncmp(count->name, "rp_", 3);

	if (!strcmp(count->source, "hw_counters") && !is_congestion)
		return (uint32_t)(value + more);
	if (strcmp(count->source, "counters") != 0 || strstr(count->name, "_data") ||
	    strstr(count->name, "_packets"))
		return value + more;
	if (!strcmp(count->name, "port_xmit_wait"))
		return MIN(value + more, UINT32_MAX);
	return MIN(value + more, strncmp(count->name, "link_", 5) ? UINT16_MAX : UINT8_MAX);
}

/* A reader sees the old value or the new one, as in sysfs. */
static void change(const struct count *count, const char *path)
{
	const char *tree = getenv("SYSFS_PATH");
	char text[32] = "", from[PATH_MAX], to[PATH_MAX];
	const uint64_t value =
		host_read(text, sizeof(text), "%s", path) ? strtoull(text, NULL, 10) : FIRST_VALUE;
	char draft[64];

	snprintf(draft, sizeof(draft), "emulator/draft-%ju", (uintmax_t)pthread_self());
	if (!strcmp(count->change, "unreadable"))
		emu_write(draft, "%s", "");
	else if (!strcmp(count->change, "reset"))
		emu_write(draft, "0");
	else
		emu_write(draft, "%ju",
			  (uintmax_t)sum(count, value, strtoull(count->change, NULL, 0)));
	snprintf(from, sizeof(from), "%s/%s", tree, draft);
	snprintf(to, sizeof(to), "%s/%s", tree, path);
	REQUIRE(!rename(from, to), "there is no folder for %s", path);
}

static void change_statistic(const struct count *count, const char *netdev)
{
	char names[LINE_SIZE] = "", path[PATH_MAX], unused[2];

	snprintf(path, sizeof(path), "emulator/statistics/%s/%s", netdev, count->name);
	if (!host_read(unused, sizeof(unused), "%s", path)) {
		char list[PATH_MAX];

		snprintf(list, sizeof(list), "emulator/statistics/%s/.names", netdev);
		host_read(names, sizeof(names), "%s", list);
		emu_write(list, "%s %s", names, count->name);
	}
	change(count, path);
}

static void apply(const struct emu_device *device, const struct count *count)
{
	char path[PATH_MAX], netdev[IFNAMSIZ], second[IFNAMSIZ + 1];

	if (!is_ethtool(count)) {
		snprintf(path, sizeof(path), "class/infiniband/%s/ports/%u/%s/%s", device->name,
			 device->traffic_port, count->source, count->name);
		change(count, path);
		return;
	}
	REQUIRE(host_read(netdev, sizeof(netdev), "emulator/%s.netdev", device->name),
		"%s has no interface", device->name);
	change_statistic(count, netdev);
	snprintf(second, sizeof(second), "%sb", netdev);
	if (device_word(device, "bond"))
		change_statistic(count, second);
}

void counters_create(const struct emu_device *device)
{
	for (const struct word *word = device->words; word < device->words + device->word_count;
	     word++)
		if (!strcmp(word->key, "count")) {
			struct count count = parse(word->value);

			memcpy(count.change, "0", sizeof("0"));
			apply(device, &count);
		}
}

void counters_move(const struct emu_device *device, const char *value)
{
	const struct count count = parse(value);

	apply(device, &count);
}

uint32_t counters_of_interface(const char *netdev, uint8_t *names, __u64 *values)
{
	char line[LINE_SIZE] = "", *rest = line + 1;
	uint32_t count = 0;

	if (!host_read(line, sizeof(line), "emulator/statistics/%s/.names", netdev))
		return 0;
	for (const char *name; (name = strsep(&rest, " ")); count++) {
		char value[32] = "";

		if (names) {
			memset(names + (size_t)count * ETH_GSTRING_LEN, 0, ETH_GSTRING_LEN);
			memcpy(names + (size_t)count * ETH_GSTRING_LEN, name,
			       strnlen(name, ETH_GSTRING_LEN));
		} else if (host_read(value, sizeof(value), "emulator/statistics/%s/%s", netdev,
				     name)) {
			values[count] = strtoull(value, NULL, 10);
		}
	}
	return count;
}
