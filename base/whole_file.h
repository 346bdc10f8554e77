/* Writing a file so that a reader, or a crash, finds either all of it or what was there before. */
#ifndef BASE_WHOLE_FILE_H
#define BASE_WHOLE_FILE_H

#include <stdbool.h>
#include <stdio.h>

struct whole_file {
	const char *text; /* the contents, unless write is set */
	void (*write)(FILE *stream, const void *context);
	const void *context;
	bool is_public;	     /* otherwise only its owner can read it, from the first byte on */
	bool keeps_existing; /* fail with -EEXIST instead of replacing a file */
};

/* Returns 0 or a negative errno, which is -EINVAL if path is not a regular file. */
int whole_file_write(const char *path, const struct whole_file *file);

#endif
