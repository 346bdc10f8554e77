/*
 * Streams for files that may reach gigabytes. Filling the kernel's page cache would cost more
 * processor time than making or parsing the text, and would push everything else out of that cache.
 * So a large file goes straight to or from the disk, unless it is cached already or writing is
 * slow.
 */
#ifndef BASE_LARGE_FILE_H
#define BASE_LARGE_FILE_H

#include <stdio.h>

/* Like fopen() with "w" and with "r". The streams cannot seek. */
FILE *large_file_create(const char *path);
FILE *large_file_open(const char *path);

#endif
