/*
 * How good routes are for traffic between hosts. A link's load is the number of host pairs whose
 * route crosses it, in one direction; a host with several LIDs counts with its first.
 * For threads, 0 means one on each processor.
 */
#ifndef ROUTING_QUALITY_ANALYSIS_H
#define ROUTING_QUALITY_ANALYSIS_H

#include "fabric/tables.h"

/* By the index of the sending port; 0 unless it joins two switches. The caller frees them. */
uint32_t *analysis_link_loads(const struct tables *tables, unsigned int threads);
uint32_t analysis_max_load(const struct tables *tables, unsigned int threads);
/* No routing has a lower maximum: a switch's hosts must reach all others over its own cables. */
uint32_t analysis_load_bound(const struct topology *topology);

struct analysis {
	uint32_t *loads; /* as analysis_link_loads() gives them */
	uint32_t max_load, load_bound;
	uint32_t hosts;
	uint64_t pairs;		 /* of hosts, with a route that arrives */
	uint64_t detoured_pairs; /* longer than the cables require */
	double mean_hops;	 /* cables between switches */
	uint32_t max_hops;
	/* The mean share of its link's rate that a flow gets in a random permutation. */
	double permutation_bandwidth;
	/* The most flows on a link when host i sends to i + 1; and to i + k, over a sample of k. */
	uint32_t ring_congestion, shift_congestion;
	double shift_bandwidth; /* like permutation_bandwidth, over that sample */
};

/*
 * Computes all figures. host_order ranks the hosts for shifts, as the function of that name gives
 * it; NULL ranks them by LID.
 */
void analysis_run(const struct tables *tables, const uint32_t *host_order, unsigned int threads,
		  struct analysis *analysis);
void analysis_clear(struct analysis *analysis);

/* Two figures of struct analysis alone. Large fabrics get fewer permutations, which is enough. */
double analysis_permutation_bandwidth(const struct tables *tables);
uint32_t analysis_shift_congestion(const struct tables *tables, const uint32_t *host_order);

/* Writes the ports of up to limit loaded links, the busiest first, and returns how many. */
size_t analysis_busiest(const struct topology *topology, const uint32_t *loads, uint32_t *ports,
			size_t limit);

#endif
