/*
 * The whole configuration: the options and every file that they name, read together so that a
 * reload takes all of them or none. Immutable and reference-counted.
 */
#ifndef CONF_CONFIG_H
#define CONF_CONFIG_H

#include <stdio.h>

#include "conf/options.h"
#include "conf/partitions.h"
#include "conf/prefix_routes.h"
#include "conf/qos_policy.h"
#include "fabric/guid_list.h"
#include "fabric/names.h"

/* An option from the command line, by its name in the file. It wins over the file. */
struct config_override {
	const char *name, *value;
};

struct config_source {
	const char *path; /* NULL for the defaults */
	const struct config_override *overrides;
	size_t override_count;
};

/* A line of OpenSM's guid2lid. */
struct inherited_lid {
	uint64_t port_guid;
	uint16_t lid;
};

struct config {
	char *path; /* NULL for the defaults */
	struct options options;
	/*
	 * Never NULL. Without a file, everyone is a full member of the default partition. A file
	 * may be absent only if it was not named, or is named by OpenSM's default path.
	 */
	struct partitions *partitions;
	struct qos_policy *qos_policy; /* NULL if there is none, or if qos is off */
	struct guid_list roots, compute_nodes, io_nodes, routing_order;
	struct prefix_routes prefix_routes;
	struct vport_bindings *vport_bindings; /* NULL if there are none */
	struct inherited_lid *inherited_lids;
	size_t inherited_lid_count;
	struct name_map *names;	  /* NULL if there is none */
	struct setting *settings; /* how each option was given: see conf/settings.h */
	/* Set by config_with_partitions(); it owns every member above except partitions. */
	const struct config *files;
	atomic_uint references;
};

int config_load(const struct config_source *source, const struct warnings *warnings,
		const struct config **config, struct error *error);
/* The same. If it fails over an option's value or file, culprit is that option's name. */
int config_load_blaming(const struct config_source *source, const struct warnings *warnings,
			const struct config **config, const char **culprit, struct error *error);
/* Warns of members of partitions and of the QoS policy that are not ports of topology. */
void config_check_members(const struct config *config, const struct topology *topology,
			  const struct warnings *warnings);
/* A copy of files, which came from config_load(), with other partitions. It takes those over. */
const struct config *config_with_partitions(const struct config *files,
					    struct partitions *partitions);

/* The configuration as it was read. */
static inline const struct config *config_of_files(const struct config *config)
{
	return config->partitions->is_edited ? config->files : config;
}

const struct config *config_ref(const struct config *config);
/* NULL is allowed. */
void config_unref(const struct config *config);

#endif
