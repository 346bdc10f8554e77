#include "sm/plan/addresses.h"

#include "base/alloc.h"
#include "fabric/lids.h"
#include "sm/plan/hidden_routes.h"

enum { CLAIM_OURS, CLAIM_IN_USE, CLAIM_KEPT, CLAIM_STORED, CLAIM_FOUND };

struct judge {
	const struct address_claims *claims;
	uint16_t common_top; /* the highest LID that every switch can forward */
	bool *hidden;	     /* by LID: its routes lead to a node that does not answer; or NULL */
	const struct lid_rules *rules;
};

static bool is_functions(void *context, uint16_t lid)
{
	return vport_lids_is_in_use(((const struct judge *)context)->claims->vports, lid);
}

static bool overlaps_function(const struct judge *judge, uint16_t first, uint8_t lmc)
{
	for (unsigned int lid = first; lid < first + (1U << lmc); lid++)
		if (vport_lids_is_in_use(judge->claims->vports, lid))
			return true;
	return false;
}

/*
 * Whether a port that has just been found again holds a LID that it should keep. A duplicate may
 * have had its GUID meanwhile, and then the stored LID is the duplicate's.
 */
static bool brings_own_lid(const struct address_claims *claims, const struct device_port *found,
			   uint16_t lid)
{
	const struct device *device = found->device;
	bool is_unclaimed = lid && !lid_store_is_taken(claims->store, lid);

	/* A switch is at LINK_NEW also when a tool has changed its LID, which is to be undone. */
	if (device_is_switch(device))
		return is_unclaimed && (device->node == NO_INDEX || device->sw.evictions);
	return found->progress == LINK_NEW && (is_unclaimed || port_is_live(found));
}

static uint16_t claim(void *context, const struct topology *topology, uint32_t index,
		      unsigned int rank)
{
	const struct judge *judge = context;
	const struct address_claims *claims = judge->claims;
	const struct port *port = &topology->ports[index];
	struct captured_node *node = &claims->subnet->captured[port->node];

	if (rank == CLAIM_OURS && !node->is_readdressed)
		return port->lid;
	/* The later ranks are tried only for a port that could not keep its LID. */
	node->is_readdressed = true;

	uint16_t stored = lid_store_find(claims->store, port->guid);
	uint16_t lid = rank == CLAIM_OURS || rank == CLAIM_STORED ? stored : port->lid;

	if (claims->disregarded)
		return 0;
	/*
	 * A port that we know and that holds another LID has had it from a later master. But if
	 * that is another port's LID, and this manager has been master meanwhile, it is likelier a
	 * duplicate.
	 */
	if (rank == CLAIM_KEPT &&
	    (!stored || (claims->previous && lid_store_is_taken(claims->store, lid))))
		return 0;
	if (rank >= CLAIM_KEPT) {
		uint8_t lmc = lids_lmc_of(judge->rules, topology, index);

		return lid <= judge->common_top && !overlaps_function(judge, lid, lmc) ? lid : 0;
	}

	const struct device_port *found = subnet_port_at(claims->subnet, topology, index);

	if (rank == CLAIM_OURS && claims->previous && !brings_own_lid(claims, found, port->lid) &&
	    topology_find_end_port(claims->previous, port->guid) != NO_INDEX)
		return lid;
	return lid == port->lid && port_is_live(found) ? lid : 0;
}

static bool is_reserved(void *context, uint16_t lid)
{
	const struct judge *judge = context;

	return lid > judge->common_top || (judge->hidden && judge->hidden[lid]) ||
	       lid_store_is_taken(judge->claims->store, lid);
}

void addresses_assign(struct topology *topology, const struct options *options,
		      const struct address_claims *claims)
{
	struct judge judge = { claims, LID_UNICAST_TOP, hidden_lids_find(claims->subnet), NULL };
	struct lid_rules rules = {
		.lmc = (uint8_t)options->lmc,
		.lmc_on_enhanced_port0 = options->lmc_esp0,
		.claim = claim,
		.is_reserved = is_reserved,
		.is_forbidden = is_functions,
		.context = &judge,
	};

	judge.rules = &rules;
	/* One small switch must not keep the rest of the fabric from growing. */
	for (uint32_t at = 0; at < topology->switch_count; at++) {
		uint16_t capacity = subnet_switch_at(claims->subnet, topology, at)->sw.info.lft_cap;

		if (!capacity)
			continue;
		judge.common_top = (uint16_t)MIN(judge.common_top, capacity - 1);
		rules.top_lid = (uint16_t)MAX(rules.top_lid, capacity - 1);
	}
	lids_assign(topology, &rules);
	hidden_lids_make_room(judge.hidden, topology);
	free(judge.hidden);
}
