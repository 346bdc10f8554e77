#include "cli/ibsmd/secret_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/whole_file.h"

#define NAME_IN_STATE_DIR "secret"

static int fail(const char *verb, const char *path, int code, struct error *error)
{
	return error_set(error, -code, "cannot %s the secret %s: %s", verb, path, strerror(code));
}

/* A plain cp or an editor leaves a copy open to all users. */
static void close_to_others(FILE *file, const char *path)
{
	struct stat status;

	if (fstat(fileno(file), &status) || !S_ISREG(status.st_mode) || !(status.st_mode & S_IRWXO))
		return;
	if (fchmod(fileno(file), status.st_mode & S_IRWXU))
		log_warning("the secret %s is open to all users; run chmod 600 on it", path);
	else
		log_notice("the secret %s was open to all users, and no longer is", path);
}

static int read_secret(const char *path, struct secret *secret, struct error *error)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return fail("read", path, errno, error);

	char *contents = xmalloc(SECRET_FILE_MAX_BYTES + 1);
	size_t size = fread(contents, 1, SECRET_FILE_MAX_BYTES + 1, file);
	int result;

	if (ferror(file))
		result = fail("read", path, errno, error);
	else if (size > SECRET_FILE_MAX_BYTES)
		result = fail("read", path, EFBIG, error);
	else if ((result = secret_parse(contents, size, path, secret, error)))
		error_set(error, result, "%s; copy it again from another manager of this subnet",
			  error->text);
	else
		close_to_others(file, path);
	free(contents);
	fclose(file);
	return result;
}

/* No file is replaced, so two managers that start together on one shared path agree. */
static int create_secret(const char *path, struct error *error)
{
	struct secret secret = secret_generate();
	char *text = secret_to_text(&secret);
	int result = whole_file_write(path,
				      &(struct whole_file){ .text = text, .keeps_existing = true });

	free(text);
	return result && result != -EEXIST ? fail("make", path, -result, error) : 0;
}

static int open_named(const char *path, struct secret *secret, struct error *error)
{
	int result = read_secret(path, secret, error);

	if (result != -ENOENT)
		return result;
	result = create_secret(path, error);
	return result ? result : read_secret(path, secret, error);
}

/* A file that the operator has put there meanwhile is left alone, for the next start. */
static void try_to_save(void *context)
{
	struct secret_file *file = context;
	struct store *store = file->store;
	char *text = NULL;
	int result = store->load(store, NAME_IN_STATE_DIR, &text, &file->attempt);

	if (result == -ENOENT) {
		text = secret_to_text(&file->secret);
		result = store->save(store, NAME_IN_STATE_DIR, text, &file->attempt);
		free(text);
	} else if (!result) {
		free(text);
	}
	if (!result)
		file->attempt.text[0] = '\0';
}

static void take_outcome(void *context)
{
	struct secret_file *file = context;

	file->job = NULL;
	file->failure = file->attempt;
}

int secret_file_open(struct secret_file *file, const char *named, const char *state_dir,
		     struct error *error)
{
	if (named)
		return open_named(named, &file->secret, error);

	char *path = xasprintf("%s/" NAME_IN_STATE_DIR, state_dir);
	int result = read_secret(path, &file->secret, error);

	free(path);
	if (result == -ENOENT)
		file->secret = secret_generate();
	else if (result)
		return result;
	/*
	 * An existing file is only loaded. The store then knows it, and writes it again if the
	 * state folder is replaced.
	 */
	try_to_save(file);
	take_outcome(file);
	return 0;
}

int secret_file_check(struct secret_file *file, struct error *error)
{
	if (!*file->failure.text)
		return 0;
	if (!file->job)
		file->job =
			loop_job_submit(file->loop, LOOP_STORE, try_to_save, take_outcome, file);
	return error_set(error, -EIO, "%s; until that works, a restart makes another secret",
			 file->failure.text);
}

void secret_file_close(struct secret_file *file)
{
	loop_job_abandon(file->job);
	if (*file->failure.text)
		try_to_save(file);
}
