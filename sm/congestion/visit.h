/*
 * One visit to the congestion control agent of a switch or of an adapter's port. Attribute by
 * attribute, it reads what the agent holds, compares that with the options, and writes what
 * differs. This is a state machine without I/O: the caller sends its requests, one at a time.
 */
#ifndef SM_CONGESTION_VISIT_H
#define SM_CONGESTION_VISIT_H

#include "conf/congestion_options.h"
#include "sm/congestion/keys.h"

struct visit_goal {
	const struct congestion_options *options; /* NULL to leave the settings as they are */
	bool wants_key; /* otherwise a key of this manager is taken away */
	struct cc_key_sources keys;
	bool is_switch;
	uint8_t port_count;
	bool may_write; /* otherwise the Sets are only counted */
};

enum visit_trouble {
	VISIT_FINE,
	VISIT_UNSUPPORTED, /* the device says that it has no congestion control */
	VISIT_SILENT,	   /* to every key that is known */
	VISIT_REFUSED,	   /* it refused a request, or a Set had no effect */
	VISIT_TABLE_TOO_SMALL,
	VISIT_TROUBLES,
};

/* Starts zeroed, but for first_key and key. */
struct visit {
	uint64_t first_key, key; /* the one that was presented first, and the one that is now */
	unsigned int guess_position;
	enum { STEP_INFO, STEP_KEY, STEP_SETTING, STEP_TABLE, STEP_DONE } step;
	uint8_t block, table_blocks;
	bool is_writing;

	/* The outcome, so far. */
	enum visit_trouble trouble;
	enum congestion_attribute refused;
	unsigned int differences; /* attributes and blocks that were found unlike the goal */
	bool holds_own_key;
};

/* Fills a zeroed MAD with the next request. Not for a visit whose step is STEP_DONE. */
void visit_next_request(const struct visit *visit, const struct visit_goal *goal, uint8_t *mad);
/* result and mad are as a stream of mad/transactions.h gets them. */
void visit_take_reply(struct visit *visit, const struct visit_goal *goal, int result,
		      const uint8_t *mad);

#endif
