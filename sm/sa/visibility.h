/*
 * Who shares a partition with whom, in one view. A P_Key counts only if the policy grants it and
 * the port holds it, so neither a port that was not reached nor one that lies gains anything.
 */
#ifndef SM_SA_VISIBILITY_H
#define SM_SA_VISIBILITY_H

#include "sm/model/view.h"
#include "sm/sa/route_map.h"
#include "sm/sa/vport_table.h"

/* What an end port's PortInfo allows a path. */
struct end_limits {
	uint8_t mtu; /* 0 until a path has needed them */
	uint8_t highest_rate_code;
};

struct visibility {
	const struct view *view;
	uint32_t *first_keys; /* by port index, with one more at the end */
	uint16_t *keys;
	struct route_map *routes;      /* kept here since it lives as long; NULL without tables */
	struct end_limits *end_limits; /* likewise; by port index, and filled in by path.c */
	const struct vport_table *vports; /* NULL for none. Unlike the rest, it changes */
	unsigned int references;
};

/*
 * Borrows view, so hold a reference to the view for as long as one to the result. What is unchanged
 * since before, which may be NULL, is not worked out again.
 */
const struct visibility *visibility_create(const struct view *view,
					   const struct vport_table *vports,
					   const struct visibility *before);
const struct visibility *visibility_ref(const struct visibility *visibility);
/* NULL is allowed. */
void visibility_unref(const struct visibility *visibility);

/* An end port as the partition policy tells it apart. */
struct partition_subject visibility_subject(const struct view *view, uint32_t port);

/* The port's key for the partition of pkey, a full one if it has both; or 0. */
uint16_t visibility_key(const struct visibility *visibility, uint32_t port, uint16_t pkey);

/*
 * The key by which port can talk to other in the partition of pkey, or 0. For a pkey of 0 it is the
 * lowest such key, so the default partition is the last choice.
 */
uint16_t visibility_shared_key(const struct visibility *visibility, uint32_t port, uint32_t other,
			       uint16_t pkey);

bool visibility_sees(const struct visibility *visibility, uint32_t port, uint32_t other);

/* Whether a port, with an index in each, has the same keys in both. */
bool visibility_same_keys(const struct visibility *before, uint32_t port_before,
			  const struct visibility *after, uint32_t port_after);

#endif
