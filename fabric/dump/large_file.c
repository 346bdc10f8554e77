#include "fabric/dump/large_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
	/* Direct writes need aligned memory and sizes, which whole huge pages are. */
	BUFFER_BYTES = 4 << 20,
	CACHED_BUFFERS = 16,
	/* The disk's speed is judged after so many direct writes. */
	TRIAL_BUFFERS = 8,
	SLOWEST_BYTES_A_SECOND = 300 << 20,
};

struct large_file {
	int fd;
	char *buffer;
	size_t length;
	uint64_t buffers_written;
	bool is_regular, is_direct;
	double direct_seconds;
};

/* Some file systems refuse direct writes here, and others at the first write. */
static void set_direct(struct large_file *file, bool is_direct)
{
	file->is_direct = !fcntl(file->fd, F_SETFL, is_direct ? O_DIRECT : 0) && is_direct;
}

static bool write_buffer(struct large_file *file)
{
	for (size_t done = 0; done < file->length;) {
		ssize_t count = write(file->fd, file->buffer + done, file->length - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno == EINVAL && file->is_direct)
			set_direct(file, false);
		else if (errno != EINTR)
			return false;
	}
	file->length = 0;
	return true;
}

static bool write_full_buffer(struct large_file *file)
{
	double start = clock_seconds();

	if (file->buffers_written++ == CACHED_BUFFERS && file->is_regular)
		set_direct(file, true);
	if (!write_buffer(file))
		return false;
	if (file->is_direct) {
		uint64_t buffers = MAX(file->buffers_written - CACHED_BUFFERS, TRIAL_BUFFERS);

		file->direct_seconds += clock_seconds() - start;
		if (file->direct_seconds * SLOWEST_BYTES_A_SECOND >
		    (double)(buffers * BUFFER_BYTES))
			set_direct(file, false);
	}
	return true;
}

static ssize_t take_bytes(void *cookie, const char *bytes, size_t count)
{
	struct large_file *file = cookie;

	for (size_t done = 0; done < count;) {
		size_t part = MIN(count - done, BUFFER_BYTES - file->length);

		memcpy(file->buffer + file->length, bytes + done, part);
		file->length += part;
		done += part;
		if (file->length == BUFFER_BYTES && !write_full_buffer(file)) {
			file->length = 0;
			return 0;
		}
	}
	return (ssize_t)count;
}

static int close_file(void *cookie)
{
	struct large_file *file = cookie;

	if (file->is_direct)
		set_direct(file, false);

	bool is_whole = write_buffer(file);

	is_whole &= !close(file->fd);
	free(file->buffer);
	free(file);
	return is_whole ? 0 : EOF;
}

FILE *large_file_create(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	struct stat status;

	if (fd < 0)
		return NULL;

	struct large_file *file = xmalloc(sizeof(*file));

	*file = (struct large_file){
		.fd = fd,
		.buffer = xmalloc_matrix(BUFFER_BYTES),
		.is_regular = !fstat(fd, &status) && S_ISREG(status.st_mode),
	};

	FILE *stream = fopencookie(
		file, "w", (cookie_io_functions_t){ .write = take_bytes, .close = close_file });

	if (!stream)
		abort();
	return stream;
}
