/* How things are spelt in JSON, by the daemon and by ibsmctl alike. Each gives a new value. */
#ifndef PROTOCOL_DESCRIBE_H
#define PROTOCOL_DESCRIBE_H

#include "base/json.h"
#include "fabric/topology.h"
#include "protocol/event.h"

/* guid (the node's), name and port (its number). Null for NO_INDEX. */
json_t *describe_port(const struct topology *topology, uint32_t port);
/* The same with port_guid and lid. */
json_t *describe_end_port(const struct topology *topology, uint32_t port);
/* Like describe_port(). The name is null if topology is NULL or lacks the node. */
json_t *describe_place(const struct topology *topology, struct event_place place);
/* Like describe_port(), with a name that was kept from earlier. Null for no place. */
json_t *describe_named_place(struct event_place place, const char *name);
/* kind, priority, text, at and peer. */
json_t *describe_event(const struct topology *topology, const struct event *event);

/* "4xHDR"; null for a link whose rate is unknown. */
json_t *describe_link(unsigned int lanes, enum link_speed speed);
/* "0x7fff" */
json_t *describe_pkey(uint16_t pkey);
/* Seconds since 1970; null for 0. */
json_t *describe_time(uint64_t wall_clock_us);
/* Null for 0. */
json_t *describe_guid(uint64_t guid);

const char *describe_node_type(const struct node *node);
/* "Down", "Init", "Armed" or "Active"; NULL for any other code. */
const char *describe_port_state(unsigned int state);
const char *describe_sm_state(unsigned int state);
/* "error", "warning", "notice" or "info", for syslog's priority. */
const char *describe_priority(int priority);

#endif
