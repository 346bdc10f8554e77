/* What mlids.c, which keeps the members, shares with trees.c, which brings them to the switches. */
#ifndef SM_MULTICAST_MLID_STATE_H
#define SM_MULTICAST_MLID_STATE_H

#include <sys/queue.h>

#include "base/hash.h"
#include "sm/multicast/mlids.h"

struct mlid_port {
	uint64_t guid;
	uint32_t memberships[ROLE_COUNT];
	enum mlid_role inherited;
	UT_hash_handle hh;
};

/* Made on first use, and kept. */
struct mlid {
	unsigned int groups;
	uint16_t pkey; /* of those groups */
	bool inherited, outdated;
	struct mlid_port *ports;
	/* The inherited tree's switch ports that lead to nodes which forward but do not answer. */
	struct event_place *hidden_exits;
	size_t hidden_exit_count, hidden_exit_capacity;
	/*
	 * With those: the ports to such nodes on switches outside the inherited tree. Packets may
	 * come back there, so a tree that has the exits must not reach one of these switches.
	 */
	struct event_place *ways_back;
	size_t way_back_count, way_back_capacity;
	/*
	 * During a survey: twice the number of pieces that the inherited tree is in. Each switch
	 * adds 2, and each end of a link that carries the MLID both ways takes 1 away.
	 */
	int inherited_parts;
	struct multicast_tree tree;
	STAILQ_ENTRY(mlid) next_outdated;
};

struct mlids {
	struct mlids_setup setup;
	const struct view *view;
	struct mlid **by_offset; /* from the first multicast LID */
	unsigned int span;	 /* of by_offset */
	unsigned int capacity, top_span;
	size_t taken_count, inherited_count;
	unsigned int taken_by_partition[PKEY_BASE_MASK + 1];
	STAILQ_HEAD(, mlid) outdated;
	bool surveying, paused;
	bool follows_view; /* the passes have not come to rest since the last view */
	struct loop_timer *step_timer, *grace_timer;

	struct mft *mft;
	const struct tables *tree_tables; /* whose indices the trees use */
	struct multicast_router *router;
	bool router_fits; /* it was made for tree_tables */
	struct router_job *job;
};

static inline bool mlid_has_members(const struct mlid *entry)
{
	return entry->ports || entry->hidden_exit_count;
}

void mlids_outdate(struct mlids *mlids, struct mlid *entry);
/* Takes the members that the switches' tables show, and starts the grace period. */
void mlids_inherit(struct mlids *mlids, const struct view *view);

void trees_start(struct mlids *mlids);
/* Forgets the router and what the switches hold. */
void trees_reset(struct mlids *mlids);

#endif
