#include "sm/store/applied_policy.h"

#include <errno.h>

#include "base/json.h"
#include "routing/engines/registry.h"

static json_t *snapshot(void *context)
{
	const struct policy_notes *notes = context;

	return json_pack("{sb sb so so ss?}", "had_partition_file", notes->had_partition_file,
			 "partitions_held", notes->partitions_held, "partitions_digest",
			 json_guid(notes->partitions_digest), "routing_digest",
			 json_guid(notes->routing_digest), "engine", notes->engine);
}

static bool restore(void *context, json_t *document)
{
	struct policy_notes *notes = context;
	const struct routing_engine *engine =
		routing_engine_find(json_get_text(document, "engine"));

	notes->engine = engine ? engine->name : NULL;
	notes->had_partition_file = json_get_flag(document, "had_partition_file");
	notes->partitions_held = json_get_flag(document, "partitions_held");
	notes->partitions_digest = json_get_guid(document, "partitions_digest");
	notes->routing_digest = json_get_guid(document, "routing_digest");
	return true;
}

int applied_policy_open(struct applied_policy *applied, struct loop *loop, struct store *store,
			struct error *error)
{
	static const struct state_format format = {
		.name = "policy.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
	};

	applied->file = state_file_create(loop, store, &format, &applied->notes);
	int result = state_file_load(applied->file, error);

	if (result != -EBADMSG)
		return result;
	/* The file is damaged, so hold the policy: no port gains keys beyond those that it has. */
	applied->notes.partitions_held = true;
	return state_file_load_or_set_aside(applied->file, error);
}

void applied_policy_close(struct applied_policy *applied)
{
	state_file_destroy(applied->file);
}

void applied_policy_update(struct applied_policy *applied, struct policy_notes notes)
{
	if (notes.had_partition_file != applied->notes.had_partition_file ||
	    notes.partitions_held != applied->notes.partitions_held ||
	    notes.partitions_digest != applied->notes.partitions_digest ||
	    notes.routing_digest != applied->notes.routing_digest ||
	    notes.engine != applied->notes.engine)
		state_file_touch(applied->file, 0);
	applied->notes = notes;
}
