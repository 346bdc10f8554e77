#include "sim/device/traps.h"

#include <string.h>
#include <utlist.h>

#include "base/alloc.h"
#include "mad/notice.h"

enum {
	NOTICE_URGENT = 1,
	NOTICE_SECURITY = 2,
	NOTICE_INFORMATION = 4,
	DETAILS_AT = 10,
	REPEAT_US = 1000000,
	TRAP_VPORT_CHANGE = 1144,
	TRAP_VPORT_STATE = 1146,
	TRAP_VPORT_BAD_PKEY = 1257,
};

struct trap {
	struct lab_port *port;
	uint16_t number;
	struct notice notice;
	uint64_t tid;
	struct lab_task *next_send;
	struct trap *next;
};

static void forget(struct trap *trap)
{
	LL_DELETE(trap->port->traps, trap);
	lab_cancel(&trap->next_send);
	free(trap);
}

static void send_trap(void *data)
{
	struct trap *trap = *(struct trap **)data;
	struct lab_port *port = trap->port;
	struct lab *lab = port->node->lab;
	struct packet packet = {
		.source = port,
		.slid = port->info.lid,
		.dlid = port->info.sm_lid,
		.pkey = PKEY_DEFAULT,
	};

	smp_init_lid_routed(packet.mad, UMAD_METHOD_TRAP, UMAD_ATTR_NOTICE, 0, 0);
	wire_put64(packet.mad + offsetof(struct umad_hdr, tid), trap->tid);
	notice_encode(&trap->notice, packet.mad + SMP_DATA_AT);
	trap->next_send = NULL;
	if (port->node->profile->repeats_traps)
		trap->next_send = lab_defer(lab, REPEAT_US, send_trap, &trap, sizeof(trap));
	if (port->node->mute)
		return;
	lab->record.traps++;
	packet_send(&packet);
}

/* details is a whole Notice, so that offsets are those of the specification. */
static struct trap *raise_trap(struct lab_port *port, uint16_t number, uint8_t type,
			       const uint8_t *details)
{
	struct lab *lab = port->node->lab;
	struct trap *trap;

	if (!(port->info.capabilities & PORT_CAP_TRAPS) || !port->info.sm_lid ||
	    !port->node->powered)
		return NULL;
	LL_SEARCH_SCALAR(port->traps, trap, number, number);
	if (trap)
		forget(trap);
	trap = xmalloc(sizeof(*trap));
	*trap = (struct trap){
		.port = port,
		.number = number,
		.notice = { .generic = true,
			    .type = type,
			    .producer = port->node->spec->type,
			    .trap = number,
			    .issuer_lid = port->info.lid },
		.tid = ++lab->last_serial,
	};
	memcpy(trap->notice.details, details + DETAILS_AT, NOTICE_DETAILS_BYTES);
	trap->next_send = lab_defer(lab, 0, send_trap, &trap, sizeof(trap));
	LL_PREPEND(port->traps, trap);
	return trap;
}

/* NVIDIA's form: the vendor and the device stand where a generic notice has producer and number. */
static void raise_vport_trap(struct lab_port *port, uint16_t number, uint8_t type, uint8_t *details)
{
	wire_put16(details + 12, port->info.lid);
	wire_put16(details + 62, number);

	struct trap *trap = raise_trap(port, number, type, details);

	if (!trap)
		return;
	trap->notice.generic = port->node->vport_quirks & VPORT_QUIRK_GENERIC_TRAPS;
	trap->notice.producer = port->node->spec->vendor_id;
	trap->notice.trap = port->node->spec->device_id;
}

void trap_vport_state_changed(struct lab_port *port)
{
	raise_vport_trap(port, TRAP_VPORT_STATE, NOTICE_URGENT, (uint8_t[SMP_DATA_BYTES]){ 0 });
}

void trap_vport_described(const struct lab_port *function)
{
	uint8_t details[SMP_DATA_BYTES] = { [15] = 1, [19] = 1 };

	wire_put16(details + 22, function->vport->index);
	if (function->info.state > PORT_DOWN)
		raise_vport_trap(port_physical(function), TRAP_VPORT_CHANGE, NOTICE_INFORMATION,
				 details);
}

void trap_link_changed(struct lab_node *node)
{
	uint8_t details[SMP_DATA_BYTES] = { 0 };

	wire_put16(details + 10, node->ports[0].info.lid);
	raise_trap(&node->ports[0], UMAD_SM_LINK_STATE_CHANGED_TRAP, NOTICE_URGENT, details);
}

void trap_port_errors(struct lab_port *port, uint16_t number)
{
	uint8_t details[SMP_DATA_BYTES] = { 0 };

	wire_put16(details + 12, port_owner(port)->info.lid);
	details[14] = port->number;
	raise_trap(port_owner(port), number, NOTICE_URGENT, details);
}

static void raise_local_change(struct lab_port *port, bool of_description)
{
	uint8_t details[SMP_DATA_BYTES] = { 0 };

	wire_put16(details + 12, port->info.lid);
	details[15] = of_description;
	wire_put32(details + 16, port->info.capabilities);
	wire_put16(details + 20, of_description);
	wire_put16(details + 22, port->info.capabilities2);
	raise_trap(port, UMAD_SM_LOCAL_CHANGES_TRAP, NOTICE_INFORMATION, details);
}

void trap_capabilities_changed(struct lab_port *port)
{
	if (port->info.capabilities & PORT_CAP_CAPABILITY_NOTICE)
		raise_local_change(port, false);
}

void trap_description_changed(struct lab_port *port)
{
	if (port->info.capabilities & PORT_CAP_OTHER_CHANGE_NOTICE)
		raise_local_change(port, true);
}

void trap_bad_m_key(struct lab_port *port, const struct packet *packet)
{
	struct mad_header header = mad_header_decode(packet->mad);
	uint8_t details[SMP_DATA_BYTES] = { 0 };

	wire_put16(details + 12, packet->slid);
	details[16] = header.method;
	wire_put16(details + 18, header.attribute);
	wire_put32(details + 20, header.modifier);
	wire_put64(details + 24, wire_get64(packet->mad + SMP_M_KEY_AT));
	raise_trap(port, UMAD_SM_BAD_MKEY_TRAP, NOTICE_SECURITY, details);
}

void trap_bad_pkey(struct lab_port *port, const struct packet *packet)
{
	uint8_t details[SMP_DATA_BYTES] = { 0 };

	wire_put16(details + 12, packet->slid);
	wire_put16(details + 14, packet->dlid);
	if (!port_is_external(port)) {
		wire_put32(details + 16, packet->pkey);
		memcpy(details + 28, packet->grh.source, GID_BYTES);
		memcpy(details + 44, packet->grh.destination, GID_BYTES);
		if (port->vport) {
			wire_put16(details + 60, port->vport->index);
			raise_vport_trap(port_physical(port), TRAP_VPORT_BAD_PKEY, NOTICE_SECURITY,
					 details);
		} else {
			raise_trap(port, UMAD_SM_BAD_PKEY_TRAP, NOTICE_SECURITY, details);
		}
		return;
	}
	wire_put16(details + 16, packet->pkey);
	wire_put16(details + 58, port_owner(port)->info.lid);
	details[60] = port->number;
	raise_trap(port_owner(port), UMAD_SM_BAD_SWITCH_PKEY_TRAP, NOTICE_SECURITY, details);
}

bool trap_repress(struct lab_port *port, uint64_t tid)
{
	struct trap *trap;

	LL_SEARCH_SCALAR(port->traps, trap, tid, tid);
	if (!trap)
		return false;
	forget(trap);
	return true;
}

void traps_forget(struct lab_port *port)
{
	struct trap *trap, *next;

	LL_FOREACH_SAFE(port->traps, trap, next) {
		lab_cancel(&trap->next_send);
		free(trap);
	}
	port->traps = NULL;
}
