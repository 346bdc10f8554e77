/* The steps from members to switches: survey, get a router, rebuild outdated trees, make a pass. */
#include "base/alloc.h"
#include "sm/multicast/mlid_state.h"

/* Members and branches to handle before the loop gets its turn. */
enum { SLICE_WORK = 20000 };

/* Making a router takes as long as verifying the routes, so the worker does it. */
struct router_job {
	struct mlids *mlids;
	struct loop_job *handle;
	const struct tables *tables;
	const struct multicast_router *previous;
	struct multicast_branch *installed; /* in place of previous */
	struct multicast_router *router;
};

static void make_router(void *context)
{
	struct router_job *job = context;

	job->router = job->previous ? multicast_router_create(job->tables, job->previous) :
				      multicast_router_adopt(job->tables, job->installed);
}

static void free_job(struct mlids *mlids)
{
	tables_unref(mlids->job->tables);
	free(mlids->job->installed);
	free(mlids->job);
	mlids->job = NULL;
}

static void on_router_made(void *context)
{
	struct router_job *job = context;
	struct mlids *mlids = job->mlids;

	multicast_router_destroy(mlids->router);
	mlids->router = job->router;
	mlids->router_fits = true;
	free_job(mlids);
	loop_timer_start(mlids->step_timer, 0);
}

/* The trees that the switches hold. The router keeps them, since moving them interrupts traffic. */
static struct multicast_branch *installed_trees(const struct mlids *mlids)
{
	const struct topology *topology = mlids->view->topology;
	struct multicast_branch *branches =
		xcalloc(MULTICAST_ROOTS * (size_t)topology->switch_count + 1, sizeof(*branches));

	for (uint32_t at = 0; at < topology->switch_count; at++) {
		const struct node *node = topology_switch(topology, at);
		unsigned int positions = mft_position_count(node->port_count);

		for (unsigned int slot = 0;
		     slot < mft_block_count(mlids->mft, node->guid) * positions; slot++) {
			unsigned int position = slot % positions;
			const uint8_t *masks =
				mft_installed(mlids->mft, node->guid, slot / positions, position);

			for (size_t i = 0; masks && i < MFT_BLOCK_MLIDS; i++)
				branches[i % MULTICAST_ROOTS * topology->switch_count + at]
					.ports[position / 4] |=
					(uint64_t)mft_mask(masks, i)
					<< position % 4 * MFT_POSITION_PORTS;
		}
	}
	return branches;
}

static void order_router(struct mlids *mlids)
{
	struct router_job *job = xmalloc(sizeof(*job));

	*job = (struct router_job){ .mlids = mlids,
				    .tables = tables_ref(mlids->view->tables),
				    .previous = mlids->router,
				    .installed = mlids->router ? NULL : installed_trees(mlids) };
	job->handle =
		loop_job_submit(mlids->setup.loop, LOOP_COMPUTE, make_router, on_router_made, job);
	mlids->job = job;
}

static bool holds_pkey(const struct view *view, uint32_t port, uint16_t pkey)
{
	size_t count;
	const uint16_t *keys = view_pkeys(view, port, &count);

	for (size_t i = 0; i < count; i++)
		if (!((keys[i] ^ pkey) & PKEY_BASE_MASK))
			return true;
	return false;
}

static bool receives(const struct view *view, const struct mlid *entry,
		     const struct mlid_port *port, uint32_t index)
{
	return port->memberships[ROLE_RECEIVER] ||
	       (port->inherited == ROLE_RECEIVER &&
		(!entry->groups || holds_pkey(view, index, entry->pkey)));
}

/* A switch takes a group's packets from any port, so one that only sends needs no bit. */
static void stop_delivery(struct multicast_tree *tree, const struct topology *topology,
			  uint32_t member)
{
	uint32_t delivery = topology_delivery_port(topology, member);
	const struct multicast_branch *branch =
		multicast_tree_find(tree, topology_node_of(topology, delivery)->switch_index);
	unsigned int number = topology->ports[delivery].number;

	if (branch)
		tree->branches[branch - tree->branches].ports[number / 64] &=
			~(UINT64_C(1) << number % 64);
}

static bool reaches_way_back(const struct view *view, const struct mlid *entry)
{
	for (size_t i = 0; i < entry->way_back_count; i++) {
		struct event_place place = entry->ways_back[i];
		uint32_t port = topology_find_port(view->topology, place.node_guid, place.port);

		if (view_is_hidden_exit(view, port) &&
		    multicast_tree_find(&entry->tree,
					topology_node_of(view->topology, port)->switch_index))
			return true;
	}
	return false;
}

static void build_tree(const struct mlids *mlids, struct mlid *entry)
{
	const struct topology *topology = mlids->view->topology;
	size_t most = HASH_COUNT(entry->ports) + entry->hidden_exit_count;
	uint32_t *members = xcalloc(most, sizeof(*members));
	bool *only_sends = xcalloc(most, sizeof(*only_sends));
	size_t count = 0;

	HASH_FOR_EACH(port, entry->ports) {
		uint32_t index = topology_find_end_port(topology, port->guid);

		if (index == NO_INDEX || topology_delivery_port(topology, index) == NO_INDEX)
			continue;
		only_sends[count] = !receives(mlids->view, entry, port, index);
		members[count++] = index;
	}
	for (size_t i = 0; i < entry->hidden_exit_count; i++)
		members[count++] = topology_find_port(topology, entry->hidden_exits[i].node_guid,
						      entry->hidden_exits[i].port);
	multicast_tree_build(&entry->tree, mlids->router, members, count);
	if (entry->hidden_exit_count && reaches_way_back(mlids->view, entry)) {
		count -= entry->hidden_exit_count;
		entry->hidden_exit_count = 0;
		multicast_tree_build(&entry->tree, mlids->router, members, count);
	}
	for (size_t i = 0; i < count; i++)
		if (only_sends[i])
			stop_delivery(&entry->tree, topology, members[i]);
	free(only_sends);
	free(members);
}

static void forget_trees(struct mlids *mlids, const struct tables *tables)
{
	for (unsigned int offset = 0; offset < mlids->span; offset++) {
		multicast_tree_clear(&mlids->by_offset[offset]->tree);
		if (mlid_has_members(mlids->by_offset[offset]))
			mlids_outdate(mlids, mlids->by_offset[offset]);
	}
	mft_want_nothing(mlids->mft);
	mlids->router_fits = false;
	tables_unref(mlids->tree_tables);
	mlids->tree_tables = tables ? tables_ref(tables) : NULL;
}

/* False if some are left, for the next slice or for a router that is on its way. */
static bool rebuild_trees(struct mlids *mlids)
{
	for (size_t work = 0; !STAILQ_EMPTY(&mlids->outdated);) {
		struct mlid *entry = STAILQ_FIRST(&mlids->outdated);

		if (mlid_has_members(entry) && !mlids->router_fits) {
			order_router(mlids);
			return false;
		}
		if (work > SLICE_WORK) {
			loop_timer_start(mlids->step_timer, 0);
			return false;
		}
		STAILQ_REMOVE_HEAD(&mlids->outdated, next_outdated);
		entry->outdated = false;
		mft_want_tree(mlids->mft, &entry->tree, false);
		work += entry->tree.count + HASH_COUNT(entry->ports);
		if (mlid_has_members(entry))
			build_tree(mlids, entry);
		else
			multicast_tree_clear(&entry->tree);
		mft_want_tree(mlids->mft, &entry->tree, true);
	}
	return true;
}

static bool may_write(const struct mlids *mlids)
{
	const struct options *options = &mlids->view->config->options;

	return !mlids->paused && !options->read_only && !options->disable_multicast;
}

static void tell_guard(struct mlids *mlids)
{
	bool were_safe = mlids_are_safe(mlids);

	guard_offer_turns(mft_guard(mlids->mft), mlids->tree_tables,
			  multicast_router_routes(mlids->router),
			  multicast_router_is_deadlock_free(mlids->router));
	if (mlids_are_safe(mlids) != were_safe)
		mlids->setup.wants_round(mlids->setup.context);
}

static void step(void *context)
{
	struct mlids *mlids = context;

	if (mlids->job || mft_is_busy(mlids->mft))
		return;
	mft_set_view(mlids->mft, mlids->view);
	if (mlids->surveying) {
		mft_start_survey(mlids->mft);
		return;
	}
	if (mlids->tree_tables != mlids->view->tables)
		forget_trees(mlids, mlids->view->tables);
	if (mlids->router_fits)
		tell_guard(mlids);
	if (!rebuild_trees(mlids))
		return;
	if (may_write(mlids) && mft_has_news(mlids->mft))
		mft_start_pass(mlids->mft);
	else
		mlids->follows_view = false;
}

static void on_progress(void *context)
{
	struct mlids *mlids = context;

	if (mlids->surveying) {
		mlids_inherit(mlids, mft_view(mlids->mft));
		mlids->surveying = false;
		mlids->setup.surveyed(mlids->setup.context);
	}
	loop_timer_start_within(mlids->step_timer, 0);
}

void trees_start(struct mlids *mlids)
{
	const struct mlids_setup *setup = &mlids->setup;

	mlids->step_timer = loop_timer_create(setup->loop, step, mlids);
	mlids->mft = mft_create(
		&(struct mft_setup){ setup->subnet, setup->sessions, on_progress, mlids });
}

void trees_reset(struct mlids *mlids)
{
	if (mlids->job) {
		loop_job_abandon(mlids->job->handle);
		multicast_router_destroy(mlids->job->router);
		free_job(mlids);
	}
	multicast_router_destroy(mlids->router);
	mlids->router = NULL;
	guard_forget(mft_guard(mlids->mft));
	mft_set_view(mlids->mft, NULL);
	forget_trees(mlids, NULL);
	loop_timer_stop(mlids->step_timer);
}

bool mlids_may_activate(const struct mlids *mlids, uint64_t node_guid, unsigned int port)
{
	if (!mlids->view || !may_write(mlids))
		return true;
	return mft_view(mlids->mft) == mlids->view &&
	       mft_is_port_unused(mlids->mft, node_guid, port);
}

bool mlids_are_safe(const struct mlids *mlids)
{
	return !guard_tolerates_loops(mft_guard(mlids->mft));
}

bool mlids_follow_view(const struct mlids *mlids)
{
	return mlids->follows_view && !mlids->surveying;
}

bool mlids_is_pending(const struct mlids *mlids)
{
	if (!mlids->view)
		return false;
	return mlids->surveying || mft_view(mlids->mft) != mlids->view ||
	       !STAILQ_EMPTY(&mlids->outdated) || (may_write(mlids) && mft_has_work(mlids->mft));
}
