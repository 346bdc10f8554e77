#include "sm/control/findings.h"

#include "base/alloc.h"
#include "sm/control/journal.h"
#include "sm/control/request.h"
#include "sm/health/check.h"
#include "sm/health/health.h"

struct tour {
	const struct control *control;
	void (*visit)(void *context, const struct finding *finding);
	void *context;
};

static void show(const struct tour *tour, struct finding finding)
{
	finding.acknowledgement =
		acknowledgements_reason(tour->control->acknowledgements, &finding);
	if (finding.acknowledgement)
		finding.severity = SEVERITY_NOTE;
	tour->visit(tour->context, &finding);
}

static void show_problem(void *context, const struct event *problem)
{
	const struct tour *tour = context;
	const struct view *view = manager_view(tour->control->manager);
	struct finding finding = {
		.severity = severity_of_priority(problem->priority),
		.kind = problem->kind,
		.text = problem->text,
		.advice = event_kind_advice(problem->kind),
		.at = finding_place_of(view ? view->topology : NULL, problem->at),
		.peer = finding_place_of(view ? view->topology : NULL, problem->peer),
	};

	health_excuse_if_planned(manager_drains(tour->control->manager), &finding);
	show(tour, finding);
}

static void show_own_problems(struct tour *tour)
{
	const struct control *control = tour->control;
	const struct event own[] = {
		{ .kind = "state_unsaved",
		  .priority = LOG_WARNING,
		  .text = state_file_failure(acknowledgements_file(control->acknowledgements)) },
		{ .kind = "journal_unsaved",
		  .priority = LOG_WARNING,
		  .text = journal_failure(control->journal) },
		{ .kind = "history_unsaved",
		  .priority = LOG_WARNING,
		  .text = health_failure(control->health) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (own[i].text && *own[i].text)
			show_problem(tour, &own[i]);
}

static void show_all(const struct tour *tour, const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		show(tour, findings->list[i]);
}

static void add_notes(const struct control *control, struct findings *notes)
{
	const struct view *view = manager_view(control->manager);
	const struct drains *drains = manager_drains(control->manager);
	const struct perf_status *counters = perf_status(control->perf);
	size_t drained = drains_count(drains, DRAIN_ROUTES),
	       disabled = drains_count(drains, DRAIN_DISABLE);

	if (view && view->manager_count == 1)
		findings_add(notes, &(struct finding_facts){ .kind = "single_manager" },
			     "no standby manager would take over from this one");
	if (drained)
		findings_add(notes, &(struct finding_facts){ .kind = "drained" }, "%zu %s drained",
			     drained,
			     drained == 1 ? "switch or cable is" : "switches or cables are");
	if (disabled)
		findings_add(notes, &(struct finding_facts){ .kind = "port_disabled" },
			     "%zu %s disabled", disabled, disabled == 1 ? "port is" : "ports are");
	if (counters->nodes_unread)
		findings_add(notes, &(struct finding_facts){ .kind = "counters_unread" },
			     "%u node%s did not give their counters", counters->nodes_unread,
			     counters->nodes_unread == 1 ? "" : "s");
	if (!counters->sweeps)
		findings_add(
			notes,
			&(struct finding_facts){
				.kind = "counters_unread",
				.advice =
					"Run doctor as root, or ask the master, with perfmgr on." },
			"the error counters have not been read");
}

void control_visit_findings(const struct control *control,
			    void (*visit)(void *context, const struct finding *finding),
			    void *context)
{
	struct tour tour = { control, visit, context };
	struct findings notes = { 0 };

	manager_problems(control->manager, show_problem, &tour);
	show_own_problems(&tour);
	show_all(&tour, health_findings(control->health));
	add_notes(control, &notes);
	show_all(&tour, &notes);
	findings_clear(&notes);
}

void control_end_mended_acknowledgements(void *context, const struct topology *topology)
{
	const struct control *control = context;
	struct acknowledgement_review review = { .acknowledgements = control->acknowledgements };

	control_visit_findings(control, acknowledgements_note_finding, &review);
	acknowledgements_end_review(&review, topology);
}

static void copy_finding(void *findings, const struct finding *finding)
{
	findings_add_copy(findings, finding);
}

static void clear_findings(void *findings)
{
	findings_clear(findings);
}

static void run_findings(struct control_call *call)
{
	call->state = xcalloc(1, sizeof(struct findings));
	call->clear_state = clear_findings;
	control_visit_findings(call->control, copy_finding, call->state);
	json_put_flag(call->result, "checked", health_update(call->control->health));
}

static json_t *next_finding(struct control_call *call)
{
	const struct findings *findings = call->state;

	return call->cursor < findings->count ? finding_to_json(&findings->list[call->cursor++]) :
						NULL;
}

const struct control_request findings_request = { .name = "findings",
						  .run = run_findings,
						  .next_item = next_finding };
