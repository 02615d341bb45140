// SPDX-License-Identifier: BSD-3-Clause
#include "sniffer.h"

#define ADDRESS_OF(name) .name = sniffer_##name,

const struct sniffer_engine sniffer_engine = { .version = VERSION, SNIFFER_FUNCTIONS(ADDRESS_OF) };
