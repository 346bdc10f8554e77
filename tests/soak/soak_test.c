/*
 * soak_test [FIRST [COUNT]]: random faults on random fabrics, each seed in a process of its own.
 * Without arguments: the first seeds. IBSM_TEST_LOG=1 shows every fault, event and Set.
 */
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tests/soak/balance.h"
#include "tests/soak/functions.h"
#include "tests/soak/storm.h"
#include "tests/soak/tenancy.h"

#ifdef __SANITIZE_ADDRESS__
enum { USUAL_SEEDS = 50 };
#else
enum { USUAL_SEEDS = 200 };
#endif

enum { MOST_STORMS = 2, CPU_SECONDS_PER_SEED = 60 };

/* A seed's process exits with its excuse added to this, unless it fails. */
enum { FIRST_EXCUSE_STATUS = 40 };

static const char *const excuse_texts[EXCUSES] = {
	[EXCUSE_TWO_MASTERS] = "two masters made a loop",
	[EXCUSE_NEW_SLS] = "outdated SLs made a loop",
	[EXCUSE_UNREAD_SWITCH] =
		"multicast made a loop through a switch or cable that was never read",
	[EXCUSE_FROZEN_SWITCHES] =
		"multicast made a loop between switches that could not be written",
};

struct tally {
	uint64_t seeds, failed, excused[EXCUSES];
};

/* Each of these once showed a mistake. */
static const uint32_t revealing_seeds[] = {
	553,   2018,  274,   377,   378,   482,	  522,	 568,	745,   829,   920,   929,
	1005,  1020,  1070,  1230,  1250,  1430,  1600,	 1628,	1941,  2142,  2244,  2343,
	2573,  2904,  3410,  3656,  4873,  5073,  5922,	 7248,	7262,  8530,  8705,  8963,
	9075,  9428,  9439,  10159, 10828, 13124, 13476, 15801, 17202, 18794, 19474, 20039,
	20667, 21384, 32718, 33037, 1744,  2575,  5567,	 6327,	5620
};

static const uint32_t revealing_seeds_with_functions[] = {
	295,   577,   914,   1451,  1489,  1686,  2482,	 2476,	27053,
	27617, 28045, 28519, 28652, 29319, 39030, 47000, 47069, 82681
};

/* Long enough for a takeover from a silent master, two audits, and the damping of a cable. */
#define RECOVERY_US SECONDS(150)

static unsigned int check_mastership(const struct world *world)
{
	const struct rig *rig = world->rig;
	int master = rig_master(rig);

	if (master < 0)
		world_fail(world, "one master", "there is none, or more than one");

	uint64_t masters_guid = rig->topology->ports[rig->ports[master]].guid;

	for (unsigned int which = 0; which < world->manager_count; which++) {
		if (!rig->managers[which] || which == (unsigned int)master)
			continue;
		if (manager_status(rig->managers[which]).state != SM_STANDBY)
			world_fail(world, "one master", "manager %u is no standby", which);
		if (world->priorities[which] > world->priorities[master] ||
		    (world->priorities[which] == world->priorities[master] &&
		     rig->topology->ports[rig->ports[which]].guid < masters_guid))
			world_fail(world, "one master", "manager %u outranks it", which);
	}
	return (unsigned int)master;
}

static void check_hosts(const struct world *world, uint32_t master_port)
{
	const struct topology *topology = world->rig->topology;
	bool *connected = world_connected_to(world, master_port);

	for (uint32_t port = 0; world->has_hosts && port < topology->port_count; port++) {
		uint16_t pkey = world->partitions ? world->tenants[port] : PKEY_DEFAULT;

		if (pkey && connected[port] && topology_is_host(topology, port) &&
		    !lab_host_broadcast_mlid(world->rig->lab, port, pkey))
			world_fail(world, "hosts join", "%s is not in its broadcast group",
				   WORLD_LABEL(world, port));
	}
	free(connected);
}

static void check_lock(const struct world *world, uint32_t master_port)
{
	const struct topology *topology = world->rig->topology;
	bool *connected = world_connected_to(world, master_port);

	for (uint32_t i = 0; world->is_locked && i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i];
		const struct port_info *info = lab_port_info(world->rig->lab, port);

		if (connected[port] &&
		    !(info->m_key && info->m_key_protection && info->m_key_lease))
			world_fail(world, "the fabric is locked", "%s is not",
				   WORLD_LABEL(world, port));
	}
	free(connected);
}

static void check_recovery(struct world *world)
{
	struct rig *rig = world->rig;
	unsigned int master = check_mastership(world);
	struct error why;

	if (rig_try_settle(rig, SECONDS(5), &why))
		world_fail(world, "the subnet is sound", "%s", why.text);
	check_hosts(world, rig->ports[master]);
	check_lock(world, rig->ports[master]);
	tenancy_check_recovery(world->tenancy, master);
	functions_check_recovery(world->functions, master);
	if (!manager_status(rig->managers[master]).subnet_up)
		world_fail(world, "status says up", "manager %u does not", master);

	balance_check(world, master);

	world_tell(world, "the next round");
	lab_record_reset(rig->lab);
	if (rig_sets_of_next_round(rig))
		world_fail(world, "the next round writes nothing", "it sends %" PRIu64 " Sets",
			   lab_record(rig->lab)->sets);
}

static void bring_up(struct world *world, struct invariants *invariants)
{
	const struct lab_record *record = lab_record(world->rig->lab);

	/* Until a successor has pruned the multicast trees that it found. */
	rig_run(world->rig, SECONDS(40));
	for (enum lab_rule rule = 0; rule < LAB_RULES; rule++)
		/* A standby has to search for keys that were set while it looked. */
		if (record->broken_by_rule[rule] && rule != RULE_M_KEY)
			world_fail(world, "no rule is broken", "%s: %s", lab_rule_name(rule),
				   record->breaches[0].text);
	check_recovery(world);
	invariants_trust_stores(invariants, true);
}

static void recover(struct world *world, struct invariants *invariants)
{
	world_tell(world, "the faults have stopped");
	rig_run(world->rig, RECOVERY_US);
	tenancy_confirm_policy(world->tenancy);
	check_recovery(world);
	invariants_note_recovery(invariants);
}

static bool is_revealing(uint64_t seed)
{
	for (size_t i = 0; i < ARRAY_SIZE(revealing_seeds); i++)
		if (revealing_seeds[i] == seed)
			return true;
	return false;
}

static enum excuse soak(uint64_t seed)
{
	struct world world;

	world_create(&world, seed);
	/* Virtual ports would change the timing that makes a seed revealing. */
	world.functions = is_revealing(seed) ? NULL : functions_create(&world);
	world.tenancy = tenancy_create(&world);

	struct invariants *invariants = invariants_create(&world);
	bool hosts_are_off = storm_keep_hosts_off(&world, invariants);

	for (unsigned int which = 0; which < world.manager_count; which++) {
		rig_run(world.rig, world_pick_time(&world, 1, MILLISECONDS(50)));
		world_start_manager(&world, which);
	}
	if (hosts_are_off)
		storm_boot_hosts(&world);
	if (!world_one_in(&world, 3))
		bring_up(&world, invariants);
	for (uint32_t left = 1 + rng_below(&world.rng, MOST_STORMS); left; left--) {
		storm_rage(&world, invariants);
		recover(&world, invariants);
	}
	if (tenancy_storm(world.tenancy))
		recover(&world, invariants);

	enum excuse excuse = invariants_excuse(invariants);

	invariants_destroy(invariants);
	functions_destroy(world.functions);
	tenancy_destroy(world.tenancy);
	world_destroy(&world);
	return excuse;
}

static void run_apart(uint64_t seed, struct tally *tally)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		setrlimit(RLIMIT_CPU,
			  &(struct rlimit){ CPU_SECONDS_PER_SEED, CPU_SECONDS_PER_SEED });
		exit(FIRST_EXCUSE_STATUS + (int)soak(seed));
	}
	if (child > 0)
		waitpid(child, &status, 0);

	int excuse = WIFEXITED(status) ? WEXITSTATUS(status) - FIRST_EXCUSE_STATUS : -1;

	tally->seeds++;
	if (excuse < 0 || excuse >= EXCUSES) {
		fprintf(stderr, "seed %" PRIu64 " has failed, with wait status %#x\n", seed,
			status);
		tally->failed++;
	} else if (excuse != NO_EXCUSE_NEEDED) {
		fprintf(stderr, "seed %" PRIu64 ": %s\n", seed, excuse_texts[excuse]);
		tally->excused[excuse]++;
	}
}

int main(int argc, char **argv)
{
	uint64_t first = 1, count = argc > 1 ? 1 : USUAL_SEEDS;
	struct tally tally = { 0 };

	if (argc > 3 || (argc > 1 && !text_to_unsigned(argv[1], UINT32_MAX, &first)) ||
	    (argc > 2 && !text_to_unsigned(argv[2], UINT32_MAX, &count))) {
		fprintf(stderr, "usage: soak_test [FIRST [COUNT]]\n");
		return 2;
	}
	for (uint64_t seed = first; seed < first + count; seed++)
		run_apart(seed, &tally);
	for (size_t i = 0; argc == 1 && i < ARRAY_SIZE(revealing_seeds); i++)
		run_apart(revealing_seeds[i], &tally);
	for (size_t i = 0; argc == 1 && i < ARRAY_SIZE(revealing_seeds_with_functions); i++)
		run_apart(revealing_seeds_with_functions[i], &tally);
	printf("%" PRIu64 " of %" PRIu64 " seeds failed", tally.failed, tally.seeds);
	for (int excuse = NO_EXCUSE_NEEDED + 1; excuse < EXCUSES; excuse++)
		printf("; in %" PRIu64 ", %s", tally.excused[excuse], excuse_texts[excuse]);
	printf("\n");
	return tally.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
