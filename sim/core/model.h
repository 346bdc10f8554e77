/*
 * The lab's internals: its devices' state, and the services that all parts of the model share. Only
 * sim/ includes this. A "function" is an SR-IOV virtual function, which has a virtual port.
 *
 * Without the option timing, a MAD travels, is served and is answered inside the call that sends
 * it. So whatever reacts to a change by sending (traps, hosts) does that later, from lab_defer().
 */
#ifndef SIM_CORE_MODEL_H
#define SIM_CORE_MODEL_H

#include <sys/queue.h>

#include "fabric/tables.h"
#include "mad/attributes.h"
#include "sim/core/congestion.h"
#include "sim/core/profiles.h"
#include "sim/core/record.h"
#include "sim/core/vport_types.h"

enum {
	PKEY_FULL_MEMBER = 0x8000,
	PKEY_PARTITION_BITS = 0x7fff,
	PKEY_DEFAULT = 0xffff,
	MFT_PORTS_PER_MASK = 16,
	/* SMPs are counted by attribute: the first 0x40, and the last 0x100, which are vendors'. */
	STANDARD_ATTRIBUTES = 0x40,
	FIRST_VENDOR_ATTRIBUTE = 0xff00,
	COUNTED_ATTRIBUTES = STANDARD_ATTRIBUTES + 0x100,
};

#define LINK_LOCAL_PREFIX 0xfe80000000000000U

struct lab_task;
struct packet;

/*
 * The driver of a real kernel, in place of the lab's model of one. The lab's agents then act as the
 * adapter's firmware: they see only the requests that the driver hands them.
 */
struct port_driver {
	/* Takes every packet that arrives at the port. */
	void (*receive)(struct port_driver *driver, const struct packet *packet);
	/* Takes the firmware's answer to a packet that has from_driver set. */
	void (*take_answer)(struct port_driver *driver, const struct packet *packet);
	/* The adapter was reset, or its host lost power. */
	void (*remove_device)(struct port_driver *driver);
};

struct lab_port {
	struct port_info info;
	struct lab_node *node;
	uint32_t index;
	uint8_t number;

	struct lab_port *cable; /* its other end, also while it is pulled */
	bool unplugged;
	uint8_t top_lanes, top_speed;	 /* what the port can do */
	uint8_t lane_limit, speed_limit; /* what a degraded cable allows; 0 for all */
	uint8_t speed;			 /* enum link_speed, while the link is up */
	bool fdr10_enabled;
	struct lab_task *training;

	/*
	 * With these, a refused Set of PortState breaks no rule: the port changed its state by
	 * itself, or the Set is a duplicate. They also tell that an MTU or VL mismatch could not be
	 * known.
	 */
	bool state_changed_unaided;
	bool fell_unseen; /* its link went down since its PortInfo was last read or set */
	uint64_t last_state_tid;

	/* Tables are NULL until they differ from their contents at power-on. */
	uint16_t *pkeys;
	uint64_t *guids;
	uint64_t *sl2vl; /* by input port */
	struct lab_vlarb *vlarb;
	struct lab_congestion *congestion; /* end ports */
	uint64_t counters[LAB_COUNTERS];

	struct lab_task *lease;	    /* the M_Key lease, while it runs */
	struct trap *traps;	    /* not yet repressed */
	struct umad_device *device; /* what programs have open here, if they ever had */
	struct port_driver *driver; /* NULL unless a real kernel drives this port */

	struct lab_virtualization *virtualization; /* NULL until it is used */
	struct lab_vport *vport;		   /* NULL for a physical port */
};

/* What a physical port knows of its SR-IOV functions. See sim/device/vports.h. */
struct lab_virtualization {
	bool is_enabled, state_changed;
	uint8_t host_state;	     /* that of virtual port 0 */
	struct lab_port **functions; /* by index; NULL where there is none */
	unsigned int function_count;
	struct lab_port unused_table; /* what P_KeyTable reaches under VPORT_QUIRK_OWN_HOST_PKEYS */
};

/* What a function has besides the members of a port. */
struct lab_vport {
	struct lab_port *physical;
	uint64_t guid;
	uint16_t index;
	bool shares_lid, is_withdrawn;
	char description[NODE_DESCRIPTION_BYTES + 1];
};

enum port_event {
	PORT_EVENT_STATE = 1 << 0,
	PORT_EVENT_LID = 1 << 1,
	PORT_EVENT_SM = 1 << 2,
	PORT_EVENT_PKEYS = 1 << 3,
	PORT_EVENT_REREGISTER = 1 << 4,
	PORT_EVENT_OTHER = 1 << 5,
};

/* Hears of changes to a node's end ports, as its driver would. */
struct port_watch {
	void (*changed)(struct port_watch *watch, struct lab_port *port, unsigned int events);
	LIST_ENTRY(port_watch) link;
};

struct lab_node {
	struct lab *lab;
	const struct node *spec;     /* its entry in the topology */
	const struct node *identity; /* whose GUIDs it reports: normally the same */
	const struct device_profile *profile;
	struct lab_port *ports; /* by number */
	uint32_t index;
	bool powered, mute;
	unsigned int quirks;	   /* a set of enum lab_quirk */
	unsigned int vport_quirks; /* a set of enum vport_quirk */
	uint64_t reply_delay_us;
	char description[NODE_DESCRIPTION_BYTES + 1];
	struct lab_noise *noise;
	uint64_t busy_until_us; /* when its SMA will have served all that it has accepted */
	uint64_t late_until_us; /* with keeps_order: later SMPs arrive only after this time */
	struct lab_task *restart;
	LIST_HEAD(, port_watch) watches;

	/* Switches only. The tables grow as they are written. */
	struct switch_info switch_info;
	uint8_t *lft;
	uint16_t *mft;	     /* all positions of one MLID, then the next */
	uint8_t *hidden_lft; /* if not NULL, this forwards instead: see hidden_routes.h */
	uint32_t lft_length, mft_length, hidden_lft_length;
};

struct lab {
	struct loop *loop;
	const struct topology *topology;
	struct lab_options options;
	struct rng rng;
	struct lab_node *nodes;
	struct lab_port *ports;
	struct lab_port **vports; /* their indices follow those of the ports */
	size_t vport_count, vport_capacity;
	LIST_HEAD(, lab_task) tasks;
	uint32_t last_serial; /* for traps and agents */

	/* Passes a packet that no agent of the device has claimed to the host's kernel. */
	void (*pass_to_kernel)(struct packet *packet);

	struct lab_noise noise;
	struct counter_trend *trends;
	struct linux_hosts *hosts;

	struct lab_record record;
	uint64_t gets[COUNTED_ATTRIBUTES], sets[COUNTED_ATTRIBUTES];
	struct trace *trace;
	void (*observe)(void *context, const struct lab_set *set);
	void *observer;
	void (*observe_switch_info)(void *context, const struct lab_switch_info_access *access);
	void *switch_info_observer;
};

/*
 * Calls run after a delay, with a copy of the size bytes at data. The handle is valid until run
 * is called. A task that is still waiting ends with the lab.
 */
struct lab_task *lab_defer(struct lab *lab, uint64_t delay_us, void (*run)(void *data),
			   const void *data, size_t size);
/* Cancels *task, unless that is NULL, and clears it. */
void lab_cancel(struct lab_task **task);
void lab_cancel_all(struct lab *lab);
bool lab_chance(struct lab *lab, double chance);

/* Records a broken rule. The text follows the port's label. */
void record_breach(const struct lab_port *port, enum lab_rule rule, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Counts a MAD that a program sends. */
void record_request(struct lab *lab, const struct mad_header *header);

/* A port of the topology, or a function. */
static inline struct lab_port *lab_port_at(const struct lab *lab, uint32_t index)
{
	uint32_t count = lab->topology->port_count;

	return index < count ? &lab->ports[index] : lab->vports[index - count];
}

/* The port whose cable a port uses. */
static inline struct lab_port *port_physical(const struct lab_port *port)
{
	return &port->node->ports[port->number];
}

/* Whether a driver can have the port: its node has power, and a function is not removed. */
static inline bool port_is_present(const struct lab_port *port)
{
	return port->node->powered && !(port->vport && port->vport->is_withdrawn);
}

static inline bool port_is_virtualized(const struct lab_port *port)
{
	return port->virtualization && port->virtualization->is_enabled;
}

/* The state that the port's driver sees. With virtualization on, that is virtual port 0's. */
static inline uint8_t port_driver_state(const struct lab_port *port)
{
	return port_is_virtualized(port) && port->info.state == PORT_ACTIVE ?
		       port->virtualization->host_state :
		       port->info.state;
}

static inline bool node_is_switch(const struct lab_node *node)
{
	return node->spec->type == NODE_SWITCH;
}

static inline bool port_is_external(const struct lab_port *port)
{
	return node_is_switch(port->node) && port->number;
}

static inline bool port_is_base_port0(const struct lab_port *port)
{
	return !port->number && !port->node->spec->enhanced_port0;
}

/* The end port whose LID and agents serve a port: itself, or its switch's port 0. */
static inline struct lab_port *port_owner(const struct lab_port *port)
{
	if (port->vport)
		return lab_port_at(port->node->lab, port->index);
	return &port->node->ports[node_is_switch(port->node) ? 0 : port->number];
}

static inline bool port_has_lid(const struct lab_port *port, unsigned int lid)
{
	return port->info.lid &&
	       lid >> port->info.lmc == (unsigned int)port->info.lid >> port->info.lmc;
}

static inline bool port_is_linked(const struct lab_port *port)
{
	return port->cable && port->info.state >= PORT_INIT;
}

/* Whether an end port can send and receive more than SMPs. */
static inline bool port_carries_data(const struct lab_port *port)
{
	return port->node->powered &&
	       (port_is_base_port0(port) || port_driver_state(port) == PORT_ACTIVE);
}

#endif
