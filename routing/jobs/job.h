/*
 * A job: servers in rank order, each with a port on each of its rails. Ports are named by GUID, so
 * a job outlasts topologies. It is immutable, and counted references keep it alive on any thread.
 */
#ifndef ROUTING_JOBS_JOB_H
#define ROUTING_JOBS_JOB_H

#include "fabric/topology.h"
#include "routing/jobs/job_pattern.h"

enum { JOB_NAME_BYTES = 64, JOB_MAX_RAILS = 64, MAX_JOBS = 32768 };

struct job {
	char name[JOB_NAME_BYTES + 1];
	uint32_t server_count, rail_count;
	uint64_t *ports; /* server by server, one for each rail; 0 where a server lacks that rail */
	struct job_pattern pattern;
	uint16_t pkey; /* of the partition whose members it follows, or 0 */
	atomic_uint references;
};

static inline size_t job_place_count(const struct job *job)
{
	return (size_t)job->server_count * job->rail_count;
}

/* A name has letters, digits and "-_.+:", so that it is safe in shells and logs. */
int job_check_name(const char *name, struct error *error);
/* For a name that was checked. It has the default pattern, and the caller fills the ports in. */
struct job *job_create(const char *name, uint32_t server_count, uint32_t rail_count);
/* For a job that is not shared yet. A failure leaves it as it was. */
int job_set_pattern(struct job *job, const char *text, struct error *error);
/*
 * Makes a job of host ports, by index. Adapters whose descriptions start with the same host name
 * form one server.
 */
int job_of_ports(const struct topology *topology, const char *name, const uint32_t *ports,
		 size_t port_count, struct job **job, struct error *error);
/* The same from words that name nodes, as node_set_resolve() reads them. */
int job_resolve(const struct topology *topology, const char *name, const char *const *words,
		size_t word_count, struct job **job, struct error *error);
const struct job *job_ref(const struct job *job);
/* NULL is allowed. */
void job_unref(const struct job *job);
/* Whether both have the same ports, pattern and partition. */
bool job_is_alike(const struct job *one, const struct job *other);

/* Jobs with distinct names and ports, oldest first. Starts zeroed, and holds references. */
struct job_list {
	const struct job **jobs;
	size_t count, capacity;
};

/*
 * Checks that a job may be appended: -EEXIST if its name is taken, -EBUSY if one of its ports is,
 * and -E2BIG past MAX_JOBS.
 */
int job_list_admit(const struct job_list *list, const struct job *job,
		   const struct topology *topology, struct error *error);
void job_list_append(struct job_list *list, const struct job *job);
void job_list_remove(struct job_list *list, const struct job *job);
/* NULL if there is none. */
const struct job *job_list_find(const struct job_list *list, const char *name);
struct job_list job_list_copy(const struct job_list *list);
void job_list_clear(struct job_list *list);

/* Reads lines of "NAME NODES [pattern=PATTERN]". The list is empty after a failure. */
int job_list_read(const char *path, const struct topology *topology, struct job_list *list,
		  struct error *error);

#endif
