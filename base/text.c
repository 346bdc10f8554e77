#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

void text_make_printable(char *text)
{
	for (size_t left = strlen(text); left;) {
		ucs4_t character;
		int decoded = u8_mbtoucr(&character, (const uint8_t *)text, left);
		size_t length = decoded > 0 ? (size_t)decoded : 1;

		if (*text == '\t')
			*text = ' ';
		else if (decoded <= 0 || !uc_is_print(character) ||
			 uc_is_property_bidi_control(character))
			memset(text, '?', length);
		text += length;
		left -= length;
	}
}

bool text_is_same(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool text_to_unsigned(const char *text, uint64_t max, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	uint64_t number = strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
	if (errno || *end || number > max)
		return false;
	*value = number;
	return true;
}

bool text_is_plain_name(const char *text, size_t max_bytes)
{
	size_t length =
		strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");

	return length && length <= max_bytes && !text[length];
}
