/*
 * Unicast routes for one topology, which they keep alive: an output port for each switch and
 * LID and, if the routes need several VLs, the SLs and SL-to-VL maps that make them safe.
 * Immutable once shared, and counted like a topology.
 */
#ifndef FABRIC_TABLES_H
#define FABRIC_TABLES_H

#include "fabric/topology.h"

enum { NO_ROUTE = 255, LFT_BLOCK_LIDS = 64, SL_COUNT = 16, VL_DROP = 15 };

/* An SL-to-VL map is 16 nibbles in wire order: SL 0 is the top one. */
static inline unsigned int sl2vl_lookup(uint64_t map, unsigned int sl)
{
	return map >> (60 - 4 * sl) & 15;
}

static inline uint64_t sl2vl_with(uint64_t map, unsigned int sl, unsigned int vl)
{
	return (map & ~((uint64_t)15 << (60 - 4 * sl))) | (uint64_t)vl << (60 - 4 * sl);
}

/* All that routes over several VLs need besides their ports. */
struct vl_plan {
	uint8_t vls; /* data VLs in use */
	/*
	 * The SL of a path is path_sls[source switch * stride + DLID], or 0 without that matrix,
	 * plus sls_per_level for each QoS level. There are qos_levels of them, at least one.
	 */
	uint8_t *path_sls;
	uint8_t sls_per_level, qos_levels;
	bool level_is_top_bit; /* SLs 0 to 7 ask for the first level, and 8 to 15 for the second */
	bool sls_follow_shape; /* path SLs depend only on the topology, not on the routes */
	/* Each switch port has a class; maps[input's class][output's class] applies between. */
	uint8_t *port_classes; /* by port index; NULL if all are 0. Adapters use maps[0][0]. */
	uint64_t maps[16][16];
};

/* The first SL of the level that QoS asks for with an SL. */
static inline uint8_t vl_plan_first_sl(const struct vl_plan *plan, unsigned int qos_sl)
{
	unsigned int level = plan->level_is_top_bit ? qos_sl / 8 : qos_sl;

	return (uint8_t)(level % plan->qos_levels * plan->sls_per_level);
}

/* The SL with which QoS asks for a level. */
static inline uint8_t vl_plan_qos_sl(const struct vl_plan *plan, unsigned int level)
{
	return (uint8_t)(plan->level_is_top_bit ? level * 8 : level);
}

/* The SL with which QoS asks for the level that a path's SL belongs to. */
static inline uint8_t vl_plan_qos_sl_of_path(const struct vl_plan *plan, unsigned int sl)
{
	return vl_plan_qos_sl(plan, plan->sls_per_level ? sl / plan->sls_per_level : sl);
}

struct tables {
	const struct topology *topology;
	uint32_t stride;	 /* LIDs in a row: whole blocks, up to the topology's top LID */
	uint8_t *ports;		 /* a row for each switch */
	struct vl_plan *vl_plan; /* owned; NULL if the routes are meant to be safe on any one VL */
	/*
	 * Optional and owned: routing's set of the turns that these routes take on one VL, which
	 * spares its later users a scan. Copies do not have it.
	 */
	uint64_t *turn_bits;
	atomic_uint references;
};

/* With every entry NO_ROUTE. */
struct tables *tables_create(const struct topology *topology);
/* For an engine that writes every entry, padding included. */
struct tables *tables_create_unfilled(const struct topology *topology);
/*
 * A private copy for another topology, or the same: rows are matched by switch GUID, LIDs keep
 * their columns, and new entries have NO_ROUTE. The VL plan is copied too, with class 0 for new
 * ports.
 */
struct tables *tables_carry_over(const struct tables *tables, const struct topology *topology);

/* A private copy of every byte. */
struct tables *tables_copy(const struct tables *tables);

/* Like tables_carry_over(), for the rows of one with the VL plan of another. */
struct tables *tables_under_vl_plan(const struct tables *rows, const struct tables *planned,
				    const struct topology *topology);

/* Exchanges the rows and VL plans of two private tables for one topology. */
void tables_swap_routes(struct tables *one, struct tables *other);

const struct tables *tables_ref(const struct tables *tables);
/* NULL is allowed. */
void tables_unref(const struct tables *tables);

static inline uint8_t *tables_row(const struct tables *tables, uint32_t switch_index)
{
	return tables->ports + (size_t)switch_index * tables->stride;
}

static inline uint8_t tables_port(const struct tables *tables, uint32_t switch_index,
				  unsigned int lid)
{
	return lid < tables->stride ? tables_row(tables, switch_index)[lid] : NO_ROUTE;
}

/* The first LID from lid on that a switch forwards to port. The stride if there is none. */
unsigned int tables_find_port(const struct tables *tables, uint32_t switch_index, uint8_t port,
			      unsigned int lid);

#define TABLES_FOR_EACH_LID_BY_PORT(lid, tables, switch_index, port)             \
	for (unsigned int lid = tables_find_port(tables, switch_index, port, 0); \
	     (lid) < (tables)->stride;                                           \
	     (lid) = tables_find_port(tables, switch_index, port, (lid) + 1))

/* Whether any switch has an entry for a LID. */
bool tables_know_lid(const struct tables *tables, unsigned int lid);
/* Both must have the same number of switches and the same stride. */
bool tables_have_same_rows(const struct tables *one, const struct tables *other);

/* Counts the entries of a block whose port has changed, except to or from NO_ROUTE. */
unsigned int tables_count_moved_in_block(const uint8_t *before, const uint8_t *after);
/* The same for whole tables, whose rows are matched by GUID. */
uint64_t tables_count_moved(const struct tables *before, const struct tables *after);

/* The SL for a path from an end port to lid, given the SL that QoS asks for. */
uint8_t tables_path_sl(const struct tables *tables, uint32_t source, unsigned int lid,
		       uint8_t qos_sl);

/* Gives the paths to a new LID the same SLs as the paths to the switch that delivers it. */
void tables_inherit_sls(struct tables *tables, uint32_t switch_index, unsigned int lid);

/* Whether a path that both route has another SL in after, at any QoS level. */
bool tables_sls_differ(const struct tables *before, const struct tables *after);

/* The VL plan's map between two ports of a switch, given by index. */
static inline uint64_t vl_plan_map(const struct vl_plan *plan, uint32_t input, uint32_t output)
{
	return plan->port_classes ?
		       plan->maps[plan->port_classes[input]][plan->port_classes[output]] :
		       plan->maps[0][0];
}

enum { ROUTE_MAX_HOPS = 128 };

/* The ports by which a packet leaves each node, the source's own first unless it is a switch. */
struct route {
	uint32_t exits[ROUTE_MAX_HOPS];
	unsigned int hops;
};

/*
 * Follows the tables from an end port to lid. -EHOSTUNREACH if they end elsewhere, -ELOOP if
 * they never do; route then holds the way so far.
 */
int tables_walk(const struct tables *tables, uint32_t source, unsigned int lid,
		struct route *route);

#endif
