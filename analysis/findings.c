#include "analysis/findings.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/text.h"
#include "protocol/describe.h"

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "critical", "warning", "note" };

	return names[severity];
}

enum severity severity_of_priority(int priority)
{
	if (priority <= LOG_ERR)
		return SEVERITY_CRITICAL;
	return priority == LOG_WARNING ? SEVERITY_WARNING : SEVERITY_NOTE;
}

int severity_priority(enum severity severity)
{
	static const int priorities[] = { LOG_ERR, LOG_WARNING, LOG_NOTICE };

	return priorities[severity];
}

uint64_t finding_identity(const struct finding *finding)
{
	return digest_add_bytes(
		digest_add(digest_add(0, finding->at.place.node_guid), finding->at.place.port),
		finding->kind, strlen(finding->kind));
}

static struct finding_place place_of_port(const struct topology *topology, uint32_t port)
{
	struct finding_place place = { 0 };

	if (port != NO_INDEX) {
		place.place = topology_place(topology, port);
		memcpy(place.name, topology_node_of(topology, port)->description,
		       sizeof(place.name));
	}
	return place;
}

struct finding_place finding_place_of(const struct topology *topology, struct event_place place)
{
	uint32_t port =
		topology ? topology_find_port(topology, place.node_guid, place.port) : NO_INDEX;

	return port == NO_INDEX ? (struct finding_place){ .place = place } :
				  place_of_port(topology, port);
}

void findings_add_copy(struct findings *findings, const struct finding *finding)
{
	struct finding *copy = ARRAY_PUSH(findings->list, findings->count, findings->capacity);

	*copy = *finding;
	copy->kind = xstrdup(finding->kind);
	copy->text = xstrdup(finding->text);
	copy->advice = xstrdup(finding->advice);
	copy->acknowledgement = finding->acknowledgement ? xstrdup(finding->acknowledgement) : NULL;
}

void findings_add(struct findings *findings, const struct finding_facts *facts, const char *format,
		  ...)
{
	const struct event_kind *kind = event_kind_find(facts->kind);
	va_list arguments;
	char text[1024];

	assert(kind);

	struct finding finding = {
		.severity = facts->is_note ? SEVERITY_NOTE : severity_of_priority(kind->priority),
		.kind = kind->name,
		.text = text,
		.advice = facts->advice ? facts->advice : event_kind_advice(kind->name),
		.weight = facts->weight,
	};

	if (facts->topology) {
		finding.at = place_of_port(facts->topology, facts->port);
		finding.peer =
			place_of_port(facts->topology, facts->topology->ports[facts->port].peer);
	}
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	findings_add_copy(findings, &finding);
}

static void release(const struct finding *finding)
{
	free(UNCONST(char, finding->kind));
	free(UNCONST(char, finding->text));
	free(UNCONST(char, finding->advice));
	free(UNCONST(char, finding->acknowledgement));
}

void findings_filter(struct findings *findings,
		     bool (*keeps)(void *context, struct finding *finding), void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < findings->count; i++)
		if (keeps(context, &findings->list[i]))
			findings->list[kept++] = findings->list[i];
		else
			release(&findings->list[i]);
	findings->count = kept;
}

void findings_clear(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		release(&findings->list[i]);
	free(findings->list);
	*findings = (struct findings){ 0 };
}

json_t *finding_to_json(const struct finding *finding)
{
	json_t *item = json_object();

	json_put_text(item, "severity", severity_name(finding->severity));
	json_put_text(item, "kind", finding->kind);
	json_put_text(item, "text", finding->text);
	json_put_text(item, "advice", finding->advice);
	json_put(item, "at", describe_named_place(finding->at.place, finding->at.name));
	json_put(item, "peer", describe_named_place(finding->peer.place, finding->peer.name));
	json_put_real(item, "weight", finding->weight);
	json_put_flag(item, "planned", finding->is_planned);
	json_put_flag(item, "acknowledged", finding->acknowledgement);
	if (finding->acknowledgement)
		json_put_text(item, "reason", finding->acknowledgement);
	return item;
}

json_t *findings_to_json(const struct findings *findings)
{
	json_t *items = json_array();

	for (size_t i = 0; i < findings->count; i++)
		json_array_append_new(items, finding_to_json(&findings->list[i]));
	return items;
}

static struct finding_place place_from_json(const json_t *item)
{
	struct finding_place place = { .place = { json_get_guid(item, "guid"),
						  (uint8_t)json_get_integer(item, "port") } };

	snprintf(place.name, sizeof(place.name), "%s", json_get_text(item, "name"));
	return place;
}

struct finding finding_from_json(const json_t *item)
{
	struct finding finding = {
		.kind = json_get_text(item, "kind"),
		.text = json_get_text(item, "text"),
		.advice = json_get_text(item, "advice"),
		.at = place_from_json(json_object_get(item, "at")),
		.peer = place_from_json(json_object_get(item, "peer")),
		.weight = json_get_number(item, "weight"),
		.is_planned = json_get_flag(item, "planned"),
		.acknowledgement =
			json_get_flag(item, "acknowledged") ? json_get_text(item, "reason") : NULL,
	};

	while (finding.severity < SEVERITY_NOTE &&
	       strcmp(severity_name(finding.severity), json_get_text(item, "severity")) != 0)
		finding.severity++;
	return finding;
}

/* Orders kinds of one severity: first what harms traffic now, then what would after a failure. */
static size_t rank_of(const char *kind)
{
	static const char *const kinds[] = {
		"switch_missing", "ipoib_failing", "port_errors",    "link_avoided",
		"narrow_link",	  "slow_link",	   "host_missing",   "missing_rail",
		"wrong_rail",	  "single_switch", "single_cable",   "missing_uplinks",
		"link_missing",	  "self_loop",	   "duplicate_name",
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
	if (strcmp(a->kind, b->kind) != 0)
		return rank_of(a->kind) != rank_of(b->kind) ?
			       COMPARE(rank_of(a->kind), rank_of(b->kind)) :
			       strcmp(a->kind, b->kind);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) :
					strverscmp(a->text, b->text);
}

void findings_sort(struct findings *findings)
{
	if (findings->count)
		qsort(findings->list, findings->count, sizeof(struct finding), compare_findings);
}
