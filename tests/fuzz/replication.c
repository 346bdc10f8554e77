/*
 * What a peer can send in replication. An input's first byte chooses what the rest is: a datagram
 * from a host without the secret, packets for a stream, or lines that a master with the secret
 * sends to a standby, or a standby to the master.
 */
#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "mad/replication.h"
#include "sm/replication/replication_state.h"
#include "sm/replication/stream.h"
#include "tests/fuzz/input_file.h"
#include "tests/support/live_change.h"

enum { INPUTS_PER_RIG = 100 };
enum { DATAGRAM, STREAM, TO_STANDBY, TO_MASTER, KINDS, IN_BULK_LANE = 4 };

static struct rig *rig;

static void start_afresh(void)
{
	if (rig)
		rig_destroy(rig);
	rig = rig_create(rig_fabric("fattree2 4"), NULL);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_start(rig, 1, rig_host(rig, 1), NULL);
	rig_run(rig, SECONDS(1));
	live_change_make(rig, 0, (struct live_change){ .hosts = 0xc });
}

static void send_datagram(const uint8_t *data, size_t size)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	memcpy(mad, data, MIN(size, sizeof(mad)));
	mad[1] = REPLICATION_CLASS;
	for (unsigned int which = 0; which < 2; which++) {
		const struct config *before = manager_config(rig->managers[which]);

		rig_receive(rig, which, mad, size & 1 ? MIN(size, MAD_BYTES) : MAD_BYTES,
			    &(struct mad_address){ .lid = 5, .qpn = 1 });
		assert(manager_config(rig->managers[which]) == before);
	}
}

static void feed_stream(const uint8_t *data, size_t size)
{
	struct stream stream = { 0 };

	for (; size >= 3; data += 3, size -= 3) {
		struct stream_packet packet = { data[0], data[1], .segment.length = data[2] };

		memcpy(packet.segment.bytes, data, MIN(size, SEGMENT_BYTES));
		if (data[0] & 1)
			stream_write(&stream, "a line");
		stream_next_packet(&stream);
		stream_take_packet(&stream, &packet);
		for (char *line; (line = stream_read(&stream)); free(line))
			assert(strlen(line) <= STREAM_MAX_LINE_BYTES);
	}
	stream_release(&stream);
}

/* The real channel seals them. NULL while the two are not connected. */
static struct channel *channel_for(unsigned int kind)
{
	const struct replication *replication =
		manager_replication(rig->managers[kind == TO_MASTER]);
	const struct standby *standby = LIST_FIRST(&replication->standbys);

	if (kind == TO_MASTER)
		return replication->upstream.channel;
	return standby ? standby->channel : NULL;
}

static void send_messages(unsigned int kind, enum lane lane, const uint8_t *data, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), data, size), *rest = text;

	if (!channel_for(kind))
		start_afresh();
	/* A master reads most kinds of message only while it compares lineages. */
	if (kind == TO_MASTER)
		LIST_FIRST(&manager_replication(rig->managers[0])->standbys)->phase = STANDBY_ASKED;
	for (const char *line; channel_for(kind) && (line = strsep(&rest, "\n"));) {
		json_t *message = json_loads(line, 0, NULL);

		if (message)
			channel_send(channel_for(kind), lane, message);
	}
	rig_run(rig, MILLISECONDS(50));
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static unsigned int inputs;

	if (!size)
		return 0;
	if (inputs++ % INPUTS_PER_RIG == 0)
		start_afresh();
	if (data[0] % KINDS == DATAGRAM)
		send_datagram(data + 1, size - 1);
	else if (data[0] % KINDS == STREAM)
		feed_stream(data + 1, size - 1);
	else
		send_messages(data[0] % KINDS, data[0] & IN_BULK_LANE ? LANE_BULK : LANE_WANTED,
			      data + 1, size - 1);
	return 0;
}
