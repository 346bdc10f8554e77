#include "sm/replication/text_delta.h"

#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/digest.h"

/* The old text is looked up in blocks. Shorter ones would match mostly what all records share. */
enum { BLOCK_BYTES = 64 };

struct old_text {
	const char *text;
	size_t length;
	uint32_t *block_ends; /* by digest: the offset after a block that has it, or 0 */
	size_t slot_count;
};

static uint32_t *slot_of(const struct old_text *old, const char *block)
{
	return &old->block_ends[digest_add_bytes(0, block, BLOCK_BYTES) % old->slot_count];
}

static struct old_text index_text(const char *text)
{
	struct old_text old = { .text = text, .length = strlen(text) };

	old.slot_count = 2 * old.length / BLOCK_BYTES + 1;
	old.block_ends = xcalloc(old.slot_count, sizeof(*old.block_ends));
	for (size_t at = 0; at + BLOCK_BYTES <= old.length; at += BLOCK_BYTES)
		*slot_of(&old, text + at) = (uint32_t)(at + BLOCK_BYTES);
	return old;
}

static void add_literal(json_t *delta, const char *from, const char *to)
{
	if (from < to)
		json_array_append_new(delta, json_stringn_nocheck(from, (size_t)(to - from)));
}

json_t *text_delta_create(const char *old_text, const char *new)
{
	struct old_text old = index_text(old_text);
	const char *unsent = new, *end = new + strlen(new);
	json_t *delta = json_array();

	for (const char *at = new; old.length &&end - at >= BLOCK_BYTES;) {
		size_t stop = *slot_of(&old, at), start = stop - BLOCK_BYTES;

		if (!stop || memcmp(old.text + start, at, BLOCK_BYTES) != 0) {
			at++;
			continue;
		}
		while (start && at > unsent && old.text[start - 1] == at[-1]) {
			start--;
			at--;
		}
		add_literal(delta, unsent, at);
		for (at += stop - start; *at && *at == old.text[stop]; at++)
			stop++;
		json_array_append_new(
			delta, json_pack("[II]", (json_int_t)start, (json_int_t)(stop - start)));
		unsent = at;
	}
	add_literal(delta, unsent, end);
	free(old.block_ends);
	return delta;
}

/* The bytes that one element of a delta stands for; NULL if it is malformed. */
static const char *read_piece(const json_t *piece, const char *old, size_t old_length,
			      size_t *length)
{
	size_t offset = (size_t)json_integer_value(json_array_get(piece, 0));

	if (json_is_string(piece)) {
		*length = json_string_length(piece);
		return json_string_value(piece);
	}
	*length = (size_t)json_integer_value(json_array_get(piece, 1));
	return *length && offset <= old_length && *length <= old_length - offset ? old + offset :
										   NULL;
}

char *text_delta_apply(const char *old, const json_t *delta, size_t max_bytes)
{
	size_t old_length = strlen(old), total = 0, length;

	for (size_t i = 0; i < json_array_size(delta); i++) {
		if (!read_piece(json_array_get(delta, i), old, old_length, &length) ||
		    length > max_bytes - total)
			return NULL;
		total += length;
	}
	if (!json_is_array(delta))
		return NULL;

	char *text = xmalloc(total + 1), *end = text;

	for (size_t i = 0; i < json_array_size(delta); i++) {
		const char *piece = read_piece(json_array_get(delta, i), old, old_length, &length);

		end = mempcpy(end, piece, length);
	}
	*end = '\0';
	return text;
}
