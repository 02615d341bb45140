/* SPDX-License-Identifier: BSD-3-Clause */
/* The subcommands that watch a port for as long as they run. */
#ifndef WATCH_WATCH_H
#define WATCH_WATCH_H

int top_main(int argc, char **argv);
int monitor_main(int argc, char **argv);

#endif
