/*
 * A stream for writing a file that may reach gigabytes. Filling the kernel's page cache would cost
 * more processor time than making the text, and would push everything else out of that cache. So a
 * large file goes straight to the disk, as long as the disk is about as fast as the cache.
 */
#ifndef FABRIC_DUMP_LARGE_FILE_H
#define FABRIC_DUMP_LARGE_FILE_H

#include <stdio.h>

/* Like fopen() with "w". The stream cannot seek, and fclose() reports the last errors. */
FILE *large_file_create(const char *path);

#endif
