/* Directories that are made when they are first needed. */
#ifndef BASE_DIRECTORIES_H
#define BASE_DIRECTORIES_H

/* Makes every missing directory above path, open to all. A failure shows when path is used. */
void directories_make_parents(const char *path);

#endif
