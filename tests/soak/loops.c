#include "tests/soak/loops.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "tests/support/lab_access.h"
#include "tests/support/lanes.h"

/* Sets of ports are masks, with a bit for each port number. */
struct held_tables {
	uint8_t lft[LOOPS_LIDS];
	uint32_t mft[LOOPS_MLIDS];
	uint16_t lft_top, mft_top; /* the latter is the last MLID that has a port, or 0 */
};

enum visit { UNSEEN, ON_PATH, CLEARED };

struct channel {
	uint32_t entry;	    /* the port at which it arrives; NO_INDEX if it carries no data */
	uint32_t waits_for; /* ports of that switch */
	enum visit visit;
};

struct loops {
	const struct lab *lab;
	const struct topology *topology;
	bool has_one_vl;
	struct held_tables *tables; /* by node */
	struct channel *channels;   /* by port */
	uint32_t *open;		    /* the channels that carry data */
	uint32_t open_count;
	uint32_t closing; /* while a loop is being named: the channel at which it closed */
};

struct loops *loops_create(const struct lab *lab, bool has_one_vl)
{
	const struct topology *topology = lab_topology(lab);
	struct loops *loops = xmalloc(sizeof(*loops));

	*loops = (struct loops){
		.lab = lab,
		.topology = topology,
		.has_one_vl = has_one_vl,
		.tables = xcalloc(topology->node_count, sizeof(*loops->tables)),
		.channels = xcalloc(topology->port_count, sizeof(*loops->channels)),
		.open = xcalloc(topology->port_count, sizeof(*loops->open)),
	};
	return loops;
}

void loops_destroy(struct loops *loops)
{
	free(loops->tables);
	free(loops->channels);
	free(loops->open);
	free(loops);
}

static bool refresh_tables(struct loops *loops, uint32_t node)
{
	struct held_tables now;
	unsigned int port_count = loops->topology->nodes[node].port_count;

	assert(port_count < 32);
	memset(&now, 0, sizeof(now));
	now.lft_top = MIN(lab_switch_info(loops->lab, node)->lft_top, LOOPS_LIDS - 1);
	for (unsigned int lid = 1; lid <= now.lft_top; lid++)
		now.lft[lid] = lab_lft(loops->lab, node, lid);
	for (unsigned int i = 0; i < LOOPS_MLIDS; i++) {
		for (unsigned int number = 1; number <= port_count; number++)
			if (lab_mft(loops->lab, node, LID_MULTICAST_BASE + i, number))
				now.mft[i] |= 1U << number;
		if (now.mft[i])
			now.mft_top = (uint16_t)(LID_MULTICAST_BASE + i);
	}

	struct held_tables *held = &loops->tables[node];
	bool changed = memcmp(now.lft, held->lft, sizeof(now.lft)) != 0 ||
		       memcmp(now.mft, held->mft, sizeof(now.mft)) != 0;

	*held = now;
	return changed;
}

static uint32_t entry_of(const struct loops *loops, uint32_t port)
{
	uint32_t peer = lab_peer(loops->lab, port);

	if (peer == NO_INDEX || topology_node_of(loops->topology, port)->type != NODE_SWITCH ||
	    topology_node_of(loops->topology, peer)->type != NODE_SWITCH)
		return NO_INDEX;
	return link_carries_data(loops->lab, port) ? peer : NO_INDEX;
}

bool loops_refresh(struct loops *loops, uint32_t node)
{
	bool changed =
		loops->topology->nodes[node].type == NODE_SWITCH && refresh_tables(loops, node);

	loops->open_count = 0;
	for (uint32_t port = 0; port < loops->topology->port_count; port++) {
		uint32_t entry = entry_of(loops, port);

		changed |= loops->channels[port].entry != entry;
		loops->channels[port].entry = entry;
		if (entry != NO_INDEX)
			loops->open[loops->open_count++] = port;
	}
	return changed;
}

void loops_refresh_all(struct loops *loops)
{
	for (uint32_t i = 1; i < loops->topology->switch_count; i++)
		refresh_tables(loops, loops->topology->switches[i]);
	loops_refresh(loops, loops->topology->switches[0]);
}

void loops_leave_out(struct loops *loops, uint32_t port)
{
	uint32_t kept = 0;

	loops->channels[port].entry = NO_INDEX;
	for (uint32_t i = 0; i < loops->open_count; i++)
		if (loops->open[i] != port)
			loops->open[kept++] = loops->open[i];
	loops->open_count = kept;
}

uint8_t loops_route(const struct loops *loops, uint32_t node, unsigned int lid)
{
	return lid <= loops->tables[node].lft_top ? loops->tables[node].lft[lid] : NO_ROUTE;
}

uint32_t loops_branch(const struct loops *loops, uint32_t node, unsigned int mlid_offset)
{
	return loops->tables[node].mft[mlid_offset];
}

/* On the way back from a loop, appends its channels to the text, last first. */
static bool leads_to_loop(struct loops *loops, uint32_t port, struct error *loop)
{
	struct channel *channel = &loops->channels[port];

	if (channel->entry == NO_INDEX || channel->visit == CLEARED)
		return false;
	if (channel->visit == ON_PATH) {
		loops->closing = port;
		return true;
	}
	channel->visit = ON_PATH;

	uint32_t first = topology_node_of(loops->topology, channel->entry)->first_port;

	for (uint32_t rest = channel->waits_for; rest; rest &= rest - 1) {
		if (!leads_to_loop(loops, first + (uint32_t)__builtin_ctz(rest), loop))
			continue;
		if (loops->closing != NO_INDEX)
			error_set(loop, -1, "%s < %s", loop->text,
				  topology_label(loops->topology, port).text);
		if (loops->closing == port)
			loops->closing = NO_INDEX;
		return true;
	}
	channel->visit = CLEARED;
	return false;
}

static uint32_t exits(const struct loops *loops, uint32_t port, unsigned int lid)
{
	const struct held_tables *tables = &loops->tables[loops->topology->ports[port].node];

	if (lid >= LID_MULTICAST_BASE)
		return tables->mft[lid - LID_MULTICAST_BASE];
	return tables->lft[lid] == NO_ROUTE ? 0 : 1U << tables->lft[lid];
}

void loops_print_waits(const struct loops *loops, FILE *stream)
{
	const struct topology *topology = loops->topology;

	for (uint32_t i = 0; i < loops->open_count; i++) {
		uint32_t port = loops->open[i], entry = loops->channels[port].entry;

		if (loops->channels[port].visit != ON_PATH)
			continue;
		fprintf(stream, "%s port %u leads to %s port %u; LIDs and their next ports:",
			topology_node_of(topology, port)->description, topology->ports[port].number,
			topology_node_of(topology, entry)->description,
			topology->ports[entry].number);
		for (unsigned int lid = 1; lid < LOOPS_LIDS; lid++)
			if (exits(loops, port, lid) >> topology->ports[port].number & 1)
				fprintf(stream, " %u>%u", lid,
					loops->tables[topology->ports[entry].node].lft[lid]);
		for (unsigned int mlid = LID_MULTICAST_BASE;
		     mlid < LID_MULTICAST_BASE + LOOPS_MLIDS; mlid++)
			if (exits(loops, port, mlid) >> topology->ports[port].number & 1)
				fprintf(stream, " %x>%#x", mlid, exits(loops, entry, mlid));
		fputc('\n', stream);
	}
}

static void forget_waits(struct loops *loops)
{
	for (uint32_t i = 0; i < loops->open_count; i++)
		loops->channels[loops->open[i]].waits_for = 0;
}

/* Those of the packets to a range of LIDs, which are all unicast or all multicast. */
static void add_waits(struct loops *loops, unsigned int first_lid, unsigned int last_lid)
{
	const struct port *ports = loops->topology->ports;

	for (uint32_t i = 0; i < loops->open_count; i++) {
		uint32_t port = loops->open[i], waits_for = 0;
		struct channel *channel = &loops->channels[port];

		for (unsigned int lid = first_lid; lid <= last_lid; lid++)
			if (exits(loops, port, lid) >> ports[port].number & 1)
				waits_for |= exits(loops, channel->entry, lid);
		if (first_lid >= LID_MULTICAST_BASE)
			waits_for &= ~(1U << ports[channel->entry].number);
		channel->waits_for |= waits_for;
	}
}

static bool waits_have_loop(struct loops *loops, struct error *loop)
{
	loop->text[0] = '\0';
	for (uint32_t i = 0; i < loops->open_count; i++)
		loops->channels[loops->open[i]].visit = UNSEEN;
	for (uint32_t i = 0; i < loops->open_count; i++)
		if (leads_to_loop(loops, loops->open[i], loop))
			return true;
	return false;
}

static bool has_loop(struct loops *loops, unsigned int first_lid, unsigned int last_lid,
		     struct error *loop)
{
	forget_waits(loops);
	add_waits(loops, first_lid, last_lid);
	return waits_have_loop(loops, loop);
}

static bool has_mixed_loop(struct loops *loops, unsigned int top, unsigned int mlid_top,
			   struct error *loop)
{
	forget_waits(loops);
	add_waits(loops, 1, top);
	add_waits(loops, LID_MULTICAST_BASE, mlid_top);
	return waits_have_loop(loops, loop);
}

/* Any loop is also one among all packets together, so in most cases one search is enough. */
enum loop_kind loops_find(struct loops *loops, struct error *loop)
{
	unsigned int top = 0, mlid_top = 0;

	for (uint32_t i = 0; i < loops->topology->switch_count; i++) {
		const struct held_tables *tables = &loops->tables[loops->topology->switches[i]];

		top = MAX(top, tables->lft_top);
		mlid_top = MAX(mlid_top, tables->mft_top);
	}
	if (!has_mixed_loop(loops, top, mlid_top, loop))
		return LOOP_NONE;
	for (unsigned int mlid = LID_MULTICAST_BASE; mlid <= mlid_top; mlid++)
		if (has_loop(loops, mlid, mlid, loop))
			return error_set(loop, LOOP_PLAIN, "a multicast loop of %#x%s", mlid,
					 loop->text);

	bool routes_have_loop = has_loop(loops, 1, top, loop);

	for (unsigned int lid = 1; routes_have_loop && lid <= top; lid++)
		if (has_loop(loops, lid, lid, loop))
			return error_set(loop, LOOP_PLAIN, "a forwarding loop of LID %u%s", lid,
					 loop->text);
	if (!loops->has_one_vl)
		return LOOP_NONE;
	if (routes_have_loop && has_loop(loops, 1, top, loop))
		return error_set(loop, LOOP_PLAIN, "a credit loop%s", loop->text);
	has_mixed_loop(loops, top, mlid_top, loop);
	return error_set(loop, LOOP_WITH_TREES, "a credit loop with multicast trees%s", loop->text);
}
