#include <errno.h>

#include "base/alloc.h"
#include "fabric/dump/draft.h"
#include "fabric/dump/dump.h"
#include "fabric/dump/plan.h"

enum { TOPOLOGY_MAX_MEBIBYTES = 1024, LID_WARNINGS = 10 };

/* db_csv comes first, so that no other format misreads the rows in its sections. */
static const struct dump_format *const formats[] = {
	&db_csv_format,	     &plan_format,	 &ibnetdiscover_format, &port_list_format,
	&subnet_list_format, &iblinkinfo_format, &net_dump_format,
};

struct reader {
	struct draft draft;
	void *states[ARRAY_SIZE(formats)];
};

static int read_line(void *context, struct line *line)
{
	struct reader *reader = context;
	int code = 0;

	reader->draft.place = *line;
	for (size_t i = 0; !code && i < ARRAY_SIZE(formats); i++)
		code = formats[i]->read_line(&reader->draft, reader->states[i], line->text);
	return code;
}

int dump_read_topology_or_plan(const char *path, const struct warnings *warnings,
			       struct topology **topology, struct cabling_plan **plan,
			       struct error *error)
{
	struct reader reader = { .draft = { .place = { .path = path, .error = error },
					    .warnings = warnings } };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		reader.states[i] = xcalloc(1, formats[i]->state_size);

	int code = lines_read(path, MEBIBYTES(TOPOLOGY_MAX_MEBIBYTES), read_line, &reader, error);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!code && formats[i]->finish)
			code = formats[i]->finish(&reader.draft, reader.states[i]);
		if (formats[i]->release)
			formats[i]->release(reader.states[i]);
		free(reader.states[i]);
	}
	if (!code && !reader.draft.cabling_plan)
		code = draft_finish(&reader.draft, topology);
	if (code)
		cabling_plan_destroy(reader.draft.cabling_plan);
	else
		*plan = reader.draft.cabling_plan;
	draft_release(&reader.draft);
	return code;
}

int dump_read_topology(const char *path, const struct warnings *warnings,
		       struct topology **topology, struct error *error)
{
	struct cabling_plan *plan = NULL;
	int code = dump_read_topology_or_plan(path, warnings, topology, &plan, error);

	if (code || !plan)
		return code;
	cabling_plan_destroy(plan);
	error_set(
		error, 0,
		"%s: this is a cabling plan, which needs a fabric to go with it: see ibsmctl diff and ibsmctl whatif --add",
		path);
	return -EINVAL;
}

static const char *why_not_kept(const struct topology *assigned, uint32_t port, unsigned int lid)
{
	if (lid > LID_UNICAST_TOP)
		return "is out of range";
	if (lid % (1U << assigned->ports[port].lmc))
		return "does not suit the LMC";
	return topology_find_lid(assigned, lid) == NO_INDEX ? "cannot be used" : "is taken twice";
}

static void warn_of_new_lids(const char *path, const struct topology *found,
			     const struct topology *assigned, const struct warnings *warnings)
{
	uint32_t missing = 0, moved = 0, example = NO_INDEX;

	for (uint32_t i = 0; i < found->end_port_count; i++) {
		uint32_t port = found->end_ports[i];
		unsigned int lid = found->ports[port].lid;

		if (!lid && !missing++)
			example = port;
		if (lid && lid != assigned->ports[port].lid && moved++ < LID_WARNINGS)
			warnings_add(warnings, "%s: LID %u of %s %s; it gets LID %u", path, lid,
				     topology_label(found, port).text,
				     why_not_kept(assigned, port, lid), assigned->ports[port].lid);
	}
	if (moved > LID_WARNINGS)
		warnings_add(warnings, "%s: %u more ports get another LID", path,
			     moved - LID_WARNINGS);
	/* A fabric that no manager has seen has no LIDs at all, which is nothing odd. */
	if (missing && missing < found->end_port_count)
		warnings_add(warnings, "%s: ports without a LID get one: %u, among them %s", path,
			     missing, topology_label(found, example).text);
}

int dump_make_routable(const char *path, const struct topology *found,
		       const struct lid_rules *rules, const struct warnings *warnings,
		       struct topology **topology, struct error *error)
{
	struct topology *assigned = topology_copy(found);
	struct lid_rules as_found = lids_rules_as_found(found);
	uint32_t without = lids_assign(assigned, rules ? rules : &as_found);

	if (without) {
		topology_unref(assigned);
		return error_set(error, -ENOSPC, "%s: no LID is left for %u of its %u end ports",
				 path, without, found->end_port_count);
	}
	warn_of_new_lids(path, found, assigned, warnings);
	*topology = assigned;
	return 0;
}

int dump_read_routable(const char *path, const struct lid_rules *rules,
		       const struct warnings *warnings, struct topology **topology,
		       struct error *error)
{
	struct topology *found = NULL;
	int code = dump_read_topology(path, warnings, &found, error);

	if (!code)
		code = dump_make_routable(path, found, rules, warnings, topology, error);
	topology_unref(found);
	return code;
}
