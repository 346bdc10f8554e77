#include "sim/inspect/probe.h"

#include "base/alloc.h"
#include "sim/device/datapath.h"
#include "sim/device/device.h"
#include "sim/device/vports.h"

/* A packet that enters one port this often is taken to circle for ever. */
enum { LOOP_VISITS = 16 };

struct walk {
	const struct lab *lab;
	const struct lab_port *source;
	uint16_t lid;
	uint64_t guid;
	struct data_packet packet;
	struct probe_result *result;
	size_t receiver_capacity;
	/* Multicast only: the switch ports that copies have entered and not yet left. */
	const struct lab_port **entries;
	size_t entry_count, entry_capacity;
	uint8_t *visits; /* by port */
};

static void drop(struct walk *walk, const struct lab_port *port, enum probe_fate fate)
{
	if (walk->result->fate != PROBE_DELIVERED && fate != PROBE_LOOP)
		return;
	walk->result->fate = fate;
	walk->result->dropped_at = port->index;
}

static enum probe_fate offer(struct walk *walk, const struct lab_port *port)
{
	struct probe_result *result = walk->result;

	if ((!port->number || port->vport || port_is_virtualized(port)) && !port_carries_data(port))
		return PROBE_LINK_INACTIVE;
	if (datapath_match_pkey(port, walk->packet.pkey) < 0 ||
	    !vport_passes_port(port, walk->packet.pkey))
		return PROBE_PKEY_REFUSED;
	*ARRAY_PUSH(result->receivers, result->receiver_count, walk->receiver_capacity) =
		(struct probe_receiver){ port->index, 1 };
	return PROBE_DELIVERED;
}

/* To the host and to each function of a physical port, but not to the sender. */
static enum probe_fate offer_to_all(struct walk *walk, const struct lab_port *port)
{
	enum probe_fate fate =
		port == walk->source && port->virtualization ? PROBE_NO_ROUTE : offer(walk, port);

	for (unsigned int index = port_top_vport(port); index; index--) {
		const struct lab_port *function = port_vport(port, index);

		if (function && function != walk->source &&
		    offer(walk, function) == PROBE_DELIVERED)
			fate = PROBE_DELIVERED;
	}
	return fate;
}

static void receive(struct walk *walk, const struct lab_port *port)
{
	bool is_unicast = walk->lid < LID_MULTICAST_BASE;
	const struct lab_port *addressee =
		is_unicast ? port_addressee(port, walk->lid, walk->guid) : NULL;
	enum probe_fate fate = is_unicast ? PROBE_WRONG_PORT : offer_to_all(walk, port);

	if (addressee)
		fate = offer(walk, addressee);
	if (fate != PROBE_DELIVERED)
		drop(walk, addressee ? addressee : port, fate);
}

/* Returns the switch port that the packet enters next, or NULL if its journey ends. */
static const struct lab_port *leave(struct walk *walk, const struct lab_port *entry,
				    const struct lab_port *exit)
{
	if (!exit->number) {
		receive(walk, exit);
		return NULL;
	}

	enum probe_fate fate = datapath_transmit(exit, entry->number, &walk->packet);

	if (fate != PROBE_DELIVERED) {
		drop(walk, exit, fate);
		return NULL;
	}
	fate = datapath_receive(exit, entry->number, &walk->packet);
	if (fate != PROBE_DELIVERED)
		drop(walk, exit->cable, fate);
	else if (node_is_switch(exit->cable->node))
		return exit->cable;
	else
		receive(walk, exit->cable);
	return NULL;
}

static void follow_unicast(struct walk *walk, const struct lab_port *entry)
{
	for (unsigned int hop = 0; entry; hop++) {
		uint8_t number = switch_route(entry->node, walk->lid);

		if (number > entry->node->spec->port_count) {
			drop(walk, entry, PROBE_NO_ROUTE);
			return;
		}
		if (hop == DATAPATH_MAX_HOPS || (number && number == entry->number)) {
			drop(walk, entry, PROBE_LOOP);
			return;
		}
		entry = leave(walk, entry, &entry->node->ports[number]);
	}
}

static void enter(struct walk *walk, const struct lab_port *entry)
{
	if (!entry)
		return;
	if (walk->visits[entry->index] == LOOP_VISITS) {
		drop(walk, entry, PROBE_LOOP);
		return;
	}
	walk->visits[entry->index]++;
	*ARRAY_PUSH(walk->entries, walk->entry_count, walk->entry_capacity) = entry;
}

static void follow_multicast(struct walk *walk, const struct lab_port *first)
{
	walk->visits = xcalloc(walk->lab->topology->port_count, 1);
	/* An adapter copies the packet to its other functions by itself. */
	if (port_is_virtualized(port_physical(walk->source)))
		offer_to_all(walk, port_physical(walk->source));
	enter(walk, first);
	while (walk->entry_count) {
		const struct lab_port *entry = walk->entries[--walk->entry_count];
		const struct lab_node *node = entry->node;

		for (unsigned int number = 0; number <= node->spec->port_count; number++)
			if (number != entry->number && switch_copies_to(node, walk->lid, number))
				enter(walk, leave(walk, entry, &node->ports[number]));
	}
	if (first && !walk->result->receiver_count)
		drop(walk, first, PROBE_NO_ROUTE);
	free(walk->entries);
	free(walk->visits);
}

static int compare_receivers(const void *left, const void *right)
{
	const struct probe_receiver *a = left, *b = right;

	return COMPARE(a->port, b->port);
}

static void merge_copies(struct probe_result *result)
{
	size_t kept = 0;

	if (result->receiver_count < 2)
		return;
	qsort(result->receivers, result->receiver_count, sizeof(*result->receivers),
	      compare_receivers);
	for (size_t i = 1; i < result->receiver_count; i++) {
		if (result->receivers[i].port == result->receivers[kept].port)
			result->receivers[kept].copies++;
		else
			result->receivers[++kept] = result->receivers[i];
	}
	result->receiver_count = kept + 1;
}

void lab_probe(const struct lab *lab, const struct lab_probe *probe, struct probe_result *result)
{
	const struct lab_port *source = lab_port_at(lab, probe->source),
			      *port = port_physical(source);
	struct walk walk = {
		.lab = lab,
		.source = source,
		.lid = probe->lid,
		.guid = probe->guid,
		.packet = { probe->forged ? probe->pkey : datapath_own_pkey(source, probe->pkey),
			    probe->payload_bytes, probe->sl % SL_COUNT },
		.result = result,
	};

	*result = (struct probe_result){ .dropped_at = NO_INDEX };
	if (!walk.packet.pkey || !vport_passes_port(source, walk.packet.pkey))
		drop(&walk, source, PROBE_NOT_MEMBER);
	else if (!port_carries_data(source))
		drop(&walk, source, PROBE_LINK_INACTIVE);
	else if (port_takes_lid(port, probe->lid))
		receive(&walk, port);
	else if (probe->lid < LID_MULTICAST_BASE)
		follow_unicast(&walk, port->number ? leave(&walk, port, port) : port);
	else
		follow_multicast(&walk, port->number ? leave(&walk, port, port) : port);
	merge_copies(result);
}

void probe_result_free(struct probe_result *result)
{
	free(result->receivers);
	result->receivers = NULL;
	result->receiver_count = 0;
}

const char *probe_fate_text(enum probe_fate fate)
{
	static const char *const texts[] = {
		[PROBE_DELIVERED] = "delivered",
		[PROBE_NOT_MEMBER] = "the source is not in the partition",
		[PROBE_LINK_INACTIVE] = "the link is not active",
		[PROBE_NO_ROUTE] = "no route",
		[PROBE_LOOP] = "a forwarding loop",
		[PROBE_WRONG_PORT] = "the route ends at a port with another LID",
		[PROBE_VL_DROPPED] = "the SL maps to a VL that is not operational",
		[PROBE_TOO_LONG] = "longer than the MTU",
		[PROBE_FILTERED] = "filtered by partition enforcement",
		[PROBE_PKEY_REFUSED] = "the receiver refuses the P_Key",
	};

	return texts[fate];
}
