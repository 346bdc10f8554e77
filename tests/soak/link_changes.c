#include "tests/soak/link_changes.h"

#include <string.h>

#include "base/alloc.h"

/* What has passed between one manager and one switch. */
struct knowledge {
	bool has_seen_change; /* since it last cleared the bit */
	/* The last Set that cleared a change which it had seen. The same Set may arrive again. */
	uint8_t clearing_set[SMP_DATA_BYTES];
};

struct link_changes {
	const struct world *world;
	struct knowledge (*by_node)[RIG_MANAGERS];
	bool has_twin_switch;
};

static bool clears_change(const uint8_t *set)
{
	struct switch_info written;

	switch_info_decode(&written, set);
	return written.port_state_change;
}

static void judge(void *context, const struct lab_switch_info_access *access)
{
	const struct link_changes *changes = context;
	const struct rig *rig = changes->world->rig;
	bool has_change = lab_switch_info(rig->lab, access->node)->port_state_change;
	unsigned int which = 0;

	while (changes->world->manager_ports[which] != access->sender)
		which++;

	struct knowledge *known = &changes->by_node[access->node][which];

	if (!access->set || !clears_change(access->set)) {
		known->has_seen_change |= has_change;
	} else if (known->has_seen_change) {
		/* A switch that refuses the Set may keep the bit. */
		known->has_seen_change = has_change;
		memcpy(known->clearing_set, access->set, SMP_DATA_BYTES);
	} else if (access->had_change && !has_change && !changes->has_twin_switch &&
		   memcmp(known->clearing_set, access->set, SMP_DATA_BYTES) != 0) {
		world_fail(changes->world, "no change of links is erased unseen",
			   "manager %u clears PortStateChange of %s", which,
			   rig->topology->nodes[access->node].description);
	}
}

struct link_changes *link_changes_create(const struct world *world)
{
	struct link_changes *changes = xcalloc(1, sizeof(*changes));

	changes->world = world;
	changes->by_node = xcalloc(world->rig->topology->node_count, sizeof(*changes->by_node));
	lab_observe_switch_info(world->rig->lab, judge, changes);
	return changes;
}

void link_changes_destroy(struct link_changes *changes)
{
	lab_observe_switch_info(changes->world->rig->lab, NULL, NULL);
	free(changes->by_node);
	free(changes);
}

void link_changes_note_twin_switch(struct link_changes *changes)
{
	changes->has_twin_switch = true;
}
