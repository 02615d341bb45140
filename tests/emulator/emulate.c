// SPDX-License-Identifier: BSD-3-Clause
/* emulate SPEC... -- COMMAND...: runs a program on a host with these emulated adapters. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator.h"

static pid_t child;

static void pass_on(int number)
{
	kill(child, number);
}

int main(int argc, char **argv)
{
	int status;
	int i;

	emu_host_create();
	for (i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
		emu_add(argv[i]);
	if (i + 1 >= argc)
		errx(2, "usage: emulate SPEC... -- COMMAND...");

	/* This process stays, to remove the tree. */
	child = fork();
	if (!child) {
		execvp(argv[i + 1], argv + i + 1);
		err(127, "%s", argv[i + 1]);
	}
	signal(SIGINT, pass_on);
	signal(SIGTERM, pass_on);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(2, "%s", argv[i + 1]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
