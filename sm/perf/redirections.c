#include "sm/perf/redirections.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "mad/port_counters.h"

/* An agent that keeps pointing elsewhere is given up for this sweep. */
enum { MAX_CHANGES = 3 };

struct redirection {
	uint32_t end_port;
	struct mad_address address;
	unsigned int changes;
	UT_hash_handle hh;
};

void redirections_clear(struct redirection **table)
{
	HASH_FREE_ALL(*table, free);
}

static struct redirection *find(struct redirection *table, uint32_t end_port)
{
	struct redirection *found;

	HASH_FIND(hh, table, &end_port, sizeof(end_port), found);
	return found;
}

struct mad_address redirections_address(struct redirection *table, const struct view *view,
					uint32_t end_port)
{
	const struct redirection *known = find(table, end_port);

	return known ? known->address :
		       view_agent_address(view, view->topology->ports[end_port].lid);
}

/*
 * Whoever runs a host decides what its agent says. So an adapter may point only at its own ports,
 * or it could have the counters of others cleared.
 */
static bool may_point_at(const struct topology *topology, uint32_t end_port, uint32_t target)
{
	return target != NO_INDEX &&
	       (topology_node_of(topology, end_port)->type == NODE_SWITCH ||
		topology->ports[target].node == topology->ports[end_port].node);
}

static bool make_address(const struct view *view, uint32_t end_port,
			 const struct agent_redirect *redirect, struct mad_address *address)
{
	const struct topology *topology = view->topology;
	uint32_t target = redirect->lid ? topology_find_lid(topology, redirect->lid) :
			  redirect->port_guid ?
					  topology_find_end_port(topology, redirect->port_guid) :
					  end_port;

	if (!may_point_at(topology, end_port, target) || !redirect->qpn)
		return false;

	uint16_t lid = redirect->lid ? redirect->lid : topology->ports[target].lid;

	*address = view_agent_address(view, lid);
	address->qpn = redirect->qpn;
	address->qkey = redirect->qkey;
	address->sl = view->tables ?
			      tables_path_sl(view->tables, view->local_port, lid, redirect->sl) :
			      redirect->sl;
	return !(redirect->pkey & PKEY_BASE_MASK) ||
	       view_find_local_pkey(view, redirect->pkey, &address->pkey_index);
}

static bool is_same(const struct mad_address *a, const struct mad_address *b)
{
	return a->lid == b->lid && a->qpn == b->qpn && a->qkey == b->qkey && a->sl == b->sl &&
	       a->pkey_index == b->pkey_index;
}

bool redirections_follow(struct redirection **table, const struct view *view, uint32_t end_port,
			 const struct mad_address *asked, const uint8_t *mad)
{
	struct agent_redirect redirect = port_counters_redirect(mad);
	struct redirection *known = find(*table, end_port);
	struct mad_address address;

	if (!make_address(view, end_port, &redirect, &address) || is_same(&address, asked))
		return false;
	if (!known) {
		known = xcalloc(1, sizeof(*known));
		known->end_port = end_port;
		HASH_ADD(hh, *table, end_port, sizeof(end_port), known);
	} else if (is_same(&address, &known->address)) {
		/* Another request has brought the same answer. */
		return true;
	} else if (known->changes == MAX_CHANGES) {
		return false;
	}
	known->changes++;
	known->address = address;
	return true;
}
