#include "tests/soak/world.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/alloc.h"
#include "fabric/generate/generate.h"
#include "tests/support/random_fabric.h"

enum { USUAL_MOST_SWITCHES = 10, LEAST_HOSTS = 4, HIGHEST_OLD_LID = 200, AUDIT_SECONDS = 40 };

/* A large fabric costs as much as a hundred others. */
enum { SEEDS_PER_LARGE_FABRIC = 499, FIRST_LARGE_SEED = 150 };

uint64_t world_pick_time(struct world *world, uint64_t least_us, uint64_t most_us)
{
	return (uint64_t)((double)least_us *
			  pow((double)most_us / (double)least_us, rng_unit(&world->rng)));
}

static void print_line(const struct world *world, const char *prefix, const char *format,
		       va_list arguments) __attribute__((format(printf, 3, 0)));

static void print_line(const struct world *world, const char *prefix, const char *format,
		       va_list arguments)
{
	char text[sizeof(struct error)];

	vsnprintf(text, sizeof(text), format, arguments);
	fprintf(stderr, "%11.6f seed %" PRIu64 ": %s%s\n",
		(double)loop_now_us(world->rig->loop) / 1e6, world->seed, prefix, text);
}

void world_tell(const struct world *world, const char *format, ...)
{
	va_list arguments;

	if (!world_is_told())
		return;
	va_start(arguments, format);
	print_line(world, "", format, arguments);
	va_end(arguments);
}

void world_fail(const struct world *world, const char *condition, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(world, xasprintf("FAILS \"%s\": ", condition), format, arguments);
	va_end(arguments);
	_exit(EXIT_FAILURE);
}

static void spread(const struct topology *topology, uint32_t port, bool *connected)
{
	if (port == NO_INDEX || connected[port])
		return;

	const struct node *node = topology_node_of(topology, port);

	connected[port] = true;
	spread(topology, topology->ports[port].peer, connected);
	for (unsigned int number = 0; node->type == NODE_SWITCH && number <= node->port_count;
	     number++)
		spread(topology, node->first_port + number, connected);
}

bool *world_connected_to(const struct world *world, uint32_t from)
{
	struct topology *present = lab_present_topology(world->rig->lab, PORT_INIT);
	bool *connected = xcalloc(present->port_count, sizeof(*connected));

	spread(present, from, connected);
	topology_unref(present);
	return connected;
}

static bool is_in_one_piece(const struct topology *topology)
{
	bool *connected = xcalloc(topology->port_count, sizeof(*connected));
	uint32_t reached = 0;

	spread(topology, topology->end_ports[0], connected);
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		reached += connected[topology->end_ports[i]];
	free(connected);
	return reached == topology->end_port_count;
}

/* Each has fewer end ports than the search for loops has LIDs. */
static struct topology *pick_large_shape(struct world *world)
{
	static const struct recipe recipes[] = {
		{ .shape = "fattree3", .sizes = { 12 }, .hosts_off = 144 },
		{ .shape = "torus", .sizes = { 6, 6, 6, 1 } },
		{ .shape = "dragonfly", .sizes = { 7, 4, 1 } },
	};
	struct recipe recipe = recipes[world->seed / SEEDS_PER_LARGE_FABRIC % ARRAY_SIZE(recipes)];
	struct topology *topology = NULL;

	recipe.seed = world->seed;
	recipe.cut = rng_below(&world->rng, 4);
	generate_fabric(&recipe, &topology, NULL);
	return topology;
}

static struct topology *pick_shape(struct world *world)
{
	uint32_t most_switches = world_one_in(world, 10) ? UINT32_MAX : USUAL_MOST_SWITCHES;

	for (;;) {
		struct topology *topology = random_fabric(rng_next(&world->rng));

		if (topology->switch_count <= most_switches &&
		    topology_host_count(topology) >= LEAST_HOSTS && is_in_one_piece(topology))
			return topology;
		topology_unref(topology);
	}
}

/* Adds routers, enhanced ports 0, and second ports on the last spare port of some switch. */
static struct topology *vary_nodes(struct world *world, const struct topology *shape)
{
	struct topology_builder *builder = topology_builder_create();

	for (uint32_t index = 0; index < shape->node_count; index++) {
		struct node node = shape->nodes[index];

		if (node.type == NODE_SWITCH)
			node.enhanced_port0 = world_one_in(world, 2);
		else if (!node.is_aggregation && world_one_in(world, 10))
			node.port_count = 2;
		else if (!node.is_aggregation && world_one_in(world, 30))
			node.type = NODE_ROUTER;
		topology_builder_add(builder, &node);
	}
	for (uint32_t index = 0; index < shape->port_count; index++) {
		const struct port *port = &shape->ports[index];

		if (port->peer != NO_INDEX)
			topology_builder_link(builder, (int)port->node, port->number,
					      (int)shape->ports[port->peer].node,
					      shape->ports[port->peer].number);
	}
	for (uint32_t index = 0; index < shape->node_count; index++) {
		uint32_t other = shape->switches[rng_below(&world->rng, shape->switch_count)];

		if (shape->nodes[index].type != NODE_SWITCH)
			topology_builder_link(builder, (int)index, 2, (int)other,
					      shape->nodes[other].port_count);
	}
	return topology_builder_finish(builder);
}

static struct topology *pick_fabric(struct world *world)
{
	static const enum link_speed speeds[] = { SPEED_FDR10, SPEED_EDR, SPEED_HDR, SPEED_NDR };
	struct topology *shape = world->is_large ? pick_large_shape(world) : pick_shape(world);
	struct topology *topology = vary_nodes(world, shape);
	enum link_speed speed = speeds[rng_below(&world->rng, ARRAY_SIZE(speeds))];
	uint32_t lids[HIGHEST_OLD_LID];

	for (uint32_t port = 0; port < topology->port_count; port++) {
		topology->ports[port].lanes = 4;
		topology->ports[port].speed = (uint8_t)speed;
	}
	/* For a lab that keeps them: what an earlier manager left, over several blocks. */
	for (uint32_t i = 0; i < HIGHEST_OLD_LID; i++)
		lids[i] = i + 1;
	rng_shuffle(&world->rng, lids, HIGHEST_OLD_LID);
	for (uint32_t i = 0; i < MIN(topology->end_port_count, HIGHEST_OLD_LID); i++)
		topology->ports[topology->end_ports[i]].lid = (uint16_t)lids[i];
	topology_index_lids(topology);
	topology_unref(shape);
	return topology;
}

bool world_runs_manager(const struct world *world, uint32_t node)
{
	for (unsigned int which = 0; which < world->manager_count; which++)
		if (world->rig->topology->ports[world->manager_ports[which]].node == node)
			return true;
	return false;
}

static void place_managers(struct world *world)
{
	const struct topology *topology = world->rig->topology;

	for (uint32_t wanted = 1 + rng_below(&world->rng, RIG_MANAGERS);
	     world->manager_count < wanted;) {
		uint32_t port =
			topology->end_ports[rng_below(&world->rng, topology->end_port_count)];
		const struct node *node = topology_node_of(topology, port);
		bool fits = node->type == NODE_CA ? !node->is_aggregation :
						    node->enhanced_port0 && world_one_in(world, 2);

		if (!fits || world_runs_manager(world, topology->ports[port].node))
			continue;
		world->priorities[world->manager_count] = rng_below(&world->rng, 3);
		world->manager_ports[world->manager_count++] = port;
	}
}

/* Managers are full members of the default partition, so they belong to no tenant. */
static void divide_hosts(struct world *world)
{
	const struct topology *topology = world->rig->topology;
	size_t size;
	FILE *file = open_memstream(&world->partitions, &size);

	fprintf(file, "Default=0x7fff : ALL=limited, SELF=full ;\n");
	for (uint32_t port = 0; port < topology->port_count; port++) {
		if (!topology_is_host(topology, port) ||
		    world_runs_manager(world, topology->ports[port].node))
			continue;
		world->tenants[port] = (uint16_t)(FIRST_TENANT + rng_below(&world->rng, TENANTS));
		fprintf(file, "Tenant%x=%#x%s : %#" PRIx64 "=full ;\n", world->tenants[port],
			world->tenants[port], world->has_hosts ? ", ipoib" : "",
			topology->ports[port].guid);
	}
	fclose(file);
}

void world_pick_engine(struct world *world)
{
	static const char *const engines[] = { "updn,auto", "nue,auto", "minhop,auto",
					       "dfsssp,auto" };

	world->engine = world_one_in(world, 4) ?
				engines[rng_below(&world->rng, ARRAY_SIZE(engines))] :
				"auto";
}

static void pick_options(struct world *world, bool needs_single_lids)
{
	unsigned int lmc =
		!needs_single_lids && world_one_in(world, 4) ? 1 + rng_below(&world->rng, 2) : 0;
	unsigned int protection = rng_below(&world->rng, 4);
	bool key_per_port = protection < 2 && world_one_in(world, 2);
	bool qos = world_one_in(world, 8);

	world->audits = world_one_in(world, 3);
	world->routing_vls = world_one_in(world, 10) && !world->is_large ? 4 : 1;
	world->m_key = world_one_in(world, 4) ? rng_next(&world->rng) : 0;
	key_per_port = key_per_port && world->m_key;
	/* Every fourth fabric with tenants is left open, with "m_key 0". */
	world->is_locked = world->partitions && !world->m_key && world->seed % 4;
	world->has_port_keys = key_per_port || world->is_locked;
	world_pick_engine(world);
	world->fixed_options = xasprintf(
		"audit_interval %d\nrouting_threads 1\nrouting_vls %u\nlmc %u\nqos %s\n"
		"m_key_protection_level %u\nm_key_per_port %s\n",
		world->audits ? AUDIT_SECONDS : 0, world->routing_vls, lmc, qos ? "TRUE" : "FALSE",
		world->m_key ? protection : 0, key_per_port ? "TRUE" : "FALSE");
}

void world_create(struct world *world, uint64_t seed)
{
	*world = (struct world){ .seed = seed,
				 .rng = { seed },
				 .rare = { ~seed },
				 .life = { seed << 32 },
				 .is_large = seed % SEEDS_PER_LARGE_FABRIC == FIRST_LARGE_SEED };

	struct lab_options options = { .timing = true, .seed = seed };

	options.profile = (enum lab_profile)rng_below(&world->rng, LAB_PLAIN_PROFILES);
	options.keep_lids = world_one_in(world, 3);
	world->rig = rig_create(pick_fabric(world), &options);
	loop_virtual_set_job_time(world->rig->loop, LOOP_COMPUTE,
				  world_pick_time(world, 100, MILLISECONDS(500)));
	loop_virtual_set_job_time(world->rig->loop, LOOP_STORE,
				  world_pick_time(world, 100, MILLISECONDS(200)));
	world->has_hosts = options.profile != LAB_PROFILE_MINIMAL;
	if (world->has_hosts)
		lab_set_hosts(world->rig->lab,
			      world_one_in(world, 3) ? LAB_HOSTS_IPV6 : LAB_HOSTS_IPV4);
	place_managers(world);
	world->tenants = xcalloc(world->rig->topology->port_count, sizeof(*world->tenants));
	if (!world_one_in(world, 4))
		divide_hosts(world);
	pick_options(world, options.keep_lids || world->is_large);
	world_tell(world, "%u %s switches, %u hosts; options and partitions:\n%s%s",
		   world->rig->topology->switch_count, lab_profile_name(options.profile),
		   topology_host_count(world->rig->topology), world->fixed_options,
		   world->partitions ? world->partitions : "");
}

void world_destroy(struct world *world)
{
	rig_destroy(world->rig);
	free(world->tenants);
	free(world->partitions);
	free(world->fixed_options);
}

static char *options_of(const struct world *world, unsigned int which)
{
	return xasprintf("%ssm_priority %u\nrouting_engine %s\n%sm_key %#" PRIx64 "\n",
			 world->fixed_options, world->priorities[which], world->engine,
			 world->is_locked ? "# " : "", world->m_key);
}

void world_start_manager(struct world *world, unsigned int which)
{
	if (world->rig->managers[which])
		return;

	char *options = options_of(world, which);
	struct rig_files files = { options, world->partitions, NULL };
	struct error error;

	world_tell(world, "start manager %u at %s, with priority %u and engine %s", which,
		   WORLD_LABEL(world, world->manager_ports[which]), world->priorities[which],
		   world->engine);
	world->starts[which]++;
	if (rig_try_start(world->rig, which, world->manager_ports[which], &files, &error))
		world_fail(world, "a manager starts", "%s", error.text);
	free(options);
}

void world_reload_manager(struct world *world, unsigned int which)
{
	if (!world->rig->managers[which])
		return;

	char *options = options_of(world, which);
	struct rig_files files = { options, world->partitions, NULL };
	struct error error;

	if (rig_reload(world->rig, which, &files, &error))
		world_fail(world, "a manager reloads", "%s", error.text);
	free(options);
}
