#include "sim/faults/faults.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "base/alloc.h"
#include "sim/device/device.h"
#include "sim/device/hidden_routes.h"
#include "sim/device/links.h"
#include "sim/device/traps.h"
#include "sim/kernel/umad.h"

int lab_unlink(struct lab *lab, uint32_t index)
{
	struct lab_port *port = &lab->ports[index];

	if (!port->cable)
		return -ENOENT;
	port->unplugged = port->cable->unplugged = true;
	link_fall(port);
	return 0;
}

int lab_relink(struct lab *lab, uint32_t index)
{
	struct lab_port *port = &lab->ports[index];

	if (!port->cable)
		return -ENOENT;
	port->unplugged = port->cable->unplugged = false;
	link_train(port);
	return 0;
}

static void discard_cable(struct lab_port *port)
{
	if (!port->cable)
		return;
	link_fall(port);
	port->cable->cable = NULL;
	port->cable = NULL;
}

int lab_connect(struct lab *lab, uint32_t index, uint32_t other_index)
{
	struct lab_port *port = &lab->ports[index], *other = &lab->ports[other_index];

	if (!port->number || !other->number)
		return -EINVAL;
	discard_cable(port);
	discard_cable(other);
	port->cable = other;
	other->cable = port;
	port->lane_limit = port->speed_limit = other->lane_limit = other->speed_limit = 0;
	return lab_relink(lab, index);
}

struct flap {
	struct lab *lab;
	uint32_t port;
	uint64_t moves_left, half_period_us;
};

static void move_cable(void *data)
{
	struct flap *flap = data;

	if (flap->moves_left % 2)
		lab_relink(flap->lab, flap->port);
	else
		lab_unlink(flap->lab, flap->port);
	if (--flap->moves_left)
		lab_defer(flap->lab, flap->half_period_us, move_cable, flap, sizeof(*flap));
}

int lab_flap(struct lab *lab, uint32_t port, unsigned int count, uint64_t period_us)
{
	struct flap flap = { lab, port, 2 * (uint64_t)count, period_us / 2 };

	if (!lab->ports[port].cable)
		return -ENOENT;
	if (count)
		move_cable(&flap);
	return 0;
}

int lab_degrade(struct lab *lab, uint32_t index, unsigned int lanes, enum link_speed speed)
{
	struct lab_port *port = &lab->ports[index];

	if (!port->cable)
		return -ENOENT;
	port->lane_limit = port->cable->lane_limit = (uint8_t)lanes;
	port->speed_limit = port->cable->speed_limit = (uint8_t)speed;
	link_fall(port);
	link_train(port);
	return 0;
}

static void for_each_port(struct lab_node *node, void (*visit)(struct lab_port *port))
{
	for (unsigned int number = !node_is_switch(node); number <= node->spec->port_count;
	     number++)
		visit(&node->ports[number]);
}

static void announce(struct lab_port *port)
{
	device_announce(port, PORT_EVENT_STATE | PORT_EVENT_OTHER);
}

static void power_off(struct lab_port *port)
{
	link_fall(port);
	umad_remove_device(port);
	traps_forget(port);
	lab_cancel(&port->lease);
	port->state_changed_unaided = true;
}

void lab_remove_node(struct lab *lab, uint32_t index)
{
	struct lab_node *node = &lab->nodes[index];

	lab_cancel(&node->restart);
	node->powered = false;
	for_each_port(node, power_off);
	node->quirks &= ~(unsigned int)QUIRKS_OF_SETTINGS;
	device_reset(node);
	hidden_routes_follow_quirks(node);
	for_each_port(node, announce);
}

void lab_restore_node(struct lab *lab, uint32_t index)
{
	struct lab_node *node = &lab->nodes[index];

	lab_cancel(&node->restart);
	node->powered = true;
	for_each_port(node, link_train);
	for_each_port(node, announce);
}

static void finish_reboot(void *data)
{
	struct lab_node *node = *(struct lab_node **)data;

	node->restart = NULL;
	lab_restore_node(node->lab, node->index);
}

void lab_reboot_node(struct lab *lab, uint32_t index, uint64_t down_us)
{
	struct lab_node *node = &lab->nodes[index];

	lab_remove_node(lab, index);
	node->restart = lab_defer(lab, down_us, finish_reboot, &node, sizeof(node));
}

void lab_reset_device(struct lab *lab, uint32_t node)
{
	for_each_port(&lab->nodes[node], umad_remove_device);
	for_each_port(&lab->nodes[node], link_retrain);
}

void lab_mute(struct lab *lab, uint32_t node, bool mute)
{
	lab->nodes[node].mute = mute;
}

void lab_slow_down(struct lab *lab, uint32_t node, uint64_t delay_us)
{
	lab->nodes[node].reply_delay_us = delay_us;
}

void lab_set_quirks(struct lab *lab, uint32_t index, unsigned int quirks, bool present)
{
	uint32_t end = index == NO_INDEX ? lab->topology->node_count : index + 1;

	for (uint32_t i = index == NO_INDEX ? 0 : index; i < end; i++) {
		struct lab_node *node = &lab->nodes[i];

		node->quirks = present ? node->quirks | quirks : node->quirks & ~quirks;
		hidden_routes_follow_quirks(node);
		device_announce(&node->ports[!node_is_switch(node)], PORT_EVENT_OTHER);
	}
}

void lab_duplicate_guid(struct lab *lab, uint32_t index, uint32_t original)
{
	struct lab_node *node = &lab->nodes[index];

	for_each_port(node, link_fall);
	node->identity = lab->nodes[original].spec;
	for_each_port(node, link_train);
}

void lab_describe(struct lab *lab, uint32_t index, const char *description)
{
	struct lab_node *node = &lab->nodes[index];

	strncpy(node->description, description, NODE_DESCRIPTION_BYTES);
	for_each_port(node, trap_description_changed);
	device_announce(&node->ports[!node_is_switch(node)], PORT_EVENT_OTHER);
}

void lab_set_noise(struct lab *lab, uint32_t node, const struct lab_noise *noise)
{
	if (node == NO_INDEX) {
		lab->noise = noise ? *noise : (struct lab_noise){ 0 };
		return;
	}
	free(lab->nodes[node].noise);
	lab->nodes[node].noise = noise ? xmemdup(noise, sizeof(*noise)) : NULL;
}

void lab_add_to_counter(struct lab *lab, uint32_t index, enum lab_counter counter, uint64_t amount)
{
	struct lab_port *port = &lab->ports[index];

	port->counters[counter] += MIN(amount, UINT64_MAX - port->counters[counter]);
	if (amount && counter == LAB_INTEGRITY_ERRORS)
		trap_port_errors(port, UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP);
	if (amount && counter == LAB_BUFFER_OVERRUNS)
		trap_port_errors(port, UMAD_SM_BUFFER_OVERRUN_THRESHOLD_TRAP);
}

struct counter_trend {
	struct lab *lab;
	uint32_t port;
	enum lab_counter counter;
	uint64_t per_second;
	struct loop_timer *tick;
	struct counter_trend *next;
};

static void continue_trend(void *context)
{
	struct counter_trend *trend = context;

	lab_add_to_counter(trend->lab, trend->port, trend->counter, trend->per_second);
	loop_timer_start(trend->tick, SECONDS(1));
}

static void end_trend(struct lab *lab, struct counter_trend *trend)
{
	LL_DELETE(lab->trends, trend);
	loop_timer_destroy(trend->tick);
	free(trend);
}

void lab_raise_counter(struct lab *lab, uint32_t port, enum lab_counter counter,
		       uint64_t per_second)
{
	struct counter_trend *trend = lab->trends;

	while (trend && (trend->port != port || trend->counter != counter))
		trend = trend->next;
	if (trend)
		end_trend(lab, trend);
	if (!per_second)
		return;
	trend = xmalloc(sizeof(*trend));
	*trend = (struct counter_trend){
		.lab = lab,
		.port = port,
		.counter = counter,
		.per_second = per_second,
		.tick = loop_timer_create(lab->loop, continue_trend, trend),
	};
	LL_PREPEND(lab->trends, trend);
	loop_timer_start(trend->tick, SECONDS(1));
}

void lab_stop_counters(struct lab *lab)
{
	while (lab->trends)
		end_trend(lab, lab->trends);
}
