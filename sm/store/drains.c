#include "sm/store/drains.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "fabric/avoid.h"

/* Version 1 had only the first list, and in its entries only guid and port. */
static const char *const list_names[DRAIN_ACTIONS] = { "drains", "disabled", "enabling" };

static int compare_drain(const struct drain *drain, enum drain_action action,
			 struct event_place place)
{
	if (drain->action != action)
		return COMPARE(drain->action, action);
	if (drain->at.node_guid != place.node_guid)
		return COMPARE(drain->at.node_guid, place.node_guid);
	return COMPARE(drain->at.port, place.port);
}

/* The index of the first entry that does not sort before this action and place. */
static size_t position_of(const struct drains *drains, enum drain_action action,
			  struct event_place place)
{
	size_t low = 0, high = drains->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_drain(&drains->list[middle], action, place) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct drain *drains_find(const struct drains *drains, enum drain_action action,
				struct event_place place)
{
	size_t at = position_of(drains, action, place);

	return at < drains->count && !compare_drain(&drains->list[at], action, place) ?
		       &drains->list[at] :
		       NULL;
}

size_t drains_count(const struct drains *drains, enum drain_action action)
{
	struct event_place first = { 0 };

	return position_of(drains, action + 1, first) - position_of(drains, action, first);
}

static bool insert(struct drains *drains, const struct drain *drain)
{
	size_t at = position_of(drains, drain->action, drain->at);

	if (!drains_find(drains, drain->action, drain->at)) {
		if (drains->count == MAX_DRAINS)
			return false;
		drains->list = array_make_room(drains->list, drains->count, &drains->capacity,
					       sizeof(*drain));
		memmove(&drains->list[at + 1], &drains->list[at],
			(drains->count++ - at) * sizeof(*drain));
	}
	drains->list[at] = *drain;
	return true;
}

static void note_change(struct drains *drains)
{
	drains->changes++;
	state_file_touch(drains->file, 0);
}

bool drains_put(struct drains *drains, const struct drain *drain)
{
	if (!insert(drains, drain))
		return false;
	note_change(drains);
	return true;
}

bool drains_remove(struct drains *drains, enum drain_action action, struct event_place place)
{
	size_t at = position_of(drains, action, place);

	if (!drains_find(drains, action, place))
		return false;
	memmove(&drains->list[at], &drains->list[at + 1],
		(--drains->count - at) * sizeof(*drains->list));
	note_change(drains);
	return true;
}

bool drains_port_is_disabled(const struct drains *drains, struct event_place port)
{
	return drains_find(drains, DRAIN_DISABLE, port);
}

bool drains_port_awaits_enabling(const struct drains *drains, struct event_place port)
{
	return drains_find(drains, DRAIN_ENABLE, port);
}

bool drains_cover(const struct drains *drains, struct event_place place)
{
	return drains_find(drains, DRAIN_ROUTES, place) || drains_port_is_disabled(drains, place) ||
	       drains_port_awaits_enabling(drains, place) ||
	       drains_find(drains, DRAIN_ROUTES, (struct event_place){ place.node_guid, 0 });
}

static void mark_cables(struct topology *topology, struct event_place place)
{
	if (place.port)
		avoid_cable(topology, topology_find_port(topology, place.node_guid, place.port));
	else
		avoid_node(topology, topology_find_node(topology, place.node_guid));
}

void drains_mark_avoided(const struct drains *drains, struct topology *topology)
{
	for (size_t i = 0; i < drains->count; i++)
		if (drains->list[i].action != DRAIN_ENABLE)
			mark_cables(topology, drains->list[i].at);
	for (size_t i = 0; i < drains->faulty_count; i++)
		mark_cables(topology, drains->faulty[i]);
}

static json_t *stored_place(struct event_place place, const char *name)
{
	return json_pack("{so si ss}", "guid", json_guid(place.node_guid), "port", place.port,
			 "name", name);
}

static json_t *snapshot(void *context)
{
	const struct drains *drains = context;
	json_t *document = json_object();

	for (size_t action = 0; action < DRAIN_ACTIONS; action++)
		json_put(document, list_names[action], json_array());
	for (size_t i = 0; i < drains->count; i++) {
		const struct drain *drain = &drains->list[i];
		json_t *entry = stored_place(drain->at, drain->name);

		if (drain->peer.node_guid)
			json_put(entry, "peer", stored_place(drain->peer, drain->peer_name));
		json_put_text(entry, "reason", drain->reason);
		json_put_count(entry, "since_us", drain->since_us);
		json_array_append_new(json_object_get(document, list_names[drain->action]), entry);
	}
	return document;
}

static void restore_text(const json_t *entry, const char *key, char *text, size_t size)
{
	snprintf(text, size, "%s", json_get_text(entry, key));
	text_make_printable(text);
}

static bool restore_place(const json_t *entry, struct event_place *place, char *name)
{
	json_int_t port = json_get_integer(entry, "port");

	*place = (struct event_place){ json_get_guid(entry, "guid"), (uint8_t)port };
	restore_text(entry, "name", name, NODE_DESCRIPTION_BYTES + 1);
	return port >= 0 && port <= NODE_MAX_PORTS;
}

static bool restore_entry(struct drains *drains, enum drain_action action, const json_t *entry)
{
	struct drain drain = { .action = action,
			       .since_us = (uint64_t)json_get_integer(entry, "since_us") };

	restore_text(entry, "reason", drain.reason, sizeof(drain.reason));
	return restore_place(entry, &drain.at, drain.name) && drain.at.node_guid &&
	       restore_place(json_object_get(entry, "peer"), &drain.peer, drain.peer_name) &&
	       insert(drains, &drain);
}

static bool restore(void *context, json_t *document)
{
	struct drains *drains = context;
	bool is_sound = json_is_array(json_object_get(document, list_names[DRAIN_ROUTES]));

	for (enum drain_action action = 0; action < DRAIN_ACTIONS; action++) {
		const json_t *list = json_object_get(document, list_names[action]);

		for (size_t i = 0; is_sound && i < json_array_size(list); i++)
			is_sound = restore_entry(drains, action, json_array_get(list, i));
	}
	if (!is_sound)
		drains->count = 0;
	return is_sound;
}

static bool adopt(void *context, json_t *document)
{
	struct drains *drains = context;

	drains->count = 0;
	drains->changes++;
	return restore(drains, document);
}

int drains_open(struct drains *drains, struct loop *loop, struct store *store, struct error *error)
{
	static const struct state_format format = {
		.name = "drains.json",
		.version = 2,
		.snapshot = snapshot,
		.restore = restore,
		.copy_name = "drains.json.copy",
		.adopt = adopt,
		.is_wanted = true,
	};

	drains->file = state_file_create(loop, store, &format, drains);
	return state_file_load_or_set_aside(drains->file, error);
}

void drains_close(struct drains *drains)
{
	state_file_destroy(drains->file);
	free(drains->list);
	free(drains->faulty);
}

struct drains drains_copy(const struct drains *drains)
{
	struct drains copy = { .count = drains->count, .faulty_count = drains->faulty_count };

	if (copy.count)
		copy.list = xmemdup(drains->list, copy.count * sizeof(*copy.list));
	if (copy.faulty_count)
		copy.faulty = xmemdup(drains->faulty, copy.faulty_count * sizeof(*copy.faulty));
	return copy;
}
