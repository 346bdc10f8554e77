#include "traffic/transport.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "traffic/link.h"
#include "traffic/workload.h"

enum {
	RETRY_LIMIT = 7,
	MAX_OUTSTANDING_READS = 16,
	ACK_EVERY_PACKETS = 16, /* within a long message, besides at its end */
	TIMER_CHECKS_PER_TIMEOUT = 4,
};

STAILQ_HEAD(message_queue, message);

/* Both ends of a connection, which learn of each other only through packets. */
struct queue_pair {
	struct source *source;
	struct host *target; /* NULL for unreliable datagrams, which have one pair a source */
	uint32_t packets_in_flight;

	struct pair_end requester;
	struct message_queue messages; /* until they are complete */
	struct message *sending;       /* the one that holds send_psn, or NULL */
	uint32_t acked_psn, send_psn, unsent_psn, unassigned_psn; /* in rising order */
	uint32_t next_serial;
	uint8_t retries;
	bool has_gone_back; /* for a gap in read responses that is still open */
	uint64_t deadline_ps;

	struct pair_end responder;
	struct message_queue reads; /* what is left to answer of each */
	uint32_t expected_psn, reads_end_psn;
	uint8_t reply_sl;
	bool is_answering; /* the first of reads has begun */
	bool has_gap;	   /* a NAK was sent, or an unreliable message is being discarded */

	uint64_t key;
	UT_hash_handle hh;
};

static bool psn_is_before(uint32_t psn, uint32_t other)
{
	return (int32_t)(psn - other) < 0;
}

static const struct traffic_class *class_of(const struct queue_pair *pair)
{
	return pair->source->workload->class;
}

static bool is_reliable(const struct traffic_class *class)
{
	return class->service == SERVICE_RC || class->service == SERVICE_RD;
}

static uint8_t path_sl(const struct traffic *traffic, const struct source *source,
		       const struct host *from, const struct host *to)
{
	/* No path leads to LID 0, so multicast gets the first SL of its QoS level. */
	return tables_path_sl(traffic->path.tables, network_port_of(traffic, from->link),
			      to ? to->lid : 0, (uint8_t)source->workload->class->sl);
}

static struct queue_pair *find_pair(struct traffic *traffic, struct source *source,
				    struct host *target)
{
	uint64_t key = (uint64_t)source->workload->index << 48 |
		       (uint64_t)source->host->rank << 32 | (target ? target->rank : NO_INDEX);
	struct queue_pair *pair;

	HASH_FIND(hh, traffic->pairs, &key, sizeof(key), pair);
	if (pair)
		return pair;
	pair = xmalloc(sizeof(*pair));
	*pair = (struct queue_pair){ .source = source, .target = target, .key = key };
	pair->requester.pair = pair->responder.pair = pair;
	STAILQ_INIT(&pair->messages);
	STAILQ_INIT(&pair->reads);
	if (target)
		pair->reply_sl = path_sl(traffic, source, target, source->host);
	HASH_ADD(hh, traffic->pairs, key, sizeof(key), pair);
	return pair;
}

static void free_first(struct traffic *traffic, struct message_queue *queue)
{
	struct message *message = STAILQ_FIRST(queue);

	STAILQ_REMOVE_HEAD(queue, in_queue);
	pool_give_back(&traffic->messages, message);
}

static void forget_reads(struct traffic *traffic, struct queue_pair *pair)
{
	while (!STAILQ_EMPTY(&pair->reads))
		free_first(traffic, &pair->reads);
}

static void release_if_idle(struct traffic *traffic, struct queue_pair *pair)
{
	if (!pair->target || pair->packets_in_flight || !STAILQ_EMPTY(&pair->messages) ||
	    pair->requester.is_in_line || pair->responder.is_in_line)
		return;
	HASH_DEL(traffic->pairs, pair);
	forget_reads(traffic, pair);
	free(pair);
}

void transport_destroy(struct traffic *traffic)
{
	HASH_FREE_ALL(traffic->pairs, free);
}

void transport_end_packet(struct traffic *traffic, struct packet *packet)
{
	struct queue_pair *pair = packet->pair;

	packet_end(&traffic->pool, packet);
	if (pair) {
		pair->packets_in_flight--;
		release_if_idle(traffic, pair);
	}
}

static bool may_send(const struct queue_pair *pair)
{
	const struct traffic_class *class = class_of(pair);

	if (!pair->sending || (class->service != SERVICE_RD && class->operation != OPERATION_READ))
		return pair->sending;
	uint32_t outstanding = pair->sending->serial - STAILQ_FIRST(&pair->messages)->serial;

	/* An end-to-end context carries one message at a time. */
	return outstanding < (class->service == SERVICE_RD ? 1 : MAX_OUTSTANDING_READS);
}

static void wake_requester(struct queue_pair *pair)
{
	if (may_send(pair))
		adapter_line_up(pair->source->host, &pair->requester, pair->sending->sl);
}

static void start_timers(struct traffic *traffic)
{
	if (!traffic->ack_timers_are_running)
		network_schedule(traffic,
				 traffic->now_ps +
					 traffic->setup.ack_timeout_ps / TIMER_CHECKS_PER_TIMEOUT,
				 EVENT_ACK_TIMERS, NULL);
	traffic->ack_timers_are_running = true;
}

/* What all the requests for a message have in common. */
static inline void begin_request(struct packet *packet, const struct message *message)
{
	const struct source *source = message->source;

	*packet = (struct packet){
		.created_ps = message->created_ps,
		.message_bytes = message->bytes,
		.dlid = message->target ? message->target->lid :
					  (uint16_t)source->workload->class->mlid,
		.source_rank = source->host->rank,
		.sl = message->sl & 0xfU,
		.class_index = source->workload->index & 0xfU,
	};
}

/* A datagram needs nothing of its queue pair but a place in the queue. False if it needs that. */
static bool book_datagram(struct traffic *traffic, struct message *message)
{
	struct source *source = message->source;
	struct lane *lane = network_lanes_of(traffic, source->host->link);

	if (!link_can_book(traffic, lane, message->sl, PACKET_MAX_BLOCKS))
		return false;
	struct packet *packet = packet_take(&traffic->pool);

	begin_request(packet, message);
	packet->payload_bytes = (uint16_t)message->bytes;
	packet->is_first = packet->is_last = true;
	packet->wire_bytes = packet_wire_bytes(packet, source->workload->class);
	link_book(traffic, lane, packet);
	pool_give_back(&traffic->messages, message);
	workload_on_completion(traffic, source);
	return true;
}

static void queue_message(struct traffic *traffic, struct message *message)
{
	struct source *source = message->source;
	bool is_datagram = source->workload->class->service == SERVICE_UD;

	if (is_datagram && !source->datagram_pair)
		source->datagram_pair = find_pair(traffic, source, NULL);
	struct queue_pair *pair =
		is_datagram ? source->datagram_pair : find_pair(traffic, source, message->target);

	message->serial = pair->next_serial++;
	message->first_psn = pair->unassigned_psn;
	message->end_psn = pair->unassigned_psn += packet_count(message->bytes, traffic->mtu);
	STAILQ_INSERT_TAIL(&pair->messages, message, in_queue);
	if (!pair->sending)
		pair->sending = message;
	if (is_reliable(class_of(pair)))
		start_timers(traffic);
	wake_requester(pair);
	adapter_run(traffic, source->host);
}

void transport_post(struct traffic *traffic, struct message *message)
{
	message->sl = path_sl(traffic, message->source, message->source->host, message->target);
	if (!traffic->adapters_can_book || !book_datagram(traffic, message))
		queue_message(traffic, message);
}

static void complete_first(struct traffic *traffic, struct queue_pair *pair)
{
	free_first(traffic, &pair->messages);
	workload_on_completion(traffic, pair->source);
}

static struct packet *make_packet(struct traffic *traffic, struct queue_pair *pair,
				  struct packet *model)
{
	model->wire_bytes = packet_wire_bytes(model, class_of(pair));
	if (pair->target) {
		model->pair = pair;
		pair->packets_in_flight++;
	}
	return packet_make(&traffic->pool, model);
}

static struct packet *make_reply(struct traffic *traffic, struct queue_pair *pair,
				 struct packet *model)
{
	model->source_rank = pair->target->rank;
	model->dlid = pair->source->host->lid;
	model->sl = pair->reply_sl & 0xfU;
	model->class_index = pair->source->workload->index & 0xfU;
	return make_packet(traffic, pair, model);
}

static struct packet *next_request(struct traffic *traffic, struct queue_pair *pair)
{
	const struct traffic_class *class = class_of(pair);
	struct message *message = pair->sending;
	uint32_t index = pair->send_psn - message->first_psn;
	uint32_t bytes_left = message->bytes - index * traffic->mtu;
	struct packet model;

	begin_request(&model, message);
	model.psn = pair->send_psn;
	if (class->operation == OPERATION_READ) {
		/* One request stands for the sequence numbers of all its responses. */
		model.kind = PACKET_READ_REQUEST;
		model.message_bytes = bytes_left;
		model.is_first = model.is_last = true;
		pair->send_psn = message->end_psn;
	} else {
		model.payload_bytes = (uint16_t)MIN(bytes_left, traffic->mtu);
		model.is_first = !index;
		model.is_last = ++pair->send_psn == message->end_psn;
		model.wants_ack = model.is_last || (index + 1) % ACK_EVERY_PACKETS == 0;
	}
	if (psn_is_before(model.psn, pair->unsent_psn))
		pair->source->workload->meter.retransmitted_packets++;
	else
		pair->unsent_psn = pair->send_psn;
	pair->deadline_ps = traffic->now_ps + traffic->setup.ack_timeout_ps;
	if (model.is_last)
		pair->sending = STAILQ_NEXT(message, in_queue);
	if (model.is_last && !is_reliable(class))
		complete_first(traffic, pair);
	wake_requester(pair);
	return make_packet(traffic, pair, &model);
}

static struct packet *next_response(struct traffic *traffic, struct queue_pair *pair)
{
	struct message *read = STAILQ_FIRST(&pair->reads);
	struct packet model = {
		.kind = PACKET_READ_RESPONSE,
		.created_ps = read->created_ps,
		.psn = read->first_psn,
		.payload_bytes = (uint16_t)MIN(read->bytes, traffic->mtu),
		.is_first = !pair->is_answering,
		.is_last = read->first_psn + 1 == read->end_psn,
	};

	read->first_psn++;
	read->bytes -= model.payload_bytes;
	pair->is_answering = !model.is_last;
	if (model.is_last)
		free_first(traffic, &pair->reads);
	if (!STAILQ_EMPTY(&pair->reads))
		adapter_line_up(pair->target, &pair->responder, pair->reply_sl);
	return make_reply(traffic, pair, &model);
}

struct flow transport_flow_of(const struct pair_end *end)
{
	const struct queue_pair *pair = end->pair;
	uint32_t requester = pair->source->host->rank;
	uint8_t class_index = (uint8_t)pair->source->workload->index;

	if (end == &pair->responder)
		return (struct flow){ pair->target->rank, requester, class_index, pair->reply_sl };
	return (struct flow){ requester, pair->target ? pair->target->rank : NO_INDEX, class_index,
			      pair->sending ? pair->sending->sl : 0 };
}

struct packet *transport_next_packet(struct traffic *traffic, struct pair_end *end)
{
	struct queue_pair *pair = end->pair;

	if (end == &pair->requester && may_send(pair))
		return next_request(traffic, pair);
	if (end == &pair->responder && !STAILQ_EMPTY(&pair->reads))
		return next_response(traffic, pair);
	release_if_idle(traffic, pair);
	return NULL;
}

static void go_back(struct queue_pair *pair)
{
	pair->sending = STAILQ_FIRST(&pair->messages);
	pair->send_psn = pair->acked_psn;
	wake_requester(pair);
}

/* Everything before psn has arrived. */
static void take_progress(struct traffic *traffic, struct queue_pair *pair, uint32_t psn)
{
	if (!psn_is_before(pair->acked_psn, psn))
		return;
	pair->acked_psn = psn;
	pair->retries = 0;
	pair->has_gone_back = false;
	pair->deadline_ps = traffic->now_ps + traffic->setup.ack_timeout_ps;
	while (!STAILQ_EMPTY(&pair->messages) &&
	       !psn_is_before(psn, STAILQ_FIRST(&pair->messages)->end_psn))
		complete_first(traffic, pair);
	/* A retransmission that was overtaken skips ahead. */
	if (psn_is_before(pair->send_psn, psn))
		go_back(pair);
	else
		wake_requester(pair);
}

/* Either kind names the sequence number that the responder expects next. */
static void acknowledge(struct traffic *traffic, struct queue_pair *pair, enum packet_kind kind)
{
	struct packet model = { .kind = kind, .psn = pair->expected_psn, .is_last = true };

	adapter_send(traffic, pair->target, make_reply(traffic, pair, &model));
}

/* False for a request that is ahead of its turn. Only the first of those is answered. */
static bool check_sequence(struct traffic *traffic, struct queue_pair *pair, uint32_t psn)
{
	if (!psn_is_before(pair->expected_psn, psn)) {
		pair->has_gap &= psn != pair->expected_psn;
		return true;
	}
	if (!pair->has_gap)
		acknowledge(traffic, pair, PACKET_NAK);
	pair->has_gap = true;
	return false;
}

static bool receive_reliably(struct traffic *traffic, const struct packet *packet)
{
	struct queue_pair *pair = packet->pair;
	bool is_new = packet->psn == pair->expected_psn;

	if (!check_sequence(traffic, pair, packet->psn))
		return false;
	pair->expected_psn += is_new;
	if (packet->wants_ack)
		acknowledge(traffic, pair, PACKET_ACK);
	return is_new;
}

/* After a gap, an unreliable connection discards all up to the start of a message. */
static bool receive_unreliably(const struct packet *packet)
{
	struct queue_pair *pair = packet->pair;

	pair->has_gap = !packet->is_first && (pair->has_gap || packet->psn != pair->expected_psn);
	pair->expected_psn = packet->psn + 1;
	return !pair->has_gap;
}

static void receive_read_request(struct traffic *traffic, const struct packet *packet)
{
	struct queue_pair *pair = packet->pair;
	const struct message *oldest = STAILQ_FIRST(&pair->reads);
	uint32_t end_psn = packet->psn + packet_count(packet->message_bytes, traffic->mtu);

	if (!check_sequence(traffic, pair, packet->psn))
		return;
	/* The requester has gone back, and will ask again for all that is queued. */
	if (oldest && psn_is_before(packet->psn, pair->reads_end_psn)) {
		forget_reads(traffic, pair);
		pair->is_answering = false;
	}
	struct message *queued = pool_take(&traffic->messages, sizeof(*queued));

	*queued = (struct message){ .created_ps = packet->created_ps,
				    .bytes = packet->message_bytes,
				    .first_psn = packet->psn,
				    .end_psn = end_psn };
	STAILQ_INSERT_TAIL(&pair->reads, queued, in_queue);
	pair->reads_end_psn = end_psn;
	if (psn_is_before(pair->expected_psn, end_psn))
		pair->expected_psn = end_psn;
	adapter_line_up(pair->target, &pair->responder, pair->reply_sl);
}

static bool receive_read_response(struct traffic *traffic, struct packet *packet)
{
	struct queue_pair *pair = packet->pair;

	if (packet->psn == pair->acked_psn) {
		packet->message_bytes = STAILQ_FIRST(&pair->messages)->bytes;
		take_progress(traffic, pair, packet->psn + 1);
		return true;
	}
	if (psn_is_before(pair->acked_psn, packet->psn) && !pair->has_gone_back) {
		pair->has_gone_back = true;
		go_back(pair);
	}
	return false;
}

bool transport_receive(struct traffic *traffic, struct packet *packet)
{
	struct queue_pair *pair = packet->pair;

	if (!pair)
		return true;
	switch (packet->kind) {
	case PACKET_DATA:
		return is_reliable(class_of(pair)) ? receive_reliably(traffic, packet) :
						     receive_unreliably(packet);
	case PACKET_READ_RESPONSE:
		return receive_read_response(traffic, packet);
	case PACKET_READ_REQUEST:
		receive_read_request(traffic, packet);
		return false;
	default:
		/* Only its responses complete a read. */
		if (class_of(pair)->operation != OPERATION_READ)
			take_progress(traffic, pair, packet->psn);
		if (packet->kind == PACKET_NAK)
			go_back(pair);
		return false;
	}
}

/* The messages fail, and the application connects anew. */
static void give_up(struct traffic *traffic, struct queue_pair *pair)
{
	while (!STAILQ_EMPTY(&pair->messages)) {
		pair->source->workload->meter.failed_messages++;
		complete_first(traffic, pair);
	}
	pair->acked_psn = pair->send_psn = pair->unsent_psn = pair->unassigned_psn;
	pair->expected_psn = pair->unassigned_psn;
	pair->sending = NULL;
	pair->retries = 0;
	release_if_idle(traffic, pair);
}

/* Checks the timeouts of all pairs. A timer event for each would keep idle pairs in memory. */
void transport_on_ack_timers(struct traffic *traffic)
{
	struct queue_pair *pair, *next;

	traffic->ack_timers_are_running = false;
	HASH_ITER(hh, traffic->pairs, pair, next) {
		if (!is_reliable(class_of(pair)))
			continue;
		start_timers(traffic);
		if (pair->acked_psn == pair->send_psn || traffic->now_ps < pair->deadline_ps)
			continue;
		if (pair->retries++ == RETRY_LIMIT)
			give_up(traffic, pair);
		else
			go_back(pair);
	}
	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		adapter_run(traffic, &traffic->hosts[rank]);
}
