/*
 * Private to this folder. scheduler.c decides whose turn it is, session.c what one device's session
 * sends and makes of the answer, and reconcile.c which block comes next.
 */
#ifndef SM_ACCESS_SESSION_STATE_H
#define SM_ACCESS_SESSION_STATE_H

#include "sm/access/sessions.h"

/* A session takes turns for its own device, for first probes, and for further probes. */
enum turn_kind { TURN_OWN, TURN_PROBE, TURN_REPROBE, TURN_KINDS };

TAILQ_HEAD(turn_queue, turn);

/* A position among the blocks of a device. attribute is ATTRIBUTE_COUNT for none. */
struct cursor {
	uint8_t stage, attribute;
	uint16_t port;
	uint32_t block;
};

struct turn {
	struct session *session;
	TAILQ_ENTRY(turn) link;
	struct turn_queue *queue; /* NULL unless it waits, for the window or for a hop */
	const struct device_port *awaited_hop;
	struct cursor cursor;
	unsigned int requests_out;
};

/* One request, from its making to its end. */
struct exchange {
	struct turn *turn;
	TAILQ_ENTRY(exchange) link;
	struct lane *lane;
	enum { ASKS_BLOCK, ASKS_IDENTITY } purpose;
	enum attribute attribute;
	struct block_ref block;
	enum stage stage;
	bool is_audit, is_overdue;
	uint64_t sent_us;
	struct smp_path path;
	struct mad_request request;
};

struct session {
	struct sessions *all;
	struct device *device;
	struct turn turns[TURN_KINDS];
	struct turn_queue
		waiters; /* whose routes leave by a port of this device that is being read */
	LIST_ENTRY(session) awaited_link;
	bool is_awaited; /* it is in that list */
	unsigned int counted_stages;
	enum responsiveness counted_as;

	uint64_t delay_us; /* of the late replies since the last prompt one */
	unsigned int silences, stalled_hops, strangers; /* in a row */
	bool drops_sets; /* as a port with an unknown M_Key does, while it answers Gets */
	bool has_news;	 /* for the links that wait for this device */
	struct backoff backoff;

	/* The end port that has to give its GUID before anything else, and the last that did. */
	struct device_port *to_identify;
	const struct device_port *identified;
	uint64_t identified_us;
	uint32_t identified_at_change; /* the subnet's paths_changes at that time */
};

/* A stream of one priority, with a queue for each stage. */
struct lane {
	struct sessions *all;
	struct mad_stream *stream;
	struct turn_queue queues[STAGE_COUNT];
	unsigned int requests_out;
};

enum lane_kind { LANE_URGENT, LANE_USUAL, LANE_SLOW, LANE_PROBES, LANE_REPROBES, LANE_KINDS };

struct stage_watch {
	unsigned int stages;
	struct loop_timer *timer;
};

struct sessions {
	struct sessions_setup setup;
	uint64_t patience_us;
	enum write_mode write_mode;
	bool is_stopped;
	struct lane lanes[LANE_KINDS];
	TAILQ_HEAD(, exchange) exchanges; /* the oldest first */
	struct loop_timer *overdue_timer, *routes_timer;
	LIST_HEAD(, session) awaited;			    /* those that have waiters */
	uint32_t paths_version, paths_changes, cables_lost; /* as last acted on */

	/* Counts of sessions with work, by [is a switch][responsiveness][stage]. */
	unsigned int busy[2][RESPONSE_FAILING][STAGE_COUNT];
	struct stage_watch *watches;
	size_t watch_count, watch_capacity;
	struct withheld_sets withheld[ATTRIBUTE_COUNT];
	size_t withheld_count;
};

/* Brings a session's place in the queues, and the counts of busy sessions, up to date. */
void scheduler_update(struct session *session);

enum turn_result { TURN_SENDS, TURN_WAITS, TURN_ENDS };

/* Fills exchange, or names the hop that the turn has to wait for, or finds the stage done. */
enum turn_result session_take_turn(struct turn *turn, enum stage stage, struct exchange *exchange);
/* Whether a hop is being read or probed, so that requests had better wait than cross it. */
bool session_hop_is_awaited(const struct device_port *hop);
/* It has waited for a hop in vain, since the switch there has become slow. */
void session_note_stalled_hop(struct session *session);
void session_note_overdue(struct exchange *exchange);
/* Has a failing or refusing device tried again after its backoff. */
void session_retry_later(struct session *session);
/* result is as in mad/transactions.h, or -ECANCELED for a request whose route was lost. */
void session_take_reply(struct exchange *exchange, int result, const uint8_t *mad);

/* Finds the next block of a stage that needs a request, and fills in all of it but the address. */
bool reconcile_next(struct turn *turn, enum stage stage, struct exchange *exchange);
void reconcile_note_sent(struct exchange *exchange);
/* Updates the cache and tells the class. False if the block is given up for now. */
bool reconcile_take_reply(const struct exchange *exchange, int result, const uint8_t *mad);

static inline bool exchange_is_set(const struct exchange *exchange)
{
	return mad_header_decode(exchange->request.mad).method == UMAD_METHOD_SET;
}

static inline bool exchange_is_probe(const struct exchange *exchange)
{
	return exchange->purpose == ASKS_BLOCK && exchange->attribute == ATTRIBUTE_NEIGHBOUR;
}

#endif
