#include "base/json.h"

#include "base/alloc.h"
#include "base/text.h"

json_t *json_guid(uint64_t guid)
{
	char text[] = "0x0000000000000000";

	for (size_t place = sizeof(text) - 1; guid; guid >>= 4)
		text[--place] = "0123456789abcdef"[guid & 15];
	return json_stringn_nocheck(text, sizeof(text) - 1);
}

bool json_to_guid(const json_t *value, uint64_t *guid)
{
	return json_is_string(value) &&
	       text_to_unsigned(json_string_value(value), UINT64_MAX, guid);
}

json_t *json_text(const char *text)
{
	if (!text)
		return json_null();

	char *copy = xstrdup(text);
	text_make_printable(copy);

	json_t *string = json_string(copy);
	free(copy);
	return string;
}

void json_put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
}

void json_put_text(json_t *object, const char *key, const char *text)
{
	json_put(object, key, json_text(text));
}

void json_put_count(json_t *object, const char *key, uint64_t count)
{
	json_put(object, key, json_integer((json_int_t)MIN(count, INT64_MAX)));
}

void json_put_real(json_t *object, const char *key, double number)
{
	json_put(object, key, json_real(number));
}

void json_put_flag(json_t *object, const char *key, bool flag)
{
	json_put(object, key, json_boolean(flag));
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

json_int_t json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

uint64_t json_get_guid(const json_t *object, const char *key)
{
	uint64_t guid;

	return json_to_guid(json_object_get(object, key), &guid) ? guid : 0;
}
