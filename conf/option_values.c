/* From an option's text to its member of struct options. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "conf/option_table.h"
#include "conf/values.h"

static int parse_guid_list(char *text, struct guid_list *list, struct error *why)
{
	size_t capacity = 0;

	for (char *item; (item = value_next_item(&text, ", \t"));)
		if (value_guid(item, ARRAY_PUSH(list->guids, list->count, capacity), why))
			return -EINVAL;
	return 0;
}

static int parse_vlarb(char *text, struct vlarb_table *table, struct error *why)
{
	*table = (struct vlarb_table){ 0 };
	for (char *item; (item = value_next_item(&text, ",")); table->count++) {
		const char *weight = value_split(item, ":");

		if (table->count == VLARB_MAX_ENTRIES || !weight ||
		    value_byte(item, 0, VL_DROP - 1, &table->entries[table->count].vl, NULL) ||
		    value_byte(weight, 0, UINT8_MAX, &table->entries[table->count].weight, NULL))
			return error_set(
				why, -EINVAL,
				"entry %u: expected up to %d pairs VL:WEIGHT, with a VL up to 14 and a weight up to 255",
				table->count + 1, VLARB_MAX_ENTRIES);
	}
	return 0;
}

/* SLs beyond the end of the list get VL 0, as in OpenSM. */
static int parse_sl2vl(char *text, uint64_t *map, struct error *why)
{
	unsigned int sl = 0;
	uint8_t vl = 0;

	*map = 0;
	for (char *item; (item = value_next_item(&text, ",")); sl++) {
		if (sl == SL_COUNT || value_byte(item, 0, VL_DROP, &vl, NULL))
			return error_set(
				why, -EINVAL,
				"entry %u: expected up to 16 VLs from 0 to 15, separated by commas",
				sl + 1);
		*map = sl2vl_with(*map, sl, vl);
	}
	return 0;
}

static int parse_member(const struct option_spec *spec, char *text, void *member, struct error *why)
{
	uint64_t number = 0;
	int code;

	switch (spec->kind) {
	case OPTION_FLAG:
		return value_flag(text, member, why);
	case OPTION_NUMBER:
		code = value_number(text, spec->min, spec->max, &number, why);
		*(unsigned int *)member = (unsigned int)number;
		return code;
	case OPTION_CHOICE:
		return value_choice(text, spec->choices, member, why);
	case OPTION_GUID:
		return value_guid(text, member, why);
	case OPTION_SECRET:
		return value_number(text, 0, UINT64_MAX, member, why);
	case OPTION_GUID_LIST:
		return parse_guid_list(text, member, why);
	case OPTION_VLARB:
		return parse_vlarb(text, member, why);
	case OPTION_SL2VL:
		return parse_sl2vl(text, member, why);
	case OPTION_PORT_MASK:
		return port_mask_parse(text, member, why);
	case OPTION_DELAY:
		return delay_parse(text, member, why);
	case OPTION_DELAYS:
		return delay_table_parse(text, member, why);
	case OPTION_BY_SL:
		return values_by_sl_parse(text, spec->max, member, why);
	case OPTION_TEXT:
		*(char **)member = xstrdup(text);
		break;
	}
	return 0;
}

int option_parse(const struct option_spec *spec, const char *text, struct options *options,
		 struct error *why)
{
	void *member = (char *)options + spec->offset;

	if (spec->kind == OPTION_TEXT) {
		free(*(char **)member);
		*(char **)member = NULL;
	} else if (spec->kind == OPTION_GUID_LIST) {
		free(((struct guid_list *)member)->guids);
		*(struct guid_list *)member = (struct guid_list){ 0 };
	} else if (spec->kind == OPTION_DELAYS && !text) {
		*(struct delay_table *)member = (struct delay_table){ 0 };
	} else if (spec->kind == OPTION_BY_SL && !text) {
		*(struct values_by_sl *)member = (struct values_by_sl){ 0 };
	}
	if (!text)
		return 0;

	char *copy = xstrdup(text);
	int code = parse_member(spec, copy, member, why);

	free(copy);
	return code;
}

static json_t *list_to_json(enum option_kind kind, const void *member)
{
	const struct guid_list *guids = member;
	const struct vlarb_table *table = member;
	json_t *list = json_array();

	for (size_t i = 0; kind == OPTION_GUID_LIST && i < guids->count; i++)
		json_array_append_new(list, json_guid(guids->guids[i]));
	for (unsigned int i = 0; kind == OPTION_VLARB && i < table->count; i++)
		json_array_append_new(list, json_pack("{s:i, s:i}", "vl", table->entries[i].vl,
						      "weight", table->entries[i].weight));
	for (unsigned int sl = 0; kind == OPTION_SL2VL && sl < SL_COUNT; sl++)
		json_array_append_new(list,
				      json_integer(sl2vl_lookup(*(const uint64_t *)member, sl)));
	return list;
}

static json_t *choice_to_json(const char *choices, unsigned int position)
{
	while (position--)
		choices = strchr(choices, '|') + 1;
	return json_stringn(choices, strcspn(choices, "|"));
}

json_t *option_to_json(const struct option_spec *spec, const struct options *options)
{
	const void *member = (const char *)options + spec->offset;

	switch (spec->kind) {
	case OPTION_FLAG:
		return json_boolean(*(const bool *)member);
	case OPTION_NUMBER:
		return json_integer(*(const unsigned int *)member);
	case OPTION_CHOICE:
		return choice_to_json(spec->choices, *(const unsigned int *)member);
	case OPTION_GUID:
		return json_guid(*(const uint64_t *)member);
	case OPTION_SECRET:
		return json_null();
	case OPTION_TEXT:
		return json_text(*(char *const *)member);
	case OPTION_PORT_MASK:
		return port_mask_to_json(member);
	case OPTION_DELAY:
		return delay_to_json(*(const uint16_t *)member);
	case OPTION_DELAYS:
		return delay_table_to_json(member);
	case OPTION_BY_SL:
		return values_by_sl_to_json(member);
	default:
		return list_to_json(spec->kind, member);
	}
}

void options_release(struct options *options)
{
	for (size_t i = 0; i < option_spec_count; i++)
		option_parse(&option_specs[i], NULL, options, NULL);
}
