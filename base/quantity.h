/* Reads numbers with units, as people type them: "1.5 ms", "4K" or "25%". */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include <stdbool.h>

/* A list of units ends with one whose name is NULL. The name "" allows a bare number. */
struct unit {
	const char *name;
	double factor;
};

/*
 * Gives the number times its unit's factor. False unless the number is finite and not negative.
 * Letter case does not matter, and 0 needs no unit.
 */
bool quantity_read(const char *text, const struct unit *units, double *value);

/* "0.25" or "25%", and at most 1. */
bool quantity_read_share(const char *text, double *share);

#endif
