// SPDX-License-Identifier: BSD-3-Clause
#include "capture/owners/process.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/fields.h"

#define MAX_FILE MIB
#define FIELDS_FROM_NAME_TO_START 20 /* in /proc/PID/stat */
#define CONTAINER_ID_DIGITS 64U
#define SHORT_ID_DIGITS 12U /* as docker ps and crictl show it */
#define POD_UID_LENGTH 36U
#define HEX_DIGITS "0123456789abcdef"

/* Empty if it cannot be read. For g_free(). */
static char *read_file(int folder, const char *name, size_t *size)
{
	const int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	GString *text = g_string_new(NULL);
	char piece[4096];

	for (ssize_t got;
	     fd >= 0 && text->len < MAX_FILE && (got = read(fd, piece, sizeof(piece))) > 0;)
		g_string_append_len(text, piece, got);
	if (fd >= 0)
		close(fd);
	if (size)
		*size = text->len;
	return g_string_free(text, false);
}

static void copy(char into[MAX_OWNER_TEXT + 1], const char *text, size_t length)
{
	snprintf(into, MAX_OWNER_TEXT + 1, "%.*s", (int)MIN(length, MAX_OWNER_TEXT), text);
}

/* Empty if it is not set. */
static const char *variable(const char *environment, size_t size, const char *name)
{
	const size_t length = strlen(name);

	for (const char *at = environment; at < environment + size; at += strlen(at) + 1)
		if (!strncmp(at, name, length) && at[length] == '=')
			return at + length + 1;
	return "";
}

/* A launcher's workers inherit the rank of the Slurm task that started them, so that comes last. */
static int32_t rank_in(const char *environment, size_t size)
{
	static const char *const names[] = { "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
					     "PMI_RANK", "SLURM_PROCID" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct known rank =
			field_number(variable(environment, size, names[i]), INT32_MAX);

		if (rank.known)
			return (int32_t)rank.value;
	}
	return -1;
}

/* The rest of a path's component that starts so, or else the fallback. */
static void copy_component(char *into, const char *cgroups, const char *start, const char *fallback)
{
	const char *found = cgroups ? strstr(cgroups, start) : NULL;

	if (found)
		copy(into, found + strlen(start), strcspn(found + strlen(start), "/\n"));
	else
		copy(into, fallback, SIZE_MAX);
}

static void copy_container_id(char *into, const char *cgroups)
{
	for (const char *at = cgroups; *at;) {
		const size_t digits = strspn(at, HEX_DIGITS);

		if (digits == CONTAINER_ID_DIGITS)
			copy(into, at, SHORT_ID_DIGITS);
		at += digits ?: 1;
	}
}

/* A pod on the host's network has the host's name, and is then known by its UID alone. */
static void copy_pod(char *into, const char *kubepods, const char *host_name)
{
	if (*host_name && strcmp(host_name, g_get_host_name()) != 0) {
		copy(into, host_name, SIZE_MAX);
		return;
	}
	for (const char *at = kubepods; (at = strstr(at, "pod"));) {
		at += strlen("pod");
		if (strspn(at, HEX_DIGITS "-_") == POD_UID_LENGTH) {
			copy(into, at, POD_UID_LENGTH);
			g_strdelimit(into, "_", '-');
		}
	}
}

/* A process can forge its environment, so its cgroup counts first where that names the job. */
void process_place(struct process *process, const char *cgroups, const char *environment,
		   size_t size)
{
	const char *slurm = strstr(cgroups, "slurm"), *kubepods = strstr(cgroups, "kubepods");

	copy_component(process->job, slurm, "/job_", variable(environment, size, "SLURM_JOB_ID"));
	copy_component(process->step, slurm, "/step_",
		       variable(environment, size, "SLURM_STEP_ID"));
	process->rank = rank_in(environment, size);
	copy_container_id(process->container, cgroups);
	if (kubepods)
		copy_pod(process->container, kubepods, variable(environment, size, "HOSTNAME"));
}

/* The name comes first, in brackets, and may hold anything. */
static bool had_started(int folder, uint64_t time)
{
	g_autofree char *stat = read_file(folder, "stat", NULL);
	const char *at = strrchr(stat, ')');

	for (int i = 0; at && i < FIELDS_FROM_NAME_TO_START; i++)
		at = strchr(at + 1, ' ');
	return at && strtoull(at, NULL, 10) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)) <= time;
}

static int64_t status_number(const char *status, const char *line)
{
	const char *found = strstr(status, line);

	return found ? strtoll(found + strlen(line), NULL, 10) : -1;
}

static void name_user(struct process *process, uid_t uid)
{
	struct passwd entry, *found = NULL;
	char room[4096];

	getpwuid_r(uid, &entry, room, sizeof(room), &found);
	if (found)
		copy(process->user, found->pw_name, SIZE_MAX);
	else
		snprintf(process->user, sizeof(process->user), "%u", uid);
}

static bool read_folder(int folder, struct process *process)
{
	size_t size, name_size;
	g_autofree char *status = read_file(folder, "status", NULL);
	const int64_t pid = status_number(status, "\nTgid:"), uid = status_number(status, "\nUid:");
	g_autofree char *path = g_strdup_printf("task/%jd/comm", (intmax_t)pid);
	g_autofree char *name = read_file(folder, path, &name_size);
	g_autofree char *cgroups = read_file(folder, "cgroup", NULL);
	g_autofree char *environment = read_file(folder, "environ", &size);

	if (pid <= 0 || uid < 0)
		return false;
	*process = (struct process){ .pid = (int32_t)pid };
	copy(process->command, name, name_size - MIN(name_size, strlen("\n")));
	name_user(process, (uid_t)uid);
	process_place(process, cgroups, environment, size);
	return true;
}

/* The kernel numbers threads as our pid namespace does, and /proc may be another's. */
static bool proc_is_ours(void)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	return field_number(self, INT32_MAX).value == (uint64_t)getpid();
}

/* All is read through one descriptor, which never comes to mean another process. */
bool process_read(int32_t thread, uint64_t alive_at, struct process *process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d", thread);
	const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool found;

	if (folder < 0)
		return false;
	found = proc_is_ours() && had_started(folder, alive_at) && read_folder(folder, process);
	close(folder);
	return found;
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

struct owner process_as_owner(const struct process *process)
{
	return (struct owner){ .pid = process->pid,
			       .command = unless_empty(process->command),
			       .user = unless_empty(process->user),
			       .job = unless_empty(process->job),
			       .step = unless_empty(process->step),
			       .rank = process->rank,
			       .container = unless_empty(process->container) };
}
