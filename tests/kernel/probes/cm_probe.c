/*
 * Uses the kernel's rdma_cm through its raw ABI, since librdmacm needs a verbs provider. No queue
 * pair is made.
 *
 *	cm_probe listen ADDRESS | connect ADDRESS | join SOURCE GROUP
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The kernel's enum rdma_cm_event_type, which its ABI header lacks. */
enum event {
	ADDRESS_RESOLVED = 0,
	ROUTE_RESOLVED = 2,
	CONNECT_REQUEST = 4,
	CONNECT_RESPONSE = 5,
	ESTABLISHED = 9,
	MULTICAST_JOINED = 12,
};

enum { SERVICE_PORT = 7471, TIMEOUT_MS = 10000, PATIENCE_SECONDS = 120 };

static const struct rdma_ucm_conn_param connection = { .qp_num = 0x1234,
						       .valid = 1,
						       .retry_count = 3 };

#define COMMAND(fd, name, response_bytes, type, ...)                                             \
	command(fd, RDMA_USER_CM_CMD_##name, &(struct type){ __VA_ARGS__ }, sizeof(struct type), \
		response_bytes)

static void command(int fd, uint32_t code, const void *body, uint16_t bytes,
		    uint16_t response_bytes)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[1024];
	} message = { .header = { code, bytes, response_bytes } };

	memcpy(message.body, body, bytes);
	if (write(fd, &message, sizeof(message.header) + bytes) < 0)
		err(1, "command %u", code);
}

static struct rdma_ucm_event_resp expect(int fd, enum event wanted)
{
	struct rdma_ucm_event_resp event = { 0 };

	COMMAND(fd, GET_EVENT, sizeof(event), rdma_ucm_get_event, .response = (uintptr_t)&event);
	if (event.event != wanted)
		errx(1, "event %u with status %d instead of %u", event.event, (int)event.status,
		     wanted);
	return event;
}

/* The ABI has room for IPv6 in every address. */
static struct sockaddr_in6 address(const char *text, uint16_t port)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct sockaddr_in6 room = { 0 };

	if (inet_pton(AF_INET, text, &v4.sin_addr) != 1)
		errx(2, "%s is no IPv4 address", text);
	memcpy(&room, &v4, sizeof(v4));
	return room;
}

static uint32_t create_id(int fd, uint16_t port_space)
{
	struct rdma_ucm_create_id_resp made = { 0 };

	/* Without a uid, the kernel reports no events. */
	COMMAND(fd, CREATE_ID, sizeof(made), rdma_ucm_create_id, .uid = 1,
		.response = (uintptr_t)&made, .ps = port_space);
	return made.id;
}

static void join(int fd, const char *source, const char *group)
{
	uint32_t id = create_id(fd, RDMA_PS_UDP);
	struct rdma_ucm_create_id_resp joined;

	COMMAND(fd, BIND_IP, 0, rdma_ucm_bind_ip, .addr = address(source, 0), .id = id);
	COMMAND(fd, JOIN_IP_MCAST, sizeof(joined), rdma_ucm_join_ip_mcast,
		.response = (uintptr_t)&joined, .addr = address(group, 0), .id = id);
	printf("joined MLID %#x\n", expect(fd, MULTICAST_JOINED).param.ud.ah_attr.dlid);
}

static void accept_one(int fd, const char *own)
{
	uint32_t id = create_id(fd, RDMA_PS_TCP);

	COMMAND(fd, BIND_IP, 0, rdma_ucm_bind_ip, .addr = address(own, SERVICE_PORT), .id = id);
	COMMAND(fd, LISTEN, 0, rdma_ucm_listen, .id = id, .backlog = 1);
	puts("listening");
	id = expect(fd, CONNECT_REQUEST).id;
	COMMAND(fd, ACCEPT, 0, rdma_ucm_accept, .uid = 2, .conn_param = connection, .id = id);
	expect(fd, ESTABLISHED);
	puts("established");
}

static void connect_to(int fd, const char *peer)
{
	uint32_t id = create_id(fd, RDMA_PS_TCP);

	COMMAND(fd, RESOLVE_IP, 0, rdma_ucm_resolve_ip, .dst_addr = address(peer, SERVICE_PORT),
		.id = id, .timeout_ms = TIMEOUT_MS);
	expect(fd, ADDRESS_RESOLVED);
	COMMAND(fd, RESOLVE_ROUTE, 0, rdma_ucm_resolve_route, .id = id, .timeout_ms = TIMEOUT_MS);
	expect(fd, ROUTE_RESOLVED);
	COMMAND(fd, CONNECT, 0, rdma_ucm_connect, .conn_param = connection, .id = id);
	expect(fd, CONNECT_RESPONSE);
	COMMAND(fd, ACCEPT, 0, rdma_ucm_accept, .id = id);
	puts("connected");
}

int main(int argc, char **argv)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR);

	if (fd < 0)
		err(2, "/dev/infiniband/rdma_cm");
	alarm(PATIENCE_SECONDS);
	setlinebuf(stdout);
	if (argc == 3 && !strcmp(argv[1], "listen"))
		accept_one(fd, argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "connect"))
		connect_to(fd, argv[2]);
	else if (argc == 4 && !strcmp(argv[1], "join"))
		join(fd, argv[2], argv[3]);
	else
		errx(2, "usage: cm_probe listen ADDRESS | connect ADDRESS | join SOURCE GROUP");
	return 0;
}
