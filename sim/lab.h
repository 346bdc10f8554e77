/*
 * The lab: a simulated fabric that refuses what hardware refuses. It runs on any event loop; on one
 * with virtual time, a seed reproduces a run exactly.
 *
 * Nodes and ports are named by their indices in the topology that the lab was made from. Those
 * never change, whatever happens to the cables. See also faults/, hosts/, inspect/ and
 * core/record.h.
 */
#ifndef SIM_LAB_H
#define SIM_LAB_H

#include "sim/core/types.h"

/* Just powered on: every cabled port is in Init. Takes a reference to topology. */
struct lab *lab_create(struct loop *loop, const struct topology *topology,
		       const struct lab_options *options);
/* Close every port that was opened before calling this. */
void lab_destroy(struct lab *lab);

/* Writes every MAD that is sent from now on to a pcap file, which closes with the lab. */
int lab_trace_to(struct lab *lab, const char *path, struct error *error);

#endif
