#include "sm/store/secret.h"

#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"

/* A file holds MARK, FORMAT, and in hexadecimal the secret and a few bytes that check it. */
#define MARK "ibsm-secret-v"
#define FORMAT "1:"

enum { CHECK_BYTES = 4, STORED_BYTES = SECRET_BYTES + CHECK_BYTES, MIN_PHRASE_BYTES = 16 };

static void start_sodium(void)
{
	if (sodium_init() < 0)
		abort();
}

struct secret secret_generate(void)
{
	struct secret secret;

	start_sodium();
	randombytes_buf(secret.bytes, sizeof(secret.bytes));
	return secret;
}

uint64_t secret_new_nonce(void)
{
	uint64_t nonce;

	start_sodium();
	randombytes_buf(&nonce, sizeof(nonce));
	return nonce;
}

void secret_derive(const struct secret *secret, const char *purpose, uint8_t key[SECRET_KEY_BYTES])
{
	start_sodium();
	crypto_generichash_blake2b(key, SECRET_KEY_BYTES, (const uint8_t *)purpose, strlen(purpose),
				   secret->bytes, sizeof(secret->bytes));
}

char *secret_to_text(const struct secret *secret)
{
	uint8_t stored[SECRET_BYTES + SECRET_KEY_BYTES];
	char digits[2 * STORED_BYTES + 1];

	memcpy(stored, secret->bytes, SECRET_BYTES);
	secret_derive(secret, "file check", stored + SECRET_BYTES);
	sodium_bin2hex(digits, sizeof(digits), stored, STORED_BYTES);
	return xasprintf(MARK FORMAT "%s\n", digits);
}

/* The visible ASCII characters. That drops line ends, a byte-order mark and the NULs of UTF-16. */
static char *visible_part(const char *contents, size_t size)
{
	char *visible = xcalloc(size + 1, 1), *end = visible;

	for (size_t i = 0; i < size; i++)
		if (contents[i] > ' ' && contents[i] <= '~')
			*end++ = contents[i];
	return visible;
}

static bool decode(const char *digits, struct secret *secret)
{
	uint8_t stored[STORED_BYTES], check[SECRET_KEY_BYTES];
	size_t digit_count = 2 * sizeof(stored);

	if (strnlen(digits, digit_count) < digit_count ||
	    sodium_hex2bin(stored, sizeof(stored), digits, digit_count, NULL, NULL, NULL))
		return false;
	memcpy(secret->bytes, stored, SECRET_BYTES);
	secret_derive(secret, "file check", check);
	return !memcmp(check, stored + SECRET_BYTES, CHECK_BYTES);
}

/* mark is the first MARK in the visible part of a file. */
static int parse_marked(const char *mark, const char *path, struct secret *secret,
			struct error *error)
{
	for (const char *at = mark; at; at = strcasestr(at + 1, MARK)) {
		const char *version = at + strlen(MARK);
		struct secret found;

		if (strtol(version, NULL, 10) > 1)
			return error_set(error, -EPROTO, "%s was written by a later release", path);
		if (strncmp(version, FORMAT, strlen(FORMAT)) != 0 ||
		    !decode(version + strlen(FORMAT), &found))
			return error_set(error, -EBADMSG, "%s is cut short or has a wrong digit",
					 path);
		if (at != mark && memcmp(&found, secret, sizeof(found)) != 0)
			return error_set(error, -EBADMSG, "%s holds two different secrets", path);
		*secret = found;
	}
	return 0;
}

static bool is_typed_text(const char *contents, size_t size)
{
	static const char utf8_mark[] = "\xef\xbb\xbf";
	size_t start = size >= 3 && !memcmp(contents, utf8_mark, 3) ? 3 : 0;

	for (size_t i = start; i < size; i++)
		if (!isascii(contents[i]) || !(isprint(contents[i]) || isspace(contents[i])))
			return false;
	return true;
}

static int hash_phrase(const char *phrase, size_t size, const char *path, struct secret *secret,
		       struct error *error)
{
	if (size < MIN_PHRASE_BYTES)
		return error_set(error, -EBADMSG,
				 "%s is too short: a secret needs %d bytes or more", path,
				 MIN_PHRASE_BYTES);
	start_sodium();
	crypto_generichash_blake2b(secret->bytes, sizeof(secret->bytes), (const uint8_t *)phrase,
				   size, NULL, 0);
	return 0;
}

int secret_parse(const char *contents, size_t size, const char *path, struct secret *secret,
		 struct error *error)
{
	char *visible = visible_part(contents, size);
	const char *mark = strcasestr(visible, MARK);
	int result;

	if (mark)
		result = parse_marked(mark, path, secret, error);
	else if (is_typed_text(contents, size))
		result = hash_phrase(visible, strlen(visible), path, secret, error);
	else
		result = hash_phrase(contents, size, path, secret, error);
	free(visible);
	return result;
}
