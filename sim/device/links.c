#include "sim/device/links.h"

#include "sim/device/device.h"
#include "sim/device/rates.h"
#include "sim/device/traps.h"

/* Real training takes seconds. This is long enough for a manager to see the link Down. */
enum { LOGICAL_RESTART_US = 1000, PHYSICAL_TRAINING_US = 10000 };

static void change_state(struct lab_port *port, uint8_t state, bool commanded)
{
	port->info.state = state;
	if (!port->node->powered)
		return;
	if (port_is_external(port) && !commanded) {
		port->node->switch_info.port_state_change = 1;
		trap_link_changed(port->node);
	}
	device_announce(port, PORT_EVENT_STATE);
}

static void lose_signal(struct lab_port *port)
{
	if (port->info.physical_state != PHYSICAL_LINK_UP)
		return;
	port->info.physical_state = port->info.link_down_default;
	port->counters[LAB_LINK_DOWNS]++;
}

static void take_down(struct lab_port *port, bool commanded)
{
	lab_cancel(&port->training);
	if (port->info.state == PORT_DOWN)
		return;
	port->state_changed_unaided = port->fell_unseen = true;
	change_state(port, PORT_DOWN, commanded);
}

void link_fall(struct lab_port *port)
{
	if (!port->cable)
		return;
	struct lab *lab = port->node->lab;

	if (!lab->record.first_fall_us)
		lab->record.first_fall_us = loop_now_us(lab->loop);
	lose_signal(port);
	lose_signal(port->cable);
	take_down(port, false);
	take_down(port->cable, false);
}

static bool can_train(const struct lab_port *port)
{
	return port->node->powered && !port->unplugged && port->info.state == PORT_DOWN &&
	       port->info.physical_state != PHYSICAL_DISABLED;
}

void link_train(struct lab_port *port)
{
	struct lab_port *peer = port->cable;

	if (!peer || !can_train(port) || !can_train(peer))
		return;
	if (port->info.physical_state == PHYSICAL_SLEEP &&
	    peer->info.physical_state == PHYSICAL_SLEEP)
		return;
	/* After a mere PortState Down, the lanes have stayed up at their rate. */
	if (port->info.physical_state != PHYSICAL_LINK_UP && !rates_negotiate(port))
		return;
	port->info.physical_state = peer->info.physical_state = PHYSICAL_LINK_UP;
	change_state(port, PORT_INIT, false);
	change_state(peer, PORT_INIT, false);
}

static void finish_training(void *data)
{
	struct lab_port *port = *(struct lab_port **)data;

	port->training = NULL;
	link_train(port);
}

static void train_after(struct lab_port *port, uint64_t delay_us)
{
	struct lab *lab = port->node->lab;

	lab_cancel(&port->training);
	if (lab->options.timing)
		port->training = lab_defer(lab, delay_us, finish_training, &port, sizeof(port));
	else
		link_train(port);
}

void link_retrain(struct lab_port *port)
{
	link_fall(port);
	train_after(port, PHYSICAL_TRAINING_US);
}

void link_command_down(struct lab_port *port, uint8_t physical_state)
{
	if (!port->number) {
		change_state(port, PORT_INIT, true);
		return;
	}
	if (physical_state) {
		lose_signal(port);
		port->info.physical_state = physical_state;
		if (port->cable)
			lose_signal(port->cable);
	}
	take_down(port, true);
	if (port->cable)
		take_down(port->cable, false);
	device_announce(port, PORT_EVENT_OTHER);
	train_after(port, physical_state ? PHYSICAL_TRAINING_US : LOGICAL_RESTART_US);
}

void link_activate_by_traffic(struct lab_port *port)
{
	if (port->info.state != PORT_ARMED)
		return;
	port->state_changed_unaided = true;
	change_state(port, PORT_ACTIVE, true);
}
