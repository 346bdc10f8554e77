/*
 * A standby's side: it answers the master's call, takes its updates, and says when they are saved.
 */
#include <errno.h>

#include "base/alloc.h"
#include "sm/replication/replication_state.h"

/* A disk that takes longer than this does not hold up the master's changes. */
#define DISK_PATIENCE_US SECONDS(1)
#define DISK_POLL_US MILLISECONDS(2)
/*
 * Another master's HELLO is ignored for this long after a packet of the present one, unless the
 * election follows that other master.
 */
#define LOYALTY_US SECONDS(2)

void standby_disconnect(struct replication *replication)
{
	struct upstream *upstream = &replication->upstream;

	if (upstream->channel)
		upstream->heard_us = channel_heard_us(upstream->channel);
	channel_destroy(upstream->channel);
	json_decref(upstream->answer);
	relay_end_all(upstream);
	upstream->channel = NULL;
	upstream->answer = NULL;
	upstream->has_had_update = false;
	for (enum lane lane = 0; lane < LANES; lane++)
		shared_files_clear(&upstream->files[lane]);
}

static void on_lost(void *replication)
{
	standby_disconnect(replication);
}

static bool may_follow(const struct replication *replication, uint64_t master_guid)
{
	const struct upstream *upstream = &replication->upstream;
	const struct peer *awaited = mastership_awaited(replication->setup.mastership);

	return !upstream->channel || upstream->master_guid == master_guid ||
	       (awaited && awaited->info.guid == master_guid) ||
	       replication_now_us(replication) > channel_heard_us(upstream->channel) + LOYALTY_US;
}

/* Answers a HELLO. It may be a replay, so no state changes here. */
static void welcome(const struct replication *replication, const uint8_t *hello,
		    struct packet_header header, const struct mad_address *from)
{
	struct packet_key key = packet_key_for(&replication->key, &header, 0);
	uint8_t payload[PACKET_PAYLOAD_BYTES], mad[MAD_BYTES];

	if (!packet_open(hello, &key, payload) ||
	    wire_get64(payload) != mastership_self(replication->setup.mastership).guid ||
	    !may_follow(replication, header.master_guid))
		return;
	header.kind = PACKET_WELCOME;
	header.counter = replication->upstream.next_nonce;
	key = packet_key_for(&replication->key, &header, 0);
	memset(payload, 0, sizeof(payload));
	packet_seal(mad, &header, &key, payload);
	transactions_respond(replication->setup.gmps, mad, sizeof(mad), from);
}

/* Opens a new channel if the packet is sealed with the secret and the nonce of the last WELCOME. */
static bool accept_channel(struct replication *replication, const uint8_t *mad,
			   const struct packet_header *header, const struct mad_address *from)
{
	struct upstream *upstream = &replication->upstream;
	struct packet_key key = packet_key_for(&replication->key, header, upstream->next_nonce);
	uint8_t payload[PACKET_PAYLOAD_BYTES];

	if (!packet_open(mad, &key, payload))
		return false;
	standby_disconnect(replication);
	upstream->channel = channel_create(&(struct channel_setup){
		.loop = replication->setup.loop,
		.gmps = replication->setup.gmps,
		.shared_key = &replication->key,
		.master_guid = header->master_guid,
		.master_nonce = header->master_nonce,
		.standby_nonce = upstream->next_nonce,
		.address = *from,
		.lost = on_lost,
		.context = replication,
	});
	upstream->master_guid = header->master_guid;
	upstream->next_nonce = secret_new_nonce();
	upstream->copy = COPY_NONE;
	return channel_receive(upstream->channel, mad, header, from);
}

enum disk { DISK_HAS_ALL, DISK_IS_WRITING, DISK_FAILS };

static enum disk disk_of(const struct state_file *file, bool is_saved)
{
	if (is_saved)
		return DISK_HAS_ALL;
	return state_file_failure(file) ? DISK_FAILS : DISK_IS_WRITING;
}

static enum disk look_at_disk(const struct replication *replication)
{
	const struct table_store *tables = replication->setup.tables;
	enum disk disk = disk_of(table_store_file(tables), table_store_is_on_disk(tables));

	STORE_FOR_EACH_SHARED_FILE(file, replication->setup.store)
		if (state_file_is_wanted(file))
			disk = MAX(disk, disk_of(file, state_file_is_saved(file)));
	return disk;
}

void standby_answer_if_saved(void *context)
{
	struct replication *replication = context;
	struct upstream *upstream = &replication->upstream;
	enum disk disk = look_at_disk(replication);

	upstream->disk_is_slow &= disk != DISK_HAS_ALL;
	if (!upstream->answer)
		return;
	if (disk == DISK_IS_WRITING && !upstream->disk_is_slow &&
	    replication_now_us(replication) < upstream->answer_due_us) {
		loop_timer_start(upstream->timer, DISK_POLL_US);
		return;
	}
	upstream->disk_is_slow = disk == DISK_IS_WRITING;
	if (disk != DISK_HAS_ALL)
		json_put_flag(upstream->answer, "unsaved", true);
	channel_send(upstream->channel, LANE_WANTED, upstream->answer);
	upstream->answer = NULL;
}

static int take_wanted(struct replication *replication, json_t *update)
{
	struct upstream *upstream = &replication->upstream;
	enum copy_state copy = json_get_flag(update, "held") ? COPY_OF_HELD_POLICY : COPY_IN_STEP;
	int result =
		update_take(replication, &upstream->files[LANE_WANTED], update, &upstream->failure);

	if (result < 0)
		return result;
	upstream->failure.text[0] = '\0';
	upstream->has_had_update = true;
	upstream->was_master = false;
	/* A round makes the problems say whether the partitions here differ from the master's. */
	if (copy != upstream->copy)
		replication->setup.wants_round(replication->setup.context);
	upstream->copy = copy;
	if (json_get_flag(update, "stays_master"))
		mastership_pass_over_peers(replication->setup.mastership);
	json_decref(upstream->answer);
	upstream->answer = message_create("taken");
	if (result)
		json_put_text(upstream->answer, "set_aside", set_aside_notice(&replication->aside));
	upstream->answer_due_us = replication_now_us(replication) + DISK_PATIENCE_US;
	standby_answer_if_saved(replication);
	return 0;
}

static int take_bulk(struct replication *replication, const json_t *update)
{
	struct upstream *upstream = &replication->upstream;
	int result = shared_files_adopt(&upstream->files[LANE_BULK], replication->setup.store,
					json_object_get(update, "files"), &upstream->failure);

	if (!result)
		channel_send(upstream->channel, LANE_BULK, message_create("taken"));
	return result;
}

static int tell_lineage(const struct replication *replication)
{
	const struct replication_setup *setup = &replication->setup;
	json_t *message = message_create("lineage");

	json_put(message, "lineage", lineage_to_json(table_store_lineage(setup->tables)));
	json_put_real(message, "time",
		      json_get_number(last_requested_change(setup->tables), "time"));
	json_put_flag(message, "was_master", replication->upstream.was_master);
	json_put_flag(message, "held", setup->holds_policy(setup->context));
	channel_send(replication->upstream.channel, LANE_WANTED, message);
	return 0;
}

static int give_state(struct replication *replication, const struct lineage *masters)
{
	struct shared_files files = { 0 };
	json_t *update = update_create(replication, &files, masters);

	json_put_flag(update, "is_first", true);
	channel_send(replication->upstream.channel, LANE_WANTED, update);
	shared_files_clear(&files);
	return tell_lineage(replication);
}

static int take_message(struct replication *replication, enum lane lane, json_t *message)
{
	struct lineage masters;

	if (message_is(message, "update"))
		return lane == LANE_WANTED ? take_wanted(replication, message) :
					     take_bulk(replication, message);
	if (message_is(message, "reply")) {
		relay_take_reply(&replication->upstream, message);
		return 0;
	}
	if (message_is(message, "ask"))
		return tell_lineage(replication);
	if (message_is(message, "fetch") &&
	    lineage_from_json(json_object_get(message, "lineage"), &masters))
		return give_state(replication, &masters);
	return error_set(&replication->upstream.failure, -EBADMSG,
			 "the master sent a message that is not understood");
}

static void refuse(struct upstream *upstream)
{
	json_t *refusal = message_create("refused");

	json_put_text(refusal, "reason", upstream->failure.text);
	channel_send(upstream->channel, LANE_WANTED, refusal);
	upstream->has_had_update = false;
	upstream->copy = COPY_NONE;
}

void standby_receive(struct replication *replication, const uint8_t *mad,
		     const struct packet_header *header, const struct mad_address *from)
{
	struct upstream *upstream = &replication->upstream;
	enum lane lane;

	if (header->kind == PACKET_HELLO)
		welcome(replication, mad, *header, from);
	if (header->kind != PACKET_TO_STANDBY ||
	    !((upstream->channel && channel_receive(upstream->channel, mad, header, from)) ||
	      accept_channel(replication, mad, header, from)))
		return;
	for (json_t *message; (message = channel_take_message(upstream->channel, &lane));) {
		if (take_message(replication, lane, message))
			refuse(upstream);
		json_decref(message);
	}
}
