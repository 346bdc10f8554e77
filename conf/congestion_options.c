#include "conf/congestion_options.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "conf/values.h"

enum { MULTIPLIER_BITS = 14, MAX_MULTIPLIER = (1 << MULTIPLIER_BITS) - 1, MAX_SHIFT = 3 };

int port_mask_parse(char *text, struct port_mask *mask, struct error *why)
{
	const char *digits = strncasecmp(text, "0x", 2) != 0 ? text : text + 2;
	size_t count = strlen(digits);

	if (!count || count > (size_t)2 * PORT_MASK_BYTES ||
	    digits[strspn(digits, "0123456789abcdefABCDEF")])
		return error_set(why, -EINVAL,
				 "expected up to %d hexadecimal digits, with bit N for port N",
				 2 * PORT_MASK_BYTES);
	*mask = (struct port_mask){ 0 };
	for (size_t place = 0; place < count; place++)
		mask->bytes[PORT_MASK_BYTES - 1 - place / 2] |=
			(uint8_t)(scan_digit_value(digits[count - 1 - place]) << place % 2 * 4);
	return 0;
}

int delay_parse(char *text, uint16_t *delay, struct error *why)
{
	const char *after_colon = value_split(text, ":");
	uint64_t shift = 0, multiplier = 0;

	if (!after_colon || value_number(text, 0, MAX_SHIFT, &shift, NULL) ||
	    value_number(after_colon, 0, MAX_MULTIPLIER, &multiplier, NULL))
		return error_set(
			why, -EINVAL,
			"expected SHIFT:MULTIPLIER, with a shift up to %d and a multiplier up to %d",
			MAX_SHIFT, MAX_MULTIPLIER);
	*delay = (uint16_t)(shift << MULTIPLIER_BITS | multiplier);
	return 0;
}

int delay_table_parse(char *text, struct delay_table *table, struct error *why)
{
	struct delay_table read = { 0 };
	struct error reason;

	for (char *item; (item = value_next_item(&text, ",;")); read.count++) {
		if (read.count == DELAY_TABLE_MAX_ENTRIES)
			return error_set(why, -EINVAL, "more than %d entries",
					 DELAY_TABLE_MAX_ENTRIES);
		if (delay_parse(item, &read.entries[read.count], &reason))
			return error_set(why, -EINVAL, "entry %u: %s", read.count + 1, reason.text);
	}
	*table = read;
	return 0;
}

int values_by_sl_parse(char *text, unsigned int max, struct values_by_sl *values, struct error *why)
{
	struct values_by_sl read = *values;

	for (char *item; (item = value_next_item(&text, ",;"));) {
		const char *after_sl = value_split(item, " \t:");
		uint64_t sl = 0, value = 0;

		if (!after_sl || value_number(item, 0, SL_COUNT - 1, &sl, NULL) ||
		    value_number(after_sl, 0, max, &value, NULL))
			return error_set(why, -EINVAL,
					 "expected an SL up to %d, and then a number up to %u",
					 SL_COUNT - 1, max);
		read.values[sl] = (uint16_t)value;
	}
	*values = read;
	return 0;
}

char *values_by_sl_to_text(const struct values_by_sl *values)
{
	struct error list = { "" };

	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		if (values->values[sl])
			error_set(&list, 0, "%s%s%u %u", list.text, *list.text ? "," : "", sl,
				  values->values[sl]);
	return *list.text ? xstrdup(list.text) : NULL;
}

json_t *port_mask_to_json(const struct port_mask *mask)
{
	json_t *ports = json_array();

	for (unsigned int port = 0; port < 8 * PORT_MASK_BYTES; port++)
		if (mask->bytes[PORT_MASK_BYTES - 1 - port / 8] >> port % 8 & 1)
			json_array_append_new(ports, json_integer(port));
	return ports;
}

json_t *delay_to_json(uint16_t delay)
{
	return json_pack("{s:i, s:i}", "shift", delay >> MULTIPLIER_BITS, "multiplier",
			 delay & MAX_MULTIPLIER);
}

json_t *delay_table_to_json(const struct delay_table *table)
{
	json_t *list = json_array();

	for (unsigned int i = 0; i < table->count; i++)
		json_array_append_new(list, delay_to_json(table->entries[i]));
	return list;
}

json_t *values_by_sl_to_json(const struct values_by_sl *values)
{
	json_t *list = json_array();

	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		json_array_append_new(list, json_integer(values->values[sl]));
	return list;
}

static unsigned int sls_with_values(const struct values_by_sl *values)
{
	unsigned int sls = 0;

	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		sls |= (unsigned int)(values->values[sl] != 0) << sl;
	return sls;
}

static bool has_ports(const struct port_mask *mask)
{
	return memcmp(mask, &(struct port_mask){ 0 }, sizeof(*mask)) != 0;
}

void congestion_options_check(const struct congestion_options *options, bool is_on,
			      void (*warn)(const void *context, const char *name,
					   const char *reason),
			      const void *context)
{
	/* An option that is set needs bits in the control map that has the same prefix. */
	const struct {
		const char *name;
		unsigned int needed_bits;
	} uses[] = {
		{ "cc_sw_cong_setting_victim_mask", has_ports(&options->sw.victim_mask) },
		{ "cc_sw_cong_setting_credit_mask", has_ports(&options->sw.credit_mask) ? 2 : 0 },
		{ "cc_sw_cong_setting_threshold", options->sw.threshold ? 4 : 0 },
		{ "cc_sw_cong_setting_packet_size", options->sw.packet_size ? 4 : 0 },
		{ "cc_sw_cong_setting_credit_starvation_threshold",
		  options->sw.credit_starvation_threshold ? 8 : 0 },
		{ "cc_sw_cong_setting_credit_starvation_return_delay",
		  options->sw.credit_starvation_return_delay ? 8 : 0 },
		{ "cc_sw_cong_setting_marking_rate", options->sw.marking_rate ? 16 : 0 },
		{ "cc_ca_cong_setting_ccti_timer", sls_with_values(&options->ca.ccti_timer) },
		{ "cc_ca_cong_setting_ccti_increase", sls_with_values(&options->ca.ccti_increase) },
		{ "cc_ca_cong_setting_trigger_threshold",
		  sls_with_values(&options->ca.trigger_threshold) },
		{ "cc_ca_cong_setting_ccti_min", sls_with_values(&options->ca.ccti_min) },
	};
	static const char is_off[] = "has no effect without `congestion_control TRUE`";
	struct error reason;

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		bool is_for_switches = !strncmp(uses[i].name, "cc_sw", strlen("cc_sw"));
		unsigned int missing =
			uses[i].needed_bits &
			~(is_for_switches ? options->sw.control_map : options->ca.control_map);

		error_set(&reason, 0,
			  "has no effect without 0x%x in cc_%s_cong_setting_control_map", missing,
			  is_for_switches ? "sw" : "ca");
		if (is_on ? missing : uses[i].needed_bits)
			warn(context, uses[i].name, is_on ? reason.text : is_off);
	}
	if (!is_on && options->cct.count)
		warn(context, "cc_cct", is_off);
	if (is_on && options->cct.count < 2 && sls_with_values(&options->ca.ccti_increase))
		warn(context, "cc_ca_cong_setting_ccti_increase",
		     "has no effect without a table of delays in cc_cct");
}
