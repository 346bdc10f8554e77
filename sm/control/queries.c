/* The requests that read the view, the journal and the options. */
#include "base/alloc.h"
#include "conf/settings.h"
#include "protocol/describe.h"
#include "sm/control/journal.h"
#include "sm/control/membership.h"
#include "sm/control/path_report.h"
#include "sm/control/request.h"
#include "sm/control/snapshot_write.h"
#include "sm/control/vports.h"
#include "sm/sa/sa.h"
#include "sm/sa/vport_table.h"

static void run_fabric(struct control_call *call)
{
	const char *engine = manager_status(call->control->manager).engine;

	json_object_update_new(call->result, snapshot_summary(call->view, engine));
}

json_t *control_next_view_item(struct control_call *call, const struct view *view)
{
	struct snapshot_bytes packed = { 0 };
	json_t *item =
		snapshot_next_item(view, json_get_flag(call->arguments, "routes"), &call->cursor,
				   json_get_flag(call->arguments, "packed") ? &packed : NULL);

	call->bytes = packed.bytes;
	call->byte_count = packed.size;
	return item;
}

static json_t *next_fabric_item(struct control_call *call)
{
	return control_next_view_item(call, call->view);
}

const struct control_request fabric_request = {
	.name = "fabric",
	.needs_view = true,
	.run = run_fabric,
	.next_item = next_fabric_item,
};

static void run_managers(struct control_call *call)
{
	const struct view *view = call->view;

	for (size_t i = 0; i < view->manager_count; i++) {
		const struct view_manager *manager = &view->managers[i];
		bool is_self = manager->port == view->local_port;
		json_t *item = describe_end_port(view->topology, manager->port);

		json_put_text(
			item, "state",
			describe_sm_state(is_self ? manager_status(call->control->manager).state :
						    manager->info.state));
		json_put_count(item, "priority", manager->info.priority);
		json_put_flag(item, "self", is_self);
		json_put_flag(item, "allowed", manager->allowed);
		json_array_append_new(call->items, item);
	}
}

const struct control_request managers_request = {
	.name = "managers",
	.needs_view = true,
	.run = run_managers,
};

/* A partition may have every port as a member, so its members are listed a few ports at a time. */
struct member_listing {
	uint16_t pkey; /* 0 to list the partitions instead */
	uint32_t next_port;
};

static void run_partitions(struct control_call *call)
{
	uint64_t pkey = 0;

	if (!control_number(call, "pkey", UINT16_MAX, &pkey))
		return;
	struct member_listing listing = { (uint16_t)(pkey & PKEY_BASE_MASK), 0 };

	call->state = xmemdup(&listing, sizeof(listing));
	if (listing.pkey)
		return;
	json_decref(call->items);
	call->items = membership_partitions(call->view);
	vports_count_members(call->control->manager, call->view->topology, call->items);
}

static json_t *next_partitions_item(struct control_call *call)
{
	enum { PORTS_AT_ONCE = 256 };
	struct member_listing *listing = call->state;

	while (listing->pkey && call->cursor == json_array_size(call->items) &&
	       listing->next_port < call->view->topology->end_port_count) {
		json_decref(call->items);
		call->items = membership_members(call->view, listing->pkey, listing->next_port,
						 listing->next_port + PORTS_AT_ONCE);
		vports_list_members(call->control->manager, call->view->topology, listing->pkey,
				    listing->next_port, listing->next_port + PORTS_AT_ONCE,
				    call->items);
		call->cursor = 0;
		listing->next_port += PORTS_AT_ONCE;
	}
	return json_incref(json_array_get(call->items, call->cursor++));
}

const struct control_request partitions_request = {
	.name = "partitions",
	.shows_tenants = true,
	.needs_view = true,
	.run = run_partitions,
	.next_item = next_partitions_item,
};

static bool take_end_port(struct control_call *call, const char *name, uint32_t *port)
{
	uint64_t guid = 0;

	if (!control_number(call, name, UINT64_MAX, &guid))
		return false;

	const struct vport_entry *function =
		vport_table_find(sa_vports(manager_sa(call->control->manager)), guid);

	*port = topology_find_end_port(call->view->topology, guid);
	if (*port == NO_INDEX && function &&
	    topology_find_end_port(call->view->topology, function->vport.port_guid) != NO_INDEX)
		*port = function->number;
	if (*port == NO_INDEX)
		control_fail(
			call, "bad_request",
			"\"%s\" is not the GUID of an end port, or of a virtual port that is served",
			name);
	return *port != NO_INDEX;
}

static void run_path(struct control_call *call)
{
	struct path_request request = {
		.has_service_id = json_object_get(call->arguments, "service_id"),
		.has_qos_class = json_object_get(call->arguments, "qos_class"),
	};
	uint64_t pkey = 0, qos_class = 0, dlid = 0;

	if (!take_end_port(call, "source", &request.source) ||
	    !take_end_port(call, "destination", &request.destination) ||
	    !control_number(call, "service_id", UINT64_MAX, &request.service_id) ||
	    !control_number(call, "qos_class", UINT16_MAX, &qos_class) ||
	    !control_number(call, "dlid", LID_UNICAST_TOP, &dlid) ||
	    !control_number(call, "pkey", UINT16_MAX, &pkey))
		return;
	request.pkey = (uint16_t)pkey;
	request.qos_class = (uint16_t)qos_class;
	request.dlid = (uint16_t)dlid;
	if (dlid && topology_find_lid(call->view->topology, request.dlid) != request.destination)
		control_fail(call, "bad_request", "\"dlid\" is not a LID of the destination");
	else if (!call->view->tables)
		control_fail(call, "not_ready", "only the master has routes");
	else
		json_object_update_new(call->result,
				       path_report(call->view,
						   sa_vports(manager_sa(call->control->manager)),
						   &request));
}

const struct control_request path_request = {
	.name = "path",
	.shows_tenants = true,
	.needs_view = true,
	.run = run_path,
};

static void run_events(struct control_call *call)
{
	const json_t *entries = journal_entries(call->control->journal);
	uint64_t last_id = journal_last_id(call->control->journal), after = 0, since = 0;
	size_t first = json_array_size(entries);

	if (!control_number(call, "after", UINT64_MAX, &after) ||
	    !control_number(call, "since", UINT64_MAX, &since))
		return;
	while (first &&
	       (uint64_t)json_get_integer(json_array_get(entries, first - 1), "id") > after)
		first--;
	for (size_t i = first; i < json_array_size(entries); i++)
		if (json_get_number(json_array_get(entries, i), "time") >= (double)since)
			json_array_append(call->items, json_array_get(entries, i));
	json_put_count(call->result, "first_id",
		       (uint64_t)json_get_integer(json_array_get(entries, 0), "id"));
	json_put_count(call->result, "last_id", last_id);
}

const struct control_request events_request = { .name = "events", .run = run_events };

static void run_options(struct control_call *call)
{
	const struct setting *settings = manager_config(call->control->manager)->settings;

	for (size_t i = 0; i < option_spec_count; i++)
		if (settings[i].text)
			json_put_text(call->result, option_specs[i].name,
				      option_specs[i].kind == OPTION_SECRET ? "(hidden)" :
									      settings[i].text);
}

const struct control_request options_request = {
	.name = "options",
	.is_privileged = true,
	.run = run_options,
};
