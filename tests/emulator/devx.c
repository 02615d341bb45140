// SPDX-License-Identifier: BSD-3-Clause
/* Firmware commands from user space, after the kernel's hw/mlx5/devx.c and mlx5_ifc.h. */
#include <errno.h>

#include "device.h"

enum opcode {
	QUERY_HCA_CAP = 0x100,
	QUERY_QP = 0x50b,
	ALLOC_Q_COUNTER = 0x771,
	QUERY_Q_COUNTER = 0x773,
	MODIFY_RQ = 0x909,
	QUERY_RQ = 0x90b,
};

/* A field's first bit, counted from the start of its command or answer, and its width. */
#define OPCODE 0, 16
#define STATUS 0, 8
#define OP_MOD 0x30, 16
#define QUEUE_NUMBER 0x48, 24
#define CAP_MODIFY_RQ_COUNTER_SET_ID 0x204, 1
#define CAP_SQ_TS_FORMAT 0x4c0, 2
#define CAP_RQ_TS_FORMAT 0x4c2, 2
#define ROCE_CAP_QP_TS_FORMAT 0x9e, 2
#define ALLOCATED_SET 0x58, 8
#define QUERIED_SET 0xf8, 8
#define CLEAR 0xc0, 1
#define OUT_OF_BUFFER 0x180, 32
#define RQ_STATE_NOW 0x40, 4
#define MODIFY_BITMASK_LOW 0xa0, 32
#define RQC_STATE 0x108, 4
#define RQC_TS_FORMAT 0x11a, 2
#define RQC_COUNTER_SET_ID 0x160, 8
#define QPC_TS_FORMAT 0x118, 2

#define GENERAL_CAPS_NOW 1
#define ROCE_CAPS_NOW (4 << 1 | 1)
#define MODIFY_COUNTER_SET_ID 8

enum {
	STATUS_BAD_PARAMETER = 3,
	STATUS_EXCEEDS_LIMIT = 8,
	STATUS_BAD_STATE = 9,
};

static const uint8_t rq_states[] = { [RESET] = 0, [INIT] = 1, [READY] = 1, [FAILED] = 3 };

static uint32_t get(const uint8_t *bytes, uint32_t first, uint32_t width)
{
	uint32_t value = 0;

	for (uint32_t bit = first; bit < first + width; bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1U);
	return value;
}

static void set(uint8_t *bytes, uint32_t first, uint32_t width, uint32_t value)
{
	for (uint32_t bit = first + width; bit-- > first; value >>= 1)
		bytes[bit / 8] |= (uint8_t)((value & 1) << (7 - bit % 8));
}

static int refuse(uint8_t *out, uint8_t status)
{
	set(out, STATUS, status);
	return EREMOTEIO;
}

/* As devx_get_uid(). */
static int admit(const struct context *context, const char *command)
{
	context->device->census.devx_commands++;
	return context->devx ? uverbs_admit(context, command) : EINVAL;
}

/* Any context may ask this, and libmlx5 does so at each open. */
int devx_general(const struct context *context, const uint8_t *in, uint8_t *out)
{
	const struct emu_device *device = context->device;

	REQUIRE(get(in, OPCODE) == QUERY_HCA_CAP, "command 0x%x is not emulated", get(in, OPCODE));
	if (get(in, OP_MOD) == GENERAL_CAPS_NOW) {
		set(out, CAP_MODIFY_RQ_COUNTER_SET_ID, !device_word(device, "fixed-counter"));
		set(out, CAP_SQ_TS_FORMAT, device->stamps);
		set(out, CAP_RQ_TS_FORMAT, device->stamps);
	} else if (get(in, OP_MOD) == ROCE_CAPS_NOW) {
		set(out, ROCE_CAP_QP_TS_FORMAT, device->stamps);
	}
	return uverbs_admit(context, "query_hca_cap");
}

int devx_create(struct context *context, const uint8_t *in, uint8_t *out, uint64_t *handle)
{
	struct emu_device *device = context->device;
	const int error = admit(context, "alloc_q_counter");
	uint32_t id = FIRST_FREE_SET;
	struct object *counter;

	REQUIRE(get(in, OPCODE) == ALLOC_Q_COUNTER, "command 0x%x is not emulated",
		get(in, OPCODE));
	if (error)
		return error;
	while (id < COUNTER_SETS && device->set_taken[id])
		id++;
	if (id == COUNTER_SETS || device_word(device, "no-counter-sets"))
		return refuse(out, STATUS_EXCEEDS_LIMIT);
	counter = object_add(context, COUNTER);
	counter->number = id;
	device->set_taken[id] = true;
	/* No source says that a new set starts from 0. */
	device->out_of_buffer[id] = (uint32_t)device_number(device, "drops", 0);
	set(out, ALLOCATED_SET, id);
	*handle = object_handle(context, counter);
	return 0;
}

int devx_destroy(struct context *context, uint32_t handle)
{
	struct object *counter = object_get(context, handle, COUNTER);
	const int error = admit(context, "dealloc_q_counter");

	if (error)
		return error;
	for (const struct object *queue = context->objects; queue < context->objects + MAX_OBJECTS;
	     queue++)
		REQUIRE((queue->kind != QP && queue->kind != WQ) ||
				queue->rq.counter_set != counter->number,
			"a counter set is freed under a queue");
	object_remove(context, counter);
	return 0;
}

/* As devx_is_valid_obj_id(): the command must name the object of the handle. */
static struct receive_queue *queue_of(struct context *context, uint32_t handle, const uint8_t *in)
{
	struct object *queue = &context->objects[handle % MAX_OBJECTS];
	const bool is_rq = !context->device->infiniband;

	if ((queue->kind != QP && queue->kind != WQ) || !queue->rq.requests ||
	    queue->number != get(in, QUEUE_NUMBER) || is_rq == (get(in, OPCODE) == QUERY_QP))
		return NULL;
	return &queue->rq;
}

int devx_modify(struct context *context, uint32_t handle, const uint8_t *in, uint8_t *out)
{
	const struct emu_device *device = context->device;
	struct receive_queue *rq = queue_of(context, handle, in);
	const int error = admit(context, "modify_rq");

	REQUIRE(get(in, OPCODE) == MODIFY_RQ &&
			get(in, MODIFY_BITMASK_LOW) == MODIFY_COUNTER_SET_ID &&
			get(in, RQC_STATE) == rq_states[READY],
		"DEVX changes more than the counter set, behind the kernel's back");
	if (error || !rq)
		return error ? error : EINVAL;
	if (get(in, RQ_STATE_NOW) != rq_states[rq->state])
		return refuse(out, STATUS_BAD_STATE);
	if (!device->set_taken[get(in, RQC_COUNTER_SET_ID)])
		return refuse(out, STATUS_BAD_PARAMETER);
	if (!device_word(device, "fixed-counter") && !device_word(device, "deaf"))
		rq->counter_set = (uint8_t)get(in, RQC_COUNTER_SET_ID);
	return 0;
}

static int query_counter(struct context *context, uint32_t handle, const uint8_t *in, uint8_t *out)
{
	const struct object *counter = object_get(context, handle, COUNTER);

	REQUIRE(!get(in, CLEAR), "a counter that is cleared loses what another thread reads");
	if (counter->number != get(in, QUERIED_SET))
		return EINVAL;
	set(out, OUT_OF_BUFFER, context->device->out_of_buffer[counter->number]);
	return 0;
}

int devx_query(struct context *context, uint32_t handle, const uint8_t *in, uint8_t *out)
{
	const uint32_t opcode = get(in, OPCODE);
	const int error =
		admit(context, opcode == QUERY_Q_COUNTER ? "query_q_counter" : "query_rq");
	const struct receive_queue *rq;

	if (error)
		return error;
	if (opcode == QUERY_Q_COUNTER)
		return query_counter(context, handle, in, out);
	REQUIRE(opcode == QUERY_RQ || opcode == QUERY_QP, "command 0x%x is not emulated", opcode);
	rq = queue_of(context, handle, in);
	if (!rq)
		return EINVAL;
	if (opcode == QUERY_QP) {
		set(out, QPC_TS_FORMAT, rq->stamps);
		return 0;
	}
	set(out, RQC_STATE, rq_states[rq->state]);
	set(out, RQC_TS_FORMAT, rq->stamps);
	set(out, RQC_COUNTER_SET_ID, rq->counter_set);
	return 0;
}
