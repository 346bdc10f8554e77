/*
 * The fabric as last observed: devices, their cables, and each attribute block as a reply last
 * confirmed it. What is not known is flagged, and the phases of a round work those flags off.
 * Devices are freed only between phases, so a pending request may point at a port.
 */
#ifndef SM_SUBNET_SUBNET_H
#define SM_SUBNET_SUBNET_H

#include <sys/queue.h>

#include "base/hash.h"
#include "fabric/tables.h"
#include "mad/attributes.h"
#include "sm/model/events.h"

/* A doubted block keeps its last content, so that reading it again can show drift. */
enum block_state { BLOCK_UNKNOWN, BLOCK_DOUBTED, BLOCK_KNOWN };

/* Why the node behind a live port is not managed. */
enum quarantine { QUARANTINE_NONE, QUARANTINE_DUPLICATE, QUARANTINE_INVALID };

enum { PKEY_BLOCK_KEYS = 32 };

/* Silence is retried outside of rounds, ever more rarely. */
struct backoff {
	uint64_t due_us;
	unsigned int attempts;
};

struct fdr10_state {
	bool known, supported, enabled, active;
};

struct device_port {
	struct device *device;
	struct device_port *peer;
	uint64_t guid;	/* end ports */
	uint64_t m_key; /* end ports: the key in force, as far as we know */
	struct port_info info;
	uint8_t raw_info[SMP_DATA_BYTES];
	uint8_t number;

	bool stale;	       /* info has to be read */
	bool needs_probe;      /* NodeInfo has to be asked through this port */
	bool confirmed;	       /* that was done, and reached peer */
	bool is_witness;       /* a dispute waits for that */
	bool suspect;	       /* a request along this cable went unanswered */
	bool mute;	       /* the link is up, and nothing behind it answers */
	bool read_extended;    /* info was read with extended speeds */
	bool key_unsure;       /* m_key has to be found among the keys that we know */
	bool key_guess_lost;   /* one of those went unanswered, so it is not ruled out */
	bool needs_rejoin;     /* ClientReregister has to be sent */
	bool bounced;	       /* the link was found retrained since the last topology */
	bool awaits_multicast; /* a multicast table still names this trunk, which stays idle */
	struct fdr10_state fdr10;
	uint8_t key_guess;
	uint8_t idle_rounds;	  /* rounds in a row that failed to activate it */
	uint8_t disputes;	  /* probes that reached a port which has another cable */
	uint8_t quarantine;	  /* enum quarantine */
	struct event_place rival; /* the port that was disputed */
	struct backoff backoff;	  /* while mute */
	uint32_t read_in_pass;
	uint64_t identified_us; /* end ports: when its route was last seen to lead to it */

	/* What a device made of settings that it would not take as they are. */
	uint64_t accepted_settings;
	/* Stands for the VL tables that the port is known to hold; 0 if they are unknown. */
	uint64_t vl_tables;
	bool vl_tables_unchecked; /* written while idle, when a restart would not have shown */

	uint16_t *pkeys;
	uint8_t pkey_blocks_read;
	bool pkeys_safe; /* it holds what the policy gives it, as far as that fits */
	bool pkeys_overflow;
};

/* A device's place in the phase that is running. */
struct progress {
	STAILQ_ENTRY(device) link;
	uint32_t step;
	uint8_t requests, setbacks; /* at this step */
	uint8_t silences;	    /* in a row */
	uint8_t stage;		    /* the phase's own, like item; 0 at each new step */
	uint16_t item;
	bool queued;
	bool drops_sets;    /* as a port with an unknown M_Key does, while it answers Gets */
	bool asks_identity; /* the request that is out stands in for the step's own */
	bool outdated;	    /* the request that is out went to another node with this GUID */
};

struct device {
	uint64_t guid;
	UT_hash_handle hh;
	struct node_info info;
	uint8_t description[NODE_DESCRIPTION_BYTES];
	uint32_t node;	/* its index in the round's topology */
	uint32_t epoch; /* see struct view_node */
	struct progress progress;

	bool needs_description;
	bool needs_look; /* discovery has something to read here */
	bool changed;	 /* a trap or a sweep says so; the next look reads everything */
	bool audit_due;	 /* to be doubted when the next round begins, not in the middle of one */
	bool reachable;
	bool claimed;	   /* an election was won since it appeared, so we may write to it */
	bool just_claimed; /* and it was read a moment before that */
	uint64_t traps_paid_until_us;
	bool storm_told;
	bool settled;  /* it was as wanted, and nothing has happened to it since */
	bool in_round; /* it was not settled when this round began to write */
	bool failing;  /* it does not answer, so rounds leave it out */
	struct backoff backoff;
	uint16_t refused_attribute, refused_status; /* what the last round gave up on */

	/* Switches only. */
	struct device_port *via; /* where its directed route leaves the node before */
	uint8_t hops;
	uint32_t evicted_in_pass, evictions;
	struct switch_info switch_info;
	bool switch_info_stale;
	bool top_unsure;      /* a Set of it went unanswered */
	bool checks_approach; /* its route may cross the very cable that its trap is about */
	bool programmed_cold; /* no link was Active, so a reboot since then shows nowhere else */
	bool surveyed;	      /* its ports, and any table that is in use, have been read */
	bool lft_complete;
	bool lft_in_step;     /* this step of the transition leaves its table as it is */
	bool bypassed;	      /* it is failing, and routes of others were led round it */
	bool frozen;	      /* the transition counts on its table staying as it is */
	uint8_t lft_refusals; /* rounds since it first refused its table */
	bool refuses_mft_top, keeps_life_time;
	uint8_t *lft, *lft_states; /* enum block_state */
	uint32_t lft_blocks;

	struct device_port ports[];
};

struct subnet {
	struct events *events;
	struct device *devices; /* by GUID */
	struct device_port *local;
	uint32_t switch_count, port_count;
	uint32_t epochs, pass;
	bool paths_stale;
	bool remap_due;	    /* an SL-to-VL map that is in use was found wrong, and left so */
	bool overwritten;   /* a switch has been given another master since it was read */
	bool nodes_changed; /* since the last topology: more than links between switches, and rates
			     */
};

#define DEVICE_FOR_EACH_PORT(port, device)                                                         \
	for (__typeof__ (&(device)->ports[0])(port) = &(device)->ports[!device_is_switch(device)]; \
	     (port) <= &(device)->ports[(device)->info.port_count]; (port)++)

static inline bool device_is_switch(const struct device *device)
{
	return device->info.type == NODE_SWITCH;
}

/* Whether anything has happened to it since the last round began to write. */
static inline bool device_is_touched(const struct device *device)
{
	return device->in_round || !device->settled;
}

static inline bool port_is_external(const struct device_port *port)
{
	return device_is_switch(port->device) && port->number;
}

/* In the topology that was captured last. NULL gives NO_INDEX. */
static inline uint32_t port_index(const struct topology *topology, const struct device_port *port)
{
	return port ? topology->nodes[port->device->node].first_port + port->number : NO_INDEX;
}

/* The port whose GUID, LID, key and capabilities stand for this one. */
static inline struct device_port *port_end(struct device_port *port)
{
	return device_is_switch(port->device) ? &port->device->ports[0] : port;
}

static inline bool port_can(const struct device_port *port, enum port_capability capability)
{
	const struct device_port *end = port_is_external(port) ? &port->device->ports[0] : port;

	return end->info.capabilities & (uint32_t)capability;
}

/* Whether it has a state to manage: it ends a cable, or is an enhanced port 0. */
static inline bool port_has_link(const struct device_port *port)
{
	return port->number ? port->peer != NULL : port->device->switch_info.enhanced_port0;
}

/* A cable seen from one side only may lead to a twin of the switch that it seems to reach. */
static inline bool port_is_vouched_for(const struct device_port *port)
{
	return port->peer && port->confirmed && port->peer->confirmed;
}

static inline struct event_place port_place(const struct device_port *port)
{
	return (struct event_place){ port->device->guid, port->number };
}

enum link_speed port_speed(const struct device_port *port);
/* Whether traffic may be crossing the device. */
bool device_is_live(const struct device *device);
/* Of an end port. */
bool port_is_live(const struct device_port *port);
struct port_label device_port_label(const struct device_port *port);

void subnet_clear(struct subnet *subnet);
struct device *subnet_find(const struct subnet *subnet, uint64_t guid);
struct device_port *subnet_find_port(const struct subnet *subnet, struct event_place place);
/* A port of the topology that was captured last. */
struct device_port *subnet_port_at(const struct subnet *subnet, const struct topology *topology,
				   uint32_t port);
/* NULL past the limits of a topology. */
struct device *subnet_add(struct subnet *subnet, const struct node_info *info);
void subnet_link(struct subnet *subnet, struct device_port *near, struct device_port *far);
/* The other end is looked at again. */
void subnet_unlink(struct subnet *subnet, struct device_port *port);
/* Returns whether that leaves a port to be probed again. */
bool subnet_drop_unreachable(struct subnet *subnet);

/* Has discovery visit the device, and the writing phases after it. */
void device_look_again(struct device *device);
void device_note_change(struct device *device);
void port_read_again(struct device_port *port);
/* The link has trained anew, and the node behind it may have restarted. */
void port_forget(struct device_port *port);
/* It has restarted, or someone else has written to it. */
void device_forget(struct subnet *subnet, struct device *device);
/* Everything is to be read again, and compared with what it was. */
void device_doubt(struct device *device);

void device_reserve_lft(struct device *device, uint32_t blocks);

#endif
