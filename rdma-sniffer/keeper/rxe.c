// SPDX-License-Identifier: BSD-3-Clause
/* Loads rxe.bpf.c. The kernel detaches it when this process ends. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "base/util.h"
#include "host/netlink.h"
#include "host/sysfs.h"
#include "keeper/job.h"
#include "keeper/rxe-record.h"

/* clang-format off */
__asm__(".pushsection .rodata\n"
	".balign 8\n"
	ASM_LABEL("rxe_object")
	".incbin \"rdma-sniffer/keeper/rxe.bpf.o\"\n"
	ASM_LABEL("rxe_object_end")
	".popsection");
/* clang-format on */

extern const char rxe_object[] __attribute__((visibility("hidden")));
extern const char rxe_object_end[] __attribute__((visibility("hidden")));

static int explain(struct job *job, int error)
{
	if (error == EPERM || error == EACCES)
		return fail(&job->message,
			    "loading eBPF needs root, and a kernel that is not locked down");
	if (!sysfs_exists("kernel/btf/rdma_rxe"))
		return fail(&job->message,
			    "the kernel has no BTF for rdma_rxe (CONFIG_DEBUG_INFO_BTF_MODULES)");
	return fail(&job->message, "the kernel refused the eBPF program: %s", strerror(error));
}

int rxe_arm(struct job *job)
{
	/* The object's name is also the start of its constants' map's. */
	const struct bpf_object_open_opts options = { .sz = sizeof(options), .object_name = "rxe" };
	struct bpf_object *object;
	struct bpf_program *program;
	struct netlink_port found;
	long error;

	if (netlink_find_port(&job->port, &found, &job->message))
		return -1;
	object = bpf_object__open_mem(rxe_object, (uintptr_t)rxe_object_end - (uintptr_t)rxe_object,
				      &options);
	/* Before libbpf 1.0, a pointer that stands for a failure is not NULL. */
	error = libbpf_get_error(object);
	if (error)
		return explain(job, (int)-error);
	program = bpf_object__find_program_by_name(object, "on_receive");
	error = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, "rxe.rodata"),
					   &found.index, sizeof(found.index));
	if (!error)
		error = bpf_object__load(object);
	if (!error)
		error = libbpf_get_error(bpf_program__attach(program));
	if (error)
		return explain(job, (int)-error);
	job->fds[RXE_RING_FD] = bpf_object__find_map_fd_by_name(object, "ring");
	job->fds[RXE_LOST_FD] = bpf_object__find_map_fd_by_name(object, "lost");
	job->fds[RXE_PROGRAM_FD] = bpf_program__fd(program);
	job->fd_count = KEEPER_MAX_FDS;
	return 0;
}
