#include "sm/plan/review.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/access/sessions.h"
#include "sm/attributes/port_settings.h"
#include "sm/discovery/discovery.h"
#include "sm/discovery/neighbours.h"
#include "sm/multicast/mft.h"
#include "sm/plan/capture.h"
#include "sm/plan/troubled.h"
#include "sm/sa/sa.h"

struct reviewer {
	struct subnet *subnet;
	const struct sessions *sessions;
	const struct intent *intent;
	struct problems *problems;
	struct review review;
	unsigned int without_lid, switches_behind;
	struct event_place first_without_lid, switch_behind;
	bool device_is_fine; /* the one under review */
};

static struct event problem_at(const struct device_port *port, const char *kind, int priority)
{
	return (struct event){
		.kind = kind,
		.priority = priority,
		.at = port_place(port),
		.peer = port->peer ? port_place(port->peer) : (struct event_place){ 0 },
	};
}

/* The device stays listed, so that the problem is found again for as long as it lasts. */
#define REPORT(reviewer, port, kind_name, priority, ...) \
	((reviewer)->device_is_fine = false,             \
	 problems_add((reviewer)->problems, problem_at(port, kind_name, priority), __VA_ARGS__))

static void note_out_of_service(struct reviewer *reviewer)
{
	reviewer->review.in_service = reviewer->device_is_fine = false;
}

static struct port_label place_label(const struct subnet *subnet, struct event_place place)
{
	const struct device_port *port = subnet_find_port(subnet, place);

	return port ? device_port_label(port) : port_label("", place.node_guid, place.port);
}

static void review_quarantine(struct reviewer *reviewer, const struct device_port *port)
{
	reviewer->device_is_fine = false;
	if (port->neighbour == NEIGHBOUR_INVALID) {
		REPORT(reviewer, port, "invalid_node", LOG_ERR,
		       "the node behind %s describes itself in a way that cannot be right, "
		       "and is left out",
		       device_port_label(port).text);
		return;
	}
	struct device_port *rival = subnet_find_port(reviewer->subnet, port_rival(port));
	const struct device_port *via = rival ? paths_via(rival) : NULL;
	struct event event = problem_at(port, "duplicate_guid", LOG_ERR);
	bool is_own = rival && rival->device == reviewer->subnet->local->device;

	event.peer = via ? port_place(via) : port_rival(port);
	problems_add(reviewer->problems, event,
		     "duplicate GUID: the node behind %s claims to be %s, which is %s%s; the first "
		     "is left out until one is removed or given another GUID",
		     device_port_label(port).text,
		     place_label(reviewer->subnet, port_rival(port)).text,
		     via    ? "behind " :
		     is_own ? "this manager's own" :
			      "out of reach now",
		     via ? device_port_label(via).text : "");
}

static bool lacks_lid(const struct reviewer *reviewer, struct device_port *port)
{
	return port->progress >= LINK_PLANNED &&
	       !intent_port(reviewer->intent, port_end(port))->lid;
}

static bool can_be_served(const struct reviewer *reviewer, struct device_port *port)
{
	return !port || (!device_is_failing(port->device) && !lacks_lid(reviewer, port));
}

static bool awaits_plan(const struct device_port *port)
{
	return port &&
	       (port->progress < LINK_RELEASED ||
		(device_is_switch(port->device) && port->device->sw.routes == ROUTES_UNSETTLED));
}

static bool is_at_work(const struct device_port *port)
{
	return port && (session_owes_work(port->device) ||
			(port_joins_switches(port) &&
			 session_has_work(port->device, STAGE_BIT(STAGE_MULTICAST))));
}

static bool is_slow(const struct device_port *port)
{
	return port && port->device->response == RESPONSE_SLOW;
}

static void review_idle_link(struct reviewer *reviewer, struct device_port *port)
{
	reviewer->review.ports_not_active++;
	reviewer->device_is_fine = false;
	if (intent_is_rehearsal(reviewer->intent) || !can_be_served(reviewer, port) ||
	    !can_be_served(reviewer, port->peer))
		return;
	reviewer->review.unfinished = true;
	if (is_at_work(port) || is_at_work(port->peer)) {
		port->device->wants_round |= is_at_work(port);
		/* Routes must not lead over it while it waits for a slow switch. */
		if (port_joins_switches(port) && (is_slow(port) || is_slow(port->peer)) &&
		    !sessions_of_switches_are_busy(reviewer->sessions, ROUND_STAGES) &&
		    port->idle_rounds < IDLE_ROUNDS_UNTIL_AVOIDED)
			reviewer->review.needs_round |=
				++port->idle_rounds == IDLE_ROUNDS_UNTIL_AVOIDED;
		return;
	}
	/* A link that has only just trained, or whose switch awaits its table, is not to blame. */
	if (awaits_plan(port) || awaits_plan(port->peer))
		return;
	/* Its state may have changed unseen. The next round wakes it again. */
	port_audit(port, ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO));
	if (port->idle_rounds < UINT8_MAX)
		port->idle_rounds++;
	if (port->idle_rounds >= IDLE_ROUNDS_UNTIL_AVOIDED)
		REPORT(reviewer, port, "port_not_active", LOG_WARNING,
		       "%s does not become Active; trying again", device_port_label(port).text);
}

/* A port whose link is up, and whose far end is not in the topology. */
static void review_open_exit(struct reviewer *reviewer, struct device_port *port)
{
	bool is_active = port->info.state == PORT_ACTIVE;

	if (port->neighbour >= NEIGHBOUR_MUTE && !intent_is_rehearsal(reviewer->intent))
		neighbour_retry_later(port);
	if (port_is_quarantined(port)) {
		review_quarantine(reviewer, port);
		return;
	}
	note_out_of_service(reviewer);
	reviewer->review.ports_not_active += !is_active && !port->peer;
	if (port->neighbour == NEIGHBOUR_MUTE)
		REPORT(reviewer, port, "mute_node", LOG_WARNING,
		       "the link at %s is up, but nothing behind it answers, so %s; trying again",
		       device_port_label(port).text,
		       is_active ? "the hosts behind it have only the routes that they had" :
				   "no route leads there");
	else if (port->device->sw.hops >= SMP_MAX_HOPS)
		REPORT(reviewer, port, "node_too_far", LOG_ERR,
		       "the link at %s is up, but a directed route has at most %d hops, so nothing "
		       "behind it can be managed",
		       device_port_label(port).text, SMP_MAX_HOPS);
	else if (device_awaits_probes(port->device))
		reviewer->review.is_settling = true;
	else
		reviewer->review.unfinished |= !device_is_failing(port->device);
}

static void review_pkeys(struct reviewer *reviewer, struct device_port *port)
{
	if (!port->pkeys_in_place) {
		reviewer->device_is_fine = false;
		reviewer->review.in_service &= device_is_failing(port->device);
	}
	if (port->pkeys_overflow)
		REPORT(reviewer, port, "pkey_table_full", LOG_WARNING,
		       "%s holds only %u P_Keys, too few for its partitions; %s",
		       device_port_label(port).text, port_pkey_capacity(port),
		       port_is_external(port) ? "it lets only those pass" :
						"it is left out of the last ones");
}

static void review_port(struct reviewer *reviewer, struct device_port *port)
{
	if (port_is_exit(port) && port->info.state > PORT_DOWN && port->progress == LINK_NEW)
		review_open_exit(reviewer, port);
	if (!port_is_external(port) && lacks_lid(reviewer, port)) {
		note_out_of_service(reviewer);
		if (!reviewer->without_lid++)
			reviewer->first_without_lid = port_place(port);
	}
	if (port_has_link(port) && port->info.state != PORT_ACTIVE) {
		review_idle_link(reviewer, port);
	} else if (port->idle_rounds) {
		/* It may have been avoided, and can be used now. */
		reviewer->review.needs_round |= port->idle_rounds >= IDLE_ROUNDS_UNTIL_AVOIDED;
		port->idle_rounds = 0;
	}
	if (port_managed_pkey_blocks(port))
		review_pkeys(reviewer, port);
}

static void review_multicast(struct reviewer *reviewer, struct device *device)
{
	const struct device_port *whole = &device->ports[0];

	if (!mft_is_in_place(sa_multicast_tables(reviewer->intent->sa), device->guid))
		REPORT(reviewer, whole, "multicast_table_failed", LOG_WARNING,
		       "the multicast table of %s %s, so groups may miss members; trying again",
		       device_port_label(whole).text,
		       device_is_failing(device) ? "cannot be reached" :
						   "does not take what is written to it");
}

static bool has_unknown_m_key(const struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		if (port_has_unknown_m_key(port))
			return true;
	return false;
}

/* A node that falls silent goes on working, but only as it was last set. */
static void review_failing(struct reviewer *reviewer, struct device *device)
{
	const struct device_port *whole = &device->ports[0];

	reviewer->device_is_fine = false;
	DEVICE_FOR_EACH_PORT(port, device) {
		if (!port_is_external(port) && port->progress >= LINK_PLANNED &&
		    !settings_are_in_place(reviewer->intent, port))
			note_out_of_service(reviewer);
	}
	if (!has_unknown_m_key(device))
		REPORT(reviewer, whole, "node_failing", LOG_WARNING,
		       "%s does not answer; trying again", device_port_label(whole).text);
	if (device_is_switch(device))
		review_multicast(reviewer, device);
}

static void review_refusal(struct reviewer *reviewer, struct device *device)
{
	const struct device_port *whole = &device->ports[0];
	const char *attribute = smp_attribute_name(device->refused_attribute);

	/* review_locks() reports all such nodes together. */
	if (has_unknown_m_key(device)) {
		note_out_of_service(reviewer);
		return;
	}
	if (device->refused_attribute == UMAD_SM_ATTR_MCAST_FT)
		review_multicast(reviewer, device);
	REPORT(reviewer, whole, "node_refuses", LOG_WARNING,
	       "%s does not take %s (status 0x%04x); trying again", device_port_label(whole).text,
	       attribute ? attribute : "a setting", device->refused_status);
}

static void review_switch(struct reviewer *reviewer, struct device *device)
{
	const struct device_port *whole = &device->ports[0];
	uint16_t top_lid = reviewer->intent->topology->top_lid;

	if (device->sw.info.lft_cap <= top_lid) {
		note_out_of_service(reviewer);
		REPORT(reviewer, whole, "switch_too_small", LOG_ERR,
		       "%s holds only %u LIDs, and the fabric uses LIDs up to %u; routes avoid it, "
		       "and its own hosts cannot reach the higher ones",
		       device_port_label(whole).text, device->sw.info.lft_cap, top_lid);
	}
	if (device->sw.routes != ROUTES_AT_GOAL && !intent_is_rehearsal(reviewer->intent)) {
		note_out_of_service(reviewer);
		/* Name a slow or refusing switch: the others only wait for it. */
		if (!reviewer->switches_behind++ || device->response != RESPONSE_PROMPT ||
		    device->refused_attribute)
			reviewer->switch_behind = port_place(whole);
	}
	if (!forwarding_is_plain(&device->sw.forwarding))
		note_out_of_service(reviewer);
	if (device->sw.bypassed || device->sw.needs_remap) {
		reviewer->device_is_fine = false;
		reviewer->review.unfinished = true;
		reviewer->review.needs_round |= device->sw.bypassed &&
						device->sw.routes == ROUTES_AT_GOAL &&
						!device->refused_attribute;
	}
}

static void review_device(struct reviewer *reviewer, struct device *device, bool was_cut_short)
{
	reviewer->device_is_fine = !device->wants_round && !(was_cut_short && device->is_in_round);
	DEVICE_FOR_EACH_PORT(port, device)
		review_port(reviewer, port);
	if (device_is_failing(device))
		review_failing(reviewer, device);
	else if (device->refused_attribute)
		review_refusal(reviewer, device);
	if (device->node == NO_INDEX)
		note_out_of_service(reviewer);
	else if (device_is_switch(device))
		review_switch(reviewer, device);
	if (session_owes_work(device)) {
		device->wants_round = reviewer->review.is_settling = true;
		reviewer->review.request_is_open |= device->is_awaited;
	} else if (!was_cut_short && !device->wants_round) {
		device->is_awaited = false;
	}
	if (!reviewer->device_is_fine || device->wants_round)
		return;
	session_note_success(device);
	device_unlist(device);
}

struct review review_devices(struct subnet *subnet, const struct sessions *sessions,
			     const struct intent *intent, bool was_cut_short,
			     struct problems *problems)
{
	struct reviewer reviewer = { subnet, sessions, intent, problems,
				     .review.in_service = true };

	for (struct device *device = TAILQ_FIRST(&subnet->listed), *following; device;
	     device = following) {
		following = TAILQ_NEXT(device, listing);
		review_device(&reviewer, device, was_cut_short);
	}
	if (reviewer.without_lid)
		problems_add(problems, (struct event){ .kind = "out_of_lids", .priority = LOG_ERR },
			     "no LID is left for %u ports, such as %s: all that exist, or that the "
			     "switches can hold, are in use; lower lmc, or split the fabric",
			     reviewer.without_lid,
			     place_label(subnet, reviewer.first_without_lid).text);
	if (reviewer.switches_behind)
		problems_add(
			problems,
			(struct event){ .kind = "routes_pending", .priority = LOG_WARNING },
			"new routes have not reached %u of the switches, such as %s, so hosts may "
			"be unable to reach each other; trying again",
			reviewer.switches_behind, place_label(subnet, reviewer.switch_behind).text);
	if (!sa_multicast_is_safe(intent->sa))
		problems_add(problems,
			     (struct event){ .kind = "multicast_unsafe", .priority = LOG_WARNING },
			     "the unicast routes leave no room for a multicast tree that is proven "
			     "deadlock-free; groups are served all the same");
	if (reviewer.review.ports_not_active)
		reviewer.review.in_service = false;
	return reviewer.review;
}

void review_locks(const struct subnet *subnet, bool has_written, struct problems *problems)
{
	const struct device_port *first = NULL;
	unsigned int count = 0;

	SUBNET_FOR_EACH_LISTED(device, subnet) {
		DEVICE_FOR_EACH_PORT(port, device)
			if (port_has_unknown_m_key(port) && !count++)
				first = port;
	}
	if (first)
		problems_add(
			problems,
			(struct event){ .kind = "wrong_m_key",
					.priority = has_written ? LOG_ERR : LOG_WARNING },
			"%u ports, such as %s, are protected by an M_Key that this manager "
			"lacks, so it %s; give it the secret or the m_key of the manager that locked them",
			count, device_port_label(first).text,
			has_written ? "cannot configure them" : "may be unable to configure them");
}

void review_routes(const struct route_facts *facts, const struct cable_list *damped,
		   const struct topology *topology, struct problems *problems)
{
	if (facts->missing_routes)
		problems_add(problems,
			     (struct event){ .kind = "routes_missing", .priority = LOG_ERR },
			     "%" PRIu64 " routes are missing: %s", facts->missing_routes,
			     facts->reason.text);
	if (!facts->deadlock_free)
		problems_add(problems,
			     (struct event){ .kind = "credit_loop", .priority = LOG_WARNING },
			     "the routes can deadlock, which allow_credit_loops permits");
	if (facts->fell_back)
		problems_add(problems,
			     (struct event){ .kind = "engine_refused", .priority = LOG_WARNING },
			     "%s runs instead of the first engine asked for: %s", facts->engine,
			     facts->reason.text);
	for (size_t i = 0; i < damped->count; i++) {
		uint32_t port = damped->ports[i], peer = topology->ports[port].peer;

		problems_add(
			problems,
			(struct event){ .kind = "link_damped",
					.priority = LOG_WARNING,
					.at = topology_place(topology, port),
					.peer = topology_place(topology, peer) },
			"the link between %s and %s flaps; until it is steady, it carries only "
			"routes that have no other way",
			topology_label(topology, port).text, topology_label(topology, peer).text);
	}
}

void review_peers(struct subnet *subnet, const struct mastership *mastership,
		  const struct lock *lock, struct problems *problems)
{
	const struct peers *peers = mastership_peers(mastership);
	bool is_master = mastership_self(mastership).state == SM_MASTER;

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++) {
		struct event event = { .priority = LOG_WARNING, .at = peer->place };
		const char *what = NULL;

		if (!mastership_allows(mastership, peer->info.guid)) {
			event.kind = "manager_not_allowed";
			what = "is not in allowed_sm_guids";
		} else if (peer->heard_us && !peer->has_sm_key) {
			event.kind = "manager_foreign";
			what = "has another sm_key, so there may be two masters";
		} else if (peer->standing == PEER_IS_STRANGER) {
			event.kind = "manager_without_secret";
			what = "lacks the secret, so it has no say, and cannot take over";
		} else if (peer->silent_since_us) {
			event.kind = "manager_silent";
			what = "does not answer";
		} else if (is_master && peer->info.state == SM_MASTER && !peer->locked_out) {
			event.kind = "manager_rival";
			what = "is master too; nothing is written until one has handed over";
		} else if (!peer->has_secret && lock_is_deferred(lock)) {
			event.kind = "manager_without_secret";
			what = "does not share this manager's secret, which keeps this one from locking the fabric";
		}
		if (what)
			problems_add(problems, event,
				     "the subnet manager at %s, with port GUID 0x%016" PRIx64
				     ", %s",
				     place_label(subnet, peer->place).text, peer->info.guid, what);
	}
}

void review_policy(struct subnet *subnet, const struct pkey_difference *difference, bool is_master,
		   struct problems *problems)
{
	bool held = is_master && difference->widened;
	struct event event = {
		.kind = held ? "partitions_held" : "partitions_differ",
		.priority = difference->widened ? LOG_ERR : LOG_WARNING,
	};

	if (difference->widened || difference->narrowed)
		problems_add(
			problems, event,
			"the partitions here differ from the %s: %u ports would gain access and %u "
			"lose it, such as %s with P_Key 0x%04x%s",
			is_master ? "last master's" : "master's", difference->widened,
			difference->narrowed, place_label(subnet, difference->place).text,
			difference->key,
			held ? "; nobody gains any until `ibsmctl reload` confirms this policy" :
			       "");
}
