/* Who is in which partition. For a view made from a dump, the policy stands in for the ports. */
#ifndef SM_CONTROL_MEMBERSHIP_H
#define SM_CONTROL_MEMBERSHIP_H

#include "base/json.h"
#include "sm/model/view.h"

/* "full" or "limited" */
const char *membership_name(uint16_t key);

/* These give new arrays. For each partition: name, pkey, sl, ipoib, full and limited. */
json_t *membership_partitions(const struct view *view);
/*
 * For each end port that holds the key: describe_end_port()'s object with membership. It looks at
 * the positions in end_ports from first up to end, which may lie past the last.
 */
json_t *membership_members(const struct view *view, uint16_t pkey, uint32_t first, uint32_t end);
/* For each key of an end port: name, pkey and membership. */
json_t *membership_of_port(const struct view *view, uint32_t port);
json_t *membership_of_keys(const struct view *view, const uint16_t *keys, size_t count);

#endif
