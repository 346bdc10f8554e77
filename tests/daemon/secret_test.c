/* The secret's file, as people copy it, and the keys that come from it. */
#include "sm/store/secret.h"

#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <string.h>

#include "base/alloc.h"
#include "tests/support/test.h"

static int parse(const char *text, struct secret *secret)
{
	return secret_parse(text, strlen(text), "secret", secret, NULL);
}

static void assert_reads_as(char *text, const struct secret *expected)
{
	struct secret found;

	assert_int_equal(parse(text, &found), 0);
	assert_memory_equal(&found, expected, sizeof(found));
	free(text);
}

static void copies_give_the_same_secret(void **state)
{
	struct secret secret = secret_generate(), found;
	char *text = secret_to_text(&secret), wide[256] = "\xff\xfe";
	size_t length = strlen(text);

	assert_reads_as(xasprintf("\xef\xbb\xbf%.*s\r\n\r\n", (int)length - 1, text), &secret);
	assert_reads_as(xasprintf("sm1:~# cat secret\n%sabc:~# ", text), &secret);
	assert_reads_as(xasprintf("  %.40s\n  %s%s", text, text + 40, text), &secret);
	for (size_t i = 0; i < length; i++)
		wide[2 + 2 * i] = (char)toupper(text[i]);
	assert_int_equal(secret_parse(wide, 2 + 2 * length, "secret", &found, NULL), 0);
	assert_memory_equal(&found, &secret, sizeof(found));
	free(text);
}

static void damage_is_refused(void **state)
{
	struct secret secret = { { 1 } }, other = { { 2 } }, found;
	char *text = secret_to_text(&secret), *other_text = secret_to_text(&other);
	char *both = xasprintf("%s%s", text, other_text);

	for (size_t length = 0; length < strlen(text) - 1; length++)
		assert_int_equal(secret_parse(text, length, "secret", &found, NULL), -EBADMSG);
	assert_int_equal(parse(both, &found), -EBADMSG);
	text[40] = '7';
	assert_int_equal(parse(text, &found), -EBADMSG);
	assert_int_equal(parse("ibsm-secret-v2:00", &found), -EPROTO);
	free(text);
	free(other_text);
	free(both);
}

static void a_pass_phrase_ignores_line_ends(void **state)
{
	struct secret secret, other;

	assert_int_equal(parse("bm90IHZlcnkgcmFuZG9t", &secret), 0);
	assert_reads_as(xstrdup("\xef\xbb\xbf"
				"bm90IHZlcnkgcmFuZG9t\r\n"),
			&secret);
	assert_int_equal(parse("Bm90IHZlcnkgcmFuZG9t", &other), 0);
	assert_memory_not_equal(&secret, &other, sizeof(other));
}

/* The value is that of Python's hashlib.blake2b(b"m_key", key=bytes(32), digest_size=32). */
static void derived_keys_never_change(void **state)
{
	uint8_t key[SECRET_KEY_BYTES];
	char digits[2 * sizeof(key) + 1];

	secret_derive(&(struct secret){ 0 }, "m_key", key);
	assert_string_equal(sodium_bin2hex(digits, sizeof(digits), key, sizeof(key)),
			    "17c57954266aed0ead89e07606091efeace3920d3232717f3bd0ef5eee6a044d");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_give_the_same_secret),
		cmocka_unit_test(damage_is_refused),
		cmocka_unit_test(a_pass_phrase_ignores_line_ends),
		cmocka_unit_test(derived_keys_never_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
