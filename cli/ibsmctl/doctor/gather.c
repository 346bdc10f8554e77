/* What only a running fabric shows: the daemon's problems, error counters and local ports. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/doctor/advice.h"
#include "cli/ibsmctl/doctor/gather.h"
#include "cli/ibsmctl/phrases.h"
#include "mad/port_counters.h"
#include "mad/umad_port.h"

enum { OLD_ERRORS_WORTH_A_NOTE = 10 };

struct checkup {
	const struct invocation *call;
	const struct source *source;
	const struct topology *topology;
	struct findings *findings;
};

static uint32_t find_place(const struct topology *topology, const json_t *place)
{
	return topology_find_port(topology, json_get_guid(place, "guid"),
				  (unsigned int)json_get_integer(place, "port"));
}

static bool ask(const struct checkup *checkup, const char *command, json_t *arguments,
		struct reply *reply)
{
	if (!client_try(checkup->call, command, arguments, reply))
		return true;
	findings_add(checkup->findings, SEVERITY_WARNING, "unchecked", NO_INDEX, "Try again.",
		     "the daemon's %s could not be checked: %s", command, reply->error.text);
	return false;
}

static void check_problems(const struct checkup *checkup, const json_t *status)
{
	json_t *problems = json_object_get(status, "problems"), *problem;
	json_int_t unlisted =
		json_get_integer(status, "problem_count") - (json_int_t)json_array_size(problems);
	size_t index;

	json_array_foreach(problems, index, problem) {
		const char *priority = json_get_text(problem, "priority");
		enum severity severity =
			!strcmp(priority, "warning") ? SEVERITY_WARNING : SEVERITY_NOTE;

		findings_add(checkup->findings,
			     !strcmp(priority, "error") ? SEVERITY_CRITICAL : severity,
			     json_get_text(problem, "kind"),
			     find_place(checkup->topology, json_object_get(problem, "at")),
			     event_kind_advice(json_get_text(problem, "kind")), "%s",
			     json_get_text(problem, "text"));
	}
	if (unlisted > 0)
		findings_add(checkup->findings, SEVERITY_WARNING, "more_problems", NO_INDEX,
			     "Cure those that are listed, and look again.",
			     "the daemon has %lld more problems", unlisted);
}

static void check_daemon(const struct checkup *checkup)
{
	struct findings *findings = checkup->findings;
	struct reply reply = { 0 };

	if (!checkup->source->live || !ask(checkup, "status", NULL, &reply))
		return;

	const json_t *status = reply.result;
	json_int_t unread = json_get_integer(json_object_get(status, "counters"), "nodes_unread");

	check_problems(checkup, status);
	if (!json_get_flag(status, "healthy"))
		findings_add(findings, SEVERITY_CRITICAL, "unhealthy", NO_INDEX,
			     "See \"ibsmctl status\".",
			     "the daemon's state is %s, and %lld ports are not Active",
			     json_get_text(status, "state"),
			     json_get_integer(status, "ports_not_active"));
	if (json_get_integer(status, "managers") == 1)
		findings_add(findings, SEVERITY_NOTE, "single_manager", NO_INDEX,
			     "Run a second ibsmd on another host, with the same configuration.",
			     "no standby manager would take over from this one");
	if (json_get_integer(status, "drains"))
		findings_add(findings, SEVERITY_NOTE, "drained", NO_INDEX,
			     "\"ibsmctl drain\" lists them. Undrain each when its work is done.",
			     "%s drained",
			     phrase_count(json_get_integer(status, "drains"), "switch or cable is",
					  "switches or cables are")
				     .text);
	if (unread)
		findings_add(findings, SEVERITY_NOTE, "counters_unread", NO_INDEX,
			     "Try perfquery on a port that \"ibsmctl top NODE\" leaves out.",
			     "%s did not give their counters",
			     phrase_count(unread, "node", "nodes").text);
	reply_clear(&reply);
}

/* Counts of unknown age matter only where they tell of a bad signal. */
static bool is_signal_error(enum port_counter counter)
{
	return counter == COUNTER_SYMBOL_ERRORS || counter == COUNTER_LINK_RECOVERIES ||
	       counter == COUNTER_RECEIVE_ERRORS || counter == COUNTER_INTEGRITY_ERRORS ||
	       counter == COUNTER_BUFFER_OVERRUNS;
}

static void check_counter(const struct checkup *checkup, const json_t *item,
			  enum port_counter counter)
{
	const char *name = port_counter_name(counter);
	const json_t *at = json_object_get(item, "at"), *peer = json_object_get(item, "peer");
	json_int_t recent = json_get_integer(json_object_get(item, "recent_errors"), name);
	json_int_t total = json_get_integer(json_object_get(item, "totals"), name);
	uint32_t port = find_place(checkup->topology, at);

	if (recent && json_get_flag(item, "alarm"))
		findings_add(checkup->findings, SEVERITY_WARNING, "port_errors", port,
			     advice_on_counter(counter), "%s to %s: %s has lately risen by %lld",
			     phrase_label(at).text, phrase_label(peer).text, name, recent);
	else if (is_signal_error(counter) && total >= OLD_ERRORS_WORTH_A_NOTE)
		findings_add(
			checkup->findings, SEVERITY_NOTE, "old_port_errors", port,
			"These may be old. Run doctor again later: it warns if they have risen.",
			"%s to %s: %s is %lld", phrase_label(at).text, phrase_label(peer).text,
			name, total);
}

static void check_counters(const struct checkup *checkup)
{
	struct reply reply = { 0 };

	if (!checkup->source->live ||
	    !ask(checkup, "counters", json_pack("{ss}", "by", "errors"), &reply))
		return;
	if (!json_get_integer(reply.result, "sweeps"))
		findings_add(checkup->findings, SEVERITY_NOTE, "counters_unread", NO_INDEX,
			     "Run doctor as root, or set \"perfmgr TRUE\".",
			     "the error counters have not been read");
	for (size_t i = 0; i < json_array_size(reply.items); i++)
		for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
			check_counter(checkup, json_array_get(reply.items, i), counter);
	reply_clear(&reply);
}

void check_local_ports(struct findings *findings)
{
	struct local_port *ports = xcalloc(LOCAL_PORTS_MAX, sizeof(*ports));
	size_t count = umad_port_list(ports);

	for (size_t i = 0; i < count; i++)
		if (ports[i].physical_state == PHYSICAL_LINK_UP && ports[i].state == PORT_INIT)
			findings_add(
				findings, SEVERITY_WARNING, "unmanaged_port", NO_INDEX,
				"Its subnet needs a manager. Start one for it: ibsmd --guid GUID.",
				"this host's %s port %u (0x%016" PRIx64
				") has a link, but no manager has brought it up",
				ports[i].device, ports[i].number, ports[i].guid);
	free(ports);
}

void findings_gather(const struct invocation *call, const struct source *source,
		     struct findings *findings)
{
	struct checkup checkup = { call, source, source->topology, findings };

	*findings = (struct findings){ 0 };
	check_daemon(&checkup);
	check_counters(&checkup);
	findings_check_topology(findings, source->topology,
				source->live ? source->live->ports : NULL);
	if (source->live)
		check_local_ports(findings);
	findings_sort(findings);
}
