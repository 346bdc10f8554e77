#include "sm/replication/channel.h"

#include <string.h>

#include "base/alloc.h"
#include "sm/replication/stream.h"

#define FIRST_RETRY_US MILLISECONDS(20)
#define LONGEST_RETRY_US MILLISECONDS(160)
/* After this much silence the master asks for a sign of life. */
#define PROBE_US SECONDS(1)
#define MASTER_PATIENCE_US SECONDS(2)
#define STANDBY_PATIENCE_US SECONDS(5)

/* In a packet's payload. */
enum { FLAGS_AT, LENGTH_AT, NUMBER_AT, EXPECTED_AT = NUMBER_AT + 4, SEGMENT_AT = EXPECTED_AT + 4 };
enum { FLAG_BULK_LANE = 1, FLAG_PROBE = 2 };

_Static_assert(SEGMENT_AT + SEGMENT_BYTES == PACKET_PAYLOAD_BYTES, "a segment fills its packet");

struct channel {
	struct channel_setup setup;
	struct packet_header header; /* of the last packet that was sent */
	struct packet_key sending_key, receiving_key;
	uint64_t newest_counter, heard_us;
	struct stream streams[LANES];
	bool owes_answer[LANES];
	struct loop_timer *send_timer, *retry_timer, *silence_timer;
	uint64_t retry_us;
};

static void send_packet(struct channel *channel, unsigned int flags,
			const struct stream_packet *packet)
{
	uint8_t payload[PACKET_PAYLOAD_BYTES] = { (uint8_t)flags, packet->segment.length };
	uint8_t mad[MAD_BYTES];

	wire_put32(payload + NUMBER_AT, packet->number);
	wire_put32(payload + EXPECTED_AT, packet->expected);
	memcpy(payload + SEGMENT_AT, packet->segment.bytes, packet->segment.length);
	channel->header.counter++;
	packet_seal(mad, &channel->header, &channel->sending_key, payload);
	transactions_respond(channel->setup.gmps, mad, sizeof(mad), &channel->setup.address);
}

static void send_what_is_due(void *context)
{
	struct channel *channel = context;

	for (enum lane lane = 0; lane < LANES; lane++) {
		struct stream *stream = &channel->streams[lane];

		for (struct stream_packet packet = stream_next_packet(stream);
		     packet.segment.length || channel->owes_answer[lane];
		     packet = stream_next_packet(stream)) {
			channel->owes_answer[lane] = false;
			send_packet(channel, lane == LANE_BULK ? FLAG_BULK_LANE : 0, &packet);
		}
		if (stream_awaits_acknowledgement(stream))
			loop_timer_start_within(channel->retry_timer, channel->retry_us);
	}
}

static void send_again(void *context)
{
	struct channel *channel = context;

	for (enum lane lane = 0; lane < LANES; lane++)
		stream_rewind(&channel->streams[lane]);
	channel->retry_us = MIN(2 * channel->retry_us, LONGEST_RETRY_US);
	send_what_is_due(channel);
}

static void on_silence(void *context)
{
	struct channel *channel = context;
	uint64_t silent_us = loop_now_us(channel->setup.loop) - channel->heard_us;

	if (!channel->setup.is_master || silent_us >= MASTER_PATIENCE_US) {
		channel->setup.lost(channel->setup.context);
		return;
	}

	struct stream_packet packet = stream_next_packet(&channel->streams[LANE_WANTED]);

	loop_timer_start(channel->silence_timer, LONGEST_RETRY_US / 2);
	send_packet(channel, FLAG_PROBE, &packet);
}

static void note_heard(struct channel *channel)
{
	channel->heard_us = loop_now_us(channel->setup.loop);
	loop_timer_start(channel->silence_timer,
			 channel->setup.is_master ? PROBE_US : STANDBY_PATIENCE_US);
}

struct channel *channel_create(const struct channel_setup *setup)
{
	struct channel *channel = xcalloc(1, sizeof(*channel));
	struct packet_header *header = &channel->header;

	channel->setup = *setup;
	*header = (struct packet_header){ setup->is_master ? PACKET_TO_MASTER : PACKET_TO_STANDBY,
					  setup->master_guid, setup->master_nonce, 0 };
	channel->receiving_key = packet_key_for(setup->shared_key, header, setup->standby_nonce);
	header->kind = setup->is_master ? PACKET_TO_STANDBY : PACKET_TO_MASTER;
	channel->sending_key = packet_key_for(setup->shared_key, header, setup->standby_nonce);
	channel->send_timer = loop_timer_create(setup->loop, send_what_is_due, channel);
	channel->retry_timer = loop_timer_create(setup->loop, send_again, channel);
	channel->silence_timer = loop_timer_create(setup->loop, on_silence, channel);
	channel->retry_us = FIRST_RETRY_US;
	note_heard(channel);
	return channel;
}

void channel_destroy(struct channel *channel)
{
	if (!channel)
		return;
	for (enum lane lane = 0; lane < LANES; lane++)
		stream_release(&channel->streams[lane]);
	loop_timer_destroy(channel->send_timer);
	loop_timer_destroy(channel->retry_timer);
	loop_timer_destroy(channel->silence_timer);
	free(channel);
}

void channel_set_address(struct channel *channel, const struct mad_address *address)
{
	channel->setup.address = *address;
}

void channel_send(struct channel *channel, enum lane lane, json_t *message)
{
	char *text = json_dumps(message, JSON_COMPACT);

	stream_write(&channel->streams[lane], text);
	free(text);
	json_decref(message);
	loop_timer_start_within(channel->send_timer, 0);
}

bool channel_receive(struct channel *channel, const uint8_t *mad,
		     const struct packet_header *header, const struct mad_address *from)
{
	uint8_t payload[PACKET_PAYLOAD_BYTES];

	if (header->master_nonce != channel->setup.master_nonce ||
	    !packet_open(mad, &channel->receiving_key, payload))
		return false;

	enum lane lane = payload[FLAGS_AT] & FLAG_BULK_LANE ? LANE_BULK : LANE_WANTED;
	struct stream_packet packet = { wire_get32(payload + NUMBER_AT),
					wire_get32(payload + EXPECTED_AT),
					.segment.length = payload[LENGTH_AT] };

	/* A late or replayed packet may fill a gap in its stream, but is no sign of life. */
	if (header->counter > channel->newest_counter) {
		channel->newest_counter = header->counter;
		channel->owes_answer[lane] |=
			packet.segment.length || payload[FLAGS_AT] & FLAG_PROBE;
		if (!channel->setup.is_master)
			channel->setup.address = *from;
		note_heard(channel);
	}
	memcpy(packet.segment.bytes, payload + SEGMENT_AT, SEGMENT_BYTES);
	if (stream_take_packet(&channel->streams[lane], &packet)) {
		channel->retry_us = FIRST_RETRY_US;
		loop_timer_stop(channel->retry_timer);
	}
	loop_timer_start_within(channel->send_timer, 0);
	return true;
}

json_t *channel_take_message(struct channel *channel, enum lane *lane)
{
	for (*lane = 0; *lane < LANES; (*lane)++) {
		char *text = stream_read(&channel->streams[*lane]);

		if (!text)
			continue;

		json_t *message = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

		free(text);
		return message ? message : json_null();
	}
	return NULL;
}

uint64_t channel_heard_us(const struct channel *channel)
{
	return channel->heard_us;
}
