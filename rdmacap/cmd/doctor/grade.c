// SPDX-License-Identifier: BSD-3-Clause
#include <stdio.h>

#include "cmd/doctor/doctor.h"
#include "common/say.h"

bool finding(enum grade grade, const char *format, ...)
{
	static const char *const labels[] = { "ok", "note", "PROBLEM" };
	va_list arguments;

	printf("%-8s", labels[grade]);
	va_start(arguments, format);
	print_printable_line(format, arguments);
	va_end(arguments);
	return grade == GRADE_PROBLEM;
}
