#include "sm/store/acknowledgements.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "protocol/describe.h"

struct acknowledgements {
	struct state_file *file;
	json_t *entries; /* by key; replies and saves share them, so they are replaced and never
			    changed */
	json_t *seen;	 /* the keys whose finding has been there since the daemon started */
};

struct key {
	char text[80];
};

static struct key key_of(const char *kind, const struct event_place *place)
{
	struct key key;

	if (place)
		snprintf(key.text, sizeof(key.text), "%.48s %" PRIx64 " %u", kind, place->node_guid,
			 place->port);
	else
		snprintf(key.text, sizeof(key.text), "%.48s", kind);
	return key;
}

struct event_place acknowledgement_place(const json_t *entry)
{
	const json_t *at = json_object_get(entry, "at");

	return (struct event_place){ json_get_guid(at, "guid"),
				     (uint8_t)json_get_integer(at, "port") };
}

static struct key key_of_entry(const json_t *entry)
{
	struct event_place place = acknowledgement_place(entry);

	return key_of(json_get_text(entry, "kind"), json_get_flag(entry, "always") ? NULL : &place);
}

json_t *acknowledgements_list(const struct acknowledgements *acknowledgements)
{
	json_t *list = json_array(), *entry;
	const char *key;

	json_object_foreach(acknowledgements->entries, key, entry)
		json_array_append(list, entry);
	return list;
}

static json_t *snapshot(void *context)
{
	return json_pack("{so}", "acknowledgements", acknowledgements_list(context));
}

static bool restore(void *context, json_t *document)
{
	struct acknowledgements *acknowledgements = context;
	json_t *list = json_object_get(document, "acknowledgements"), *entry;
	size_t i;

	json_array_foreach(list, i, entry)
		if (!*json_get_text(entry, "kind"))
			return false;
	json_array_foreach(list, i, entry)
		json_object_set(acknowledgements->entries, key_of_entry(entry).text, entry);
	return json_is_array(list);
}

static bool adopt(void *context, json_t *document)
{
	struct acknowledgements *acknowledgements = context;

	json_object_clear(acknowledgements->entries);
	json_object_clear(acknowledgements->seen);
	return restore(acknowledgements, document);
}

int acknowledgements_open(struct loop *loop, struct store *store, struct acknowledgements **opened,
			  struct error *error)
{
	static const struct state_format format = {
		.name = "acknowledgements.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
		.adopt = adopt,
		.is_wanted = true,
	};
	struct acknowledgements *acknowledgements = xmalloc(sizeof(*acknowledgements));

	*acknowledgements = (struct acknowledgements){ state_file_create(loop, store, &format,
									 acknowledgements),
						       json_object(), json_object() };

	int result = state_file_load_or_set_aside(acknowledgements->file, error);

	if (result)
		acknowledgements_close(acknowledgements);
	else
		*opened = acknowledgements;
	return result;
}

void acknowledgements_close(struct acknowledgements *acknowledgements)
{
	if (!acknowledgements)
		return;
	state_file_flush(acknowledgements->file);
	state_file_destroy(acknowledgements->file);
	json_decref(acknowledgements->entries);
	json_decref(acknowledgements->seen);
	free(acknowledgements);
}

const struct state_file *acknowledgements_file(const struct acknowledgements *acknowledgements)
{
	return acknowledgements->file;
}

json_t *acknowledgements_add(struct acknowledgements *acknowledgements, const char *kind,
			     const struct finding *finding, const char *reason, uint64_t time_us)
{
	struct key key = key_of(kind, finding ? &finding->at.place : NULL);

	if (json_object_size(acknowledgements->entries) >= MAX_ACKNOWLEDGEMENTS &&
	    !json_object_get(acknowledgements->entries, key.text))
		return NULL;

	json_t *entry = json_object();

	json_put_text(entry, "kind", kind);
	json_put_flag(entry, "always", !finding);
	json_put(entry, "at",
		 finding ? describe_named_place(finding->at.place, finding->at.name) : json_null());
	json_put(entry, "peer",
		 finding ? describe_named_place(finding->peer.place, finding->peer.name) :
			   json_null());
	json_put_real(entry, "weight", finding ? finding->weight : 0);
	json_put_text(entry, "reason", reason);
	json_put(entry, "since", describe_time(time_us));
	json_put(acknowledgements->entries, key.text, entry);
	json_put_flag(acknowledgements->seen, key.text, finding);
	state_file_touch(acknowledgements->file, 0);
	return entry;
}

void acknowledgements_remove(struct acknowledgements *acknowledgements, const json_t *entry)
{
	struct key key = key_of_entry(entry);

	json_object_del(acknowledgements->seen, key.text);
	json_object_del(acknowledgements->entries, key.text);
	state_file_touch(acknowledgements->file, 0);
}

const char *acknowledgements_reason(const struct acknowledgements *acknowledgements,
				    const struct finding *finding)
{
	if (!json_object_size(acknowledgements->entries))
		return NULL;

	const json_t *entry = json_object_get(acknowledgements->entries, finding->kind);

	if (entry)
		return json_get_text(entry, "reason");
	entry = json_object_get(acknowledgements->entries,
				key_of(finding->kind, &finding->at.place).text);
	return entry && finding->weight <= json_get_number(entry, "weight") + 1e-9 ?
		       json_get_text(entry, "reason") :
		       NULL;
}

void acknowledgements_note_finding(void *context, const struct finding *finding)
{
	struct acknowledgement_review *review = context;

	if (!json_object_size(review->acknowledgements->entries))
		return;

	struct key key = key_of(finding->kind, &finding->at.place);

	if (!json_object_get(review->acknowledgements->entries, key.text))
		return;
	if (!review->present)
		review->present = json_object();
	json_put_flag(review->present, key.text, true);
	json_put_flag(review->acknowledgements->seen, key.text, true);
}

/* While its node or cable is away, nobody can tell whether a fault has been mended. */
static bool can_be_judged(const json_t *entry, const struct topology *topology)
{
	struct event_place place = acknowledgement_place(entry);
	const struct event_kind *kind = event_kind_find(json_get_text(entry, "kind"));
	uint32_t port = topology_find_port(topology, place.node_guid, place.port);

	if (!kind || kind->is_intermittent)
		return false;
	return !place.node_guid ||
	       (port != NO_INDEX && (!place.port || topology->ports[port].peer != NO_INDEX));
}

void acknowledgements_end_review(struct acknowledgement_review *review,
				 const struct topology *topology)
{
	struct acknowledgements *acknowledgements = review->acknowledgements;
	const char *key;
	json_t *entry;
	void *following;

	json_object_foreach_safe(acknowledgements->entries, following, key,
				 entry) if (json_get_flag(acknowledgements->seen, key) &&
					    !json_object_get(review->present, key) &&
					    can_be_judged(entry, topology))
		acknowledgements_remove(acknowledgements, entry);
	json_decref(review->present);
}
