#include "sim/device/packet.h"

#include <string.h>

#include "base/alloc.h"
#include "sim/device/congestion_agent.h"
#include "sim/device/datapath.h"
#include "sim/device/forwarding.h"
#include "sim/device/performance.h"
#include "sim/device/sma.h"
#include "sim/device/trace.h"

const struct lab_noise *packet_noise(const struct packet *packet)
{
	if (packet->port->node->noise)
		return packet->port->node->noise;
	return packet->source->node->noise ? packet->source->node->noise :
					     &packet_lab(packet)->noise;
}

static void wait_then(struct packet *packet, void (*next)(void *packet))
{
	struct lab *lab = packet_lab(packet);
	uint64_t now_us = packet->time_us ? loop_now_us(lab->loop) : 0;

	if (packet->time_us > now_us)
		lab_defer(lab, packet->time_us - now_us, next, packet, sizeof(*packet));
	else
		next(packet);
}

/* The SMA gets all SMP requests but SMInfo and traps, which go to programs. */
static bool is_for_sma(const struct packet *packet)
{
	struct mad_header header = mad_header_decode(packet->mad);

	return mad_class_is_smp(header.class) && !(header.method & UMAD_METHOD_RESP_MASK) &&
	       header.method != UMAD_METHOD_TRAP && header.attribute != UMAD_SM_ATTR_SM_INFO;
}

static void hand_over(void *data)
{
	struct packet *packet = data;
	const struct lab_port *port = packet->port;

	/* What was still in a buffer is lost with the link. */
	if (!port->node->powered || (packet->hops && !port_is_linked(port_physical(port))))
		return;
	if (port->driver)
		port->driver->receive(port->driver, packet);
	else if (is_for_sma(packet))
		sma_serve(packet);
	else if (packet_class(packet) == UMAD_CLASS_PERF_MGMT && !port->vport &&
		 !(packet_method(packet) & UMAD_METHOD_RESP_MASK))
		performance_serve(packet);
	else if (packet_class(packet) == UMAD_CLASS_CONG_MGMT && !port->vport &&
		 !(packet_method(packet) & UMAD_METHOD_RESP_MASK))
		congestion_agent_serve(packet);
	else
		packet_lab(packet)->pass_to_kernel(packet);
}

static void arrive(void *data)
{
	struct packet *packet = data;

	if (packet->hops && is_for_sma(packet) &&
	    !forwarding_queue_at_firmware(packet, packet->port->node->profile->service_us))
		return;
	wait_then(packet, hand_over);
}

static void keep_order(struct packet *packet, const struct lab_noise *noise)
{
	struct lab_node *node = packet->port->node;

	if (node->late_until_us >= MAX(packet->time_us, loop_now_us(node->lab->loop))) {
		packet->held_up = true;
		packet->time_us = ++node->late_until_us;
	} else if (packet->held_up && noise->keeps_order) {
		node->late_until_us = packet->time_us;
	}
}

static void arrive_through_noise(struct packet *packet, const struct lab_noise *noise)
{
	struct lab *lab = packet_lab(packet);

	if (lab_chance(lab, noise->delay)) {
		packet->held_up = true;
		packet->time_us = MAX(packet->time_us, loop_now_us(lab->loop)) + 1 +
				  (uint64_t)(rng_unit(&lab->rng) * (double)noise->delay_us);
	}
	if (is_for_sma(packet))
		keep_order(packet, noise);
	if (packet->held_up)
		wait_then(packet, arrive);
	else
		arrive(packet);
}

void packet_send(struct packet *packet)
{
	struct lab *lab = packet_lab(packet);

	if (lab->trace)
		trace_packet(lab->trace, packet);
	if (lab->options.timing && !packet->time_us)
		packet->time_us = loop_now_us(lab->loop);
	packet->port = port_physical(packet->source);
	packet->hops = 0;
	packet->held_up = false;
	if (!forwarding_carry(packet))
		return;
	if (!packet->hops) {
		arrive(packet);
		return;
	}

	const struct lab_noise *noise = packet_noise(packet);

	if (lab_chance(lab, noise->loss) ||
	    (packet_method(packet) == UMAD_METHOD_TRAP && lab_chance(lab, noise->trap_loss))) {
		lab->record.lost++;
		return;
	}
	if (lab_chance(lab, noise->duplicate)) {
		struct packet duplicate = *packet;

		arrive_through_noise(&duplicate, noise);
	}
	arrive_through_noise(packet, noise);
}

void packet_send_back(struct packet *packet)
{
	struct global_route grh = packet->grh;
	uint16_t slid = packet->slid;

	if (packet->from_driver) {
		packet->port->driver->take_answer(packet->port->driver, packet);
		return;
	}
	packet->source = port_owner(packet->port);
	packet->slid = packet->dlid;
	packet->dlid = slid;
	memcpy(packet->grh.source, grh.destination, GID_BYTES);
	memcpy(packet->grh.destination, grh.source, GID_BYTES);
	if (!mad_class_is_smp(packet_class(packet)))
		packet->pkey = datapath_own_pkey(packet->source, packet->pkey);
	packet_send(packet);
}
