/*
 * Every kind of event, problem and finding, declared once. The names are part of the interface,
 * and a test holds the list in docs/monitoring.md against this table.
 */
#ifndef PROTOCOL_EVENT_KINDS_H
#define PROTOCOL_EVENT_KINDS_H

#include <stdbool.h>
#include <stddef.h>

#define ADVICE_ON_BAD_CABLE \
	"Clean, reseat or replace the cable. If it joins two switches, drain it first."

enum event_nature {
	EVENT_MOMENT,  /* it happens, and is over */
	EVENT_PROBLEM, /* it lasts, and status lists it meanwhile */
	EVENT_REMARK,  /* only doctor shows it: a note, or something about the machine it runs on */
};

struct event_kind {
	const char *name;
	int priority; /* syslog's; the usual one, from which a single event may differ */
	enum event_nature nature;
	const char *advice; /* for problems and remarks; a finding may bring its own */
	/* Any host can repeat it at will, so a full journal drops it first. */
	bool any_host_can_cause;
	bool is_intermittent; /* it comes and goes, and stays acknowledged in between */
	/* It may name tenants, so only privileged users see its text and places. */
	bool names_tenants;
};

extern const struct event_kind event_kinds[];
extern const size_t event_kind_count;

/* NULL if there is none. */
const struct event_kind *event_kind_find(const char *name);
/* What to do about a kind. One without advice, or unknown to this release, gets a general text. */
const char *event_kind_advice(const char *name);

#endif
