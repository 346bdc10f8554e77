#include "base/alloc.h"
#include "sm/multicast/mlid_state.h"

/* Joins that come together share a pass. */
#define GATHER_US MILLISECONDS(2)

void mlids_outdate(struct mlids *mlids, struct mlid *entry)
{
	if (!entry->outdated)
		STAILQ_INSERT_TAIL(&mlids->outdated, entry, next_outdated);
	entry->outdated = true;
	if (mlids->view)
		loop_timer_start_within(mlids->step_timer, GATHER_US);
}

static struct mlid *mlids_entry(struct mlids *mlids, uint16_t mlid)
{
	unsigned int offset = mlid - (unsigned int)LID_MULTICAST_BASE;

	if (offset >= mlids->span)
		mlids->by_offset =
			xreallocarray(mlids->by_offset, offset + 1, sizeof(*mlids->by_offset));
	for (; mlids->span <= offset; mlids->span++) {
		struct mlid *entry = xcalloc(1, sizeof(*entry));

		entry->tree.mlid = (uint16_t)(LID_MULTICAST_BASE + mlids->span);
		mlids->by_offset[mlids->span] = entry;
	}
	return mlids->by_offset[offset];
}

static struct mlid_port *port_of(struct mlid *entry, uint64_t guid)
{
	struct mlid_port *port;

	HASH_FIND_GUID(entry->ports, &guid, port);
	if (!port) {
		port = xcalloc(1, sizeof(*port));
		port->guid = guid;
		HASH_ADD_GUID(entry->ports, guid, port);
	}
	return port;
}

static void drop_port_if_unused(struct mlid *entry, struct mlid_port *port)
{
	if (port->inherited || port->memberships[ROLE_SENDER] || port->memberships[ROLE_RECEIVER])
		return;
	HASH_DEL(entry->ports, port);
	free(port);
}

void mlids_change_role(struct mlids *mlids, uint16_t mlid, uint64_t port_guid, enum mlid_role from,
		       enum mlid_role to)
{
	if (from == to)
		return;
	struct mlid *entry = mlids_entry(mlids, mlid);
	struct mlid_port *port = port_of(entry, port_guid);

	if (from)
		port->memberships[from]--;
	if (to)
		port->memberships[to]++;
	/* A port that leaves gets nothing more, even if the last master delivered to it. */
	if (from > to && !port->memberships[from])
		port->inherited = MIN(port->inherited, to);
	drop_port_if_unused(entry, port);
	mlids_outdate(mlids, entry);
}

void mlids_note_leave(struct mlids *mlids, uint16_t mlid, uint64_t port_guid)
{
	unsigned int offset = mlid - (unsigned int)LID_MULTICAST_BASE;
	struct mlid *entry = offset < mlids->span ? mlids->by_offset[offset] : NULL;
	struct mlid_port *port = NULL;

	if (entry)
		HASH_FIND_GUID(entry->ports, &port_guid, port);
	if (!port || port->inherited != ROLE_RECEIVER)
		return;
	port->inherited = ROLE_NONE;
	drop_port_if_unused(entry, port);
	mlids_outdate(mlids, entry);
}

static void inherit_port(struct mlids *mlids, struct mlid *entry, uint64_t guid,
			 enum mlid_role role)
{
	struct mlid_port *port = port_of(entry, guid);

	port->inherited = MAX(port->inherited, role);
	mlids->inherited_count += !entry->inherited;
	entry->inherited = true;
	mlids_outdate(mlids, entry);
}

/* For a port by which a switch forwards the MLID to another. */
static bool joins_both_ways(const struct mlids *mlids, const struct view *view, uint32_t port,
			    uint16_t mlid)
{
	uint32_t peer = view->topology->ports[port].peer;
	unsigned int offset = mlid - (unsigned int)LID_MULTICAST_BASE;
	unsigned int number = view->topology->ports[peer].number;
	const uint8_t *masks =
		mft_installed(mlids->mft, topology_node_of(view->topology, peer)->guid,
			      offset / MFT_BLOCK_MLIDS, number / MFT_POSITION_PORTS);

	return view_port(view, port)->info.state == PORT_ACTIVE &&
	       view_port(view, peer)->info.state == PORT_ACTIVE && masks &&
	       mft_mask(masks, offset % MFT_BLOCK_MLIDS) >> number % MFT_POSITION_PORTS & 1;
}

static void inherit_mask(struct mlids *mlids, const struct view *view, const struct node *node,
			 uint16_t mlid, unsigned int position, uint16_t mask)
{
	const struct topology *topology = view->topology;
	struct mlid *entry = mlids_entry(mlids, mlid);
	uint64_t switch_guid = topology->ports[node->first_port].guid;
	struct mlid_port *known;

	HASH_FIND_GUID(entry->ports, &switch_guid, known);
	entry->inherited_parts += known && known->inherited ? 0 : 2;
	/* Ports that only send leave no trace but the branch to their switch. */
	inherit_port(mlids, entry, switch_guid, ROLE_SENDER);
	for (unsigned int bit = 0; bit < MFT_POSITION_PORTS; bit++) {
		unsigned int number = position * MFT_POSITION_PORTS + bit;

		if (!(mask >> bit & 1) || number > node->port_count)
			continue;
		uint32_t end =
			number ? topology->ports[node->first_port + number].peer : node->first_port;

		if (end == NO_INDEX) {
			if (view_is_hidden_exit(view, node->first_port + number))
				*ARRAY_PUSH(entry->hidden_exits, entry->hidden_exit_count,
					    entry->hidden_exit_capacity) =
					(struct event_place){ node->guid, (uint8_t)number };
		} else if (number && topology_node_of(topology, end)->type == NODE_SWITCH) {
			entry->inherited_parts -=
				joins_both_ways(mlids, view, node->first_port + number, mlid);
		} else {
			inherit_port(mlids, entry, topology->ports[end].guid, ROLE_RECEIVER);
		}
	}
}

static void inherit_from_switch(struct mlids *mlids, const struct view *view,
				const struct node *node)
{
	unsigned int positions = mft_position_count(node->port_count);
	unsigned int slots = mft_block_count(mlids->mft, node->guid) * positions;

	for (unsigned int slot = 0; slot < slots; slot++) {
		unsigned int number = slot / positions, position = slot % positions;
		const uint8_t *masks = mft_installed(mlids->mft, node->guid, number, position);

		for (unsigned int i = 0; masks && i < MFT_BLOCK_MLIDS; i++) {
			unsigned int offset = number * MFT_BLOCK_MLIDS + i;

			if (mft_mask(masks, i) && offset < MLID_COUNT)
				inherit_mask(mlids, view, node,
					     (uint16_t)(LID_MULTICAST_BASE + offset), position,
					     mft_mask(masks, i));
		}
	}
}

/*
 * A hidden exit is a switch port that leads to nodes which forward but do not answer. Packets that
 * leave by one that is kept in a tree might loop back through one that the survey has not seen.
 */
static bool has_unseen_exit(const struct view *view, const struct view *seen)
{
	const struct topology *topology = view->topology;

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (view_is_hidden_exit(view, port) &&
		    !view_is_hidden_exit(seen,
					 topology_find_port(seen->topology,
							    topology_node_of(topology, port)->guid,
							    topology->ports[port].number)))
			return true;
	return false;
}

static bool has_unread_table(const struct mlids *mlids, const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->switch_count; i++) {
		const struct node *node = topology_switch(topology, i);
		unsigned int positions = mft_position_count(node->port_count);

		for (unsigned int slot = mft_block_count(mlids->mft, node->guid) * positions;
		     slot--;)
			if (!mft_installed(mlids->mft, node->guid, slot / positions,
					   slot % positions))
				return true;
	}
	return false;
}

static bool keeps_hidden_exits(const struct mlids *mlids)
{
	for (unsigned int offset = 0; offset < mlids->span; offset++)
		if (mlids->by_offset[offset]->hidden_exit_count)
			return true;
	return false;
}

/* With NULL for the view, none is kept. */
static void prune_hidden_exits(struct mlids *mlids, struct mlid *entry, const struct view *view)
{
	size_t kept = 0;

	for (size_t i = 0; view && i < entry->hidden_exit_count; i++) {
		struct event_place exit = entry->hidden_exits[i];

		if (view_is_hidden_exit(
			    view, topology_find_port(view->topology, exit.node_guid, exit.port)))
			entry->hidden_exits[kept++] = exit;
	}
	if (kept != entry->hidden_exit_count)
		mlids_outdate(mlids, entry);
	entry->hidden_exit_count = kept;
}

static void find_ways_back(struct mlid *entry, const struct view *view)
{
	const struct topology *topology = view->topology;

	entry->way_back_count = 0;
	for (uint32_t port = 0; entry->hidden_exit_count && port < topology->port_count; port++) {
		uint64_t guid = topology->ports[topology_node_of(topology, port)->first_port].guid;
		struct mlid_port *known;

		if (!view_is_hidden_exit(view, port))
			continue;
		HASH_FIND_GUID(entry->ports, &guid, known);
		if (!known || !known->inherited)
			*ARRAY_PUSH(entry->ways_back, entry->way_back_count,
				    entry->way_back_capacity) = topology_place(topology, port);
	}
}

void mlids_inherit(struct mlids *mlids, const struct view *view)
{
	for (uint32_t i = 0; i < view->topology->switch_count; i++)
		inherit_from_switch(mlids, view, topology_switch(view->topology, i));

	bool is_whole = keeps_hidden_exits(mlids) && !has_unread_table(mlids, view->topology) &&
			!has_unseen_exit(mlids->view, view);

	/* The parts of a split tree may be joined behind hidden exits, and then could loop. */
	for (unsigned int offset = 0; offset < mlids->span; offset++) {
		struct mlid *entry = mlids->by_offset[offset];

		prune_hidden_exits(mlids, entry,
				   is_whole && entry->inherited_parts == 2 ? mlids->view : NULL);
		find_ways_back(entry, view);
		entry->inherited_parts = 0;
	}
	if (mlids->inherited_count)
		loop_timer_start(mlids->grace_timer, MLID_GRACE_US);
}

static void disinherit(struct mlids *mlids, struct mlid *entry)
{
	struct mlid_port *port, *next;

	if (!entry->inherited)
		return;
	HASH_ITER(hh, entry->ports, port, next) {
		port->inherited = ROLE_NONE;
		drop_port_if_unused(entry, port);
	}
	entry->inherited = false;
	mlids->inherited_count--;
	mlids_outdate(mlids, entry);
}

static void end_grace(void *context)
{
	struct mlids *mlids = context;

	loop_timer_stop(mlids->grace_timer);
	for (unsigned int offset = 0; offset < mlids->span; offset++)
		disinherit(mlids, mlids->by_offset[offset]);
}

struct mlids *mlids_create(const struct mlids_setup *setup)
{
	struct mlids *mlids = xcalloc(1, sizeof(*mlids));

	mlids->setup = *setup;
	mlids->top_span = MFT_BLOCK_MLIDS;
	mlids->grace_timer = loop_timer_create(setup->loop, end_grace, mlids);
	STAILQ_INIT(&mlids->outdated);
	trees_start(mlids);
	return mlids;
}

void mlids_destroy(struct mlids *mlids)
{
	mlids_publish(mlids, NULL);
	for (unsigned int offset = 0; offset < mlids->span; offset++) {
		HASH_FREE_ALL(mlids->by_offset[offset]->ports, free);
		free(mlids->by_offset[offset]->hidden_exits);
		free(mlids->by_offset[offset]->ways_back);
		free(mlids->by_offset[offset]);
	}
	free(mlids->by_offset);
	mft_destroy(mlids->mft);
	loop_timer_destroy(mlids->step_timer);
	loop_timer_destroy(mlids->grace_timer);
	free(mlids);
}

static unsigned int smallest_table(const struct view *view)
{
	unsigned int capacity = MLID_COUNT;

	for (uint32_t i = 0; i < view->topology->switch_count; i++) {
		unsigned int room = view->nodes[view->topology->switches[i]]->switch_info.mft_cap;

		if (room)
			capacity = MIN(capacity, room);
	}
	return capacity;
}

/* Most rounds move no route, and then the router and the trees stay good. */
static void keep_trees_if_alike(struct mlids *mlids, const struct tables *tables)
{
	const struct tables *old = mlids->tree_tables;

	if (!old || old == tables || old->vl_plan || tables->vl_plan ||
	    old->stride != tables->stride ||
	    !topology_routes_alike(old->topology, tables->topology) ||
	    memcmp(old->ports, tables->ports, (size_t)old->stride * old->topology->switch_count) !=
		    0)
		return;
	mlids->tree_tables = tables_ref(tables);
	tables_unref(old);
}

void mlids_publish(struct mlids *mlids, const struct view *view)
{
	const struct view *previous = mlids->view;
	bool keeps_exits = view && keeps_hidden_exits(mlids) && !has_unseen_exit(view, previous);

	mlids->view = view ? view_ref(view) : NULL;
	mlids->paused = false;
	mlids->follows_view = view;
	for (unsigned int offset = 0; offset < mlids->span; offset++)
		prune_hidden_exits(mlids, mlids->by_offset[offset], keeps_exits ? view : NULL);
	mlids->surveying = view && (mlids->surveying || !previous);
	if (view) {
		mlids->capacity = smallest_table(view);
		keep_trees_if_alike(mlids, view->tables);
		/* Inherited members are checked against the partitions as their tree is built. */
		for (unsigned int offset = 0; mlids->inherited_count && offset < mlids->span;
		     offset++)
			mlids_outdate(mlids, mlids->by_offset[offset]);
		if (!mlids->surveying && view->tables != mlids->tree_tables)
			mft_interrupt(mlids->mft);
		loop_timer_start(mlids->step_timer, 0);
	} else {
		end_grace(mlids);
		trees_reset(mlids);
	}
	view_unref(previous);
}

void mlids_pause(struct mlids *mlids)
{
	mlids->paused = true;
	mlids->follows_view = false;
	if (!mlids->surveying)
		mft_interrupt(mlids->mft);
}

bool mlids_is_surveying(const struct mlids *mlids)
{
	return mlids->surveying;
}

unsigned int mlids_capacity(const struct mlids *mlids)
{
	return mlids->capacity;
}

uint16_t mlids_find_free(const struct mlids *mlids, bool created_at_start)
{
	uint16_t last_resort = 0;

	for (unsigned int offset = 0; offset < mlids->capacity; offset++) {
		const struct mlid *entry = offset < mlids->span ? mlids->by_offset[offset] : NULL;
		uint16_t mlid = (uint16_t)(LID_MULTICAST_BASE + offset);

		if (entry && entry->groups)
			continue;
		if (!entry || !entry->inherited || created_at_start)
			return mlid;
		last_resort = mlid;
	}
	return last_resort;
}

bool mlids_partition_has_room(const struct mlids *mlids, uint16_t pkey)
{
	size_t half = mlids->capacity / 2, promised = 0;

	if (!mlids->view || mlids->taken_count < half)
		return true;

	const struct partitions *partitions = mlids->view->config->partitions;
	size_t share = MAX(half / partitions->count, 1);

	if (mlids->taken_by_partition[pkey & PKEY_BASE_MASK] < share)
		return true;
	for (size_t i = 0; i < partitions->count; i++)
		promised += share - MIN(share, mlids->taken_by_partition[partitions->list[i].pkey]);
	return mlids->taken_count + MIN(promised, half) < mlids->capacity;
}

void mlids_take(struct mlids *mlids, uint16_t mlid, uint16_t pkey, uint8_t sl)
{
	struct mlid *entry = mlids_entry(mlids, mlid);
	bool top_is_too_low = mlid > mlids_top(mlids);

	mlids->taken_by_partition[pkey & PKEY_BASE_MASK] += !entry->groups;
	mlids->taken_count += !entry->groups++;
	entry->pkey = pkey;
	entry->tree.sl = sl;
	mlids_outdate(mlids, entry);
	while (mlid > mlids_top(mlids))
		mlids->top_span *= 2;
	if (top_is_too_low && mlids->view)
		mlids->setup.wants_round(mlids->setup.context);
}

void mlids_release(struct mlids *mlids, uint16_t mlid)
{
	struct mlid *entry = mlids_entry(mlids, mlid);

	if (--entry->groups)
		return;
	mlids->taken_count--;
	mlids->taken_by_partition[entry->pkey & PKEY_BASE_MASK]--;
}

uint16_t mlids_top(const struct mlids *mlids)
{
	return (uint16_t)(LID_MULTICAST_BASE + MIN(mlids->top_span, MLID_COUNT) - 1);
}

size_t mlids_taken_count(const struct mlids *mlids)
{
	return mlids->taken_count;
}

size_t mlids_inherited_count(const struct mlids *mlids)
{
	return mlids->inherited_count;
}

struct mft *mlids_tables(const struct mlids *mlids)
{
	return mlids->mft;
}
