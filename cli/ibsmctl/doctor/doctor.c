#include <string.h>

#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/doctor/gather.h"
#include "cli/ibsmctl/phrases.h"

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
		output_line("  %s", group[i].text);
		if (i + 1 == shown && shown < count)
			output_line("  and %zu more, which --all shows", count - shown);
		if (i + 1 == shown || strcmp(group[i].advice, group[i + 1].advice) != 0)
			output_line("  -> %s", group[i].advice);
	}
	output_line("%s", "");
}

static void print_findings(const struct findings *findings, bool shows_all)
{
	json_int_t counts[SEVERITY_NOTE + 1] = { 0 };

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
		output_line("Nothing is wrong.");
}

static int run(const struct invocation *call)
{
	bool is_live = !option_given(call, "dump");
	struct findings findings = { 0 };
	struct source source;
	int status = source_open(call, SOURCE_CABLES, &source);

	/* If the counters cannot be read now, the last ones serve. */
	if (!status && is_live)
		client_read_counters(call);
	if (!status)
		findings_gather(call, &source, &findings);
	else if (is_live)
		check_local_ports(&findings);

	if (!status || findings.count) {
		if (call->json)
			output_json(findings_to_json(&findings, source.topology));
		else
			print_findings(&findings, option_given(call, "all"));
	}
	if (!status && findings.count && findings.list[0].severity != SEVERITY_NOTE)
		status = EXIT_UNSOUND;
	findings_clear(&findings);
	source_close(&source);
	return status;
}

static const struct command_option options[] = {
	{ .name = "all", .help = "show every finding, not just ten of each kind" },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "List what is wrong with the fabric, and what to do about it",
	.details = "Looks for slow and narrow links, missing uplinks, single points of failure,\n"
		   "error counters, duplicate names, and local ports that nobody manages.\n"
		   "Exits with 1 if it finds more than notes.\n",
	.examples = "ibsmctl doctor\n"
		    "ibnetdiscover | ibsmctl doctor --dump -\n",
	.options = options,
	.shared_options = source_cable_options,
	.run = run,
};
