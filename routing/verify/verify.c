/*
 * Sound tables on one VL are proven by one scan of their rows. Tables that fail it, and those with
 * a VL plan, are followed LID by LID, which tells exactly what is wrong and for whom.
 */
#include "routing/verify/verify.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/multicast/multicast.h"
#include "routing/turns/scan.h"
#include "routing/turns/tracer.h"

/* What one thread has found, or all of them. */
struct findings {
	struct turns *turns[2]; /* by enum sources */
	struct verdict counts;
	unsigned int vls_used; /* a bit for each */
};

static struct findings findings_create(const struct wiring *wiring, const struct tables *tables)
{
	return (struct findings){
		.turns = { turns_create(wiring, tables->plan), turns_create(wiring, tables->plan) },
		.vls_used = 1,
	};
}

static void findings_clear(struct findings *findings)
{
	turns_destroy(findings->turns[FROM_HOSTS]);
	turns_destroy(findings->turns[FROM_ALL]);
}

/* The example is a route between hosts if there is one, and then that with the lowest LID. */
static void add_counts(struct verdict *total, const struct verdict *more)
{
	int order = COMPARE(!more->unreachable_host_pairs, !total->unreachable_host_pairs);

	if (more->missing_routes && (!total->missing_routes || order < 0 ||
				     (!order && more->missing_lid < total->missing_lid))) {
		total->missing_switch = more->missing_switch;
		total->missing_lid = more->missing_lid;
	}
	total->unreachable_host_pairs += more->unreachable_host_pairs;
	total->unreachable_management += more->unreachable_management;
	total->missing_routes += more->missing_routes;
	total->looping_routes += more->looping_routes;
}

static void count_missing(struct verdict *counts, const struct column *column, uint32_t at)
{
	uint32_t senders = column_senders(column, at);
	struct verdict one = {
		.unreachable_host_pairs = senders,
		.unreachable_management = !senders,
		.missing_routes = 1,
		.looping_routes = column->hops[at] == HOPS_LOOPING,
		.missing_switch = at,
		.missing_lid = (uint16_t)column->lid,
	};

	add_counts(counts, &one);
}

static void add_turns_on_one_vl(struct findings *findings, struct column *column)
{
	column_count_flows(column);
	for (uint32_t i = 0; i < column->count; i++) {
		uint32_t at = column->order[i];

		if (column->hops[at] > 1)
			turns_add(findings->turns[column->flows[at] ? FROM_HOSTS : FROM_ALL],
				  column_turn(column, at));
	}
}

static void add_turns_by_plan(struct findings *findings, const struct column *column,
			      struct tracer *tracer)
{
	bool to_host = wiring_is_host_lid(column->wiring, column->lid);

	tracer_start(tracer, column->lid);
	tracer->dropped = false;
	for (enum sources sources = to_host ? FROM_HOSTS : FROM_ALL; sources <= FROM_ALL;
	     sources++) {
		tracer->visitor = turns_collector(findings->turns[sources]);
		for (uint32_t i = 0; i < column->count; i++)
			tracer_send(tracer, column->order[i], sources);
	}
	if (!tracer->dropped)
		return;
	/* Only a packet that is traced alone shows whose route a map drops. */
	for (uint32_t i = 0; i < column->count; i++) {
		tracer_start(tracer, column->lid);
		tracer->dropped = false;
		tracer_send(tracer, column->order[i], FROM_ALL);
		if (tracer->dropped)
			count_missing(&findings->counts, column, column->order[i]);
	}
}

static void follow_columns(struct findings *total, const struct tables *tables)
{
	const struct wiring *wiring = total->turns[FROM_ALL]->wiring;

#pragma omp parallel num_threads(wiring->threads)
	{
		struct findings own = findings_create(wiring, tables);
		struct column *column = column_create(wiring);
		struct turns *all = own.turns[FROM_ALL];
		struct tracer *tracer = tracer_create(all, tables, turns_collector(all));

#pragma omp for schedule(dynamic, LFT_BLOCK_LIDS) nowait
		for (unsigned int lid = 0; lid < wiring->lid_count; lid++) {
			if (wiring->deliveries[lid] == NO_INDEX)
				continue;
			column_follow(column, tables, lid, FROM_ALL);
			for (uint32_t at = 0; at < wiring->switch_count; at++)
				if (!column_arrives(column, at) && wiring_connects(wiring, at, lid))
					count_missing(&own.counts, column, at);
			if (tables->plan)
				add_turns_by_plan(&own, column, tracer);
			else
				add_turns_on_one_vl(&own, column);
		}
		turns_merge(all, own.turns[FROM_HOSTS]);
#pragma omp critical
		{
			turns_merge(total->turns[FROM_HOSTS], own.turns[FROM_HOSTS]);
			turns_merge(total->turns[FROM_ALL], all);
			add_counts(&total->counts, &own.counts);
			total->vls_used |= tracer->vls_used;
		}
		tracer_destroy(tracer);
		column_destroy(column);
		findings_clear(&own);
	}
}

/* The shortest cycle through the first lane that is found on one. */
static struct credit_loop find_loop(const struct turns *turns)
{
	uint32_t start = turns_find_cycle(turns);
	struct credit_loop loop = { 0 };

	if (start == NO_INDEX)
		return loop;
	struct turn_search search = turn_search_create(turns);
	uint32_t lane = start;

	turns_lead_to(turns, start, start, &search);
	do {
		loop.length++;
		lane = search.parents[lane];
	} while (lane != start);
	loop.channels = xcalloc(loop.length, sizeof(*loop.channels));
	for (uint32_t i = loop.length; i--;) {
		lane = search.parents[lane];
		loop.channels[i].port = wiring_port_index(turns->wiring, lane / turns->vls);
		loop.channels[i].vl = (uint8_t)(lane % turns->vls);
	}
	turn_search_clear(&search);
	return loop;
}

static void add_tree_turns(struct turns *turns, const struct tables *tables,
			   const struct verify_options *options)
{
	const struct wiring *wiring = turns->wiring;
	struct tracer *tracer = tracer_create(turns, tables, turns_collector(turns));

	for (size_t group = 0; group < options->tree_count; group++) {
		const struct multicast_tree *tree = &options->trees[group];

		for (size_t i = 0; i < tree->count; i++) {
			const struct multicast_branch *branch = &tree->branches[i], *far_branch;

			BRANCH_FOR_EACH_PORT(port, branch) {
				far_branch = multicast_tree_find(
					tree, wiring_next(wiring, branch->switch_index, port));
				if (far_branch)
					tracer_flood(tracer, branch, port, far_branch, tree->sl);
			}
		}
	}
	tracer_destroy(tracer);
}

/* True if that proved the tables sound. */
static bool prove_by_scan(const struct wiring *wiring, const struct tables *tables,
			  const struct verify_options *options)
{
	struct turns *turns = turns_create(wiring, NULL);
	bool *suspects = scan_tables(turns, tables);

	if (options->tree_count)
		add_tree_turns(turns, tables, options);
	bool proven =
		!memchr(suspects, true, wiring->lid_count) && turns_find_cycle(turns) == NO_INDEX;

	free(suspects);
	turns_destroy(turns);
	return proven;
}

static void examine(const struct wiring *wiring, const struct tables *tables,
		    const struct verify_options *options, struct verdict *verdict)
{
	struct findings findings = findings_create(wiring, tables);

	follow_columns(&findings, tables);
	add_counts(verdict, &findings.counts);
	verdict->vls_used = (unsigned int)__builtin_popcount(findings.vls_used);
	verdict->loop_hosts = find_loop(findings.turns[FROM_HOSTS]);
	verdict->loop_all = find_loop(findings.turns[FROM_ALL]);
	add_tree_turns(findings.turns[FROM_ALL], tables, options);
	verdict->loop_multicast = find_loop(findings.turns[FROM_ALL]);
	findings_clear(&findings);
}

void verify_tables(const struct tables *tables, const struct verify_options *options,
		   struct verdict *verdict)
{
	static const struct verify_options defaults;

	if (!options)
		options = &defaults;
	struct wiring *wiring = wiring_create(tables->topology, options->threads);

	*verdict = (struct verdict){ .components = wiring->component_count, .vls_used = 1 };
	if (tables->plan || !prove_by_scan(wiring, tables, options))
		examine(wiring, tables, options, verdict);
	wiring_destroy(wiring);
}

void verdict_clear(struct verdict *verdict)
{
	free(verdict->loop_hosts.channels);
	free(verdict->loop_all.channels);
	free(verdict->loop_multicast.channels);
	*verdict = (struct verdict){ 0 };
}

static void describe_loop(const struct credit_loop *loop, const char *traffic,
			  const struct topology *topology, struct error *description)
{
	/* So many of the longest names leave room in a message for what comes after them. */
	enum { SHOWN_CHANNELS = 8, SHOWN_BYTES = 400 };

	error_set(description, 0, "a credit loop %s:", traffic);
	for (uint32_t i = 0; i < loop->length; i++) {
		const struct channel *channel = &loop->channels[i];

		if (i == SHOWN_CHANNELS || strlen(description->text) > SHOWN_BYTES) {
			error_set(description, 0, "%s %" PRIu32 " more >", description->text,
				  loop->length - i);
			break;
		}
		error_set(description, 0, "%s %s VL %u >", description->text,
			  topology_label(topology, channel->port).text, channel->vl);
	}
	error_set(description, 0, "%s the first again", description->text);
}

void verdict_describe(const struct verdict *verdict, const struct topology *topology,
		      struct error *description)
{
	description->text[0] = '\0';
	if (verdict->loop_hosts.length) {
		describe_loop(&verdict->loop_hosts, "between hosts", topology, description);
	} else if (verdict->loop_all.length) {
		describe_loop(&verdict->loop_all, "with management traffic", topology, description);
	} else if (verdict->missing_routes) {
		uint32_t from = topology_switch(topology, verdict->missing_switch)->first_port;
		uint32_t to = topology_find_lid(topology, verdict->missing_lid);

		error_set(description, 0,
			  "%" PRIu64
			  " routes that do not arrive, such as that from %s to LID %u, %s",
			  verdict->missing_routes, topology_label(topology, from).text,
			  verdict->missing_lid, topology_label(topology, to).text);
	} else if (verdict->loop_multicast.length) {
		describe_loop(&verdict->loop_multicast, "with multicast", topology, description);
	}
}

bool verify_is_sound(const struct tables *tables, unsigned int threads)
{
	struct verdict verdict;

	verify_tables(tables, &(struct verify_options){ .threads = threads }, &verdict);
	bool sound = verdict_is_sound(&verdict);

	verdict_clear(&verdict);
	return sound;
}
