// SPDX-License-Identifier: BSD-3-Clause
#include <stdio.h>

#include "cmd/doctor/doctor.h"
#include "common/say.h"

bool finding(enum grade grade, const char *format, ...)
{
	static const char *const labels[] = { "ok", "note", "PROBLEM" };
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	make_printable(text);
	printf("%-8s%s\n", labels[grade], text);
	return grade == GRADE_PROBLEM;
}
