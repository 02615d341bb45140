/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef CAPTURE_ENGINE_H
#define CAPTURE_ENGINE_H

#include "common/say.h"
#include "loader.h"

/* Loads it, or ends the program. Commands on files never ask for it. */
static inline const struct sniffer_engine *engine(void)
{
	struct sniffer_message message;
	const struct sniffer_engine *loaded = engine_load(&message);

	if (!loaded)
		die("%s", message.text);
	return loaded;
}

#endif
