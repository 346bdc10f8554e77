/*
 * Access to files that may reach gigabytes. Filling the kernel's page cache would cost more
 * processor time than making or parsing the text, and would push everything else out of that cache.
 * So a large file goes straight to or from the disk, unless it is cached already or writing is
 * slow.
 */
#ifndef BASE_LARGE_FILE_H
#define BASE_LARGE_FILE_H

#include <stdio.h>
#include <sys/types.h>

/* Like fopen() with "w". The stream cannot seek. */
FILE *large_file_create(const char *path);

struct large_file;

/* For reading; "-" is the standard input. NULL with errno set if that fails. */
struct large_file *large_file_open(const char *path);
void large_file_close(struct large_file *file);

/* Like read(), but it gives fewer bytes than asked for only at the end of the file. */
ssize_t large_file_read(struct large_file *file, char *bytes, size_t count);

/*
 * What has already come from the disk, to be used without a copy: the last `behind` bytes that were
 * read, and those that follow, with a NUL at the end. NULL if they are not in memory.
 */
const char *large_file_peek(const struct large_file *file, size_t behind, size_t *length);
/* Passes over bytes that large_file_peek() has shown, and that were not yet read. */
void large_file_skip(struct large_file *file, size_t count);

#endif
