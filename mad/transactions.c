#include "mad/transactions.h"

#include <errno.h>
#include <string.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "mad/pacing.h"

enum {
	/* The low bits of a TID are its transaction's slot, and the others a serial number. */
	SLOT_BITS = 16,
	MAX_SLOTS = 1 << SLOT_BITS,
	/* How many requests of one stream may wait to be sent, while their targets are busy. */
	MAX_UNSENT = 256,
	BUSY_DELAY_US = 2000,
	MAX_BUSY_REPLIES = 8,
	/* How often a request is sent with a short timeout while the fabric loses packets. */
	SHORT_ATTEMPTS = 2,
	/* One failure may be the firmware's. This many in a row mean that the device is gone. */
	FAILED_SENDS_OF_A_LOST_PORT = 3,
	FAILED_SEND_DELAY_US = 10000,
};

TAILQ_HEAD(transaction_list, transaction);

/* An agent that requests go to. It is kept while it has requests, and while it counts as slow. */
struct target {
	uint64_t key;
	unsigned int requests, admitted;
	bool is_slow; /* its last request was answered late, or never */
	struct transaction_list parked[MAD_PRIORITIES];
	UT_hash_handle hh;
};

struct transaction {
	struct mad_request request;
	struct mad_stream *stream; /* NULL once cancelled */
	struct target *target;
	enum mad_priority priority;
	enum {
		SLOT_FREE,
		READY,	/* waits for room on the wire */
		PARKED, /* waits for its target to finish another request */
		IN_WINDOW,
		OVERDUE, /* still on the wire, but no longer expected soon */
		RESTING, /* after a busy reply */
	} state;
	uint32_t slot;
	struct attempts {
		uint32_t tid; /* 0 if the next attempt needs a new one */
		unsigned int sent, silences, short_ones, busy_replies;
		bool is_short, follows_silence;
		bool uses_shared_room, counts_against_target, was_parked;
		uint64_t sent_us, deadline_us;
		uint64_t notice_us; /* when a request that is sent only once is reported overdue */
	} attempts;
	TAILQ_ENTRY(transaction) link;
};

struct mad_stream {
	struct transactions *transactions;
	const struct mad_stream_handlers *handlers;
	void *context;
	enum mad_priority priority;
	unsigned int pending, unsent;
	bool awake;
	TAILQ_ENTRY(mad_stream) link;
};

struct transactions {
	struct loop *loop;
	struct mad_port *port;
	struct transaction_limits limits;
	struct transaction_counts counts;
	struct pacing pacing;
	struct loop_timer *timer;
	uint32_t serial;
	unsigned int in_window, on_wire, in_shared_room, failed_sends;

	struct transaction **slots;
	size_t slot_count, slot_capacity;
	struct transaction_list free, timed, ready[MAD_PRIORITIES];
	TAILQ_HEAD(, mad_stream) awake[MAD_PRIORITIES];
	struct target *targets;
	/* MAD_TARGET_UNKNOWN; it is never removed, so uthash never frees and rebuilds the table. */
	struct target *unknown;
};

static uint64_t overdue_after_us(const struct transactions *all)
{
	return pacing_overdue_after_us(&all->pacing, all->limits.timeout_ms);
}

static void wake(struct mad_stream *stream)
{
	if (!stream->awake)
		TAILQ_INSERT_TAIL(&stream->transactions->awake[stream->priority], stream, link);
	stream->awake = true;
}

static void put_to_sleep(struct mad_stream *stream)
{
	if (stream->awake)
		TAILQ_REMOVE(&stream->transactions->awake[stream->priority], stream, link);
	stream->awake = false;
}

static struct target *use_target(struct transactions *all, uint64_t key)
{
	struct target *target;

	HASH_FIND_GUID(all->targets, &key, target);
	if (!target) {
		target = xcalloc(1, sizeof(*target));
		target->key = key;
		for (size_t priority = 0; priority < MAD_PRIORITIES; priority++)
			TAILQ_INIT(&target->parked[priority]);
		HASH_ADD_GUID(all->targets, key, target);
	}
	target->requests++;
	return target;
}

static bool target_has_room(const struct transactions *all, const struct target *target)
{
	return target->admitted <
	       (target == all->unknown ? all->limits.unknown_targets : all->limits.per_target);
}

static void put_first(struct transactions *all, struct transaction *transaction)
{
	transaction->state = READY;
	TAILQ_INSERT_HEAD(&all->ready[transaction->priority], transaction, link);
}

/* A request that was parked before goes to the head of the list, so that it keeps its turn. */
static void park(struct transaction *transaction)
{
	struct transaction_list *list = &transaction->target->parked[transaction->priority];

	transaction->state = PARKED;
	if (transaction->attempts.was_parked)
		TAILQ_INSERT_HEAD(list, transaction, link);
	else
		TAILQ_INSERT_TAIL(list, transaction, link);
	transaction->attempts.was_parked = true;
}

/* Stops counting a request against its target's limit, and lets the next parked one go. */
static void leave_target(struct transactions *all, struct transaction *transaction)
{
	struct target *target = transaction->target;

	target->admitted -= transaction->attempts.counts_against_target;
	transaction->attempts.counts_against_target = false;
	for (size_t priority = 0; priority < MAD_PRIORITIES && target_has_room(all, target);
	     priority++) {
		struct transaction *next = TAILQ_FIRST(&target->parked[priority]);

		if (next) {
			TAILQ_REMOVE(&target->parked[priority], next, link);
			put_first(all, next);
			return;
		}
	}
}

static void release(struct transactions *all, struct transaction *transaction)
{
	struct target *target = transaction->target;

	leave_target(all, transaction);
	if (!--target->requests && !target->is_slow) {
		HASH_DEL(all->targets, target);
		free(target);
	}
	transaction->state = SLOT_FREE;
	transaction->stream = NULL;
	TAILQ_INSERT_HEAD(&all->free, transaction, link);
}

static bool may_use_reserve(const struct transaction *transaction)
{
	return transaction->priority == MAD_PRIORITY_URGENT && !transaction->attempts.silences &&
	       !transaction->target->is_slow;
}

static uint64_t timeout_us(const struct transactions *all, const struct transaction *transaction)
{
	unsigned int own_ms = transaction->request.timeout_ms;

	return MILLISECONDS(own_ms ? own_ms : all->limits.timeout_ms);
}

/* How long the port is to wait for a reply to the next attempt. */
static uint64_t plan_attempt(const struct transactions *all, struct transaction *transaction)
{
	struct attempts *attempts = &transaction->attempts;
	uint64_t wait_us = timeout_us(all, transaction);

	attempts->notice_us = UINT64_MAX;
	attempts->is_short = !transaction->request.timeout_ms && pacing_is_lossy(&all->pacing) &&
			     attempts->short_ones < SHORT_ATTEMPTS && !attempts->silences &&
			     !transaction->target->is_slow;
	if (attempts->is_short) {
		attempts->short_ones++;
		return MIN(wait_us, overdue_after_us(all));
	}
	if (!transaction->request.once || !all->limits.retries)
		return wait_us;
	attempts->notice_us = attempts->sent_us + wait_us;
	return wait_us * (all->limits.retries + 1);
}

/*
 * Only a directed SMP has no address that the kernel could refuse, so only its failure says
 * something about the device.
 */
static void send_to_port(struct transactions *all, struct transaction *transaction,
			 uint64_t wait_us)
{
	const struct mad_request *request = &transaction->request;
	bool failed =
		!all->port || all->port->send(all->port, request->mad, MAD_BYTES, &request->address,
					      (unsigned int)(wait_us / MILLISECONDS(1)));

	/* The port reports expiry. This is the backstop for failures that it never reports. */
	transaction->attempts.deadline_us =
		transaction->attempts.sent_us + (failed ? FAILED_SEND_DELAY_US : 2 * wait_us);
	if (all->port && mad_header_decode(request->mad).class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		all->failed_sends = failed ? all->failed_sends + 1 : 0;
}

static void transmit(struct transactions *all, struct transaction *transaction)
{
	struct attempts *attempts = &transaction->attempts;
	struct mad_header header = mad_header_decode(transaction->request.mad);

	if (!attempts->sent++) {
		attempts->counts_against_target = true;
		transaction->target->admitted++;
		if (transaction->stream->unsent-- == MAX_UNSENT)
			wake(transaction->stream);
	}
	while (!attempts->tid)
		attempts->tid = ++all->serial << SLOT_BITS | transaction->slot;
	header.tid = attempts->tid;
	mad_header_encode(&header, transaction->request.mad);
	attempts->uses_shared_room = !may_use_reserve(transaction);
	attempts->sent_us = loop_now_us(all->loop);
	transaction->state = IN_WINDOW;
	TAILQ_INSERT_TAIL(&all->timed, transaction, link);
	all->in_window++;
	all->on_wire++;
	all->in_shared_room += attempts->uses_shared_room;
	all->counts.sent++;
	send_to_port(all, transaction, plan_attempt(all, transaction));
	loop_timer_start_within(all->timer, overdue_after_us(all));
}

static struct transaction *free_slot(struct transactions *all)
{
	if (TAILQ_EMPTY(&all->free) && all->slot_count < MAX_SLOTS) {
		struct transaction *transaction = xcalloc(1, sizeof(*transaction));

		transaction->slot = (uint32_t)all->slot_count;
		*ARRAY_PUSH(all->slots, all->slot_count, all->slot_capacity) = transaction;
		TAILQ_INSERT_HEAD(&all->free, transaction, link);
	}
	return TAILQ_FIRST(&all->free);
}

/*
 * Asks the next awake stream of this priority for a request. False if none is awake, or no slot
 * free.
 */
static bool pull(struct transactions *all, enum mad_priority priority)
{
	struct mad_stream *stream = TAILQ_FIRST(&all->awake[priority]);
	struct transaction *transaction = stream ? free_slot(all) : NULL;

	if (!transaction)
		return false;
	put_to_sleep(stream);
	if (stream->unsent >= MAX_UNSENT)
		return true;
	memset(&transaction->request, 0, sizeof(transaction->request));
	if (stream->handlers->next(stream->context, &transaction->request)) {
		TAILQ_REMOVE(&all->free, transaction, link);
		transaction->stream = stream;
		transaction->target = use_target(all, transaction->request.target);
		transaction->priority = stream->priority;
		transaction->attempts = (struct attempts){ 0 };
		transaction->state = READY;
		TAILQ_INSERT_TAIL(&all->ready[transaction->priority], transaction, link);
		stream->pending++;
		stream->unsent++;
		wake(stream);
	} else if (!stream->pending && stream->handlers->finish) {
		stream->handlers->finish(stream->context);
	}
	return true;
}

/* Sends, parks or drops the first request of a priority that has room. False if none has. */
static bool take_ready(struct transactions *all, enum mad_priority priority, bool has_shared_room)
{
	struct transaction *transaction;

	TAILQ_FOREACH(transaction, &all->ready[priority], link)
		if (has_shared_room || !transaction->stream || may_use_reserve(transaction))
			break;
	if (!transaction)
		return false;
	TAILQ_REMOVE(&all->ready[priority], transaction, link);
	if (!transaction->stream)
		release(all, transaction);
	else if (transaction->attempts.sent || target_has_room(all, transaction->target))
		transmit(all, transaction);
	else
		park(transaction);
	return true;
}

static bool take_turn(struct transactions *all)
{
	struct wire_room room = pacing_wire_room(all->limits.window, all->limits.is_hard);
	bool has_shared_room = all->in_shared_room < room.shared;

	if (all->in_window >= all->limits.window || all->on_wire >= room.total)
		return false;
	for (enum mad_priority priority = 0; priority < MAD_PRIORITIES; priority++) {
		if (take_ready(all, priority, has_shared_room) || pull(all, priority))
			return true;
		if (!has_shared_room)
			break;
	}
	return false;
}

static void pump(struct transactions *all)
{
	while (take_turn(all))
		;
}

static void leave_wire(struct transactions *all, struct transaction *transaction)
{
	all->in_window -= transaction->state == IN_WINDOW;
	all->on_wire--;
	all->in_shared_room -= transaction->attempts.uses_shared_room;
	TAILQ_REMOVE(&all->timed, transaction, link);
}

/* The slot stays intact during the callback, since only pump() reuses slots. */
static void tell_stream(struct mad_stream *stream, const struct transaction *transaction,
			int result, const uint8_t *mad)
{
	if (!stream)
		return;
	stream->pending--;
	wake(stream);
	stream->handlers->reply(stream->context, &transaction->request, result, mad);
}

static void complete(struct transactions *all, struct transaction *transaction, int result,
		     const uint8_t *mad)
{
	struct mad_stream *stream = transaction->stream;

	release(all, transaction);
	tell_stream(stream, transaction, result, mad);
}

/* A retry goes first, since the port drops a late reply while no attempt is outstanding. */
static void send_again(struct transactions *all, struct transaction *transaction)
{
	if (transaction->stream) {
		all->counts.retried++;
		transaction->priority = transaction->stream->priority;
	}
	put_first(all, transaction);
}

static bool stream_keeps_waiting(struct transaction *transaction)
{
	struct mad_stream *stream = transaction->stream;

	return stream && (!stream->handlers->overdue ||
			  stream->handlers->overdue(stream->context, &transaction->request));
}

static bool deserves_another_attempt(struct transactions *all, struct transaction *transaction)
{
	if (transaction->request.once)
		return false;
	return transaction->attempts.is_short ||
	       (transaction->attempts.silences++ < all->limits.retries &&
		stream_keeps_waiting(transaction));
}

static void note_slowness(struct transactions *all, struct target *target, bool is_slow)
{
	target->is_slow = is_slow && target != all->unknown;
}

static void expire(struct transactions *all, struct transaction *transaction)
{
	leave_wire(all, transaction);
	transaction->attempts.follows_silence = true;
	if (deserves_another_attempt(all, transaction)) {
		send_again(all, transaction);
		return;
	}
	if (transaction->stream) {
		all->counts.timed_out++;
		note_slowness(all, transaction->target, true);
	}
	complete(all, transaction, -ETIMEDOUT, NULL);
}

/* A request that its stream gives up keeps its place on the wire until the port ends it. */
static void report_single_attempt(struct transactions *all, struct transaction *transaction)
{
	transaction->attempts.notice_us = UINT64_MAX;
	if (stream_keeps_waiting(transaction) || !transaction->stream)
		return;

	struct mad_stream *stream = transaction->stream;

	transaction->stream = NULL;
	all->counts.timed_out++;
	note_slowness(all, transaction->target, true);
	leave_target(all, transaction);
	tell_stream(stream, transaction, -ETIMEDOUT, NULL);
}

/* Does what is due, and returns when to look at this transaction again. */
static uint64_t check_time(struct transactions *all, struct transaction *transaction,
			   uint64_t now_us)
{
	struct attempts *attempts = &transaction->attempts;
	uint64_t overdue_us = attempts->sent_us + overdue_after_us(all);

	if (attempts->deadline_us <= now_us) {
		/* The kernel may still hold this TID, and would refuse it. */
		attempts->tid = 0;
		if (transaction->state != RESTING) {
			expire(all, transaction);
			return UINT64_MAX;
		}
		TAILQ_REMOVE(&all->timed, transaction, link);
		send_again(all, transaction);
		return UINT64_MAX;
	}
	if (transaction->state == IN_WINDOW && overdue_us <= now_us) {
		transaction->state = OVERDUE;
		all->in_window--;
		if (transaction->target == all->unknown)
			leave_target(all, transaction);
	}
	if (attempts->notice_us <= now_us)
		report_single_attempt(all, transaction);
	return MIN(MIN(attempts->deadline_us, attempts->notice_us),
		   transaction->state == IN_WINDOW ? overdue_us : UINT64_MAX);
}

static void on_timer(void *context)
{
	struct transactions *all = context;
	uint64_t now_us = loop_now_us(all->loop), next_us = UINT64_MAX;

	if (all->failed_sends >= FAILED_SENDS_OF_A_LOST_PORT) {
		all->failed_sends = 0;
		all->port->receiver.removed(all->port->receiver.context);
	}
	/* Callbacks cannot change this list: cancelling leaves a transaction where it is. */
	for (struct transaction *transaction = TAILQ_FIRST(&all->timed), *following; transaction;
	     transaction = following) {
		following = TAILQ_NEXT(transaction, link);

		uint64_t due_us = check_time(all, transaction, now_us);

		next_us = MIN(next_us, due_us);
	}
	if (next_us != UINT64_MAX)
		loop_timer_start_within(all->timer, next_us - now_us);
	pump(all);
}

static struct transaction *match(struct transactions *all, const struct mad_header *header)
{
	uint32_t tid = (uint32_t)header->tid, slot = tid % MAX_SLOTS;
	struct transaction *transaction = slot < all->slot_count ? all->slots[slot] : NULL;

	if (!transaction || transaction->attempts.tid != tid ||
	    (transaction->state != IN_WINDOW && transaction->state != OVERDUE))
		return NULL;
	struct mad_header sent = mad_header_decode(transaction->request.mad);

	return sent.class == header->class && sent.attribute == header->attribute ? transaction :
										    NULL;
}

/*
 * A prompt reply after a silence usually means that the earlier attempt was lost. From a target
 * that is known to be slow, it is rather the late reply to that attempt.
 */
static void learn_from_reply(struct transactions *all, const struct transaction *transaction,
			     uint64_t round_trip_us)
{
	bool is_prompt = round_trip_us < overdue_after_us(all);
	bool follows_silence = transaction->attempts.follows_silence;

	if (transaction->target->is_slow && (follows_silence || !is_prompt))
		return;
	note_slowness(all, transaction->target, !is_prompt);
	pacing_note_reply(&all->pacing, MIN(round_trip_us, overdue_after_us(all)),
			  is_prompt && follows_silence);
}

/* Waits before repeating a request that got Busy. That is safe even with once: it had no effect. */
static void rest(struct transactions *all, struct transaction *transaction, uint64_t now_us)
{
	uint64_t delay_us = (uint64_t)BUSY_DELAY_US << transaction->attempts.busy_replies++;

	transaction->state = RESTING;
	transaction->attempts.follows_silence = false;
	transaction->attempts.deadline_us = now_us + delay_us;
	transaction->attempts.notice_us = UINT64_MAX;
	TAILQ_INSERT_TAIL(&all->timed, transaction, link);
	loop_timer_start_within(all->timer, delay_us);
	if (transaction->target == all->unknown)
		leave_target(all, transaction);
}

void transactions_received(struct transactions *all, const uint8_t *mad)
{
	struct mad_header header = mad_header_decode(mad);
	struct transaction *transaction = match(all, &header);
	uint16_t status = mad_header_status(&header);

	if (!transaction)
		return;
	uint64_t now_us = loop_now_us(all->loop);

	learn_from_reply(all, transaction, now_us - transaction->attempts.sent_us);
	leave_wire(all, transaction);
	all->counts.busy += status & UMAD_STATUS_BUSY;
	if (status & UMAD_STATUS_BUSY && transaction->attempts.busy_replies < MAX_BUSY_REPLIES)
		rest(all, transaction, now_us);
	else
		complete(all, transaction, status ? -EREMOTEIO : 0, mad);
	pump(all);
}

void transactions_expired(struct transactions *all, const struct mad_header *header)
{
	/* A failed RMPP response also expires, bearing its client's TID. */
	struct transaction *transaction =
		header->method & UMAD_METHOD_RESP_MASK && !mad_class_is_smp(header->class) ?
			NULL :
			match(all, header);

	if (!transaction)
		return;
	expire(all, transaction);
	pump(all);
}

int transactions_respond(struct transactions *all, const uint8_t *mad, size_t length,
			 const struct mad_address *to)
{
	return all->port ? all->port->send(all->port, mad, length, to, 0) : -ENODEV;
}

struct transactions *transactions_create(struct loop *loop, const struct transaction_limits *limits)
{
	struct transactions *all = xcalloc(1, sizeof(*all));

	all->loop = loop;
	all->limits = *limits;
	all->timer = loop_timer_create(loop, on_timer, all);
	TAILQ_INIT(&all->free);
	TAILQ_INIT(&all->timed);
	for (size_t priority = 0; priority < MAD_PRIORITIES; priority++) {
		TAILQ_INIT(&all->ready[priority]);
		TAILQ_INIT(&all->awake[priority]);
	}
	all->unknown = use_target(all, MAD_TARGET_UNKNOWN);
	return all;
}

void transactions_destroy(struct transactions *all)
{
	for (size_t slot = 0; slot < all->slot_count; slot++)
		free(all->slots[slot]);
	HASH_FREE_ALL(all->targets, free);
	loop_timer_destroy(all->timer);
	free(all->slots);
	free(all);
}

void transactions_set_limits(struct transactions *all, const struct transaction_limits *limits)
{
	all->limits = *limits;
}

void transactions_set_port(struct transactions *all, struct mad_port *port)
{
	all->port = port;
	all->failed_sends = 0;
}

const struct transaction_counts *transactions_counts(const struct transactions *all)
{
	return &all->counts;
}

struct mad_stream *mad_stream_create(struct transactions *all,
				     const struct mad_stream_handlers *handlers, void *context)
{
	struct mad_stream *stream = xmalloc(sizeof(*stream));

	*stream = (struct mad_stream){
		.transactions = all,
		.handlers = handlers,
		.context = context,
		.priority = MAD_PRIORITY_NORMAL,
	};
	return stream;
}

void mad_stream_destroy(struct mad_stream *stream)
{
	if (stream)
		mad_stream_cancel(stream);
	free(stream);
}

void mad_stream_set_priority(struct mad_stream *stream, enum mad_priority priority)
{
	bool was_awake = stream->awake;

	if (priority == stream->priority)
		return;
	put_to_sleep(stream);
	stream->priority = priority;
	if (was_awake)
		mad_stream_wake(stream);
}

void mad_stream_wake(struct mad_stream *stream)
{
	wake(stream);
	loop_timer_start_within(stream->transactions->timer, 0);
}

bool mad_stream_is_busy(const struct mad_stream *stream)
{
	return stream->awake || stream->pending;
}

void mad_stream_abandon(struct mad_stream *stream, const void *owner)
{
	struct transactions *all = stream->transactions;

	for (size_t slot = 0; stream->pending && slot < all->slot_count; slot++) {
		struct transaction *transaction = all->slots[slot];

		if (transaction->stream != stream || transaction->request.owner != owner)
			continue;
		transaction->stream = NULL;
		stream->pending--;
		stream->unsent -= !transaction->attempts.sent;
		leave_target(all, transaction);
		mad_stream_wake(stream);
	}
}

void mad_stream_cancel(struct mad_stream *stream)
{
	struct transactions *all = stream->transactions;

	/* What is on the wire keeps its place in the windows until it ends. */
	for (size_t slot = 0; stream->pending && slot < all->slot_count; slot++)
		if (all->slots[slot]->stream == stream) {
			all->slots[slot]->stream = NULL;
			stream->pending--;
		}
	stream->unsent = 0;
	put_to_sleep(stream);
}
