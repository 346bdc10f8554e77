#include "base/alloc.h"
#include "sm/sa/state.h"

enum {
	/* Steps and records in one turn: about a millisecond. */
	SLICE_WORK = 2000,
	/* Only so many long queries take turns, and hold memory. They are of different ports. */
	RUNNING_MAX = 8,
	PORT_LID_FIELD = 0,
};

static size_t answer_bytes(const struct query *query)
{
	return SA_HEADER_BYTES + query->count * query->layout->bytes;
}

static bool is_too_long(const struct query *query)
{
	return answer_bytes(query) > ANSWER_MAX_BYTES;
}

static uint8_t *answer_of(struct query *query)
{
	return query->long_answer ? query->long_answer : query->short_answer;
}

static void grow_answer(struct query *query)
{
	if (!query->long_answer)
		query->long_answer = xmemdup(query->short_answer, MAD_BYTES);
	query->answer_capacity = 2 * MAX(query->answer_capacity, (size_t)MAD_BYTES);
	query->long_answer = xreallocarray(query->long_answer, query->answer_capacity, 1);
}

void query_add(struct query *query, const struct sa_record *record)
{
	if (query->count >= query->enough || is_too_long(query))
		return;
	size_t at = answer_bytes(query);

	if (at + query->layout->bytes > MAX(query->answer_capacity, (size_t)MAD_BYTES))
		grow_answer(query);
	memcpy(answer_of(query) + at, record->bytes, query->layout->bytes);
	query->count++;
}

void query_offer(struct query *query, const struct sa_record *record)
{
	query->work++;
	if (sa_first_mismatch(&query->asked, query->mask, record) < 0)
		query_add(query, record);
}

uint32_t query_resolve_lid(struct query *query, unsigned int field)
{
	uint32_t port =
		topology_find_lid(query->topology, (unsigned int)sa_get(&query->asked, field));

	if (port != NO_INDEX)
		sa_put(&query->asked, field, query->topology->ports[port].lid);
	return port;
}

static void take_port_step(struct query *query, uint64_t step)
{
	uint32_t port = (uint32_t)step;

	if (query->topology->ports[port].lid && query_sees(query, port))
		query->list_port(query, port);
}

enum sa_status query_list_ports(struct query *query,
				void (*list)(struct query *query, uint32_t port))
{
	query->take_step = take_port_step;
	query->list_port = list;
	query->end_step = query->topology->port_count;
	if (query_has(query, PORT_LID_FIELD)) {
		uint32_t port = query_resolve_lid(query, PORT_LID_FIELD);

		query->next_step = port;
		query->end_step = port == NO_INDEX ? 0 : port + 1;
	}
	return SA_OK;
}

static void take_end_step(struct query *query, uint64_t step)
{
	const struct topology *topology = query->topology;

	if (step < topology->port_count) {
		take_port_step(query, step);
		return;
	}

	uint32_t end =
		ends_at(query->visibility, topology->end_port_count + step - topology->port_count);

	if (end != NO_INDEX &&
	    end_of_lid(query->visibility, end_lid(query->visibility, end)) == end &&
	    query_sees(query, end))
		query->list_port(query, end);
}

enum sa_status query_list_ends(struct query *query, void (*list)(struct query *query, uint32_t end))
{
	query_list_ports(query, list);
	if (!query_has(query, PORT_LID_FIELD)) {
		query->take_step = take_end_step;
		query->end_step += ends_count(query->visibility) - query->topology->end_port_count;
		return SA_OK;
	}

	uint32_t end =
		end_of_lid(query->visibility, (unsigned int)sa_get(&query->asked, PORT_LID_FIELD));

	if (is_vport_number(end) && query_sees(query, end))
		list(query, end);
	return SA_OK;
}

/* This waits for the query's first turn, so that one in the queue holds no memory. */
static void copy_keys(struct query *query)
{
	const UT_hash_handle *entry = query->registry(query->sa);

	query->end_step = entry ? entry->tbl->num_items : 0;
	query->key_bytes = entry ? entry->keylen : 0;
	query->state = xcalloc(query->end_step, query->key_bytes);
	for (uint8_t *key = query->state; entry; key += query->key_bytes) {
		memcpy(key, entry->key, query->key_bytes);
		entry = entry->next ? HH_FROM_ELMT(entry->tbl, entry->next) : NULL;
	}
}

static void take_key_step(struct query *query, uint64_t step)
{
	if (!step)
		copy_keys(query);
	if (step < query->end_step)
		query->list_key(query, (const uint8_t *)query->state + step * query->key_bytes);
}

enum sa_status query_list_keys(struct query *query,
			       const UT_hash_handle *(*registry)(const struct sa *sa),
			       void (*list)(struct query *query, const void *key))
{
	const UT_hash_handle *first = registry(query->sa);

	query->take_step = take_key_step;
	query->registry = registry;
	query->list_key = list;
	query->end_step = first ? first->tbl->num_items : 0;
	return SA_OK;
}

struct sa_record query_record_of(const struct query *query, uint32_t port)
{
	struct sa_record record = { .layout = query->layout };

	sa_put(&record, PORT_LID_FIELD, end_lid(query->visibility, port));
	return record;
}

static bool wants_table(const struct query *query)
{
	return query->header.mad.method == UMAD_SA_METHOD_GET_TABLE ||
	       query->header.mad.method == UMAD_SA_METHOD_GET_MULTI;
}

static enum sa_status status_of_answer(const struct query *query)
{
	if (wants_table(query))
		return is_too_long(query) ? SA_NO_RESOURCES : SA_OK;
	if (query->count > 1)
		return SA_TOO_MANY_RECORDS;
	return query->count ? SA_OK : SA_NO_RECORDS;
}

static void respond(struct query *query, enum sa_status status)
{
	uint8_t *mad = answer_of(query);
	size_t length = MAD_BYTES;
	struct sa_header header = { .mad = query->header.mad, .mask = query->header.mask };

	header.mad.status = (uint16_t)(status ? status : status_of_answer(query));
	header.mad.method = header.mad.method == UMAD_METHOD_SET ?
				    UMAD_METHOD_GET_RESP :
				    header.mad.method | UMAD_METHOD_RESP_MASK;
	if (header.mad.status) {
		query->sa->counts.refused += header.mad.status == SA_NO_RESOURCES;
		memcpy(mad + SA_HEADER_BYTES, query->asked.bytes, SA_DATA_BYTES);
	} else if (wants_table(query)) {
		header.mad.attribute = query->layout->attribute;
		header.rmpp = true;
		header.stride = query->count ? query->layout->bytes : 0;
		length = answer_bytes(query);
	} else {
		header.stride = query->layout->bytes;
	}
	sa_header_encode(&header, mad);
	/* If it cannot be sent, the client asks again. */
	transactions_respond(query->sa->setup.gmps, mad, length, &query->from);
}

static void free_buffers(struct query *query)
{
	free(query->long_answer);
	free(query->state);
}

/* True when there is no more to do. */
static bool take_steps(struct query *query, size_t work)
{
	for (query->work = 0; query->next_step < query->end_step; query->work++) {
		if (query->count >= query->enough || is_too_long(query))
			break;
		if (query->work >= work)
			return false;
		query->take_step(query, query->next_step++);
	}
	return true;
}

static void dequeue(struct query_queue *queue, struct query *query)
{
	TAILQ_REMOVE(&queue->waiting, query, link);
	if (query->follower)
		TAILQ_INSERT_TAIL(&queue->waiting, query->follower, link);
	quotas_refund(&query->sa->quotas, query->requester_guid, QUOTA_LONG_QUERIES);
	visibility_unref(query->visibility);
	view_unref(query->view);
	free_buffers(query);
	free(query);
}

static void take_turn(void *context)
{
	struct query_queue *queue = context;
	struct query *query = TAILQ_FIRST(&queue->waiting), *last = query;

	for (unsigned int i = 1; i < RUNNING_MAX && TAILQ_NEXT(last, link); i++)
		last = TAILQ_NEXT(last, link);
	if (take_steps(query, SLICE_WORK)) {
		respond(query, SA_OK);
		dequeue(queue, query);
	} else if (last != query) {
		TAILQ_REMOVE(&queue->waiting, query, link);
		TAILQ_INSERT_AFTER(&queue->waiting, last, query, link);
	}
	if (!TAILQ_EMPTY(&queue->waiting))
		loop_timer_start(queue->timer, 0);
}

void query_queue_init(struct query_queue *queue, struct loop *loop)
{
	TAILQ_INIT(&queue->waiting);
	queue->timer = loop_timer_create(loop, take_turn, queue);
}

void query_queue_clear(struct query_queue *queue)
{
	while (!TAILQ_EMPTY(&queue->waiting))
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the head moves on */
		dequeue(queue, TAILQ_FIRST(&queue->waiting));
	loop_timer_stop(queue->timer);
}

/* The requester's last long query, unless an earlier one has this one's TID. NULL for none. */
static struct query *find_forerunner(const struct query *query)
{
	struct query *waiting;

	if (!quotas_used(&query->sa->quotas, query->requester_guid, QUOTA_LONG_QUERIES))
		return NULL;
	TAILQ_FOREACH(waiting, &query->sa->queue.waiting, link)
		if (waiting->requester_guid == query->requester_guid)
			break;
	while (waiting && waiting->follower && waiting->header.mad.tid != query->header.mad.tid)
		waiting = waiting->follower;
	return waiting;
}

static void enqueue(const struct query *query, struct query *forerunner)
{
	struct query *kept = xmemdup(query, sizeof(*query));
	struct sa *sa = query->sa;

	view_ref(kept->view);
	visibility_ref(kept->visibility);
	quotas_charge(&sa->quotas, kept->requester_guid, QUOTA_LONG_QUERIES);
	if (forerunner)
		forerunner->follower = kept;
	else
		TAILQ_INSERT_TAIL(&sa->queue.waiting, kept, link);
	loop_timer_start_within(sa->queue.timer, 0);
}

void query_answer(struct query *query, enum sa_status status)
{
	struct sa *sa = query->sa;

	if (status || query->next_step + 1 >= query->end_step) {
		if (!status)
			take_steps(query, SIZE_MAX);
		respond(query, status);
		free_buffers(query);
		return;
	}

	struct query *forerunner = find_forerunner(query);

	/* A client that tires of waiting sends the same request again. */
	if (forerunner && forerunner->header.mad.tid == query->header.mad.tid) {
		sa->counts.ignored++;
	} else if (!quotas_allow(&sa->quotas, query->requester_guid, QUOTA_LONG_QUERIES)) {
		respond(query, SA_NO_RESOURCES);
	} else {
		enqueue(query, forerunner);
		return;
	}
	free_buffers(query);
}
