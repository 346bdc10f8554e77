#include "sm/model/subnet.h"

#include "base/alloc.h"
#include "sm/model/lft_cache.h"
#include "sm/model/view.h"
#include "sm/model/vports.h"

/* Far above any device, and low enough that a wrong PartitionCap costs little. */
enum { MAX_PKEYS = 4096 };
enum { FIRST_BACKOFF_MS = 250, MAX_BACKOFF_DOUBLINGS = 6 };

struct port_trouble *port_note_trouble(struct device_port *port)
{
	if (!port->trouble)
		port->trouble = xcalloc(1, sizeof(*port->trouble));
	return port->trouble;
}

void port_stop_probe_retries(struct device_port *port)
{
	if (port->trouble)
		backoff_reset(&port->trouble->backoff);
}

bool port_rates_differ(const struct port_info *one, const struct port_info *other)
{
	return one->state > PORT_DOWN && other->state > PORT_DOWN &&
	       (one->width_active != other->width_active ||
		one->speed_active != other->speed_active ||
		one->speed_ext_active != other->speed_ext_active ||
		one->speed_ext2_active != other->speed_ext2_active);
}

enum link_speed port_speed(const struct device_port *port)
{
	const struct device_port *end = port_is_external(port) ? &port->device->ports[0] : port;
	bool extended = port_can(port, PORT_CAP_EXTENDED_SPEEDS);
	bool extended2 = port_can(port, PORT_CAP_MASK2) &&
			 end->info.capabilities2 & PORT_CAP2_EXTENDED_SPEEDS2;
	enum link_speed speed = link_speed_from_codes(port->info.speed_active,
						      extended ? port->info.speed_ext_active : 0,
						      extended2 ? port->info.speed_ext2_active : 0);

	return speed == SPEED_QDR && port->fdr10.active ? SPEED_FDR10 : speed;
}

/* An Armed port becomes Active with the first packet that it gets. */
static bool may_be_active(const struct device_port *port)
{
	return port->info.state == PORT_ACTIVE ||
	       (port->info.state == PORT_ARMED && port->progress >= LINK_ROUTED &&
		!block_is_known(port, ATTRIBUTE_PORT_INFO, 0));
}

bool device_is_live(const struct device *device)
{
	for (unsigned int number = 1; number <= device->info.port_count; number++) {
		const struct device_port *port = &device->ports[number];

		if (may_be_active(port) ||
		    (port->info.state == PORT_ARMED && port->peer && may_be_active(port->peer)))
			return true;
	}
	return false;
}

bool port_is_live(const struct device_port *port)
{
	return port->number ? port->info.state == PORT_ACTIVE : device_is_live(port->device);
}

struct port_label device_port_label(const struct device_port *port)
{
	return port_label((const char *)port->device->description, port->device->guid,
			  port->number);
}

unsigned int port_pkey_capacity(const struct device_port *port)
{
	const struct device *device = port->device;

	return MIN(MAX_PKEYS, port_is_external(port) ? device->sw.info.enforcement_cap :
						       device->info.partition_cap);
}

unsigned int port_managed_pkey_blocks(const struct device_port *port)
{
	if (port->number && (!port->peer || port_joins_switches(port)))
		return 0;
	return (port_pkey_capacity(port) + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS;
}

bool port_pkeys_are_known(const struct device_port *port)
{
	return port->pkeys &&
	       blocks_are_known(port, ATTRIBUTE_PKEYS, port_managed_pkey_blocks(port));
}

/* Every port starts with this table, and keeps it without partitions, so they all share it. */
static const uint16_t initial_pkeys[MAX_PKEYS] = { PKEY_DEFAULT | PKEY_FULL };

bool port_store_pkeys(struct device_port *port, size_t first, const uint16_t *keys, size_t count)
{
	size_t capacity = port_pkey_capacity(port), bytes = count * sizeof(*keys);

	if (!port->pkeys && !first && !memcmp(keys, initial_pkeys, bytes)) {
		port->pkeys = initial_pkeys;
		return true;
	}
	if (!port->pkeys)
		port->pkeys = xcalloc(capacity, sizeof(*keys));
	if (!memcmp(port->pkeys + first, keys, bytes))
		return false;
	if (port->pkeys == initial_pkeys)
		port->pkeys = xmemdup(initial_pkeys, capacity * sizeof(*keys));
	memcpy(UNCONST(uint16_t, port->pkeys) + first, keys, bytes);
	return true;
}

static void forget_pkeys(struct device_port *port)
{
	if (port->pkeys != initial_pkeys)
		free(UNCONST(uint16_t, port->pkeys));
	port->pkeys = NULL;
}

void subnet_init(struct subnet *subnet, struct loop *loop, struct events *events,
		 const struct attribute_class *const *classes)
{
	*subnet = (struct subnet){ .loop = loop, .events = events, .classes = classes };
	TAILQ_INIT(&subnet->listed);
	TAILQ_INIT(&subnet->possible_managers);
}

void device_leave_capture(struct device *device)
{
	if (device->captured_node == NO_INDEX)
		return;

	struct captured_node *node = &device->subnet->captured[device->captured_node];

	view_node_unref(node->published);
	*node = (struct captured_node){ 0 };
	device->captured_node = NO_INDEX;
}

static void free_device(struct device *device)
{
	struct subnet *subnet = device->subnet;

	DEVICE_FOR_EACH_PORT(port, device)
		vports_destroy(port);
	subnet->hooks.device_freed(subnet->hooks.sessions, device);
	device_unlist(device);
	if (device->may_run_manager)
		TAILQ_REMOVE(&subnet->possible_managers, device, manager_listing);
	device_leave_capture(device);
	if (subnet->without_path == device) {
		subnet->without_path = NULL;
		subnet->paths_stale = true;
	}
	subnet->switch_count -= device_is_switch(device);
	subnet->port_count -= device->info.port_count + 1U;
	subnet->late_switches -= device_is_switch(device) && device->response != RESPONSE_PROMPT;
	subnet->failing_devices -= device_is_failing(device);
	DEVICE_FOR_EACH_PORT(port, device) {
		if (port->trouble)
			loop_timer_destroy(port->trouble->backoff.timer);
		free(port->trouble);
		forget_pkeys(port);
	}
	for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
		free(device->caches[attribute]);
	lft_cache_clear(device);
	free(device->sw.stale_blocks);
	free(device);
}

void subnet_clear(struct subnet *subnet)
{
	subnet->local = NULL;
	subnet->topology = NULL;
	subnet->without_path = NULL;
	HASH_FREE_ALL(subnet->devices, free_device);
	tables_unref(subnet->shared_tables);
	subnet->shared_tables = NULL;
	free(subnet->captured);
	subnet->captured = NULL;
	subnet->captured_count = 0;
	subnet->switch_census = subnet->adapter_census = (struct vendor_census){ 0 };
	subnet->overwritten = subnet->routes_broken = false;
}

struct device *subnet_find(const struct subnet *subnet, uint64_t guid)
{
	struct device *device;

	HASH_FIND_GUID(subnet->devices, &guid, device);
	return device;
}

struct device *subnet_find_at(const struct subnet *subnet, uint64_t guid, uint32_t node)
{
	struct device *device =
		node < subnet->captured_count ? subnet->captured[node].device : NULL;

	return device && device->guid == guid ? device : subnet_find(subnet, guid);
}

struct device_port *subnet_find_port(const struct subnet *subnet, struct event_place place)
{
	struct device *device = subnet_find(subnet, place.node_guid);

	return device && place.port <= device->info.port_count ? &device->ports[place.port] : NULL;
}

struct device *subnet_add(struct subnet *subnet, const struct node_info *info)
{
	unsigned int ports = info->port_count + 1U;
	bool is_switch = info->type == NODE_SWITCH;

	if (HASH_COUNT(subnet->devices) == TOPOLOGY_MAX_NODES ||
	    subnet->switch_count + is_switch > TOPOLOGY_MAX_SWITCHES ||
	    subnet->port_count + ports >= TOPOLOGY_MAX_PORTS)
		return NULL;
	struct device *device = xcalloc(1, sizeof(*device) + ports * sizeof(device->ports[0]));

	device->subnet = subnet;
	device->guid = info->node_guid;
	device->info = *info;
	device->node = device->captured_node = NO_INDEX;
	for (unsigned int number = 0; number < ports; number++) {
		device->ports[number].device = device;
		device->ports[number].number = (uint8_t)number;
	}
	HASH_ADD_GUID(subnet->devices, guid, device);
	subnet->switch_count += is_switch;
	subnet->port_count += ports;
	device_note_restart(device);
	return device;
}

void subnet_remove(struct device *device)
{
	HASH_DEL(device->subnet->devices, device);
	free_device(device);
}

void device_schedule(struct device *device, enum stage stage, unsigned int attributes)
{
	const struct subnet_hooks *hooks = &device->subnet->hooks;

	device->due[stage] |= attributes;
	hooks->work_due(hooks->sessions, device, stage);
}

void device_list(struct device *device)
{
	if (!device->is_listed)
		TAILQ_INSERT_TAIL(&device->subnet->listed, device, listing);
	device->is_listed = true;
}

void device_await(struct device *device)
{
	device->is_awaited = device->wants_round = true;
	device_list(device);
}

void device_unlist(struct device *device)
{
	if (device->is_listed)
		TAILQ_REMOVE(&device->subnet->listed, device, listing);
	device->is_listed = device->is_in_round = false;
	/* It has followed its order, and the plan behind that may be freed at any time. */
	device->sw.order = (struct route_order){ ROUTES_NONE };
	device_outdate_view(device);
}

void device_outdate_view(const struct device *device)
{
	if (device->captured_node != NO_INDEX)
		device->subnet->captured[device->captured_node].has_changed = true;
}

void device_note_manager(struct device *device)
{
	if (!device->may_run_manager)
		TAILQ_INSERT_TAIL(&device->subnet->possible_managers, device, manager_listing);
	device->may_run_manager = true;
}

void device_note_change(struct device *device)
{
	const struct subnet_hooks *hooks = &device->subnet->hooks;

	device_list(device);
	device->wants_round = true;
	/* A new device has to be read first. Its session then asks for the round. */
	if (device->admission == DEVICE_ADMITTED)
		hooks->wants_round(hooks->round);
}

void port_read_again(struct device_port *port)
{
	block_invalidate(port, ATTRIBUTE_PORT_INFO, 0);
}

void port_read_link_again_if_ends_differ(struct device_port *port)
{
	if (!port_joins_switches(port) || !port_rates_differ(&port->info, &port->peer->info))
		return;
	port_read_again(port);
	port_read_again(port->peer);
}

void port_probe_again(struct device_port *port)
{
	if (port_is_exit(port))
		block_invalidate(port, ATTRIBUTE_NEIGHBOUR, 0);
}

void switch_check_links(struct device *device)
{
	block_invalidate(&device->ports[0], ATTRIBUTE_SWITCH_INFO, 0);
}

/* A link that stayed Active has not moved. One that is not Active may have, without a sign. */
void switch_read_links(struct device *device)
{
	if (device->sw.restart_check == LINKS_UNCHANGED)
		device->sw.restart_check = LINKS_BEING_READ;
	DEVICE_FOR_EACH_PORT(port, device) {
		bool is_idle = port->number &&
			       (port->info.state == PORT_INIT || port->info.state == PORT_ARMED);
		bool peer_will_probe =
			port_joins_switches(port) && port->peer->neighbour == NEIGHBOUR_CLAIMED;

		/* An idle port that was read a moment ago is covered by its probe. */
		if (!is_idle || !device->sw.is_first_clear)
			port_read_again(port);
		if (is_idle && !peer_will_probe && port->neighbour != NEIGHBOUR_MUTE)
			port_probe_again(port);
	}
}

void device_doubt_route(struct device *device)
{
	device->route_doubted_at = ++device->subnet->clock;
}

void port_note_neighbour(struct device_port *port, enum neighbour_event event)
{
	enum neighbour next = neighbour_next(port->neighbour, event);

	if (next == port->neighbour)
		return;
	port->neighbour = (uint8_t)next;
	device_note_change(port->device);
}

void port_note_broken_routes(const struct device_port *port)
{
	port->device->subnet->routes_broken = true;
	port->device->subnet->broken_at = port_place(port);
}

static bool carries_routes(const struct device_port *port)
{
	const struct topology *topology = port->device->subnet->topology;

	return port_joins_switches(port) && port->progress >= LINK_PLANNED &&
	       !topology->ports[topology->nodes[port->device->node].first_port + port->number]
			.avoid;
}

/* Sets both ends back to LINK_NEW, so that a new plan has to include the link. */
static void restart_link(struct device_port *port)
{
	struct device_port *ends[] = { port, port->peer };

	if (carries_routes(port))
		port_note_broken_routes(port);
	for (size_t i = 0; i < ARRAY_SIZE(ends) && ends[i]; i++) {
		ends[i]->progress = LINK_NEW;
		device_note_change(ends[i]->device);
	}
}

void port_link(struct device_port *near, struct device_port *far)
{
	near->peer = far;
	far->peer = near;
	near->idle_rounds = far->idle_rounds = 0;
	restart_link(near);
	port_invalidate(near, CAUSE_LINK_TRAINED);
	port_invalidate(far, CAUSE_LINK_TRAINED);
}

void port_unlink(struct device_port *port)
{
	struct subnet *subnet = port->device->subnet;
	struct device_port *peer = port->peer;

	if (!peer)
		return;
	if (port->device->sw.via == peer || peer->device->sw.via == port) {
		subnet->paths_stale |= subnet->without_path != NULL;
		subnet->without_path = port->device->sw.via == peer ? port->device : peer->device;
	}
	subnet->cables_lost++;
	restart_link(port);
	vports_forget(port->vports);
	vports_forget(peer->vports);
	port->peer = peer->peer = NULL;
	port_note_neighbour(port, NEIGHBOUR_ON_UNLINK);
	port_note_neighbour(peer, NEIGHBOUR_ON_UNLINK);
	if (!port_is_exit(peer))
		return;
	/* A switch that loses two cables without answering may be dead: check its other links. */
	if (peer->device->sw.unanswered_losses < UINT8_MAX &&
	    ++peer->device->sw.unanswered_losses == 2) {
		DEVICE_FOR_EACH_PORT(other, peer->device)
			if (port_joins_switches(other))
				port_read_again(other->peer);
	}
	device_doubt_route(peer->device);
	port_read_again(peer);
	port_probe_again(peer);
}

static void forget_port(struct device_port *port, enum cause cause)
{
	port->accepted_settings = 0;
	port->fdr10.supported = port->fdr10.enabled = port->fdr10.active = false;
	/* A kernel that has just started has no memberships. */
	port->needs_rejoin = !port_is_external(port);
	vports_forget(port->vports);
	port_invalidate(port, cause);
}

void port_note_training(struct device_port *port)
{
	forget_port(port, port_is_external(port) ? CAUSE_LINK_TRAINED : CAUSE_RESTART);
	restart_link(port);
}

void device_note_restart(struct device *device)
{
	if (device->sw.routes != ROUTES_UNSETTLED)
		port_note_broken_routes(&device->ports[0]);
	device->needs_capture = true;
	device->sw.restart_check = LINKS_BEING_READ;
	device->sw.sent_block = NO_INDEX;
	device->sw.order = (struct route_order){ ROUTES_NONE };
	free(device->caches[ATTRIBUTE_LFT]);
	device->caches[ATTRIBUTE_LFT] = NULL;
	lft_cache_clear(device);
	DEVICE_FOR_EACH_PORT(port, device) {
		forget_pkeys(port);
		port->progress = LINK_NEW;
		port->rules_out_restart = false;
		forget_port(port, CAUSE_RESTART);
	}
	device_note_change(device);
}

void port_wake_link(struct device_port *port)
{
	struct device_port *ends[] = { port, port->peer };

	for (size_t i = 0; i < ARRAY_SIZE(ends) && ends[i]; i++)
		if (ends[i]->progress >= LINK_ROUTED && ends[i]->info.state != PORT_ACTIVE &&
		    port_has_link(ends[i]))
			device_schedule(ends[i]->device,
					ends[i]->info.state == PORT_ARMED ? STAGE_ACTIVATION :
									    STAGE_ARMING,
					ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO));
}

void port_report_drift(const struct device_port *port, const char *what)
{
	/* What a standby sees changing is the master's work. */
	if (port->device->admission == DEVICE_FOUND)
		return;
	events_emit(
		port->device->subnet->events,
		(struct event){ .kind = "drift", .priority = LOG_WARNING, .at = port_place(port) },
		"the %s of %s was changed by someone else; checking it", what,
		device_port_label(port).text);
}

void backoff_start(struct backoff *backoff, struct loop *loop, void (*fire)(void *context),
		   void *context)
{
	if (!backoff->timer)
		backoff->timer = loop_timer_create(loop, fire, context);
	if (loop_timer_is_pending(backoff->timer))
		return;
	loop_timer_start(backoff->timer, MILLISECONDS(FIRST_BACKOFF_MS)
						 << MIN(backoff->attempts, MAX_BACKOFF_DOUBLINGS));
	backoff->attempts++;
}

void backoff_reset(struct backoff *backoff)
{
	if (backoff->timer)
		loop_timer_stop(backoff->timer);
	backoff->attempts = 0;
}
