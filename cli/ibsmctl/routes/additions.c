#include "cli/ibsmctl/routes/additions.h"

#include <string.h>

#include "analysis/planned_topology.h"
#include "base/alloc.h"
#include "base/text.h"
#include "fabric/lids.h"

static int add_plan(const struct cabling_plan *plan, struct topology **topology)
{
	struct topology *grown;
	struct error error;

	if (planned_topology_create(plan, *topology, PLAN_ADDED, NULL, &grown, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	topology_unref(*topology);
	*topology = grown;
	return 0;
}

static int add_file(const char *path, struct topology **topology)
{
	struct cabling_plan *plan = NULL;
	struct topology *dump = NULL;
	struct error error;
	int status;

	if (dump_read_topology_or_plan(path, NULL, &dump, &plan, &error))
		status = command_fail(EXIT_TROUBLE, "%s", error.text);
	else if (!plan)
		status = command_fail(EXIT_TROUBLE, "%s is a dump; --add takes a cabling plan",
				      path);
	else
		status = add_plan(plan, topology);
	cabling_plan_destroy(plan);
	topology_unref(dump);
	return status;
}

static int parse_cable(const struct invocation *call, const char *text, struct planned_cable *cable)
{
	char *copy = xstrdup(text), *rest = copy;
	struct error why;
	int status = 0;

	for (size_t side = 0; !status && side < 2; side++) {
		char *node = strsep(&rest, ","), *colon = node ? strrchr(node, ':') : NULL;

		if (!colon || colon == node || (side && rest)) {
			status = command_misused(
				call, "--add-cable takes NODE:PORT,NODE:PORT, not \"%s\"", text);
			break;
		}
		*colon = '\0';
		if (planned_end_parse(text_trim(node), colon + 1, &cable->ends[side], &why))
			status = command_misused(call, "--add-cable: %s", why.text);
	}
	free(copy);
	return status;
}

int additions_apply(const struct invocation *call, struct topology **topology)
{
	struct cabling_plan *cables = cabling_plan_create("--add-cable");
	struct lid_rules rules = lids_rules_as_found(*topology);
	const char *text;
	int status = 0;

	for (size_t i = 0; !status && (text = option_nth(call, "add", i)); i++)
		status = add_file(text, topology);
	for (size_t i = 0; !status && (text = option_nth(call, "add-cable", i)); i++) {
		struct planned_cable *cable =
			ARRAY_PUSH(cables->cables, cables->count, cables->capacity);

		cable->line = (unsigned int)cables->count;
		status = parse_cable(call, text, cable);
	}
	if (!status && cables->count)
		status = add_plan(cables, topology);
	cabling_plan_destroy(cables);

	uint32_t without = status ? 0 : lids_assign(*topology, &rules);

	return without ? command_fail(EXIT_UNSOUND, "no LID would be left for %u ports", without) :
			 status;
}

bool additions_are_given(const struct invocation *call)
{
	return option_given(call, "add") || option_given(call, "add-cable");
}
