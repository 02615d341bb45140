/* SPDX-License-Identifier: BSD-3-Clause */
/* Other programs: which libpcap they load, and what they print. Strings are for g_free(). */
#ifndef SETUP_PROGRAMS_H
#define SETUP_PROGRAMS_H

#include <glib.h>
#include <stdbool.h>

struct program {
	char *path;    /* NULL if there is no such program */
	char *libpcap; /* NULL if it links none */
	bool ours;
	bool is_static;
	bool privileged; /* for this user it is setuid or has capabilities, and ignores
			    LD_LIBRARY_PATH */
};

/* As it would start with the present environment. */
struct program program_find(const char *name);
void program_free(struct program *program);

/* Where this libpcap and the keeper lie. */
char *library_directory(void);

/* Its standard output, then its errors. NULL if it cannot start. */
char *output_of(const char *const *arguments, bool with_library_path);

#endif
