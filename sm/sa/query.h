/*
 * One request, from its arrival to its response. A handler offers records, and those that match the
 * request make the answer. Where they may be many it names a range of steps instead, which are
 * taken in slices between other work, all on the view that the request found.
 */
#ifndef SM_SA_QUERY_H
#define SM_SA_QUERY_H

#include <sys/queue.h>

#include "base/hash.h"
#include "mad/sa_records.h"
#include "sm/sa/ends.h"

enum { ANSWER_MAX_BYTES = 32 << 20 };

struct sa;

struct query {
	struct sa *sa;
	const struct view *view;
	const struct topology *topology;
	const struct visibility *visibility;

	struct sa_header header;
	struct mad_address from;
	uint32_t requester; /* an end: it may be a virtual function */
	uint64_t requester_guid;
	bool trusted;
	bool may_see_keys; /* it gave the sa_key, and that is not a well-known one */
	struct sa_record asked;
	uint64_t mask;	     /* a handler clears the bits that the matcher is not to check */
	const uint8_t *rest; /* what follows the record; only while the handler runs */
	size_t rest_bytes;

	void (*take_step)(struct query *query, uint64_t step);
	uint64_t next_step, end_step;
	void (*list_port)(struct query *query, uint32_t port);
	const UT_hash_handle *(*registry)(const struct sa *sa);
	void (*list_key)(struct query *query, const void *key);
	size_t key_bytes;
	void *state; /* the handler's own, freed with the query */
	size_t work;

	const struct sa_layout *layout; /* of the answer */
	uint8_t *long_answer;		/* NULL while the answer fits into short_answer */
	uint8_t short_answer[MAD_BYTES];
	size_t answer_capacity, count;
	size_t enough; /* records after which to stop looking */
	TAILQ_ENTRY(query) link;
	struct query *follower; /* the same port's next */
};

/* The first long query of each port that has any, in the order of their turns. */
struct query_queue {
	TAILQ_HEAD(, query) waiting;
	struct loop_timer *timer;
};

void query_queue_init(struct query_queue *queue, struct loop *loop);
/* Drops them unanswered. */
void query_queue_clear(struct query_queue *queue);

/* Takes over what query holds, and answers now or later. status is the handler's. */
void query_answer(struct query *query, enum sa_status status);

static inline bool query_has(const struct query *query, unsigned int field)
{
	return query->mask & SA_BIT(field);
}

static inline bool query_has_all(const struct query *query, uint64_t fields)
{
	return (query->mask & fields) == fields;
}

static inline bool query_sees(const struct query *query, uint32_t port)
{
	return visibility_sees(query->visibility, query->requester, port);
}

/* Adds a record to the answer if it matches, or in any case. */
void query_offer(struct query *query, const struct sa_record *record);
void query_add(struct query *query, const struct sa_record *record);

/*
 * Replaces the LID in a field of the request by its port's base LID. Gives the port, or NO_INDEX.
 */
uint32_t query_resolve_lid(struct query *query, unsigned int field);

/*
 * Arranges for list to be called with each end port that the requester can see; or with just the
 * one whose LID is asked for. That LID is the first field of every record about a port.
 */
enum sa_status query_list_ports(struct query *query,
				void (*list)(struct query *query, uint32_t port));
/* The same, with the virtual functions that have a LID of their own as well. */
enum sa_status query_list_ends(struct query *query,
			       void (*list)(struct query *query, uint32_t end));
/*
 * Arranges for list to be called with the key of each entry of a registry, which may be gone by
 * then. registry gives the first entry's handle, or NULL.
 */
enum sa_status query_list_keys(struct query *query,
			       const UT_hash_handle *(*registry)(const struct sa *sa),
			       void (*list)(struct query *query, const void *key));
/* A record of the query's kind, empty but for that LID. */
struct sa_record query_record_of(const struct query *query, uint32_t port);

#endif
