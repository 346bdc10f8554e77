#include "sm/store/stored.h"

#include <inttypes.h>

json_t *stored_numbers(const uint64_t *numbers, size_t count)
{
	char text[STORED_NUMBERS_MAX * sizeof(" 0123456789abcdef")];
	int length = 0;

	for (size_t i = 0; i < count; i++)
		length += sprintf(text + length, "%s%" PRIx64, i ? " " : "", numbers[i]);
	return json_stringn_nocheck(text, (size_t)length);
}

json_t *stored_record(const struct sa_record *record)
{
	uint64_t words[STORED_NUMBERS_MAX];
	size_t count = record->layout->bytes / 8;

	for (size_t i = 0; i < count; i++)
		words[i] = wire_get64(record->bytes + 8 * i);
	return stored_numbers(words, count);
}

bool stored_read_numbers(const json_t *stored, uint64_t *numbers, size_t count)
{
	const char *text = json_string_value(stored);

	for (size_t i = 0; text && i < count; i++) {
		char *end;

		numbers[i] = strtoull(text, &end, 16);
		text = end == text ? NULL : end;
	}
	return text && !*text;
}

bool stored_read_record(const json_t *stored, struct sa_record *record)
{
	uint64_t words[STORED_NUMBERS_MAX];
	size_t count = record->layout->bytes / 8;

	if (!stored_read_numbers(stored, words, count))
		return false;
	for (size_t i = 0; i < count; i++)
		wire_put64(record->bytes + 8 * i, words[i]);
	return true;
}

bool stored_read_list(json_t *document, const char *key,
		      bool (*restore)(void *context, json_t *element), void *context)
{
	json_t *list = json_object_get(document, key), *element;
	size_t index;

	json_array_foreach(list, index, element)
		if (!restore(context, element))
			return false;
	return json_is_array(list);
}
