/* What is wrong with a fabric, each thing with what to do about it. */
#ifndef ANALYSIS_FINDINGS_H
#define ANALYSIS_FINDINGS_H

#include "protocol/event.h"
#include "protocol/event_kinds.h"
#include "protocol/snapshot.h"

/* Most serious first. A note alone leaves the fabric sound. */
enum severity { SEVERITY_CRITICAL, SEVERITY_WARNING, SEVERITY_NOTE };

/* A place with its node's name, so that it can be shown after the topology is gone. */
struct finding_place {
	struct event_place place;
	char name[NODE_DESCRIPTION_BYTES + 1];
};

struct finding {
	enum severity severity;
	const char *kind; /* one of event_kinds */
	const char *text; /* printable, and names the place */
	const char *advice;
	struct finding_place at, peer; /* a cable's ends, or a node's port 0 */
	double weight;		       /* how bad it is among its kind */
	bool is_planned;	       /* it is caused by a drain, and so is only a note */
	const char *acknowledgement;   /* its reason, which may be empty; NULL if there is none */
};

/* Starts zeroed. It owns the strings of its findings. */
struct findings {
	struct finding *list;
	size_t count, capacity;
};

/* What a check knows of a finding. The kind's row in event_kinds gives the rest. */
struct finding_facts {
	const char *kind;
	const struct topology *topology; /* NULL for nowhere in particular */
	uint32_t port;
	double weight;
	const char *advice; /* optional */
	bool is_note;	    /* less serious than is usual for its kind */
};

void findings_add(struct findings *findings, const struct finding_facts *facts, const char *format,
		  ...) __attribute__((format(printf, 3, 4)));
void findings_add_copy(struct findings *findings, const struct finding *finding);
/* Keeps those that pass, in their order. keeps may also change them. */
void findings_filter(struct findings *findings,
		     bool (*keeps)(void *context, struct finding *finding), void *context);
/* Most serious first, with those of a kind together and the worst of them first. */
void findings_sort(struct findings *findings);
void findings_clear(struct findings *findings);

/* A digest of kind and place, which stays the same for as long as the fault lasts. */
uint64_t finding_identity(const struct finding *finding);
/* topology, which may be NULL, gives the name. */
struct finding_place finding_place_of(const struct topology *topology, struct event_place place);

const char *severity_name(enum severity severity);
/* From and to syslog's priorities. */
enum severity severity_of_priority(int priority);
int severity_priority(enum severity severity);

/* severity, kind, text, advice, at and peer (places, or null), weight, planned and acknowledged. */
json_t *finding_to_json(const struct finding *finding);
json_t *findings_to_json(const struct findings *findings);
/* Borrows the strings of item. */
struct finding finding_from_json(const json_t *item);

#endif
