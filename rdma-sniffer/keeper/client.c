// SPDX-License-Identifier: BSD-3-Clause
#include "keeper/client.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/places.h"
#include "keeper/record.h"

/* Longer than all of the keeper's own waits together. */
#define PATIENCE_S 300
#define STACK_BYTES (256 * KIB)

struct launch {
	char path[PATH_MAX];
	char *const *arguments;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;
};

static int spawn(void *argument)
{
	static char *const nothing[] = { NULL };
	struct launch *launch = argument;

	launch->error = posix_spawn(NULL, launch->path, &launch->actions, &launch->attributes,
				    launch->arguments, getauxval(AT_SECURE) ? nothing : environ);
	return 0;
}

/*
 * The keeper must not be the program's child, or the program's wait() would see it. So a go-between
 * starts it and ends. That one raises no SIGCHLD, and wait() overlooks it, until it calls exec.
 */
static int spawn_detached(struct launch *launch)
{
	uint8_t *stack = malloc(STACK_BYTES);
	sigset_t all, before;
	pid_t between;

	if (!stack)
		return ENOMEM;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	between = clone(spawn, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, launch);
	if (between < 0)
		launch->error = errno;
	else
		waitpid(between, NULL, (int)__WCLONE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	free(stack);
	return launch->error;
}

/* The copies lie above the numbers that they are given, so that none overwrites another. */
static int launch_with(struct launch *launch, int socket, int verbs)
{
	const int copies[] = { fcntl(socket, F_DUPFD_CLOEXEC, KEEPER_VERBS + 1),
			       fcntl(verbs < 0 ? socket : verbs, F_DUPFD_CLOEXEC,
				     KEEPER_VERBS + 1) };
	/* Where the limit itself is that low, the kernel says EINVAL. */
	int error = copies[0] < 0 || copies[1] < 0 ? EMFILE : 0;

	posix_spawnattr_init(&launch->attributes);
	posix_spawnattr_setflags(&launch->attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&launch->actions);
	for (int fd = 0; fd <= KEEPER_VERBS && !error; fd++)
		error = fd < KEEPER_SOCKET
				? posix_spawn_file_actions_addopen(&launch->actions, fd,
								   "/dev/null", O_RDWR, 0)
				: posix_spawn_file_actions_adddup2(&launch->actions,
								   copies[fd - KEEPER_SOCKET], fd);
	if (!error)
		error = spawn_detached(launch);
	posix_spawn_file_actions_destroy(&launch->actions);
	posix_spawnattr_destroy(&launch->attributes);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		if (copies[i] >= 0)
			close(copies[i]);
	return error;
}

static bool receive(struct keeper *keeper, struct keeper_reply *reply)
{
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(keeper->fds))];
	struct msghdr header = { .msg_iov = &(struct iovec){ reply, sizeof(*reply) },
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control) };
	const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(keeper->socket, &header, MSG_CMSG_CLOEXEC));
	const struct cmsghdr *rights = size > 0 ? CMSG_FIRSTHDR(&header) : NULL;

	if (rights) {
		keeper->fd_count = (uint32_t)((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
		memcpy(keeper->fds, CMSG_DATA(rights), keeper->fd_count * sizeof(int));
	}
	return size == sizeof(*reply);
}

static void let_go(struct keeper *keeper)
{
	while (keeper->fd_count)
		close(keeper->fds[--keeper->fd_count]);
	close(keeper->socket);
	keeper->socket = -1;
}

int keeper_start(struct keeper *keeper, const char *job, const struct port *port,
		 const struct keeper_qp *qp, struct sniffer_message *message)
{
	char number[16], qp_number[16];
	const char *arguments[] = { KEEPER_PROGRAM, job, port->device, number, qp_number, NULL };
	struct launch launch = { .arguments = (char *const *)arguments };
	struct keeper_reply reply;
	int ends[2], error;

	snprintf(number, sizeof(number), "%u", port->number);
	snprintf(qp_number, sizeof(qp_number), "%u", qp ? qp->number : 0);
	if (!place_beside_libpcap(KEEPER_PROGRAM, launch.path) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_if_exhausted(errno, message)
			       ?: fail(message, "%s: cannot prepare for its keeper: %s", port->name,
				       strerror(errno));
	keeper->socket = ends[0];
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ PATIENCE_S, 0 },
		   sizeof(struct timeval));
	error = launch_with(&launch, ends[1], qp ? qp->verbs : -1);
	close(ends[1]);
	if (error) {
		let_go(keeper);
		return fail_if_exhausted(error, message)
			       ?: fail(message,
				       "%s cannot run %s: %s; install it there, and check that "
				       "AppArmor allows it",
				       port->name, launch.path, strerror(error));
	}
	/* The socket stays, so that keeper_stop() finds the keeper gone and clears up after it. */
	if (!receive(keeper, &reply))
		return fail(message,
			    "%s: its keeper, " KEEPER_PROGRAM
			    ", died or hangs; see dmesg, and try again",
			    port->name);
	keeper->last_step = reply.last_step;
	if (reply.result) {
		let_go(keeper);
		*message = reply.message;
	} else if (reply.message.text[0]) {
		message_warn(message, "%s", reply.message.text);
	}
	return reply.result;
}

int keeper_disarm(const struct port *port, struct sniffer_message *message)
{
	struct keeper keeper = { .socket = -1 };
	const int result = keeper_start(&keeper, KEEPER_DISARM, port, NULL, message);

	if (keeper.socket >= 0)
		let_go(&keeper);
	return result;
}

int keeper_stop(struct keeper *keeper, const struct port *port, bool inherited,
		struct sniffer_message *message)
{
	struct keeper_reply reply = { 0 };
	bool answered = inherited;

	if (keeper->socket < 0)
		return 0;
	if (!inherited) {
		shutdown(keeper->socket, SHUT_WR);
		answered = receive(keeper, &reply);
	}
	let_go(keeper);
	if (!answered && port_can_stay_armed(port))
		reply.result = keeper_disarm(port, &reply.message);
	if (reply.result)
		*message = reply.message;
	return reply.result;
}

int keeper_inspect(const struct port *port, struct sniffer_facts *facts,
		   struct sniffer_message *message)
{
	char path[PATH_MAX];
	struct record record;
	int fd;

	snprintf(path, sizeof(path), RECORD_DIR "/" RECORD_NAME, facts->pci, port->number);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_if_exhausted(errno, message);
	if (read(fd, &record, sizeof(record)) == sizeof(record)) {
		if (flock(fd, LOCK_SH | LOCK_NB))
			facts->capturer = record.capturer;
		else
			facts->left_armed = record_is_stale(&record);
	}
	close(fd);
	return 0;
}
