/* The requests that acknowledge findings, take that back, and list what is acknowledged. */
#include <string.h>

#include "base/alloc.h"
#include "sm/control/findings.h"
#include "sm/control/request.h"
#include "sm/store/acknowledgements.h"

/* Which findings a request means. */
struct selection {
	struct control_call *call;
	const char *kind, *reason;
	json_t *guids;	 /* an object with node GUIDs as keys; NULL for any */
	uint64_t port;	 /* 0 for any */
	json_t *changed; /* the entries */
	bool is_full;
};

static bool read_selection(struct control_call *call, struct selection *selection)
{
	json_t *guids = json_object_get(call->arguments, "guids"), *text;
	uint64_t guid = 0;
	size_t index;

	*selection = (struct selection){ .call = call, .kind = "" };
	if (!control_text(call, "kind", &selection->kind) ||
	    !control_reason(call, &selection->reason) ||
	    !control_number(call, "port", NODE_MAX_PORTS, &selection->port))
		return false;

	const struct event_kind *kind = event_kind_find(selection->kind);

	if (!kind || !kind->advice) {
		control_fail(call, "bad_request", "\"%.64s\" is not a kind of finding",
			     selection->kind);
		return false;
	}
	selection->changed = json_array();
	selection->guids = guids ? json_object() : NULL;
	json_array_foreach(guids, index, text)
		if (json_to_guid(text, &guid))
			json_object_setn_new_nocheck(selection->guids, (const char *)&guid,
						     sizeof(guid), json_true());
	return true;
}

static bool selects(const struct selection *selection, struct event_place place)
{
	return (!selection->guids ||
		json_object_getn(selection->guids, (const char *)&place.node_guid,
				 sizeof(place.node_guid))) &&
	       (!selection->port || place.port == selection->port);
}

static void acknowledge(struct selection *selection, const struct finding *finding)
{
	const struct control *control = selection->call->control;
	json_t *entry = acknowledgements_add(control->acknowledgements, selection->kind, finding,
					     selection->reason, loop_wall_clock_us(control->loop));

	selection->is_full |= !entry;
	json_array_append(selection->changed, entry);
}

static void acknowledge_if_selected(void *context, const struct finding *finding)
{
	struct selection *selection = context;

	if (!strcmp(finding->kind, selection->kind) &&
	    (selects(selection, finding->at.place) || selects(selection, finding->peer.place)))
		acknowledge(selection, finding);
}

static void tell(const struct selection *selection, const char *kind)
{
	const json_t *entries = selection->changed, *first = json_array_get(entries, 0);
	size_t count = json_array_size(entries);
	struct event event = { .kind = kind, .priority = LOG_NOTICE };
	struct error where = { "" };

	if (json_get_flag(first, "always")) {
		error_set(&where, 0, " everywhere");
	} else if (count > 1) {
		error_set(&where, 0, " at %zu places", count);
	} else if (acknowledgement_place(first).node_guid) {
		event.at = acknowledgement_place(first);
		error_set(&where, 0, " at %s",
			  port_label(json_get_text(json_object_get(first, "at"), "name"),
				     event.at.node_guid, event.at.port)
				  .text);
	}
	events_emit(selection->call->control->events, event, "%s%s is %s%s%s", selection->kind,
		    where.text, kind, selection->reason ? ": " : "",
		    selection->reason ? selection->reason : "");
}

static void run_acknowledge(struct control_call *call)
{
	struct selection selection;

	if (!read_selection(call, &selection))
		return;
	if (json_get_flag(call->arguments, "always"))
		acknowledge(&selection, NULL);
	else
		control_visit_findings(call->control, acknowledge_if_selected, &selection);
	if (selection.is_full)
		control_fail(call, "refused", "at most %d findings can be acknowledged one by one",
			     MAX_ACKNOWLEDGEMENTS);
	else if (!json_array_size(selection.changed))
		control_fail(call, "refused", "there is no %s finding%s", selection.kind,
			     selection.guids ? " there" : "");
	else
		tell(&selection, "acknowledged");
	json_put_count(call->result, "count", json_array_size(selection.changed));
	json_decref(selection.changed);
	json_decref(selection.guids);
}

static void run_unacknowledge(struct control_call *call)
{
	struct selection selection;
	size_t index;

	if (!read_selection(call, &selection))
		return;

	json_t *entries = acknowledgements_list(call->control->acknowledgements), *entry;

	json_array_foreach(entries, index, entry) {
		const json_t *peer = json_object_get(entry, "peer");
		struct event_place far = { json_get_guid(peer, "guid"),
					   (uint8_t)json_get_integer(peer, "port") };

		if (strcmp(json_get_text(entry, "kind"), selection.kind) != 0 ||
		    !(selects(&selection, acknowledgement_place(entry)) ||
		      selects(&selection, far)))
			continue;
		json_array_append(selection.changed, entry);
		acknowledgements_remove(call->control->acknowledgements, entry);
	}
	if (json_array_size(selection.changed))
		tell(&selection, "unacknowledged");
	else
		control_fail(call, "refused", "%s is not acknowledged%s", selection.kind,
			     selection.guids ? " there" : "");
	json_decref(entries);
	json_put_count(call->result, "count", json_array_size(selection.changed));
	json_decref(selection.changed);
	json_decref(selection.guids);
}

static void run_acknowledgements(struct control_call *call)
{
	const struct state_file *file = acknowledgements_file(call->control->acknowledgements);

	json_decref(call->items);
	call->items = acknowledgements_list(call->control->acknowledgements);
	json_put_flag(call->result, "saved", state_file_is_saved(file));
	json_put_text(call->result, "save_error", state_file_failure(file));
}

const struct control_request acknowledge_request = {
	.name = "acknowledge",
	.is_privileged = true,
	.changes_state = true,
	.run = run_acknowledge,
};

const struct control_request unacknowledge_request = {
	.name = "unacknowledge",
	.is_privileged = true,
	.changes_state = true,
	.run = run_unacknowledge,
};

const struct control_request acknowledgements_request = {
	.name = "acknowledgements",
	.run = run_acknowledgements,
};
