/*
 * Builds a struct vl_plan from the SLs and VLs that an engine needs. Each QoS level gets its own
 * copy of them. The SLs that are left over repeat those, so that no SL is dropped.
 */
#ifndef ROUTING_ENGINES_GENERAL_VL_PLAN_H
#define ROUTING_ENGINES_GENERAL_VL_PLAN_H

#include "routing/engines/general/tree_set.h"

/* Port classes. An engine may number its own from CLASS_LINK up to 15. */
enum { CLASS_END_PORT, CLASS_LINK };

/* What one QoS level needs. */
struct vl_scheme {
	unsigned int sls, vls;
	/* By link, the class of the ports that it leaves by. NULL for CLASS_LINK everywhere. */
	const uint8_t *link_classes;
	/* The VL, below vls, toward another switch. If NULL, SL n uses VL n. */
	unsigned int (*vl_of)(const void *context, unsigned int sl, unsigned int input_class,
			      unsigned int output_class);
	const void *context;
};

/* The VLs that one QoS level can have, given the options and the cables; at least 1. */
unsigned int vl_plan_vl_budget(const struct tree_set *tree_set);
unsigned int vl_plan_sl_budget(const struct tree_set *tree_set);

/* Returns -ENOTSUP. The message is need, followed by what limits the number of VLs. */
int vl_plan_refuse(const struct tree_set *tree_set, const char *need, struct error *why);

/* Routes that use one VL get no VL plan. If the scheme has several SLs, all paths start on SL 0. */
void vl_plan_attach(const struct tree_set *tree_set, const struct vl_scheme *scheme,
		    struct tables *out);

/*
 * Warns that a path and its reverse have different SLs. The side that accepts a connection takes
 * the SL from the request, so its packets travel on an SL that was not proven for them.
 */
void vl_plan_remark_one_way(struct error *remark);

/* Fills the VL plan's path SLs, if it has any, from the SL for each tree and source switch. */
void vl_plan_set_path_sls(const struct tree_set *tree_set, const uint8_t *sls, struct tables *out);

/*
 * The SL that the previous tables gave each tree and source switch, or SL_COUNT where they gave
 * none. NULL if they have no path SLs; otherwise the caller frees it.
 */
uint8_t *vl_plan_previous_sls(const struct tree_set *tree_set);

#endif
