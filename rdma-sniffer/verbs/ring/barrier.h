/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ordering against a device, which C11's fences do not promise. They follow rdma-core's choices,
 * but for the one after a completion. That is the kernel's dma_rmb(), as its own mlx5 driver uses
 * in mlx5_cqwq_get_cqe(): x86 never reorders two loads from ordinary memory, and so needs no fence.
 */
#ifndef RING_BARRIER_H
#define RING_BARRIER_H

#if defined(__x86_64__)
#define AFTER_COMPLETION ""
#define BEFORE_DOORBELL ""
#define AROUND_REGISTER "mfence"
#elif defined(__aarch64__)
#define AFTER_COMPLETION "dmb oshld"
#define BEFORE_DOORBELL "dmb osh"
#define AROUND_REGISTER "dsb sy"
#elif defined(__powerpc64__)
#define AFTER_COMPLETION "lwsync"
#define BEFORE_DOORBELL "sync"
#define AROUND_REGISTER "sync"
#else
#error "rdma-sniffer/ring/barrier.h knows x86-64, arm64 and ppc64; add this processor's barriers"
#endif

/* Between seeing that a completion is ours, and reading it or its packet. */
static inline void barrier_after_completion(void)
{
	__asm__ volatile(AFTER_COMPLETION ::: "memory");
}

/* Between our last read or write of something, and the doorbell that hands it to the adapter. */
static inline void barrier_before_doorbell(void)
{
	__asm__ volatile(BEFORE_DOORBELL ::: "memory");
}

/* On both sides of a store to the adapter's registers, which may be write-combined. */
static inline void barrier_around_register(void)
{
	__asm__ volatile(AROUND_REGISTER ::: "memory");
}

#endif
