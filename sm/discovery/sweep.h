/*
 * The routine checks that find what no trap reported. They only mark known blocks to be read again,
 * which sessions do when they have nothing more pressing.
 *
 *   the sweep    each switch's PortStateChange bit, every sweep_interval
 *   the patrol   each port's settings and P_Keys, every other sweep, at a bounded rate
 *   the audit    every block, once in audit_interval
 */
#ifndef SM_DISCOVERY_SWEEP_H
#define SM_DISCOVERY_SWEEP_H

#include "sm/access/sessions.h"
#include "sm/attributes/intent.h"
#include "sm/election/mastership.h"

struct sweep;

struct sweep_setup {
	struct subnet *subnet;
	struct sessions *sessions;
	const struct mastership *mastership;
	/* A standby has begun to read the fabric again. */
	void (*refreshing)(void *context);
	void *context;
};

struct sweep *sweep_create(const struct sweep_setup *setup);
void sweep_destroy(struct sweep *sweep);
/* options must outlive their use. */
void sweep_use(struct sweep *sweep, const struct options *options);

void sweep_note_round_ended(struct sweep *sweep);
/* Something has changed, and there is no telling where. */
void sweep_soon(struct sweep *sweep);
/* Has every block of these attributes read again, and every silent node tried at once. */
void sweep_audit_all(struct sweep *sweep, uint32_t attributes);

/* 0 before the first. */
uint64_t sweep_last_wall_us(const struct sweep *sweep);

#endif
