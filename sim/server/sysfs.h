/*
 * A node as its own programs see it in /sys/class, kept as real files that change with it. The
 * shim only has to redirect paths.
 */
#ifndef SIM_SERVER_SYSFS_H
#define SIM_SERVER_SYSFS_H

#include "sim/kernel/umad.h"

struct sysfs_view;

/*
 * Writes the tree into folder/INDEX. The node's cabled ports below port are left out, so that
 * tools choose port by themselves.
 */
int sysfs_view_create(const char *folder, struct lab_port *port, struct sysfs_view **view,
		      struct error *error);
/* Leaves the files. */
void sysfs_view_destroy(struct sysfs_view *view);

/* What /dev/infiniband/umadMINOR is for the programs on a port. NULL if there is no such device. */
struct lab_port *sysfs_find_device(struct lab_port *port, unsigned int minor,
				   enum umad_queues *queues);

/* Removes a folder and all in it. */
void sysfs_remove_tree(const char *folder);

#endif
