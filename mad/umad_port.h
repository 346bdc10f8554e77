/* The MAD port of a real adapter or switch, through libibumad. */
#ifndef MAD_UMAD_PORT_H
#define MAD_UMAD_PORT_H

#include "base/error.h"
#include "base/loop.h"
#include "mad/port.h"

enum { LOCAL_PORTS_MAX = 256 };

/* An InfiniBand port of this machine that can host a manager. */
struct local_port {
	char device[32];
	uint8_t number;
	uint64_t guid;
	uint8_t state, physical_state;
	uint16_t lid, sm_lid;
	bool has_manager; /* IsSM is set */
	/* Where QP1 is. It differs from device and number only on a multi-plane adapter. */
	char gsi_device[32];
	uint8_t gsi_number;
};

/* Fills ports, which has room for LOCAL_PORTS_MAX, and returns their number. */
size_t umad_port_list(struct local_port *ports);
/*
 * The same for the ports that cannot host one: virtual functions, and multi-plane adapters whose
 * SMI device has not been added.
 */
size_t umad_port_list_without_qp0(struct local_port *ports);

/*
 * Needs a loop_event. A passive port only makes requests: it claims no traps, SMInfo or SA
 * queries, so that it can be open beside a manager.
 */
int umad_port_open(struct loop *loop, const struct local_port *local, bool passive,
		   struct mad_port **port, struct error *error);

#endif
