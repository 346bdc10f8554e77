#include "sm/discovery/leases.h"

#include "base/alloc.h"

#define TICK_US SECONDS(1)

enum { RENEWALS_PER_LEASE = 3 };

struct leases {
	struct subnet *subnet;
	const struct mastership *mastership;
	const struct keyring *keyring;
	struct loop_timer *timer;
	uint64_t next_guid; /* of the device whose turn it is */
	unsigned int ticks; /* since the present pass over the devices began */
};

/* A standby stands in while it waits to see whether a silent master is gone. */
static bool is_responsible(const struct mastership *mastership)
{
	const struct peer *master = mastership_awaited(mastership);

	return mastership_self(mastership).state == SM_MASTER ||
	       (master && master->silent_since_us);
}

static void renew(struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device) {
		if (port->m_key && port->info.m_key_lease && port->info.m_key_protection &&
		    !port_is_external(port))
			port_audit(port, ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO));
	}
}

static void tick(void *context)
{
	struct leases *leases = context;
	const struct fabric_keys *keys = keyring_keys(leases->keyring);
	unsigned int ticks_per_pass = MAX(1, keys->lease_seconds / RENEWALS_PER_LEASE);

	loop_timer_start(leases->timer, TICK_US);
	if (!keys->m_key || !keys->lease_seconds || !is_responsible(leases->mastership))
		return;

	struct device *device = subnet_find(leases->subnet, leases->next_guid);

	/* A pass also begins again if the device whose turn it was has left. */
	if (!device && (leases->next_guid || leases->ticks >= ticks_per_pass)) {
		device = leases->subnet->devices;
		leases->ticks = 0;
	}
	leases->ticks++;
	for (unsigned int left = HASH_COUNT(leases->subnet->devices) / ticks_per_pass + 1;
	     device && left; left--, device = device->hh.next)
		if (!device_is_failing(device))
			renew(device);
	leases->next_guid = device ? device->guid : 0;
}

struct leases *leases_create(struct subnet *subnet, const struct mastership *mastership,
			     const struct keyring *keyring)
{
	struct leases *leases = xmalloc(sizeof(*leases));

	*leases = (struct leases){ .subnet = subnet,
				   .mastership = mastership,
				   .keyring = keyring,
				   .timer = loop_timer_create(subnet->loop, tick, leases) };
	loop_timer_start(leases->timer, TICK_US);
	return leases;
}

void leases_destroy(struct leases *leases)
{
	if (leases)
		loop_timer_destroy(leases->timer);
	free(leases);
}
