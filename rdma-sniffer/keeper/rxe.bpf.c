// SPDX-License-Identifier: BSD-3-Clause
/* Copies the packets that one rxe device loops back to itself. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "rxe-record.h"

#define NO_MAC_HEADER 0xffff
#define KERNEL_TYPE __attribute__((preserve_access_index))

/* Only the members that are read: libbpf finds their offsets in the running kernel. */
struct sk_buff {
	char cb[48];
	unsigned int len;
	__u16 network_header;
	__u16 mac_header;
	unsigned char *head;
	unsigned char *data;
} KERNEL_TYPE;

struct rxe_dev {
	struct ib_device {
		__u32 index;
	} KERNEL_TYPE ib_dev;
} KERNEL_TYPE;

struct rxe_pkt_info {
	struct rxe_dev *rxe;
} KERNEL_TYPE;

const volatile __u32 device_index;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RXE_RING_BYTES);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} lost SEC(".maps");

static __always_inline int copy(const unsigned char *start, __u64 length, const __u32 room)
{
	struct rxe_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record) + room, 0);

	if (!record)
		return 0;
	record->time = bpf_ktime_get_ns();
	record->length = (__u32)length;
	/* The verifier must see the bound on the very register that is passed. */
	asm volatile("" : "+r"(length));
	if (bpf_probe_read_kernel(record->bytes, length < room ? length : room, start)) {
		bpf_ringbuf_discard(record, 0);
		return 0;
	}
	bpf_ringbuf_submit(record, 0);
	return 1;
}

SEC("fentry/rxe_rcv")
int on_receive(void **arguments)
{
	const struct sk_buff *skb = arguments[0];
	const struct rxe_pkt_info *info = (const void *)skb->cb;
	const unsigned char *start;
	__u64 length, *count;

	/* A packet from the wire has a MAC header, and is captured on the interface. */
	if (BPF_CORE_READ(skb, mac_header) != NO_MAC_HEADER ||
	    BPF_CORE_READ(info, rxe, ib_dev.index) != device_index)
		return 0;
	start = BPF_CORE_READ(skb, head) + BPF_CORE_READ(skb, network_header);
	length = (__u64)(BPF_CORE_READ(skb, data) - start) + BPF_CORE_READ(skb, len);
	if (length <= RXE_SMALL ? copy(start, length, RXE_SMALL) : copy(start, length, RXE_LARGE))
		return 0;
	count = bpf_map_lookup_elem(&lost, &(__u32){ 0 });
	if (count)
		__sync_fetch_and_add(count, 1);
	return 0;
}

/* The kernel keeps bpf_probe_read_kernel() for programs whose licence is compatible with its own.
 */
char licence[] SEC("license") = "Dual BSD/GPL";
