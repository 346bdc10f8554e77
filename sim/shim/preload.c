/*
 * The functions of libc that the shim stands in for. They send /sys/class/infiniband* to the lab's
 * copy and /dev/infiniband to its server, and pass all else on. Outside a lab they do nothing.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/server/abi.h"
#include "sim/server/protocol.h"
#include "sim/shim/device.h"

#define SYSFS_CLASSES "/sys/class/"
#define SYSFS_PREFIX SYSFS_CLASSES "infiniband"
#define UMAD_PREFIX "/dev/infiniband/umad"
#define ISSM_PREFIX "/dev/infiniband/issm"

#define EXPORTED __attribute__((visibility("default")))

/* The function of that name that this one hides. */
#define NEXT(name)                                                          \
	({                                                                  \
		static __typeof__(name) *_Atomic next;                      \
		if (!next)                                                  \
			next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
		(__typeof__(name) *)next;                                   \
	})

/* The path to use instead, in a buffer that lasts as long as the enclosing block. */
#define REDIRECTED(path) redirect(path, (char[REDIRECTED_BYTES]){ 0 })

enum { REDIRECTED_BYTES = 512, NOT_A_DEVICE = INT_MIN };

/* What fortified programs call. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room);

/* Copied at start, as a program may clear its environment. */
static char lab_folder[REDIRECTED_BYTES / 2];
static unsigned int lab_port;

__attribute__((constructor)) static void find_lab(void)
{
	const char *folder = getenv(LAB_FOLDER_VARIABLE), *port = getenv(LAB_PORT_VARIABLE);

	if (!folder || !port)
		return;
	snprintf(lab_folder, sizeof(lab_folder), "%s", folder);
	lab_port = (unsigned int)strtoul(port, NULL, 10);
}

static bool is_ours(const char *path, const char *prefix)
{
	return *lab_folder && path && !strncmp(path, prefix, strlen(prefix));
}

static const char *redirect(const char *path, char *buffer)
{
	if (!is_ours(path, SYSFS_PREFIX))
		return path;
	snprintf(buffer, REDIRECTED_BYTES, "%s/%u/%s", lab_folder, lab_port,
		 path + strlen(SYSFS_CLASSES));
	return buffer;
}

static ssize_t with_errno(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

static int open_device(const char *path, int flags)
{
	bool is_issm = is_ours(path, ISSM_PREFIX);
	char *end;

	if (!is_issm && !is_ours(path, UMAD_PREFIX))
		return NOT_A_DEVICE;

	const char *digits = path + strlen(UMAD_PREFIX);
	unsigned long minor = strtoul(digits, &end, 10);

	if (end == digits || *end || minor > UINT_MAX)
		return (int)with_errno(-ENOENT);
	return (int)with_errno(
		shim_device_open(lab_folder, lab_port, (unsigned int)minor, is_issm, flags));
}

static int open_anything(int folder, const char *path, int flags, va_list *rest)
{
	bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
	int fd = open_device(path, flags);

	if (fd != NOT_A_DEVICE)
		return fd;
	return NEXT(openat)(folder, REDIRECTED(path), flags, creates ? va_arg(*rest, mode_t) : 0);
}

#define DEFINE_OPEN(name, folder, extra_flags, ...)                                 \
	EXPORTED int name(__VA_ARGS__, int flags, ...)                              \
	{                                                                           \
		va_list rest;                                                       \
		va_start(rest, flags);                                              \
		int fd = open_anything(folder, path, flags | (extra_flags), &rest); \
		va_end(rest);                                                       \
		return fd;                                                          \
	}

DEFINE_OPEN(open, AT_FDCWD, 0, const char *path)
DEFINE_OPEN(open64, AT_FDCWD, O_LARGEFILE, const char *path)
DEFINE_OPEN(openat, folder, 0, int folder, const char *path)
DEFINE_OPEN(openat64, folder, O_LARGEFILE, int folder, const char *path)

EXPORTED int __open_2(const char *path, int flags)
{
	return open(path, flags, 0);
}

EXPORTED int __open64_2(const char *path, int flags)
{
	return open64(path, flags, 0);
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
	return NEXT(fopen)(REDIRECTED(path), mode);
}

EXPORTED FILE *fopen64(const char *path, const char *mode)
{
	return NEXT(fopen64)(REDIRECTED(path), mode);
}

EXPORTED DIR *opendir(const char *path)
{
	return NEXT(opendir)(REDIRECTED(path));
}

EXPORTED int scandir(const char *path, struct dirent ***entries,
		     int (*filter)(const struct dirent *),
		     int (*compare)(const struct dirent **, const struct dirent **))
{
	return NEXT(scandir)(REDIRECTED(path), entries, filter, compare);
}

EXPORTED int scandir64(const char *path, struct dirent64 ***entries,
		       int (*filter)(const struct dirent64 *),
		       int (*compare)(const struct dirent64 **, const struct dirent64 **))
{
	return NEXT(scandir64)(REDIRECTED(path), entries, filter, compare);
}

EXPORTED int access(const char *path, int mode)
{
	return NEXT(access)(REDIRECTED(path), mode);
}

EXPORTED int stat(const char *path, struct stat *status)
{
	return NEXT(stat)(REDIRECTED(path), status);
}

EXPORTED int stat64(const char *path, struct stat64 *status)
{
	return NEXT(stat64)(REDIRECTED(path), status);
}

EXPORTED int statx(int folder, const char *path, int flags, unsigned int mask, struct statx *status)
{
	return NEXT(statx)(folder, REDIRECTED(path), flags, mask, status);
}

EXPORTED ssize_t read(int fd, void *buffer, size_t size)
{
	struct shim_device *device = shim_device_find(fd);

	return device ? with_errno(shim_device_read(device, buffer, size)) :
			NEXT(read)(fd, buffer, size);
}

EXPORTED ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
	return size <= room ? read(fd, buffer, size) : NEXT(__read_chk)(fd, buffer, size, room);
}

EXPORTED ssize_t write(int fd, const void *buffer, size_t size)
{
	struct shim_device *device = shim_device_find(fd);

	return device ? with_errno(shim_device_write(device, buffer, size)) :
			NEXT(write)(fd, buffer, size);
}

EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	struct shim_device *device = shim_device_find(fd);
	va_list rest;

	va_start(rest, request);

	void *argument = va_arg(rest, void *);

	va_end(rest);
	if (device && _IOC_TYPE(request) == IB_IOCTL_MAGIC)
		return (int)with_errno(shim_device_ioctl(device, request, argument));
	return NEXT(ioctl)(fd, request, argument);
}

/*
 * libibumad polls before each read, so a buffered message is reported without a system call. The C
 * name differs because glibc declares poll's array write-only, and this reads it.
 */
EXPORTED int shim_poll(struct pollfd *wanted, nfds_t count, int timeout_ms) __asm__("poll");

int shim_poll(struct pollfd *wanted, nfds_t count, int timeout_ms)
{
	struct shim_device *device = count == 1 ? shim_device_find(wanted->fd) : NULL;

	if (!device || wanted->events != POLLIN || !shim_device_has_message(device))
		return NEXT(poll)(wanted, count, timeout_ms);
	wanted->revents = POLLIN;
	return 1;
}

EXPORTED int dup2(int fd, int replaced)
{
	if (fd != replaced)
		shim_device_forget(replaced);
	return NEXT(dup2)(fd, replaced);
}

EXPORTED int close(int fd)
{
	shim_device_forget(fd);
	return NEXT(close)(fd);
}
