/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SETUP_DOCTOR_H
#define SETUP_DOCTOR_H

#include "base/util.h"
#include "sniffer.h"

enum grade {
	GRADE_OK,
	GRADE_NOTE,    /* a capture will work */
	GRADE_PROBLEM, /* it will not */
};

/* Prints one finding, and returns whether it is a problem. */
bool finding(enum grade grade, const char *format, ...) PRINTF_LIKE(2);

/* What does not depend on the port. Returns whether there is a problem. */
bool examine_host(void);

/* Returns the exit status. */
int selftest(const char *port);

#endif
