#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };
#include <sys/mman.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *memory, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, memory, size) : copy;
}

void *xmalloc_matrix(size_t size)
{
	size_t alignment = size < HUGE_PAGE_BYTES ? CACHE_LINE_BYTES : HUGE_PAGE_BYTES;
	size_t bytes = roundup(MAX(size, 1), alignment);
	void *memory = checked(aligned_alloc(alignment, bytes));

	/* Only whole huge pages: one for the last few bytes would take all of its memory. */
	if (alignment == HUGE_PAGE_BYTES)
		madvise(memory, size - size % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	return memory;
}

void *xcalloc_huge(size_t count, size_t size)
{
	return memset(xmalloc_matrix(count * size), 0, count * size);
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}

void *array_make_room(void *array, size_t count, size_t *capacity, size_t size)
{
	if (count >= *capacity) {
		*capacity = MAX(2 * count, 8);
		array = xreallocarray(array, *capacity, size);
	}
	memset((char *)array + count * size, 0, size);
	return array;
}
