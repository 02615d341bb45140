/* SPDX-License-Identifier: BSD-3-Clause */
/* What the subcommands share. */
#ifndef COMMAND_H
#define COMMAND_H

#include <stdbool.h>
#include <stdio.h>

#include "util.h"

#define EXIT_USAGE 2

/* Each takes the arguments from its own name on, and returns the exit status. */
int dump_main(int argc, char **argv);
int ibdump_main(int argc, char **argv);
int disarm_main(int argc, char **argv);
int print_main(int argc, char **argv);
int report_main(int argc, char **argv);
int list_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int run_main(int argc, char **argv);

/* For a subcommand that has no options to parse. */
bool asks_for_help(int argc, char **argv);

/* One line on standard error. Control characters, which a file's name may hold, become '?'. */
void complain(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void misuse(const char *format, ...) PRINTF_LIKE(1);

/* For what getopt_long() returns on a bad option, when its option string starts with ':'. */
_Noreturn void misuse_option(int result, char **argv);

void *must(void *allocation) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) PRINTF_LIKE(1);
void make_printable(char *text);

/* A whole number in a range, or a usage error that names the option. */
uint64_t number_argument(const char *option, const char *text, uint64_t min, uint64_t max);

uint64_t size_argument(const char *option, const char *text, uint64_t min, uint64_t max);

/* Seconds, perhaps with a fraction, as nanoseconds. */
uint64_t seconds_argument(const char *option, const char *text);

/* The arguments joined by spaces, as tcpdump takes a filter. NULL if there are none. */
char *join_arguments(char *const *arguments);

bool wants_colour(FILE *stream);

#endif
