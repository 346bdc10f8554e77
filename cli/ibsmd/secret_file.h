/* Reads the managers' shared secret at the start, and makes its file if there is none. */
#ifndef CLI_IBSMD_SECRET_FILE_H
#define CLI_IBSMD_SECRET_FILE_H

#include "base/store.h"
#include "sm/store/secret.h"

/* named is the option secret_file. If it is NULL, the file is in store, which is at state_dir. */
int secret_file_open(const char *named, const char *state_dir, struct store *store,
		     struct secret *secret, struct error *error);

#endif
