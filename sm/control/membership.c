#include "sm/control/membership.h"

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/sa/visibility.h"

static uint16_t *make_room_for_keys(const struct view *view)
{
	return xcalloc(2 * view->config->partitions->count, sizeof(uint16_t));
}

/* Empty slots may be among them. */
static const uint16_t *keys_of(const struct view *view, uint32_t port, uint16_t *room,
			       size_t *count)
{
	struct partition_subject subject = visibility_subject(view, port);

	if (view->nodes)
		return view_pkeys(view, port, count);
	*count = partitions_keys_of(view->config->partitions, &subject,
				    view->config->options.allow_both_pkeys, room);
	return room;
}

const char *membership_name(uint16_t key)
{
	return key & PKEY_FULL ? "full" : "limited";
}

json_t *membership_partitions(const struct view *view)
{
	const struct partitions *partitions = view->config->partitions;
	uint32_t *holders = xcalloc(UINT16_MAX + 1, sizeof(*holders));
	uint16_t *room = make_room_for_keys(view);
	json_t *rows = json_array();

	for (uint32_t i = 0; i < view->topology->end_port_count; i++) {
		size_t count;
		const uint16_t *keys = keys_of(view, view->topology->end_ports[i], room, &count);

		while (count--)
			holders[keys[count]]++;
	}
	for (size_t i = 0; i < partitions->count; i++) {
		const struct partition *partition = &partitions->list[i];
		json_t *row = json_object();

		json_put_text(row, "name", partition->name);
		json_put(row, "pkey", describe_pkey(partition->pkey));
		json_put_count(row, "sl", partition->sl);
		json_put_flag(row, "ipoib", partition->ipoib);
		json_put_count(row, "full", holders[partition->pkey | PKEY_FULL]);
		json_put_count(row, "limited", holders[partition->pkey]);
		json_array_append_new(rows, row);
	}
	free(room);
	free(holders);
	return rows;
}

json_t *membership_members(const struct view *view, uint16_t pkey, uint32_t first, uint32_t end)
{
	uint16_t *room = make_room_for_keys(view);
	json_t *rows = json_array();

	for (uint32_t i = first; i < MIN(end, view->topology->end_port_count); i++) {
		uint32_t port = view->topology->end_ports[i];
		size_t count;
		const uint16_t *keys = keys_of(view, port, room, &count);

		for (size_t slot = 0; slot < count; slot++) {
			if ((keys[slot] ^ pkey) & PKEY_BASE_MASK)
				continue;

			json_t *row = describe_end_port(view->topology, port);
			json_put_text(row, "membership", membership_name(keys[slot]));
			json_array_append_new(rows, row);
		}
	}
	free(room);
	return rows;
}

json_t *membership_of_keys(const struct view *view, const uint16_t *keys, size_t count)
{
	json_t *rows = json_array();

	for (size_t slot = 0; slot < count; slot++) {
		uint16_t pkey = keys[slot] & PKEY_BASE_MASK;

		if (!pkey)
			continue;

		const struct partition *partition = partitions_find(view->config->partitions, pkey);
		json_t *row = json_object();

		json_put_text(row, "name", partition ? partition->name : NULL);
		json_put(row, "pkey", describe_pkey(pkey));
		json_put_text(row, "membership", membership_name(keys[slot]));
		json_array_append_new(rows, row);
	}
	return rows;
}

json_t *membership_of_port(const struct view *view, uint32_t port)
{
	uint16_t *room = make_room_for_keys(view);
	size_t count;
	const uint16_t *keys = keys_of(view, port, room, &count);
	json_t *rows = membership_of_keys(view, keys, count);

	free(room);
	return rows;
}
