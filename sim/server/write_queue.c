#include "sim/server/write_queue.h"

#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SLOTS = 256, CACHE_LINE_BYTES = 64 };

struct write_slot {
	uint32_t length;
	uint8_t bytes[WRITE_QUEUE_MAX_BYTES];
};

struct write_queue {
	alignas(CACHE_LINE_BYTES) atomic_uint added;
	alignas(CACHE_LINE_BYTES) atomic_uint taken;
	atomic_bool lab_is_awake;
	struct write_slot slots[SLOTS];
};

struct queue_path {
	char text[PATH_MAX];
};

static struct queue_path path_of(const char *folder, uint32_t file)
{
	struct queue_path path;

	snprintf(path.text, sizeof(path.text), "%s/writes-%u", folder, file);
	return path;
}

/* It opens and closes by system calls, since the shim stands in for those functions. */
struct write_queue *write_queue_map(const char *folder, uint32_t file, bool creates)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, path_of(folder, file).text,
			      O_RDWR | O_CLOEXEC | (creates ? O_CREAT | O_EXCL : 0), 0600);
	void *queue = MAP_FAILED;

	if (fd < 0)
		return NULL;
	/* Whoever may enter the lab's folder may use its devices. */
	if (!creates || (!fchmod(fd, 0666) && !posix_fallocate(fd, 0, sizeof(struct write_queue))))
		queue = mmap(NULL, sizeof(struct write_queue), PROT_READ | PROT_WRITE, MAP_SHARED,
			     fd, 0);
	syscall(SYS_close, fd);
	return queue == MAP_FAILED ? NULL : queue;
}

void write_queue_unmap(struct write_queue *queue)
{
	if (queue)
		munmap(queue, sizeof(*queue));
}

void write_queue_remove_file(const char *folder, uint32_t file)
{
	unlink(path_of(folder, file).text);
}

enum write_queue_result write_queue_add(struct write_queue *queue, const void *header,
					size_t header_bytes, const void *mad, size_t mad_bytes)
{
	unsigned int added = queue->added;
	struct write_slot *slot = &queue->slots[added % SLOTS];

	if (added - queue->taken >= SLOTS)
		return WRITE_QUEUE_FULL;
	slot->length = (uint32_t)(header_bytes + mad_bytes);
	memcpy(slot->bytes, header, header_bytes);
	memcpy(slot->bytes + header_bytes, mad, mad_bytes);
	queue->added = added + 1;
	return atomic_exchange(&queue->lab_is_awake, true) ? WRITE_QUEUED :
							     WRITE_QUEUED_FOR_SLEEPING_LAB;
}

size_t write_queue_take(struct write_queue *queue, uint8_t bytes[WRITE_QUEUE_MAX_BYTES])
{
	unsigned int taken = queue->taken;

	if (taken == queue->added) {
		/* A write that comes after this wakes the lab, and one before it is seen below. */
		queue->lab_is_awake = false;
		if (taken == queue->added)
			return 0;
	}

	const struct write_slot *slot = &queue->slots[taken % SLOTS];
	/* Read once, since the program may write anything here at any time. */
	size_t length = *(const volatile uint32_t *)&slot->length;

	length = MIN(length, WRITE_QUEUE_MAX_BYTES);
	memcpy(bytes, slot->bytes, length);
	queue->taken = taken + 1;
	return length;
}
