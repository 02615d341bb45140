// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap disarm */
#include "capture/engine.h"
#include "cmd/command.h"
#include "sniffer.h"

int disarm_main(int argc, char **argv)
{
	struct sniffer_message message;

	if (asks_for_help(argc, argv))
		return puts("usage: rdmacap disarm PORT\n"
			    "Stops the sniffer or tracers that a capture left on, if its keeper "
			    "was killed too.") < 0;
	if (argc != 2 || argv[1][0] == '-')
		misuse("disarm takes one port");
	if (engine()->disarm(argv[1], &message))
		die("%s", message.text);
	return puts(message.text) < 0;
}
