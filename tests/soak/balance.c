#include "tests/soak/balance.h"

#include "tests/support/balance_judge.h"

static bool is_healed(struct rig *rig, void *master)
{
	struct manager_status status = manager_status(rig->managers[*(unsigned int *)master]);

	return status.healing_due_us == UINT64_MAX && status.settled;
}

static struct balance_verdict judge_when_healed(struct world *world, unsigned int master)
{
	/* The damping of a cable may have ended a moment ago. */
	if (!rig_run_until(world->rig, is_healed, &master, SECONDS(30)))
		world_fail(world, "healing ends", "it goes on");
	return balance_judge(world->rig, master);
}

void balance_check(struct world *world, unsigned int master)
{
	struct balance_verdict verdict = judge_when_healed(world, master);
	struct error refusal;

	if (!balance_keeps_promise(&verdict) && verdict.is_held_by_sls) {
		world_tell(world, "rebalance, since the SLs in use hold healing back");
		if (manager_rebalance(world->rig->managers[master], &refusal))
			world_fail(world, "a rebalance is accepted", "%s", refusal.text);
		verdict = judge_when_healed(world, master);
	}
	if (!balance_keeps_promise(&verdict))
		world_fail(
			world, "routes heal",
			"the busiest link has %.1f routes for %.1f, and permutations %.3f for %.3f",
			verdict.installed.peak, verdict.fresh.peak,
			verdict.installed.permutation_bandwidth,
			verdict.fresh.permutation_bandwidth);
}
