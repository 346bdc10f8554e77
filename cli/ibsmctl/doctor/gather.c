#include "cli/ibsmctl/doctor/gather.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/checks/all.h"
#include "base/alloc.h"
#include "cli/ibsmctl/client.h"
#include "mad/attributes.h"
#include "mad/umad_port.h"

static bool take_finding(void *findings, const json_t *item)
{
	struct finding finding = finding_from_json(item);

	findings_add_copy(findings, &finding);
	return true;
}

static void ask_daemon(const struct invocation *call, struct findings *findings)
{
	struct reply status = { 0 }, reply = { .take_item = take_finding, .context = findings };
	bool has_status = !client_checked_status(call, &status);

	if (!has_status || client_try(call, "findings", NULL, &reply))
		findings_add(findings, &(struct finding_facts){ .kind = "unchecked" },
			     "the daemon's findings could not be read: %s",
			     has_status ? reply.error.text : status.error.text);
	else if (!json_get_flag(status.result, "healthy"))
		findings_add(findings, &(struct finding_facts){ .kind = "unhealthy" },
			     "the daemon's state is %s, and %lld ports are not Active",
			     json_get_text(status.result, "state"),
			     json_get_integer(status.result, "ports_not_active"));
	reply_clear(&status);
	reply_clear(&reply);
}

static bool is_about_names(void *context, struct finding *finding)
{
	return !strcmp(finding->kind, "duplicate_name");
}

static bool is_not_about_names(void *context, struct finding *finding)
{
	return !is_about_names(context, finding);
}

/* The daemon does not know the names of a --node-name-map, which may tell nodes apart. */
static void check_names_again(const struct topology *renamed, struct findings *findings)
{
	struct findings again = { 0 };

	findings_filter(findings, is_not_about_names, NULL);
	findings_check(&again, &(struct findings_input){ .topology = renamed });
	findings_filter(&again, is_about_names, NULL);
	for (size_t i = 0; i < again.count; i++)
		findings_add_copy(findings, &again.list[i]);
	findings_clear(&again);
}

void check_local_ports(struct findings *findings)
{
	struct local_port *ports = xcalloc(LOCAL_PORTS_MAX, sizeof(*ports));
	size_t count = umad_port_list(ports);

	/* A daemon on this host may have said so already. */
	for (size_t i = 0; i < findings->count; i++)
		if (!strcmp(findings->list[i].kind, "unmanaged_port"))
			count = 0;
	for (size_t i = 0; i < count; i++)
		if (ports[i].physical_state == PHYSICAL_LINK_UP && ports[i].state == PORT_INIT)
			findings_add(findings, &(struct finding_facts){ .kind = "unmanaged_port" },
				     "this host's %s port %u (0x%016" PRIx64
				     ") has a link, but no manager has brought it up",
				     ports[i].device, ports[i].number, ports[i].guid);
	free(ports);
}

void findings_gather(const struct invocation *call, const struct source *source,
		     struct findings *findings)
{
	*findings = (struct findings){ 0 };
	if (source->live) {
		ask_daemon(call, findings);
		if (option_given(call, "node-name-map"))
			check_names_again(source->topology, findings);
		check_local_ports(findings);
	} else {
		findings_check(findings, &(struct findings_input){ .topology = source->topology });
	}
	findings_sort(findings);
}
