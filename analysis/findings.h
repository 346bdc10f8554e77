/* What `doctor` finds wrong with a fabric, each thing with what to do about it. */
#ifndef ANALYSIS_FINDINGS_H
#define ANALYSIS_FINDINGS_H

#include "protocol/event_kinds.h"
#include "protocol/snapshot.h"

/* Most serious first. A note alone leaves the fabric sound. */
enum severity { SEVERITY_CRITICAL, SEVERITY_WARNING, SEVERITY_NOTE };

struct finding {
	enum severity severity;
	char *kind;	    /* part of the interface: "slow_link", "missing_uplinks" and so on */
	char *text;	    /* printable, and names the place */
	const char *advice; /* static */
	uint32_t port;	    /* where: a cable's end, or a node's port 0; or NO_INDEX */
};

struct findings {
	struct finding *list;
	size_t count, capacity;
};

/*
 * Adds what the cabling and the names show. ports, which says what each port supports, is NULL for
 * a dump. Safe on any thread.
 */
void findings_check_topology(struct findings *findings, const struct topology *topology,
			     const struct snapshot_port *ports);
/* Most serious first, with those of a kind together. */
void findings_sort(struct findings *findings);
void findings_clear(struct findings *findings);

const char *severity_name(enum severity severity);
/* An array of objects: severity, kind, text, advice, and at (guid, name, port) or null. */
json_t *findings_to_json(const struct findings *findings, const struct topology *topology);

/* For the checks. */
void findings_add(struct findings *findings, enum severity severity, const char *kind,
		  uint32_t port, const char *advice, const char *format, ...)
	__attribute__((format(printf, 6, 7)));

#endif
