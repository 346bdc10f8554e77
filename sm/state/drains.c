#include "sm/state/drains.h"

#include "base/alloc.h"
#include "base/json.h"
#include "fabric/topology.h"

static json_t *snapshot(void *context)
{
	const struct drains *drains = context;
	json_t *list = json_array();

	for (size_t i = 0; i < drains->count; i++)
		json_array_append_new(list, json_pack("{so si}", "guid",
						      json_guid(drains->places[i].node_guid),
						      "port", drains->places[i].port));
	return json_pack("{so}", "drains", list);
}

static bool restore(void *context, json_t *document)
{
	struct drains *drains = context;
	json_t *list = json_object_get(document, "drains"), *entry;
	size_t i;

	json_array_foreach(list, i, entry) {
		json_int_t port = json_get_integer(entry, "port");
		uint64_t guid = json_get_guid(entry, "guid");

		if (!guid || port < 0 || port > NODE_MAX_PORTS || i == MAX_DRAINS) {
			drains->count = 0;
			return false;
		}
		*ARRAY_PUSH(drains->places, drains->count, drains->capacity) =
			(struct event_place){ guid, (uint8_t)port };
	}
	return json_is_array(list);
}

int drains_open(struct drains *drains, struct loop *loop, struct store *store, struct error *error)
{
	static const struct state_format format = { "drains.json", 1,	 snapshot,
						    restore,	   NULL, "drains.json.copy" };

	drains->file = state_file_create(loop, store, &format, drains);
	return state_file_load_or_set_aside(drains->file, error);
}

void drains_close(struct drains *drains)
{
	state_file_destroy(drains->file);
	free(drains->places);
}

static size_t find(const struct drains *drains, struct event_place place)
{
	size_t i = 0;

	while (i < drains->count && !same_place(drains->places[i], place))
		i++;
	return i;
}

bool drains_contain(const struct drains *drains, struct event_place place)
{
	return find(drains, place) < drains->count;
}

bool drains_add(struct drains *drains, struct event_place place)
{
	if (drains->count == MAX_DRAINS)
		return false;
	*ARRAY_PUSH(drains->places, drains->count, drains->capacity) = place;
	state_file_touch(drains->file, 0);
	return true;
}

bool drains_remove(struct drains *drains, struct event_place place)
{
	size_t i = find(drains, place);

	if (i == drains->count)
		return false;
	drains->places[i] = drains->places[--drains->count];
	state_file_touch(drains->file, 0);
	return true;
}
