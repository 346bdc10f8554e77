#include "base/large_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
	/* Direct transfers need aligned memory and sizes, which whole huge pages are. */
	BUFFER_BYTES = 4 << 20,
	SMALL_FILE_BYTES = 4 * BUFFER_BYTES,
	/* The disk's speed is judged as if at least this much had been transferred. */
	TRIAL_BYTES = 64 * BUFFER_BYTES,
	SLOWEST_BYTES_A_SECOND = 150 << 20,
};

struct large_file {
	int fd;
	char *buffer;	     /* NULL for a file that is read through the page cache */
	size_t length, read; /* of the data in buffer, and of the part that has been read */
	uint64_t written;
	bool is_regular, is_direct;
	double direct_bytes, direct_seconds;
};

/* Some file systems refuse O_DIRECT here, and others only at the first read or write. */
static void set_direct(struct large_file *file, bool is_direct)
{
	file->is_direct = !fcntl(file->fd, F_SETFL, is_direct ? O_DIRECT : 0) && is_direct;
}

/* One read() or write(). A slow disk is better written through the cache, in the background. */
static ssize_t transfer(struct large_file *file, char *bytes, size_t size, bool is_write)
{
	for (;;) {
		double start = clock_seconds();
		ssize_t count =
			is_write ? write(file->fd, bytes, size) : read(file->fd, bytes, size);

		if (count >= 0 && is_write && file->is_direct) {
			file->direct_bytes += (double)count;
			file->direct_seconds += clock_seconds() - start;
			if (file->direct_seconds * SLOWEST_BYTES_A_SECOND >
			    MAX(file->direct_bytes, TRIAL_BYTES))
				set_direct(file, false);
		}
		if (count < 0 && errno == EINVAL && file->is_direct)
			set_direct(file, false);
		else if (count >= 0 || errno != EINTR)
			return count;
	}
}

static bool write_buffer(struct large_file *file)
{
	size_t length = file->length;

	file->length = 0;
	if (file->written == SMALL_FILE_BYTES && file->is_regular)
		set_direct(file, true);
	if (length < BUFFER_BYTES && file->is_direct)
		set_direct(file, false);
	file->written += length;
	for (size_t done = 0; done < length;) {
		ssize_t count = transfer(file, file->buffer + done, length - done, true);

		if (count < 0)
			return false;
		done += (size_t)count;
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
		if (file->length == BUFFER_BYTES && !write_buffer(file))
			return 0;
	}
	return (ssize_t)count;
}

static int close_file(void *cookie)
{
	struct large_file *file = cookie;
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

	const struct large_file file = {
		.fd = fd,
		.buffer = xmalloc_matrix(BUFFER_BYTES),
		.is_regular = !fstat(fd, &status) && S_ISREG(status.st_mode),
	};
	FILE *stream =
		fopencookie(xmemdup(&file, sizeof(file)), "w",
			    (cookie_io_functions_t){ .write = take_bytes, .close = close_file });

	if (!stream)
		abort();
	return stream;
}

/* Guesses whether the file is in the page cache, from one page three quarters into it. */
static bool is_cached(int fd, off_t size)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd,
			  size / 4 * 3 / BUFFER_BYTES * BUFFER_BYTES);
	unsigned char state = 1;

	if (page != MAP_FAILED) {
		mincore(page, 1, &state);
		munmap(page, 1);
	}
	return state & 1;
}

struct large_file *large_file_open(const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			    open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return NULL;

	struct large_file *file = xmemdup(&(struct large_file){ .fd = fd }, sizeof(*file));

	if (!is_stdin && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    status.st_size > SMALL_FILE_BYTES && !is_cached(fd, status.st_size)) {
		file->buffer = xmalloc_matrix(BUFFER_BYTES + 1);
		set_direct(file, true);
	}
	return file;
}

void large_file_close(struct large_file *file)
{
	close(file->fd);
	free(file->buffer);
	free(file);
}

static ssize_t read_through_buffer(struct large_file *file, char *bytes, size_t count)
{
	if (file->read == file->length) {
		ssize_t length = transfer(file, file->buffer, BUFFER_BYTES, false);

		if (length < 0)
			return length;
		file->read = 0;
		file->length = (size_t)length;
		file->buffer[length] = '\0';
	}
	count = MIN(count, file->length - file->read);
	memcpy(bytes, file->buffer + file->read, count);
	file->read += count;
	return (ssize_t)count;
}

ssize_t large_file_read(struct large_file *file, char *bytes, size_t count)
{
	size_t done = 0;

	for (ssize_t part = 1; part && done < count; done += (size_t)part) {
		part = file->buffer ? read_through_buffer(file, bytes + done, count - done) :
				      transfer(file, bytes + done, count - done, false);
		if (part < 0)
			return part;
	}
	return (ssize_t)done;
}

const char *large_file_peek(const struct large_file *file, size_t behind, size_t *length)
{
	if (file->read == file->length || behind > file->read)
		return NULL;
	*length = behind + file->length - file->read;
	return file->buffer + file->read - behind;
}

void large_file_skip(struct large_file *file, size_t count)
{
	file->read += count;
}
