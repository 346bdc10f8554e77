#include "sm/store/memo.h"

#include <errno.h>

#include "base/json.h"
#include "routing/engines/registry.h"

static json_t *snapshot(void *context)
{
	const struct memo_notes *notes = context;

	return json_pack("{sb sb so so ss?}", "had_partition_file", notes->had_partition_file,
			 "partitions_held", notes->partitions_held, "partitions_digest",
			 json_guid(notes->partitions_digest), "routing_digest",
			 json_guid(notes->routing_digest), "engine", notes->engine);
}

static bool restore(void *context, json_t *document)
{
	struct memo_notes *notes = context;
	const struct routing_engine *engine =
		routing_engine_find(json_get_text(document, "engine"));

	notes->engine = engine ? engine->name : NULL;
	notes->had_partition_file = json_get_flag(document, "had_partition_file");
	notes->partitions_held = json_get_flag(document, "partitions_held");
	notes->partitions_digest = json_get_guid(document, "partitions_digest");
	notes->routing_digest = json_get_guid(document, "routing_digest");
	return true;
}

int memo_open(struct memo *memo, struct loop *loop, struct store *store, struct error *error)
{
	static const struct state_format format = {
		.name = "policy.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
	};

	memo->file = state_file_create(loop, store, &format, &memo->notes);
	int result = state_file_load(memo->file, error);

	if (result != -EBADMSG)
		return result;
	/* The file is damaged, so hold the policy: no port gains keys beyond those that it has. */
	memo->notes.partitions_held = true;
	return state_file_load_or_set_aside(memo->file, error);
}

void memo_close(struct memo *memo)
{
	state_file_destroy(memo->file);
}

void memo_update(struct memo *memo, struct memo_notes notes)
{
	if (notes.had_partition_file != memo->notes.had_partition_file ||
	    notes.partitions_held != memo->notes.partitions_held ||
	    notes.partitions_digest != memo->notes.partitions_digest ||
	    notes.routing_digest != memo->notes.routing_digest ||
	    notes.engine != memo->notes.engine)
		state_file_touch(memo->file, 0);
	memo->notes = notes;
}
