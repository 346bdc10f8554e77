#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/doctor/daemons.h"
#include "cli/ibsmctl/doctor/gather.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/scope.h"

enum { SHOWN_OF_A_KIND = 10 };

static bool are_alike(const struct finding *a, const struct finding *b)
{
	return a->severity == b->severity && !strcmp(a->kind, b->kind);
}

/* Findings of one kind. Advice that several share follows the last of them. */
static void print_group(const struct finding *group, size_t count, bool shows_all)
{
	size_t shown = shows_all || count <= SHOWN_OF_A_KIND ? count : SHOWN_OF_A_KIND;

	output_line("%s: %s (%zu)", severity_name(group->severity), group->kind, count);
	for (size_t i = 0; i < shown; i++) {
		if (group[i].acknowledgement)
			output_line("  %s (acknowledged%s%s)", group[i].text,
				    *group[i].acknowledgement ? ": " : "",
				    group[i].acknowledgement);
		else
			output_line("  %s%s", group[i].text,
				    group[i].is_planned ? " (planned)" : "");
		if (i + 1 == shown && shown < count)
			output_line("  and %zu more, which --all shows", count - shown);
		if (i + 1 == shown || strcmp(group[i].advice, group[i + 1].advice) != 0)
			output_line("  -> %s", group[i].advice);
	}
	output_line("%s", "");
}

static bool is_unacknowledged(void *context, struct finding *finding)
{
	return !finding->acknowledgement;
}

static void print_findings(struct findings *findings, bool shows_all)
{
	json_int_t counts[SEVERITY_NOTE + 1] = { 0 };
	size_t total = findings->count;

	if (!shows_all)
		findings_filter(findings, is_unacknowledged, NULL);
	for (size_t first = 0, end = 0; first < findings->count; first = end) {
		while (end < findings->count &&
		       are_alike(&findings->list[first], &findings->list[end]))
			counts[findings->list[end++].severity]++;
		print_group(&findings->list[first], end - first, shows_all);
	}
	if (findings->count)
		output_line("%lld critical, %s, %s.", counts[SEVERITY_CRITICAL],
			    phrase_count(counts[SEVERITY_WARNING], "warning", "warnings").text,
			    phrase_count(counts[SEVERITY_NOTE], "note", "notes").text);
	else
		output_line(total ? "Nothing else is wrong." : "Nothing is wrong.");
	if (total > findings->count)
		output_line("%zu acknowledged, which --all shows.", total - findings->count);
}

/* One run of the command, which may examine several daemons. */
struct examination {
	const struct invocation *call;
	json_t *known;	/* finding_identity() of those in the --known file, with their weights */
	json_t *shown;	/* likewise, of those that were shown */
	json_t *output; /* for --json */
	int status;
};

static json_t *find_in(const json_t *set, const struct finding *finding)
{
	uint64_t identity = finding_identity(finding);

	return json_object_getn(set, (const char *)&identity, sizeof(identity));
}

static void add_to(json_t *set, const struct finding *finding)
{
	uint64_t identity = finding_identity(finding);
	double weight = MAX(finding->weight, json_number_value(find_in(set, finding)));

	json_object_setn_new_nocheck(set, (const char *)&identity, sizeof(identity),
				     json_real(weight));
}

/* lines_read() would do this, but limits the length of a line, and JSON may be all on one. */
static void skip_byte_order_mark(FILE *file)
{
	for (const char *mark = "\xef\xbb\xbf"; *mark; mark++) {
		int byte = getc(file);

		if (byte != (unsigned char)*mark) {
			ungetc(byte, file);
			return;
		}
	}
}

static int read_known(const char *path, json_t *known)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return command_fail(EXIT_TROUBLE, "cannot read %s: %s", path, strerror(errno));

	json_error_t error;
	int status = 0;

	skip_byte_order_mark(file);

	json_t *list = json_loadf(file, 0, &error);

	fclose(file);
	if (!list)
		status = command_fail(EXIT_TROUBLE,
				      "%s:%d: %s; --known takes what doctor --json prints", path,
				      MAX(error.line, 1), error.text);
	else if (!json_is_array(list))
		status = command_fail(EXIT_TROUBLE, "%s: --known takes what doctor --json prints",
				      path);
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct finding finding = finding_from_json(json_array_get(list, i));

		add_to(known, &finding);
	}
	json_decref(list);
	return status;
}

static bool accept_if_known(void *known, struct finding *finding)
{
	const json_t *weight = find_in(known, finding);

	if (weight && !finding->acknowledgement &&
	    finding->weight <= json_number_value(weight) + 1e-9) {
		finding->acknowledgement = xstrdup("in the --known file");
		finding->severity = SEVERITY_NOTE;
	}
	return true;
}

/*
 * Releases findings. heading is a daemon's socket, "" across daemons, or NULL if there is only one.
 */
static void show(struct examination *examination, struct findings *findings, const char *heading)
{
	findings_filter(findings, accept_if_known, examination->known);
	findings_sort(findings);
	if (findings->count && findings->list[0].severity != SEVERITY_NOTE)
		examination->status = MAX(examination->status, EXIT_UNSOUND);
	for (size_t i = 0; i < findings->count; i++) {
		json_t *item = examination->call->json ? finding_to_json(&findings->list[i]) : NULL;

		add_to(examination->shown, &findings->list[i]);
		if (item && heading)
			json_put_text(item, "socket", *heading ? heading : NULL);
		json_array_append_new(examination->output, item);
	}
	if (!examination->call->json && heading)
		output_line("== %s", *heading ? heading : "Across the daemons");
	if (!examination->call->json)
		print_findings(findings, option_given(examination->call, "all"));
	findings_clear(findings);
}

/* A finding without a place is in every scope. */
static bool is_in_scope(void *scope, struct finding *finding)
{
	return !finding->at.place.node_guid || scope_has(scope, finding->at.place) ||
	       scope_has(scope, finding->peer.place);
}

/* False if there was nothing to show. */
static bool examine(struct examination *examination, const struct invocation *call,
		    const char *heading)
{
	bool is_live = !option_given(call, "dump");
	struct findings findings = { 0 };
	struct source source = { 0 };
	struct scope scope;
	int status = scope_read(call, 0, call->argument_count, &scope);
	bool has_scope = !status;

	if (!status)
		status = source_open(call, SOURCE_CABLES, &source);
	/* If the counters cannot be read now, the last ones serve. */
	if (!status && is_live)
		client_read_counters(call);
	if (!status)
		findings_gather(call, &source, &findings);
	else if (is_live && has_scope)
		check_local_ports(&findings);
	findings_filter(&findings, is_in_scope, &scope);
	examination->status = MAX(examination->status, status);

	bool has_output = !status || findings.count;

	if (has_output)
		show(examination, &findings, heading);
	scope_clear(&scope);
	source_close(&source);
	return has_output;
}

static bool is_not_shown(void *shown, struct finding *finding)
{
	return !find_in(shown, finding);
}

static bool examine_all(struct examination *examination)
{
	const struct invocation *call = examination->call;
	struct findings across = { 0 };
	struct daemons daemons;
	bool has_output = true;

	daemons_find(call, &daemons);
	if (daemons.count < 2 || option_given(call, "dump")) {
		has_output = examine(examination, call, NULL);
	} else {
		for (size_t i = 0; i < daemons.count; i++)
			examine(examination, &daemons.calls[i],
				option_text(&daemons.calls[i], "socket", NULL));
		if (!call->argument_count) {
			daemons_check(&daemons, &across);
			findings_filter(&across, is_not_shown, examination->shown);
			show(examination, &across, "");
		}
	}
	daemons_clear(&daemons);
	return has_output;
}

static int run(const struct invocation *call)
{
	struct examination examination = { call, json_object(), json_object(), json_array(), 0 };
	const char *dump = option_text(call, "dump", "");

	if (call->argument_count && !strcmp(dump, "-"))
		examination.status = command_misused(call, "with NODES, --dump needs a file");
	else if (option_given(call, "known"))
		examination.status =
			read_known(option_text(call, "known", NULL), examination.known);
	if (!examination.status && examine_all(&examination) && call->json)
		output_json(json_incref(examination.output));
	json_decref(examination.known);
	json_decref(examination.shown);
	json_decref(examination.output);
	return examination.status;
}

static const struct command_option options[] = {
	{ .name = "all", .help = "show every finding, not just ten of each kind" },
	{ .name = "known",
	  .value = "FILE",
	  .help = "accept the findings that an earlier --json printed" },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.arguments = "[NODES...]",
	.max_arguments = ANY_NUMBER,
	.summary = "List what is wrong with the fabric, and what to do about it",
	.details = "Looks for slow links, missing hosts, switches and cables, single points of\n"
		   "failure, miscabled rails, error counters and failing IPoIB. With NODES, keeps\n"
		   "to them and the links that their routes cross.\n"
		   "Exits with 1 if it finds more than notes.\n",
	.examples = "ibsmctl doctor\n"
		    "ibsmctl doctor 'node[01-16]'\n"
		    "ibnetdiscover | ibsmctl doctor --dump -\n",
	.options = options,
	.shared_options = source_cable_options,
	.run = run,
};
