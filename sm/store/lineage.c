#include "sm/store/lineage.h"

#include <string.h>

#include "base/alloc.h"
#include "sm/store/secret.h"

/* Far beyond any real store, and low enough for sequence numbers to stay JSON integers. */
#define MAX_SEQUENCE (INT64_MAX / 2)

uint64_t lineage_new_term(void)
{
	uint64_t term = secret_new_nonce();

	return MAX(term, TERM_UNKNOWN + 1);
}

void lineage_advance(struct lineage *lineage, uint64_t term)
{
	bool is_new = term != lineage_last_term(lineage);

	lineage->sequence++;
	if (!is_new)
		return;
	if (lineage->count == LINEAGE_TERMS)
		memmove(lineage->terms, lineage->terms + 1,
			--lineage->count * sizeof(lineage->terms[0]));
	lineage->terms[lineage->count].first_sequence = lineage->sequence;
	lineage->terms[lineage->count++].id = term;
}

uint64_t lineage_term_at(const struct lineage *lineage, uint64_t sequence)
{
	for (size_t i = sequence <= lineage->sequence ? lineage->count : 0; i--;)
		if (lineage->terms[i].first_sequence <= sequence)
			return lineage->terms[i].id;
	return 0;
}

uint64_t lineage_last_term(const struct lineage *lineage)
{
	return lineage_term_at(lineage, lineage->sequence);
}

bool lineage_contains(const struct lineage *lineage, const struct lineage *other)
{
	return lineage_term_at(lineage, other->sequence) == lineage_last_term(other);
}

json_t *lineage_to_json(const struct lineage *lineage)
{
	json_t *terms = json_array();

	for (size_t i = 0; i < lineage->count; i++)
		json_array_append_new(terms, json_pack("{sI so}", "first",
						       (json_int_t)lineage->terms[i].first_sequence,
						       "id", json_guid(lineage->terms[i].id)));
	return json_pack("{sI so}", "sequence", (json_int_t)lineage->sequence, "terms", terms);
}

bool lineage_from_json(const json_t *object, struct lineage *lineage)
{
	const json_t *terms = json_object_get(object, "terms");
	json_int_t sequence = json_get_integer(object, "sequence"), previous = 0;

	if (sequence < 0 || sequence > MAX_SEQUENCE || !json_is_array(terms) ||
	    json_array_size(terms) > LINEAGE_TERMS)
		return false;
	lineage->sequence = (uint64_t)sequence;
	lineage->count = json_array_size(terms);
	for (size_t i = 0; i < lineage->count; i++) {
		json_int_t first = json_get_integer(json_array_get(terms, i), "first");

		lineage->terms[i].first_sequence = (uint64_t)first;
		lineage->terms[i].id = json_get_guid(json_array_get(terms, i), "id");
		if (first <= previous || first > sequence || !lineage->terms[i].id)
			return false;
		previous = first;
	}
	return lineage->count || !sequence;
}
