#include "sm/plan/link_damping.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "fabric/avoid.h"
#include "mad/mad.h"

/* How long a cable has to stay as it is, after its hold-down, for its flaps to be forgotten. */
#define FORGOTTEN_AFTER_US SECONDS(60)

enum { FLAPS_UNTIL_DAMPED = 2, MAX_DOUBLINGS = 5, CABLE_KEY_BYTES = sizeof(uint64_t) + 1 };

struct cable {
	uint8_t key[CABLE_KEY_BYTES]; /* node GUID and port number of the lower end */
	UT_hash_handle hh;
	uint64_t changed_us;
	uint64_t guids[2]; /* of its switches */
	/* The times that it went down: with one of those switches, and by itself. */
	unsigned int losses[2], flap_count;
	bool went_down; /* since the last topology */
};

struct link_damping {
	struct loop *loop;
	struct loop_timer *timer;
	struct cable *known;
	struct cable_list damped;
	uint64_t hold_down_end_us;
};

struct link_damping *link_damping_create(struct loop *loop, void (*wants_plan)(void *context),
					 void *context)
{
	struct link_damping *damping = xcalloc(1, sizeof(*damping));

	damping->loop = loop;
	damping->timer = loop_timer_create(loop, wants_plan, context);
	return damping;
}

void link_damping_forget(struct link_damping *damping)
{
	HASH_FREE_ALL(damping->known, free);
	damping->damped.count = 0;
	damping->hold_down_end_us = 0;
	loop_timer_stop(damping->timer);
}

void link_damping_destroy(struct link_damping *damping)
{
	link_damping_forget(damping);
	loop_timer_destroy(damping->timer);
	free(damping->damped.ports);
	free(damping);
}

/* Takes either end. */
static struct cable *find_cable(const struct link_damping *damping, const struct topology *topology,
				uint32_t port, uint8_t key[CABLE_KEY_BYTES])
{
	struct cable *cable;

	port = MIN(port, topology->ports[port].peer);
	wire_put64(key, topology_node_of(topology, port)->guid);
	key[sizeof(uint64_t)] = topology->ports[port].number;
	HASH_FIND(hh, damping->known, key, CABLE_KEY_BYTES, cable);
	return cable;
}

static void note_change(struct link_damping *damping, const struct topology *topology,
			uint32_t port, bool went_down)
{
	struct cable wanted = { 0 }, *cable;

	if (!topology_joins_switches(topology, port))
		return;
	port = MIN(port, topology->ports[port].peer);
	cable = find_cable(damping, topology, port, wanted.key);
	if (!cable) {
		cable = xmemdup(&wanted, sizeof(wanted));
		HASH_ADD(hh, damping->known, key, sizeof(cable->key), cable);
	}
	cable->guids[0] = topology_node_of(topology, port)->guid;
	cable->guids[1] = topology_node_of(topology, topology->ports[port].peer)->guid;
	cable->went_down |= went_down;
	cable->changed_us = loop_now_us(damping->loop);
}

void link_damping_note_down(struct link_damping *damping, const struct topology *topology,
			    uint32_t port)
{
	note_change(damping, topology, port, true);
}

void link_damping_note_up(struct link_damping *damping, const struct topology *topology,
			  uint32_t port)
{
	note_change(damping, topology, port, false);
}

/* A switch that is back before it was missed shows as several cables that all went down. */
static bool was_lost(const struct link_damping *damping, const struct topology *topology,
		     uint64_t guid)
{
	uint32_t node = topology_find_node(topology, guid), cables = 0;
	uint8_t key[CABLE_KEY_BYTES];

	for (unsigned int number = 1;
	     node != NO_INDEX && number <= topology->nodes[node].port_count; number++) {
		uint32_t port = topology->nodes[node].first_port + number;

		if (!topology_joins_switches(topology, port))
			continue;

		const struct cable *cable = find_cable(damping, topology, port, key);

		if (!cable || !cable->went_down)
			return false;
		cables++;
	}
	return node == NO_INDEX || cables > 2;
}

/* When the switches at its ends reboot in turn, as in a firmware update, a cable does not flap. */
static void count_flaps(struct link_damping *damping, const struct topology *topology)
{
	HASH_FOR_EACH(cable, damping->known) {
		if (!cable->went_down)
			continue;
		if (was_lost(damping, topology, cable->guids[0]))
			cable->losses[0]++;
		else if (was_lost(damping, topology, cable->guids[1]))
			cable->losses[1]++;
		else
			cable->flap_count++;
	}
	HASH_FOR_EACH(cable, damping->known)
		cable->went_down = false;
}

void link_damping_apply(struct link_damping *damping, unsigned int hold_down_seconds,
			struct topology *topology)
{
	uint64_t now_us = loop_now_us(damping->loop);
	struct cable_list *damped = &damping->damped;
	struct cable *cable, *following;

	damped->count = 0;
	damping->hold_down_end_us = 0;
	loop_timer_stop(damping->timer);
	count_flaps(damping, topology);
	HASH_ITER(hh, damping->known, cable, following) {
		uint32_t port = topology_find_port(topology, wire_get64(cable->key),
						   cable->key[sizeof(uint64_t)]);
		unsigned int flaps = cable->flap_count + MAX(cable->losses[0], cable->losses[1]);
		unsigned int doublings = MIN(MAX(flaps, 1) - 1, MAX_DOUBLINGS);
		uint64_t until_us = cable->changed_us + (SECONDS(hold_down_seconds) << doublings);

		if (now_us >= until_us + FORGOTTEN_AFTER_US) {
			HASH_DEL(damping->known, cable);
			free(cable);
		} else if (now_us >= until_us || port == NO_INDEX ||
			   !topology_joins_switches(topology, port)) {
			continue;
		} else if (flaps < FLAPS_UNTIL_DAMPED) {
			damping->hold_down_end_us = MAX(damping->hold_down_end_us, until_us);
		} else {
			avoid_cable(topology, port);
			*ARRAY_PUSH(damped->ports, damped->count, damped->capacity) = port;
			loop_timer_start_within(damping->timer, until_us - now_us);
		}
	}
}

const struct cable_list *link_damping_damped(const struct link_damping *damping)
{
	return &damping->damped;
}

uint64_t link_damping_hold_down_end_us(const struct link_damping *damping)
{
	return damping->hold_down_end_us;
}
