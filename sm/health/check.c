#include "sm/health/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "sm/health/faulty_links.h"
#include "sm/health/port_ability.h"

enum { OLD_ERRORS_WORTH_A_NOTE = 10, HISTORY_DAYS = 30, HISTORY_PAST_RECORDS = 200000 };

static const char *advice_on_counter(enum port_counter counter)
{
	switch (counter) {
	case COUNTER_TRANSMIT_DISCARDS:
		return "Packets waited too long for the far end. Look for a stuck host or a slow link "
		       "behind it.";
	case COUNTER_TRANSMIT_CONSTRAINT_ERRORS:
	case COUNTER_RECEIVE_CONSTRAINT_ERRORS:
		return "Something uses a partition that this port is not in. See \"ibsmctl partitions\".";
	case COUNTER_REMOTE_PHYSICAL_ERRORS:
		return "The packets were damaged on an earlier link. Look for its errors.";
	case COUNTER_LINK_DOWNS:
		return "A node that restarts does this too. If none did: " ADVICE_ON_BAD_CABLE;
	default:
		return ADVICE_ON_BAD_CABLE;
	}
}

static void check_counter(struct health_check *check, const struct port_errors *errors)
{
	const struct topology *topology = check->view->topology;
	uint32_t port = topology_find_port(topology, errors->place.node_guid, errors->place.port);
	const char *name = port_counter_name(errors->counter);

	if (port == NO_INDEX || topology->ports[port].peer == NO_INDEX)
		return;

	struct port_label near = topology_label(topology, port),
			  far = topology_label(topology, topology->ports[port].peer);

	/*
	 * The weight is log10 of the count, so an acknowledgement holds until it is ten times as
	 * bad.
	 */
	if (errors->is_alarming)
		findings_add(&check->findings,
			     &(struct finding_facts){
				     "port_errors", topology, port, floor(log10(errors->recent)),
				     .advice = advice_on_counter(errors->counter) },
			     "%s to %s: %s has lately risen by %u", near.text, far.text, name,
			     errors->recent);
	else if (errors->is_saturated)
		findings_add(
			&check->findings,
			&(struct finding_facts){
				"old_port_errors", topology, port, (double)errors->total,
				.advice =
					"New errors cannot be seen. Clear it with perfquery -R, or set \"perfmgr_clear TRUE\"." },
			"%s to %s: %s is %" PRIu64 ", and stuck at its maximum", near.text,
			far.text, name, errors->total);
	else if (tally_shows_bad_signal(errors->counter) &&
		 errors->total >= OLD_ERRORS_WORTH_A_NOTE)
		findings_add(&check->findings,
			     &(struct finding_facts){ "old_port_errors", topology, port,
						      .weight = (double)errors->total },
			     "%s to %s: %s is %" PRIu64, near.text, far.text, name, errors->total);
}

static void check_counters(struct health_check *check)
{
	const struct topology *topology = check->view->topology;

	for (size_t i = 0; i < check->error_count; i++)
		check_counter(check, &check->errors[i]);
	if (check->may_avoid_links && check->error_count)
		check->faulty = faulty_links_choose(topology, &check->drains, check->errors,
						    check->error_count, &check->faulty_count);
	for (size_t i = 0; i < check->faulty_count; i++) {
		uint32_t port = topology_find_port(topology, check->faulty[i].node_guid,
						   check->faulty[i].port);

		findings_add(
			&check->findings,
			&(struct finding_facts){ "link_avoided", topology, .port = port },
			"the errors between %s and %s keep rising; until they have stopped for an hour, the link carries only routes that have no other way",
			topology_label(topology, port).text,
			topology_label(topology, topology->ports[port].peer).text);
	}
}

static void check_ipoib(struct health_check *check)
{
	static const char *const advice[] = {
		[IPOIB_NOT_MEMBER] =
			"Add the port to that partition, or take the host's interface for it down.",
		[IPOIB_NO_GROUP] =
			"Give the partition the flag \"ipoib\", or acknowledge this if it is to have no IPoIB.",
		[IPOIB_UNFIT] =
			"If the port is too slow or its MTU too small, mend its link, or lower rate= or mtu= of the partition.",
	};
	const struct topology *topology = check->view->topology;

	for (size_t i = 0; i < check->ipoib_count; i++) {
		const struct ipoib_failure *failure = &check->ipoib[i];
		uint32_t port = topology_find_end_port(topology, failure->port_guid);

		if (port != NO_INDEX)
			findings_add(&check->findings,
				     &(struct finding_facts){ "ipoib_failing", topology, port,
							      .advice = advice[failure->cause] },
				     "%s has no IPoIB in partition 0x%04x: it %s",
				     topology_label(topology, port).text, failure->pkey,
				     failure->text);
	}
}

struct identities {
	uint64_t *sorted;
	size_t count;
};

static int compare_identities(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Of the findings that are more than notes. */
static struct identities identify_problems(const struct findings *findings)
{
	struct identities identities = { xcalloc(findings->count, sizeof(uint64_t)), 0 };

	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].severity != SEVERITY_NOTE)
			identities.sorted[identities.count++] =
				finding_identity(&findings->list[i]);
	qsort(identities.sorted, identities.count, sizeof(uint64_t), compare_identities);
	return identities;
}

static bool is_among(const struct identities *identities, const struct finding *finding)
{
	uint64_t identity = finding_identity(finding);

	return identities->count && bsearch(&identity, identities->sorted, identities->count,
					    sizeof(identity), compare_identities);
}

static bool is_cable_covered(const struct drains *drains, const struct topology *topology,
			     uint32_t port)
{
	return drains_cover(drains, topology_place(topology, port)) ||
	       drains_cover(drains, topology_place(topology, topology->ports[port].peer));
}

/* The fabric as it would be if nothing had been drained, disabled or switched off for that. */
static struct topology *undo_maintenance(const struct health_check *check)
{
	const struct topology *present = check->view->topology;
	struct topology *whole = topology_copy(check->known);

	for (uint32_t port = 0; port < whole->port_count; port++) {
		if (whole->ports[port].peer == NO_INDEX)
			continue;

		uint32_t today = topology_find_port(present, topology_node_of(whole, port)->guid,
						    whole->ports[port].number);

		if (is_cable_covered(&check->drains, whole, port))
			whole->ports[port].avoid = false;
		else if (today == NO_INDEX || present->ports[today].peer == NO_INDEX)
			topology_cut(whole, port);
		else
			whole->ports[port].avoid = present->ports[today].avoid;
	}
	return whole;
}

/* Makes notes of the problems that only a drain causes, such as a single point of failure. */
static void excuse_consequences(struct health_check *check)
{
	struct topology *whole = undo_maintenance(check);
	struct findings anyway = { 0 };

	findings_check(&anyway, &(struct findings_input){ .topology = whole });

	struct identities real = identify_problems(&anyway);

	for (size_t i = 0; i < check->findings.count; i++) {
		struct finding *finding = &check->findings.list[i];

		if (finding->severity != SEVERITY_NOTE && !is_among(&real, finding) &&
		    (!strcmp(finding->kind, "missing_uplinks") ||
		     !strcmp(finding->kind, "single_switch") ||
		     !strcmp(finding->kind, "single_cable"))) {
			finding->is_planned = true;
			finding->severity = SEVERITY_NOTE;
		}
	}
	free(real.sorted);
	findings_clear(&anyway);
	topology_unref(whole);
}

void health_excuse_if_planned(const struct drains *drains, struct finding *finding)
{
	if (finding->severity == SEVERITY_WARNING && (drains_cover(drains, finding->at.place) ||
						      drains_cover(drains, finding->peer.place))) {
		finding->is_planned = true;
		finding->severity = SEVERITY_NOTE;
	}
}

/* Adds to changed the problems that are in findings and not in others. */
static void add_problems_not_in(struct findings *changed, const struct findings *findings,
				const struct findings *others)
{
	struct identities known = identify_problems(others);

	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].severity != SEVERITY_NOTE &&
		    !is_among(&known, &findings->list[i]))
			findings_add_copy(changed, &findings->list[i]);
	free(known.sorted);
}

static void advance_history(struct health_check *check)
{
	static const struct history_limits limits = { HISTORY_DAYS * 86400000ULL,
						      HISTORY_PAST_RECORDS };
	const struct topology *topology = check->view->topology;

	if (!check->history)
		check->history = history_file_load(check->history_file);
	if (!check->is_in_charge) {
		check->known = topology_ref(topology);
		return;
	}

	const struct history *last = check->history;

	check->history = history_advance(last, topology, check->time_us / 1000, &limits);
	check->has_history_changed = check->history != last;
	history_unref(last);
	check->known = history_known_topology(check->history);
}

void health_check_run(struct health_check *check)
{
	const struct topology *topology = check->view->topology;
	struct snapshot_port *ports = xcalloc(topology->port_count, sizeof(*ports));

	advance_history(check);
	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology->ports[port].peer != NO_INDEX)
			ports[port] = port_ability(check->view, port);
	findings_check(&check->findings,
		       &(struct findings_input){ topology, ports, check->known, check->cache });
	free(ports);
	if (check->drains.count)
		excuse_consequences(check);
	check_counters(check);
	check_ipoib(check);
	for (size_t i = 0; i < check->findings.count; i++) {
		health_excuse_if_planned(&check->drains, &check->findings.list[i]);
		if (!check->is_in_charge)
			check->findings.list[i].severity = SEVERITY_NOTE;
	}
	findings_sort(&check->findings);
	if (!check->is_in_charge)
		return;
	add_problems_not_in(&check->begun, &check->findings, check->earlier);
	add_problems_not_in(&check->ended, check->earlier, &check->findings);
}

void health_check_clear(struct health_check *check)
{
	view_unref(check->view);
	free(check->drains.list);
	free(check->drains.faulty);
	free(check->errors);
	free(check->ipoib);
	history_unref(check->history);
	topology_unref(check->known);
	findings_clear(&check->findings);
	findings_clear(&check->begun);
	findings_clear(&check->ended);
	free(check->faulty);
	*check = (struct health_check){ 0 };
}
