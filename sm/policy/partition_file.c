#include "sm/policy/partition_file.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

#define INHERITED_PATH "the partition file of the last master"

static json_t *snapshot(void *context)
{
	const struct partition_file *shared = context;

	return json_pack("{ss? sb}", "text", shared->text, "inherited", shared->is_inherited);
}

static void set_text(struct partition_file *shared, const char *text)
{
	free(shared->text);
	shared->text = text ? xstrdup(text) : NULL;
}

/* NULL, for no file, is valid. */
static bool is_valid(const char *text)
{
	struct partitions *partitions = NULL;
	struct error ignored;
	bool parses = !text || !partitions_parse(text, INHERITED_PATH, &partitions, &ignored);

	partitions_destroy(partitions);
	return parses;
}

static bool restore(void *context, json_t *document)
{
	struct partition_file *shared = context;
	const char *text = json_string_value(json_object_get(document, "text"));

	if (!is_valid(text))
		return false;
	set_text(shared, text);
	shared->is_inherited = text && json_get_flag(document, "inherited");
	return true;
}

/* A master without a file has nothing to pass on. */
static bool adopt(void *context, json_t *document)
{
	struct partition_file *shared = context;
	const char *text = json_string_value(json_object_get(document, "text"));

	if (!text || text_is_same(text, shared->text))
		return true;
	if (!is_valid(text))
		return false;
	set_text(shared, text);
	shared->is_inherited = !text_is_same(text, shared->own->partitions->text);
	shared->adopted(shared->context);
	return true;
}

int partition_file_open(struct partition_file *shared, struct loop *loop, struct store *store,
			struct error *error)
{
	static const struct state_format format = {
		.name = "partition_file.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
		.copy_name = "partition_file.json.copy",
		.adopt = adopt,
		.is_wanted = true,
	};

	shared->file = state_file_create(loop, store, &format, shared);
	return state_file_load_or_set_aside(shared->file, error);
}

void partition_file_close(struct partition_file *shared)
{
	state_file_destroy(shared->file);
	config_unref(shared->own);
	free(shared->text);
}

static bool would_inherit(const struct partition_file *shared, const struct config *own,
			  bool prefers_own)
{
	return shared->is_inherited && !(prefers_own && own->partitions->from_file) &&
	       !text_is_same(own->partitions->text, shared->text);
}

const struct config *partition_file_choose(const struct partition_file *shared,
					   const struct config *own, bool prefers_own)
{
	struct partitions *partitions;
	struct error ignored;

	if (!would_inherit(shared, own, prefers_own) ||
	    partitions_parse(shared->text, INHERITED_PATH, &partitions, &ignored))
		return config_ref(own);
	if (!own->options.qos)
		partitions_clear_sls(partitions);
	return config_with_partitions(own, partitions);
}

static void set_inherited(struct partition_file *shared, bool is_inherited)
{
	if (is_inherited != shared->is_inherited)
		state_file_touch(shared->file, 0);
	shared->is_inherited = is_inherited;
}

void partition_file_use(struct partition_file *shared, const struct config *own, bool prefers_own)
{
	set_inherited(shared, would_inherit(shared, own, prefers_own));
	config_ref(own);
	config_unref(shared->own);
	shared->own = own;
}

void partition_file_inherit(struct partition_file *shared)
{
	set_inherited(shared, partition_file_differs(shared));
}

bool partition_file_publish(struct partition_file *shared)
{
	if (shared->is_inherited || text_is_same(shared->own->partitions->text, shared->text))
		return false;
	set_text(shared, shared->own->partitions->text);
	state_file_touch(shared->file, 0);
	return true;
}

bool partition_file_differs(const struct partition_file *shared)
{
	return shared->text && !text_is_same(shared->own->partitions->text, shared->text);
}

/* The first line in which two texts differ: as it is in the first, unless that has ended. */
static const char *first_difference(const char *one, const char *other)
{
	size_t line = 0;

	for (size_t at = 0; one[at] && one[at] == other[at]; at++)
		if (one[at] == '\n')
			line = at + 1;
	return (one[line] ? one : other) + line;
}

struct error partition_file_warning(const struct partition_file *shared, bool is_master,
				    bool has_masters_state)
{
	const char *own = shared->own->partitions->text;
	const char *outcome = "a takeover would apply the one here";
	struct error warning = { "" };

	if (text_is_same(own, shared->text) || (!shared->is_inherited && !has_masters_state))
		return warning;
	if (shared->is_inherited)
		outcome =
			is_master ?
				"the latter stays in force until `ibsmctl reload --own-partitions`" :
				"the latter would stay in force after a takeover";

	const char *line = first_difference(shared->text ? shared->text : "", own ? own : "");

	error_set(&warning, 0, "the partition file here differs from the %s, first at \"%.*s\"; %s",
		  is_master ? "last master's" : "master's", (int)MIN(strcspn(line, "\n"), 100),
		  line, outcome);
	text_make_printable(warning.text);
	return warning;
}
