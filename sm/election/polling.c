/* Polling the other managers, and reacting to their answers and their silence. */
#include "sm/access/paths.h"
#include "sm/election/mastership_state.h"

enum {
	/* A master polls its peers, and a standby announces itself, once in so many ticks. */
	CALM_POLLS = 5,
	/* Polls that a standby gives a better manager to become master, before it looks again. */
	CANDIDATE_POLLS = 10,
};

static void ask_for_sm_info(const struct mastership *mastership, struct device_port *port,
			    struct mad_request *request)
{
	paths_address(port, UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO, 0, request);
	/* The peer may be a tenant's program, and an ibsmd answers without the key, so omit it. */
	if (keyring_is_derived(mastership->setup.keyring, port->guid, port->m_key))
		wire_put64(request->mad + SMP_M_KEY_AT, 0);
	proof_add_challenge(request->mad + SMP_DATA_AT);
}

static void command(const struct mastership *mastership, const struct peer *peer,
		    struct device_port *port, uint32_t control, struct mad_request *request)
{
	struct sm_info self = mastership->self;

	paths_address(port, UMAD_METHOD_SET, UMAD_SM_ATTR_SM_INFO, control, request);
	/*
	 * sm_key is sent only to a manager that has shown it and cannot check proofs, such as
	 * OpenSM.
	 */
	if (peer->has_sm_key && !peer->gives_proofs)
		self.sm_key = mastership->options->sm_key;
	/* OpenSM accepts an ACKNOWLEDGE only if its sender claims to be a standby. */
	if (control == SM_ACKNOWLEDGE)
		self.state = SM_STANDBY;
	sm_info_encode(&self, request->mad + SMP_DATA_AT);
	proof_add_to_set(&mastership->proof_keys, peer->info.guid, control,
			 request->mad + SMP_DATA_AT);
}

static bool ask_hidden_master(struct mastership *mastership, struct mad_request *request)
{
	const struct device_port *local = mastership->setup.subnet->local;

	if (!mastership->hidden.stale || !local)
		return false;
	mastership->hidden.stale = false;
	smp_init_lid_routed(request->mad, UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO, 0,
			    local->info.m_key_protection >= 2 ? local->m_key : 0);
	request->address.lid = mastership->hidden.lid;
	return true;
}

static void hear_hidden_master(struct mastership *mastership, const uint8_t *data)
{
	struct sm_info info = { 0 };

	if (data)
		sm_info_decode(&info, data);
	mastership->hidden.answers = info.state == SM_MASTER;
	if (!mastership->hidden.answers && !mastership->surveyed &&
	    mastership->self.state == SM_STANDBY && !mastership->awaited)
		mastership_start_over(mastership, SM_DISCOVERING, "the master cannot be reached");
}

/*
 * OpenSM becomes a standby without an ACKNOWLEDGE, and logs an error if one arrives while it is
 * still master. Other managers may wait for one, so it is sent after one poll interval at the
 * latest.
 */
static bool acknowledge_handover(struct mastership *mastership, struct mad_request *request)
{
	const struct peer *peer = peers_find(&mastership->peers, mastership->unacknowledged);
	struct device_port *port = peer ? mastership_port_of(mastership, peer) : NULL;

	if (!port || (peer->info.state != SM_STANDBY &&
		      loop_now_us(mastership->setup.loop) < mastership->handover_us + POLL_US))
		return false;
	mastership->unacknowledged = 0;
	command(mastership, peer, port, SM_ACKNOWLEDGE, request);
	request->detail = peer->info.guid;
	return true;
}

static bool next(void *context, struct mad_request *request)
{
	struct mastership *mastership = context;

	if (mastership->unacknowledged && acknowledge_handover(mastership, request))
		return true;
	for (size_t i = 0; i < mastership->peers.count; i++) {
		struct peer *peer = &mastership->peers.list[i];
		struct device_port *port =
			peer->stale ? mastership_port_of(mastership, peer) : NULL;
		bool awaited = peer->info.guid == mastership->awaited;

		if (!port)
			continue;
		request->detail = peer->info.guid;
		peer->stale = false;
		if (awaited && mastership->handing_over)
			command(mastership, peer, port, SM_HANDOVER, request);
		else if (awaited && mastership->checking_port)
			paths_address(port, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO,
				      port_info_modifier(port), request);
		else
			ask_for_sm_info(mastership, port, request);
		return true;
	}
	return ask_hidden_master(mastership, request);
}

static void on_handover(struct mastership *mastership, struct peer *peer, int result)
{
	mastership->handing_over = false;
	if (!result || peer->info.state == SM_MASTER) {
		mastership->gave_way_to = peer->is_heir ? peer->info.guid : 0;
		mastership_start_over(mastership, SM_STANDBY,
				      peer->is_heir ? "the subnet was handed over, as asked" :
						      "the subnet was handed to a better manager");
		return;
	}
	/* Only the reply may have been lost, so the peer is polled before anything is written. */
	peer->refused = peer->stale = true;
	mastership->setup.wants_round(mastership->setup.context);
}

/* The master was silent. Its port tells whether it is gone or only slow. */
static void on_port_check(struct mastership *mastership, const struct peer *peer,
			  const uint8_t *data)
{
	struct port_info info;

	mastership->checking_port = false;
	if (!data) {
		mastership_start_over(mastership, SM_DISCOVERING, "the master cannot be reached");
		return;
	}
	port_info_decode(&info, data);
	if (!(info.capabilities & PORT_CAP_IS_SM))
		mastership_start_over(mastership, SM_DISCOVERING, "the master has left its port");
	else if (peer->given_up)
		mastership_start_over(mastership, SM_DISCOVERING,
				      "the master has been silent for too long");
}

static void record_keys(const struct mastership *mastership, struct peer *peer,
			struct proof_verdict proof)
{
	uint64_t shown = peer->info.sm_key, own = mastership->options->sm_key;

	peer->gives_proofs = proof.was_given;
	peer->has_secret = proof.has_secret;
	/* An SM_Key of 0 may only be hidden. That passes for a match if ours is well known. */
	peer->has_sm_key = proof.was_given ? proof.has_sm_key :
					     shown == own || (!shown && key_is_well_known(own));
	peer->info.sm_key = 0;
	if (peer->has_secret) {
		peer->standing = PEER_COUNTS;
		peer->locked_out = false;
	} else if (!lock_admits(mastership->setup.lock, peer->info.guid)) {
		peer->standing = PEER_IS_STRANGER;
	}
}

/* data is NULL if the peer was silent. Returns whether an election could now end otherwise. */
static bool record_answer(struct mastership *mastership, struct peer *peer,
			  const struct mad_request *request, const uint8_t *data)
{
	const struct options *options = mastership->options;
	uint64_t now_us = loop_now_us(mastership->setup.loop);
	struct peer before = *peer;

	if (!data) {
		peer->silent_since_us = peer->silent_since_us ? peer->silent_since_us : now_us;
		peer->given_up = now_us - peer->silent_since_us >=
				 MILLISECONDS(options->sminfo_polling_timeout) *
					 options->polling_retry_number;
		return !before.silent_since_us;
	}
	sm_info_decode(&peer->info, data);
	peer->info.guid = before.info.guid;
	record_keys(mastership, peer,
		    proof_check_answer(&mastership->proof_keys, request->mad + SMP_DATA_AT, data,
				       peer->info.guid));
	/*
	 * A second master may have written to the fabric, even if it is gone by the next election.
	 */
	mastership->had_rival |= mastership->self.state == SM_MASTER &&
				 peer->info.state == SM_MASTER && !peer_is_foreign(peer);
	peer->is_passed_over &= peer->info.state >= SM_STANDBY;
	peer->heard_us = now_us;
	peer->silent_since_us = 0;
	peer->given_up = false;
	return before.silent_since_us || before.info.state != peer->info.state ||
	       before.info.priority != peer->info.priority ||
	       before.has_sm_key != peer->has_sm_key || before.has_secret != peer->has_secret;
}

static void warn_of_silence(const struct mastership *mastership, const struct peer *master,
			    const struct device_port *port)
{
	events_emit(mastership->setup.subnet->events,
		    (struct event){ .kind = "manager_silent",
				    .priority = LOG_WARNING,
				    .at = master->place },
		    "the master at %s does not answer; taking over if it has left, or stays silent",
		    port ? device_port_label(port).text : "a port out of reach");
}

static void watch_as_standby(struct mastership *mastership, struct peer *peer)
{
	if (peer->silent_since_us) {
		mastership->checking_port = peer->stale = true;
	} else if (peer->info.state == SM_MASTER) {
		mastership->had_predecessor = true;
		mastership->polls_without_master = 0;
	} else if (!election_is_better(&peer->info, &mastership->self) ||
		   peer->info.state == SM_NOT_ACTIVE ||
		   ++mastership->polls_without_master >= CANDIDATE_POLLS) {
		mastership_start_over(mastership, SM_DISCOVERING,
				      "the manager that we follow is not master");
	}
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct mastership *mastership = context;
	struct mad_header header = mad_header_decode(request->mad);
	struct peer *peer = peers_find(&mastership->peers, request->detail);
	const uint8_t *data = result ? NULL : mad + SMP_DATA_AT;

	if (header.class == UMAD_CLASS_SUBN_LID_ROUTED) {
		hear_hidden_master(mastership, data);
		return;
	}
	if (!peer)
		return;
	if (header.method == UMAD_METHOD_SET) {
		if (header.modifier == SM_HANDOVER)
			on_handover(mastership, peer, result);
		return;
	}
	if (header.attribute == UMAD_SM_ATTR_PORT_INFO) {
		if (mastership->checking_port)
			on_port_check(mastership, peer, data);
		return;
	}
	bool changed = record_answer(mastership, peer, request, data);
	struct device_port *port = mastership_port_of(mastership, peer);

	if (mastership->surveyed)
		return;
	if (mastership->self.state == SM_STANDBY && peer->info.guid == mastership->awaited) {
		if (changed && !data)
			warn_of_silence(mastership, peer, port);
		watch_as_standby(mastership, peer);
	} else if (mastership->self.state == SM_MASTER && (changed || (!data && !peer->given_up))) {
		/* Not every adapter sends a trap when its manager leaves. */
		if (port)
			port_read_again(port);
		mastership->setup.wants_round(mastership->setup.context);
	}
}

static void finish(void *context)
{
	struct mastership *mastership = context;
	void (*surveyed)(void *context) = mastership->surveyed;

	mastership->surveyed = NULL;
	if (surveyed)
		surveyed(mastership->survey_context);
}

const struct mad_stream_handlers polling_handlers = { .next = next,
						      .reply = reply,
						      .finish = finish };

void polling_tick(void *context)
{
	struct mastership *mastership = context;
	bool calm_poll = ++mastership->polls % CALM_POLLS == 0;
	const struct peer *awaited = mastership_awaited(mastership);

	loop_timer_start(mastership->timer, POLL_US);
	mastership->self.activity++;
	mastership->looked_this_poll = false;
	if (mastership->self.state == SM_STANDBY && calm_poll && awaited &&
	    awaited->info.guid != mastership->gave_way_to &&
	    election_is_better(&mastership->self, &awaited->info))
		mastership_announce(mastership);
	if (mastership->self.state == SM_MASTER &&
	    (lock_is_contested(mastership->setup.lock) || mastership->turns.remaining))
		mastership->setup.wants_round(mastership->setup.context);
	/* Requests to a silent peer take longer than a poll, and must not pile up. */
	if (mastership->self.state < SM_STANDBY || mad_stream_is_busy(mastership->stream))
		return;
	if (mastership->hidden.answers && mastership->self.state == SM_STANDBY && !awaited) {
		mastership->hidden.stale = true;
		mad_stream_wake(mastership->stream);
	}
	for (size_t i = 0; i < mastership->peers.count; i++) {
		struct peer *peer = &mastership->peers.list[i];

		if (peer == awaited || (mastership->self.state == SM_MASTER &&
					(calm_poll || peer->info.state == SM_DISCOVERING))) {
			peer->stale = true;
			mad_stream_wake(mastership->stream);
		}
		if (peer->standing == PEER_AWAITS_UNLOCKING &&
		    mastership->self.state == SM_MASTER && peer->has_sm_key && peer->is_allowed)
			mastership->setup.wants_round(mastership->setup.context);
		if (peer->refused && calm_poll) {
			peer->refused = false;
			mastership->setup.wants_round(mastership->setup.context);
		}
	}
}
