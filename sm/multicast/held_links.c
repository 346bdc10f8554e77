#include "sm/multicast/held_links.h"

#include "base/alloc.h"
#include "routing/turns/acyclic_turn_set.h"
#include "routing/turns/route_turns.h"
#include "routing/turns/tracer.h"
#include "sm/multicast/mft.h"

/* The ports that a switch has to lose, by the number of the cached block and by MLID. */
struct pruning {
	uint16_t (*ports)[MFT_BLOCK_MLIDS];
	uint32_t block_count;
};

struct held_links {
	const struct subnet *subnet;
	const struct wiring *wiring;
	struct acyclic_turn_set *turn_set;
	struct tracer *tracer;
	const bool *is_fixed;	  /* only while links are chosen for pruning */
	struct pruning *prunings; /* by switch; NULL if there are none */
	bool keeps_unfit_turn;	  /* between switches that cannot be written */
};

/* MLIDs are counted from the first one here. */
typedef void link_visitor(struct held_links *links, unsigned int mlid,
			  const struct multicast_branch *branch, unsigned int port);

static unsigned int positions_of(const struct device *device)
{
	return mft_position_count(device->info.port_count);
}

unsigned int held_block_count(const struct device *device)
{
	return blocks_reserved(&device->ports[0], ATTRIBUTE_MFT) / positions_of(device);
}

/* NULL if it was never read, in which case the cache shows every port. */
static const uint8_t *cached_masks(const struct device *device, uint32_t number)
{
	struct block_ref block = { UNCONST(struct device_port, &device->ports[0]), number };

	if (number >= blocks_reserved(block.port, ATTRIBUTE_MFT))
		return NULL;

	const uint8_t *masks = block_contents(block, ATTRIBUTE_MFT);
	bool is_blank = masks[0] == UINT8_MAX && !memcmp(masks, masks + 1, SMP_DATA_BYTES - 1);

	return is_blank && !block_is_known(block.port, ATTRIBUTE_MFT, number) ? NULL : masks;
}

/* A bit for each MLID of a block that has some port. */
static uint32_t mlids_in_use(const struct device *device, unsigned int number)
{
	uint32_t mlids = 0;

	for (unsigned int position = 0; position < positions_of(device); position++) {
		const uint8_t *masks =
			cached_masks(device, number * positions_of(device) + position);

		for (unsigned int i = 0; masks && i < MFT_BLOCK_MLIDS; i++)
			mlids |= (uint32_t)(mft_mask(masks, i) != 0) << i;
	}
	return mlids;
}

bool held_block_has_ports(const struct device *device, unsigned int number)
{
	return mlids_in_use(device, number);
}

/* Without a MulticastFDBTop, only an empty block hints at where the groups end. */
unsigned int held_blocks_in_use(const struct device *device)
{
	const struct switch_info *info = &device->sw.info;
	unsigned int most =
		(unsigned int)MIN(howmany(info->mft_cap, MFT_BLOCK_MLIDS), MFT_MAX_BLOCKS);
	unsigned int last = 0;

	if (info->mft_top >= LID_MULTICAST_BASE)
		last = (info->mft_top - (unsigned int)LID_MULTICAST_BASE) / MFT_BLOCK_MLIDS;
	while (!info->mft_top && last < most && held_block_has_ports(device, last))
		last++;
	return MIN(last + 1, most);
}

static const struct device *device_at(const struct held_links *links, uint32_t at)
{
	const struct topology *topology = links->wiring->topology;
	const struct node *node = topology_switch(topology, at);
	const struct device *device =
		subnet_find_at(links->subnet, node->guid, topology->switches[at]);

	return device && device_is_switch(device) && device->info.port_count == node->port_count ?
		       device :
		       NULL;
}

/* NO_INDEX for a switch that the wiring lacks. */
static uint32_t index_of(const struct wiring *wiring, const struct device *device)
{
	uint32_t node = topology_find_node(wiring->topology, device->guid);

	return node == NO_INDEX ||
			       wiring->topology->nodes[node].port_count != device->info.port_count ?
		       NO_INDEX :
		       wiring->topology->nodes[node].switch_index;
}

static uint16_t cabled_ports(const struct wiring *wiring, uint32_t at, unsigned int position)
{
	return (uint16_t)(wiring->switches[at].cabled[position / 4] >>
			  position % 4 * MFT_POSITION_PORTS);
}

uint16_t held_switch_links(struct block_ref block)
{
	const struct device *device = block.port->device;
	unsigned int first = block.number % positions_of(device) * MFT_POSITION_PORTS;
	uint16_t ports = 0;

	for (unsigned int bit = 0;
	     bit < MFT_POSITION_PORTS && first + bit <= device->info.port_count; bit++)
		ports |= (uint16_t)(port_joins_switches(&device->ports[first + bit]) << bit);
	return ports;
}

static uint32_t block_number(const struct device *device, unsigned int mlid, unsigned int port)
{
	return mlid / MFT_BLOCK_MLIDS * positions_of(device) + port / MFT_POSITION_PORTS;
}

static const uint16_t *pruned_ports(const struct held_links *links, uint32_t at, uint32_t number)
{
	return links->prunings && at != NO_INDEX && number < links->prunings[at].block_count ?
		       links->prunings[at].ports[number] :
		       NULL;
}

static bool is_known_to_send(const struct held_links *links, uint32_t slot, unsigned int mlid)
{
	const struct device *device = device_at(links, wiring_switch_of(links->wiring, slot));
	unsigned int port = wiring_port_of(links->wiring, slot);
	const uint8_t *masks =
		device ? cached_masks(device, block_number(device, mlid, port)) : NULL;

	return masks && mft_mask(masks, mlid % MFT_BLOCK_MLIDS) >> port % MFT_POSITION_PORTS & 1;
}

/* An idle link loses its entries before it is activated. */
static bool may_carry_data(const struct device_port *port)
{
	return port->info.state == PORT_ACTIVE ||
	       (port->peer && port->peer->info.state == PORT_ACTIVE);
}

static bool wiring_has_cable(const struct wiring *wiring, const struct device_port *port)
{
	uint32_t at = index_of(wiring, port->device), far = index_of(wiring, port->peer->device);

	return at != NO_INDEX && far != NO_INDEX &&
	       wiring->reverses[wiring_slot(wiring, at, port->number)] ==
		       wiring_slot(wiring, far, port->peer->number);
}

bool held_cables_are_in_wiring(const struct subnet *subnet, const struct wiring *wiring)
{
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			if (port_joins_switches(port) && may_carry_data(port) &&
			    port_has_admitted_cable(port) &&
			    !(wiring && wiring_has_cable(wiring, port)))
				return false;
	return true;
}

/*
 * The links by which a switch may send an MLID. If its table was never read, that is all of them.
 * Later blocks are read only where a tree needs them, so an unread one is taken to have the links
 * by which the neighbours send, since trees use their links both ways.
 */
static struct multicast_branch branch_at(const struct held_links *links, uint32_t at,
					 unsigned int mlid)
{
	const struct wiring *wiring = links->wiring;
	const struct device *device = device_at(links, at);
	struct multicast_branch branch = { .switch_index = at };

	for (unsigned int position = 0; device && position < positions_of(device); position++) {
		uint32_t number = block_number(device, mlid, position * MFT_POSITION_PORTS);
		const uint8_t *masks = cached_masks(device, number);
		const uint16_t *pruned = pruned_ports(links, at, number);
		unsigned int ports = cabled_ports(wiring, at, position);

		ports &= masks ? mft_mask(masks, mlid % MFT_BLOCK_MLIDS) : UINT16_MAX;
		ports &= pruned ? ~pruned[mlid % MFT_BLOCK_MLIDS] : UINT16_MAX;
		for (; ports; ports &= ports - 1) {
			unsigned int port =
				position * MFT_POSITION_PORTS + (unsigned int)__builtin_ctz(ports);
			uint32_t far_end = wiring->reverses[wiring_slot(wiring, at, port)];

			if (may_carry_data(&device->ports[port]) &&
			    (masks || !cached_masks(device, position) ||
			     is_known_to_send(links, far_end, mlid)))
				multicast_branch_set(&branch, port, true);
		}
	}
	return branch;
}

static struct multicast_branch branch_behind(const struct held_links *links, unsigned int mlid,
					     const struct multicast_branch *branch,
					     unsigned int port)
{
	return branch_at(links, wiring_next(links->wiring, branch->switch_index, port), mlid);
}

static bool admit_turns(struct held_links *links, const struct multicast_branch *branch,
			unsigned int port, const struct multicast_branch *far_branch)
{
	acyclic_begin_trial(links->turn_set);
	return acyclic_end_trial(links->turn_set,
				 tracer_flood(links->tracer, branch, port, far_branch));
}

static void visit_block(struct held_links *links, uint32_t at, unsigned int number, uint32_t mlids,
			link_visitor *visit)
{
	for (; mlids; mlids &= mlids - 1) {
		unsigned int mlid = number * MFT_BLOCK_MLIDS + (unsigned int)__builtin_ctz(mlids);
		struct multicast_branch branch = branch_at(links, at, mlid);

		BRANCH_FOR_EACH_PORT(port, &branch)
			visit(links, mlid, &branch, port);
	}
}

static void visit_links(struct held_links *links, link_visitor *visit)
{
	for (uint32_t at = 0; at < links->wiring->switch_count; at++) {
		const struct device *device = device_at(links, at);

		for (unsigned int number = 0; device && number < MAX(held_block_count(device), 1);
		     number++)
			visit_block(links, at, number,
				    cached_masks(device, number * positions_of(device)) ?
					    mlids_in_use(device, number) :
					    UINT32_MAX,
				    visit);
	}
}

static void flood_link(struct held_links *links, unsigned int mlid,
		       const struct multicast_branch *branch, unsigned int port)
{
	struct multicast_branch far_branch = branch_behind(links, mlid, branch, port);

	tracer_flood(links->tracer, branch, port, &far_branch);
}

static bool is_fixed(const struct held_links *links, uint32_t at)
{
	return !links->is_fixed || links->is_fixed[at];
}

static void prune(struct held_links *links, uint32_t at, unsigned int mlid, unsigned int port)
{
	const struct device *device = device_at(links, at);
	uint32_t number = block_number(device, mlid, port);

	if (!links->prunings)
		links->prunings = xcalloc(links->wiring->switch_count, sizeof(*links->prunings));

	struct pruning *pruning = &links->prunings[at];

	if (!pruning->ports) {
		pruning->block_count = blocks_reserved(&device->ports[0], ATTRIBUTE_MFT);
		pruning->ports = xcalloc(pruning->block_count, sizeof(*pruning->ports));
	}
	if (number < pruning->block_count)
		pruning->ports[number][mlid % MFT_BLOCK_MLIDS] |=
			(uint16_t)(1U << port % MFT_POSITION_PORTS);
}

/* For a link that has to stay. Those behind it are pruned instead, if they can be. */
static void admit_each_turn(struct held_links *links, unsigned int mlid,
			    const struct multicast_branch *branch, unsigned int port)
{
	struct multicast_branch far_branch = branch_behind(links, mlid, branch, port);

	BRANCH_FOR_EACH_PORT(then, &far_branch) {
		struct multicast_branch one = { .switch_index = far_branch.switch_index };

		multicast_branch_set(&one, then, true);
		if (admit_turns(links, branch, port, &one))
			continue;
		if (is_fixed(links, one.switch_index))
			links->keeps_unfit_turn = true;
		else
			prune(links, one.switch_index, mlid, then);
	}
}

static void admit_between_fixed(struct held_links *links, unsigned int mlid,
				const struct multicast_branch *branch, unsigned int port)
{
	if (is_fixed(links, branch->switch_index) &&
	    is_fixed(links, wiring_next(links->wiring, branch->switch_index, port)))
		admit_each_turn(links, mlid, branch, port);
}

static void admit_or_prune(struct held_links *links, unsigned int mlid,
			   const struct multicast_branch *branch, unsigned int port)
{
	struct multicast_branch far_branch = branch_behind(links, mlid, branch, port);

	if (is_fixed(links, branch->switch_index))
		admit_each_turn(links, mlid, branch, port);
	else if (!admit_turns(links, branch, port, &far_branch))
		prune(links, branch->switch_index, mlid, port);
}

/* A duplicate is not part of the wiring, so nothing shows where its packets come out again. */
static void prune_links_to_duplicates(struct held_links *links)
{
	SUBNET_FOR_EACH_LISTED(device, links->subnet) {
		uint32_t at = device_is_switch(device) ? index_of(links->wiring, device) : NO_INDEX;

		DEVICE_FOR_EACH_PORT(port, device) {
			if (at == NO_INDEX || is_fixed(links, at) ||
			    device_at(links, at) != device || !port_is_quarantined(port) ||
			    !may_carry_data(port))
				continue;
			for (unsigned int mlid = 0;
			     mlid < held_block_count(device) * MFT_BLOCK_MLIDS; mlid++)
				prune(links, at, mlid, port->number);
		}
	}
}

static void remove_turns_of_idle_links(const struct held_links *links, struct turns *turns)
{
	for (uint32_t at = 0; at < links->wiring->switch_count; at++) {
		const struct device *device = device_at(links, at);

		WIRING_FOR_EACH_CABLE(slot, links->wiring, at)
			if (device &&
			    !may_carry_data(&device->ports[wiring_port_of(links->wiring, slot)]))
				turns_remove_slot(turns, slot);
	}
}

/* A plan may keep a cycle that leads over an idle link, and then leaves that link idle. */
static void start_from_routes(struct held_links *links, const struct turns *routes)
{
	struct turns *known = links->turn_set->known;

	turns_clear(known);
	turns_merge(known, routes);
	if (turns_have_cycle(known))
		remove_turns_of_idle_links(links, known);
	links->turn_set->lenient = !acyclic_is_sound(links->turn_set);

	struct turn_list removed = turns_list(routes, known);

	acyclic_admit_each(links->turn_set, removed.turns, removed.count);
	free(removed.turns);
}

struct held_links *held_links_create(const struct subnet *subnet, const struct route_turns *routes,
				     const bool *is_fixed)
{
	struct held_links *links = xmalloc(sizeof(*links));
	struct turns *all = turns_copy(routes->turns);

	*links = (struct held_links){
		.subnet = subnet,
		.wiring = routes->wiring,
		.turn_set = acyclic_create(all),
		.tracer = tracer_create(routes->turns, routes->lanes, turns_collector(all)),
		.is_fixed = is_fixed,
	};
	if (is_fixed)
		prune_links_to_duplicates(links);
	visit_links(links, flood_link);
	/* Most often everything fits, and one search shows that. */
	if (turns_have_cycle(all)) {
		start_from_routes(links, routes->turns);
		links->tracer->visitor = acyclic_admitter(links->turn_set);
		/* The turns that nothing can take away go first. */
		visit_links(links, admit_between_fixed);
		visit_links(links, admit_or_prune);
	}
	links->tracer->visitor = acyclic_admitter(links->turn_set);
	links->is_fixed = NULL;
	return links;
}

void held_links_destroy(struct held_links *links)
{
	if (!links)
		return;
	for (uint32_t at = 0; links->prunings && at < links->wiring->switch_count; at++)
		free(links->prunings[at].ports);
	free(links->prunings);
	acyclic_destroy(links->turn_set);
	tracer_destroy(links->tracer);
	free(links);
}

bool held_links_have_sound_routes(const struct held_links *links)
{
	return !links->turn_set->lenient;
}

bool held_links_may_loop(const struct held_links *links)
{
	return links->keeps_unfit_turn;
}

/* The turns into a new link of a branch, and those out of it. */
static bool flood_new_link(struct held_links *links, unsigned int mlid,
			   const struct multicast_branch *branch, unsigned int new_port)
{
	const struct wiring *wiring = links->wiring;
	struct multicast_branch new_link = { .switch_index = branch->switch_index };
	bool fits = true;

	multicast_branch_set(&new_link, new_port, true);
	WIRING_FOR_EACH_CABLE(slot, wiring, branch->switch_index) {
		unsigned int far_port = wiring_port_of(wiring, wiring->reverses[slot]);
		struct multicast_branch sender = branch_at(links, wiring->neighbours[slot], mlid);

		fits = fits && (!multicast_branch_has(&sender, far_port) ||
				tracer_flood(links->tracer, &sender, far_port, &new_link));
	}
	/* On several VLs, what the new link brings may leave by the others on another VL. */
	BRANCH_FOR_EACH_PORT(port, links->tracer->tables->vl_plan ? branch : &new_link) {
		struct multicast_branch far_branch = branch_behind(links, mlid, branch, port);

		fits = fits && tracer_flood(links->tracer, branch, port, &far_branch);
	}
	return fits;
}

uint16_t held_links_admit(struct held_links *links, struct block_ref block, unsigned int index,
			  uint16_t ports)
{
	const struct wiring *wiring = links->wiring;
	const struct device *device = block.port->device;
	uint32_t at = index_of(wiring, device);
	unsigned int position = block.number % positions_of(device);
	unsigned int mlid = block.number / positions_of(device) * MFT_BLOCK_MLIDS + index;
	unsigned int new_links = at == NO_INDEX ? 0 : ports & cabled_ports(wiring, at, position);

	if (!new_links)
		return ports;

	struct multicast_branch branch = branch_at(links, at, mlid);

	for (; new_links; new_links &= new_links - 1) {
		unsigned int bit = (unsigned int)__builtin_ctz(new_links);
		unsigned int port = position * MFT_POSITION_PORTS + bit;

		multicast_branch_set(&branch, port, true);
		acyclic_begin_trial(links->turn_set);
		if (acyclic_end_trial(links->turn_set, flood_new_link(links, mlid, &branch, port)))
			continue;
		multicast_branch_set(&branch, port, false);
		ports &= (uint16_t) ~(1U << bit);
	}
	return ports;
}

const uint16_t *held_links_to_prune(const struct held_links *links, struct block_ref block)
{
	return links->prunings ? pruned_ports(links, index_of(links->wiring, block.port->device),
					      block.number) :
				 NULL;
}

bool held_links_need_pruning(const struct held_links *links, const struct device *device)
{
	if (!links->prunings || !device)
		return links->prunings;

	uint32_t at = index_of(links->wiring, device);

	for (uint32_t number = 0; pruned_ports(links, at, number); number++) {
		const uint8_t *masks = cached_masks(device, number);

		for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++)
			if (pruned_ports(links, at, number)[i] &
			    (masks ? mft_mask(masks, i) : UINT16_MAX))
				return true;
	}
	return false;
}
