/*
 * The fabric as the last round left it. The SA, the control socket and the performance manager
 * read nothing else, so they answer while the next round runs. Immutable; counted references,
 * for the loop's thread only, let a long answer keep its view.
 */
#ifndef SM_MODEL_VIEW_H
#define SM_MODEL_VIEW_H

#include "conf/config.h"
#include "fabric/tables.h"
#include "mad/attributes.h"
#include "mad/transactions.h"

struct view_port {
	/* Its state is 0 if it was never read. Its m_key is the key in force: keep that secret. */
	struct port_info info;
	uint32_t reset_at;     /* changes whenever an end port may have lost its settings */
	uint32_t pkeys_offset; /* from the start of its node */
	uint16_t pkey_count;   /* slots, without the empty ones at the end */
	bool is_hidden_exit;
};

/*
 * Views share it for as long as the node is unchanged, so equal pointers mean equal contents. Most
 * ports of a switch are alike, so equal ports share one struct view_port. Those follow port_offsets
 * in the same allocation, and their P_Keys come last.
 */
struct view_node {
	unsigned int references;
	uint32_t bytes;	       /* of the whole allocation */
	struct node_info info; /* port_guid and local_port are those of first contact */
	struct switch_info switch_info;
	uint32_t admitted_at; /* changes whenever another node may have taken over the GUID */
	uint8_t description[NODE_DESCRIPTION_BYTES]; /* as on the wire */
	bool failing; /* it does not answer, and is being retried with backoff */
	/* By port number: bytes from the start of the node. It is 0 for an adapter's port 0. */
	uint16_t port_offsets[];
};

struct view_manager {
	struct sm_info info; /* its sm_key is 0 */
	uint32_t port;
	bool allowed; /* false if allowed_sm_guids is set and leaves it out */
};

struct view {
	const struct topology *topology;
	const struct tables *tables; /* NULL unless this manager is, or rehearses being, master */
	bool routes_complete; /* the verifier found that tables deliver every LID from everywhere */
	const struct config *config;
	const struct view_node **nodes; /* by node index; NULL in the view of a dump */
	struct view_manager *managers;	/* this one included */
	size_t manager_count;
	uint32_t local_port;
	unsigned int references;
};

const struct view *view_ref(const struct view *view);
/* NULL is allowed. */
void view_unref(const struct view *view);

const struct view_node *view_node_ref(const struct view_node *node);
/* NULL is allowed. */
void view_node_unref(const struct view_node *node);

static inline const struct view_port *view_port(const struct view *view, uint32_t port)
{
	static const struct view_port absent;
	const struct port *place = &view->topology->ports[port];
	const struct view_node *node = view->nodes[place->node];
	size_t offset = node->port_offsets[place->number];

	return offset ? (const void *)((const uint8_t *)node + offset) : &absent;
}

/* The P_Key table that the port was last seen to hold. */
static inline const uint16_t *view_pkeys(const struct view *view, uint32_t port, size_t *count)
{
	const struct view_node *node = view->nodes[view->topology->ports[port].node];
	const struct view_port *held = view_port(view, port);

	*count = held->pkey_count;
	return (const void *)((const uint8_t *)node + held->pkeys_offset);
}

/* Finds where the manager's own port holds a partition's key, a full one if it has both. */
bool view_find_local_pkey(const struct view *view, uint16_t pkey, uint16_t *index);
/* How the manager reaches QP1 of the port with a LID. */
struct mad_address view_agent_address(const struct view *view, uint16_t lid);

/* Whether a switch port is Active, and what it leads to is unknown. NO_INDEX is not. */
static inline bool view_is_hidden_exit(const struct view *view, uint32_t port)
{
	return port != NO_INDEX && view_port(view, port)->is_hidden_exit;
}

#endif
