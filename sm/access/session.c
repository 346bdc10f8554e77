/* Addresses a session's requests, and handles replies, delays and silence. */
#include <errno.h>

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/access/session_state.h"

enum {
	/* Whole transactions, retries included: one along the usual route, one along another. */
	SILENCES_UNTIL_FAILING = 2,
	/* After the first, another route usually gets through at once. */
	STALLED_HOPS_UNTIL_SLOW = 2,
	/* Answers with another GUID. The probes after the first usually find the moved cable. */
	STRANGERS_UNTIL_UNLINKED = 3,
	/* A reply is late after patience_us divided by this. */
	LATE_FRACTION = 8,
};

/*
 * A cable that is moved sets PortStateChange in its switch. So a Set may cross a switch that has
 * lately shown that bit clear: within a default sweep interval, or sooner where the link is not
 * Active and traps may be unable to arrive. Otherwise its target must lately have given its GUID.
 */
#define ACTIVE_HOP_PROOF_US SECONDS(12)
#define IDLE_HOP_PROOF_US SECONDS(3)
#define IDENTITY_PROOF_US SECONDS(8)

static uint64_t now_us(const struct session *session)
{
	return loop_now_us(session->device->subnet->loop);
}

bool session_hop_is_awaited(const struct device_port *hop)
{
	const struct device *device = hop->device;
	unsigned int due = device->due[STAGE_OBSERVE];
	enum block_state probe = block_state(hop, ATTRIBUTE_NEIGHBOUR, 0);

	if (device->response != RESPONSE_PROMPT)
		return false;
	if (due & ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO) ||
	    (due & ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO) &&
	     block_state(hop, ATTRIBUTE_PORT_INFO, 0) <= BLOCK_READING))
		return true;
	return !hop->silent_probes &&
	       (probe == BLOCK_READING || (probe == BLOCK_UNKNOWN && device->due[STAGE_PROBE]));
}

static bool hop_lacks_proof(const struct device_port *hop, uint64_t oldest_us, uint64_t time_us)
{
	uint64_t limit_us =
		hop->info.state == PORT_ACTIVE ? ACTIVE_HOP_PROOF_US : IDLE_HOP_PROOF_US;

	return oldest_us && device_is_switch(hop->device) &&
	       time_us > hop->device->sw.links_checked_us + MIN(oldest_us, limit_us);
}

struct hop_check {
	const struct device_port *awaited; /* the nearest hop that is being read */
	bool is_unproven;		   /* a hop is in doubt, and its switch cannot tell */
};

/* Has the doubtful hops read. oldest_us limits the age of their proof; 0 asks for none. */
static struct hop_check check_route(const struct session *session, const struct device_port *port,
				    uint64_t oldest_us)
{
	uint64_t time_us = oldest_us ? now_us(session) : 0;
	struct hop_check check = { 0 };

	paths_refresh(port->device->subnet);
	for (struct device_port *hop = paths_via(port); hop; hop = paths_via(hop)) {
		struct device *at = hop->device;
		bool lacks_proof = hop_lacks_proof(hop, oldest_us, time_us);

		if (at->response == RESPONSE_PROMPT) {
			if (hop->read_at < session->device->route_doubted_at &&
			    block_is_known(hop, ATTRIBUTE_PORT_INFO, 0))
				port_read_again(hop);
			if (lacks_proof && block_is_known(&at->ports[0], ATTRIBUTE_SWITCH_INFO, 0))
				switch_check_links(at);
		}
		/* The second port of the manager's adapter must not wait: everyone waits for its
		 * first. */
		if (session_hop_is_awaited(hop) &&
		    port->device != port->device->subnet->local->device)
			check.awaited = hop;
		else if (lacks_proof || (device_is_switch(at) && device_is_failing(at)) ||
			 block_state(hop, ATTRIBUTE_PORT_INFO, 0) <= BLOCK_READING ||
			 !block_is_known(hop, ATTRIBUTE_NEIGHBOUR, 0))
			check.is_unproven = true;
	}
	return check;
}

static void address(struct exchange *exchange, const struct device_port *last_exit, uint64_t m_key)
{
	struct mad_request *request = &exchange->request;
	struct mad_header header = mad_header_decode(request->mad);
	uint8_t data[SMP_DATA_BYTES];

	memcpy(data, request_data(request), sizeof(data));
	exchange->path = paths_through(last_exit);
	smp_init_directed(request->mad, &exchange->path, header.method, header.attribute,
			  header.modifier, m_key);
	memcpy(request_data(request), data, sizeof(data));
	request->address.lid = MAD_PERMISSIVE_LID;
}

static void address_own(struct exchange *exchange, uint64_t m_key)
{
	address(exchange, paths_via(exchange->block.port), m_key);
	exchange->request.target = exchange->block.port->device->guid;
}

/*
 * The cable may lead to another node by now, so a NodeInfo Get does not carry a per-port M_Key
 * unless the port would not answer without it.
 */
static uint64_t key_for_node_info(const struct session *session, const struct device_port *end)
{
	bool is_own_key = keyring_keys(session->all->setup.keyring)->per_port && end->info.state &&
			  end->info.m_key_protection < 2;

	return is_own_key ? 0 : end->m_key;
}

/* Each further attempt tries another of the keys that the neighbour may have. */
static void address_probe(const struct session *session, struct exchange *exchange)
{
	struct device_port *port = exchange->block.port, *peer = port->peer;
	unsigned int attempt = MAX(port->silent_probes, 1) - 1U;

	address(exchange, port,
		peer && !attempt ? key_for_node_info(session, port_end(peer)) :
				   keyring_guess(session->all->setup.keyring, 0,
						 attempt + port_probe_retries(port)));
	exchange->request.target = peer ? peer->device->guid : MAD_TARGET_UNKNOWN;
}

static void begin_get(struct exchange *exchange, struct device_port *end, uint16_t attribute,
		      uint32_t modifier)
{
	memset(&exchange->request, 0, sizeof(exchange->request));
	mad_header_encode(&(struct mad_header){ .method = UMAD_METHOD_GET,
						.attribute = attribute,
						.modifier = modifier },
			  exchange->request.mad);
	exchange->block = (struct block_ref){ end, 0 };
}

static enum turn_result ask_identity(struct turn *turn, struct exchange *exchange)
{
	struct session *session = turn->session;
	struct device_port *end = session->to_identify;
	unsigned int attempts = session->backoff.attempts;

	if (!paths_reach(end))
		end = paths_reachable_port(session->device);
	turn->awaited_hop = check_route(session, end, 0).awaited;
	if (turn->awaited_hop)
		return TURN_WAITS;
	begin_get(exchange, end, UMAD_SM_ATTR_NODE_INFO, 0);
	exchange->purpose = ASKS_IDENTITY;
	/* A wrong key is answered with silence too. */
	address_own(exchange,
		    device_is_failing(session->device) && attempts % 2 ?
			    keyring_guess(session->all->setup.keyring, end->guid, attempts / 2) :
			    key_for_node_info(session, end));
	return TURN_SENDS;
}

/* Turns the request into a read of its end port, with the next key that the port may have. */
static void search_key(const struct session *session, struct device_port *end,
		       struct exchange *exchange)
{
	const struct keyring *keyring = session->all->setup.keyring;

	end->m_key = keyring_candidate(keyring, end->guid, end->key_guess++);
	if (!end->m_key) {
		end->key_guess = 0;
		end->key_unsure = false;
	}
	begin_get(exchange, end, UMAD_SM_ATTR_PORT_INFO, port_info_modifier(end));
	exchange->attribute = ATTRIBUTE_PORT_INFO;
	blocks_reserve(end, ATTRIBUTE_PORT_INFO, 1);
}

static bool was_identified(const struct session *session, const struct device_port *end,
			   uint64_t oldest_us)
{
	return session->identified == end &&
	       session->identified_at_change == session->device->subnet->paths_changes &&
	       now_us(session) <= session->identified_us + MIN(oldest_us ? oldest_us : UINT64_MAX,
							       IDENTITY_PROOF_US);
}

enum turn_result session_take_turn(struct turn *turn, enum stage stage, struct exchange *exchange)
{
	struct session *session = turn->session;

	if (session->to_identify && turn == &session->turns[TURN_OWN])
		return ask_identity(turn, exchange);
	if (!reconcile_next(turn, stage, exchange))
		return TURN_ENDS;

	struct device_port *end = port_end(exchange->block.port);
	uint32_t class_us = session->device->subnet->classes[exchange->attribute]->route_proof_us;
	uint64_t oldest_us = !exchange_is_set(exchange) ? 0 : class_us ? class_us : UINT32_MAX;
	struct hop_check check = check_route(session, end, oldest_us);

	turn->awaited_hop = check.awaited;
	if (check.awaited)
		return TURN_WAITS;
	if (check.is_unproven && !end->key_unsure && !was_identified(session, end, oldest_us)) {
		session->to_identify = end;
		return TURN_ENDS;
	}
	if (exchange_is_probe(exchange)) {
		address_probe(session, exchange);
	} else {
		if (end->key_unsure)
			search_key(session, end, exchange);
		address_own(exchange, end->m_key);
	}
	reconcile_note_sent(exchange);
	return TURN_SENDS;
}

static void retry(void *context)
{
	session_retry_now(((struct session *)context)->device);
}

void session_retry_now(struct device *device)
{
	struct session *session = device->session;

	if (device_is_failing(device)) {
		session->to_identify = &device->ports[!device_is_switch(device)];
		scheduler_update(session);
	} else if (device->refused_attribute) {
		device->refused_attribute = 0;
		device_forgive_setbacks(device);
		device_schedule(device, STAGE_OBSERVE, ALL_ATTRIBUTES);
		device_schedule(device, STAGE_MULTICAST, ALL_ATTRIBUTES);
		device_note_change(device);
	}
}

void session_note_success(struct device *device)
{
	backoff_reset(&device->session->backoff);
}

void session_retry_later(struct session *session)
{
	backoff_start(&session->backoff, session->device->subnet->loop, retry, session);
}

static void note_response(struct session *session, enum response_event event)
{
	struct device *device = session->device;
	enum responsiveness was = device->response;

	device->response = response_next(was, event);
	if (device->response == was)
		return;
	if (was == RESPONSE_PROMPT && device_is_switch(device)) {
		device->subnet->late_switches++;
		paths_avoid_switch(device);
	}
	device->subnet->late_switches -=
		device->response == RESPONSE_PROMPT && device_is_switch(device);
	if (was != RESPONSE_FAILING && !device_is_failing(device))
		return;
	device->subnet->failing_devices += device_is_failing(device) ? 1U : -1U;
	device_note_change(device);
}

/* The fault may lie on the way. A host's switch finds out about its own route by itself. */
static void doubt_route(struct session *session, struct device_port *port)
{
	if (!paths_reach(port) || !paths_via(port))
		return;
	if (device_is_switch(port->device)) {
		device_doubt_route(port->device);
		check_route(session, port, 0);
	} else {
		port_read_again(paths_via(port));
	}
}

void session_note_overdue(struct exchange *exchange)
{
	struct session *session = exchange->turn->session;

	if (session->device->response == RESPONSE_PROMPT)
		doubt_route(session, exchange->block.port);
	note_response(session, RESPONSE_ON_DELAY);
}

void session_note_stalled_hop(struct session *session)
{
	if (++session->stalled_hops >= STALLED_HOPS_UNTIL_SLOW)
		note_response(session, RESPONSE_ON_DELAY);
}

static void note_silence(struct session *session, struct device_port *end)
{
	unsigned int guesses = keyring_guess_count(session->all->setup.keyring);

	/* A wrong key is answered with silence too. */
	end->key_guess_lost |= end->key_unsure;
	end->key_unsure = guesses > 0;
	doubt_route(session, end);
	if (device_is_switch(session->device))
		paths_suspect(session->device);
	if (++session->silences >= SILENCES_UNTIL_FAILING + guesses)
		note_response(session, RESPONSE_ON_GIVING_UP);
	if (device_is_failing(session->device))
		session_retry_later(session);
}

static void note_answer(struct session *session, const struct exchange *exchange)
{
	uint64_t patience_us = session->all->patience_us;
	uint64_t delay_us = now_us(session) - exchange->sent_us;

	if (!session->drops_sets)
		session->silences = 0;
	session->device->route_doubted_at = 0;
	session->device->sw.unanswered_losses = 0;
	session->stalled_hops = 0;
	session->delay_us =
		delay_us > patience_us / LATE_FRACTION ? session->delay_us + delay_us : 0;
	if (!session->delay_us)
		note_response(session, RESPONSE_ON_PROMPT_REPLY);
	else if (session->delay_us >= patience_us)
		note_response(session, RESPONSE_ON_DELAY);
}

/* Anything may have happened to it while it was failing. */
static void note_return(struct session *session)
{
	struct device *device = session->device;

	note_response(session, RESPONSE_ON_RECOGNITION);
	session->silences = 0;
	session_retry_now(device);
	if (device_is_switch(device)) {
		switch_check_links(device);
		switch_read_links(device);
		return;
	}
	DEVICE_FOR_EACH_PORT(port, device)
		port_read_again(port);
}

/* Another node has answered, so a cable on the route was moved without being reported. */
static void note_stranger(struct session *session, struct device_port *end)
{
	struct device_port *last_hop = paths_via(end);

	for (struct device_port *hop = last_hop; hop; hop = paths_via(hop))
		port_probe_again(hop);
	/* The stranger answers other Gets too, so the device may never count as failing. */
	if (last_hop && (device_is_failing(session->device) ||
			 ++session->strangers >= STRANGERS_UNTIL_UNLINKED)) {
		session->strangers = 0;
		port_unlink(last_hop->peer);
	}
	note_silence(session, end);
}

static void take_identity(struct session *session, const struct exchange *exchange, int result,
			  const uint8_t *mad)
{
	struct device_port *end = exchange->block.port;
	struct node_info info;

	if (result == -ECANCELED)
		return;
	session->to_identify = NULL;
	if (result) {
		note_silence(session, end);
		return;
	}
	node_info_decode(&info, mad + SMP_DATA_AT);
	if (info.node_guid != session->device->guid || info.port_guid != end->guid) {
		note_stranger(session, end);
		return;
	}
	session->strangers = 0;
	session->identified = end;
	session->identified_us = now_us(session);
	session->identified_at_change = session->device->subnet->paths_changes;
	if (device_is_failing(session->device))
		note_return(session);
}

static void give_up_block(struct session *session, const struct exchange *exchange,
			  const uint8_t *mad)
{
	struct device *device = session->device;
	struct mad_header answer = mad ? mad_header_decode(mad) : (struct mad_header){ 0 };

	device->refused_attribute = mad_header_decode(exchange->request.mad).attribute;
	device->refused_status = mad_header_status(&answer);
	device_note_change(device);
	session_retry_later(session);
}

void session_take_reply(struct exchange *exchange, int result, const uint8_t *mad)
{
	struct session *session = exchange->turn->session;
	bool is_own = !exchange_is_probe(exchange);

	if (exchange->purpose == ASKS_IDENTITY) {
		take_identity(session, exchange, result, mad);
		return;
	}
	if (exchange_is_set(exchange) && result != -ECANCELED)
		session->drops_sets = !mad;
	if (is_own && mad)
		note_answer(session, exchange);
	else if (is_own && result == -ETIMEDOUT && !exchange->request.once)
		note_silence(session, port_end(exchange->block.port));
	session->has_news |= is_own && !exchange->is_audit &&
			     (exchange->attribute != ATTRIBUTE_LFT || !exchange_is_set(exchange));
	if (!reconcile_take_reply(exchange, result, mad))
		give_up_block(session, exchange, mad);
}
