/*
 * repair_soak_test [FIRST [COUNT]]: on the soak's fabrics, cables and switches are lost while hosts
 * are silent, slow, busy or lossy. The other hosts must have routes again within a second and a
 * timeout, counted from the first trap that reaches the master, or else from its next sweep.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "mad/notice.h"
#include "tests/soak/world.h"
#include "tests/support/outside.h"

#ifdef __SANITIZE_ADDRESS__
enum { USUAL_SEEDS = 50 };
#else
enum { USUAL_SEEDS = 200 };
#endif

enum { LOSSES = 3 };

#define SWEEP_US SECONDS(10)
/* The default lifetime of a packet. Maps cannot change before the routes that rely on them drain.
 */
#define DRAIN_US MILLISECONDS(1074)

static bool hosts_a_manager(const struct world *world, uint32_t node)
{
	for (unsigned int which = 0; which < world->manager_count; which++)
		if (world->rig->topology->ports[world->manager_ports[which]].node == node)
			return true;
	return false;
}

static void afflict_host(struct world *world, uint32_t node)
{
	struct lab *lab = world->rig->lab;
	struct lab_noise noise = { .keeps_order = true };
	uint32_t trouble = rng_below(&world->rng, 4);

	world_tell(world, "trouble %u for %s", trouble,
		   world->rig->topology->nodes[node].description);
	world->rig->excused[node] = true;
	if (trouble == 0)
		lab_mute(lab, node, true);
	else if (trouble == 1)
		lab_slow_down(lab, node, world_pick_time(world, MILLISECONDS(20), SECONDS(1)));
	else
		*(trouble == 2 ? &noise.busy : &noise.loss) = rng_unit(&world->rng);
	lab_set_noise(lab, node, &noise);
	if (!world_one_in(world, 3))
		lab_reboot_node(lab, node, world_pick_time(world, MILLISECONDS(1), SECONDS(5)));
}

static void afflict_hosts(struct world *world)
{
	const struct topology *topology = world->rig->topology;
	double share = 0.8 * rng_unit(&world->rng);

	for (uint32_t node = 0; node < topology->node_count; node++)
		if (topology->nodes[node].type != NODE_SWITCH && !hosts_a_manager(world, node) &&
		    rng_unit(&world->rng) < share)
			afflict_host(world, node);
}

static void lose_something(struct world *world)
{
	const struct topology *topology = world->rig->topology;
	uint32_t index = topology->switches[rng_below(&world->rng, topology->switch_count)];
	const struct node *node = &topology->nodes[index];

	if (world_one_in(world, 3) && !hosts_a_manager(world, index)) {
		world_tell(world, "remove %s", node->description);
		lab_remove_node(world->rig->lab, index);
		return;
	}
	for (unsigned int tries = 0; tries < 20; tries++) {
		uint32_t port = node->first_port + 1 + rng_below(&world->rng, node->port_count);

		if (topology_peer_switch(topology, port) != NO_INDEX) {
			world_tell(world, "unlink %s", WORLD_LABEL(world, port));
			lab_unlink(world->rig->lab, port);
			return;
		}
	}
}

struct trap_watch {
	struct mad_receiver manager;
	uint16_t *lids_of_losers; /* by switch: its LID if it has just lost a link to another */
	uint32_t switch_count;
	bool has_heard;
};

static void watch_for_trap(void *context, const uint8_t *mad, size_t length,
			   const struct mad_address *from)
{
	struct trap_watch *watch = context;
	struct notice notice = { 0 };

	if (mad_header_decode(mad).method == UMAD_METHOD_TRAP)
		notice_decode(&notice, mad + SMP_DATA_AT);
	for (uint32_t i = 0;
	     notice.trap == UMAD_SM_LINK_STATE_CHANGED_TRAP && i < watch->switch_count; i++)
		watch->has_heard |= from->lid == watch->lids_of_losers[i];
	watch->manager.received(watch->manager.context, mad, length, from);
}

static void pass_expiry(void *context, const struct mad_header *header)
{
	const struct trap_watch *watch = context;

	watch->manager.expired(watch->manager.context, header);
}

static bool has_heard(struct rig *rig, void *watch)
{
	return ((struct trap_watch *)watch)->has_heard;
}

/* Runs until the master can know of what has fallen since the topology before. */
static void await_news(struct world *world, unsigned int master, const struct topology *before)
{
	struct rig *rig = world->rig;
	struct mad_receiver *receiver = rig_receiver(rig, master);
	struct trap_watch watch = { *receiver, xcalloc(before->switch_count, sizeof(uint16_t)),
				    before->switch_count, false };

	for (uint32_t i = 0; i < before->switch_count; i++) {
		const struct node *node = topology_switch(before, i);

		for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
		     port++)
			if (before->ports[port].peer != lab_peer(rig->lab, port))
				watch.lids_of_losers[i] =
					lab_port_info(rig->lab, node->first_port)->lid;
	}
	*receiver = (struct mad_receiver){ watch_for_trap, pass_expiry, NULL, &watch };
	rig_run_until(rig, has_heard, &watch, SWEEP_US);
	*receiver = watch.manager;
	free(watch.lids_of_losers);
}

/* Returns how long the repair took. */
static uint64_t time_a_repair(struct world *world, unsigned int master)
{
	struct rig *rig = world->rig;
	struct topology *before = lab_present_topology(rig->lab, PORT_INIT);
	size_t logged = strlen(rig_log(rig));
	struct error why;

	lose_something(world);
	await_news(world, master, before);
	topology_unref(before);
	world_tell(world, "the master can know");

	uint64_t took_us = outside_await_routes(rig, rig->ports[master], REPAIR_LIMIT_US, &why);

	if (took_us == UINT64_MAX &&
	    strstr(rig_log(rig) + logged, "maps that are in use have to change") &&
	    outside_await_routes(rig, rig->ports[master], DRAIN_US, &why) != UINT64_MAX) {
		fprintf(stderr, "seed %" PRIu64 ": new SL-to-VL maps took a second drain\n",
			world->seed);
		return 0;
	}
	if (took_us == UINT64_MAX)
		world_fail(world, "routes are repaired in time", "%s", why.text);
	return took_us;
}

static uint64_t slowest_repair(uint64_t seed)
{
	struct world world;
	struct error why;
	uint64_t slowest_us = 0;

	world_create(&world, seed);
	/* The promise is about waiting for nodes, not about the speed of the processor. */
	loop_virtual_set_job_time(world.rig->loop, LOOP_COMPUTE, MILLISECONDS(10));
	for (unsigned int which = 0; which < world.manager_count; which++)
		world_start_manager(&world, which);
	rig_run(world.rig, SECONDS(20));
	if (rig_try_settle(world.rig, SECONDS(30), &why))
		world_fail(&world, "the subnet is sound", "%s", why.text);

	unsigned int master = (unsigned int)rig_master(world.rig);

	afflict_hosts(&world);
	for (unsigned int loss = 0; loss < LOSSES; loss++) {
		rig_run(world.rig, world_pick_time(&world, MILLISECONDS(1), SECONDS(20)));

		uint64_t took_us = time_a_repair(&world, master);

		slowest_us = MAX(slowest_us, took_us);
	}
	world_destroy(&world);
	return slowest_us;
}

int main(int argc, char **argv)
{
	uint64_t first = 1, count = argc > 1 ? 1 : USUAL_SEEDS, slowest_us = 0;

	if (argc > 3 || (argc > 1 && !text_to_unsigned(argv[1], UINT32_MAX, &first)) ||
	    (argc > 2 && !text_to_unsigned(argv[2], UINT32_MAX, &count))) {
		fprintf(stderr, "usage: repair_soak_test [FIRST [COUNT]]\n");
		return 2;
	}
	for (uint64_t seed = first; seed < first + count; seed++) {
		uint64_t took_us = slowest_repair(seed);

		slowest_us = MAX(slowest_us, took_us);
	}
	printf("the slowest repair of %" PRIu64 " seeds took %.3f s\n", count,
	       (double)slowest_us / 1e6);
	return EXIT_SUCCESS;
}
