#include "base/lines.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/large_file.h"
#include "base/text.h"

enum { CHUNK_BYTES = 1 << 15 };

#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
	struct large_file *file;
	bool is_at_end;
	uint64_t bytes_read, max_bytes;
	iconv_t from_utf16;
	char *undecoded; /* NULL unless the file is in UTF-16 */
	size_t undecoded_length;

	char *text; /* decoded and NUL-terminated: the rest of a line, then a new chunk */
	size_t length;
	bool after_return; /* a newline that follows ends the same line */
	bool is_plain;

	struct line line;
	struct line_parser parser;
};

static struct error locate(const struct line *line, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

static struct error locate(const struct line *line, const char *format, va_list arguments)
{
	struct error message;

	vsnprintf(message.text, sizeof(message.text), format, arguments);
	error_set(&message, 0, "%s:%u: %s", line->path, line->number, message.text);
	text_make_printable(message.text);
	return message;
}

int line_fail(const struct line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error message = locate(line, format, arguments);
	va_end(arguments);
	return error_set(line->error, -EINVAL, "%s", message.text);
}

void line_warn(const struct line *line, const struct warnings *warnings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error message = locate(line, format, arguments);
	va_end(arguments);
	warnings_add(warnings, "%s", message.text);
}

char *line_without_comment(struct line *line)
{
	bool quoted = false;
	char *end = line->text;

	for (; *end && (quoted || *end != '#'); end++)
		quoted ^= *end == '"';
	*end = '\0';
	return text_trim(line->text);
}

static int fail_on_next_line(const struct reader *reader, int code, const char *reason)
{
	return error_set(reader->line.error, code, "%s:%u: %s", reader->line.path,
			 reader->line.number + 1, reason);
}

/*
 * Whether text can be cut at its newlines and used as it is, which is much quicker: it has no
 * carriage return, colour code, byte beyond ASCII, or the '@' or '$' of a shell prompt.
 */
static bool is_plain(const char *text, size_t length)
{
	unsigned char found = 0;

#pragma omp simd reduction(| : found)
	for (size_t i = 0; i < length; i++) {
		signed char byte = (signed char)text[i];

		found |= (unsigned char)(((byte < ' ') & (byte != '\n') & (byte != '\t')) |
					 (byte == '@') | (byte == '$'));
	}
	return !found;
}

/* Replaces the count bytes just read with their UTF-8, keeping half a character for later. */
static int decode_utf16(struct reader *reader, size_t *count)
{
	char *start = reader->text + reader->length, *output = start, *input = reader->undecoded;
	size_t room = 2 * CHUNK_BYTES;

	memcpy(input + reader->undecoded_length, start, *count);
	reader->undecoded_length += *count;
	if (iconv(reader->from_utf16, &input, &reader->undecoded_length, &output, &room) ==
		    (size_t)-1 &&
	    errno != EINVAL)
		return fail_on_next_line(reader, -EILSEQ, "not valid UTF-16");
	memmove(reader->undecoded, input, reader->undecoded_length);
	*count = (size_t)(output - start);
	return 0;
}

static int read_chunk(struct reader *reader)
{
	reader->text = xreallocarray(reader->text, reader->length + 2 * CHUNK_BYTES + 1, 1);

	char *chunk = reader->text + reader->length;
	size_t wanted = CHUNK_BYTES - reader->undecoded_length;
	ssize_t result = large_file_read(reader->file, chunk, wanted);
	size_t count = (size_t)result;

	if (result < 0)
		return error_set(reader->line.error, -errno, "%s: %m", reader->line.path);
	reader->is_at_end = count < wanted;
	if (!reader->bytes_read && count >= 2 &&
	    (!memcmp(chunk, "\xff\xfe", 2) || !memcmp(chunk, "\xfe\xff", 2))) {
		reader->undecoded = xmalloc(CHUNK_BYTES);
		reader->from_utf16 = iconv_open("UTF-8", "UTF-16");
	}
	reader->bytes_read += count;
	if (reader->bytes_read > reader->max_bytes)
		return error_set(reader->line.error, -EFBIG,
				 "%s: larger than the limit of %" PRIu64 " MiB", reader->line.path,
				 reader->max_bytes >> 20);
	if (reader->undecoded && decode_utf16(reader, &count))
		return -EILSEQ;
	reader->length += count;
	reader->text[reader->length] = '\0';
	return 0;
}

static size_t colour_code_length(const char *text)
{
	if (text[0] != '\033' || text[1] != '[')
		return 0;

	size_t length = 2 + strspn(text + 2, "0123456789;");

	return text[length] == 'm' || text[length] == 'K' ? length + 1 : 0;
}

/*
 * Removes byte-order marks and colour codes, turns no-break spaces into spaces, and returns the new
 * end. A mark may be on any line, since files that were concatenated keep theirs.
 */
static char *scrub(char *text)
{
	char *to = text;

	for (const char *from = text; *from;)
		if (!strncmp(from, UTF8_MARK, strlen(UTF8_MARK))) {
			from += strlen(UTF8_MARK);
		} else if (!strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE))) {
			from += strlen(NO_BREAK_SPACE);
			*to++ = ' ';
		} else if (colour_code_length(from)) {
			from += colour_code_length(from);
		} else {
			*to++ = *from++;
		}
	return to;
}

/* "[root@mgmt ~]# cat FILE", "root@mgmt:~# cat FILE" or "$ cat FILE", in a pasted file. */
static bool is_prompt(const char *text)
{
	const char *at = text + (*text == '[');

	if (text[0] == '$')
		return !text[1] || text[1] == ' ';
	while (isalnum((unsigned char)*at) || *at == '_' || *at == '-' || *at == '.')
		at++;
	if (*at != '@')
		return false;
	at += strcspn(at, *text == '[' ? "]" : "#$ =,;");
	at += *at == ']';
	return *at == '#' || *at == '$';
}

static int deliver(struct reader *reader, char *start, char *end)
{
	reader->line.number++;
	*end = '\0';
	if (!reader->is_plain && strpbrk(start, "\033\xc2\xef"))
		end = scrub(start);
	reader->line.leading_tabs = 0;
	while (start < end && isspace((unsigned char)*start))
		reader->line.leading_tabs += *start++ == '\t';
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	if (start == end || (!reader->is_plain && is_prompt(start)))
		return 0;
	reader->line.text = start;
	reader->line.length = (size_t)(end - start);
	return reader->parser.parse(reader->parser.context, &reader->line);
}

/* Leaves what follows the last line ending at the start of the buffer. */
static int deliver_whole_lines(struct reader *reader)
{
	char *start = reader->text, *limit = reader->text + reader->length;

	for (bool is_first = true;; is_first = false) {
		if (reader->parser.take_known_lines && !reader->after_return)
			start += reader->parser.take_known_lines(reader->parser.context, start,
								 (size_t)(limit - start),
								 &reader->line.number);
		if (is_first)
			reader->is_plain = is_plain(start, (size_t)(limit - start));

		char *end =
			reader->is_plain ? strchrnul(start, '\n') : start + strcspn(start, "\r\n");

		if (end - start > LINE_MAX_BYTES)
			return fail_on_next_line(reader, -EFBIG, "the line is longer than 1 MiB");
		if (end == limit)
			break;
		if (!*end)
			return fail_on_next_line(reader, -EILSEQ,
						 "not a text file (is it compressed?)");
		bool completes_ending = reader->after_return && end == start && *end == '\n';

		reader->after_return = *end == '\r';

		int code = completes_ending ? 0 : deliver(reader, start, end);

		if (code < 0)
			return code;
		start = end + 1;
	}
	reader->length = (size_t)(limit - start);
	memmove(reader->text, start, reader->length + 1);
	return 0;
}

/* Spares known lines the copy into chunks. The first of them has begun in the last chunk. */
static void take_known_lines_in_place(struct reader *reader)
{
	size_t length;
	const char *text = large_file_peek(reader->file, reader->length, &length);

	if (!text || !reader->parser.take_known_lines || reader->undecoded || reader->after_return)
		return;

	size_t taken = reader->parser.take_known_lines(reader->parser.context, text, length,
						       &reader->line.number);

	if (!taken)
		return;
	large_file_skip(reader->file, taken - reader->length);
	reader->bytes_read += taken - reader->length;
	reader->length = 0;
}

static int read_to_end(struct reader *reader)
{
	do {
		take_known_lines_in_place(reader);

		int code = read_chunk(reader);

		if (!code)
			code = deliver_whole_lines(reader);
		if (code)
			return code;
	} while (!reader->is_at_end);
	reader->line.is_unterminated = true;

	int code = deliver(reader, reader->text, reader->text + reader->length);

	return MIN(code, 0);
}

int lines_read(const char *path, uint64_t max_bytes, int (*parse)(void *context, struct line *line),
	       void *context, struct error *error)
{
	return lines_read_with(path, max_bytes,
			       &(struct line_parser){ .parse = parse, .context = context }, error);
}

int lines_read_with(const char *path, uint64_t max_bytes, const struct line_parser *parser,
		    struct error *error)
{
	struct large_file *file = large_file_open(path);

	if (!file)
		return error_set(error, -errno, "%s: %m", path);

	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->file = file;
	reader->max_bytes = max_bytes;
	reader->line = (struct line){ .path = path, .error = error };
	reader->parser = *parser;

	int code = read_to_end(reader);

	if (reader->undecoded)
		iconv_close(reader->from_utf16);
	large_file_close(file);
	free(reader->undecoded);
	free(reader->text);
	free(reader);
	return code;
}
