/* Gets and Sets of this manager's SMInfo. */
#include <inttypes.h>

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/election/mastership_state.h"

/*
 * Another manager may know of this one without being known: its port was read just too early, or
 * it cleared the change bit that would have led to it. Its questions give it away.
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
	mastership->has_stranger = true;
	mastership->looked_this_poll = is_master;
	if (is_master)
		mastership->setup.wants_round(mastership->setup.context);
}

/* A master that is not allowed, but was there first, may still give the subnet up. */
static bool may_command(const struct mastership *mastership, const struct sm_info *sender,
			uint32_t control)
{
	return sender->sm_key == mastership->options->sm_key &&
	       (mastership_allows(mastership, sender->guid) ||
		(control == SM_HANDOVER && mastership->awaited &&
		 sender->guid == mastership->awaited));
}

void mastership_answer(struct mastership *mastership, const uint8_t *request,
		       const struct mad_address *from)
{
	const struct device_port *local = mastership->setup.subnet->local;
	struct mad_header header = mad_header_decode(request);
	bool is_set = header.method == UMAD_METHOD_SET, obeyed = false;
	/* SMInfo bypasses the agent that would check the M_Key. */
	bool keyed = !local || !local->info.m_key ||
		     local->info.m_key == wire_get64(request + SMP_M_KEY_AT);
	uint8_t protection = keyed ? 0 : local->info.m_key_protection;
	enum sm_state state = mastership->self.state;
	struct sm_info sender, answer = mastership->self;
	uint8_t mad[MAD_BYTES];

	if (!keyed && (is_set || protection >= 2))
		return;
	if (header.class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		notice_asker(mastership, request);
	sm_info_decode(&sender, request + SMP_DATA_AT);
	if (is_set && may_command(mastership, &sender, header.modifier))
		obeyed = election_obey(&state, header.modifier, sender.state);
	answer.state = (uint8_t)state;
	answer.activity = ++mastership->self.activity;
	answer.sm_key = protection || (is_set && !obeyed) ? 0 : mastership->options->sm_key;
	memcpy(mad, request, sizeof(mad));
	memset(mad + SMP_DATA_AT, 0, SMP_DATA_BYTES);
	sm_info_encode(&answer, mad + SMP_DATA_AT);
	smp_make_response(mad, is_set && !obeyed ? UMAD_STATUS_INVALID_ATTR_VALUE : 0);
	transactions_respond(mastership->setup.smps, mad, sizeof(mad), from);
	if (!obeyed || header.modifier == SM_ACKNOWLEDGE)
		return;
	char *why = xasprintf("at the word of the master 0x%016" PRIx64, sender.guid);

	mastership->had_predecessor = true;
	mastership_start_over(mastership, state, why);
	if (header.modifier == SM_HANDOVER) {
		mastership->unacknowledged = sender.guid;
		mastership->handover_us = loop_now_us(mastership->setup.loop);
	}
	free(why);
}
