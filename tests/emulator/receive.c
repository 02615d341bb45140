// SPDX-License-Identifier: BSD-3-Clause
/* The adapter: it copies each frame to every sniffer's queue, completes it, and raises events. */
#include <endian.h>
#include <rdma/ib_user_verbs.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

#define INDEX_MASK 0xffffffU
#define ARM_REGISTER 0x20
#define MAX_FRAME 10240U

/* The same on mlx4 and mlx5. */
struct segment {
	__be32 length;
	__be32 key;
	__be64 address;
};

static uint32_t read_doorbell(const volatile __be32 *doorbell)
{
	return be32toh(__atomic_load_n(doorbell, __ATOMIC_ACQUIRE));
}

static bool has_request(const struct receive_queue *rq)
{
	const uint16_t posted = (uint16_t)(read_doorbell(rq->doorbell) - rq->consumed);

	REQUIRE(posted <= rq->count, "%u requests are posted on a queue of %u", posted, rq->count);
	return posted;
}

/* A store to the register cannot be trapped, so it is collected before each thing it could affect.
 */
static void collect_arm(struct context *context, struct object *cq)
{
	uint64_t *uar = (uint64_t *)(void *)(context->mapped + ARM_REGISTER);
	struct arm_request request;

	if (!__atomic_load_n(uar, __ATOMIC_RELAXED))
		return;
	request = context->device->model->read_arm(
		be64toh(__atomic_exchange_n(uar, 0, __ATOMIC_ACQ_REL)));
	if (request.cq_number != cq->number || request.events != (cq->cq.events & 3))
		return;
	REQUIRE(((cq->cq.produced + 1 - request.index) & INDEX_MASK) <= cq->cq.count + 1,
		"the CQ is armed at %u, and has got to %u", request.index, cq->cq.produced);
	if (!cq->cq.armed || !context->device->edge)
		cq->cq.armed_at = context->device->edge ? cq->cq.produced : request.index;
	cq->cq.armed = true;
}

static void raise_event(struct context *context, struct object *object)
{
	struct completion_queue *cq = &object->cq;
	const struct ib_uverbs_comp_event_desc event = { cq->user_handle };
	uint32_t waiting;

	collect_arm(context, object);
	waiting = (cq->produced - cq->armed_at) & INDEX_MASK;
	if (!cq->armed || !waiting) {
		cq->due = 0;
		return;
	}
	if (!cq->due)
		cq->due = now_ns(CLOCK_MONOTONIC) + cq->period_us * NS_PER_US;
	if (!context->device->passive && waiting < cq->period_count &&
	    now_ns(CLOCK_MONOTONIC) < cq->due)
		return;
	cq->armed = false;
	cq->events++;
	context->device->census.events++;
	REQUIRE(write(cq->channel, &event, sizeof(event)) > 0, "the CQ has no channel");
}

void raise_events(struct emu_device *device)
{
	for (struct context *context = device->contexts; context && !device->unplugged;
	     context = context->next)
		for (struct object *cq = context->objects; cq < context->objects + MAX_OBJECTS;
		     cq++)
			if (cq->kind == CQ)
				raise_event(context, cq);
}

/* Completes into the current request, and moves on if that uses it up. */
static void complete(struct context *context, struct object *queue, struct completion completion)
{
	struct completion_queue *cq = &queue->target->cq;
	struct receive_queue *rq = &queue->rq;
	const uint32_t unread = (cq->produced - read_doorbell(cq->doorbell)) & INDEX_MASK;

	REQUIRE(unread < cq->count, "the CQ of %u entries overran", cq->count);
	collect_arm(context, queue->target);
	completion.request = rq->consumed;
	completion.first_stride = rq->used;
	/* A WRITE with immediate data, a SEND with it, and a SEND with an invalidation. */
	if (context->device->immediate && cq->produced % context->device->immediate == 0)
		completion.opcode =
			(const uint8_t[]){ 1, 3, 4 }[cq->produced / context->device->immediate % 3];
	context->device->model->complete(
		queue, cq->entries + (size_t)(cq->produced & (cq->count - 1)) * cq->entry_size,
		cq->produced & cq->count, &completion, stamp_now(context->device, rq->stamps));
	/* A request made before the entry showed counts as made before it. */
	if (context->device->edge) {
		atomic_thread_fence(memory_order_seq_cst);
		collect_arm(context, queue->target);
	}
	cq->produced++;
	rq->used += completion.strides;
	if (rq->used == rq->strides) {
		rq->used = 0;
		rq->consumed++;
	}
}

/* Where the adapter may write for a segment; NULL for the null region. */
static uint8_t *translate(const struct context *context, const struct object *queue,
			  const struct segment *segment)
{
	const uint32_t key = be32toh(segment->key), length = be32toh(segment->length);
	const uint64_t address = be64toh(segment->address);
	const struct object *mr = context->objects;

	if (key == NULL_KEY) {
		REQUIRE(!queue->rq.stride, "a striding queue cannot use the null region");
		REQUIRE(!context->device->infiniband,
			"an InfiniBand sniffer is known to work only into one segment");
		return NULL;
	}
	while (mr->kind != MR || mr->number != key)
		REQUIRE(++mr < context->objects + MAX_OBJECTS, "no region has the key 0x%x", key);
	REQUIRE(mr->pd == queue->pd && address >= mr->mr.start &&
			address + length <= mr->mr.start + mr->mr.length,
		"%u bytes at 0x%jx are outside their region", length, (uintmax_t)address);
	return pointer_of(address);
}

static const struct segment *segments_of(const struct receive_queue *rq)
{
	return (const void *)(rq->requests +
			      (size_t)(rq->consumed & (rq->count - 1)) * rq->request_size);
}

static void scatter(struct context *context, struct object *queue, const uint8_t *frame,
		    uint32_t length)
{
	const struct segment *segments = segments_of(&queue->rq);
	uint32_t done = 0;

	for (uint32_t i = queue->rq.first_segment;
	     i < queue->rq.request_size / sizeof(*segments) && be32toh(segments[i].key) != END_KEY;
	     i++) {
		const uint32_t part = MIN(length - done, be32toh(segments[i].length));
		uint8_t *memory = translate(context, queue, &segments[i]);

		if (memory) {
			REQUIRE(!context->device->infiniband || (uintptr_t)memory % PAGE == 0,
				"an InfiniBand sniffer's buffer must start a page");
			memcpy(memory, frame + done, part);
			context->device->census.written += part;
		}
		done += part;
	}
	complete(context, queue,
		 (struct completion){ .length = done,
				      .syndrome = done < length ? SYNDROME_LENGTH : 0 });
}

/* Returns false if the frame did not fit in what was left of the request. */
static bool pack(struct context *context, struct object *queue, const uint8_t *frame,
		 uint32_t length)
{
	const struct receive_queue *rq = &queue->rq;
	const struct segment *segment = segments_of(rq) + rq->first_segment;
	const uint32_t strides = howmany(length, rq->stride), left = rq->strides - rq->used;

	REQUIRE(be32toh(segment->length) == rq->stride * rq->strides,
		"a segment must span its strides");
	if (length > MAX_FRAME) {
		complete(context, queue,
			 (struct completion){ .strides = 1, .syndrome = SYNDROME_LENGTH });
	} else if (strides > left) {
		complete(context, queue, (struct completion){ .strides = left, .filler = true });
		return false;
	} else {
		memcpy(translate(context, queue, segment) + (size_t)rq->used * rq->stride, frame,
		       length);
		context->device->census.written += length;
		complete(context, queue,
			 (struct completion){ .length = length, .strides = strides });
	}
	return true;
}

/* The request in hand fails, and every other is flushed. */
static void stop(struct context *context, struct object *queue)
{
	struct receive_queue *rq = &queue->rq;

	if (device_word(context->device, "survives")) {
		complete(context, queue,
			 (struct completion){ .strides = rq->strides - rq->used,
					      .syndrome = SYNDROME_QP_OPERATION });
		return;
	}
	for (uint8_t syndrome = SYNDROME_QP_OPERATION; has_request(rq); syndrome = SYNDROME_FLUSH)
		complete(context, queue,
			 (struct completion){ .strides = rq->strides - rq->used,
					      .syndrome = syndrome });
	rq->state = FAILED;
}

static void deliver(struct context *context, struct object *queue, const uint8_t *frame,
		    uint32_t length)
{
	struct emu_device *device = context->device;

	while (queue->rq.state == READY && has_request(&queue->rq)) {
		if (device->stop_next)
			stop(context, queue);
		else if (!queue->rq.stride)
			scatter(context, queue, frame, length);
		else if (!pack(context, queue, frame, length))
			continue;
		return;
	}
	device->postponed = device->patient;
	if (device->patient)
		return;
	device->census.dropped++;
	/* The counter covers a lack of buffers, and no source says that it covers a stopped queue.
	 */
	if (queue->rq.state == READY) {
		device->out_of_buffer[queue->rq.counter_set]++;
		device->census.shared_drops += queue->rq.counter_set == kernel_counter_set(device);
	}
}

/* Which of the firmware's two directions is the sending one is not known. */
static void receive_by_firmware(struct emu_device *device, const uint8_t *frame, uint32_t length)
{
	const uint32_t attached =
		emu_firmware(device)->attached[(frame[6] << 8 | frame[7]) == device->lid];

	if (firmware_of(device)->port != device->traffic_port)
		return;
	for (struct context *context = device->contexts; context; context = context->next)
		for (struct object *qp = context->objects; qp < context->objects + MAX_OBJECTS;
		     qp++)
			if (qp->kind == QP && qp->number == attached)
				deliver(context, qp, frame, length);
}

static bool is_roce(const uint8_t *frame, uint32_t length)
{
	const uint32_t type = frame[12] == 0x81 ? 16 : 12;
	const bool ipv6 = frame[type] == 0x86;
	const uint32_t udp = type + 2 + (ipv6 ? 40 : 20);

	return (frame[type] == 0x89 && frame[type + 1] == 0x15) ||
	       (length > udp + 8 && frame[type + (ipv6 ? 8 : 11)] == 17 &&
		(frame[udp + 2] << 8 | frame[udp + 3]) == 4791);
}

/* port_rcv_packets and port_xmit_packets have only the function's own RDMA traffic. */
static bool is_counted(const struct emu_device *device, const uint8_t *frame, uint32_t length)
{
	return device->infiniband ||
	       (!device->roce_off && is_roce(frame, length) &&
		(!memcmp(frame, device->address, 6) || !memcmp(frame + 6, device->address, 6)));
}

void receive(struct emu_device *device, const uint8_t *frame, uint32_t length)
{
	if (device->down || device->unplugged)
		return;
	if (device->counting && is_counted(device, frame, length))
		device->carried++;
	if (device->half_blind && !memcmp(frame + 6, device->address, 6))
		return;
	if (needs_firmware(device))
		receive_by_firmware(device, frame, length);
	for (struct context *context = device->contexts; context; context = context->next)
		for (const struct object *flow = context->objects;
		     flow < context->objects + MAX_OBJECTS; flow++) {
			struct object *queue = flow->target;

			/* On mlx5 a flow's port is only checked for range. */
			if (flow->kind != FLOW ||
			    (device->model == &mlx4_model && flow->rq.port != device->traffic_port))
				continue;
			/* mlx4 puts a RAW_PACKET QP into the port's RoCE counter. */
			if (device->counting && device->model == &mlx4_model && !device->infiniband)
				device->carried++;
			deliver(context, queue->rq.requests ? queue : queue->target->target, frame,
				length);
		}
	device->stop_next = false;
}
