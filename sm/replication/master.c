/* The master's side: it calls the other managers, compares lineages, and sends them its state. */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "sm/replication/replication_state.h"

/*
 * How long a manager is waited for: until its port is Active, and then until it answers. It may not
 * have noticed yet that its last master is gone.
 */
#define PORT_PATIENCE_US SECONDS(10)
#define HELLO_PATIENCE_US SECONDS(4)
#define RECONNECTION_PATIENCE_US SECONDS(1)
/* A standby that answers, and does not take an update within this time, is behind. */
#define UPDATE_PATIENCE_US SECONDS(5)
#define FETCH_PATIENCE_US SECONDS(30)
#define FIRST_HELLO_PAUSE_US MILLISECONDS(10)
#define LONGEST_HELLO_PAUSE_US SECONDS(5)
/* Files are looked at this often. Large ones are sent less often, since each is read whole. */
#define REVIEW_US SECONDS(1)
#define BULK_PAUSE_PER_BYTE_US 2

static uint64_t now_us(const struct standby *standby)
{
	return replication_now_us(standby->replication);
}

static const struct lineage *own_lineage(const struct standby *standby)
{
	return table_store_lineage(standby->replication->setup.tables);
}

bool master_waits_until(struct replication *replication, uint64_t time_us)
{
	uint64_t now = replication_now_us(replication);

	if (now < time_us)
		loop_timer_start_within(replication->timer, time_us - now);
	return now < time_us;
}

struct standby *master_find(const struct replication *replication, uint64_t port_guid)
{
	struct standby *standby;

	LIST_FOREACH(standby, &replication->standbys, link)
		if (standby->guid == port_guid)
			return standby;
	return NULL;
}

static void disconnect(struct standby *standby)
{
	loop_job_abandon(standby->job);
	json_decref(standby->bulk_files);
	channel_destroy(standby->channel);
	standby->job = NULL;
	standby->bulk_files = NULL;
	standby->channel = NULL;
	for (enum lane lane = 0; lane < LANES; lane++) {
		shared_files_clear(&standby->supplies[lane].files);
		standby->supplies[lane].sent_us = 0;
	}
	standby->phase = STANDBY_CALLED;
	standby->has_had_update = false;
	standby->nonce = secret_new_nonce();
	standby->next_bulk_us = 0;
}

void master_call_again(struct standby *standby)
{
	if (standby->phase != STANDBY_CALLED)
		return;
	standby->patience_ends_us = now_us(standby) + PORT_PATIENCE_US;
	standby->next_hello_us = 0;
	standby->hello_pause_us = FIRST_HELLO_PAUSE_US;
	loop_timer_start(standby->replication->timer, 0);
}

/* It may only have restarted, so changes still wait a moment for it. */
static void on_lost(void *context)
{
	struct standby *standby = context;

	disconnect(standby);
	master_call_again(standby);
	standby->patience_ends_us = now_us(standby) + RECONNECTION_PATIENCE_US;
}

/* Ends a connection that has failed. The next would most likely fail too, so it waits. */
static void give_up(struct standby *standby)
{
	disconnect(standby);
	standby->patience_ends_us = 0;
	standby->next_hello_us = now_us(standby) + LONGEST_HELLO_PAUSE_US;
}

/* Standbys may be limited members of the default partition, so the master has to be a full one. */
static bool find_address(const struct standby *standby, struct mad_address *address)
{
	const struct replication_setup *setup = &standby->replication->setup;
	const struct view *view = setup->view(setup->context);
	uint32_t port = view && view->tables ?
				topology_find_end_port(view->topology, standby->guid) :
				NO_INDEX;

	if (port == NO_INDEX || view_port(view, port)->info.state != PORT_ACTIVE ||
	    view_port(view, view->local_port)->info.state != PORT_ACTIVE)
		return false;

	size_t count;
	const uint16_t *keys = view_pkeys(view, view->local_port, &count);

	*address = view_agent_address(view, view->topology->ports[port].lid);
	return address->lid && count && keys[address->pkey_index] == (PKEY_FULL | PKEY_DEFAULT);
}

static uint64_t own_guid(const struct standby *standby)
{
	return mastership_self(standby->replication->setup.mastership).guid;
}

static void say_hello(struct standby *standby, const struct mad_address *address)
{
	struct replication *replication = standby->replication;

	if (master_waits_until(replication, standby->next_hello_us))
		return;

	struct packet_header header = { PACKET_HELLO, own_guid(standby), standby->nonce,
					++standby->hellos };
	struct packet_key key = packet_key_for(&replication->key, &header, 0);
	uint8_t payload[PACKET_PAYLOAD_BYTES] = { 0 }, mad[MAD_BYTES];

	wire_put64(payload, standby->guid);
	packet_seal(mad, &header, &key, payload);
	transactions_respond(replication->setup.gmps, mad, sizeof(mad), address);
	standby->patience_ends_us =
		MIN(standby->patience_ends_us, now_us(standby) + HELLO_PATIENCE_US);
	standby->next_hello_us = now_us(standby) + standby->hello_pause_us;
	standby->hello_pause_us = MIN(standby->hello_pause_us * 3 / 2, LONGEST_HELLO_PAUSE_US);
	master_waits_until(replication, standby->next_hello_us);
}

static void take_welcome(struct standby *standby, const uint8_t *mad,
			 const struct packet_header *header)
{
	struct replication *replication = standby->replication;
	struct packet_key key = packet_key_for(&replication->key, header, 0);
	uint8_t payload[PACKET_PAYLOAD_BYTES];
	struct channel_setup setup = {
		.loop = replication->setup.loop,
		.gmps = replication->setup.gmps,
		.shared_key = &replication->key,
		.master_guid = header->master_guid,
		.master_nonce = standby->nonce,
		.standby_nonce = header->counter,
		.is_master = true,
		.lost = on_lost,
		.context = standby,
	};

	if (!packet_open(mad, &key, payload) || !find_address(standby, &setup.address))
		return;
	standby->channel = channel_create(&setup);
	standby->phase = STANDBY_ASKED;
	standby->patience_ends_us = now_us(standby) + UPDATE_PATIENCE_US;
	channel_send(standby->channel, LANE_WANTED, message_create("ask"));
}

/*
 * Whether the master has to fetch the standby's state. If each has changes that the other lacks,
 * the master's stand. The exception is a master that has made no change since it took over: its
 * last ones may never have been acknowledged, so the side with the later change wins. A partition
 * file that was new at a start counts for neither side, since a stale manager can have one too.
 */
static bool is_ahead(const struct standby *standby)
{
	const struct replication *replication = standby->replication;
	const struct table_store *tables = replication->setup.tables;
	const struct lineage *own = own_lineage(standby);
	const json_t *last = last_requested_change(tables);

	if (table_store_latest_sequence(tables) != own->sequence ||
	    lineage_contains(own, &standby->lineage))
		return false;
	return lineage_contains(&standby->lineage, own) ||
	       ((uint64_t)json_get_integer(last, "sequence") <= replication->inherited_sequence &&
		standby->last_change_time > json_get_number(last, "time"));
}

static int take_lineage(struct standby *standby, const json_t *message)
{
	const struct replication_setup *setup = &standby->replication->setup;

	if (!lineage_from_json(json_object_get(message, "lineage"), &standby->lineage))
		return error_set(&standby->failure, -EBADMSG, "its lineage is damaged");
	standby->last_change_time = json_get_number(message, "time");
	if (is_ahead(standby)) {
		json_t *fetch = message_create("fetch");

		json_put(fetch, "lineage", lineage_to_json(own_lineage(standby)));
		channel_send(standby->channel, LANE_WANTED, fetch);
		standby->phase = STANDBY_FETCHED_FROM;
		standby->patience_ends_us = now_us(standby) + FETCH_PATIENCE_US;
		return 0;
	}
	standby->phase = STANDBY_SUPPLIED;
	standby->sequence = lineage_contains(own_lineage(standby), &standby->lineage) ?
				    standby->lineage.sequence :
				    0;
	if (json_get_flag(message, "was_master"))
		setup->reconciled(setup->context, json_get_flag(message, "held"));
	return 0;
}

/* What was agreed with the other managers rests on the state that a fetch has just replaced. */
static void compare_others_again(const struct standby *source)
{
	struct standby *other;

	LIST_FOREACH(other, &source->replication->standbys, link) {
		if (other->phase == STANDBY_FETCHED_FROM ||
		    (other->phase == STANDBY_SUPPLIED &&
		     !lineage_contains(own_lineage(other), &other->lineage))) {
			other->sequence = 0;
			on_lost(other);
		}
	}
}

static int take_fetched(struct standby *standby, json_t *update)
{
	struct replication *replication = standby->replication;
	struct shared_files files = { 0 };

	standby->phase = STANDBY_ASKED;
	/* A change that was made here meanwhile stands, as after a split. */
	if (!is_ahead(standby))
		return 0;

	int result = update_take(replication, &files, update, &standby->failure);

	shared_files_clear(&files);
	if (result < 0)
		return result;
	events_emit(replication->setup.events,
		    (struct event){ .kind = "state_fetched", .priority = LOG_NOTICE },
		    "the manager at %s had later changes, up to number %" PRIu64
		    "; they are in force now",
		    replication_label(replication, standby->guid).text,
		    own_lineage(standby)->sequence);
	replication->inherited_sequence = own_lineage(standby)->sequence;
	compare_others_again(standby);
	replication->setup.fetched(replication->setup.context);
	replication->setup.reconciled(replication->setup.context, json_get_flag(update, "held"));
	return 0;
}

static void take_answer(struct standby *standby, enum lane lane, const json_t *answer)
{
	struct replication *replication = standby->replication;

	standby->supplies[lane].sent_us = 0;
	if (lane != LANE_WANTED)
		return;
	standby->sequence = standby->lineage.sequence;
	standby->taken_file_changes = standby->sent_file_changes;
	if (standby->taken_file_changes == replication_file_changes(replication))
		set_aside_mark_unnumbered(&replication->aside, false);
	standby->is_unsaved = json_get_flag(answer, "unsaved");
	standby->failure.text[0] = '\0';
	if (!standby->has_had_update)
		events_emit(replication->setup.events,
			    (struct event){ .kind = "standby_in_step", .priority = LOG_INFO },
			    "the standby at %s has this manager's state",
			    replication_label(replication, standby->guid).text);
	standby->has_had_update = true;
	if (*json_get_text(answer, "set_aside"))
		events_emit(replication->setup.events,
			    (struct event){ .kind = "changes_set_aside", .priority = LOG_WARNING },
			    "at %s: %s", replication_label(replication, standby->guid).text,
			    json_get_text(answer, "set_aside"));
}

static int take_message(struct standby *standby, enum lane lane, json_t *message)
{
	if (standby->phase == STANDBY_ASKED && message_is(message, "lineage"))
		return take_lineage(standby, message);
	if (standby->phase == STANDBY_FETCHED_FROM && message_is(message, "update"))
		return take_fetched(standby, message);
	if (standby->supplies[lane].sent_us && (lane == LANE_WANTED || !standby->job) &&
	    message_is(message, "taken")) {
		take_answer(standby, lane, message);
		return 0;
	}
	if (message_is(message, "request")) {
		relay_take_request(standby, message);
		return 0;
	}
	if (message_is(message, "refused"))
		return error_set(&standby->failure, -EPROTO, "it says: %s",
				 json_get_text(message, "reason"));
	return error_set(&standby->failure, -EBADMSG, "it sent a message that is not understood");
}

void master_receive(struct replication *replication, const uint8_t *mad,
		    const struct packet_header *header, const struct mad_address *from)
{
	struct standby *standby = LIST_FIRST(&replication->standbys);
	enum lane lane;

	while (standby && standby->nonce != header->master_nonce)
		standby = LIST_NEXT(standby, link);
	if (standby && !standby->channel && header->kind == PACKET_WELCOME)
		take_welcome(standby, mad, header);
	if (!standby || !standby->channel || !channel_receive(standby->channel, mad, header, from))
		return;
	for (json_t *message;
	     standby->channel && (message = channel_take_message(standby->channel, &lane));) {
		if (take_message(standby, lane, message))
			give_up(standby);
		json_decref(message);
		loop_timer_start(replication->timer, 0);
	}
}

static void supply_wanted(struct standby *standby)
{
	struct replication *replication = standby->replication;
	const struct handover *handover = &replication->handover;
	struct supply *supply = &standby->supplies[LANE_WANTED];
	bool is_held = replication->setup.holds_policy(replication->setup.context);
	bool needs_tables = !standby->has_had_update ||
			    standby->lineage.sequence != own_lineage(standby)->sequence;

	if (supply->sent_us ||
	    (!needs_tables && !standby->owes_update && is_held == standby->was_told_held &&
	     !shared_files_have_changed(&supply->files, replication->setup.store, LANE_WANTED)))
		return;

	json_t *update =
		update_create(replication, &supply->files, needs_tables ? &standby->lineage : NULL);

	if (!standby->has_had_update)
		json_put_flag(update, "is_first", true);
	if (handover->guid == standby->guid && handover->is_planned)
		json_put_flag(update, "stays_master", true);
	channel_send(standby->channel, LANE_WANTED, update);
	supply->sent_us = now_us(standby);
	standby->lineage = *own_lineage(standby);
	standby->sent_file_changes = replication_file_changes(replication);
	standby->was_told_held = is_held;
	standby->owes_update = false;
}

static void encode_bulk(void *context)
{
	struct standby *standby = context;

	standby->bulk_bytes =
		shared_files_encode(&standby->supplies[LANE_BULK].files, standby->bulk_files);
}

static void send_bulk(void *context)
{
	struct standby *standby = context;
	json_t *update = message_create("update");

	json_put(update, "files", standby->bulk_files);
	standby->job = NULL;
	standby->bulk_files = NULL;
	/* 0 means that a handover has asked for the newest files meanwhile, without a pause. */
	if (standby->next_bulk_us)
		standby->next_bulk_us += standby->bulk_bytes * BULK_PAUSE_PER_BYTE_US;
	channel_send(standby->channel, LANE_BULK, update);
}

static void supply_bulk(struct standby *standby)
{
	const struct replication_setup *setup = &standby->replication->setup;
	struct supply *supply = &standby->supplies[LANE_BULK];

	if (!standby->has_had_update || supply->sent_us || now_us(standby) < standby->next_bulk_us)
		return;
	standby->next_bulk_us = now_us(standby) + REVIEW_US;
	/* Only an answer tells whether its disk works again. */
	standby->owes_update |= standby->is_unsaved;
	if (!shared_files_have_changed(&supply->files, setup->store, LANE_BULK))
		return;
	supply->sent_us = now_us(standby);
	standby->bulk_files = shared_files_collect(&supply->files, setup->store, LANE_BULK);
	standby->job =
		loop_job_submit(setup->loop, LOOP_BACKGROUND, encode_bulk, send_bulk, standby);
}

bool master_awaits(const struct standby *standby)
{
	uint64_t sent_us = standby->supplies[LANE_WANTED].sent_us;

	if (standby->phase != STANDBY_SUPPLIED)
		return master_waits_until(standby->replication, standby->patience_ends_us);
	return !sent_us || master_waits_until(standby->replication, sent_us + UPDATE_PATIENCE_US);
}

enum replica_state master_state_of(const struct standby *standby)
{
	if (!master_awaits(standby))
		return standby->channel ? REPLICA_BEHIND : REPLICA_NO_CONTACT;
	return standby->has_had_update ? REPLICA_IN_STEP : REPLICA_CONNECTING;
}

static void serve(struct standby *standby)
{
	struct mad_address address;
	bool has_address = find_address(standby, &address);

	if (standby->channel && standby->phase != STANDBY_SUPPLIED && !master_awaits(standby)) {
		error_set(&standby->failure, 0, "it takes too long to answer");
		give_up(standby);
	}
	if (has_address && standby->channel)
		channel_set_address(standby->channel, &address);
	else if (has_address && standby->has_secret)
		say_hello(standby, &address);
	if (standby->phase != STANDBY_SUPPLIED)
		return;
	supply_bulk(standby);
	supply_wanted(standby);
}

static void forget(struct standby *standby)
{
	disconnect(standby);
	LIST_REMOVE(standby, link);
	free(standby);
}

static void follow_peer(struct replication *replication, const struct peer *peer)
{
	struct standby *standby = master_find(replication, peer->info.guid);
	uint8_t state =
		peer->silent_since_us || !peer->has_secret ? SM_NOT_ACTIVE : peer->info.state;

	if (!standby) {
		standby = xcalloc(1, sizeof(*standby));
		standby->replication = replication;
		standby->guid = peer->info.guid;
		standby->nonce = secret_new_nonce();
		standby->hello_pause_us = FIRST_HELLO_PAUSE_US;
		LIST_INSERT_HEAD(&replication->standbys, standby, link);
	}
	if (state != SM_NOT_ACTIVE &&
	    (state != standby->reported_state || replication->may_be_behind))
		master_call_again(standby);
	standby->has_secret = peer->has_secret;
	standby->may_be_ahead |= replication->may_be_behind;
	standby->reported_state = state;
}

/* Whether it could be master one day, and so should have the state. */
static bool counts(const struct peer *peer)
{
	return peer && peer->is_allowed && (peer->has_secret || !peer_is_foreign(peer));
}

static void follow_peers(struct replication *replication)
{
	const struct peers *peers = mastership_peers(replication->setup.mastership);

	for (struct standby *standby = LIST_FIRST(&replication->standbys), *next; standby;
	     standby = next) {
		next = LIST_NEXT(standby, link);
		if (!counts(peers_find(peers, standby->guid)))
			forget(standby);
	}
	for (size_t i = 0; i < peers->count; i++)
		if (counts(&peers->list[i]))
			follow_peer(replication, &peers->list[i]);
	replication->may_be_behind = false;
}

/*
 * Waits until the standbys' lineages have been compared. While a change is being saved, is_ahead()
 * is false for every standby, so this one would displace their later changes.
 */
static void number_file_from_start(struct replication *replication)
{
	const struct standby *standby;

	if (!replication->owes_number || replication->handover.guid)
		return;
	LIST_FOREACH(standby, &replication->standbys, link)
		if (standby->phase != STANDBY_SUPPLIED && master_awaits(standby))
			return;
	replication->owes_number = false;
	table_store_commit(replication->setup.tables, NULL, BY_RESTART, "read the partition file",
			   NULL);
}

void master_review(void *context)
{
	struct replication *replication = context;
	uint64_t confirmed = UINT64_MAX;
	struct standby *standby;

	if (!replication->is_master)
		return;
	follow_peers(replication);
	LIST_FOREACH(standby, &replication->standbys, link) {
		serve(standby);
		replication_tell_if_behind(standby);
		if (master_awaits(standby))
			confirmed = MIN(confirmed, standby->sequence);
		standby->may_be_ahead &=
			standby->phase != STANDBY_SUPPLIED && master_awaits(standby);
		loop_timer_start_within(replication->timer, REVIEW_US);
	}
	table_store_confirm(replication->setup.tables, confirmed);
	number_file_from_start(replication);
	handover_review(replication);
}

void master_stop(struct replication *replication)
{
	for (struct standby *standby = LIST_FIRST(&replication->standbys), *next; standby;
	     standby = next) {
		next = LIST_NEXT(standby, link);
		forget(standby);
	}
	replication->handover = (struct handover){ 0 };
	replication->owes_number = false;
	loop_timer_stop(replication->timer);
}
