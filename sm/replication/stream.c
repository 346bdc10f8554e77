#include "sm/replication/stream.h"

#include <string.h>

#include "base/alloc.h"

void stream_release(struct stream *stream)
{
	free(stream->queue);
	free(stream->line);
}

void stream_write(struct stream *stream, const char *text)
{
	/* The text's NUL travels too, and marks the line's last segment. */
	for (size_t left = strlen(text) + 1; left;) {
		struct segment *segment =
			ARRAY_PUSH(stream->queue, stream->queued, stream->capacity);

		segment->length = (uint8_t)MIN(left, SEGMENT_BYTES);
		memcpy(segment->bytes, text, segment->length);
		text += segment->length;
		left -= segment->length;
	}
}

struct stream_packet stream_next_packet(struct stream *stream)
{
	struct stream_packet packet = { .number = stream->first_number + (uint32_t)stream->sent,
					.expected = stream->expected };

	if (stream->sent < MIN(stream->queued, stream->acknowledged + STREAM_WINDOW))
		packet.segment = stream->queue[stream->sent++];
	return packet;
}

bool stream_awaits_acknowledgement(const struct stream *stream)
{
	return stream->queued;
}

void stream_rewind(struct stream *stream)
{
	stream->sent = stream->acknowledged;
}

static bool take_acknowledgement(struct stream *stream, uint32_t expected)
{
	size_t position = expected - stream->first_number;

	if (position <= stream->acknowledged || position > stream->queued)
		return false;
	stream->acknowledged = position;
	stream->sent = MAX(stream->sent, position);
	if (position < stream->queued)
		return true;
	free(stream->queue);
	stream->queue = NULL;
	stream->queued = stream->capacity = stream->acknowledged = stream->sent = 0;
	stream->first_number = expected;
	return true;
}

bool stream_take_packet(struct stream *stream, const struct stream_packet *packet)
{
	if (packet->segment.length && packet->segment.length <= SEGMENT_BYTES &&
	    packet->number - stream->expected < STREAM_WINDOW)
		stream->arrived[packet->number % STREAM_WINDOW] = packet->segment;
	return take_acknowledgement(stream, packet->expected);
}

static void extend_line(struct stream *stream, const struct segment *segment)
{
	if (stream->line_length + segment->length > stream->line_capacity) {
		stream->line_capacity = 2 * stream->line_capacity + SEGMENT_BYTES;
		stream->line = xreallocarray(stream->line, stream->line_capacity, 1);
	}
	memcpy(stream->line + stream->line_length, segment->bytes, segment->length);
	stream->line_length += segment->length;
}

char *stream_read(struct stream *stream)
{
	for (struct segment *next;
	     (next = &stream->arrived[stream->expected % STREAM_WINDOW])->length;) {
		extend_line(stream, next);
		next->length = 0;
		stream->expected++;

		char *line = stream->line;

		if (stream->line_length > STREAM_MAX_LINE_BYTES)
			line[0] = '\0';
		else if (line[stream->line_length - 1])
			continue;
		stream->line = NULL;
		stream->line_length = stream->line_capacity = 0;
		return line;
	}
	return NULL;
}
