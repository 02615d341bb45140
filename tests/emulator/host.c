// SPDX-License-Identifier: BSD-3-Clause
/* The sysfs tree, laid out as the kernel's drivers/infiniband/core/sysfs.c and net-sysfs.c do. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device.h"

static char root[] = "/tmp/emulated-sysfs-XXXXXX";
static pid_t creator;
static uint32_t device_count;

struct text {
	char s[PATH_MAX];
};

#define TEXT(...) (text(__VA_ARGS__).s)

PRINTF_LIKE(1) static struct text text(const char *format, ...)
{
	struct text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.s, sizeof(result.s), format, arguments);
	va_end(arguments);
	return result;
}

/* The full name of a path in the tree, whose directories this creates. */
static struct text prepare(const char *path)
{
	struct text full = text("%s/%s", getenv("SYSFS_PATH"), path);

	for (char *slash = full.s; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(full.s, 0755);
		*slash = '/';
	}
	return full;
}

void emu_write(const char *path, const char *format, ...)
{
	FILE *file = fopen(prepare(path).s, "we");
	va_list arguments;

	REQUIRE(file, "cannot write %s: %s", path, strerror(errno));
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	fputc('\n', file);
	fclose(file);
}

static void link_to(const char *path, const char *target)
{
	REQUIRE(!symlink(prepare(TEXT("%s/", target)).s, prepare(path).s), "cannot link %s", path);
}

bool host_read(char *line, size_t size, const char *format, ...)
{
	const char *tree = getenv("SYSFS_PATH");
	struct text path;
	va_list arguments;
	ssize_t length;
	int fd;

	va_start(arguments, format);
	vsnprintf(path.s, sizeof(path.s), format, arguments);
	va_end(arguments);
	/* Not fopen(), since a signal handler may ask for statistics. */
	fd = tree ? openat(AT_FDCWD, TEXT("%s/%s", tree, path.s), O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	length = read(fd, line, size - 1);
	line[MAX(length, 0)] = '\0';
	line[strcspn(line, "\n")] = '\0';
	close(fd);
	return length > 0;
}

int host_open(const char *name, const char *suffix)
{
	return openat(AT_FDCWD, TEXT("%s/emulator/%s.%s", getenv("SYSFS_PATH"), name, suffix),
		      O_RDWR | O_CREAT | O_CLOEXEC, 0644);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_tree(void)
{
	char reason[256];
	bool punished;

	if (getpid() != creator)
		return;
	punished = host_read(reason, sizeof(reason), "emulator/any.violation");
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	if (punished) {
		fprintf(stderr, "emulator: %s\n", reason);
		_exit(99);
	}
}

void emu_host_create(void)
{
	Dl_info library, sanitizer = { .dli_fname = "" };

	REQUIRE(dladdr(root, &library), "cannot find the emulator's own library");
	/* Its runtime must be first in a stock program too, whose own leaks are not ours. */
	if (dladdr(dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace"), &sanitizer))
		setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
	setenv("LD_PRELOAD", TEXT("%s %s", sanitizer.dli_fname, library.dli_fname), 1);
	umask(022);
	REQUIRE(mkdtemp(root) && !chmod(root, 0755), "cannot create %s", root);
	creator = getpid();
	atexit(remove_tree);
	setenv("SYSFS_PATH", root, 1);
	prepare("run/");
	emu_write("class/infiniband_verbs/abi_version", "6");
	/* A user who could never hold capabilities is not asked for them. */
	emu_write("emulator/checks-privilege", "%d", !geteuid());
}

void emu_add_interface(const char *name, const char *address)
{
	emu_write(TEXT("class/net/%s/address", name), "%s", address);
	emu_write(TEXT("class/net/%s/flags", name), "0x1003");
}

void emu_stack(const char *upper, const char *lower)
{
	link_to(TEXT("class/net/%s/lower_%s", upper, lower), TEXT("class/net/%s", lower));
	link_to(TEXT("class/net/%s/upper_%s", lower, upper), TEXT("class/net/%s", upper));
	if (!strncmp(upper, "bond", 4)) {
		emu_write(TEXT("class/net/%s/bonding/mode", upper), "802.3ad 4");
		REQUIRE(!symlink(TEXT("../%s", upper),
				 prepare(TEXT("class/net/%s/master", lower)).s),
			"%s has two masters", lower);
	}
}

void host_show_link(const struct emu_device *device)
{
	for (uint32_t port = 1; port <= device->ports; port++) {
		const struct text dir = text("class/infiniband/%s/ports/%u", device->name, port);

		emu_write(TEXT("%s/state", dir.s), device->down ? "1: DOWN" : "4: ACTIVE");
		emu_write(TEXT("%s/phys_state", dir.s), device->down ? "3: Disabled" : "5: LinkUp");
	}
}

static void add_netdev(const struct emu_device *device, const char *pci, const char *dir,
		       uint32_t port)
{
	const char *given = device_word(device, "netdev");
	const struct text name = given && port == 1 ? text("%s", given)
				 : port == 1	    ? text("ens%u", device_count)
						    : text("ens%ud%u", device_count, port - 1);

	if (!*name.s)
		return;
	emu_add_interface(name.s, TEXT("02:00:00:00:%02x:%02x", device_count, port));
	emu_write(TEXT("class/net/%s/dev_port", name.s), "%u", port - 1);
	if (device->model)
		emu_write(TEXT("emulator/ethtool/%s", name.s), "%s 77", device->model->discards);
	if (device_word(device, "switchdev"))
		emu_write(TEXT("class/net/%s/phys_port_name", name.s), port == 1 ? "p0" : "pf0vf0");
	link_to(TEXT("%s/net/%s", pci, name.s), TEXT("class/net/%s", name.s));
	emu_write(TEXT("%s/gid_attrs/ndevs/0", dir), "%s", name.s);
}

static void add_port(const struct emu_device *device, const char *pci, uint32_t port)
{
	const struct text dir = text("class/infiniband/%s/ports/%u", device->name, port);

	emu_write(TEXT("%s/link_layer", dir.s), device->infiniband ? "InfiniBand" : "Ethernet");
	emu_write(TEXT("%s/counters/port_xmit_discards", dir.s), "5");
	emu_write(TEXT("%s/rate", dir.s),
		  device->model == &mlx4_model ? "40 Gb/sec (4X QDR)" : "100 Gb/sec (4X EDR)");
	emu_write(TEXT("%s/counters/port_rcv_packets", dir.s), "1000");
	emu_write(TEXT("%s/counters/port_xmit_packets", dir.s), "2000");
	/* Reads of this file are answered from memory. */
	if (device->model == &mlx5_model && !device_word(device, "no-counter"))
		emu_write(device_word(device, "switchdev")
				  ? TEXT("class/infiniband/%s/hw_counters/out_of_buffer",
					 device->name)
				  : TEXT("%s/hw_counters/out_of_buffer", dir.s),
			  "0");
	add_netdev(device, pci, dir.s, port);
}

static void add_function(const struct emu_device *device, const char *pci)
{
	const struct model *model = device->model;
	const char *parent = device_word(device, "vf");
	const char *driver = model ? model->driver : device_word(device, "driver");
	const uint32_t vendor = model && !device_word(device, "no-provider") ? 0x15b3 : 0x1af4;
	const uint32_t id = !model ? 0x1fff : parent ? model->virtual_pci_id : model->pci_id;

	emu_write(TEXT("%s/vendor", pci), "0x%04x", vendor);
	emu_write(TEXT("%s/device", pci), "0x%04x", id);
	emu_write(TEXT("%s/modalias", pci), "pci:v%08Xd%08Xsv%08Xsd00000007bc02sc00i00", vendor, id,
		  vendor);
	REQUIRE(!symlink(TEXT("../../bus/pci/drivers/%s", driver),
			 prepare(TEXT("%s/driver", pci)).s),
		"%s exists twice", device->name);
	link_to(TEXT("%s/infiniband/%s", pci, device->name),
		TEXT("class/infiniband/%s", device->name));
	REQUIRE(!symlink(prepare(pci).s,
			 prepare(TEXT("class/infiniband/%s/device", device->name)).s),
		"%s exists twice", device->name);
	emu_write(TEXT("%s/numa_node", pci), "0");
	emu_write(TEXT("%s/config", pci), "%s", "");
	for (int i = 0; !strcmp(driver, "cxgb4") && i < 4; i++)
		emu_write(TEXT("kernel/debug/cxgb4/%s/trace%d", basename(pci), i),
			  "tracer is disabled");
	if (parent && *parent)
		link_to(TEXT("%s/physfn", pci), TEXT("class/infiniband/%s/device", parent));
}

struct emu_device *emu_add(const char *spec)
{
	struct emu_device *device = device_parse(spec);
	const struct text pci = text("devices/0000:%02x:00.0", 0x10 + device_count);
	const struct text node = text("class/infiniband_verbs/uverbs%u", device_count);

	emu_write(TEXT("emulator/%s", device->name), "%s", spec);
	emu_write(TEXT("class/infiniband/%s/node_type", device->name), "1: CA");
	emu_write(TEXT("class/infiniband/%s/node_guid", device->name), "0200:00ff:fe00:%04x",
		  device_count);
	add_function(device, pci.s);
	if (!device_word(device, "no-uverbs")) {
		emu_write(TEXT("%s/ibdev", node.s), "%s", device->name);
		emu_write(TEXT("%s/abi_version", node.s), "%u",
			  device->model ? device->model->abi : 1);
		emu_write(TEXT("%s/dev", node.s), "1:3"); /* /dev/null */
	}
	for (uint32_t port = 1; port <= device->ports; port++)
		add_port(device, pci.s, port);
	host_show_link(device);
	device_count++;
	return device;
}
