#include "sm/store/api_tokens.h"

#include <sodium.h>
#include <string.h>

#include "base/text.h"
#include "protocol/describe.h"

enum { MAX_NAME_BYTES = 64, HASH_DIGITS = 2 * crypto_hash_sha256_BYTES };

struct hash {
	char text[HASH_DIGITS + 1];
};

/* A token is random and long, so it needs neither salt nor a slow hash. */
static struct hash hash_of(const char *token)
{
	unsigned char bytes[crypto_hash_sha256_BYTES];
	struct hash hash;

	crypto_hash_sha256(bytes, (const unsigned char *)token, strlen(token));
	sodium_bin2hex(hash.text, sizeof(hash.text), bytes, sizeof(bytes));
	return hash;
}

bool api_token_name_is_valid(const char *name)
{
	return text_is_plain_name(name, MAX_NAME_BYTES);
}

struct api_token api_token_create(json_t *edits, const char *name, uint64_t time_us)
{
	unsigned char bytes[API_TOKEN_BYTES];
	struct api_token token;

	if (sodium_init() < 0)
		abort();
	randombytes_buf(bytes, sizeof(bytes));
	sodium_bin2hex(token.text, sizeof(token.text), bytes, sizeof(bytes));
	table_edit(edits, &api_tokens_table, name,
		   json_pack("{ss so}", "sha256", hash_of(token.text).text, "created",
			     describe_time(time_us)));
	return token;
}

const char *api_token_find(json_t *tables, const char *token)
{
	struct hash hash = hash_of(token);
	const char *name;
	json_t *row;

	json_object_foreach(table_rows(tables, &api_tokens_table), name, row) {
		if (!sodium_memcmp(hash.text, json_get_text(row, "sha256"), HASH_DIGITS))
			return name;
	}
	return NULL;
}

static bool is_valid(const char *name, json_t *row)
{
	return api_token_name_is_valid(name) && strlen(json_get_text(row, "sha256")) == HASH_DIGITS;
}

const struct table_type api_tokens_table = { "api_tokens", is_valid, NULL };
