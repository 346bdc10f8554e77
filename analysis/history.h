/*
 * What a fabric has looked like: a record for each node and cable, with the period during which it
 * was there unchanged. So each change adds a few records, and not a copy of the fabric. Immutable,
 * and reference-counted. Times are milliseconds since 1970.
 */
#ifndef ANALYSIS_HISTORY_H
#define ANALYSIS_HISTORY_H

#include "base/json.h"
#include "fabric/topology.h"

struct history;

/* Records that have ended are dropped past either limit, the oldest first. */
struct history_limits {
	uint64_t age_ms;
	size_t past_records;
};

struct history *history_create(void);
const struct history *history_ref(const struct history *history);
/* NULL is allowed. */
void history_unref(const struct history *history);

/* Records topology as the present. Returns a new reference: to last itself, if nothing changed. */
const struct history *history_advance(const struct history *last, const struct topology *topology,
				      uint64_t now_ms, const struct history_limits *limits);

/* The earliest time that it can tell of; 0 while it is empty. */
uint64_t history_since_ms(const struct history *history);
/* The fabric as it was at time_ms. NULL for a time before history_since_ms(). */
struct topology *history_topology_at(const struct history *history, uint64_t time_ms);
/*
 * The known topology, as a new reference: the present fabric plus every node that has left, and
 * every lost cable whose ports have had no other since. It stays the same object while hardware
 * only leaves and comes back.
 */
const struct topology *history_known_topology(const struct history *history);

/* A JSON document with that version, to be freed. */
char *history_to_text(const struct history *history, int version);
/* NULL if the document is damaged. */
struct history *history_from_json(const json_t *document);

#endif
