#include "routing/turns/tracer.h"

#include <string.h>

#include "base/alloc.h"

/* What has left a switch since the start. */
struct tracer_visit {
	uint32_t round;
	uint16_t vls[TRACER_CHOICES][SL_COUNT];
};

static const struct vl_plan one_vl = { .vls = 1, .sls_per_level = 1, .qos_levels = 1 };

static void read_classes(struct tracer *tracer, uint32_t at)
{
	const struct wiring *wiring = tracer->turns->wiring;
	const struct topology *topology = wiring->topology;
	const struct node *node = topology_switch(topology, at);

	for (unsigned int number = 0; number <= node->port_count; number++) {
		uint32_t port = node->first_port + number, peer = topology->ports[port].peer;
		uint8_t class =
			tracer->vl_plan->port_classes ? tracer->vl_plan->port_classes[port] : 0;
		bool has_end_port = peer != NO_INDEX && wiring_next(wiring, at, number) == NO_INDEX;

		tracer->classes[wiring_slot(wiring, at, number)] = class;
		if (!number || has_end_port)
			tracer->source_classes[at][FROM_ALL] |= (uint16_t)(1U << class);
		if (has_end_port && topology_is_host(topology, peer))
			tracer->source_classes[at][FROM_HOSTS] |= (uint16_t)(1U << class);
	}
}

struct tracer *tracer_create(const struct turns *turns, const struct tables *tables,
			     struct turn_visitor visitor)
{
	const struct wiring *wiring = turns->wiring;
	struct tracer *tracer = xmalloc(sizeof(*tracer));

	*tracer = (struct tracer){
		.turns = turns,
		.vl_plan = tables->vl_plan ? tables->vl_plan : &one_vl,
		.visitor = visitor,
		.tables = tables,
		.classes = xcalloc(wiring->slot_count, sizeof(*tracer->classes)),
		.source_classes = xcalloc(wiring->switch_count, sizeof(*tracer->source_classes)),
		.visits = xcalloc(wiring->switch_count, sizeof(*tracer->visits)),
	};
	for (uint32_t at = 0; at < wiring->switch_count; at++)
		read_classes(tracer, at);
	return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	free(tracer->classes);
	free(tracer->source_classes);
	free(tracer->visits);
	free(tracer);
}

void tracer_start(struct tracer *tracer, unsigned int lid)
{
	tracer->lid = lid;
	tracer->round++;
	tracer->choices[0] = tracer->tables->ports + lid;
	tracer->choices[1] = NULL;
	tracer->step = tracer->tables->stride;
}

void tracer_start_mixed(struct tracer *tracer, unsigned int lid, const uint8_t *one,
			const uint8_t *other)
{
	tracer_start(tracer, lid);
	tracer->choices[0] = one;
	tracer->choices[1] = other;
	tracer->step = 1;
}

static unsigned int vl_between(const struct tracer *tracer, unsigned int input_class,
			       uint32_t output_slot, unsigned int sl)
{
	return sl2vl_lookup(tracer->vl_plan->maps[input_class][tracer->classes[output_slot]], sl);
}

static bool is_first_to_leave(struct tracer *tracer, uint32_t at, int choice, unsigned int sl,
			      unsigned int vl)
{
	struct tracer_visit *visit = &tracer->visits[at];

	if (visit->round != tracer->round)
		*visit = (struct tracer_visit){ .round = tracer->round };
	if (visit->vls[choice][sl] >> vl & 1)
		return false;
	visit->vls[choice][sl] |= (uint16_t)(1U << vl);
	return true;
}

/* A packet is at a switch. It came by the lane from, or NO_INDEX if it starts there. */
static bool forward(struct tracer *tracer, uint32_t at, uint32_t from, unsigned int input_class,
		    unsigned int sl)
{
	const struct wiring *wiring = tracer->turns->wiring;

	for (int choice = 0; choice < TRACER_CHOICES && tracer->choices[choice]; choice++) {
		unsigned int port = tracer->choices[choice][at * tracer->step];

		if (!port || port >= wiring->width)
			continue;
		uint32_t slot = wiring_slot(wiring, at, port), next = wiring->neighbours[slot];
		unsigned int vl = vl_between(tracer, input_class, slot, sl);

		tracer->dropped |= vl == VL_DROP;
		if (vl == VL_DROP || next == NO_INDEX)
			continue;
		uint32_t lane = turns_lane(tracer->turns, slot, vl);

		if (from != NO_INDEX &&
		    !tracer->visitor.visit(tracer->visitor.context, (struct turn){ from, lane }))
			return false;
		if (is_first_to_leave(tracer, at, choice, sl, vl) &&
		    !forward(tracer, next, lane, tracer->classes[wiring->reverses[slot]], sl))
			return false;
	}
	return true;
}

bool tracer_send(struct tracer *tracer, uint32_t at, enum sources sources)
{
	const struct vl_plan *plan = tracer->vl_plan;
	size_t entry = (size_t)at * tracer->tables->stride + tracer->lid;
	unsigned int path_sl = plan->path_sls ? plan->path_sls[entry] : 0;

	for (unsigned int level = 0; level < MAX(plan->qos_levels, 1U); level++) {
		unsigned int sl = (path_sl + level * plan->sls_per_level) % SL_COUNT;

		for (unsigned int classes = tracer->source_classes[at][sources]; classes;
		     classes &= classes - 1)
			if (!forward(tracer, at, NO_INDEX, (unsigned int)__builtin_ctz(classes),
				     sl))
				return false;
	}
	return true;
}

bool tracer_send_through(struct tracer *tracer, uint32_t at)
{
	const struct wiring *wiring = tracer->turns->wiring;

	tracer->dropped = false;
	if (!tracer_send(tracer, at, FROM_ALL) || tracer->dropped)
		return false;
	WIRING_FOR_EACH_CABLE(slot, wiring, at)
		if (wiring_sends_by(wiring, tracer->tables, slot, tracer->lid) &&
		    !tracer_send_through(tracer, wiring->neighbours[slot]))
			return false;
	return true;
}

/* A bit for each VL on which packets from a branch's other ports leave by one of them. */
static unsigned int flooded_vls(const struct tracer *tracer, const struct multicast_branch *branch,
				unsigned int port, unsigned int sl)
{
	uint32_t first = wiring_slot(tracer->turns->wiring, branch->switch_index, 0);
	/* Port 0 stands in for the end ports, which may send to a group from outside it. */
	unsigned int vls = 1U << vl_between(tracer, tracer->classes[first], first + port, sl);

	if (tracer->vl_plan->port_classes)
		BRANCH_FOR_EACH_PORT(input, branch)
			if (input != port)
				vls |= 1U << vl_between(tracer, tracer->classes[first + input],
							first + port, sl);
	return vls & ~(1U << VL_DROP);
}

static bool flood_on_sl(struct tracer *tracer, const struct multicast_branch *branch,
			unsigned int port, const struct multicast_branch *far_branch,
			unsigned int sl)
{
	const struct wiring *wiring = tracer->turns->wiring;
	uint32_t slot = wiring_slot(wiring, branch->switch_index, port);
	uint32_t input = wiring->reverses[slot];
	unsigned int vls = flooded_vls(tracer, branch, port, sl);

	BRANCH_FOR_EACH_PORT(then, far_branch) {
		uint32_t output = wiring_slot(wiring, far_branch->switch_index, then);

		if (output == input ||
		    wiring_next(wiring, far_branch->switch_index, then) == NO_INDEX)
			continue;
		unsigned int next_vl = vl_between(tracer, tracer->classes[input], output, sl);

		for (unsigned int rest = next_vl == VL_DROP ? 0 : vls; rest; rest &= rest - 1) {
			struct turn turn = {
				turns_lane(tracer->turns, slot, (unsigned int)__builtin_ctz(rest)),
				turns_lane(tracer->turns, output, next_vl),
			};

			if (!tracer->visitor.visit(tracer->visitor.context, turn))
				return false;
		}
	}
	return true;
}

bool tracer_flood(struct tracer *tracer, const struct multicast_branch *branch, unsigned int port,
		  const struct multicast_branch *far_branch)
{
	for (unsigned int level = 0; level < tracer->vl_plan->qos_levels; level++)
		if (!flood_on_sl(tracer, branch, port, far_branch,
				 level * tracer->vl_plan->sls_per_level))
			return false;
	return true;
}
