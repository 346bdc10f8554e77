/* Named documents that survive a restart. A save is all or nothing, and may block. */
#ifndef BASE_STORE_H
#define BASE_STORE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct state_file;

struct store {
	/* Gives allocated, NUL-terminated text, or -ENOENT if the document was never saved. */
	int (*load)(struct store *store, const char *name, char **text, struct error *error);
	int (*save)(struct store *store, const char *name, const char *text, struct error *error);
	/* Keeps a damaged document as NAME.damaged, out of the way of the next save. */
	void (*set_aside)(struct store *store, const char *name);
	void (*destroy)(struct store *store);
	/*
	 * Adds text to a document that has been saved or loaded. A crash may leave a part of it,
	 * and without is_synced may lose it even after this has returned.
	 */
	int (*append)(struct store *store, const char *name, const char *text, bool is_synced,
		      struct error *error);

	struct state_file *files; /* those that use this store; state_file.c keeps the list */
};

/* Files in a directory, which is created and locked: -EBUSY if another process uses it. */
int store_files_open(const char *directory, struct store **store, struct error *error);

#endif
