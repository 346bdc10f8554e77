/*
 * A packet's VL on a cable depends on its SL and on the ports by which it entered and leaves the
 * switch. So for each LID, one pass carries sets of SLs along all routes, and notes which SLs take
 * which turn after which class of input port. Only at the end are those notes turned into VLs.
 */
#include "routing/verify/packets.h"

#include <string.h>

#include "base/alloc.h"
#include "fabric/table_column.h"

/* A set of SLs has 16 bits for all traffic, and above them 16 for that between hosts. */
enum traffic { ALL_TRAFFIC, HOST_TRAFFIC, TRAFFIC_KINDS };
#define SLS_OF(traffic, sls) ((uint32_t)(sls) << SL_COUNT * (traffic))
#define SLS_OF_BOTH(sls) (SLS_OF(ALL_TRAFFIC, sls) | SLS_OF(HOST_TRAFFIC, sls))

enum {
	CLASS_COUNT = 16,
	/* Port 0 gets this class as an output, since no map applies to it. */
	CLASS_OWN_PORT = CLASS_COUNT,
};

/* A switch's port as an output. They are indexed like the layout's next_switches. */
struct output {
	uint8_t class, far_class;
	uint32_t starting_sls; /* those that can start at the switch and leave here */
};

/* What a switch does with the packets for the LID in hand. */
struct step {
	uint32_t output;
	uint32_t sls; /* that leave by the output */
	size_t turn;  /* where the notes start for this output and the next switch's */
};

struct follower {
	const struct layout *layout;
	const struct tables *tables;
	struct findings *findings;
	struct table_column *column;
	struct output *outputs;
	uint16_t (*source_classes)[TRAFFIC_KINDS]; /* by switch: a bit for each class of end port */
	uint32_t kept_sls[CLASS_COUNT][CLASS_COUNT + 1]; /* by classes: those that no map drops */
	bool may_drop, some_lack_hosts;
	uint32_t level_sls[SL_COUNT]; /* by path SL: that SL at each QoS level */
	/*
	 * For each turn, a set of SLs for each class of input port. One more set, the last, is for
	 * packets that start at the switch.
	 */
	uint32_t *notes, class_count;
	struct step *steps;   /* by switch */
	uint32_t *lost_sls;   /* by switch: those that a map further on drops */
	uint8_t *sls;	      /* by switch, for the LID in hand */
	bool noted_for_hosts; /* the last LID that was noted is a host's */
};

struct findings findings_create(const struct layout *layout, const struct tables *tables)
{
	return (struct findings){ .of_hosts = waits_create(layout, tables->vl_plan),
				  .of_all = waits_create(layout, tables->vl_plan),
				  .vls_used = 1 };
}

void packet_findings_clear(struct findings *findings)
{
	waits_clear(&findings->of_hosts);
	waits_clear(&findings->of_all);
}

/* The example is a route between hosts if there is one, and then that with the lowest LID. */
static void add_counts(struct verdict *total, const struct verdict *more)
{
	int order = COMPARE(!more->unreachable_host_pairs, !total->unreachable_host_pairs);

	if (more->missing_routes && (!total->missing_routes || order < 0 ||
				     (!order && more->missing_lid < total->missing_lid))) {
		total->missing_switch = more->missing_switch;
		total->missing_lid = more->missing_lid;
	}
	total->unreachable_host_pairs += more->unreachable_host_pairs;
	total->unreachable_management += more->unreachable_management;
	total->missing_routes += more->missing_routes;
	total->looping_routes += more->looping_routes;
}

void findings_include(struct findings *total, const struct findings *more)
{
	waits_include(&total->of_hosts, &more->of_hosts);
	waits_include(&total->of_all, &more->of_all);
	add_counts(&total->counts, &more->counts);
	total->vls_used |= more->vls_used;
}

static void read_outputs(struct follower *follower, uint32_t at)
{
	const struct layout *layout = follower->layout;
	const struct layout_switch *own = &layout->switches[at];
	struct output *outputs = &follower->outputs[(size_t)at * layout->width];

	for (unsigned int number = 0; number <= own->port_count; number++) {
		uint32_t peer = layout->topology->ports[own->first_port + number].peer;
		unsigned int class = layout_class(follower->tables, own->first_port + number);

		follower->class_count = MAX(follower->class_count, class + 1);
		outputs[number].class = (uint8_t)(number ? class : CLASS_OWN_PORT);
		if (layout_next(layout, at, number) != NO_INDEX) {
			outputs[number].far_class = (uint8_t)layout_class(follower->tables, peer);
		} else if (!number || peer != NO_INDEX) {
			follower->source_classes[at][ALL_TRAFFIC] |= (uint16_t)(1U << class);
			if (number && topology_is_host(layout->topology, peer))
				follower->source_classes[at][HOST_TRAFFIC] |=
					(uint16_t)(1U << class);
		}
	}
	follower->some_lack_hosts |= !follower->source_classes[at][HOST_TRAFFIC];
}

#define FOR_EACH_BIT(bit, bits)                              \
	for (unsigned int bit = 0; (bits) >> (bit); (bit)++) \
		if (!((bits) >> (bit)&1)) {                  \
		} else

static void find_starting_sls(struct follower *follower, uint32_t at)
{
	struct output *outputs = &follower->outputs[(size_t)at * follower->layout->width];

	for (enum traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++)
		FOR_EACH_BIT(class, follower->source_classes[at][traffic])
	for (unsigned int number = 0; number < follower->layout->width; number++)
		outputs[number].starting_sls |= follower->kept_sls[class][outputs[number].class] &
						SLS_OF(traffic, UINT16_MAX);
}

static void read_plan(struct follower *follower)
{
	const struct vl_plan *plan = follower->tables->vl_plan;

	memset(follower->kept_sls, 0xff, sizeof(follower->kept_sls));
	follower->level_sls[0] = SLS_OF_BOTH(1);
	for (unsigned int sl = 0; plan && sl < SL_COUNT; sl++) {
		for (unsigned int level = 0; level < MAX(plan->qos_levels, 1U); level++)
			follower->level_sls[sl] |=
				SLS_OF_BOTH(1U << (sl + level * plan->sls_per_level) % SL_COUNT);
		for (unsigned int input = 0; input < follower->class_count; input++) {
			for (unsigned int output = 0; output < follower->class_count; output++) {
				if (sl2vl_lookup(plan->maps[input][output], sl) != VL_DROP)
					continue;
				follower->kept_sls[input][output] &= ~SLS_OF_BOTH(1U << sl);
				follower->may_drop = true;
			}
		}
	}
}

static void count_missing(struct follower *follower, uint32_t at, unsigned int lid, bool goes_round)
{
	const struct layout_lid *target = &follower->layout->lids[lid];
	uint32_t hosts = follower->layout->switches[at].hosts - (at == target->switch_index);
	uint32_t senders = target->is_host ? hosts : 0;

	add_counts(&follower->findings->counts, &(struct verdict){
							.unreachable_host_pairs = senders,
							.unreachable_management = !senders,
							.missing_routes = 1,
							.looping_routes = goes_round,
							.missing_switch = at,
							.missing_lid = (uint16_t)lid,
						});
}

static uint32_t own_sls(const struct follower *follower, uint32_t at)
{
	return follower->level_sls[follower->sls[at] % SL_COUNT];
}

/* Fills the steps, and notes the packets that start at each switch. */
static void start_packets(struct follower *follower, bool is_host)
{
	const struct table_column *column = follower->column;
	uint32_t width = follower->layout->width, class_count = follower->class_count;
	uint32_t wanted = is_host ? UINT32_MAX : SLS_OF(ALL_TRAFFIC, UINT16_MAX);
	uint32_t count = column->hops.switch_count, *notes = follower->notes + class_count;
	struct step *steps = follower->steps;

	for (uint32_t at = 0; at < count; at++) {
		if (!column->all_arrive && column->fates[at] != ROUTE_ARRIVES) {
			steps[at] = (struct step){ 0 };
			continue;
		}
		uint32_t output = at * width + column->ports[at];
		uint32_t then = at == column->target ? 0 : column->ports[column->hops.next[at]];

		steps[at] = (struct step){
			.output = output,
			.turn = ((size_t)output * width + then) * (class_count + 1),
			.sls = own_sls(follower, at) & follower->outputs[output].starting_sls &
			       wanted,
		};
	}
	for (uint32_t at = 0; at < count; at++)
		notes[steps[at].turn] |= steps[at].sls;
}

static void forward_packets(struct follower *follower)
{
	const struct next_hops *hops = &follower->column->hops;
	const struct output *outputs = follower->outputs;
	struct step *steps = follower->steps;
	uint32_t *notes = follower->notes;

	for (uint32_t i = 0, count = hops->count; i + 1 < count; i++) {
		const struct step *step = &steps[hops->order[i]];
		struct step *next = &steps[hops->next[hops->order[i]]];
		unsigned int input = outputs[step->output].far_class;
		uint32_t sls = step->sls;

		if (follower->may_drop)
			sls &= follower->kept_sls[input][outputs[next->output].class];
		next->sls |= sls;
		notes[next->turn + input] |= sls;
	}
}

/* From the target outward, so that what the next hop loses is known. */
static void find_lost_sls(struct follower *follower)
{
	const struct next_hops *hops = &follower->column->hops;

	follower->lost_sls[follower->column->target] = 0;
	for (uint32_t i = hops->count; i-- > 1;) {
		uint32_t at = hops->order[i - 1], next = hops->next[at];
		unsigned int input = follower->outputs[follower->steps[at].output].far_class;
		unsigned int output = follower->outputs[follower->steps[next].output].class;

		follower->lost_sls[at] =
			follower->lost_sls[next] | ~follower->kept_sls[input][output];
	}
}

static bool has_dropped_packets(const struct follower *follower, uint32_t at)
{
	unsigned int output = follower->outputs[follower->steps[at].output].class;
	uint32_t lost = follower->lost_sls[at];

	FOR_EACH_BIT(class, follower->source_classes[at][ALL_TRAFFIC])
	lost |= ~follower->kept_sls[class][output];
	return own_sls(follower, at) & lost;
}

static void count_missing_routes(struct follower *follower, unsigned int lid)
{
	const struct table_column *column = follower->column;

	if (follower->may_drop)
		find_lost_sls(follower);
	for (uint32_t at = 0; at < follower->layout->switch_count; at++) {
		enum route_fate fate = column->all_arrive ? ROUTE_ARRIVES : column->fates[at];

		if (fate == ROUTE_ARRIVES ?
			    follower->may_drop && has_dropped_packets(follower, at) :
			    layout_must_reach(follower->layout, at, lid))
			count_missing(follower, at, lid, fate == ROUTE_GOES_ROUND);
	}
}

static void follow_lid(struct follower *follower, unsigned int lid)
{
	struct table_column *column = follower->column;
	const uint8_t *sls = table_column_read_sls(column, lid);
	uint32_t switch_count = follower->layout->switch_count;
	bool is_host = follower->layout->lids[lid].is_host;

	table_column_read(column, lid);
	if (column->repeats && !follower->may_drop && (follower->noted_for_hosts || !is_host) &&
	    (!sls || !memcmp(sls, follower->sls, switch_count)))
		return;
	if (sls)
		memcpy(follower->sls, sls, switch_count);
	follower->noted_for_hosts = is_host;
	start_packets(follower, is_host);
	/* With one SL, packets that pass a switch take the same turns as those that start there. */
	if (follower->tables->vl_plan || (is_host && follower->some_lack_hosts))
		forward_packets(follower);
	if (follower->may_drop || !column->all_arrive)
		count_missing_routes(follower, lid);
}

/* Two cables in a row, each by switch and port number. The second may lead to an end port. */
struct turn_ports {
	uint32_t at, next;
	unsigned int port, then;
};

static void add_waits(struct follower *follower, const struct turn_ports *turn,
		      enum traffic traffic, unsigned int input_class, uint32_t sls)
{
	const struct layout *layout = follower->layout;
	struct findings *findings = follower->findings;
	struct waits *waits = traffic == HOST_TRAFFIC ? &findings->of_hosts : &findings->of_all;
	unsigned int far_class = follower->outputs[turn->at * layout->width + turn->port].far_class;

	FOR_EACH_BIT(sl, sls >> SL_COUNT * traffic & UINT16_MAX)
	{
		unsigned int vl = layout_vl(follower->tables, input_class,
					    layout->switches[turn->at].first_port + turn->port, sl);
		unsigned int next_vl =
			layout_vl(follower->tables, far_class,
				  layout->switches[turn->next].first_port + turn->then, sl);

		if (vl == VL_DROP)
			continue;
		findings->vls_used |= 1U << vl;
		if (next_vl != VL_DROP && layout_next(layout, turn->next, turn->then) != NO_INDEX)
			waits_add(waits, waits_channel(waits, turn->at, turn->port, vl), turn->then,
				  next_vl);
	}
}

static void read_notes(struct follower *follower, const struct turn_ports *turn)
{
	size_t width = follower->layout->width, class_count = follower->class_count;
	const uint32_t *notes =
		follower->notes +
		((turn->at * width + turn->port) * width + turn->then) * (class_count + 1);

	for (enum traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++) {
		for (unsigned int class = 0; class < class_count; class ++) {
			uint32_t sls = notes[class];

			if (follower->source_classes[turn->at][traffic] >> class & 1)
				sls |= notes[class_count];
			if (sls)
				add_waits(follower, turn, traffic, class, sls);
		}
	}
}

static void read_all_notes(struct follower *follower)
{
	const struct layout *layout = follower->layout;
	struct turn_ports turn;

	for (turn.at = 0; turn.at < layout->switch_count; turn.at++) {
		for (turn.port = 1; turn.port < layout->width; turn.port++) {
			turn.next = layout_next(layout, turn.at, turn.port);
			for (turn.then = 0; turn.next != NO_INDEX && turn.then < layout->width;
			     turn.then++)
				read_notes(follower, &turn);
		}
	}
}

void packets_follow(struct findings *findings, const struct tables *tables, unsigned int first_lid,
		    unsigned int end_lid)
{
	const struct layout *layout = findings->of_hosts.layout;
	size_t count = layout->switch_count, width = layout->width;
	struct follower follower = {
		.layout = layout,
		.tables = tables,
		.findings = findings,
		.column = table_column_create(tables, ALL_SWITCHES),
		.outputs = xcalloc(count * width, sizeof(*follower.outputs)),
		.source_classes = xcalloc(count, sizeof(*follower.source_classes)),
		.steps = xcalloc(count, sizeof(*follower.steps)),
		.lost_sls = xcalloc(count, sizeof(*follower.lost_sls)),
		.sls = xcalloc(count, sizeof(*follower.sls)),
	};

	for (uint32_t at = 0; at < count; at++)
		read_outputs(&follower, at);
	read_plan(&follower);
	for (uint32_t at = 0; at < count; at++)
		find_starting_sls(&follower, at);
	follower.notes = xcalloc(count * width * width * (follower.class_count + 1),
				 sizeof(*follower.notes));
	for (unsigned int lid = first_lid; lid < end_lid; lid++)
		if (layout->lids[lid].switch_index != NO_INDEX)
			follow_lid(&follower, lid);
	read_all_notes(&follower);
	table_column_destroy(follower.column);
	free(follower.outputs);
	free(follower.source_classes);
	free(follower.notes);
	free(follower.steps);
	free(follower.lost_sls);
	free(follower.sls);
}
