#include "sm/replication/relay.h"

#include "sm/replication/replication_state.h"

static json_t *numbered_message(const char *type, json_int_t id, json_t *contents)
{
	return json_pack("{ss sI so}", "type", type, "id", id, type, contents);
}

bool relay_send(struct replication *replication, json_t *request, struct relayed_request *relayed)
{
	struct upstream *upstream = &replication->upstream;

	if (!upstream->has_had_update) {
		json_decref(request);
		return false;
	}
	*relayed =
		(struct relayed_request){ .id = ++upstream->last_request_id, .is_waiting = true };
	LIST_INSERT_HEAD(&upstream->relayed, relayed, link);
	channel_send(upstream->channel, LANE_WANTED,
		     numbered_message("request", relayed->id, request));
	return true;
}

static void stop_waiting(struct relayed_request *relayed)
{
	if (relayed->is_waiting)
		LIST_REMOVE(relayed, link);
	relayed->is_waiting = false;
}

void relayed_request_clear(struct relayed_request *relayed)
{
	stop_waiting(relayed);
	json_decref(relayed->reply);
	*relayed = (struct relayed_request){ 0 };
}

void relay_take_reply(struct upstream *upstream, const json_t *message)
{
	struct relayed_request *relayed;

	LIST_FOREACH(relayed, &upstream->relayed, link) {
		if (relayed->id != json_get_integer(message, "id"))
			continue;
		relayed->reply = json_incref(json_object_get(message, "reply"));
		stop_waiting(relayed);
		return;
	}
}

void relay_end_all(struct upstream *upstream)
{
	while (!LIST_EMPTY(&upstream->relayed))
		stop_waiting(LIST_FIRST(&upstream->relayed));
}

void relay_set_taker(struct replication *replication, struct request_taker taker)
{
	replication->request_taker = taker;
}

void relay_take_request(const struct standby *standby, json_t *message)
{
	const struct request_taker *taker = &standby->replication->request_taker;
	struct request_origin origin = { standby->guid, standby->nonce,
					 json_get_integer(message, "id") };

	if (taker->take)
		taker->take(taker->context, origin, json_object_get(message, "request"));
}

void relay_reply(struct replication *replication, struct request_origin origin, json_t *reply)
{
	const struct standby *standby = master_find(replication, origin.port_guid);

	if (standby && standby->channel && standby->nonce == origin.connection)
		channel_send(standby->channel, LANE_WANTED,
			     numbered_message("reply", origin.id, reply));
	else
		json_decref(reply);
}
