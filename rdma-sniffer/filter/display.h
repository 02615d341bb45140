/* SPDX-License-Identifier: BSD-3-Clause */
/* A Wireshark display filter that was given where a capture filter belongs. */
#ifndef FILTER_DISPLAY_H
#define FILTER_DISPLAY_H

#include "base/message.h"

/* If the expression looks like one, says so, with our spelling if there is one. */
bool explain_display_filter(const char *expression, struct sniffer_message *message);

#endif
