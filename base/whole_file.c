#include "base/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

/* Closes fd. Returns 0 or an errno. */
static int fill(int fd, const struct whole_file *file)
{
	FILE *stream = fdopen(fd, "w");
	int code = 0;

	if (!stream)
		abort();
	if (file->write)
		file->write(stream, file->context);
	else
		fputs(file->text, stream);
	if (fflush(stream) || (file->is_public && fchmod(fd, 0644)) || fsync(fd))
		code = errno;
	else if (ferror(stream))
		code = EIO;
	return fclose(stream) && !code ? errno : code;
}

int whole_file_write(const char *path, const struct whole_file *file)
{
	struct stat status;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return -EINVAL;

	char *temporary = xasprintf("%s.XXXXXX", path);
	int fd = mkostemp(temporary, O_CLOEXEC);
	int code = fd < 0 ? errno : fill(fd, file);

	if (!code && (file->keeps_existing ? link(temporary, path) : rename(temporary, path)))
		code = errno;
	if (fd >= 0 && (code || file->keeps_existing))
		unlink(temporary);
	free(temporary);
	return -code;
}
