/* The states of a manager, and the survey and election that lead from one to the next. */
#include "base/alloc.h"
#include "mad/notice.h"
#include "sm/access/paths.h"
#include "sm/access/sessions.h"
#include "sm/election/mastership_state.h"

static const char *const state_names[] = { "not active", "discovering", "standby", "master" };

struct device_port *mastership_port_of(const struct mastership *mastership, const struct peer *peer)
{
	struct device_port *port = subnet_find_port(mastership->setup.subnet, peer->place);

	return port && paths_reach(port) ? port : NULL;
}

static void enter(struct mastership *mastership, enum sm_state state, const char *why)
{
	if (mastership->self.state != state)
		events_emit(mastership->setup.subnet->events,
			    (struct event){ .kind = "role", .priority = LOG_NOTICE }, "now %s: %s",
			    state_names[state], why);
	mastership->self.state = (uint8_t)state;
	mastership->awaited = 0;
	if (state != SM_MASTER) {
		mastership->unacknowledged = 0;
		mastership_choose_heir(mastership, 0);
	}
	/* A new election goes by priority again, whatever the operator chose earlier. */
	for (size_t i = 0; state == SM_DISCOVERING && i < mastership->peers.count; i++)
		mastership->peers.list[i].is_passed_over = false;
	mastership->handing_over = mastership->checking_port = false;
	mastership->polls_without_master = 0;
}

void mastership_start_over(struct mastership *mastership, enum sm_state state, const char *why)
{
	enter(mastership, state, why);
	mastership->had_rival = false;
	mastership_doubt_peer(mastership, 0);
	mastership_cancel_survey(mastership);
	mastership->setup.start_over(mastership->setup.context);
}

/* Not every adapter sends a trap when it gains a manager, so a standby sends its own. */
void mastership_announce(struct mastership *mastership)
{
	const struct device_port *local = mastership->setup.subnet->local;
	const struct peer *master = mastership_awaited(mastership);
	struct device_port *port = master ? mastership_port_of(mastership, master) : NULL;
	uint8_t mad[MAD_BYTES];

	if (!port || !local->info.lid || !port->info.lid || mastership->options->read_only)
		return;
	struct notice notice = notice_of_manager(local->info.lid, local->device->info.type,
						 local->info.capabilities | PORT_CAP_IS_SM);

	smp_init_lid_routed(mad, UMAD_METHOD_TRAP, UMAD_ATTR_NOTICE, 0, 0);
	notice_encode(&notice, mad + SMP_DATA_AT);
	transactions_respond(mastership->setup.smps, mad, sizeof(mad),
			     &(struct mad_address){ .lid = port->info.lid });
}

struct mastership *mastership_create(const struct mastership_setup *setup)
{
	struct mastership *mastership = xcalloc(1, sizeof(*mastership));

	mastership->setup = *setup;
	mastership->self.state = SM_DISCOVERING;
	mastership->stream = mad_stream_create(setup->smps, &polling_handlers, mastership);
	mastership->asking_back = mad_stream_create(setup->smps, &asking_back_handlers, mastership);
	secret_derive(setup->secret, "sm_key", mastership->proof_keys.of_secret);
	mastership->timer = loop_timer_create(setup->loop, polling_tick, mastership);
	loop_timer_start(mastership->timer, POLL_US);
	return mastership;
}

void mastership_destroy(struct mastership *mastership)
{
	if (!mastership)
		return;
	mad_stream_destroy(mastership->stream);
	mad_stream_destroy(mastership->asking_back);
	loop_timer_destroy(mastership->timer);
	free(mastership);
}

void mastership_use(struct mastership *mastership, const struct options *options)
{
	if (options->sm_key != mastership->proof_keys.sm_key)
		mastership_doubt_peer(mastership, 0);
	mastership->options = options;
	mastership->proof_keys.sm_key = options->sm_key;
	mastership->self.priority = (uint8_t)options->sm_priority;
}

void mastership_reset(struct mastership *mastership, uint64_t port_guid)
{
	mastership_cancel_survey(mastership);
	enter(mastership, mastership->options->sm_inactive ? SM_NOT_ACTIVE : SM_DISCOVERING,
	      "starting from the local port");
	mastership->self.guid = port_guid;
	mastership->peers.count = 0;
	mastership->had_rival = false;
}

struct sm_info mastership_self(const struct mastership *mastership)
{
	return mastership->self;
}

const struct peers *mastership_peers(const struct mastership *mastership)
{
	return &mastership->peers;
}

const struct peer *mastership_awaited(const struct mastership *mastership)
{
	return peers_find(&mastership->peers, mastership->awaited);
}

bool mastership_allows(const struct mastership *mastership, uint64_t port_guid)
{
	const struct guid_list *allowed = &mastership->options->allowed_sm_guids;

	for (size_t i = 0; i < allowed->count; i++)
		if (allowed->guids[i] == port_guid)
			return true;
	return !allowed->count || port_guid == mastership->self.guid;
}

bool mastership_take_predecessor(struct mastership *mastership)
{
	bool had = mastership->had_predecessor;

	mastership->had_predecessor = false;
	return had;
}

static void list_peer(struct mastership *mastership, const struct peers *before,
		      const struct device_port *port)
{
	const struct peer *known = peers_find(before, port->guid);
	struct peer *peer = &mastership->peers.list[mastership->peers.count++];

	*peer = known ? *known : (struct peer){ .info.guid = port->guid, .stale = true };
	peer->place = port_place(port);
	peer->is_allowed = mastership_allows(mastership, port->guid);
	mastership->had_company = true;
	/* An old answer proves nothing: the peer may have become master since. */
	if (!peer->silent_since_us &&
	    loop_now_us(mastership->setup.loop) > peer->heard_us + POLL_US)
		peer->stale = true;
	if (!known)
		events_emit(mastership->setup.subnet->events,
			    (struct event){ .kind = "manager_found",
					    .priority = LOG_INFO,
					    .at = peer->place },
			    "another subnet manager runs at %s", device_port_label(port).text);
}

/* The local port's MasterSMLID, if no known port has that LID and discovery is incomplete; or 0. */
static uint16_t hidden_lid(const struct subnet *subnet)
{
	uint16_t lid = subnet->local->info.lid ? subnet->local->info.sm_lid : 0;
	bool is_blind = false;

	HASH_FOR_EACH(device, subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device) {
			if (!port_is_external(port) && port->info.lid == lid)
				return 0;
			is_blind = is_blind ||
				   (port->number && port->info.state == PORT_ACTIVE &&
				    port_is_exit(port) &&
				    (!port->peer || session_has_work(port->peer->device,
								     STAGE_BIT(STAGE_OBSERVE))) &&
				    !port_is_quarantined(port));
		}
	return is_blind ? lid : 0;
}

enum peer_rank { RANK_MATTERS, RANK_UNKNOWN, RANK_STRANGER };

/* Hosts that run many managers must not crowd the real ones out of the list. */
static enum peer_rank rank_of(const struct subnet *subnet, const struct peers *before,
			      const struct device_port *port)
{
	const struct peer *known = peers_find(before, port->guid);

	if (port->info.lid == subnet->local->info.sm_lid)
		return RANK_MATTERS;
	if (!known)
		return RANK_UNKNOWN;
	return known->standing == PEER_IS_STRANGER ? RANK_STRANGER : RANK_MATTERS;
}

/*
 * A stranger that has been dropped from the list is unknown again. So each survey goes on where the
 * last one stopped, or the same strangers would fill the list time after time.
 */
static void list_unknown_peers(struct mastership *mastership, const struct peers *before,
			       const struct device_port *const *ports, size_t count)
{
	size_t first = count > MAX_PEERS ? mastership->turns.next : 0, passed = 0;
	uint64_t guid_sum = 0;

	for (size_t i = 0; i < count; i++)
		guid_sum += ports[i]->guid;
	if (guid_sum != mastership->turns.guid_sum)
		mastership->turns.remaining = count;
	for (; passed < count && mastership->peers.count < MAX_PEERS; passed++) {
		const struct device_port *port = ports[(first + passed) % count];

		if (rank_of(mastership->setup.subnet, before, port) == RANK_UNKNOWN)
			list_peer(mastership, before, port);
	}
	mastership->turns.guid_sum = guid_sum;
	mastership->turns.next = first + passed;
	/* If peers that matter fill the list, further turns would find no room either. */
	mastership->turns.remaining -=
		passed ? MIN(passed, mastership->turns.remaining) : mastership->turns.remaining;
}

static void list_peers_of_rank(struct mastership *mastership, const struct peers *before,
			       const struct device_port *const *ports, size_t count,
			       enum peer_rank rank)
{
	for (size_t i = 0; i < count && mastership->peers.count < MAX_PEERS; i++)
		if (rank_of(mastership->setup.subnet, before, ports[i]) == rank)
			list_peer(mastership, before, ports[i]);
}

static void list_peers(struct mastership *mastership)
{
	struct subnet *subnet = mastership->setup.subnet;
	struct peers before = mastership->peers;
	const struct device_port **ports = NULL;
	size_t count = 0, capacity = 0;
	const struct device *device;

	TAILQ_FOREACH(device, &subnet->possible_managers, manager_listing)
		for (unsigned int number = 0;
		     number <= (device_is_switch(device) ? 0U : device->info.port_count);
		     number++) {
			const struct device_port *port = &device->ports[number];

			if (port_can(port, PORT_CAP_IS_SM) &&
			    (port != subnet->local || mastership->options->read_only) &&
			    paths_reach(port))
				*ARRAY_PUSH(ports, count, capacity) = port;
		}
	mastership->peers.count = 0;
	list_peers_of_rank(mastership, &before, ports, count, RANK_MATTERS);
	list_unknown_peers(mastership, &before, ports, count);
	list_peers_of_rank(mastership, &before, ports, count, RANK_STRANGER);
	free(ports);
}

void mastership_survey(struct mastership *mastership, void (*done)(void *context), void *context)
{
	struct subnet *subnet = mastership->setup.subnet;

	list_peers(mastership);
	mastership->hidden.lid = mastership->self.state == SM_MASTER ? 0 : hidden_lid(subnet);
	mastership->hidden.stale = mastership->hidden.lid;
	mastership->hidden.answers = false;
	/* A master does not wait for a poll of a silent peer, unless some peer has to be heard. */
	bool any_stale = mastership->self.state != SM_MASTER;

	for (size_t i = 0; i < mastership->peers.count; i++) {
		const struct peer *peer = &mastership->peers.list[i];

		any_stale =
			any_stale || peer->stale || (!peer->silent_since_us && !peer->info.state);
	}
	if (!any_stale && !mastership->handing_over && !mastership->had_rival)
		mad_stream_cancel(mastership->stream);
	mastership->surveyed = done;
	mastership->survey_context = context;
	mad_stream_wake(mastership->stream);
}

void mastership_cancel_survey(struct mastership *mastership)
{
	mastership->surveyed = NULL;
	mad_stream_cancel(mastership->stream);
}

static void follow(struct mastership *mastership, const struct peer *peer)
{
	struct device_port *port = peer ? mastership_port_of(mastership, peer) : NULL;
	bool was_following = peer && mastership->awaited == peer->info.guid;
	char *why =
		xasprintf("following the manager at %s", port ? device_port_label(port).text : "");

	if (!was_following)
		enter(mastership, SM_STANDBY, mastership->options->read_only ? "read-only" : why);
	free(why);
	if (!peer || mastership->options->read_only)
		return;
	mastership->awaited = peer->info.guid;
	mastership->had_predecessor = mastership->had_predecessor || peer->info.state == SM_MASTER;
	mastership_announce(mastership);
}

void mastership_abstain(struct mastership *mastership, bool abstains)
{
	bool ends = mastership->abstains && !abstains;

	mastership->abstains = abstains;
	if (abstains)
		enter(mastership, SM_NOT_ACTIVE, "it could not manage this fabric");
	else if (ends && mastership->self.state == SM_NOT_ACTIVE &&
		 !mastership->options->sm_inactive)
		mastership_start_over(mastership, SM_DISCOVERING, "it can manage this fabric now");
}

bool mastership_review_lock(struct mastership *mastership, bool has_led, bool holds_policy)
{
	return lock_review(
		mastership->setup.lock, &mastership->peers,
		(struct lock_situation){ .is_master = mastership->self.state == SM_MASTER,
					 .has_led = has_led,
					 .holds_policy = holds_policy });
}

/* A master that is locked out of its own port gives way even to a foreign master. */
static bool has_lost_to_lock(const struct mastership *mastership)
{
	const struct peers *peers = &mastership->peers;

	if (mastership->self.state != SM_MASTER ||
	    !port_has_unknown_m_key(mastership->setup.subnet->local))
		return false;
	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (peer->info.state == SM_MASTER && !peer->silent_since_us && !peer->locked_out)
			return true;
	return false;
}

bool mastership_elect(struct mastership *mastership)
{
	const struct peer *peer;
	enum verdict verdict = election_decide(&mastership->self, &mastership->peers, &peer);

	if (mastership->self.state == SM_NOT_ACTIVE)
		return false;
	if (has_lost_to_lock(mastership)) {
		mastership_start_over(mastership, SM_DISCOVERING,
				      "another master has locked the fabric");
		return false;
	}
	if (verdict == VERDICT_HAND_OVER && peer->info.state == SM_STANDBY &&
	    !mastership->setup.may_hand_over(mastership->setup.context, peer->info.guid))
		verdict = VERDICT_LEAD;
	if (verdict == VERDICT_FOLLOW || mastership->options->read_only) {
		follow(mastership, verdict == VERDICT_FOLLOW ? peer : NULL);
		return false;
	}
	if (verdict == VERDICT_LEAD && mastership->hidden.answers) {
		enter(mastership, SM_STANDBY,
		      "a master answers from behind a switch that does not");
		mastership->had_predecessor = true;
		return false;
	}
	/* What a standby has read may be older than the last writes of the master. */
	if (verdict == VERDICT_LEAD && mastership->self.state == SM_STANDBY) {
		mastership_start_over(mastership, SM_DISCOVERING,
				      "the manager that we follow is gone");
		return false;
	}
	mastership->had_rival |= lock_take_won_contest(mastership->setup.lock) &&
				 mastership->self.state == SM_MASTER;
	if (verdict == VERDICT_LEAD && mastership->had_rival) {
		mastership_start_over(mastership, SM_MASTER, "");
		return false;
	}
	if (verdict == VERDICT_LEAD) {
		enter(mastership, SM_MASTER, "no other manager is master, or has a better claim");
		return true;
	}
	mastership->awaited = peer->info.guid;
	mastership->had_rival = mastership->had_rival || peer->info.state == SM_MASTER;
	mastership->handing_over = verdict == VERDICT_HAND_OVER;
	if (mastership->handing_over) {
		mastership_doubt_peer(mastership, peer->info.guid);
		mad_stream_wake(mastership->stream);
	} else {
		mastership_announce(mastership);
	}
	return false;
}

void mastership_choose_heir(struct mastership *mastership, uint64_t port_guid)
{
	for (size_t i = 0; i < mastership->peers.count; i++) {
		struct peer *peer = &mastership->peers.list[i];

		peer->is_heir = peer->info.guid == port_guid;
		peer->is_passed_over &= !port_guid;
	}
}

void mastership_pass_over_peers(struct mastership *mastership)
{
	for (size_t i = 0; i < mastership->peers.count; i++)
		mastership->peers.list[i].is_passed_over = true;
}

bool mastership_doubt_peer(struct mastership *mastership, uint64_t port_guid)
{
	for (size_t i = 0; i < mastership->peers.count; i++)
		if (!port_guid || mastership->peers.list[i].info.guid == port_guid)
			mastership->peers.list[i].stale = true;
	return peers_find(&mastership->peers, port_guid);
}

bool mastership_take_company(struct mastership *mastership)
{
	bool had = mastership->had_company;

	mastership->had_company = false;
	return had;
}

bool mastership_take_unknown_asker(struct mastership *mastership)
{
	bool has = mastership->has_unknown_asker;

	mastership->has_unknown_asker = false;
	return has;
}
