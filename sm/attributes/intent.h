/* What is wanted of the fabric. Rounds fill it in, and the attribute classes compare with it. */
#ifndef SM_ATTRIBUTES_INTENT_H
#define SM_ATTRIBUTES_INTENT_H

#include "conf/config.h"
#include "sm/policy/pkey_policy.h"
#include "sm/store/drains.h"
#include "sm/store/keyring.h"

struct sa;

struct intent {
	const struct config *config;
	const struct keyring *keyring;
	const struct drains *drains;
	struct pkey_policy *pkey_policy;
	struct sa *sa; /* it knows the multicast trees and the alias GUIDs */

	/* Of the last plan that was adopted; NULL before the first. */
	const struct topology *topology;
	const struct tables *goal;   /* its routes, with their SLs and VLs */
	const struct tables *target; /* as much of those as this plan can install */
	uint16_t sm_lid, mft_top;

	bool may_remap;			/* SL-to-VL maps that are in use can change safely */
	bool may_activate_switch_links; /* no plan is running, and the last one ended safely */
};

/* By enum attribute. */
extern const struct attribute_class *const attribute_classes[ATTRIBUTE_COUNT];

/* With read_only, Sets are counted and not sent, so nothing can wait for their effect. */
static inline bool intent_is_rehearsal(const struct intent *intent)
{
	return intent->config->options.read_only;
}

/* These two are for ports of devices that the intent's topology has. */
static inline uint32_t intent_index(const struct intent *intent, const struct device_port *port)
{
	return intent->topology->nodes[port->device->node].first_port + port->number;
}

static inline const struct port *intent_port(const struct intent *intent,
					     const struct device_port *port)
{
	return &intent->topology->ports[intent_index(intent, port)];
}

/* For the hooks of classes. */
uint32_t one_block_for_each_switch(const struct intent *intent, const struct device_port *port);
uint32_t modifier_is_block_number(struct block_ref block);
bool is_always_observed(const struct intent *intent, struct block_ref block);
/* Reports a block that an audit found changed, and has it put right. */
void observe_drift(const struct block_reply *reply, const char *what);

#endif
