/*
 * Keeps subnet_lst_file current. SHARP's manager reads the topology from that file. It is written
 * on a thread of its own, and replaced only when it is whole.
 */
#ifndef CLI_IBSMD_SUBNET_LIST_H
#define CLI_IBSMD_SUBNET_LIST_H

#include "base/loop.h"
#include "fabric/topology.h"

struct subnet_list;

struct subnet_list *subnet_list_create(struct loop *loop);
void subnet_list_destroy(struct subnet_list *list);

/* What the file is to hold. If either is NULL, nothing is written. */
void subnet_list_use(struct subnet_list *list, const char *path, const struct topology *topology);
/* Gives the outcome of the last write, and tries a failed one again. -EINPROGRESS for the first. */
int subnet_list_check(struct subnet_list *list, struct error *error);

/* Writes the file on the caller's thread. */
int subnet_list_write(const char *path, const struct topology *topology, struct error *error);

#endif
