#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/directories.h"
#include "base/log.h"
#include "base/store.h"

enum { MAX_DOCUMENT_BYTES = 256 << 20 };

/* Kept open, so that it can still be read after someone has removed the directory. */
struct document {
	char *name;
	int fd;
};

struct file_store {
	struct store store;
	char *path;
	pthread_mutex_t lock; /* for what follows: saves run on several threads */
	int directory;
	struct document *documents;
	size_t document_count, document_capacity;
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
	if (pread(fd, *text, (size_t)status.st_size, 0) == status.st_size)
		return 0;
	free(*text);
	return EIO;
}

/* Keeps fd as the open file of a document, and closes the previous one. -1 forgets the document. */
static void remember(struct file_store *store, const char *name, int fd)
{
	size_t i = 0;

	while (i < store->document_count && strcmp(store->documents[i].name, name) != 0)
		i++;
	if (i == store->document_count)
		*ARRAY_PUSH(store->documents, store->document_count, store->document_capacity) =
			(struct document){ xstrdup(name), -1 };
	if (store->documents[i].fd >= 0)
		close(store->documents[i].fd);
	store->documents[i].fd = fd;
}

static int load(struct store *base, const char *name, char **text, struct error *error)
{
	struct file_store *store = as_files(base);

	pthread_mutex_lock(&store->lock);
	int fd = openat(store->directory, name, O_RDONLY | O_CLOEXEC);
	int code = fd < 0 ? errno : read_all(fd, text);

	remember(store, name, fd);
	pthread_mutex_unlock(&store->lock);
	return code ? fail(store, "read", name, code, error) : 0;
}

static int write_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left;) {
		ssize_t written = write(fd, text, left);

		if (written < 0)
			return errno;
		text += written;
		left -= (size_t)written;
	}
	return 0;
}

/* The file, still open, or a negative errno. */
static int write_document(int directory, const char *name, const char *text)
{
	char temporary[NAME_MAX];

	snprintf(temporary, sizeof(temporary), "%s.new", name);
	int fd = openat(directory, temporary, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
			0600);
	if (fd < 0)
		return -errno;
	int code = write_all(fd, text);
	if (!code &&
	    (fsync(fd) || renameat(directory, temporary, directory, name) || fsync(directory)))
		code = errno;
	if (!code)
		return fd;
	close(fd);
	unlinkat(directory, temporary, 0);
	return -code;
}

/* The directory, locked, or a negative errno. */
static int open_directory(const char *path, struct error *error)
{
	if (mkdir(path, 0700) && errno != EEXIST)
		return error_set(error, -errno, "cannot create the state directory %s: %s", path,
				 strerror(errno));
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_set(error, -errno, "cannot open the state directory %s: %s", path,
				 strerror(errno));
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		close(fd);
		return error_set(error, -EBUSY, "another daemon is using the state directory %s",
				 path);
	}
	return fd;
}

static int copy_document(struct file_store *store, const struct document *document, int directory,
			 struct error *error)
{
	char *text = NULL;
	int code = read_all(document->fd, &text);

	if (code || !text)
		return fail(store, "read", document->name, code, error);
	int fd = write_document(directory, document->name, text);

	free(text);
	if (fd < 0)
		return fail(store, "write", document->name, -fd, error);
	remember(store, document->name, fd);
	return 0;
}

/*
 * If the state directory was removed or replaced, copies every document to the one that is now at
 * its path, since that is where the next start will look.
 */
static int follow_path(struct file_store *store, struct error *error)
{
	struct stat named, opened;

	if (!stat(store->path, &named) && !fstat(store->directory, &opened) &&
	    named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
		return 0;

	int directory = open_directory(store->path, error), code = MIN(directory, 0);

	for (size_t i = 0; !code && i < store->document_count; i++)
		if (store->documents[i].fd >= 0)
			code = copy_document(store, &store->documents[i], directory, error);
	if (code) {
		if (directory >= 0)
			close(directory);
		return code;
	}
	close(store->directory);
	store->directory = directory;
	log_warning("the state directory %s was removed or replaced; the state is written anew",
		    store->path);
	return 0;
}

static int save(struct store *base, const char *name, const char *text, struct error *error)
{
	struct file_store *store = as_files(base);

	/* With a descriptor of its own, a long save holds up no other. */
	pthread_mutex_lock(&store->lock);
	int code = follow_path(store, error);
	int directory = code ? -1 : fcntl(store->directory, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&store->lock);
	if (directory < 0)
		return code ? code : fail(store, "write", name, errno, error);

	int fd = write_document(directory, name, text);

	close(directory);
	if (fd < 0)
		return fail(store, "write", name, -fd, error);
	pthread_mutex_lock(&store->lock);
	remember(store, name, fd);
	pthread_mutex_unlock(&store->lock);
	return 0;
}

static int append_to(int fd, const char *text, bool is_synced)
{
	off_t size = lseek(fd, 0, SEEK_END);
	int code = write_all(fd, text);

	if (!code && is_synced && fdatasync(fd))
		code = errno;
	/* Undo a failed append, or the next start would find what was reported as not saved. */
	if (code && ftruncate(fd, size))
		code = errno;
	return code;
}

static int append(struct store *base, const char *name, const char *text, bool is_synced,
		  struct error *error)
{
	struct file_store *store = as_files(base);

	pthread_mutex_lock(&store->lock);
	int result = follow_path(store, error);
	int fd = result ? -1 :
			  openat(store->directory, name,
				 O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	int code = fd < 0 ? errno : 0;
	pthread_mutex_unlock(&store->lock);
	if (result)
		return result;
	if (!code) {
		code = append_to(fd, text, is_synced);
		close(fd);
	}
	return code ? fail(store, "write", name, code, error) : 0;
}

static void set_aside(struct store *base, const char *name)
{
	struct file_store *store = as_files(base);
	char damaged[NAME_MAX];

	snprintf(damaged, sizeof(damaged), "%s.damaged", name);
	pthread_mutex_lock(&store->lock);
	renameat(store->directory, name, store->directory, damaged);
	remember(store, name, -1);
	pthread_mutex_unlock(&store->lock);
}

static void destroy(struct store *base)
{
	struct file_store *store = as_files(base);

	for (size_t i = 0; i < store->document_count; i++) {
		if (store->documents[i].fd >= 0)
			close(store->documents[i].fd);
		free(store->documents[i].name);
	}
	close(store->directory);
	free(store->documents);
	free(store->path);
	free(store);
}

int store_files_open(const char *directory, struct store **result, struct error *error)
{
	directories_make_parents(directory);

	int fd = open_directory(directory, error);

	if (fd < 0)
		return fd;

	struct file_store *store = xmalloc(sizeof(*store));

	*store = (struct file_store){ .store = { load, save, set_aside, destroy, append },
				      .path = xstrdup(directory),
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .directory = fd };
	*result = &store->store;
	return 0;
}
