#include "protocol/describe.h"

#include <syslog.h>

#include "base/alloc.h"

static json_t *place_json(uint64_t guid, const char *name, unsigned int number)
{
	return json_pack("{sososi}", "guid", json_guid(guid), "name", json_text(name), "port",
			 number);
}

json_t *describe_port(const struct topology *topology, uint32_t port)
{
	if (port == NO_INDEX)
		return json_null();

	const struct node *node = topology_node_of(topology, port);
	return place_json(node->guid, node->description, topology->ports[port].number);
}

json_t *describe_end_port(const struct topology *topology, uint32_t port)
{
	json_t *description = describe_port(topology, port);

	if (port != NO_INDEX)
		json_object_update_new(description, json_pack("{sosi}", "port_guid",
							      json_guid(topology->ports[port].guid),
							      "lid", topology->ports[port].lid));
	return description;
}

json_t *describe_place(const struct topology *topology, struct event_place place)
{
	if (!place.node_guid)
		return json_null();

	uint32_t node = topology ? topology_find_node(topology, place.node_guid) : NO_INDEX;
	return place_json(place.node_guid,
			  node == NO_INDEX ? NULL : topology->nodes[node].description, place.port);
}

json_t *describe_named_place(struct event_place place, const char *name)
{
	return place.node_guid ? place_json(place.node_guid, *name ? name : NULL, place.port) :
				 json_null();
}

json_t *describe_event(const struct topology *topology, const struct event *event)
{
	json_t *description = json_object();

	json_put_text(description, "kind", event->kind);
	json_put_text(description, "priority", describe_priority(event->priority));
	json_put_text(description, "text", event->text);
	json_put(description, "at", describe_place(topology, event->at));
	json_put(description, "peer", describe_place(topology, event->peer));
	return description;
}

json_t *describe_link(unsigned int lanes, enum link_speed speed)
{
	return lanes && speed ? json_sprintf("%ux%s", lanes, link_speed_name(speed)) : json_null();
}

json_t *describe_pkey(uint16_t pkey)
{
	return json_sprintf("0x%04x", pkey);
}

json_t *describe_time(uint64_t wall_clock_us)
{
	uint64_t milliseconds = wall_clock_us / 1000;

	return wall_clock_us ? json_real((double)milliseconds / 1e3) : json_null();
}

json_t *describe_guid(uint64_t guid)
{
	return guid ? json_guid(guid) : json_null();
}

const char *describe_node_type(const struct node *node)
{
	if (node->type == NODE_SWITCH)
		return "switch";
	if (node->type == NODE_ROUTER)
		return "router";
	return node->is_aggregation ? "aggregation" : "host";
}

const char *describe_port_state(unsigned int state)
{
	static const char *const names[] = { NULL, "Down", "Init", "Armed", "Active" };

	return state < ARRAY_SIZE(names) ? names[state] : NULL;
}

const char *describe_sm_state(unsigned int state)
{
	static const char *const names[] = { "inactive", "discovering", "standby", "master" };

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

const char *describe_priority(int priority)
{
	if (priority <= LOG_ERR)
		return "error";
	if (priority == LOG_WARNING)
		return "warning";
	return priority == LOG_NOTICE ? "notice" : "info";
}
