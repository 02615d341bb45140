// SPDX-License-Identifier: BSD-3-Clause
#include "host/netlink.h"

#include <errno.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "base/message.h"

/* Dumps what a command lists, for one device or (with no index) for all. Returns libnl's error. */
static int dump(int command, const uint32_t *index, nl_recvmsg_msg_cb_t handle, void *user)
{
	struct nl_sock *socket = nl_socket_alloc();
	struct nl_msg *request =
		nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP);
	int error = socket && request ? nl_connect(socket, NETLINK_RDMA) : -NLE_NOMEM;

	if (!error && index)
		error = nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, *index);
	if (!error)
		error = nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, handle, user);
	if (!error) {
		nl_socket_disable_auto_ack(socket);
		error = nl_send_auto(socket, request);
	}
	if (error >= 0)
		error = nl_recvmsgs_default(socket);
	nlmsg_free(request);
	nl_socket_free(socket);
	return error;
}

static struct nlattr *attribute(struct nl_msg *answer, int type)
{
	return nlmsg_find_attr(nlmsg_hdr(answer), 0, type);
}

struct search {
	const struct port *port;
	struct netlink_port *found;
	bool seen;
};

static int match(struct nl_msg *answer, void *user)
{
	struct search *search = user;
	const struct nlattr *name = attribute(answer, RDMA_NLDEV_ATTR_DEV_NAME);
	const struct nlattr *index = attribute(answer, RDMA_NLDEV_ATTR_DEV_INDEX);
	const struct nlattr *ifindex = attribute(answer, RDMA_NLDEV_ATTR_NDEV_INDEX);

	if (name && index && !nla_strcmp(name, search->port->device)) {
		*search->found = (struct netlink_port){ nla_get_u32(index),
							ifindex ? nla_get_u32(ifindex) : 0 };
		search->seen = true;
	}
	return NL_OK;
}

int netlink_find_port(const struct port *port, struct netlink_port *found,
		      struct sniffer_message *message)
{
	struct search search = { port, found, false };
	int error = dump(RDMA_NLDEV_CMD_GET, NULL, match, &search);

	if (!error && search.seen)
		error = dump(RDMA_NLDEV_CMD_PORT_GET, &found->index, match, &search);
	if (!error && search.seen)
		return 0;
	if (error && fail_if_exhausted(error == -NLE_NOMEM ? ENOMEM : errno, message))
		return -1;
	return fail(
		message,
		"%s: the kernel's RDMA netlink does not answer for it (%s); check rdma link show",
		port->name, error ? nl_geterror(error) : "no such device");
}

struct visitor {
	netlink_visit *visit;
	void *user;
};

static int visit_connections(struct nl_msg *answer, void *user)
{
	const struct visitor *visitor = user;
	const struct nlattr *table = attribute(answer, RDMA_NLDEV_ATTR_RES_CM_ID);
	int left = table ? nla_len(table) : 0;

	for (struct nlattr *entry = table ? nla_data(table) : NULL; nla_ok(entry, left);
	     entry = nla_next(entry, &left)) {
		struct sockaddr_storage own = { 0 }, peer = { 0 };

		nla_memcpy(&own,
			   nla_find(nla_data(entry), nla_len(entry), RDMA_NLDEV_ATTR_RES_SRC_ADDR),
			   sizeof(own));
		nla_memcpy(&peer,
			   nla_find(nla_data(entry), nla_len(entry), RDMA_NLDEV_ATTR_RES_DST_ADDR),
			   sizeof(peer));
		visitor->visit(&own, &peer, visitor->user);
	}
	return NL_OK;
}

int netlink_each_connection(uint32_t index, netlink_visit *visit, void *user)
{
	return dump(RDMA_NLDEV_CMD_RES_CM_ID_GET, &index, visit_connections,
		    &(struct visitor){ visit, user })
		       ? -1
		       : 0;
}
