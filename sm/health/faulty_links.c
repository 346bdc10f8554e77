#include "sm/health/faulty_links.h"

#include "base/alloc.h"

/* At most one in so many cables between switches is out of use: at one switch, and in all. */
enum { SWITCH_SHARE = 4, FABRIC_SHARE = 20 };

struct choice {
	const struct topology *topology;
	bool *was_faulty, *is_failing, *is_chosen; /* by port, at both ends */
	uint32_t room;
	struct event_place *places;
	size_t count;
};

static void mark(const struct topology *topology, struct event_place place, bool *marks)
{
	uint32_t port = topology_find_port(topology, place.node_guid, place.port);

	if (port != NO_INDEX && topology_joins_switches(topology, port))
		marks[port] = marks[topology->ports[port].peer] = true;
}

static bool can_spare_one(const struct choice *choice, uint32_t at)
{
	const struct topology *topology = choice->topology;
	const struct node *node = topology_node_of(topology, at);
	unsigned int cables = 0, out_of_use = 1;

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		cables += topology_joins_switches(topology, port);
		out_of_use +=
			port != at && (choice->is_chosen[port] ||
				       (topology->ports[port].avoid && !choice->was_faulty[port]));
	}
	return out_of_use * SWITCH_SHARE <= cables;
}

static void choose(struct choice *choice, bool takes_earlier)
{
	const struct topology *topology = choice->topology;

	for (uint32_t port = 0; port < topology->port_count && choice->count < choice->room;
	     port++) {
		uint32_t peer = topology->ports[port].peer;

		if (!choice->is_failing[port] || port > peer ||
		    choice->was_faulty[port] != takes_earlier || !can_spare_one(choice, port) ||
		    !can_spare_one(choice, peer))
			continue;
		choice->is_chosen[port] = choice->is_chosen[peer] = true;
		choice->places[choice->count++] = topology_place(topology, port);
	}
}

struct event_place *faulty_links_choose(const struct topology *topology,
					const struct drains *drains,
					const struct port_errors *errors, size_t error_count,
					size_t *count)
{
	bool *marks = xcalloc(3 * (size_t)topology->port_count, sizeof(bool));
	struct choice choice = { topology, marks, marks + topology->port_count,
				 .is_chosen = marks + 2 * (size_t)topology->port_count };
	uint32_t ends = 0;

	for (uint32_t port = 0; port < topology->port_count; port++)
		ends += topology_joins_switches(topology, port);
	for (size_t i = 0; i < drains->faulty_count; i++)
		mark(topology, drains->faulty[i], choice.was_faulty);
	for (size_t i = 0; i < error_count; i++)
		if (errors[i].keeps_failing)
			mark(topology, errors[i].place, choice.is_failing);
	choice.room = MAX(1, ends / 2 / FABRIC_SHARE);
	choice.places = xcalloc(choice.room, sizeof(*choice.places));
	/* Those that are avoided already go first, so that routes do not move back and forth. */
	choose(&choice, true);
	choose(&choice, false);
	free(marks);
	*count = choice.count;
	return choice.places;
}
