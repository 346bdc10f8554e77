/*
 * Frees given paths of credit loops by sorting them into layers. Each layer has an SL and VLs of
 * its own, and an acyclic channel dependency graph. A path keeps its previous layer if it can, and
 * otherwise goes to the first that can take it. With several layers, paths between hosts are placed
 * first.
 */
#ifndef ROUTING_ENGINES_GENERAL_LAYERS_H
#define ROUTING_ENGINES_GENERAL_LAYERS_H

#include "routing/engines/general/tree_set.h"

struct layer_rules {
	/* All paths between two switches, either way, share a layer. */
	bool reversible;
	/* Optional: a layer has two VLs, and this says which turns lead to the second. */
	bool (*takes_second_vl)(unsigned int input_class, unsigned int output_class);
	const uint8_t *link_classes; /* for takes_second_vl; as in struct vl_scheme */
};

/* A quick check before shortest paths are computed: -ENOTSUP if they cannot fit in the VLs. */
int layers_check_shortest(struct tree_set *tree_set, struct error *why);

/* Writes the tables and their VL plan, or gives -ENOTSUP if the VLs run out. */
int layers_write(const struct tree_set *tree_set, const struct layer_rules *rules,
		 struct tables *out, struct error *why);

#endif
