/* Each input is read as a topology, and as tables and a cabling plan for a small fat-tree. */
#include <assert.h>

#include "analysis/planned_topology.h"
#include "analysis/topology_diff.h"
#include "fabric/dump/dump.h"
#include "fabric/generate/generate.h"
#include "tests/fuzz/input_file.h"

static const struct topology *small_fabric(void)
{
	static struct topology *fabric;

	if (!fabric) {
		generate_fabric(&(struct recipe){ .shape = "fattree2", .sizes = { 2 } }, &fabric,
				NULL);
		lids_assign(fabric, &(struct lid_rules){ 0 });
	}
	return fabric;
}

static void read_as_tables(const char *path)
{
	struct tables *tables;
	struct error error;

	if (!dump_read_tables(small_fabric(), &path, 1, &ignored_warnings, &tables, &error))
		tables_unref(tables);
}

static void read_as_plan(const char *path)
{
	struct cabling_plan *plan = NULL;
	struct topology *topology = NULL;
	struct error error;

	dump_read_topology_or_plan(path, &ignored_warnings, &topology, &plan, &error);
	if (topology)
		json_decref(topology_diff(topology, small_fabric(), &(struct diff_scope){ 0 }));
	topology_unref(topology);
	for (enum plan_use use = PLAN_ALONE; plan && use <= PLAN_ADDED; use++) {
		if (planned_topology_create(plan, small_fabric(), use, &ignored_warnings, &topology,
					    &error))
			continue;
		json_decref(topology_diff(topology, small_fabric(),
					  &(struct diff_scope){ .is_plan = true }));
		topology_unref(topology);
	}
	cabling_plan_destroy(plan);
}

/* Whatever was accepted must be accepted again once it is written out. */
static void check_round_trip(const struct topology *topology)
{
	struct topology *again;
	struct error error;
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	dump_write_topology(file, topology);
	fclose(file);
	if (dump_read_topology(input_file(text, size), &ignored_warnings, &again, &error)) {
		fprintf(stderr, "%s\n%s\n", text, error.text);
		abort();
	}
	assert(again->end_port_count == topology->end_port_count);
	topology_unref(again);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = input_file(data, size);
	struct topology *topology;
	struct error error;

	read_as_tables(path);
	read_as_plan(path);
	if (!dump_read_routable(path, NULL, &ignored_warnings, &topology, &error)) {
		check_round_trip(topology);
		topology_unref(topology);
	}
	return 0;
}
