#include "base/directories.h"

#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

void directories_make_parents(const char *path)
{
	char *copy = xstrdup(path);

	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(copy, 0755);
		*slash = '/';
	}
	free(copy);
}
