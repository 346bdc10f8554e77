/* From a datagram to the handler of its record. */
#include "base/alloc.h"
#include "sm/sa/records.h"
#include "sm/sa/state.h"

/* As long as Linux waits for the answer to a join. */
#define PATIENCE_US SECONDS(3)
/* Shorter than PATIENCE_US, so that a join whose P_Key never arrives still gets its refusal. */
#define CONFIG_PATIENCE_US MILLISECONDS(2500)
#define REVIEW_US MILLISECONDS(250)

enum {
	/* A MultiPathRecord with all the GIDs that it can count, in whole RMPP segments. */
	MULTIPATH_MAX_BYTES = SA_HEADER_BYTES + 41 * SA_DATA_BYTES,
	HELD_MAX = 65536,
};

enum operation { GET, GET_TABLE, GET_MULTI, SET, DELETE, OPERATIONS };

static const struct record_kind {
	const struct sa_layout *layout;
	enum sa_status (*handlers[OPERATIONS])(struct query *query);
} kinds[] = {
	{ &sa_path_layout, { path_records_get, path_records_get } },
	{ &sa_member_layout,
	  { member_records_get, member_records_get, [SET] = member_join, member_leave } },
	{ &sa_class_port_info_layout, { class_info_get } },
	{ &sa_node_layout, { node_records_get, node_records_get } },
	{ &sa_port_layout, { port_records_get, port_records_get } },
	{ &sa_switch_layout, { switch_records_get, switch_records_get } },
	{ &sa_link_layout, { link_records_get, link_records_get } },
	{ &sa_manager_layout, { manager_records_get, manager_records_get } },
	{ &sa_lft_layout, { lft_records_get, lft_records_get } },
	{ &sa_mft_layout, { mft_records_get, mft_records_get } },
	{ &sa_pkey_layout, { pkey_records_get, pkey_records_get } },
	{ &sa_sl2vl_layout, { sl2vl_records_get, sl2vl_records_get } },
	{ &sa_vlarb_layout, { vlarb_records_get, vlarb_records_get } },
	{ &sa_multipath_layout, { [GET_MULTI] = multipath_records_get } },
	{ &sa_guid_layout, { aliases_get, aliases_get, [SET] = aliases_set, aliases_delete } },
	{ &sa_service_layout,
	  { services_get, services_get, [SET] = services_set, services_delete } },
	{ &sa_inform_layout, { [SET] = subscriptions_set } },
	{ &sa_subscription_layout, { subscriptions_get, subscriptions_get } },
};

static enum operation operation_of(uint8_t method)
{
	static const uint8_t methods[OPERATIONS] = { UMAD_METHOD_GET, UMAD_SA_METHOD_GET_TABLE,
						     UMAD_SA_METHOD_GET_MULTI, UMAD_METHOD_SET,
						     UMAD_SA_METHOD_DELETE };
	enum operation operation = GET;

	while (operation < OPERATIONS && methods[operation] != method)
		operation++;
	return operation;
}

static const struct record_kind *kind_of(uint16_t attribute)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].layout->attribute == attribute)
			return &kinds[i];
	return NULL;
}

/* Only RMPP gives a datagram another length, and only a MultiPathRecord needs more. */
static bool has_sound_length(const struct sa_header *header, size_t length)
{
	const struct record_kind *kind = kind_of(header->mad.attribute);

	if (!header->rmpp || !kind)
		return length == MAD_BYTES;
	return length >= SA_HEADER_BYTES + (size_t)kind->layout->bytes &&
	       length <= (kind->layout == &sa_multipath_layout ? MULTIPATH_MAX_BYTES : MAD_BYTES);
}

static enum sa_status handle(struct query *query, const uint8_t *mad, size_t length)
{
	const struct mad_header *header = &query->header.mad;
	const struct record_kind *kind = kind_of(header->attribute);
	enum operation operation = operation_of(header->method);

	memcpy(query->asked.bytes, mad + SA_HEADER_BYTES, MIN(length, MAD_BYTES) - SA_HEADER_BYTES);
	if (header->base_version != UMAD_BASE_VERSION ||
	    header->class_version != UMAD_SA_CLASS_VERSION)
		return SA_BAD_VERSION;
	if (operation == OPERATIONS)
		return SA_BAD_METHOD;
	if (!kind || !kind->handlers[operation])
		return SA_BAD_ATTRIBUTE;
	query->layout = query->asked.layout = kind->layout;
	query->rest = mad + SA_HEADER_BYTES + kind->layout->bytes;
	query->rest_bytes = length - SA_HEADER_BYTES - kind->layout->bytes;
	/* A second record is enough to know that a Get has too many. */
	query->enough = operation == GET ? 2 : SIZE_MAX;
	return kind->handlers[operation](query);
}

static void serve(struct sa *sa, const struct sa_header *header, uint32_t requester,
		  const uint8_t *mad, size_t length, const struct mad_address *from)
{
	struct query query = {
		.sa = sa,
		.view = sa->view,
		.topology = sa->view->topology,
		.visibility = sa->visibility,
		.header = *header,
		.from = *from,
		.requester = requester,
		.requester_guid = end_guid(sa->visibility, requester),
		.trusted = header->sm_key && header->sm_key == sa->setup.keys->sa_key,
		.may_see_keys = !key_is_well_known(header->sm_key),
		.mask = header->mask,
	};

	sa->counts.requests++;
	query_answer(&query, handle(&query, mad, length));
}

static bool waits_for_survey(const struct sa *sa, const struct mad_header *header)
{
	return header->attribute == UMAD_SA_ATTR_MCMEMBER_REC &&
	       (header->method == UMAD_METHOD_SET || header->method == UMAD_SA_METHOD_DELETE) &&
	       sa->awaits_survey;
}

static bool waits_for_config(const struct sa *sa, const struct mad_header *header,
			     uint32_t requester, const uint8_t *mad, size_t length)
{
	struct sa_record asked = { .layout = &sa_member_layout };

	if (header->attribute != UMAD_SA_ATTR_MCMEMBER_REC || header->method != UMAD_METHOD_SET ||
	    length != MAD_BYTES)
		return false;
	memcpy(asked.bytes, mad + SA_HEADER_BYTES, SA_DATA_BYTES);
	return member_join_awaits_config(sa, requester, &asked);
}

/* False if it has to wait: a host asks as soon as its port is Active, before the round ends. */
static bool take(struct sa *sa, const uint8_t *mad, size_t length, const struct mad_address *from,
		 uint64_t waited_us)
{
	struct sa_header header = sa_header_decode(mad);
	uint32_t requester = sa->view ? sa_find_requester(sa, from) : NO_INDEX;

	if (requester == NO_INDEX || waits_for_survey(sa, &header.mad) ||
	    (waited_us < CONFIG_PATIENCE_US &&
	     waits_for_config(sa, &header.mad, requester, mad, length)))
		return false;
	/*
	 * A host that still sends the well-known sa_key to a locked fabric is served as untrusted.
	 */
	if (!header.sm_key || header.sm_key == sa->setup.keys->sa_key ||
	    (key_is_well_known(header.sm_key) &&
	     header.sm_key == sa->view->config->options.sa_key)) {
		serve(sa, &header, requester, mad, length, from);
		return true;
	}
	sa->counts.bad_keys++;
	complaints_add(&sa->complaints,
		       (struct event){ .kind = "bad_sa_key", .priority = LOG_WARNING },
		       sa->view->topology, end_physical_port(sa->visibility, requester),
		       "sent the SA a wrong key; such requests are dropped");
	return true;
}

static void hold(struct sa *sa, const uint8_t *mad, size_t length, const struct mad_address *from)
{
	if (length != MAD_BYTES || sa->held_count == HELD_MAX) {
		sa->counts.ignored++;
		return;
	}
	struct held_request *held = ARRAY_PUSH(sa->held, sa->held_count, sa->held_capacity);

	memcpy(held->mad, mad, MAD_BYTES);
	held->from = *from;
	held->arrived_us = loop_now_us(sa->setup.loop);
	loop_timer_start_within(sa->hold_timer, REVIEW_US);
}

void sa_receive(struct sa *sa, const uint8_t *mad, size_t length, const struct mad_address *from)
{
	struct sa_header header =
		length < SA_HEADER_BYTES ? (struct sa_header){ 0 } : sa_header_decode(mad);

	if (!has_sound_length(&header, length))
		sa->counts.malformed++;
	else if (header.mad.method & UMAD_METHOD_RESP_MASK)
		sa->counts.ignored++;
	else if (!take(sa, mad, length, from, 0))
		hold(sa, mad, length, from);
}

void sa_review_held(struct sa *sa)
{
	uint64_t now_us = loop_now_us(sa->setup.loop);
	size_t kept = 0;

	sa->awaits_survey = mlids_is_surveying(sa->mlids) && now_us < sa->survey_ends_us;
	for (size_t i = 0; i < sa->held_count; i++) {
		const struct held_request *held = &sa->held[i];

		if (now_us - held->arrived_us > PATIENCE_US)
			sa->counts.ignored++;
		else if (!take(sa, held->mad, MAD_BYTES, &held->from, now_us - held->arrived_us))
			sa->held[kept++] = *held;
	}
	sa->held_count = kept;
	if (kept) {
		loop_timer_start(sa->hold_timer, REVIEW_US);
		return;
	}
	free(sa->held);
	sa->held = NULL;
	sa->held_capacity = 0;
}
