// SPDX-License-Identifier: BSD-3-Clause
#include "starving.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

/* A sanitizer's runtime allocates before it is ready to watch. */
#define UNWATCHED __attribute__((no_sanitize("address", "undefined", "thread")))

static _Thread_local uint32_t countdown;

static bool is_for_the_emulator(void)
{
	void *frames[64];
	Dl_info info;

	/* Its ibv_open_device() only passes the call on. */
	for (int i = backtrace(frames, ARRAY_SIZE(frames)); i--;)
		if (dladdr(frames[i], &info) && strstr(info.dli_fname, "libemulator") &&
		    !(info.dli_sname && !strcmp(info.dli_sname, "ibv_open_device")))
			return true;
	return false;
}

UNWATCHED static bool must_fail(void)
{
	if (!countdown || --countdown || is_for_the_emulator())
		return false;
	errno = ENOMEM;
	return true;
}

void fail_allocation(uint32_t nth)
{
	is_for_the_emulator(); /* the first backtrace() loads a library */
	countdown = nth;
}

bool allocation_was_reached(void)
{
	const bool reached = !countdown;

	countdown = 0;
	return reached;
}

/* Each ends in a tail call, so that a leak checker sees the true caller. */
#define FALLIBLE(type, name, parameters, arguments, failure)                                       \
	UNWATCHED __attribute__((visibility("default"))) type name parameters                      \
	{                                                                                          \
		static __typeof__(name) *real;                                                     \
		if (!real)                                                                         \
			*(void **)&real = dlsym(RTLD_NEXT, #name);                                 \
		return must_fail() ? (failure) : real arguments;                                   \
	}

FALLIBLE(void *, malloc, (size_t size), (size), NULL)
FALLIBLE(void *, calloc, (size_t nmemb, size_t size), (nmemb, size), NULL)
FALLIBLE(void *, realloc, (void *ptr, size_t size), (ptr, size), NULL)
FALLIBLE(int, posix_memalign, (void **memptr, size_t alignment, size_t size),
	 (memptr, alignment, size), ENOMEM)
FALLIBLE(void *, mmap, (void *addr, size_t len, int prot, int flags, int fd, off_t offset),
	 (addr, len, prot, flags, fd, offset), MAP_FAILED)
