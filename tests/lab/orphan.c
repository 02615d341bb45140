// SPDX-License-Identifier: BSD-3-Clause
/*
 * orphan: sends one WRITE from rxe0 to a QP that 10.0.0.2 does not have. The thread that
 * made its QP and protection domain has exited by then. Prints its pid and the QP's number.
 */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ABSENT_QP 0x777
#define IPV4_GID_INDEX 1

static void require(int succeeded, const char *what)
{
	if (succeeded)
		return;
	perror(what);
	exit(EXIT_FAILURE);
}

static void *create_qp(void *context)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 4, NULL, NULL, 0);

	require(pd && cq, "allocating");
	return ibv_create_qp(pd, &(struct ibv_qp_init_attr){ .send_cq = cq,
							     .recv_cq = cq,
							     .cap = { 1, 1, 1, 1, 0 },
							     .qp_type = IBV_QPT_RC });
}

/* It never times out, so it never retransmits. */
static void connect_qp(struct ibv_qp *qp)
{
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = ABSENT_QP,
		.ah_attr = { .grh = { .dgid.raw = { [10] = 0xff, 0xff, 10, 0, 0, 2 },
				      .sgid_index = IPV4_GID_INDEX,
				      .hop_limit = 64 },
			     .is_global = 1,
			     .port_num = 1 },
	};

	require(!ibv_modify_qp(qp, &attributes,
			       IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				       IBV_QP_ACCESS_FLAGS),
		"INIT");
	attributes.qp_state = IBV_QPS_RTR;
	require(!ibv_modify_qp(qp, &attributes,
			       IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				       IBV_QP_MIN_RNR_TIMER),
		"RTR");
	attributes.qp_state = IBV_QPS_RTS;
	require(!ibv_modify_qp(qp, &attributes,
			       IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC),
		"RTS");
}

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL), **device = devices;
	struct ibv_send_wr request = { .opcode = IBV_WR_RDMA_WRITE }, *refused;
	struct ibv_context *context;
	pthread_t thread;
	void *qp;

	require(devices && *devices, "listing");
	while (device[1] && strcmp(ibv_get_device_name(*device), "rxe0") != 0)
		device++;
	context = ibv_open_device(*device);
	require(context && !pthread_create(&thread, NULL, create_qp, context) &&
			!pthread_join(thread, &qp) && qp,
		"creating");
	connect_qp(qp);
	printf("%d %#x\n", getpid(), ((struct ibv_qp *)qp)->qp_num);
	fflush(stdout);
	require(!ibv_post_send(qp, &request, &refused), "sending");
	sleep(3);
	ibv_free_device_list(devices);
	return EXIT_SUCCESS;
}
