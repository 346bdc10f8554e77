#include "cli/ibsmctl/moments.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scan.h"

/* 0 unless word starts a unit's name. */
static double unit_seconds(const char *word, size_t length)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "seconds", 1 },  { "secs", 1 },   { "minutes", 60 }, { "mins", 60 },
		{ "hours", 3600 }, { "hrs", 3600 }, { "days", 86400 }, { "weeks", 7 * 86400 },
	};

	for (size_t i = 0; length && i < ARRAY_SIZE(units); i++)
		if (!strncasecmp(word, units[i].name, length))
			return units[i].seconds;
	return 0;
}

/* "90s", "1h30m", "2 days ago" */
static bool read_age(const char *text, double *moment)
{
	double age = 0;

	do {
		char *end;
		double count = strtod(text, &end);
		const char *word = scan_blanks(end);
		size_t length = strcspn(word, "0123456789 ");
		double unit = unit_seconds(word, length);

		if (end == text || unit == 0 || !isfinite(count) || count < 0)
			return false;
		age += count * unit;
		text = scan_blanks(word + length);
	} while (*text && strcasecmp(text, "ago") != 0);
	*moment = MAX((double)clock_us(CLOCK_REALTIME) / 1e6 - age, 0);
	return true;
}

static bool read_date(const char *text, bool is_past, double *moment)
{
	static const char *const formats[] = {
		"%F %T", "%FT%T", "%F %R", "%FT%R", "%F", "%T", "%R"
	};
	time_t now = time(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm date;

		localtime_r(&now, &date);
		date.tm_hour = date.tm_min = date.tm_sec = 0;
		date.tm_isdst = -1;

		const char *end = strptime(text, formats[i], &date);
		if (end && !*end) {
			*moment = (double)MAX(mktime(&date), 0);
			if (is_past && *moment > (double)now && formats[i][1] != 'F') {
				date.tm_mday--;
				date.tm_isdst = -1;
				*moment = (double)mktime(&date);
			}
			return true;
		}
	}
	return false;
}

/* Seconds since 1970, as in JSON output. A small number is more likely an age without its unit. */
static bool read_seconds(const char *text, double *moment)
{
	char *end;

	*moment = strtod(text, &end);
	return !*end && *moment >= 1e9 && *moment < 1e11;
}

int moment_read(const char *text, bool is_past, double *moment, struct error *error)
{
	if (read_age(text, moment) || read_date(text, is_past, moment) ||
	    read_seconds(text, moment))
		return 0;
	return error_set(
		error, -EINVAL,
		"takes an age such as 30m, 1h or 2d, or a time such as \"2026-03-01 14:00\", not \"%s\"",
		text);
}
