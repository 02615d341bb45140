// SPDX-License-Identifier: BSD-3-Clause
/* One file that needs no other: page.html, then its style, the report's data and the scripts. */
#include "render/output.h"

#define TEXT(text) ".ascii \"" text "\"\n"
#define SOURCE(name) ".incbin \"" PAGE_DIRECTORY "/" name "\"\n"

/* clang-format off */
__asm__(".pushsection .rodata\n"
	ASM_LABEL("before_data")
	SOURCE("page.html")
	TEXT("<style>\\n")
	SOURCE("page.css")
	TEXT("</style>\\n<script type=application/json id=data>\\n")
	".byte 0\n"
	ASM_LABEL("after_data")
	TEXT("\\n</script>\\n<script>\\n'use strict';\\n")
	SOURCE("words.js")
	SOURCE("table.js")
	SOURCE("axis.js")
	SOURCE("charts.js")
	SOURCE("explorer.js")
	SOURCE("flows.js")
	SOURCE("map.js")
	SOURCE("page.js")
	TEXT("</script>\\n")
	".byte 0\n"
	".popsection");
/* clang-format on */
extern const char before_data[] __attribute__((visibility("hidden")));
extern const char after_data[] __attribute__((visibility("hidden")));

void write_html(const struct report *report, FILE *file)
{
	fputs(before_data, file);
	write_page_data(report, file);
	fputs(after_data, file);
}
