/* Gets and Sets of this manager's SMInfo. */
#include <inttypes.h>

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/election/mastership_state.h"

/*
 * A request for SMInfo from a port without IsSM points to a manager that discovery has missed: its
 * port was read just before it started, or it cleared the PortStateChange bit that would have led
 * to it. So that port is read again.
 */
static void notice_asker(struct mastership *mastership, const uint8_t *request)
{
	struct device_port *port = paths_trace_back(mastership->setup.subnet, request);
	bool is_master = mastership->self.state == SM_MASTER;

	if (!port || port->neighbour == NEIGHBOUR_MUTE ||
	    (!port_is_external(port) && port_can(port, PORT_CAP_IS_SM)) ||
	    (is_master ? mastership->looked_this_poll : mastership->self.state != SM_DISCOVERING))
		return;
	port_read_again(port);
	if (port_is_external(port))
		port_probe_again(port);
	mastership->has_unknown_asker = true;
	mastership->looked_this_poll = is_master;
	if (is_master)
		mastership->setup.wants_round(mastership->setup.context);
}

static void respond(struct mastership *mastership, const struct question *question,
		    enum sm_state state, uint64_t sm_key, uint16_t status)
{
	const uint8_t *asked = question->mad + SMP_DATA_AT;
	struct sm_info answer = mastership->self;
	uint8_t mad[MAD_BYTES];

	answer.state = (uint8_t)state;
	answer.activity = ++mastership->self.activity;
	answer.sm_key = sm_key;
	memcpy(mad, question->mad, sizeof(mad));
	memset(mad + SMP_DATA_AT, 0, SMP_DATA_BYTES);
	sm_info_encode(&answer, mad + SMP_DATA_AT);
	if (proof_is_asked_for(asked))
		proof_add_to_answer(&mastership->proof_keys, asked, mad + SMP_DATA_AT);
	smp_make_response(mad, status);
	transactions_respond(mastership->setup.smps, mad, sizeof(mad), &question->from);
}

/*
 * OpenSM takes no notice of a manager whose answer lacks its own SM_Key, and becomes a second
 * master. But any host can ask. So a secret sm_key is never volunteered: the asker is asked for its
 * own SMInfo first, and the answer repeats the key that it has shown.
 */
static bool ask_back(void *context, struct mad_request *request)
{
	struct mastership *mastership = context;
	struct question *question = mastership->questions;

	while (question < mastership->questions + MAX_QUESTIONS &&
	       question->state != QUESTION_WAITS)
		question++;
	if (question == mastership->questions + MAX_QUESTIONS)
		return false;

	struct smp_path path = { .hops = MIN(question->mad[SMP_HOP_COUNT_AT], SMP_MAX_HOPS) };

	for (unsigned int hop = 1; hop <= path.hops; hop++)
		path.ports[hop] = question->mad[SMP_RETURN_PATH_AT + path.hops + 1U - hop];
	smp_init_directed(request->mad, &path, UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO, 0,
			  wire_get64(question->mad + SMP_M_KEY_AT));
	/*
	 * A Get with a challenge is answered at once, so two ibsmd do not query each other for
	 * ever.
	 */
	proof_add_challenge(request->mad + SMP_DATA_AT);
	request->address.lid = MAD_PERMISSIVE_LID;
	request->subject = question;
	question->state = QUESTION_ASKED_BACK;
	return true;
}

static void hear_asker(void *context, const struct mad_request *request, int result,
		       const uint8_t *mad)
{
	struct mastership *mastership = context;
	struct question *question = request->subject;
	struct sm_info asker = { 0 };

	if (!result)
		sm_info_decode(&asker, mad + SMP_DATA_AT);
	/* A master echoes even a wrong key, so that the asker accepts it as master. */
	if (asker.sm_key != mastership->options->sm_key && mastership->self.state != SM_MASTER)
		asker.sm_key = 0;
	respond(mastership, question, mastership->self.state, asker.sm_key, 0);
	question->state = QUESTION_NONE;
}

const struct mad_stream_handlers asking_back_handlers = { .next = ask_back, .reply = hear_asker };

/* Whether the answer will go to the very port that a request along the return path reaches. */
static bool can_be_asked_back(const struct mastership *mastership, const uint8_t *request)
{
	const struct device_port *local = mastership->setup.subnet->local;
	unsigned int hops = request[SMP_HOP_COUNT_AT];

	/* An adapter refuses to send along a route that leaves by another port. */
	return mad_header_decode(request).class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	       wire_get16(request + SMP_DR_SLID_AT) == MAD_PERMISSIVE_LID &&
	       wire_get16(request + SMP_DR_DLID_AT) == MAD_PERMISSIVE_LID && local && hops &&
	       hops <= SMP_MAX_HOPS &&
	       (!local->number || request[SMP_RETURN_PATH_AT + hops] == local->number);
}

static void answer_get(struct mastership *mastership, const struct question *question)
{
	uint64_t sm_key = mastership->options->sm_key;

	if (key_is_well_known(sm_key)) {
		respond(mastership, question, mastership->self.state, sm_key, 0);
		return;
	}
	if (proof_is_asked_for(question->mad + SMP_DATA_AT) ||
	    !can_be_asked_back(mastership, question->mad)) {
		respond(mastership, question, mastership->self.state, 0, 0);
		return;
	}
	/* If too many are waiting, this one is dropped, and its sender repeats it. */
	for (size_t i = 0; i < MAX_QUESTIONS; i++)
		if (mastership->questions[i].state == QUESTION_NONE) {
			mastership->questions[i] = *question;
			mad_stream_wake(mastership->asking_back);
			return;
		}
}

/* A HANDOVER from the awaited master is obeyed even if that master is foreign. */
static bool may_command(const struct mastership *mastership, const struct sm_info *sender,
			uint32_t control, struct proof_verdict proof)
{
	const struct peer *awaited = mastership_awaited(mastership);

	if (!proof.has_sm_key && sender->sm_key != mastership->options->sm_key)
		return false;
	if (control == SM_HANDOVER && awaited && sender->guid == awaited->info.guid &&
	    (proof.has_secret || !awaited->has_secret))
		return true;
	return mastership_allows(mastership, sender->guid) &&
	       (proof.has_secret || lock_admits(mastership->setup.lock, sender->guid));
}

static void answer_set(struct mastership *mastership, const struct question *question,
		       bool has_m_key)
{
	const uint8_t *data = question->mad + SMP_DATA_AT;
	uint32_t control = mad_header_decode(question->mad).modifier;
	struct proof_verdict proof =
		proof_check_set(&mastership->proof_keys, mastership->self.guid, control, data);
	enum sm_state state = mastership->self.state;
	struct sm_info sender;

	/* A standby may not know yet that the master has changed its port's M_Key. */
	if (!has_m_key && !proof.has_secret)
		return;
	sm_info_decode(&sender, data);
	if (!may_command(mastership, &sender, control, proof) ||
	    !election_obey(&state, control, sender.state)) {
		respond(mastership, question, state, 0, UMAD_STATUS_INVALID_ATTR_VALUE);
		return;
	}
	respond(mastership, question, state, sender.sm_key, 0);
	if (control == SM_ACKNOWLEDGE)
		return;
	char *why = xasprintf("at the word of the master 0x%016" PRIx64, sender.guid);

	mastership->had_predecessor = true;
	mastership_start_over(mastership, state, why);
	if (control == SM_HANDOVER) {
		mastership->unacknowledged = sender.guid;
		mastership->handover_us = loop_now_us(mastership->setup.loop);
	}
	free(why);
}

void mastership_answer(struct mastership *mastership, const uint8_t *request,
		       const struct mad_address *from)
{
	const struct device_port *local = mastership->setup.subnet->local;
	struct mad_header header = mad_header_decode(request);
	struct question question = { .state = QUESTION_WAITS, .from = *from };
	/* SMInfo bypasses the agent that would check the M_Key. */
	bool has_m_key = !local || !local->info.m_key ||
			 local->info.m_key == wire_get64(request + SMP_M_KEY_AT);

	if (!has_m_key && local->info.m_key_protection >= 2)
		return;
	memcpy(question.mad, request, MAD_BYTES);
	if (header.class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		notice_asker(mastership, request);
	if (header.method == UMAD_METHOD_SET)
		answer_set(mastership, &question, has_m_key);
	else
		answer_get(mastership, &question);
}
