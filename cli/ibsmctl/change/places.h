/*
 * What drain, undrain, disable and enable share. Their arguments, NODES or NODE PORT, become an
 * array of places. An entry is an item of the daemon's "drains" or "disabled_ports".
 */
#ifndef CLI_IBSMCTL_CHANGE_PLACES_H
#define CLI_IBSMCTL_CHANGE_PLACES_H

#include "cli/ibsmctl/client.h"

#define REASON_OPTION                                                                          \
	{                                                                                      \
		.name = "reason", .value = "TEXT", .help = "why, for those who come after you" \
	}

/* What a node that is named without a port stands for. */
enum node_meaning { NODE_IS_SWITCH, NODE_IS_ITS_CABLES };

/* These append to places, or say why not and give the exit status. */
int places_find(const struct invocation *call, enum node_meaning meaning, json_t *places);
/* Looks among entries first, which also name hardware that is switched off. */
int places_find_among(const struct invocation *call, const json_t *entries,
		      enum node_meaning meaning, json_t *places);
/* Whether the arguments are a list or a pattern, however many nodes that fits today. */
bool places_may_be_several(const struct invocation *call);

/*
 * Sends the command's request and, without --no-wait, waits until none of the places is in
 * busy_state. listing is the request that lists the entries; its last reply is left in entries.
 */
int places_change(const struct invocation *call, json_t *places, const char *listing,
		  const char *busy_state, struct reply *entries);
/* The entry that has place at either end, or NULL. */
json_t *places_entry_of(const json_t *entries, const json_t *place);

bool entry_is(const json_t *entry, const char *state);
void entry_print_reason(const json_t *entry);
void entries_warn_if_unsaved(const struct reply *entries);

#endif
