#include "traffic/switch.h"

#include "base/alloc.h"
#include "traffic/link.h"
#include "traffic/matching.h"
#include "traffic/workload.h"

/* Keeps a rare case from costing the common one its registers. */
#define OUT_OF_LINE __attribute__((noinline))

/* False if other copies of a multicast packet still hold the room. */
static bool free_room(struct traffic *traffic, const struct buffer_hold *hold)
{
	if (hold->original) {
		if (--hold->original->copies)
			return false;
		packet_end(&traffic->pool, hold->original);
	}
	link_return_credits(traffic, hold->lane, hold->blocks, traffic->now_ps);
	return true;
}

/* Frees a packet's room. With FIFO queues, the next packet in that buffer may then go. */
static void vacate(struct traffic *traffic, const struct buffer_hold *hold)
{
	struct lane *buffer = hold->lane;

	if (!free_room(traffic, hold) || traffic->setup.queues != QUEUES_FIFO)
		return;
	if (buffer->fifo.first)
		network_schedule(traffic, traffic->now_ps, EVENT_FIRST_IN_FIFO,
				 packet_queue_pop(&buffer->fifo));
	else
		buffer->fifo_is_blocked = false;
}

OUT_OF_LINE void switch_drop(struct traffic *traffic, struct packet *packet, struct lane *lane,
			     enum drop_reason reason)
{
	struct buffer_hold hold = switch_take_hold(packet);

	link_drop(traffic, packet, lane, reason);
	vacate(traffic, &hold);
}

static inline struct link *unicast_output(const struct traffic *traffic,
					  const struct packet *packet)
{
	return switch_output(traffic, packet->switch_index, packet->dlid);
}

static inline void queue_at(struct traffic *traffic, struct link *output, struct packet *packet)
{
	struct lane *lane = link_lane_for(output, packet->input, packet->sl);

	if (lane)
		link_enqueue(traffic, lane, packet);
	else
		switch_drop(traffic, packet, packet->came_by, DROP_NO_VL);
}

static OUT_OF_LINE void replicate(struct traffic *traffic, struct packet *original)
{
	const struct switch_state *state = &traffic->switches[original->switch_index];
	const bool *on_tree = traffic->workloads[original->class_index].multicast_ports;
	struct buffer_hold hold = { original->came_by, original, packet_blocks(original) };

	/* This function holds the room too, since a copy may be dropped at once. */
	original->copies = 1;
	for (unsigned int number = 1; number <= state->port_count; number++) {
		struct link *output = &state->outputs[number];

		if (number == original->input || !output->lane_count || !on_tree[output->port])
			continue;
		struct packet *copy = packet_make(&traffic->pool, original);

		copy->is_copy = true;
		copy->original = original;
		original->copies++;
		queue_at(traffic, output, copy);
	}
	vacate(traffic, &hold);
}

/* False if the unicast packet has to be queued. */
static inline bool book(struct traffic *traffic, struct packet *packet)
{
	struct lane *lane = switch_first_lane(traffic, packet), *buffer = packet->came_by;

	if (!switch_can_book(traffic, lane, packet))
		return false;
	lane->booked_inputs = switch_waiting_inputs(traffic, lane) | switch_input_bit(packet);
	link_book(traffic, lane, packet);
	link_return_credits(traffic, buffer, packet_blocks(packet), lane->sent_ps);
	return true;
}

static OUT_OF_LINE void queue_unicast(struct traffic *traffic, struct packet *packet)
{
	/* Where most packets are booked, neither the queue nor the link has been prefetched. */
	__builtin_prefetch(&switch_first_lane(traffic, packet)->waiting);
	struct link *output = unicast_output(traffic, packet);

	if (output)
		queue_at(traffic, output, packet);
	else
		switch_drop(traffic, packet, packet->came_by, DROP_NO_ROUTE);
}

static inline void forward(struct traffic *traffic, struct packet *packet)
{
	if (++packet->hops > ROUTE_MAX_HOPS)
		switch_drop(traffic, packet, packet->came_by, DROP_NO_ROUTE);
	else if (packet->dlid >= LID_MULTICAST_BASE)
		replicate(traffic, packet);
	else if (!book(traffic, packet))
		queue_unicast(traffic, packet);
}

void switch_on_first_in_fifo(struct traffic *traffic, struct packet *packet)
{
	forward(traffic, packet);
}

void switch_on_can_cut_through(struct traffic *traffic, struct packet *packet)
{
	struct lane *buffer = packet->came_by;

	if (traffic->setup.queues == QUEUES_FIFO) {
		if (buffer->fifo_is_blocked) {
			packet_queue_push(&buffer->fifo, packet);
			return;
		}
		buffer->fifo_is_blocked = true;
	}
	forward(traffic, packet);
}

/* A faster output must start late, or it would run out of bytes before the tail is in. */
static uint64_t head_start_ps(const struct traffic *traffic, const struct packet *packet)
{
	double input_pace = packet->came_by->ps_per_byte;
	double output_pace = traffic->fastest_ps_per_byte;

	if (input_pace > output_pace && packet->dlid < LID_MULTICAST_BASE) {
		const struct link *output = unicast_output(traffic, packet);

		output_pace = output ? output->ps_per_byte : input_pace;
	}
	if (input_pace <= output_pace)
		return 0;
	return physical_transfer_ps(input_pace, packet->wire_bytes) -
	       physical_transfer_ps(output_pace, packet->wire_bytes);
}

/* For a run with losses or with links of several rates. False if the packet may go on at once. */
static OUT_OF_LINE bool lose_or_delay(struct traffic *traffic, struct packet *packet)
{
	if (link_draw_loss(traffic)) {
		struct buffer_hold hold = switch_take_hold(packet);

		free_room(traffic, &hold);
		link_drop(traffic, packet, hold.lane, DROP_LOSS);
		return true;
	}
	uint64_t wait_ps = traffic->has_mixed_rates ? head_start_ps(traffic, packet) : 0;

	if (wait_ps)
		network_schedule(traffic, traffic->now_ps + wait_ps, EVENT_CAN_CUT_THROUGH, packet);
	return wait_ps;
}

__attribute__((flatten)) void switch_on_head(struct traffic *traffic, struct packet *packet)
{
	if ((traffic->setup.loss > 0 || traffic->has_mixed_rates) && lose_or_delay(traffic, packet))
		return;
	switch_on_can_cut_through(traffic, packet);
}

void switch_on_sent(struct traffic *traffic, const struct buffer_hold *hold)
{
	if (traffic->setup.queues == QUEUES_MATCHED)
		hold->lane->link->is_crossing = false;
	vacate(traffic, hold);
}

void switch_request_match(struct traffic *traffic, const struct link *output)
{
	uint32_t index = topology_node_of(traffic->topology, output->port)->switch_index;
	struct switch_state *state = &traffic->switches[index];

	/* As an event, it follows everything else that happens at this instant. */
	if (!state->match_is_due)
		network_schedule(traffic, traffic->now_ps, EVENT_MATCH, state);
	state->match_is_due = true;
}

/* Adds, for each free input, how many of its packets wait for output. False if none could go. */
static bool weigh_inputs(const struct link *output, uint32_t *weights)
{
	bool has_any = false;

	for (unsigned int vl = 0; vl < output->lane_count; vl++) {
		const struct lane *lane = &output->lanes[vl];

		for (const struct packet *first = lane->waiting.first; first; first = first->next) {
			if (first->came_by->link->is_crossing ||
			    packet_blocks(first) > lane->credits)
				continue;
			for (const struct packet *packet = first; packet; packet = packet->behind)
				weights[first->input]++;
			has_any = true;
		}
	}
	return has_any;
}

void switch_on_match(struct traffic *traffic, struct switch_state *state)
{
	unsigned int inputs = state->port_count + 1U, rows = 0;
	uint32_t *weights = xcalloc((size_t)inputs * inputs, sizeof(*weights));
	struct link *outputs[MATCHING_MAX_SIZE];
	unsigned int chosen[MATCHING_MAX_SIZE];

	state->match_is_due = false;
	for (unsigned int number = 1; number <= state->port_count; number++) {
		outputs[rows] = &state->outputs[number];
		if (!link_is_busy(traffic, outputs[rows]) &&
		    weigh_inputs(outputs[rows], &weights[rows * inputs]))
			rows++;
	}
	crossbar_match(weights, rows, inputs, chosen);
	for (unsigned int row = 0; row < rows; row++) {
		if (!weights[row * inputs + chosen[row]])
			continue;
		link_send_from(traffic, outputs[row], chosen[row]);
		if (link_is_busy(traffic, outputs[row]))
			outputs[row]->hold.lane->link->is_crossing = true;
	}
	free(weights);
}
