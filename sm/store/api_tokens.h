/* The tokens of the REST API, by name. Only their hashes are stored. */
#ifndef SM_STORE_API_TOKENS_H
#define SM_STORE_API_TOKENS_H

#include "sm/store/table_store.h"

enum { MAX_API_TOKENS = 256, API_TOKEN_BYTES = 32 };

extern const struct table_type api_tokens_table;

struct api_token {
	char text[2 * API_TOKEN_BYTES + 1];
};

/* Up to 64 letters, digits and "_.-". */
bool api_token_name_is_valid(const char *name);
/* Makes a random token, and adds its row to edits. */
struct api_token api_token_create(json_t *edits, const char *name, uint64_t time_us);
/* The name of a token, borrowed from tables; NULL if it is none of theirs. */
const char *api_token_find(json_t *tables, const char *token);

#endif
