/*
 * The engine "file" loads tables from a dump. Switches and end ports are matched by GUID, so the
 * file stays right when LIDs change. Like any engine's tables, these are verified before they are
 * sent.
 */
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/detached_call.h"
#include "fabric/dump/dump.h"
#include "routing/engines/registry.h"
#include "routing/graph/graph.h"

enum { READ_TIMEOUT_SECONDS = 3 };

static void copy_column(const uint8_t *from, size_t from_stride, uint8_t *to,
			const struct tables *out)
{
	for (size_t row = 0; row < out->topology->switch_count; row++)
		to[row * out->stride] = from[row * from_stride];
}

/* If a port has more LIDs now than in the file, the extra ones repeat the routes of the others. */
static void copy_routes(const struct tables *loaded, struct tables *out)
{
	const struct topology *topology = out->topology;

	for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
		uint32_t port = topology_find_lid(topology, lid);

		if (port == NO_INDEX)
			continue;
		const struct port *in_file = &loaded->topology->ports[port];
		unsigned int source =
			in_file->lid + (lid - topology->ports[port].lid) % (1U << in_file->lmc);

		if (!in_file->lid || source >= loaded->stride)
			continue;
		copy_column(loaded->ports + source, loaded->stride, out->ports + lid, out);
		if (out->vl_plan && loaded->vl_plan && loaded->vl_plan->path_sls)
			copy_column(loaded->vl_plan->path_sls + source, loaded->stride,
				    out->vl_plan->path_sls + lid, out);
	}
}

static void copy_plan(const struct vl_plan *plan, struct tables *out)
{
	out->vl_plan = xmemdup(plan, sizeof(*plan));
	if (plan->port_classes)
		out->vl_plan->port_classes = xmemdup(plan->port_classes, out->topology->port_count);
	if (plan->path_sls)
		out->vl_plan->path_sls = xcalloc(out->topology->switch_count, out->stride);
}

static int check_plan(const struct routing_options *options, const struct vl_plan *plan,
		      struct error *why)
{
	if (plan->vls > MAX(1, options->vls))
		return error_set(why, -ENOTSUP, "%s needs %u VLs, and routing_vls allows %u",
				 options->tables_file, plan->vls, MAX(1, options->vls));
	if (plan->qos_levels < options->qos_levels)
		return error_set(why, -ENOTSUP,
				 "%s has SL-to-VL maps of its own, which QoS would change",
				 options->tables_file);
	return 0;
}

/* A file that stays hung must not cost one more thread for each attempt. */
enum { MAX_READINGS = 16 };
static atomic_uint reading_count;

struct reading {
	const struct topology *topology;
	char *path;
	struct tables *tables; /* NULL if they could not be read */
	struct error error;
};

static void read_tables(void *data)
{
	struct reading *reading = data;
	const char *path = reading->path;

	if (dump_read_tables(reading->topology, &path, 1, NULL, &reading->tables, &reading->error))
		reading->tables = NULL;
}

static void free_reading(void *data)
{
	struct reading *reading = data;

	topology_unref(reading->topology);
	tables_unref(reading->tables);
	free(reading->path);
	free(reading);
	reading_count--;
}

/*
 * Reading has a time limit, since a file that hangs must not hold up the next engine or a repair.
 * Standard input and a shell's pipe have none: they may just be slow.
 */
static struct tables *load_tables(const struct topology *topology, const char *path,
				  struct error *why)
{
	bool may_be_slow = !strcmp(path, "-") || !strncmp(path, "/dev/fd/", strlen("/dev/fd/"));
	struct detached_call *call = NULL;
	struct reading *reading = NULL;
	struct tables *tables = NULL;

	if (reading_count < MAX_READINGS) {
		reading_count++;
		reading = xmalloc(sizeof(*reading));
		*reading = (struct reading){ .topology = topology_ref(topology),
					     .path = xstrdup(path) };
		call = detached_call_start(&(struct detached_work){
			.run = read_tables, .release = free_reading, .data = reading });
	}
	if (!call || !detached_call_wait(call, may_be_slow ? UINT_MAX : READ_TIMEOUT_SECONDS)) {
		error_set(why, 0, "reading %s hangs", path);
	} else if (!reading->tables) {
		error_set(why, 0, "%s", reading->error.text);
	} else {
		tables = reading->tables;
		reading->tables = NULL;
	}
	detached_call_drop(call);
	return tables;
}

static int route_file(const struct routing_input *in, struct tables *out, struct error *why)
{
	const struct routing_options *options = in->options;
	struct tables *loaded;

	if (!options->tables_file || !options->tables_file[0])
		return error_set(why, -ENOTSUP, "no file of tables was named");
	loaded = load_tables(in->topology, options->tables_file, why);
	if (!loaded)
		return -ENOTSUP;
	bool has_plan = loaded->vl_plan && loaded->vl_plan->vls > 1;
	int status = has_plan ? check_plan(options, loaded->vl_plan, why) : 0;

	if (!status) {
		graph_clear_routes(out);
		if (has_plan)
			copy_plan(loaded->vl_plan, out);
		copy_routes(loaded, out);
	}
	tables_unref(loaded);
	return status;
}

const struct routing_engine file_engine = {
	.name = "file",
	.summary = "the tables in a file, matched to the fabric by GUID",
	.route = route_file,
};
