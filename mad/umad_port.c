/*
 * The loop reads what has arrived into two queues, and takes SMPs and replies before SA queries.
 * ibsim's descriptors cannot be watched together with others, so there a thread does the waiting.
 */
#include "mad/umad_port.h"

#include <endian.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/loop_event.h"
#include "base/thread.h"
#include "mad/congestion.h"
#include "mad/replication.h"
#include "mad/umad_address.h"

enum {
	STOP_CHECK_MS = 100,
	/* On ibsim, waiting this long for a reply is much cheaper than being woken for it. */
	LINGER_MS = 1,
	/* ibsim wakes us for each reply. With this many due, sleep briefly to read several. */
	GATHER_FROM = 16,
	GATHER_US = 40,
	RMPP_RETRIES = 3,
	/* Past this, requests from a flooding client are dropped. Replies and SMPs never are. */
	MAX_QUEUED_BYTES = 32 << 20,
	/*
	 * Replication MADs go before SA queries, and any host can send them, so they are limited
	 * too. A manager sends far fewer at once.
	 */
	MAX_QUEUED_REPLICATION = 1024,
	/* Between batches, timers and sockets have their turn. */
	BATCH = 256,
	BATCH_US = 5000,
	/* MADs read at once: enough to reach an SMP behind a backlog of SA queries. */
	READ_AHEAD = 16 * BATCH,
};

enum agent {
	AGENT_DIRECTED,
	AGENT_LID_ROUTED,
	AGENT_SA,
	AGENT_PERFORMANCE,
	AGENT_CONGESTION,
	AGENT_REPLICATION,
	AGENTS
};

struct message {
	STAILQ_ENTRY(message) link;
	size_t length;
	uint64_t umad[]; /* libibumad's header, then the MAD */
};

STAILQ_HEAD(message_list, message);

struct channel {
	struct umad_mad_port *owner;
	int fd;
	struct event *readable;
	pthread_t waiter;
	sem_t wait_wanted;
	bool has_waiter;
	unsigned int replies_due;
};

struct umad_mad_port {
	struct mad_port port;
	struct local_port local;
	struct channel smi, gsi; /* gsi is open only where QP1 has a device of its own */
	struct {
		int fd, id;
	} agents[AGENTS];
	int issm;
	struct event *arrived;
	atomic_bool stopping;
	bool removed;

	/* A backlog of SA queries must not delay SMPs, or a late SMInfo causes a takeover. */
	struct message_list urgent, queries;
	size_t queued_bytes, queued_replication;
	/* Up to BATCH buffers for reuse, since malloc keeps only a few of one size at hand. */
	struct message_list unused;
	unsigned int unused_count;
};

static const struct timeval at_once;

static struct umad_mad_port *as_umad(struct mad_port *port)
{
	return CONTAINER_OF(port, struct umad_mad_port, port);
}

static struct message *message_create(struct umad_mad_port *port, size_t room)
{
	struct message *message = STAILQ_FIRST(&port->unused);

	if (!message || room > MAD_BYTES)
		return xmalloc(sizeof(*message) + umad_size() + room);
	STAILQ_REMOVE_HEAD(&port->unused, link);
	port->unused_count--;
	return message;
}

static void message_release(struct umad_mad_port *port, struct message *message)
{
	if (message->length > MAD_BYTES || port->unused_count == BATCH) {
		free(message);
		return;
	}
	STAILQ_INSERT_HEAD(&port->unused, message, link);
	port->unused_count++;
}

static void enqueue(struct umad_mad_port *port, struct message *message)
{
	struct mad_header header = mad_header_decode(umad_get_mad(message->umad));
	bool is_query =
		header.class == UMAD_CLASS_SUBN_ADM && !(header.method & UMAD_METHOD_RESP_MASK);
	bool was_empty = STAILQ_EMPTY(&port->urgent) && STAILQ_EMPTY(&port->queries);
	bool is_replication = header.class == REPLICATION_CLASS;
	bool is_full = is_query ?
			       port->queued_bytes + message->length > MAX_QUEUED_BYTES :
			       is_replication && port->queued_replication == MAX_QUEUED_REPLICATION;

	if (is_full) {
		free(message);
	} else if (is_query) {
		STAILQ_INSERT_TAIL(&port->queries, message, link);
		port->queued_bytes += MAX(message->length, MAD_BYTES);
	} else {
		port->queued_replication += is_replication;
		STAILQ_INSERT_TAIL(&port->urgent, message, link);
	}
	if (was_empty)
		event_active(port->arrived, 0, 0);
}

/* Returns 0, or a negative errno. */
static int read_message(struct channel *channel, int timeout_ms)
{
	/* A message that is too long stays at the head of the queue until it is read whole. */
	for (int length = MAD_BYTES;;) {
		struct message *message = message_create(channel->owner, (size_t)length);
		int room = length;
		int result = umad_recv(channel->fd, message->umad, &length, timeout_ms);

		if (result >= 0) {
			message->length = (size_t)MIN(length, room);
			memset((uint8_t *)umad_get_mad(message->umad) + message->length, 0,
			       (size_t)room - message->length);
			enqueue(channel->owner, message);
			return 0;
		}
		message->length = (size_t)room;
		message_release(channel->owner, message);
		if (result != -ENOSPC || length <= room)
			return result;
	}
}

static bool note_removal(struct umad_mad_port *port, int result)
{
	if (!result || result == -ETIMEDOUT || result == -EAGAIN || result == -EINTR)
		return false;
	port->removed = true;
	event_active(port->arrived, 0, 0);
	return true;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct channel *channel = context;
	int result = 0;

	for (unsigned int count = 0; !result && count < READ_AHEAD; count++)
		result = read_message(channel, 0);
	if (note_removal(channel->owner, result))
		event_del(channel->readable);
}

/* ibsim's read blocks, so each one follows a poll. */
static void on_simulator_readable(evutil_socket_t fd, short what, void *context)
{
	struct channel *channel = context;
	int wait_ms = channel->replies_due ? LINGER_MS : 0;
	unsigned int count = 0;

	if (channel->replies_due >= GATHER_FROM && umad_poll(channel->fd, 0))
		usleep(GATHER_US);
	for (; count < READ_AHEAD && !umad_poll(channel->fd, count ? 0 : wait_ms); count++)
		if (note_removal(channel->owner, read_message(channel, 0)))
			return;
	channel->replies_due = count ? channel->replies_due - MIN(count, channel->replies_due) : 0;
	if (count)
		event_add(channel->readable, &at_once);
	else
		sem_post(&channel->wait_wanted);
}

static void *wait_for_simulator(void *context)
{
	struct channel *channel = context;

	while (!channel->owner->stopping) {
		if (umad_poll(channel->fd, STOP_CHECK_MS) == -ETIMEDOUT)
			continue;
		event_active(channel->readable, 0, 0);
		sem_wait(&channel->wait_wanted);
	}
	return NULL;
}

static struct message *dequeue(struct umad_mad_port *port)
{
	struct message_list *list = STAILQ_EMPTY(&port->urgent) ? &port->queries : &port->urgent;
	struct message *message = STAILQ_FIRST(list);

	if (message) {
		STAILQ_REMOVE_HEAD(list, link);
		if (list == &port->queries)
			port->queued_bytes -= MAX(message->length, MAD_BYTES);
		port->queued_replication -=
			mad_header_decode(umad_get_mad(message->umad)).class == REPLICATION_CLASS;
	}
	return message;
}

static void deliver(evutil_socket_t fd, short what, void *context)
{
	struct umad_mad_port *port = context;
	const struct mad_receiver *receiver = &port->port.receiver;

	if (port->removed) {
		receiver->removed(receiver->context);
		return;
	}
	uint64_t end_us = clock_us(CLOCK_MONOTONIC) + BATCH_US;

	for (unsigned int count = 1; count <= BATCH; count++) {
		struct message *message = dequeue(port);

		if (!message)
			return;
		const uint8_t *mad = umad_get_mad(message->umad);
		struct mad_address from = umad_address_decode(umad_get_mad_addr(message->umad));
		struct mad_header header = mad_header_decode(mad);

		if (umad_status(message->umad))
			receiver->expired(receiver->context, &header);
		else
			receiver->received(receiver->context, mad, message->length, &from);
		message_release(port, message);
		if (count % 8 == 0 && clock_us(CLOCK_MONOTONIC) > end_us)
			break;
	}
	event_add(port->arrived, &at_once);
}

static enum agent agent_of(uint8_t class)
{
	switch (class) {
	case UMAD_CLASS_SUBN_DIRECTED_ROUTE:
		return AGENT_DIRECTED;
	case UMAD_CLASS_SUBN_LID_ROUTED:
		return AGENT_LID_ROUTED;
	case UMAD_CLASS_SUBN_ADM:
		return AGENT_SA;
	case UMAD_CLASS_CONG_MGMT:
		return AGENT_CONGESTION;
	case REPLICATION_CLASS:
		return AGENT_REPLICATION;
	default:
		return AGENT_PERFORMANCE;
	}
}

static int send_mad(struct mad_port *base, const uint8_t *mad, size_t length,
		    const struct mad_address *to, unsigned int timeout_ms)
{
	struct umad_mad_port *port = as_umad(base);
	enum agent agent = agent_of(mad_header_decode(mad).class);
	uint64_t usual[(sizeof(ib_user_mad_t) + MAD_BYTES) / sizeof(uint64_t)] = { 0 };
	void *umad = length > MAD_BYTES ? xcalloc(1, umad_size() + length) : usual;
	ib_mad_addr_t *wire = umad_get_mad_addr(umad);
	bool segmented = agent == AGENT_SA &&
			 mad[offsetof(struct umad_rmpp_packet, rmpp_hdr.rmpp_rtime_flags)] &
				 UMAD_RMPP_FLAG_ACTIVE;

	memcpy(umad_get_mad(umad), mad, length);
	*wire = umad_address_encode(to);
	wire->qkey = htobe32(to->qpn && !to->qkey ? UMAD_QKEY : to->qkey);
	int result = umad_send(port->agents[agent].fd, port->agents[agent].id, umad, (int)length,
			       (int)timeout_ms, segmented ? RMPP_RETRIES : 0);

	port->smi.replies_due += timeout_ms != 0;
	/* umad_send() returns -EIO whatever went wrong; errno has the cause. */
	if (result && errno)
		result = -errno;
	if (umad != usual)
		free(umad);
	return result;
}

static int advertise(struct mad_port *base)
{
	struct umad_mad_port *port = as_umad(base);
	char path[PATH_MAX];

	if (umad_get_issm_path(port->local.device, port->local.number, path, sizeof(path)))
		return -ENODEV;
	port->issm = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return port->issm < 0 ? -errno : 0;
}

static void close_channel(struct channel *channel)
{
	if (channel->has_waiter) {
		sem_post(&channel->wait_wanted);
		pthread_join(channel->waiter, NULL);
	}
	if (channel->readable)
		event_free(channel->readable);
	if (channel->fd >= 0)
		umad_close_port(channel->fd);
}

static void close_port(struct mad_port *base)
{
	struct umad_mad_port *port = as_umad(base);

	port->stopping = true;
	if (port->issm >= 0)
		close(port->issm);
	close_channel(&port->smi);
	close_channel(&port->gsi);
	for (struct message *message; (message = dequeue(port));)
		free(message);
	while (port->unused_count)
		free(message_create(port, MAD_BYTES));
	event_free(port->arrived);
	free(port);
}

static int open_channel(struct channel *channel, const char *device, uint8_t number,
			struct error *error)
{
	errno = 0;
	channel->fd = umad_open_port(device, number);
	if (channel->fd >= 0)
		return 0;
	int code = errno ? errno : -channel->fd;

	return error_set(error, -code, "cannot open %s port %u: %s%s", device, number,
			 strerror(code), code == EACCES ? " (it needs root)" : "");
}

static int register_agents(struct umad_mad_port *port, bool passive, struct error *error)
{
	static const struct {
		uint8_t class, version, rmpp_version, methods[6];
	} agents[AGENTS] = {
		[AGENT_DIRECTED] = { UMAD_CLASS_SUBN_DIRECTED_ROUTE,
				     1,
				     0,
				     { UMAD_METHOD_GET, UMAD_METHOD_SET, UMAD_METHOD_TRAP,
				       UMAD_METHOD_TRAP_REPRESS } },
		[AGENT_LID_ROUTED] = { UMAD_CLASS_SUBN_LID_ROUTED,
				       1,
				       0,
				       { UMAD_METHOD_GET, UMAD_METHOD_SET, UMAD_METHOD_TRAP,
					 UMAD_METHOD_TRAP_REPRESS } },
		[AGENT_SA] = { UMAD_CLASS_SUBN_ADM,
			       UMAD_SA_CLASS_VERSION,
			       UMAD_RMPP_VERSION,
			       { UMAD_METHOD_GET, UMAD_METHOD_SET, UMAD_SA_METHOD_GET_TABLE,
				 UMAD_SA_METHOD_GET_MULTI, UMAD_SA_METHOD_DELETE } },
		[AGENT_PERFORMANCE] = { UMAD_CLASS_PERF_MGMT, 1, 0, { 0 } },
		[AGENT_CONGESTION] = { UMAD_CLASS_CONG_MGMT, CONGESTION_CLASS_VERSION, 0, { 0 } },
		[AGENT_REPLICATION] = { REPLICATION_CLASS,
					REPLICATION_CLASS_VERSION,
					0,
					{ UMAD_METHOD_SEND } },
	};
	uint8_t oui[] = { REPLICATION_OUI >> 16, REPLICATION_OUI >> 8 & 0xff,
			  REPLICATION_OUI & 0xff };

	for (enum agent agent = 0; agent < AGENTS; agent++) {
		bool on_gsi = !mad_class_is_smp(agents[agent].class) && port->gsi.fd >= 0;
		int fd = on_gsi ? port->gsi.fd : port->smi.fd;
		long mask[16 / sizeof(long)] = { 0 };

		for (const uint8_t *method = agents[agent].methods; !passive && *method; method++)
			mask[0] |= 1L << *method;
		port->agents[agent].fd = fd;
		/* umad_register_oui() always registers version 1 of the class. */
		port->agents[agent].id =
			agent == AGENT_REPLICATION ?
				umad_register_oui(fd, REPLICATION_CLASS, 0, oui, mask) :
				umad_register(fd, agents[agent].class, agents[agent].version,
					      agents[agent].rmpp_version, mask);
		if (port->agents[agent].id < 0)
			return error_set(
				error, -EBUSY,
				"cannot register for management class 0x%02x on %s port %u "
				"(%s): is another subnet manager running on that port?",
				agents[agent].class, port->local.device, port->local.number,
				strerror(errno));
	}
	return 0;
}

static int start_reader(struct channel *channel, struct error *error)
{
	if (channel->fd < 0)
		return 0;
	if (fcntl(channel->fd, F_GETFD) >= 0) {
		channel->readable = event_new(event_get_base(channel->owner->arrived), channel->fd,
					      EV_READ | EV_PERSIST, on_readable, channel);
		return event_add(channel->readable, NULL) ?
			       error_set(error, -EIO, "cannot watch the port") :
			       0;
	}
	channel->readable = event_new(event_get_base(channel->owner->arrived), -1, 0,
				      on_simulator_readable, channel);
	sem_init(&channel->wait_wanted, 0, 0);
	int code = thread_start(&channel->waiter, wait_for_simulator, channel);

	channel->has_waiter = !code;
	return code ? error_set(error, -code, "cannot start a thread: %s", strerror(code)) : 0;
}

int umad_port_open(struct loop *loop, const struct local_port *local, bool passive,
		   struct mad_port **opened, struct error *error)
{
	struct umad_mad_port *port = xcalloc(1, sizeof(*port));

	port->port =
		(struct mad_port){ .send = send_mad, .advertise = advertise, .close = close_port };
	port->port.guid = local->guid;
	port->port.number = local->number;
	port->local = *local;
	port->smi = port->gsi = (struct channel){ .owner = port, .fd = -1 };
	port->issm = -1;
	port->arrived = event_new(loop_event_base(loop), -1, 0, deliver, port);
	STAILQ_INIT(&port->urgent);
	STAILQ_INIT(&port->queries);
	STAILQ_INIT(&port->unused);

	int result = open_channel(&port->smi, local->device, local->number, error);

	if (!result && strcmp(local->gsi_device, local->device) != 0)
		result = open_channel(&port->gsi, local->gsi_device, local->gsi_number, error);
	if (!result)
		result = register_agents(port, passive, error);
	if (!result)
		result = start_reader(&port->smi, error);
	if (!result)
		result = start_reader(&port->gsi, error);
	if (result)
		close_port(&port->port);
	else
		*opened = &port->port;
	return result;
}
