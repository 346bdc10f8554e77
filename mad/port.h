/*
 * A manager's interface to its own port: libibumad in the daemon, the simulator in tests. A
 * port carries directed and LID-routed SMPs, subnet administration, replication and, as a client,
 * performance management and congestion control. It behaves as the kernel does:
 *
 * - It may overwrite the upper half of a request's TID.
 * - It delivers a reply only to a request that was sent with a timeout, and only within it.
 * - An SA datagram with the RMPP Active flag may have any length, in either direction.
 */
#ifndef MAD_PORT_H
#define MAD_PORT_H

#include "mad/mad.h"

/* The far end of a datagram. To answer, pass on the address that came with the request. */
struct mad_address {
	uint16_t lid; /* MAD_PERMISSIVE_LID for a directed route */
	uint16_t pkey_index;
	uint32_t qpn;  /* 0 for SMPs */
	uint32_t qkey; /* for sending; 0 for that of QP1 */
	uint8_t sl, path_bits;
	bool has_grh;
	uint8_t gid_index, hop_limit, traffic_class;
	uint32_t flow_label;
	uint8_t gid[16];
};

/* Called on the loop, never from inside a call to the port. */
struct mad_receiver {
	/* length is whatever arrived. */
	void (*received)(void *context, const uint8_t *mad, size_t length,
			 const struct mad_address *from);
	/* Something sent with a timeout has expired. Only its header comes back, if anything. */
	void (*expired)(void *context, const struct mad_header *header);
	/* The device is gone. The port is of no use now, and may be closed from here. */
	void (*removed)(void *context);
	void *context;
};

struct mad_port {
	/* Responses and TrapRepress take timeout_ms 0. Nothing is resent but RMPP segments. */
	int (*send)(struct mad_port *port, const uint8_t *mad, size_t length,
		    const struct mad_address *to, unsigned int timeout_ms);
	/* Sets the port's IsSM bit until close. -EAGAIN if another manager holds it. */
	int (*advertise)(struct mad_port *port);
	void (*close)(struct mad_port *port);

	uint64_t guid;
	uint8_t number;		      /* 0 on a switch */
	struct mad_receiver receiver; /* set by the user before the loop runs again */
};

#endif
