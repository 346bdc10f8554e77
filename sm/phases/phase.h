/*
 * A phase takes each device through numbered steps, with one request at a time for each device
 * and many devices at once. A step only compares what is observed with what is intended and names
 * the next request; it is asked again after each reply, until it has nothing left to ask. Retries,
 * other routes, lost keys and giving up are the runner's business.
 */
#ifndef SM_PHASES_PHASE_H
#define SM_PHASES_PHASE_H

#include "conf/config.h"
#include "sm/store/drains.h"
#include "sm/store/keyring.h"
#include "sm/subnet/observe.h"
#include "sm/subnet/paths.h"

struct phase_runner;
struct pkey_policy;

/* What a round wants, filled in as it goes. */
struct intent {
	const struct config *config;
	const struct keyring *keyring;
	const struct drains *drains;
	struct pkey_policy *pkey_policy;

	uint8_t local_port_number;
	bool may_write;
	uint64_t began_us;

	const struct topology *topology;
	uint16_t sm_lid, mft_top;
	const struct tables *tables;	  /* the routes, once they are all in place */
	const struct tables *step_tables; /* what this step of the transition installs */
	bool may_remap;			  /* SL-to-VL maps that are in use can change safely */
	bool hosts_only;		  /* write only blocks in which a route to a host changes */
};

struct phase_run {
	struct subnet *subnet;
	const struct intent *intent;
	struct phase_runner *runner;
};

struct phase {
	/* 0 leaves the device out. */
	uint32_t (*steps)(const struct phase_run *run, struct device *device);
	/* Fills request, or returns false when the step is done. */
	bool (*next)(const struct phase_run *run, struct device *device, uint32_t step,
		     struct mad_request *request);
	/* Optional, after the subnet has taken the reply in. data is NULL unless result is 0. */
	void (*reply)(const struct phase_run *run, const struct mad_request *request, int result,
		      const uint8_t *data);
};

/* In the order of a round. */
extern const struct phase discover_phase, read_pkeys_phase, read_lft_phase, write_pkeys_phase,
	settings_phase, vl_phase, lft_phase, arm_phase, activate_phase, activate_hosts_phase,
	confirm_phase;

/* Takes a device that turned up during the phase along, unless it is already on its way. */
void phase_visit(const struct phase_run *run, struct device *device);

/* For a step of many parts: on to the next part, with a clean record. */
static inline void phase_next_item(struct device *device)
{
	device->progress.item++;
	device->progress.requests = device->progress.setbacks = device->progress.stage = 0;
}

static inline const struct port *intent_port(const struct intent *intent,
					     const struct device_port *port)
{
	return &intent->topology->ports[port_index(intent->topology, port)];
}

/* For phases with a step for each port of each device that is not settled. */
static inline uint32_t phase_step_per_port(const struct phase_run *run, struct device *device)
{
	return device->in_round ? device->info.port_count + 1U : 0;
}

static inline uint8_t *request_data(struct mad_request *request)
{
	return request->mad + SMP_DATA_AT;
}

#endif
