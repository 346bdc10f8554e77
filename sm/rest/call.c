#include "sm/rest/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { GUID_DIGITS = 16 };

bool rest_fail(struct rest_call *call, enum rest_status status, const char *format, ...)
{
	struct error message;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message.text, sizeof(message.text), format, arguments);
	va_end(arguments);
	json_decref(call->reply);
	call->reply = json_pack("{so}", "error", json_text(message.text));
	call->status = status;
	return false;
}

/* 0 for anything but such a number. */
static uint64_t read_hexadecimal(const char *text, size_t least_digits)
{
	if (!text)
		return 0;
	if (!strncasecmp(text, "0x", 2))
		text += 2;

	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	return text[digits] || digits < least_digits || digits > GUID_DIGITS ?
		       0 :
		       strtoull(text, NULL, 16);
}

bool rest_read_pkey(struct rest_call *call, const char *text, uint16_t *pkey)
{
	uint64_t number = read_hexadecimal(text, 1);

	*pkey = (uint16_t)number;
	return (number && number <= PKEY_DEFAULT) ||
	       rest_fail(call, REST_BAD_REQUEST,
			 "pkey must be a string from \"0x1\" to \"0x7fff\"");
}

bool rest_read_guid(struct rest_call *call, const char *text, uint64_t *guid)
{
	*guid = read_hexadecimal(text, GUID_DIGITS);
	return *guid || rest_fail(call, REST_BAD_REQUEST,
				  "\"%.40s\" is not a GUID: a string of 16 hexadecimal digits",
				  text ? text : "");
}
