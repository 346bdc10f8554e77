/* Follows this manager's role, and reports the state of replication to the rest of it. */
#include <errno.h>
#include <inttypes.h>
#include <sodium.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sm/replication/replication_state.h"

/*
 * A copy counts as in step for as long as a takeover from a silent master can take. That ends
 * sooner if the master is seen to have gone on without this standby.
 */
#define TAKEOVER_US SECONDS(90)
#define LAST_WORDS_US SECONDS(3)

int replication_create(const struct replication_setup *setup, struct replication **created,
		       struct error *error)
{
	struct replication *replication = *created = xcalloc(1, sizeof(*replication));

	replication->setup = *setup;
	secret_derive(setup->secret, "replication", replication->key.bytes);
	replication->timer = loop_timer_create(setup->loop, master_review, replication);
	replication->upstream.timer =
		loop_timer_create(setup->loop, standby_answer_if_saved, replication);
	replication->upstream.next_nonce = secret_new_nonce();
	return set_aside_open(&replication->aside, setup->loop, setup->store, error);
}

void replication_destroy(struct replication *replication)
{
	if (!replication)
		return;
	master_stop(replication);
	standby_disconnect(replication);
	loop_timer_destroy(replication->timer);
	loop_timer_destroy(replication->upstream.timer);
	set_aside_close(&replication->aside);
	sodium_memzero(&replication->key, sizeof(replication->key));
	free(replication);
}

struct state_file *replication_file(const struct replication *replication)
{
	return replication->aside.file;
}

struct port_label replication_label(const struct replication *replication, uint64_t port_guid)
{
	const struct view *view = replication->setup.view(replication->setup.context);
	uint32_t port = view ? topology_find_end_port(view->topology, port_guid) : NO_INDEX;

	return port == NO_INDEX ? port_label("", port_guid, 0) :
				  topology_label(view->topology, port);
}

static const struct peer *find_master(const struct replication *replication)
{
	const struct peers *peers = mastership_peers(replication->setup.mastership);

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (peer->info.state == SM_MASTER && !peer->silent_since_us)
			return peer;
	return NULL;
}

static uint64_t upstream_heard_us(const struct upstream *upstream)
{
	return upstream->channel ? channel_heard_us(upstream->channel) : upstream->heard_us;
}

static void follow_role(struct replication *replication)
{
	struct upstream *upstream = &replication->upstream;
	bool is_master = mastership_self(replication->setup.mastership).state == SM_MASTER;

	if (is_master == replication->is_master)
		return;
	if (is_master) {
		standby_disconnect(replication);
		replication->may_be_behind = replication_copy(replication) == COPY_NONE;
		replication->inherited_sequence =
			table_store_latest_sequence(replication->setup.tables);
		upstream->was_master = true;
	} else {
		master_stop(replication);
		table_store_give_up_confirming(replication->setup.tables);
		upstream->copy = COPY_NONE;
	}
	replication->is_master = is_master;
}

/* Whether a master, even one that is silent now, answered polls after its last packet came here. */
static bool was_left_behind(const struct replication *replication)
{
	const struct peers *peers = mastership_peers(replication->setup.mastership);

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (peer->info.state == SM_MASTER &&
		    peer->heard_us > upstream_heard_us(&replication->upstream) + LAST_WORDS_US)
			return true;
	return false;
}

void replication_review(struct replication *replication)
{
	if (was_left_behind(replication))
		replication->upstream.copy = COPY_NONE;
	follow_role(replication);
	if (replication->is_master)
		master_review(replication);
	else
		standby_answer_if_saved(replication);
}

void replication_start_over(struct replication *replication)
{
	/* A standby starts over when its master is gone, and must be free to follow the next. */
	standby_disconnect(replication);
	replication->may_be_behind = replication->is_master;
	replication_review(replication);
}

void replication_note_round(struct replication *replication)
{
	replication_review(replication);
	if (replication->is_master)
		replication->upstream.copy = COPY_NONE;
}

bool replication_receive(struct replication *replication, const uint8_t *mad, size_t length,
			 const struct mad_address *from)
{
	struct packet_header header;

	if (!packet_read_header(mad, length, &header))
		return false;
	follow_role(replication);
	if (replication->is_master)
		master_receive(replication, mad, &header, from);
	else
		standby_receive(replication, mad, &header, from);
	return true;
}

enum copy_state replication_copy(const struct replication *replication)
{
	const struct upstream *upstream = &replication->upstream;

	return replication_now_us(replication) < upstream_heard_us(upstream) + TAKEOVER_US ?
		       upstream->copy :
		       COPY_NONE;
}

bool replication_follows(const struct replication *replication)
{
	return replication->upstream.channel;
}

/* The port GUID of the master whose state is to replace this manager's, in contact or not; or 0. */
static uint64_t find_source_of_state(const struct replication *replication)
{
	const struct peers *peers = mastership_peers(replication->setup.mastership);

	if (replication_follows(replication))
		return replication->upstream.master_guid;
	if (replication->is_master || replication->setup.is_read_only)
		return 0;
	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (peer->info.state == SM_MASTER && peer->has_secret)
			return peer->info.guid;
	return 0;
}

int replication_check_change(struct replication *replication, struct error *error)
{
	const struct standby *standby;

	replication_review(replication);

	uint64_t master_guid = find_source_of_state(replication);

	if (master_guid)
		return error_set(error, -EPERM, "only the master can do this; it runs at %s",
				 replication_label(replication, master_guid).text);
	LIST_FOREACH(standby, &replication->standbys, link) {
		if (standby->may_be_ahead || standby->phase == STANDBY_FETCHED_FROM)
			return error_set(error, -EAGAIN,
					 "the manager at %s may have later changes; try again",
					 replication_label(replication, standby->guid).text);
		if (standby->guid == replication->handover.guid && standby->channel)
			return error_set(
				error, -EAGAIN,
				"the subnet is being handed to the manager at %s; try again there",
				replication_label(replication, standby->guid).text);
	}
	return 0;
}

void replication_note_unnumbered_change(struct replication *replication)
{
	const struct standby *standby;

	LIST_FOREACH(standby, &replication->standbys, link)
		if (standby->taken_file_changes == replication_file_changes(replication))
			return;
	set_aside_mark_unnumbered(&replication->aside, true);
}

void replication_note_file_from_start(struct replication *replication)
{
	replication->owes_number = true;
}

uint64_t replication_file_changes(const struct replication *replication)
{
	uint64_t count = 0;

	STORE_FOR_EACH_SHARED_FILE(file, replication->setup.store)
		if (state_file_is_wanted(file))
			count += state_file_change_count(file);
	return count;
}

bool replication_has_delivered(struct replication *replication, uint64_t file_changes)
{
	const struct standby *standby;

	replication_review(replication);
	LIST_FOREACH(standby, &replication->standbys, link)
		if (standby->taken_file_changes < file_changes && master_awaits(standby))
			return false;
	return true;
}

static size_t describe_master(const struct replication *replication, struct replica *replica)
{
	const struct upstream *upstream = &replication->upstream;
	const struct peer *master = find_master(replication);

	*replica = (struct replica){
		.port_guid = master ? master->info.guid : 0,
		.state = REPLICA_NO_CONTACT,
		.sequence = table_store_lineage(replication->setup.tables)->sequence,
		.is_unsaved = state_file_failure(table_store_file(replication->setup.tables)),
	};
	if (upstream->channel) {
		replica->port_guid = upstream->master_guid;
		replica->state = upstream->has_had_update ? REPLICA_IN_STEP : REPLICA_CONNECTING;
	}
	if (upstream->channel && *upstream->failure.text)
		replica->state = REPLICA_BEHIND;
	return replica->port_guid != 0;
}

size_t replication_replicas(const struct replication *replication, struct replica *replicas)
{
	const struct standby *standby;
	size_t count = 0;

	/* A read-only manager never takes over, so it needs no copy. */
	if (replication->setup.is_read_only)
		return 0;
	if (!replication->is_master)
		return describe_master(replication, replicas);
	LIST_FOREACH(standby, &replication->standbys, link)
		replicas[count++] = (struct replica){ standby->guid, master_state_of(standby),
						      standby->sequence, standby->is_unsaved };
	return count;
}

static const char *why_behind(const struct replication *replication, const struct replica *replica)
{
	const struct peer *peer =
		peers_find(mastership_peers(replication->setup.mastership), replica->port_guid);

	if (replica->state == REPLICA_BEHIND)
		return "it is slow to take them";
	return peer && peer->has_secret ? "the two are out of contact" :
					  "the two do not have the same secret file";
}

/* Returns whether there is anything to tell. Without any change, a standby has nothing to lack. */
static bool explain(const struct replication *replication, const struct replica *replica,
		    struct error *text)
{
	const struct standby *standby = master_find(replication, replica->port_guid);
	const char *failure = standby ? standby->failure.text : replication->upstream.failure.text;
	uint64_t sequence = table_store_lineage(replication->setup.tables)->sequence;
	bool is_in_contact =
		replica->state == REPLICA_IN_STEP || replica->state == REPLICA_CONNECTING;
	bool lacks_changes = standby ? replica->sequence < sequence : sequence;

	if (is_in_contact ? !standby || !replica->is_unsaved : !*failure && !lacks_changes)
		return false;

	struct port_label label = replication_label(replication, replica->port_guid);
	const char *why = *failure ? failure : why_behind(replication, replica);

	if (is_in_contact)
		error_set(
			text, 0,
			"the standby at %s has its copy of the state only in memory: its disk is full or slow",
			label.text);
	else if (standby)
		error_set(text, 0,
			  "the standby at %s is known to have %" PRIu64 " of %" PRIu64
			  " changes: %s",
			  label.text, replica->sequence, sequence, why);
	else
		error_set(text, 0,
			  "this standby has %" PRIu64
			  " changes, and gets none from the master at %s: %s",
			  sequence, label.text, why);
	return true;
}

void replication_tell_if_behind(struct standby *standby)
{
	struct replica replica = { standby->guid, master_state_of(standby), standby->sequence,
				   standby->is_unsaved };
	struct error text;
	bool is_behind = explain(standby->replication, &replica, &text);

	if (is_behind && !standby->is_known_behind)
		events_emit(standby->replication->setup.events,
			    (struct event){ .kind = "standby_behind", .priority = LOG_WARNING },
			    "%s", text.text);
	if (replica.state != REPLICA_CONNECTING)
		standby->is_known_behind = is_behind;
}

void replication_visit_problems(const struct replication *replication,
				void (*visit)(void *context, const struct event *problem),
				void *context)
{
	struct replica replicas[MAX_PEERS];
	size_t count = replication_replicas(replication, replicas);
	struct error text;
	struct event problem = { .kind = "standby_behind",
				 .priority = LOG_WARNING,
				 .text = text.text };

	for (size_t i = 0; i < count; i++) {
		if (!explain(replication, &replicas[i], &text))
			continue;
		text_make_printable(text.text);
		visit(context, &problem);
	}
	problem.kind = "changes_set_aside";
	problem.text = set_aside_notice(&replication->aside);
	if (problem.text)
		visit(context, &problem);
}

void replication_dismiss(struct replication *replication)
{
	set_aside_dismiss(&replication->aside);
}
