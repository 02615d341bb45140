// SPDX-License-Identifier: BSD-3-Clause
#include "loader.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/places.h"

#define DEVICES "%s/class/infiniband"

bool engine_claims(const char *name)
{
	const size_t length = strcspn(name, ":,+/");
	char path[PATH_MAX];

	if (!strncasecmp(name, SNIFFER_PREFIX, strlen(SNIFFER_PREFIX)))
		return true;
	if (!length || length > NAME_MAX || name[0] == '.' || !strcmp(name, "any"))
		return false;
	snprintf(path, sizeof(path), DEVICES "/%.*s", sysfs_root(), (int)length, name);
	return !faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) && !if_nametoindex(name);
}

/* The directory is there as soon as ib_core is loaded, even with no device. */
bool host_has_rdma(void)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *devices;

	snprintf(path, sizeof(path), DEVICES, sysfs_root());
	devices = opendir(path);
	if (!devices)
		return false;
	do
		entry = readdir(devices);
	while (entry && entry->d_name[0] == '.');
	closedir(devices);
	return entry;
}

static const struct sniffer_engine *open_library(struct sniffer_message *message)
{
	const struct sniffer_engine *engine;
	char path[PATH_MAX];
	void *library;

	if (!place_beside_libpcap(ENGINE_LIBRARY, path)) {
		fail(message, "cannot tell where libpcap is, and " ENGINE_LIBRARY
			      " with it; install pcap-rdma again");
		return NULL;
	}
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library) {
		const char *reason = dlerror();

		if (strstr(reason, strerror(EMFILE)))
			fail_if_exhausted(EMFILE, message);
		else
			fail(message, "cannot load the RDMA engine; install %s (%s)",
			     access(path, F_OK)
				     ? "pcap-rdma again"
				     : "rdma-core's libibverbs and providers, and libnl-3",
			     reason);
		return NULL;
	}
	engine = dlsym(library, "sniffer_engine");
	if (engine && !strcmp(engine->version, VERSION))
		return engine;
	fail(message,
	     "pcap-rdma has changed since this program started, or is half installed; start it "
	     "again (%s)",
	     path);
	dlclose(library);
	return NULL;
}

const struct sniffer_engine *engine_load(struct sniffer_message *message)
{
	static const struct sniffer_engine *_Atomic loaded;
	const struct sniffer_engine *engine = loaded;

	if (!engine && (engine = open_library(message)))
		loaded = engine;
	return engine;
}
