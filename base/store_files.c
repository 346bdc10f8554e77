#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/directories.h"
#include "base/store.h"

enum { MAX_DOCUMENT_BYTES = 256 << 20 };

struct file_store {
	struct store store;
	char *path;
	int directory;
};

static struct file_store *as_files(struct store *store)
{
	return CONTAINER_OF(store, struct file_store, store);
}

static int fail(const struct file_store *store, const char *verb, const char *name, int code,
		struct error *error)
{
	return error_set(error, -code, "cannot %s %s/%s: %s", verb, store->path, name,
			 strerror(code));
}

static int read_all(int fd, char **text)
{
	struct stat status;

	if (fstat(fd, &status))
		return errno;
	if (status.st_size > MAX_DOCUMENT_BYTES)
		return EFBIG;
	*text = xcalloc((size_t)status.st_size + 1, 1);
	if (read(fd, *text, (size_t)status.st_size) == status.st_size)
		return 0;
	free(*text);
	return EIO;
}

static int load(struct store *base, const char *name, char **text, struct error *error)
{
	struct file_store *store = as_files(base);
	int fd = openat(store->directory, name, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail(store, "read", name, errno, error);
	int code = read_all(fd, text);
	close(fd);
	return code ? fail(store, "read", name, code, error) : 0;
}

static int write_and_sync(int fd, const char *text)
{
	for (size_t left = strlen(text); left;) {
		ssize_t written = write(fd, text, left);

		if (written < 0)
			return errno;
		text += written;
		left -= (size_t)written;
	}
	return fsync(fd) ? errno : 0;
}

static int save(struct store *base, const char *name, const char *text, struct error *error)
{
	struct file_store *store = as_files(base);
	char temporary[NAME_MAX];

	snprintf(temporary, sizeof(temporary), "%s.new", name);
	int fd = openat(store->directory, temporary,
			O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail(store, "write", name, errno, error);
	int code = write_and_sync(fd, text);
	close(fd);
	if (!code && (renameat(store->directory, temporary, store->directory, name) ||
		      fsync(store->directory)))
		code = errno;
	if (!code)
		return 0;
	unlinkat(store->directory, temporary, 0);
	return fail(store, "write", name, code, error);
}

static void set_aside(struct store *base, const char *name)
{
	char damaged[NAME_MAX];

	snprintf(damaged, sizeof(damaged), "%s.damaged", name);
	renameat(as_files(base)->directory, name, as_files(base)->directory, damaged);
}

static void destroy(struct store *base)
{
	close(as_files(base)->directory);
	free(as_files(base)->path);
	free(as_files(base));
}

int store_files_open(const char *directory, struct store **result, struct error *error)
{
	directories_make_parents(directory);
	if (mkdir(directory, 0700) && errno != EEXIST)
		return error_set(error, -errno, "cannot create the state directory %s: %s",
				 directory, strerror(errno));
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_set(error, -errno, "cannot open the state directory %s: %s", directory,
				 strerror(errno));
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		close(fd);
		return error_set(error, -EBUSY, "another daemon is using the state directory %s",
				 directory);
	}
	struct file_store *store = xmalloc(sizeof(*store));

	*store = (struct file_store){ { load, save, set_aside, destroy }, xstrdup(directory), fd };
	*result = &store->store;
	return 0;
}
