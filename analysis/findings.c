#include "analysis/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "base/alloc.h"
#include "base/text.h"
#include "protocol/describe.h"

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "critical", "warning", "note" };

	return names[severity];
}

void findings_add(struct findings *findings, enum severity severity, const char *kind,
		  uint32_t port, const char *advice, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	*ARRAY_PUSH(findings->list, findings->count, findings->capacity) =
		(struct finding){ severity, xstrdup(kind), xstrdup(text), advice, port };
}

void findings_clear(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		free(findings->list[i].kind);
		free(findings->list[i].text);
	}
	free(findings->list);
	*findings = (struct findings){ 0 };
}

json_t *findings_to_json(const struct findings *findings, const struct topology *topology)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];
		json_t *row = json_object();

		json_put_text(row, "severity", severity_name(finding->severity));
		json_put_text(row, "kind", finding->kind);
		json_put_text(row, "text", finding->text);
		json_put_text(row, "advice", finding->advice);
		json_put(row, "at", describe_port(topology, finding->port));
		json_array_append_new(rows, row);
	}
	return rows;
}

/* Within a severity: what harms traffic now, and then what would after a failure. */
static size_t rank_of(const char *kind)
{
	static const char *const kinds[] = {
		"port_errors",	"narrow_link",	   "slow_link", "single_switch",
		"single_cable", "missing_uplinks", "self_loop", "duplicate_name",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kind, kinds[i]))
			return i + 1;
	return 0;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->severity != b->severity)
		return COMPARE(a->severity, b->severity);
	if (rank_of(a->kind) != rank_of(b->kind))
		return COMPARE(rank_of(a->kind), rank_of(b->kind));
	return strcmp(a->kind, b->kind) != 0 ? strcmp(a->kind, b->kind) :
					       strverscmp(a->text, b->text);
}

void findings_sort(struct findings *findings)
{
	if (findings->count)
		qsort(findings->list, findings->count, sizeof(struct finding), compare_findings);
}

void findings_check_topology(struct findings *findings, const struct topology *topology,
			     const struct snapshot_port *ports)
{
	static void (*const checks[])(const struct checkup *checkup) = {
		check_link_rates, check_uplinks, check_single_points, check_self_loops, check_names,
	};
	struct graph *graph = graph_create(topology);
	uint32_t *hosts = xcalloc(topology->switch_count, sizeof(*hosts));
	struct checkup checkup = { topology, ports, graph, hosts, findings };

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology_is_host(topology, port) &&
		    topology_peer_switch(topology, port) != NO_INDEX)
			hosts[topology_peer_switch(topology, port)]++;
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		checks[i](&checkup);
	free(hosts);
	graph_destroy(graph);
}
