/*
 * The one reader of text files that people make or keep. It streams, so a file may be a pipe or
 * larger than memory, and it hides how the file was saved: a byte-order mark, UTF-16, any line
 * ending, indentation, no-break spaces, blank lines, colour codes and shell prompts never reach a
 * parser.
 */
#ifndef BASE_LINES_H
#define BASE_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { LINE_MAX_BYTES = 1 << 20 };

#define MEBIBYTES(count) ((uint64_t)(count) << 20)

struct line {
	char *text; /* trimmed and not empty; the parser may change it, until it returns */
	size_t length;
	size_t leading_tabs; /* those trimmed, which in a table stand for empty cells */
	const char *path;
	unsigned int number;
	bool is_unterminated; /* the file ends here without a newline, so it may be cut short */
	struct error *error;
};

/*
 * Hands each line to parse, and stops at its first negative result, which it returns. The path
 * "-" is standard input. Fails with the errno of open() or read(), -EFBIG past max_bytes or
 * LINE_MAX_BYTES, and -EILSEQ for a file that is not text.
 */
int lines_read(const char *path, uint64_t max_bytes, int (*parse)(void *context, struct line *line),
	       void *context, struct error *error);

/*
 * lines_read() with a fast path, for files of gigabytes. take_known_lines gets the raw,
 * NUL-terminated text from the start of a line on. It may consume whole lines that it recognizes
 * byte for byte: it then adds their count to line_number and returns their length in bytes.
 * Otherwise it returns 0, and the next line goes to parse.
 */
struct line_parser {
	int (*parse)(void *context, struct line *line);
	size_t (*take_known_lines)(void *context, const char *text, size_t length,
				   unsigned int *line_number);
	void *context;
};

int lines_read_with(const char *path, uint64_t max_bytes, const struct line_parser *parser,
		    struct error *error);

/* Sets the error to "PATH:NUMBER: MESSAGE" and returns -EINVAL. A kept copy of a line will do. */
int line_fail(const struct line *line, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void line_warn(const struct line *line, const struct warnings *warnings, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Cuts the line at a '#' outside double quotes. Returns what is left, trimmed: perhaps nothing. */
char *line_without_comment(struct line *line);

#endif
