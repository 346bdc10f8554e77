/*
 * Reading: messages are fetched in batches with MSG_PEEK, and taken off the socket only once all of
 * a batch are handed out. That keeps the descriptor readable meanwhile, and after ENOSPC.
 *
 * Writing: a write that cannot fail is queued without waiting for the lab. Any other waits for the
 * lab's result, so that errors come back from the call, as the kernel's do.
 */
#include "sim/shim/device.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mad/smp.h"
#include "sim/server/abi.h"
#include "sim/server/protocol.h"
#include "sim/server/write_queue.h"

enum {
	DESCRIPTOR_LIMIT = 1 << 16,
	BATCH_BYTES = 1 << 16,
	TID_BUCKETS = 4093,
	AGENT_LIMIT = 32,
	HEADER_BYTES = sizeof(struct ib_user_mad_hdr),
	SHORTEST_MAD = offsetof(struct umad_rmpp_packet, data),
};

/* Never freed, as another thread may be inside a call; the next open of its number reuses it. */
struct shim_device {
	atomic_bool is_open;
	int fd;
	const char *folder;
	uint32_t file, port_number;
	size_t header_bytes; /* as the program sees them: fewer until P_Key indices are enabled */
	bool has_registered;
	atomic_uint agents_on[2]; /* a bit for each agent, by queue pair */
	/* Requests whose outcome has not been read, by a hash of their TIDs. */
	atomic_uint awaited[TID_BUCKETS];

	pthread_mutex_t writing, reading;
	struct write_queue *writes;
	uint8_t *buffer;
	size_t capacity, start, end;
	size_t peeked; /* how many bytes before end are still on the socket */
};

static _Atomic(struct shim_device *) devices[DESCRIPTOR_LIMIT];

struct shim_device *shim_device_find(int fd)
{
	struct shim_device *device = fd >= 0 && fd < DESCRIPTOR_LIMIT ? devices[fd] : NULL;

	return device && device->is_open ? device : NULL;
}

void shim_device_forget(int fd)
{
	struct shim_device *device = shim_device_find(fd);

	if (device)
		device->is_open = false;
}

static int adopt(int fd, const char *folder, const struct lab_answer *answer)
{
	if (fd >= DESCRIPTOR_LIMIT)
		return -EMFILE;

	struct shim_device *device = devices[fd] ? devices[fd] : calloc(1, sizeof(*device));

	if (!device)
		return -ENOMEM;
	devices[fd] = device;

	struct write_queue *writes = write_queue_map(folder, (uint32_t)answer->result, false);

	if (!writes)
		return -errno;
	write_queue_unmap(device->writes);
	free(device->buffer);
	*device = (struct shim_device){
		.is_open = true,
		.fd = fd,
		.folder = folder,
		.file = (uint32_t)answer->result,
		.port_number = answer->port_number,
		.header_bytes = sizeof(struct ib_user_mad_hdr_old),
		.writing = PTHREAD_MUTEX_INITIALIZER,
		.reading = PTHREAD_MUTEX_INITIALIZER,
		.writes = writes,
	};
	return 0;
}

int shim_device_open(const char *folder, unsigned int port, unsigned int minor, bool is_issm,
		     int flags)
{
	struct lab_open request = { port, minor, is_issm, !(flags & O_NONBLOCK) };
	struct lab_frame frame = { .kind = FRAME_OPEN, .length = sizeof(request) };
	struct lab_answer answer;
	int fd = protocol_call(folder, &frame, &request, &answer);

	if (fd < 0)
		return fd;

	int result = answer.result < 0 || is_issm ? answer.result : adopt(fd, folder, &answer);

	if (result < 0) {
		syscall(SYS_close, fd);
		return result;
	}
	fcntl(fd, F_SETFL, flags & O_NONBLOCK);
	fcntl(fd, F_SETFD, flags & O_CLOEXEC ? FD_CLOEXEC : 0);
	return fd;
}

static int call(const struct shim_device *device, enum lab_frame_kind kind, const void *payload,
		size_t length)
{
	struct lab_frame frame = { kind, device->file, (uint32_t)length };
	struct lab_answer answer;
	int fd = protocol_call(device->folder, &frame, payload, &answer);

	if (fd < 0)
		return -EIO;
	syscall(SYS_close, fd);
	return answer.result;
}

static atomic_uint *bucket_of(struct shim_device *device, const uint8_t *mad)
{
	return &device->awaited[(uint32_t)mad_header_decode(mad).tid % TID_BUCKETS];
}

/* The length of the first message if all of it is in the buffer, else 0. */
static size_t whole_message(const struct shim_device *device)
{
	struct ib_user_mad_hdr header;

	if (device->end - device->start < sizeof(header))
		return 0;
	memcpy(&header, device->buffer + device->start, sizeof(header));
	return header.length <= device->end - device->start ? header.length : 0;
}

static int take_off_socket(struct shim_device *device)
{
	size_t length = device->peeked;

	device->peeked = 0;
	return length ?
		       protocol_receive(device->fd, device->buffer + device->end - length, length) :
		       0;
}

static int make_room(struct shim_device *device)
{
	device->end -= device->start;
	if (device->start)
		memmove(device->buffer, device->buffer + device->start, device->end);
	device->start = 0;
	if (device->capacity - device->end >= BATCH_BYTES / 2)
		return 0;

	size_t capacity = 2 * device->end + BATCH_BYTES;
	uint8_t *buffer = realloc(device->buffer, capacity);

	if (!buffer)
		return -ENOMEM;
	device->buffer = buffer;
	device->capacity = capacity;
	return 0;
}

/* Once a message has begun, the rest is waited for. */
static int fetch_message(struct shim_device *device)
{
	while (!whole_message(device)) {
		int result = take_off_socket(device);

		if (result || (result = make_room(device)))
			return result;

		long length = syscall(SYS_recvfrom, device->fd, device->buffer + device->end,
				      device->capacity - device->end, MSG_PEEK | MSG_DONTWAIT, NULL,
				      NULL);

		if (length > 0) {
			device->peeked = (size_t)length;
			device->end += device->peeked;
		} else if (!length || errno != EAGAIN) {
			return -EIO;
		} else if (!device->end) {
			return -EAGAIN;
		} else {
			protocol_wait(device->fd, POLLIN);
		}
	}
	return 0;
}

static ssize_t hand_out(struct shim_device *device, uint8_t *buffer, size_t size)
{
	const uint8_t *mad = device->buffer + device->start + HEADER_BYTES;
	size_t mad_bytes = whole_message(device) - HEADER_BYTES;
	size_t length = device->header_bytes + mad_bytes;
	struct ib_user_mad_hdr header;

	if (size < device->header_bytes + MIN(mad_bytes, MAD_BYTES))
		return -EINVAL;
	memcpy(&header, mad - HEADER_BYTES, sizeof(header));
	header.length = (uint32_t)length;
	memcpy(buffer, &header, device->header_bytes);
	memcpy(buffer + device->header_bytes, mad, size < length ? MAD_BYTES : mad_bytes);
	if (size < length)
		return -ENOSPC;
	/* A reply, or a request that timed out, ends a wait. A response that timed out had none. */
	if (mad_is_answer(mad) != (header.status != 0))
		--*bucket_of(device, mad);
	device->start += HEADER_BYTES + mad_bytes;
	if (device->start == device->end)
		take_off_socket(device);
	return (ssize_t)length;
}

ssize_t shim_device_read(struct shim_device *device, void *buffer, size_t size)
{
	for (;;) {
		struct pollfd readable = { .fd = device->fd, .events = POLLIN };

		pthread_mutex_lock(&device->reading);

		ssize_t result = fetch_message(device);

		if (!result)
			result = hand_out(device, buffer, size);
		pthread_mutex_unlock(&device->reading);
		if (result != -EAGAIN || fcntl(device->fd, F_GETFL) & O_NONBLOCK)
			return result;
		if (ppoll(&readable, 1, NULL, NULL) < 0)
			return -errno;
	}
}

bool shim_device_has_message(struct shim_device *device)
{
	if (pthread_mutex_trylock(&device->reading))
		return false;

	bool has_message = whole_message(device);

	pthread_mutex_unlock(&device->reading);
	return has_message;
}

static bool is_plain_directed_request(const struct shim_device *device, const uint8_t *mad)
{
	unsigned int hops = mad[SMP_HOP_COUNT_AT];

	return !(mad_header_decode(mad).status & UMAD_SMP_DIRECTION) && !mad[SMP_HOP_POINTER_AT] &&
	       hops <= SMP_MAX_HOPS &&
	       (!hops || !device->port_number ||
		mad[SMP_INITIAL_PATH_AT + 1] == device->port_number);
}

static bool cannot_fail(struct shim_device *device, uint32_t agent, const uint8_t *mad,
			size_t length)
{
	uint8_t class = mad_header_decode(mad).class;

	if (length > MAD_BYTES || agent >= AGENT_LIMIT ||
	    !(device->agents_on[!mad_class_is_smp(class)] >> agent & 1))
		return false;
	if (class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	    (length < MAD_BYTES || !is_plain_directed_request(device, mad)))
		return false;
	return length >= SMP_DATA_AT && (mad_is_answer(mad) || !*bucket_of(device, mad));
}

static int write_and_wait(struct shim_device *device, const struct ib_user_mad_hdr *header,
			  const uint8_t *mad, size_t length)
{
	uint8_t *payload =
		length <= LAB_FRAME_MAX_BYTES - HEADER_BYTES ? malloc(HEADER_BYTES + length) : NULL;

	if (!payload)
		return -ENOMEM;
	memcpy(payload, header, HEADER_BYTES);
	memcpy(payload + HEADER_BYTES, mad, length);

	int result = call(device, FRAME_WRITE, payload, HEADER_BYTES + length);

	free(payload);
	return result;
}

static int write_without_waiting(struct shim_device *device, const struct ib_user_mad_hdr *header,
				 const uint8_t *mad, size_t length)
{
	_Static_assert(HEADER_BYTES + MAD_BYTES <= WRITE_QUEUE_MAX_BYTES, "a MAD fits the queue");
	enum write_queue_result result =
		write_queue_add(device->writes, header, HEADER_BYTES, mad, length);

	if (result == WRITE_QUEUE_FULL)
		return write_and_wait(device, header, mad, length);
	return result == WRITE_QUEUED ? 0 : protocol_send(device->fd, "", 1);
}

ssize_t shim_device_write(struct shim_device *device, const void *buffer, size_t size)
{
	struct ib_user_mad_hdr header = { 0 };

	if (size < device->header_bytes + SHORTEST_MAD)
		return -EINVAL;
	memcpy(&header, buffer, device->header_bytes);

	const uint8_t *mad = (const uint8_t *)buffer + device->header_bytes;
	size_t length = size - device->header_bytes;
	unsigned int awaits = header.timeout_ms && !mad_is_answer(mad);

	pthread_mutex_lock(&device->writing);

	bool is_safe = cannot_fail(device, header.id, mad, length);

	*bucket_of(device, mad) += awaits;

	int result = is_safe ? write_without_waiting(device, &header, mad, length) :
			       write_and_wait(device, &header, mad, length);

	if (result)
		*bucket_of(device, mad) -= awaits;
	pthread_mutex_unlock(&device->writing);
	return result ? result : (ssize_t)size;
}

static int register_agent(struct shim_device *device, const struct ib_user_mad_reg_req2 *request,
			  uint32_t *id)
{
	int agent = call(device, FRAME_REGISTER, request, sizeof(*request));

	if (agent < 0)
		return agent;
	device->agents_on[request->qpn] |= 1U << agent;
	device->has_registered = true;
	*id = (uint32_t)agent;
	return 0;
}

static int register_old_style(struct shim_device *device, struct ib_user_mad_reg_req *old)
{
	enum { LONG_BITS = 8 * sizeof(long) };
	struct ib_user_mad_reg_req2 request = {
		.qpn = old->qpn,
		.mgmt_class = old->mgmt_class,
		.mgmt_class_version = old->mgmt_class_version,
		.oui = (uint32_t)old->oui[0] << 16 | wire_get16(old->oui + 1),
		.rmpp_version = old->rmpp_version,
	};

	for (unsigned int i = 0; i < IB_USER_MAD_LONGS_PER_METHOD_MASK; i++)
		request.method_mask[i * LONG_BITS / 64] |= (uint64_t)old->method_mask[i]
							   << i * LONG_BITS % 64;
	return register_agent(device, &request, &old->id);
}

static int register_new_style(struct shim_device *device, struct ib_user_mad_reg_req2 *request)
{
	/* RMPP in user space is not offered. The kernel answers with the flags that it has. */
	if (request->flags) {
		request->flags = 0;
		return -EINVAL;
	}
	if (!device->has_registered)
		device->header_bytes = HEADER_BYTES;
	return register_agent(device, request, &request->id);
}

static int unregister_agent(struct shim_device *device, const uint32_t *agent)
{
	int result = call(device, FRAME_UNREGISTER, agent, sizeof(*agent));

	for (unsigned int qpn = 0; !result && qpn < 2; qpn++)
		device->agents_on[qpn] &= ~(1U << *agent);
	return result;
}

int shim_device_ioctl(struct shim_device *device, unsigned long request, void *argument)
{
	switch ((uint32_t)request) {
	case IB_USER_MAD_REGISTER_AGENT:
		return register_old_style(device, argument);
	case IB_USER_MAD_REGISTER_AGENT2:
		return register_new_style(device, argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return unregister_agent(device, argument);
	case IB_USER_MAD_ENABLE_PKEY:
		if (device->has_registered)
			return -EINVAL;
		device->header_bytes = HEADER_BYTES;
		return 0;
	default:
		return -ENOTTY;
	}
}
