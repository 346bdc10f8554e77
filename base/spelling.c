#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

enum { LONGEST_NAME = 96 };

/* The Levenshtein distance, computed with one row of the matrix at a time. */
static size_t edit_distance(const char *typed, const char *name)
{
	size_t row[LONGEST_NAME + 1], length = strlen(name);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)*typed) !=
						      tolower((unsigned char)name[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void spelling_consider(struct spelling *spelling, const char *name)
{
	size_t length = strlen(spelling->typed);

	if (length > LONGEST_NAME || strlen(name) > LONGEST_NAME)
		return;

	size_t distance = edit_distance(spelling->typed, name);
	if (distance > MAX(2, length / 3) || distance >= length)
		return;
	if (!spelling->nearest || distance < spelling->distance) {
		spelling->nearest = name;
		spelling->distance = distance;
	}
}
