#include "base/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool quantity_read(const char *text, const struct unit *units, double *value)
{
	char *unit_name;
	double number = strtod(text, &unit_name);

	if (unit_name == text || !isfinite(number) || number < 0)
		return false;
	unit_name += strspn(unit_name, " ");
	for (; units->name; units++) {
		if (!strcasecmp(unit_name, units->name) || (number == 0 && !*unit_name)) {
			*value = number * units->factor;
			return true;
		}
	}
	return false;
}

bool quantity_read_share(const char *text, double *share)
{
	static const struct unit units[] = { { "", 1 }, { "%", 0.01 }, { 0 } };

	return quantity_read(text, units, share) && *share <= 1;
}
