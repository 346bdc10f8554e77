#include "sm/access/paths.h"

#include "base/alloc.h"

#define SUSPICION_US SECONDS(5)

struct exit_queue {
	struct device_port **ports;
	size_t head, count, capacity;
};

struct device_port *paths_via(const struct device_port *port)
{
	if (device_is_switch(port->device))
		return port->device->sw.via;
	return port == port->device->subnet->local ? NULL : port->peer;
}

static bool can_leave_by(const struct device_port *port)
{
	if (!port_is_external(port))
		return port_is_exit(port);
	return port->device->sw.reachable && port->device->sw.hops < SMP_MAX_HOPS;
}

/* A cable that has retrained stays in the tree; nothing is sent along it before a new probe. */
static bool is_usable_end(const struct device_port *port)
{
	return port->neighbour == NEIGHBOUR_CONFIRMED || port->neighbour == NEIGHBOUR_RETRAINED;
}

static bool leads_to_new_switch(const struct device_port *exit)
{
	return exit->peer && port_is_external(exit->peer) && !exit->peer->device->sw.reachable &&
	       is_usable_end(exit) && is_usable_end(exit->peer) && can_leave_by(exit);
}

static void reach_through(struct device_port *exit)
{
	struct switch_state *far = &exit->peer->device->sw;

	far->reachable = true;
	far->via = exit;
	far->hops = (uint8_t)(exit->device->sw.hops + 1);
}

static void queue_exits(struct device *device, uint64_t now_us, struct exit_queue *trusted,
			struct exit_queue *others)
{
	DEVICE_FOR_EACH_PORT(port, device) {
		if (!leads_to_new_switch(port))
			continue;
		bool is_trusted =
			device->response == RESPONSE_PROMPT && !port_is_suspect(port, now_us);
		struct exit_queue *queue = is_trusted ? trusted : others;

		*ARRAY_PUSH(queue->ports, queue->count, queue->capacity) = port;
	}
}

/* Finds another route of the same length, so that the switches behind this one keep theirs. */
static bool reach_by_other_cable(struct device *device)
{
	uint64_t now_us = loop_now_us(device->subnet->loop);

	DEVICE_FOR_EACH_PORT(port, device) {
		struct device_port *exit = port->peer;

		if (!exit || !is_usable_end(port) || !is_usable_end(exit) || !can_leave_by(exit) ||
		    exit->device->sw.hops + 1 != device->sw.hops || port_is_suspect(exit, now_us))
			continue;
		device->sw.via = exit;
		return true;
	}
	return false;
}

static void choose_all_paths(struct subnet *subnet)
{
	struct exit_queue trusted = { 0 }, others = { 0 };
	uint64_t now_us = loop_now_us(subnet->loop);

	subnet->paths_stale = false;
	subnet->paths_version++;
	HASH_FOR_EACH(device, subnet->devices) {
		device->sw.reachable = device == subnet->local->device;
		device->sw.via = NULL;
		device->sw.hops = 0;
	}
	queue_exits(subnet->local->device, now_us, &trusted, &others);
	for (;;) {
		struct exit_queue *queue = trusted.head < trusted.count ? &trusted : &others;

		if (queue->head == queue->count)
			break;
		struct device_port *exit = queue->ports[queue->head++];

		if (exit->peer->device->sw.reachable)
			continue;
		reach_through(exit);
		queue_exits(exit->peer->device, now_us, &trusted, &others);
	}
	free(trusted.ports);
	free(others.ports);
}

void paths_refresh(struct subnet *subnet)
{
	if ((!subnet->paths_stale && !subnet->without_path) || !subnet->local)
		return;
	/* Only a search of the whole fabric leads routes around a switch that is late. */
	if (subnet->paths_stale || subnet->late_switches ||
	    !reach_by_other_cable(subnet->without_path))
		choose_all_paths(subnet);
	subnet->without_path = NULL;
	subnet->paths_changes++;
}

void paths_note_cable(struct device_port *near)
{
	struct subnet *subnet = near->device->subnet;

	subnet->paths_stale |= subnet->without_path != NULL;
	if (subnet->paths_stale || !leads_to_new_switch(near))
		return;
	reach_through(near);
	/* A switch that was only cut off has known neighbours, which are in reach again too. */
	DEVICE_FOR_EACH_PORT(port, near->peer->device)
		subnet->paths_stale |= port->peer && port != near->peer;
}

void paths_avoid_switch(const struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		device->subnet->paths_stale |=
			port_joins_switches(port) && port->peer->device->sw.via == port;
}

void paths_suspect(const struct device *device)
{
	uint64_t until_us = loop_now_us(device->subnet->loop) + SUSPICION_US;

	paths_refresh(device->subnet);
	for (struct device_port *via = device->sw.via; via; via = paths_via(via))
		port_note_trouble(via)->suspect_until_us =
			port_note_trouble(via->peer)->suspect_until_us = until_us;
	device->subnet->paths_stale |= device->sw.via != NULL;
}

bool paths_reach(const struct device_port *port)
{
	paths_refresh(port->device->subnet);
	if (device_is_switch(port->device))
		return port->device->sw.reachable;
	return port == port->device->subnet->local || (port->peer && can_leave_by(port->peer));
}

struct device_port *paths_reachable_port(struct device *device)
{
	if (device_is_switch(device))
		return paths_reach(&device->ports[0]) ? &device->ports[0] : NULL;
	DEVICE_FOR_EACH_PORT(port, device)
		if (paths_reach(port))
			return port;
	return NULL;
}

bool paths_can_probe(const struct device_port *port)
{
	paths_refresh(port->device->subnet);
	return can_leave_by(port);
}

struct smp_path paths_through(const struct device_port *last_exit)
{
	struct smp_path path = { .hops = last_exit ? (uint8_t)(last_exit->device->sw.hops + 1) :
						     0 };

	for (unsigned int hop = path.hops; hop && last_exit; hop--) {
		path.ports[hop] = last_exit->number;
		last_exit = paths_via(last_exit);
	}
	return path;
}

struct device_port *paths_last_exit(const struct subnet *subnet, const struct smp_path *path,
				    bool *crosses_slow)
{
	struct device_port *exit = NULL;

	*crosses_slow = false;
	for (unsigned int hop = 1; hop <= path->hops; hop++) {
		if (exit && !exit->peer)
			return NULL;
		struct device *at = exit ? exit->peer->device : subnet->local->device;

		if (path->ports[hop] > at->info.port_count)
			return NULL;
		exit = &at->ports[path->ports[hop]];
		*crosses_slow |= device_is_switch(at) && at->response != RESPONSE_PROMPT;
	}
	return exit;
}

struct device_port *paths_trace_back(const struct subnet *subnet, const uint8_t *request)
{
	struct device_port *port = subnet->local;

	for (unsigned int hop = MIN(request[SMP_HOP_COUNT_AT], SMP_MAX_HOPS); hop && port; hop--) {
		unsigned int number = request[SMP_RETURN_PATH_AT + hop];

		if (!number || number > port->device->info.port_count)
			return NULL;
		port = &port->device->ports[number];
		if (!port->peer)
			return port_is_external(port) ? port : NULL;
		port = port->peer;
	}
	return port ? port_end(port) : NULL;
}

void paths_address(struct device_port *port, uint8_t method, uint16_t attribute, uint32_t modifier,
		   struct mad_request *request)
{
	paths_refresh(port->device->subnet);

	struct smp_path path = paths_through(paths_via(port));

	smp_init_directed(request->mad, &path, method, attribute, modifier, port_end(port)->m_key);
	request->address.lid = MAD_PERMISSIVE_LID;
	request->target = port->device->guid;
}

/*
 * Whether a host's port that has not been read yet must have extended speeds, since its switch runs
 * the link at one. If it refuses the bit all the same, the next request goes without.
 */
static bool link_shows_extended_speeds(const struct device_port *port)
{
	const struct device_port *peer = port->peer;

	return !port->info.state && !device_is_switch(port->device) && peer &&
	       port_can(peer, PORT_CAP_EXTENDED_SPEEDS) && peer->info.speed_ext_active &&
	       blocks_reserved(port, ATTRIBUTE_PORT_INFO) &&
	       !block_status((struct block_ref){ UNCONST(struct device_port, port), 0 },
			     ATTRIBUTE_PORT_INFO)
			->setbacks;
}

uint32_t port_info_modifier(const struct device_port *port)
{
	/*
	 * A device that lacks extended speeds refuses the bit, so it is sent only where they are
	 * known. A base port 0 has no link for it to be about.
	 */
	bool extended =
		(port_can(port, PORT_CAP_EXTENDED_SPEEDS) || link_shows_extended_speeds(port)) &&
		(port->number || port->device->sw.info.enhanced_port0);

	return port->number | (extended ? PORT_INFO_EXTENDED_SPEEDS : 0);
}
