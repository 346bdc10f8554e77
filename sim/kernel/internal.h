/* What the parts of the kernel model share. */
#ifndef SIM_KERNEL_INTERNAL_H
#define SIM_KERNEL_INTERNAL_H

#include "base/hash.h"
#include "sim/kernel/umad.h"

struct umad_agent {
	struct umad_file *file;
	unsigned int number;
	uint32_t serial; /* the upper half of its requests' TIDs */
	struct umad_registration registration;
};

struct umad_file {
	struct lab_port *port; /* NULL once the device is removed */
	bool was_removed_silently;
	enum umad_queues queues;
	struct umad_reader reader;
	struct umad_agent *agents[UMAD_FILE_AGENTS];
	LIST_ENTRY(umad_file) link;
};

struct umad_device {
	LIST_HEAD(, umad_file) files;
	const struct umad_file *issm_holder;
	struct umad_send *sends; /* that wait for a response or an acknowledgement */
	unsigned int smps_in_flight;
};

/* The agent that has claimed a request's class, version and method, or NULL. */
struct umad_agent *umad_find_claimant(const struct umad_device *device, const uint8_t *mad);
void umad_cancel_sends(const struct umad_agent *agent);

#endif
