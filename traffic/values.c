#include "traffic/values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/quantity.h"
#include "base/text.h"

static const struct unit plain_units[] = { { "", 1 }, { 0 } };
static const struct unit bandwidth_units[] = { { "GB/s", 8 }, { "MB/s", 0.008 }, { 0 } };

static const struct unit time_units[] = {
	{ "ps", 1 },   { "ns", 1e3 }, { "us", 1e6 }, { "µs", 1e6 },
	{ "ms", 1e9 }, { "s", 1e12 }, { 0 },
};

static const struct unit byte_units[] = {
	{ "", 1 },	   { "B", 1 },	     { "K", 0x1p10 },	{ "KB", 0x1p10 },
	{ "KiB", 0x1p10 }, { "M", 0x1p20 },  { "MB", 0x1p20 },	{ "MiB", 0x1p20 },
	{ "G", 0x1p30 },   { "GB", 0x1p30 }, { "GiB", 0x1p30 }, { 0 },
};

bool value_to_time(const char *text, uint64_t *time_ps)
{
	double value;

	if (!quantity_read(text, time_units, &value) || value > TRAFFIC_MAX_TIME_PS)
		return false;
	*time_ps = (uint64_t)llround(value);
	return *time_ps || value == 0;
}

bool value_to_bytes(const char *text, uint32_t *bytes)
{
	double value;

	if (!quantity_read(text, byte_units, &value) || value > PAYLOAD_LIMIT_BYTES)
		return false;
	*bytes = (uint32_t)value;
	return *bytes == value;
}

static bool read_size(char *text, uint32_t *bytes)
{
	return value_to_bytes(text_trim(text), bytes) && *bytes;
}

static bool read_mix(char *text, struct payload *payload)
{
	double total = 0;

	for (payload->count = 0; text; payload->count++) {
		char *weight = strsep(&text, "+"), *size = strsep(&weight, "@");
		double share = 1;

		if (payload->count == PAYLOAD_MAX_SIZES ||
		    !read_size(size, &payload->bytes[payload->count]) ||
		    (weight && !quantity_read(weight, plain_units, &share)) || share == 0)
			return false;
		payload->shares[payload->count] = share;
		total += share;
	}
	for (unsigned int i = 0; i < payload->count; i++)
		payload->shares[i] /= total;
	return isfinite(total);
}

bool value_to_payload(const char *text, struct payload *payload)
{
	char copy[SETTING_TEXT_BYTES], *rest = copy;

	snprintf(copy, sizeof(copy), "%s", text);
	if (!strncasecmp(copy, "exp:", 4)) {
		*payload = (struct payload){ .shape = PAYLOAD_EXPONENTIAL, .count = 1 };
		return read_size(copy + 4, &payload->bytes[0]);
	}
	if (strchr(copy, '-')) {
		*payload = (struct payload){ .shape = PAYLOAD_RANGE, .count = 2 };
		return read_size(strsep(&rest, "-"), &payload->bytes[0]) &&
		       read_size(rest, &payload->bytes[1]) &&
		       payload->bytes[0] <= payload->bytes[1];
	}
	*payload = (struct payload){ .shape = PAYLOAD_MIX };
	return read_mix(copy, payload);
}

bool value_to_rate(const char *text, struct physical_rate *rate)
{
	char *rest;
	unsigned long lanes = strtoul(text, &rest, 10);

	if (lanes > UINT8_MAX || !link_code_from_lanes((unsigned int)lanes) ||
	    (*rest != 'x' && *rest != 'X'))
		return false;
	rate->lanes = (uint8_t)lanes;
	rate->speed = (uint8_t)link_speed_parse(rest + 1 + strspn(rest + 1, " "));
	return rate->speed != SPEED_UNKNOWN;
}

/* "4x16", or "4" for 16 lanes. */
static bool read_pcie(const char *text, double *gbps)
{
	static const double lane_gbps[] = { 2.5 * 8 / 10, 5.0 * 8 / 10, 8.0 * 128 / 130,
					    16.0 * 128 / 130, 32.0 * 128 / 130 };
	uint64_t lanes = 16;

	if (text[0] < '1' || text[0] > '5')
		return false;
	if (text[1] && (!strchr("xX", text[1]) || !text_to_unsigned(text + 2, 32, &lanes)))
		return false;
	*gbps = lane_gbps[text[0] - '1'] * (double)lanes;
	return lanes && !(lanes & (lanes - 1));
}

bool value_to_bus(const char *text, struct host_bus *bus)
{
	*bus = (struct host_bus){ 0 };
	if (!strcasecmp(text, "none"))
		return true;
	if (!strncasecmp(text, "pcie", 4))
		return read_pcie(text + 4, &bus->gbps);
	/* 32 bits at 33 MHz, and 64 bits at 133 MHz. */
	if (!strcasecmp(text, "pci"))
		*bus = (struct host_bus){ 32 * 0.1 / 3, true };
	else if (!strcasecmp(text, "pci-x"))
		*bus = (struct host_bus){ 64 * 0.4 / 3, true };
	else if (!quantity_read(text, bandwidth_units, &bus->gbps))
		return false;
	return bus->gbps >= 0.008;
}

/* Takes the number before the next separator off the front of a list. */
static bool take_number(char **list, const char *separator, unsigned int max, uint8_t *number)
{
	uint64_t value;

	if (!*list || !text_to_unsigned(text_trim(strsep(list, separator)), max, &value))
		return false;
	*number = (uint8_t)value;
	return true;
}

bool value_to_sl2vl(const char *text, uint64_t *map)
{
	char copy[SETTING_TEXT_BYTES], *rest = copy;
	uint8_t vl;

	snprintf(copy, sizeof(copy), "%s", text);
	*map = UINT64_MAX;
	for (unsigned int sl = 0; rest; sl++) {
		if (sl == SL_COUNT || !take_number(&rest, ",", VL_DROP, &vl))
			return false;
		*map = sl2vl_with(*map, sl, vl);
	}
	return true;
}

bool value_to_vlarb(const char *text, struct lab_vlarb_entry entries[LAB_VLARB_ENTRIES])
{
	char copy[SETTING_TEXT_BYTES], *rest = copy;

	snprintf(copy, sizeof(copy), "%s", text);
	memset(entries, 0, LAB_VLARB_ENTRIES * sizeof(*entries));
	for (unsigned int i = 0; rest; i++)
		if (i == LAB_VLARB_ENTRIES ||
		    !take_number(&rest, ":", VL_DROP - 1, &entries[i].vl) ||
		    !take_number(&rest, ",", UINT8_MAX, &entries[i].weight))
			return false;
	return true;
}
