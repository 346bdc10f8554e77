#include "sm/attributes/vport_strays.h"

#include "base/alloc.h"
#include "sm/attributes/lft.h"

static uint8_t unanswered_entry(const struct device *device, unsigned int lid)
{
	return device->sw.sent_block == lid / LFT_BLOCK_LIDS ?
		       device->sw.sent_entries[lid % LFT_BLOCK_LIDS] :
		       NO_ROUTE;
}

bool vport_entry_is_stray(const struct device *device, unsigned int lid, unsigned int followed)
{
	uint8_t held = lft_cached_port(device, lid), sent = unanswered_entry(device, lid);
	uint8_t copy = lft_cached_port(device, followed);

	return (held != NO_ROUTE && held != copy) || (sent != NO_ROUTE && sent != copy);
}

enum visit { UNVISITED, ON_THE_WAY, LEADS_TO_NO_LOOP };

struct loop_search {
	const struct intent *intent;
	const struct subnet *subnet;
	unsigned int lid, followed;
	uint8_t *visits; /* enum visit, by switch */
};

static bool leads_to_loop(const struct loop_search *search, uint32_t at)
{
	if (at == NO_INDEX || search->visits[at])
		return at != NO_INDEX && search->visits[at] == ON_THE_WAY;

	const struct topology *topology = search->intent->topology;
	const struct device *device = subnet_switch_at(search->subnet, topology, at);
	const struct node *node = topology_switch(topology, at);

	if (!device)
		return false;

	const uint8_t exits[] = {
		lft_cached_port(device, search->lid),
		unanswered_entry(device, search->lid),
		lft_cached_port(device, search->followed),
		search->followed <= topology->top_lid ?
			tables_port(search->intent->target, at, search->followed) :
			NO_ROUTE,
	};

	search->visits[at] = ON_THE_WAY;
	for (size_t i = 0; i < ARRAY_SIZE(exits); i++)
		if (exits[i] <= node->port_count &&
		    leads_to_loop(search,
				  topology_peer_switch(topology, node->first_port + exits[i])))
			return true;
	search->visits[at] = LEADS_TO_NO_LOOP;
	return false;
}

bool vport_strays_may_loop(const struct intent *intent, const struct subnet *subnet,
			   unsigned int lid, unsigned int followed)
{
	uint32_t count = intent->topology->switch_count;
	struct loop_search search = { intent, subnet, lid, followed, xcalloc(count, 1) };
	bool has_loop = false;

	for (uint32_t at = 0; at < count && !has_loop; at++)
		has_loop = leads_to_loop(&search, at);
	free(search.visits);
	return has_loop;
}
