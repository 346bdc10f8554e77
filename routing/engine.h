/*
 * The interface of a routing engine, which turns a topology into forwarding tables. Engines do no
 * I/O (but for "file"), and their tables depend on nothing but the input: not on discovery order,
 * and not on the number of threads.
 */
#ifndef ROUTING_ENGINE_H
#define ROUTING_ENGINE_H

#include "fabric/guid_list.h"
#include "fabric/tables.h"

struct routing_options {
	const char *engines;	 /* names to try in turn, with commas; NULL for "auto" */
	unsigned int vls;	 /* data VLs that routes may need for safety; 0 counts as 1 */
	unsigned int qos_levels; /* classes that a VL plan must keep apart; 0 counts as 1 */
	unsigned int threads;	 /* 0 for as many as help, up to one on each processor */
	bool allow_credit_loops; /* accept such tables from an engine chosen by name */
	struct guid_list roots, compute_nodes, io_nodes, order;
	const char *tables_file; /* what the engine "file" reads */
};

struct routing_input {
	const struct topology *topology; /* with valid LIDs; an end port with LID 0 gets no route */
	const struct routing_options *options;
	const struct tables *previous; /* optional; may be for an earlier topology */
	const atomic_bool *cancelled;  /* optional */
};

struct routing_engine {
	const char *name;
	const char *summary;
	/*
	 * Writes every entry of out, which starts uninitialised, and may attach a VL plan. To
	 * decline a topology it returns -ENOTSUP, with the reason in why; when cancelled,
	 * -ECANCELED. On success it may leave a remark in why.
	 */
	int (*route)(const struct routing_input *in, struct tables *out, struct error *why);
	/* Replaces route in an engine that runs another one, which it stores in chosen. */
	int (*delegate)(const struct routing_input *in, struct tables *out,
			const struct routing_engine **chosen, struct error *why);
};

static inline bool routing_is_cancelled(const struct routing_input *in)
{
	return in->cancelled && atomic_load_explicit(in->cancelled, memory_order_relaxed);
}

bool routing_options_name_engine(const struct routing_options *options, const char *name);

/* Whether QoS levels are told apart by the top bit of the SL alone, as in OpenSM's torus-2QoS. */
bool routing_options_level_is_top_bit(const struct routing_options *options);

/* How many threads a parallel loop may use; at least one. */
int routing_threads(const struct routing_input *in);

/*
 * Calls the engine's route or delegate. On success, chosen is the engine that wrote the tables, and
 * why has its remark or is empty.
 */
int routing_engine_run(const struct routing_engine *engine, const struct routing_input *in,
		       struct tables *out, const struct routing_engine **chosen, struct error *why);

#endif
