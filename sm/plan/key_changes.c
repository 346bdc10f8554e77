#include "sm/plan/key_changes.h"

#include "base/alloc.h"
#include "sm/plan/round_state.h"

/* Publishing a view takes time for each node, so a stream of changes pauses between views. */
#define VIEW_PAUSE_PER_NODE_US 4
/* The health checks and other listeners take much longer over a view, so they are told later. */
#define NOTICE_DELAY_PER_NODE_US 200

struct awaited_port {
	struct event_place place;
	uint64_t sequence, since_us;
};

struct key_changes {
	struct round *round;
	struct loop_timer *timer, *notice_timer;
	struct awaited_port *ports; /* oldest first */
	size_t count, capacity;
	/* The last change that was started, that a view shows, and that is left to a round. */
	uint64_t started, published, doubtful;
	uint64_t unpublished_since_us, next_view_us;
};

static void await_port(struct key_changes *changes, struct device_port *port)
{
	port->pkeys_in_place = false;
	*ARRAY_PUSH(changes->ports, changes->count, changes->capacity) =
		(struct awaited_port){ port_place(port), changes->started,
				       round_now_us(changes->round) };
	if (changes->round->is_master)
		device_schedule(port->device, STAGE_SETTINGS, ATTRIBUTE_BIT(ATTRIBUTE_PKEYS));
}

static void await_end_port(struct key_changes *changes, struct device_port *port)
{
	await_port(changes, port);
	if (port->peer)
		await_port(changes, port->peer);
}

/* NULL unless the topology that is in force has it. */
static struct device_port *find_end_port(const struct subnet *subnet, uint64_t guid)
{
	const struct topology *topology = subnet->topology;
	uint32_t index = topology ? topology_find_end_port(topology, guid) : NO_INDEX;
	struct device_port *port =
		index == NO_INDEX ? NULL :
				    subnet_find_port(subnet, topology_place(topology, index));

	return port && port->guid == guid ? port : NULL;
}

void key_changes_start(struct key_changes *changes, struct guid_list *ports, uint64_t sequence)
{
	struct subnet *subnet = changes->round->setup.subnet;
	size_t unknown = 0;

	if (changes->published == changes->started)
		changes->unpublished_since_us = round_now_us(changes->round);
	changes->started = sequence;
	/* A manager reads the whole fabric again before it becomes master. */
	if (mastership_self(changes->round->setup.mastership).state != SM_MASTER) {
		key_changes_cancel(changes);
		return;
	}
	guid_list_sort(ports);
	for (size_t i = 0; i < ports->count; i++) {
		struct device_port *port = find_end_port(subnet, ports->guids[i]);

		if (!port)
			port = vport_service_note_keys(changes->round->vports, ports->guids[i]);
		if (port)
			await_end_port(changes, port);
		else
			ports->guids[unknown++] = ports->guids[i];
	}
	/* The others are most likely absent, but may be on a cable that no plan has yet. */
	ports->count = unknown;
	HASH_FOR_EACH(device, unknown ? subnet->devices : NULL)
		for (unsigned int number = 0;
		     number <= (device_is_switch(device) ? 0U : device->info.port_count); number++)
			if (guid_list_has(ports, device->ports[number].guid))
				await_end_port(changes, &device->ports[number]);
	loop_timer_start_within(changes->timer, 0);
}

static void leave_to_round(struct key_changes *changes, struct device_port *port, uint64_t sequence)
{
	changes->doubtful = MAX(changes->doubtful, sequence);
	device_await(port->device);
	if (changes->round->is_master)
		round_request(changes->round, 0);
}

static bool is_written(const struct device_port *port)
{
	return port->pkeys_in_place && vports_keys_are_in_place(port->vports);
}

/* Returns the last change whose ports are all dealt with. */
static uint64_t drop_settled_ports(struct key_changes *changes)
{
	struct round *round = changes->round;
	size_t kept = 0;

	for (size_t i = 0; i < changes->count; i++) {
		const struct awaited_port *awaited = &changes->ports[i];
		struct device_port *port = subnet_find_port(round->setup.subnet, awaited->place);

		if (!port || !port_managed_pkey_blocks(port) ||
		    (is_written(port) && !port->pkeys_overflow))
			continue;
		if (is_written(port) || !round->is_master || port->progress < LINK_PLANNED ||
		    port->device->response != RESPONSE_PROMPT ||
		    round_now_us(round) >= awaited->since_us + round_timeout_us(round))
			leave_to_round(changes, port, awaited->sequence);
		else
			changes->ports[kept++] = *awaited;
	}
	changes->count = kept;
	return kept ? MAX(changes->ports[0].sequence - 1, changes->published) : changes->started;
}

void key_changes_note_view(struct key_changes *changes)
{
	struct round *round = changes->round;

	if (changes->published == changes->started)
		return;
	changes->published = drop_settled_ports(changes);
	if (!pkey_policy_reaches_all(round->hold.policy))
		changes->doubtful = MAX(changes->doubtful, changes->published);
	changes->unpublished_since_us = round_now_us(round);
	changes->next_view_us = round_now_us(round) +
				(uint64_t)round->topology->node_count * VIEW_PAUSE_PER_NODE_US;
	loop_timer_start_within(changes->timer, 0);
}

static void review(void *context)
{
	struct key_changes *changes = context;
	struct round *round = changes->round;
	uint64_t now_us = round_now_us(round);

	if (!key_changes_are_pending(changes))
		return;

	bool has_news = drop_settled_ports(changes) > changes->published;

	if (!round->is_master) {
		key_changes_cancel(changes);
		return;
	}
	loop_timer_start(changes->timer, round_timeout_us(round) / 4);
	if (round->phase != PHASE_IDLE || round->due_us <= now_us) {
		/* That round publishes a view. A stream of changes must not keep it from ending. */
		if (now_us > changes->unpublished_since_us + ROUND_PATIENCE_US)
			round_request(round, 0);
	} else if (has_news && now_us < changes->next_view_us) {
		loop_timer_start_within(changes->timer, changes->next_view_us - now_us);
	} else if (has_news) {
		if (!changes->count)
			pkey_policy_note_round(round->hold.policy);
		round_publish(round);
		/* Clients wait for the count of rounds to rise. */
		round->count += !round->operator_request;
		loop_timer_start_within(changes->notice_timer,
					(uint64_t)round->topology->node_count *
						NOTICE_DELAY_PER_NODE_US);
	}
}

static void tell_of_view(void *context)
{
	const struct round *round = ((struct key_changes *)context)->round;

	if (round->is_master && round->phase == PHASE_IDLE)
		round->setup.ended(round->setup.context);
}

struct key_changes *key_changes_create(struct round *round)
{
	struct key_changes *changes = xcalloc(1, sizeof(*changes));

	changes->round = round;
	changes->timer = loop_timer_create(round->setup.subnet->loop, review, changes);
	changes->notice_timer = loop_timer_create(round->setup.subnet->loop, tell_of_view, changes);
	sessions_watch(round->setup.sessions,
		       STAGE_BIT(STAGE_SETTINGS) | STAGE_BIT(STAGE_ACTIVATION), changes->timer);
	return changes;
}

void key_changes_destroy(struct key_changes *changes)
{
	sessions_unwatch(changes->round->setup.sessions, changes->timer);
	loop_timer_destroy(changes->timer);
	loop_timer_destroy(changes->notice_timer);
	free(changes->ports);
	free(changes);
}

void key_changes_cancel(struct key_changes *changes)
{
	changes->count = 0;
	changes->published = changes->doubtful = changes->started;
}

bool key_changes_are_pending(const struct key_changes *changes)
{
	return changes->published != changes->started;
}

enum key_outcome key_changes_outcome(const struct key_changes *changes, uint64_t sequence)
{
	if (sequence <= changes->doubtful)
		return KEYS_IN_DOUBT;
	return sequence <= changes->published ? KEYS_APPLIED : KEYS_PENDING;
}
