#include "sm/round/review.h"

#include <inttypes.h>

#include "sm/phases/pkeys.h"
#include "sm/phases/settings.h"

struct reviewer {
	struct subnet *subnet;
	const struct intent *intent;
	struct problems *problems;
	struct review review;
	unsigned int without_lid;
	struct event_place first_without_lid;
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

static struct port_label place_label(const struct subnet *subnet, struct event_place place)
{
	const struct device_port *port = subnet_find_port(subnet, place);

	return port ? device_port_label(port) : port_label("", place.node_guid, place.port);
}

static void review_quarantine(struct reviewer *reviewer, const struct device_port *port)
{
	if (port->quarantine == QUARANTINE_INVALID) {
		problems_add(reviewer->problems, problem_at(port, "invalid_node", LOG_ERR),
			     "the node behind %s describes itself in a way that cannot be right, "
			     "and is left out",
			     device_port_label(port).text);
		return;
	}
	struct device_port *rival = subnet_find_port(reviewer->subnet, port->rival);
	const struct device_port *via = rival ? paths_via(reviewer->subnet, rival) : NULL;
	struct event event = problem_at(port, "duplicate_guid", LOG_ERR);

	event.peer = via ? port_place(via) : port->rival;
	problems_add(reviewer->problems, event,
		     "duplicate GUID: the node behind %s claims to be %s, which is %s%s; the first "
		     "is left out until one is removed or given another GUID",
		     device_port_label(port).text, place_label(reviewer->subnet, port->rival).text,
		     via ? "behind " : "this manager's own",
		     via ? device_port_label(via).text : "");
}

static bool has_lid(const struct reviewer *reviewer, struct device_port *port)
{
	return intent_port(reviewer->intent, port_end(port))->lid;
}

static bool can_be_served(const struct reviewer *reviewer, struct device_port *port)
{
	return !port->device->failing && has_lid(reviewer, port);
}

static void review_idle_link(struct reviewer *reviewer, struct device_port *port)
{
	reviewer->review.ports_not_active++;
	if (!reviewer->intent->may_write || !can_be_served(reviewer, port) ||
	    (port->peer && !can_be_served(reviewer, port->peer)))
		return;
	port_read_again(port);
	/* A link that has only just trained, or whose switch awaits its table, is not to blame. */
	if (port->bounced || (device_is_switch(port->device) && !port->device->lft_complete) ||
	    (port->peer && port_is_external(port->peer) && !port->peer->device->lft_complete))
		return;
	if (port->idle_rounds < UINT8_MAX)
		port->idle_rounds++;
	if (port->idle_rounds > 1)
		problems_add(reviewer->problems, problem_at(port, "port_not_active", LOG_WARNING),
			     "%s does not become Active; trying again",
			     device_port_label(port).text);
}

static void review_port(struct reviewer *reviewer, struct device_port *port)
{
	bool active = port->info.state == PORT_ACTIVE;

	if (port->quarantine)
		review_quarantine(reviewer, port);
	if (port->mute) {
		reviewer->review.ports_not_active += !active;
		reviewer->review.in_service = false;
		problems_add(
			reviewer->problems, problem_at(port, "mute_node", LOG_WARNING),
			"the link at %s is up, but nothing behind it answers, so no route leads "
			"there; trying again",
			device_port_label(port).text);
	}
	if (!port_is_external(port) && (port->peer || !port->number) && !has_lid(reviewer, port) &&
	    !reviewer->without_lid++)
		reviewer->first_without_lid = port_place(port);
	if (port_has_link(port) && !active)
		review_idle_link(reviewer, port);
	else
		port->idle_rounds = 0;
	if (!pkeys_are_managed(port))
		return;
	if (!port->pkeys_safe && !port->device->failing)
		reviewer->review.in_service = false;
	if (port->pkeys_overflow)
		problems_add(reviewer->problems, problem_at(port, "pkey_table_full", LOG_WARNING),
			     "%s holds only %u P_Keys, too few for its partitions; %s",
			     device_port_label(port).text, port_pkey_capacity(port),
			     port_is_external(port) ? "it does not enforce them" :
						      "it is left out of the last ones");
}

/* At protection level 1, a port shows its M_Key only to those who have it. */
static bool is_locked(const struct device_port *port)
{
	return !port_is_external(port) && port->info.m_key_protection && !port->info.m_key &&
	       !port->key_unsure;
}

/* A node that falls silent goes on working, but only as it was last set. */
static void review_failing(struct reviewer *reviewer, struct device *device)
{
	const struct device_port *whole = &device->ports[0];
	bool locked = false;

	DEVICE_FOR_EACH_PORT(port, device) {
		locked = locked || is_locked(port);
		if (!port_is_external(port) && (port->peer || !port->number) &&
		    !settings_are_in_place(reviewer->intent, port))
			reviewer->review.in_service = false;
	}
	if (!locked)
		problems_add(reviewer->problems, problem_at(whole, "node_failing", LOG_WARNING),
			     "%s does not answer; trying again", device_port_label(whole).text);
}

static void review_device(struct reviewer *reviewer, struct device *device)
{
	const struct device_port *whole = &device->ports[0];
	uint16_t top_lid = reviewer->intent->topology->top_lid;
	const char *attribute = smp_attribute_name(device->refused_attribute);

	DEVICE_FOR_EACH_PORT(port, device)
		review_port(reviewer, port);
	if (device->failing) {
		review_failing(reviewer, device);
		return;
	}
	if (device->refused_attribute)
		problems_add(reviewer->problems, problem_at(whole, "node_refuses", LOG_WARNING),
			     "%s does not take %s (status 0x%04x); trying again",
			     device_port_label(whole).text, attribute ? attribute : "a setting",
			     device->refused_status);
	if (device_is_switch(device) && !device->switch_info_stale &&
	    device->switch_info.lft_cap <= top_lid) {
		reviewer->review.in_service = false;
		problems_add(
			reviewer->problems, problem_at(whole, "switch_too_small", LOG_ERR),
			"%s holds only %u LIDs, and the fabric uses LIDs up to %u; routes avoid "
			"it, and its own hosts cannot reach the higher ones",
			device_port_label(whole).text, device->switch_info.lft_cap, top_lid);
	}
	if (device_is_switch(device) && !device->lft_complete)
		reviewer->review.in_service = false;
	if (device->settled)
		device->backoff.attempts = 0;
	else
		reviewer->review.unfinished = true;
}

struct review review_devices(struct subnet *subnet, const struct intent *intent,
			     struct problems *problems)
{
	struct reviewer reviewer = { subnet, intent, problems, .review.in_service = true };

	paths_refresh(subnet);
	HASH_FOR_EACH(device, subnet->devices)
		review_device(&reviewer, device);
	if (reviewer.without_lid)
		problems_add(problems, (struct event){ .kind = "out_of_lids", .priority = LOG_ERR },
			     "no LID is left for %u ports, such as %s: all that exist, or that the "
			     "switches can hold, are in use; lower lmc, or split the fabric",
			     reviewer.without_lid,
			     place_label(subnet, reviewer.first_without_lid).text);
	if (reviewer.review.ports_not_active || reviewer.without_lid)
		reviewer.review.in_service = false;
	return reviewer.review;
}

void review_locks(const struct subnet *subnet, bool has_written, struct problems *problems)
{
	const struct device_port *first = NULL;
	unsigned int count = 0;

	HASH_FOR_EACH(device, subnet->devices) {
		if (has_written && !device->failing)
			continue;
		DEVICE_FOR_EACH_PORT(port, device)
			if (is_locked(port) && !count++)
				first = port;
	}
	if (first)
		problems_add(problems,
			     (struct event){ .kind = "wrong_m_key",
					     .priority = has_written ? LOG_ERR : LOG_WARNING },
			     "%u ports, such as %s, are protected by an M_Key that this manager "
			     "lacks, so it %s; set m_key to that key",
			     count, device_port_label(first).text,
			     has_written ? "cannot configure them" :
					   "may be unable to configure them");
}

void review_routes(const struct route_facts *facts, bool reached, const struct cable_list *damped,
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
	if (!reached)
		problems_add(problems,
			     (struct event){ .kind = "routes_pending", .priority = LOG_WARNING },
			     "not every switch has its new routes yet; trying again");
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
		  struct problems *problems)
{
	const struct peers *peers = mastership_peers(mastership);
	bool is_master = mastership_self(mastership).state == SM_MASTER;

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++) {
		struct event event = { .priority = LOG_WARNING, .at = peer->place };
		const char *what = NULL;

		if (!mastership_allows(mastership, peer->info.guid)) {
			event.kind = "manager_not_allowed";
			what = "is not in allowed_sm_guids";
		} else if (peer->foreign) {
			event.kind = "manager_foreign";
			what = "has another sm_key, so there may be two masters";
		} else if (peer->silent_since_us) {
			event.kind = "manager_silent";
			what = "does not answer";
		} else if (is_master && peer->info.state == SM_MASTER) {
			event.kind = "manager_rival";
			what = "is master too; nothing is written until one has handed over";
		}
		if (what)
			problems_add(problems, event,
				     "the subnet manager at %s, with port GUID 0x%016" PRIx64
				     ", %s",
				     place_label(subnet, peer->place).text, peer->info.guid, what);
	}
}

void review_policy(struct subnet *subnet, const struct pkey_difference *difference, bool held,
		   struct problems *problems)
{
	struct event event = {
		.kind = held ? "partitions_held" : "partitions_differ",
		.priority = difference->widened ? LOG_ERR : LOG_WARNING,
	};

	if (difference->widened || difference->narrowed)
		problems_add(
			problems, event,
			"the partitions here differ from the %s: %u ports would gain access and %u "
			"lose it, such as %s with P_Key 0x%04x%s",
			held ? "last master's" : "master's", difference->widened,
			difference->narrowed, place_label(subnet, difference->place).text,
			difference->key,
			held ? "; nobody gains any until `ibsmctl reload` confirms this policy" :
			       "");
}
