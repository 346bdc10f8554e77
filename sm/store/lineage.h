/*
 * Where a store's contents come from, so that two managers can tell which of them is ahead.
 *
 * Changes are numbered from 1. A term is a run of changes that one process made without taking any
 * from another manager in between, and has a random ID. So two stores that have a change with the
 * same number and the same term agree on all changes up to that one.
 */
#ifndef SM_STORE_LINEAGE_H
#define SM_STORE_LINEAGE_H

#include "base/json.h"

enum {
	LINEAGE_TERMS = 256,
	/* The term of changes stored before there were terms. It proves no common history. */
	TERM_UNKNOWN = 1,
};

struct lineage {
	uint64_t sequence; /* of the last change; 0 if there was none */
	size_t count;
	struct {
		uint64_t first_sequence, id;
	} terms[LINEAGE_TERMS]; /* the latest, oldest first */
};

uint64_t lineage_new_term(void);
/* Adds one change. */
void lineage_advance(struct lineage *lineage, uint64_t term);
/* 0 if there is no such change, or it is older than the terms that are kept. */
uint64_t lineage_term_at(const struct lineage *lineage, uint64_t sequence);
uint64_t lineage_last_term(const struct lineage *lineage);
/* Whether lineage has every change of other. */
bool lineage_contains(const struct lineage *lineage, const struct lineage *other);

/* A new object with "sequence" and "terms". */
json_t *lineage_to_json(const struct lineage *lineage);
/* False unless object has such members. */
bool lineage_from_json(const json_t *object, struct lineage *lineage);

#endif
