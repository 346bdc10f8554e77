/*
 * Sound tables on one VL are proven by one scan of their rows. Tables that fail it, and those with
 * a VL plan, are followed LID by LID, which tells exactly what is wrong and for whom.
 */
#include "routing/verify/verify.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/engine.h"
#include "routing/verify/flooding.h"
#include "routing/verify/packets.h"

enum { PORT_VALUES = 256, BATCH = 8 };

/*
 * Adds the waits of a row's entries. False if an entry neither leads to a switch nor delivers its
 * LID, though cables connect the two. Entries are read a batch at a time, before any is noted, so
 * that the reads need not wait for the writes.
 */
static bool scan_row(struct waits *waits, const struct tables *tables, uint32_t at,
		     uint8_t (*follows)[PORT_VALUES])
{
	const struct layout *layout = waits->layout;
	const uint8_t *row = tables_row(tables, at), *rows_beyond[PORT_VALUES];
	bool is_complete = true, ends[PORT_VALUES];

	for (unsigned int port = 0; port < PORT_VALUES; port++) {
		ends[port] = layout_next(layout, at, port) == NO_INDEX;
		rows_beyond[port] =
			ends[port] ? row : tables_row(tables, layout_next(layout, at, port));
	}
	for (size_t first = 0, top = layout->topology->top_lid; first <= top; first += BATCH) {
		uint8_t *notes[BATCH];
		bool some_end = !first || first + BATCH > top;

#pragma GCC unroll 8
		for (size_t i = 0; i < BATCH; i++) {
			unsigned int port = row[first + i];

			notes[i] = &follows[port][rows_beyond[port][first + i]];
			some_end |= ends[port];
		}
		if (__builtin_expect(!some_end, 1)) {
#pragma GCC unroll 8
			for (size_t i = 0; i < BATCH; i++)
				*notes[i] = true;
			continue;
		}
		for (size_t lid = MAX(first, 1); lid < first + BATCH && lid <= top; lid++) {
			if (!ends[row[lid]])
				follows[row[lid]][rows_beyond[row[lid]][lid]] = true;
			else if (layout_must_reach(layout, at, (unsigned int)lid))
				is_complete &=
					layout_delivers(layout, at, row[lid], (unsigned int)lid);
		}
	}
	for (unsigned int port = 1; port < layout->width; port++) {
		uint32_t next = layout_next(layout, at, port);

		for (unsigned int then = 1; next != NO_INDEX && then < layout->width; then++)
			if (follows[port][then] && layout_next(layout, next, then) != NO_INDEX)
				waits_add(waits, waits_channel(waits, at, port, 0), then, 0);
		memset(follows[port], 0, layout->width);
	}
	return is_complete;
}

static void flood_trees(struct waits *waits, const struct tables *tables,
			const struct verify_options *options)
{
	for (size_t i = 0; i < options->tree_count; i++)
		flooding_add_waits(waits, tables, &options->trees[i]);
}

/*
 * A forwarding loop is a loop of waits too. So if no entry is missing and the waits have no loop,
 * every route arrives.
 */
static bool is_proven_by_scan(const struct layout *layout, const struct tables *tables,
			      const struct verify_options *options, int threads)
{
	struct waits waits = waits_create(layout, NULL);
	bool is_complete = true;

#pragma omp parallel num_threads(threads) reduction(& : is_complete)
	{
		uint8_t(*follows)[PORT_VALUES] = xcalloc(PORT_VALUES, sizeof(*follows));

#pragma omp for schedule(dynamic, 16) nowait
		for (uint32_t at = 0; at < layout->switch_count; at++)
			is_complete &= scan_row(&waits, tables, at, follows);
		free(follows);
	}
	flood_trees(&waits, tables, options);

	struct credit_loop loop = waits_find_loop(&waits);

	free(loop.channels);
	waits_clear(&waits);
	return is_complete && !loop.length;
}

static struct findings follow_all(const struct layout *layout, const struct tables *tables,
				  int threads)
{
	struct findings total = findings_create(layout, tables);
	unsigned int lids = layout->topology->top_lid + 1U, parts = (unsigned int)threads;

#pragma omp parallel for num_threads(threads)
	for (unsigned int part = 0; part < parts; part++) {
		struct findings own = findings_create(layout, tables);

		packets_follow(&own, tables, lids * part / parts, lids * (part + 1) / parts);
#pragma omp critical
		findings_include(&total, &own);
		packet_findings_clear(&own);
	}
	return total;
}

static void examine(const struct layout *layout, const struct tables *tables,
		    const struct verify_options *options, int threads, struct verdict *verdict)
{
	struct findings total = follow_all(layout, tables, threads);

	*verdict = total.counts;
	verdict->vls_used = (unsigned int)__builtin_popcount(total.vls_used);
	verdict->loop_hosts = waits_find_loop(&total.of_hosts);
	verdict->loop_all = waits_find_loop(&total.of_all);
	flood_trees(&total.of_all, tables, options);
	verdict->loop_multicast = waits_find_loop(&total.of_all);
	packet_findings_clear(&total);
}

bool verify_visit_waits(const struct tables *tables, struct wait_visitor visitor)
{
	struct layout layout = layout_create(tables->topology);
	struct findings total = follow_all(&layout, tables, 1);
	bool all_arrive = !total.counts.missing_routes;

	if (all_arrive)
		waits_visit(&total.of_all, visitor);
	packet_findings_clear(&total);
	layout_clear(&layout);
	return all_arrive;
}

void verify_tables(const struct tables *tables, const struct verify_options *options,
		   struct verdict *verdict)
{
	static const struct verify_options defaults;

	if (!options)
		options = &defaults;

	struct layout layout = layout_create(tables->topology);
	int threads = routing_threads(&(struct routing_input){
		.topology = tables->topology,
		.options = &(struct routing_options){ .threads = options->threads } });

	*verdict = (struct verdict){ .vls_used = 1 };
	if (tables->vl_plan || !is_proven_by_scan(&layout, tables, options, threads))
		examine(&layout, tables, options, threads, verdict);
	verdict->components = layout.part_count;
	layout_clear(&layout);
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
	/* Even with the longest names, this leaves room in the message for its end. */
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
