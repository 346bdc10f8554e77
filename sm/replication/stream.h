/*
 * Lines of text in both directions, whole and in order, over packets that may be lost, repeated or
 * reordered. A line is cut into numbered segments, and every packet says which segment its sender
 * expects next. This has no timers and sends nothing: see channel.h.
 */
#ifndef SM_REPLICATION_STREAM_H
#define SM_REPLICATION_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	SEGMENT_BYTES = 166,
	/* Unacknowledged segments at most. The kernel has only 512 receive buffers for QP1. */
	STREAM_WINDOW = 64,
	STREAM_MAX_LINE_BYTES = 256 << 20,
};

struct segment {
	uint8_t length; /* 0 for none */
	char bytes[SEGMENT_BYTES];
};

struct stream_packet {
	uint32_t number, expected;
	struct segment segment;
};

/* It starts zeroed. */
struct stream {
	struct segment *queue;
	size_t queued, capacity;
	size_t acknowledged, sent; /* positions in the queue */
	uint32_t first_number;	   /* of queue[0] */

	struct segment arrived[STREAM_WINDOW]; /* by number, modulo the window */
	uint32_t expected;
	char *line;
	size_t line_length, line_capacity;
};

void stream_release(struct stream *stream);

void stream_write(struct stream *stream, const char *text);
/* The next packet to send. If there is no segment for it, it only acknowledges. */
struct stream_packet stream_next_packet(struct stream *stream);
bool stream_awaits_acknowledgement(const struct stream *stream);
/* Has what is not acknowledged sent again. */
void stream_rewind(struct stream *stream);

/* Returns whether it acknowledges a segment for the first time. */
bool stream_take_packet(struct stream *stream, const struct stream_packet *packet);
/* The next whole line, allocated; or NULL. One that is too long is given as an empty one. */
char *stream_read(struct stream *stream);

#endif
