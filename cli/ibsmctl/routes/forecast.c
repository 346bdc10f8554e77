#include "cli/ibsmctl/routes/forecast.h"

#include <string.h>

#include "base/alloc.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/routes/judgement.h"
#include "fabric/same_cable.h"
#include "fabric/table_column.h"
#include "protocol/describe.h"
#include "routing/graph/wiring.h"
#include "routing/quality/analysis.h"
#include "routing/transition/transition.h"

enum { HOSTS_SHOWN = 10 };

static json_t *list_hosts_only_in(const struct topology *topology, const struct topology *other)
{
	json_t *hosts = json_array();

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i];

		if (topology_is_host(topology, port) &&
		    topology_find_end_port(other, topology->ports[port].guid) == NO_INDEX)
			json_array_append_new(hosts, describe_port(topology, port));
	}
	return hosts;
}

static uint32_t count_switches_only_in(const struct topology *topology,
				       const struct topology *other)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < topology->switch_count; i++)
		count += topology_find_node(other, topology_switch(topology, i)->guid) == NO_INDEX;
	return count;
}

static uint32_t count_added_cables(const struct topology *before, const struct topology *after)
{
	uint32_t count = 0;

	for (uint32_t port = 0; port < after->port_count; port++)
		count += after->ports[port].peer != NO_INDEX && after->ports[port].peer >= port &&
			 same_cable(
				 after, port, before,
				 topology_find_node(before, topology_node_of(after, port)->guid)) ==
				 NO_INDEX;
	return count;
}

static json_t *port_or_null(uint8_t port)
{
	return port == NO_ROUTE ? json_null() : json_integer(port);
}

static json_t *entry_to_json(const struct tables *old, const struct tables *new, uint32_t at,
			     unsigned int lid)
{
	const struct node *node = topology_switch(new->topology, at);

	return json_pack("{s:o, s:s, s:i, s:o, s:o}", "guid", json_guid(node->guid), "name",
			 node->description, "lid", lid, "before",
			 port_or_null(tables_port(old, at, lid)), "after",
			 port_or_null(tables_port(new, at, lid)));
}

/* Counts the entries and blocks that differ, and marks their LIDs in changed. list may be NULL. */
static void add_entries(json_t *forecast, const struct tables *old, const struct tables *new,
			bool *changed, json_t *list)
{
	uint64_t entries = 0, blocks = 0;

	for (uint32_t at = 0; at < new->topology->switch_count; at++) {
		for (unsigned int first = 0; first < new->stride; first += LFT_BLOCK_LIDS) {
			uint64_t earlier = entries;

			if (!memcmp(tables_row(old, at) + first, tables_row(new, at) + first,
				    LFT_BLOCK_LIDS))
				continue;
			for (unsigned int lid = first; lid < first + LFT_BLOCK_LIDS; lid++) {
				if (tables_row(old, at)[lid] == tables_row(new, at)[lid])
					continue;
				changed[lid] = true;
				entries++;
				if (list)
					json_array_append_new(list,
							      entry_to_json(old, new, at, lid));
			}
			blocks += entries > earlier;
		}
	}
	json_put_count(forecast, "entries_changed", entries);
	json_put_count(forecast, "blocks_changed", blocks);
}

/* Counts the host pairs whose route changes. As in link loads, only a host's first LID counts. */
static uint64_t count_moved_pairs(const struct tables *old, const struct tables *new,
				  const bool *changed)
{
	struct wiring *wiring = wiring_create(new->topology, 1);
	struct table_column *column = table_column_create(new, SWITCHES_WITH_HOSTS);
	bool *is_moved = xcalloc(wiring->switch_count + 1, sizeof(*is_moved));
	uint64_t pairs = 0;

	for (unsigned int lid = 1; lid <= new->topology->top_lid; lid++) {
		if (!changed[lid] || !wiring_is_first_host_lid(wiring, lid))
			continue;
		table_column_read(column, lid);
		for (uint32_t i = column->hops.count; i--;) {
			uint32_t at = column->hops.order[i];

			is_moved[at] = (column->ports[at] != tables_row(old, at)[lid]) |
				       is_moved[column->hops.next[at]];
			pairs += is_moved[at] ?
					 wiring->switches[at].hosts - (at == column->target) :
					 0;
		}
	}
	free(is_moved);
	table_column_destroy(column);
	wiring_destroy(wiring);
	return pairs;
}

static void add_changes(json_t *forecast, const struct tables *before, const struct tables *new,
			unsigned int threads, bool lists_entries)
{
	struct tables *old = tables_carry_over(before, new->topology);
	bool *changed = xcalloc(new->stride, sizeof(*changed));
	json_t *list = lists_entries ? json_array() : NULL;
	struct transition transition;

	add_entries(forecast, old, new, changed, list);
	json_put_count(forecast, "host_pairs_moved", count_moved_pairs(old, new, changed));
	transition_plan(&transition, old, new, NULL, threads);
	json_put_count(forecast, "entries_paused", transition.invalidated);
	transition_clear(&transition);
	if (list)
		json_put(forecast, "entries", list);
	free(changed);
	tables_unref(old);
}

static json_t *loads_to_json(const struct tables *tables, unsigned int threads)
{
	return json_pack("{s:I, s:I}", "max_link_load",
			 (json_int_t)analysis_max_load(tables, threads), "load_bound",
			 (json_int_t)analysis_load_bound(tables->topology));
}

json_t *forecast_create(const struct tables *before, const struct routing_result *after,
			unsigned int threads, bool lists_entries)
{
	const struct topology *topology = after->tables->topology;
	json_t *forecast = json_object();

	json_put(forecast, "hosts_lost", list_hosts_only_in(before->topology, topology));
	json_put_count(forecast, "switches_lost",
		       count_switches_only_in(before->topology, topology));
	json_put(forecast, "hosts_added", list_hosts_only_in(topology, before->topology));
	json_put_count(forecast, "switches_added",
		       count_switches_only_in(topology, before->topology));
	json_put_count(forecast, "cables_added", count_added_cables(before->topology, topology));
	json_put_flag(forecast, "repaired", !after->engine);
	json_put_text(forecast, "engine", after->engine ? after->engine : "repair");
	json_put_text(forecast, "reason", after->reason.text);
	json_put_flag(forecast, "sound", after->deadlock_free && !after->missing_routes);
	json_put(forecast, "before", loads_to_json(before, threads));
	json_put(forecast, "after", loads_to_json(after->tables, threads));
	add_changes(forecast, before, after->tables, threads, lists_entries);
	return forecast;
}

static void add_losses(struct table *summary, const json_t *forecast)
{
	const json_t *hosts = json_object_get(forecast, "hosts_lost");

	table_cell(summary, "Hosts lost");
	table_cell(summary, "%zu", json_array_size(hosts));
	for (size_t i = 0; i < MIN(json_array_size(hosts), HOSTS_SHOWN + 1); i++) {
		table_cell(summary, "%s", "");
		if (i < HOSTS_SHOWN || json_array_size(hosts) == i + 1)
			table_cell(summary, "%s", phrase_place(json_array_get(hosts, i)).text);
		else
			table_cell(summary, "and %zu more, which --json lists",
				   json_array_size(hosts) - i);
	}
	table_cell(summary, "Switches lost");
	table_cell_json(summary, json_object_get(forecast, "switches_lost"));
}

static void add_gains(struct table *summary, const json_t *forecast)
{
	json_int_t hosts = (json_int_t)json_array_size(json_object_get(forecast, "hosts_added"));

	if (!json_get_integer(forecast, "cables_added"))
		return;
	table_cell(summary, "Added");
	table_cell(
		summary, "%s, %s and %s",
		phrase_count(json_get_integer(forecast, "switches_added"), "switch", "switches")
			.text,
		phrase_count(hosts, "host", "hosts").text,
		phrase_count(json_get_integer(forecast, "cables_added"), "cable", "cables").text);
}

static void add_routes(struct table *summary, const json_t *forecast)
{
	const char *reason = json_get_text(forecast, "reason");

	table_cell(summary, "Routes");
	table_cell(summary, "%s%s, and %s",
		   json_get_flag(forecast, "repaired") ? "repaired" : "made afresh by ",
		   json_get_flag(forecast, "repaired") ? "" : json_get_text(forecast, "engine"),
		   json_get_flag(forecast, "sound") ? "sound" : "NOT SOUND");
	if (*reason) {
		table_cell(summary, "Why");
		table_cell(summary, "%s", reason);
	}
	table_cell(summary, "Routes moved");
	table_cell(
		summary, "%s; %s in %s",
		phrase_count(json_get_integer(forecast, "host_pairs_moved"), "host pair",
			     "host pairs")
			.text,
		phrase_count(json_get_integer(forecast, "entries_changed"), "table entry",
			     "table entries")
			.text,
		phrase_count(json_get_integer(forecast, "blocks_changed"), "block", "blocks").text);
	if (json_get_integer(forecast, "entries_paused")) {
		table_cell(summary, "Paused");
		table_cell(summary, "%lld working entries, for a packet lifetime: no order is safe",
			   json_get_integer(forecast, "entries_paused"));
	}
}

void forecast_print(const json_t *forecast)
{
	const json_t *before = json_object_get(forecast, "before");
	const json_t *after = json_object_get(forecast, "after");
	const json_t *entries = json_object_get(forecast, "entries");
	struct table *summary = table_create("|");

	add_losses(summary, forecast);
	add_gains(summary, forecast);
	add_routes(summary, forecast);
	table_cell(summary, "Busiest link");
	table_cell(summary, "%lld host pairs, from %lld now; the lower bound would be %lld",
		   json_get_integer(after, "max_link_load"),
		   json_get_integer(before, "max_link_load"),
		   json_get_integer(after, "load_bound"));
	table_print(summary);
	if (json_array_size(entries)) {
		putchar('\n');
		output_rows(entries, "SWITCH|GUID|>LID|>PORT NOW|>PORT THEN",
			    "name|guid|lid|before|after");
	}
}
