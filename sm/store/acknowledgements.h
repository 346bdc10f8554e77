/*
 * The findings that the operator knows of, which therefore count only as notes. An acknowledgement
 * does not cover a finding that has become worse, and ends once the fault is seen to be mended.
 * An entry is a JSON object with kind, always, at, peer, weight, reason and since.
 */
#ifndef SM_STATE_ACKNOWLEDGEMENTS_H
#define SM_STATE_ACKNOWLEDGEMENTS_H

#include "analysis/findings.h"
#include "base/state_file.h"

enum { MAX_ACKNOWLEDGEMENTS = 16384 };

struct acknowledgements;

int acknowledgements_open(struct loop *loop, struct store *store,
			  struct acknowledgements **acknowledgements, struct error *error);
/* Saves, and may block. NULL is allowed. */
void acknowledgements_close(struct acknowledgements *acknowledgements);
const struct state_file *acknowledgements_file(const struct acknowledgements *acknowledgements);

/*
 * With NULL for finding, it covers all findings of the kind, now and later. reason may be NULL.
 * Gives a borrowed entry, or NULL if there are too many.
 */
json_t *acknowledgements_add(struct acknowledgements *acknowledgements, const char *kind,
			     const struct finding *finding, const char *reason, uint64_t time_us);
void acknowledgements_remove(struct acknowledgements *acknowledgements, const json_t *entry);
/* A new array of the entries. */
json_t *acknowledgements_list(const struct acknowledgements *acknowledgements);
struct event_place acknowledgement_place(const json_t *entry);

/* The operator's reason, which may be empty; NULL unless the finding is acknowledged. */
const char *acknowledgements_reason(const struct acknowledgements *acknowledgements,
				    const struct finding *finding);

/* Ends the acknowledgements of mended faults: note each present finding, then end the review. */
struct acknowledgement_review {
	struct acknowledgements *acknowledgements;
	json_t *present; /* starts as NULL */
};

void acknowledgements_note_finding(void *context, const struct finding *finding);
void acknowledgements_end_review(struct acknowledgement_review *review,
				 const struct topology *topology);

#endif
