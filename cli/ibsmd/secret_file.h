/* Reads the managers' shared secret at the start, and makes its file if there is none. */
#ifndef CLI_IBSMD_SECRET_FILE_H
#define CLI_IBSMD_SECRET_FILE_H

#include "base/loop.h"
#include "base/store.h"
#include "sm/store/secret.h"

/* It starts zeroed, but for loop and store. */
struct secret_file {
	struct loop *loop;
	struct store *store;
	struct secret secret;
	struct error failure; /* why a new secret is not on disk yet; empty if it is */

	struct loop_job *job;
	struct error attempt; /* the worker's failure, while job is set */
};

/*
 * named is the option secret_file. If it is NULL, the file is in the store, which is at state_dir.
 * A full disk must not keep the fabric down, so failing to save a new secret there is no error.
 */
int secret_file_open(struct secret_file *file, const char *named, const char *state_dir,
		     struct error *error);
/* Fails while a new secret is not on disk, and then starts another attempt in the background. */
int secret_file_check(struct secret_file *file, struct error *error);
/* Makes a last attempt, if one is needed. */
void secret_file_close(struct secret_file *file);

#endif
