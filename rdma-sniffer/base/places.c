// SPDX-License-Identifier: BSD-3-Clause
#include "base/places.h"

#include <dlfcn.h>
#include <pcap/pcap.h>
#include <stdio.h>

/* The loader noted the library's directory, as an absolute path, when it found the library. */
bool place_beside_libpcap(const char *name, char path[PATH_MAX])
{
	char directory[PATH_MAX];
	Dl_info info;
	void *library;

	return dladdr1(__extension__(void *) pcap_lib_version, &info, &library, RTLD_DL_LINKMAP) &&
	       !dlinfo(library, RTLD_DI_ORIGIN, directory) &&
	       snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}
