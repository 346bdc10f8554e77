/*
 * The fabric as it is observed: devices, their cables, and the work that is due on each. It changes
 * with every reply and trap. Plans are made from frozen copies of it, and a device is freed only
 * when such a copy is taken.
 */
#ifndef SM_MODEL_SUBNET_H
#define SM_MODEL_SUBNET_H

#include <sys/queue.h>

#include "base/hash.h"
#include "fabric/tables.h"
#include "mad/attributes.h"
#include "sm/model/blocks.h"
#include "sm/model/events.h"
#include "sm/model/forwarding_mode.h"
#include "sm/model/machines.h"

struct lft_cache;
struct session;
struct transition_write;
struct vport;
struct vports;
struct view_node;

enum { PKEY_BLOCK_KEYS = 32 };

/* Retries that become ever rarer. */
struct backoff {
	struct loop_timer *timer; /* made on first use */
	unsigned int attempts;
};

/* How far plans have brought a link. It starts again whenever the link trains anew. */
enum link_progress {
	LINK_NEW,
	LINK_CAPTURED, /* it is part of the plan that is being computed */
	LINK_PLANNED,  /* its settings may be written */
	LINK_ROUTED,   /* its routes are in place: it may be armed, and activated at a switch */
	LINK_RELEASED, /* the links between switches have had their turn: a host may be activated */
};

/* State that a port needs only after its cable or neighbour has given trouble. */
struct port_trouble {
	uint64_t suspect_until_us; /* a request along it went unanswered, so others take a detour */
	struct event_place rival;  /* the port that the node behind it claimed to be */
	struct backoff backoff;	   /* of the probes through it */
};

/* A large fabric has some 100,000 of these, so the members are ordered to leave no holes. */
struct device_port {
	struct device *device;
	struct device_port *peer;
	uint64_t guid;	       /* end ports */
	struct port_info info; /* its state is 0 until it has been read */
	uint8_t number;
	uint8_t neighbour;   /* enum neighbour */
	uint8_t progress;    /* enum link_progress */
	uint8_t idle_rounds; /* rounds in a row that failed to activate it */

	/* Counts of the NodeInfo probes through this port. */
	uint8_t silent_probes, disputes;
	uint8_t cables_found; /* since the last topology */

	/* End ports: the search for the M_Key. */
	uint8_t key_guess;
	bool key_unsure : 1;	 /* it has to be found among the keys that this manager knows */
	bool key_guess_lost : 1; /* one of those went unanswered, so it is not ruled out */

	bool read_extended : 1;	 /* its PortInfo was read with the extended speeds */
	bool set_unanswered : 1; /* so the next Get may show what that Set did */
	bool needs_rejoin : 1;	 /* ClientReregister has to be sent */
	bool retrained : 1;	 /* since the last topology */
	/* Armed or Active ever since its switch's tables were last seen to be intact. */
	bool rules_out_restart : 1;
	bool pkeys_in_place; /* it holds what the policy gives it, as far as that fits */
	bool pkeys_overflow;
	struct {
		bool supported, enabled, active;
	} fdr10;

	uint32_t reset_at; /* the subnet's clock when an end port may last have lost its settings */
	uint32_t read_at;  /* the subnet's clock when the last Get of its PortInfo was sent */
	uint64_t m_key;	   /* end ports: the M_Key in force, as far as is known */
	/* A digest of the settings last written and of what the device made of them. */
	uint64_t accepted_settings;

	struct vports *vports;	      /* NULL unless it is an adapter's port that can have some */
	const uint16_t *pkeys;	      /* NULL until a block has been read */
	struct port_trouble *trouble; /* NULL until port_note_trouble() */
};

enum admission {
	DEVICE_FOUND,
	DEVICE_WRITABLE, /* an election has been won since it appeared */
	DEVICE_ADMITTED, /* all that a plan needs has been read, so topologies include it */
};

/* Which entries of its forwarding table a switch may write in this step of a plan. */
struct route_order {
	enum { ROUTES_NONE, ROUTES_LISTED, ROUTES_TO_HOSTS, ROUTES_ALL } kind;
	const struct transition_write *writes; /* for ROUTES_LISTED; sorted by LID */
	size_t count;
};

/* How a switch's forwarding table compares with the last plan. */
enum route_state {
	ROUTES_UNSETTLED,
	ROUTES_SAFE, /* it holds what the plan could reach, so its links may be activated */
	ROUTES_AT_GOAL,
};

struct switch_state {
	struct switch_info info;
	struct device_port *via; /* where its directed route leaves the node before */
	uint8_t hops;
	bool reachable;
	uint8_t unanswered_losses; /* of cables, reported by its neighbours since its last reply */
	uint8_t evictions;	   /* by nodes with the same GUID, since the last topology */
	uint64_t links_checked_us; /* when its PortStateChange bit was last found or made clear */
	enum { LINKS_UNCHANGED, LINKS_BEING_READ, TABLES_UNVERIFIED } restart_check;
	uint16_t sent_top;   /* the LinearFDBTop of the last Set, which may have gone unanswered */
	bool is_first_clear; /* PortStateChange is to be cleared for the first time */

	struct forwarding_mode forwarding;
	struct lft_cache *lft; /* NULL until a block has been read or written */
	struct route_order order;
	uint32_t sent_block; /* that of a Set which is not confirmed yet, or NO_INDEX */
	uint8_t sent_entries[LFT_BLOCK_LIDS];
	struct lft_block_set *stale_blocks; /* see sm/attributes/vport_routes.h */
	enum route_state routes;
	bool bypassed; /* it cannot take its table, so the routes of others are led around it */
	bool multicast_unknown; /* since the multicast trees last took a view */
	bool needs_remap;	/* an SL-to-VL map that is in use was found wrong, and left so */
	/* What it has refused or ignored. */
	bool needs_top_first, refuses_mft_top, keeps_life_time;
};

struct device {
	struct subnet *subnet;
	uint64_t guid;
	UT_hash_handle hh;
	struct node_info info;
	uint8_t description[NODE_DESCRIPTION_BYTES];
	struct block_cache *caches[ATTRIBUTE_COUNT];
	uint32_t due[STAGE_COUNT]; /* a bit for each attribute that may have work */
	struct session *session;

	enum responsiveness response;
	enum admission admission;
	uint32_t admitted_at; /* on the subnet's clock; a later one may be of another node */
	uint16_t refused_attribute, refused_status; /* what its session last gave up on */
	/*
	 * Hops of its directed route that were read before this, on the subnet's clock, are read
	 * again.
	 */
	uint32_t route_doubted_at;
	uint64_t traps_paid_until_us; /* each trap moves it on; far in the future in a storm */
	bool storm_told;
	uint8_t vendor_silences; /* in a row, when it was asked for GeneralInfo */
	uint8_t vendor_attempts; /* to get it after all, by the routine checks */
	uint8_t pooled_traps;	 /* a bit for each kind that is still to be acted on */

	/* Its index in the topology that is in force, and in the last captured. Or NO_INDEX. */
	uint32_t node, captured_node;
	bool needs_capture;   /* what topologies say of the node itself has changed, not only its
				 links */
	bool may_run_manager; /* one of its ports has said so, and it is in the subnet's list */
	TAILQ_ENTRY(device) manager_listing;
	/* Rounds look only at the listed devices: those that have changed or are not as wanted. */
	TAILQ_ENTRY(device) listing;
	bool is_listed;
	bool is_in_round; /* it was listed when the last topology was captured */
	bool wants_round; /* as soon as its session has caught up */
	bool is_awaited;  /* an operator's request is complete only when its session is idle */

	struct switch_state sw; /* switches only */
	struct device_port ports[];
};

/* A node of the topology that was captured last. */
struct captured_node {
	struct device *device;		   /* NULL once it has left the subnet */
	const struct view_node *published; /* in the last view, or NULL */
	bool has_changed;		   /* possibly, since that view */
	bool is_readdressed; /* its LIDs were not taken over from the topology before */
};

/* How the layers above hear of changes. */
struct subnet_hooks {
	void (*work_due)(void *sessions, struct device *device, enum stage stage);
	void (*device_freed)(void *sessions, struct device *device);
	void *sessions;
	void (*wants_round)(void *round);
	void *round;
	void (*vports_changed)(void *service, struct vports *vports);
	void (*vport_freed)(void *service, struct vport *vport);
	void (*vports_freed)(void *service, struct vports *vports);
	void *vport_service;
};

/* How one kind of device has taken Gets of GeneralInfo; see sm/attributes/general_info.h. */
struct vendor_census {
	uint32_t silent_count; /* those that have left a whole transaction unanswered */
	bool any_has_answered; /* with the attribute; a refusal does not count */
};

struct subnet {
	struct loop *loop;
	struct events *events;
	const struct attribute_class *const *classes; /* by enum attribute */
	struct subnet_hooks hooks;

	struct device *devices; /* by GUID */
	TAILQ_HEAD(, device) listed, possible_managers;
	struct captured_node *captured; /* by node index */
	uint32_t captured_count;
	struct device_port *local;
	struct vport *accepted_vports;	   /* by GUID */
	struct vport_routes *vport_routes; /* NULL until a virtual function has a LID of its own */
	uint32_t function_count, served_function_count;
	const struct topology *topology;    /* the one in force, borrowed; see device.node */
	const struct tables *shared_tables; /* see lft_cache.h; NULL before the first plan */
	uint32_t switch_count, port_count;
	uint32_t clock; /* orders events that may fall into one microsecond */
	struct vendor_census switch_census, adapter_census;
	uint32_t cables_lost, failing_devices;
	uint32_t late_switches; /* slow or failing */
	uint32_t paths_version; /* counts the times that the directed routes were chosen anew */
	uint32_t paths_version_when_pruned;
	uint32_t paths_changes; /* counts those, and the times that one switch got another route */

	bool paths_stale;
	struct device *without_path; /* a switch that has lost the last cable of its route */
	bool overwritten;	     /* a switch has been given another master since it was read */
	/* Since the last topology: */
	bool routes_broken; /* a cable with routes was lost, or a table in use was changed */
	struct event_place broken_at; /* the last such place */
	bool config_changed;	      /* so any node may have to be described or addressed anew */
};

#define DEVICE_FOR_EACH_PORT(port, device)                                                         \
	for (__typeof__ (&(device)->ports[0])(port) = &(device)->ports[!device_is_switch(device)]; \
	     (port) <= &(device)->ports[(device)->info.port_count]; (port)++)

#define SUBNET_FOR_EACH_LISTED(name, subnet)                                  \
	for (struct device * (name) = TAILQ_FIRST(&(subnet)->listed); (name); \
	     (name) = TAILQ_NEXT(name, listing))

static inline bool device_is_switch(const struct device *device)
{
	return device->info.type == NODE_SWITCH;
}

static inline bool device_is_failing(const struct device *device)
{
	return device->response == RESPONSE_FAILING;
}

static inline bool port_is_external(const struct device_port *port)
{
	return device_is_switch(port->device) && port->number;
}

static inline bool port_joins_switches(const struct device_port *port)
{
	return port_is_external(port) && port->peer && port_is_external(port->peer);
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
	return port->number ? port->peer != NULL : port->device->sw.info.enhanced_port0;
}

/* Only the switches' ports and the manager's own can be probed through. */
static inline bool port_is_exit(const struct device_port *port)
{
	return port_is_external(port) || (port->number && port == port->device->subnet->local);
}

static inline bool port_is_quarantined(const struct device_port *port)
{
	return port->neighbour == NEIGHBOUR_DUPLICATE || port->neighbour == NEIGHBOUR_INVALID;
}

static inline enum stage port_probe_stage(const struct device_port *port)
{
	return port->silent_probes || port->neighbour >= NEIGHBOUR_MUTE ? STAGE_REPROBE :
									  STAGE_PROBE;
}

/* A cable seen from one side only may lead to another switch with the same GUID. */
static inline bool port_is_confirmed_at_both_ends(const struct device_port *port)
{
	return port->peer && port->neighbour == NEIGHBOUR_CONFIRMED &&
	       port->peer->neighbour == NEIGHBOUR_CONFIRMED;
}

/* Whether a master's next topology will have the port's cable. */
static inline bool port_has_admitted_cable(const struct device_port *port)
{
	return port_is_confirmed_at_both_ends(port) && port->info.state > PORT_DOWN &&
	       port->peer->info.state > PORT_DOWN && port->device->admission == DEVICE_ADMITTED &&
	       port->peer->device->admission == DEVICE_ADMITTED;
}

static inline struct event_place port_place(const struct device_port *port)
{
	return (struct event_place){ port->device->guid, port->number };
}

static inline bool port_is_suspect(const struct device_port *port, uint64_t now_us)
{
	return port->trouble && port->trouble->suspect_until_us > now_us;
}

static inline struct event_place port_rival(const struct device_port *port)
{
	return port->trouble ? port->trouble->rival : (struct event_place){ 0 };
}

static inline unsigned int port_probe_retries(const struct device_port *port)
{
	return port->trouble ? port->trouble->backoff.attempts : 0;
}

/* Gives the port's trouble, which is made on first use. */
struct port_trouble *port_note_trouble(struct device_port *port);
void port_stop_probe_retries(struct device_port *port);

bool port_rates_differ(const struct port_info *one, const struct port_info *other);
enum link_speed port_speed(const struct device_port *port);
/* Whether traffic may be crossing the device. */
bool device_is_live(const struct device *device);
/* Whether traffic may be reaching an end port. */
bool port_is_live(const struct device_port *port);
struct port_label device_port_label(const struct device_port *port);

/* The size of a port's P_Key table; 0 if it has none. */
unsigned int port_pkey_capacity(const struct device_port *port);
/* End ports have their P_Key tables managed, and so do the switch ports that face them. */
unsigned int port_managed_pkey_blocks(const struct device_port *port);
bool port_pkeys_are_known(const struct device_port *port);
/* Takes count keys, for the slots from first on. Returns whether any of them is new. */
bool port_store_pkeys(struct device_port *port, size_t first, const uint16_t *keys, size_t count);

void subnet_init(struct subnet *subnet, struct loop *loop, struct events *events,
		 const struct attribute_class *const *classes);
void subnet_clear(struct subnet *subnet);
struct device *subnet_find(const struct subnet *subnet, uint64_t guid);
/* The same, and quicker if node is its index in the topology that was captured last. */
struct device *subnet_find_at(const struct subnet *subnet, uint64_t guid, uint32_t node);
struct device_port *subnet_find_port(const struct subnet *subnet, struct event_place place);

/* These two are for the topology that was captured last. */
static inline struct device_port *subnet_port_at(const struct subnet *subnet,
						 const struct topology *topology, uint32_t port)
{
	return &subnet->captured[topology->ports[port].node]
			.device->ports[topology->ports[port].number];
}

static inline struct device *subnet_switch_at(const struct subnet *subnet,
					      const struct topology *topology,
					      uint32_t switch_index)
{
	return subnet->captured[topology->switches[switch_index]].device;
}

/* NULL past the limits of a topology. */
struct device *subnet_add(struct subnet *subnet, const struct node_info *info);
/* Frees a device. Its cables must have been unlinked. */
void subnet_remove(struct device *device);

void port_link(struct device_port *near, struct device_port *far);
/* Takes a port's cable out of the model, and has the other end read and probed again. */
void port_unlink(struct device_port *port);
void port_note_neighbour(struct device_port *port, enum neighbour_event event);
/* The link has trained anew, and a host behind it may have restarted. */
void port_note_training(struct device_port *port);
/* Forgets what is cached of a device that has restarted, or that someone else has written to. */
void device_note_restart(struct device *device);

void device_schedule(struct device *device, enum stage stage, unsigned int attributes);
/* Has the next round look at the device, and asks for that round. */
void device_note_change(struct device *device);
/* Has the next round look at the device, without asking for a round. */
void device_list(struct device *device);
/* Has the next round carry an operator's request out on it, even if one is under way now. */
void device_await(struct device *device);
void device_unlist(struct device *device);
/* The next topology will not take its node over from the last. */
void device_leave_capture(struct device *device);
/* Has the next view copy the device anew. Listed devices are copied anyway. */
void device_outdate_view(const struct device *device);
/* Has elections look at the device's ports from now on. */
void device_note_manager(struct device *device);
/* Has a switch say whether its links have changed, and all of them read if so. */
void switch_check_links(struct device *device);
/* Has all links of a switch read, whatever it says. */
void switch_read_links(struct device *device);
void port_read_again(struct device_port *port);
/* The ends of a link are read at different times, and its rate may have changed in between. */
void port_read_link_again_if_ends_differ(struct device_port *port);
void port_probe_again(struct device_port *port);
/* Has each hop of its directed route read before the route is used, the nearest first. */
void device_doubt_route(struct device *device);
/* Lets both ends of a link that waits for activation look again at whether they may go on. */
void port_wake_link(struct device_port *port);
void port_note_broken_routes(const struct device_port *port);
void port_report_drift(const struct device_port *port, const char *what);

/* Calls fire after a delay that doubles with each attempt. */
void backoff_start(struct backoff *backoff, struct loop *loop, void (*fire)(void *context),
		   void *context);
void backoff_reset(struct backoff *backoff);

#endif
