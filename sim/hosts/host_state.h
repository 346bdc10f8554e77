/* What the simulated Linux hosts know: their IPoIB interfaces, and the queries of each. */
#ifndef SIM_HOSTS_HOST_STATE_H
#define SIM_HOSTS_HOST_STATE_H

#include <infiniband/umad_sa_mcm.h>
#include <utlist.h>

#include "sim/core/model.h"
#include "sim/hosts/hosts.h"

enum step {
	STEP_CLASS_PORT_INFO,
	STEP_BROADCAST,
	STEP_ALL_IPV4_HOSTS,
	STEP_PATH,
	STEP_ALL_IPV6_NODES,
	STEP_SOLICITED_NODE,
	STEPS,
};

enum request_state { REQUEST_IDLE, REQUEST_WANTED, REQUEST_DONE, REQUEST_LEAVING };

/* One of an interface's queries: a step, or the leave of that step's group. */
struct request {
	struct interface *interface;
	enum request_state state;
	uint32_t tid; /* 0 while no answer is awaited */
	unsigned int retry_seconds;
	struct loop_timer *timer;
};

/*
 * IPoIB on one partition. It asks for ClassPortInfo, then joins the broadcast group, whose
 * parameters the other groups need, and then takes all other steps at once.
 */
struct interface {
	struct host *host;
	uint16_t pkey; /* as a full member's */
	struct request requests[STEPS];
	uint8_t broadcast[sizeof(struct umad_sa_mcmember_record)];
	struct interface *next;
};

struct host {
	struct linux_hosts *all;
	size_t position; /* among all */
	struct lab_port *port;
	struct port_watch watch;
	struct loop_timer *reaction;
	unsigned int events; /* not yet reacted to */
	struct mad_port *client;
	uint16_t sm_lid;
	uint8_t sm_sl;
	uint32_t last_tid;
	struct interface *interfaces;
};

struct linux_hosts {
	enum step last_step;
	struct host **hosts; /* in the order of their ports, so functions come last */
	size_t count, capacity;
	struct lab_host_counts counts;
};

static inline bool has_carrier(const struct interface *interface)
{
	return interface && interface->requests[STEP_BROADCAST].state == REQUEST_DONE;
}

static inline const struct interface *find_interface(const struct host *host, uint16_t pkey)
{
	struct interface *interface;

	LL_SEARCH_SCALAR(host->interfaces, interface, pkey, (pkey | PKEY_FULL_MEMBER));
	return interface;
}

#endif
