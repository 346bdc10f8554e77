/* Private to manager.c, which runs a manager, and manager_status.c, which reports on it. */
#ifndef SM_MANAGER_STATE_H
#define SM_MANAGER_STATE_H

#include "sm/congestion/congestion.h"
#include "sm/discovery/leases.h"
#include "sm/discovery/traps.h"
#include "sm/manager.h"
#include "sm/plan/round.h"
#include "sm/policy/partition_file.h"
#include "sm/sa/inspect.h"
#include "sm/sa/sa.h"

struct manager {
	struct manager_setup setup;
	const struct config *config;
	struct mad_port *port;
	struct transactions *smps, *gmps, *congestion_mads;
	struct subnet subnet;
	struct lid_store *lids;
	struct keyring *keyring;
	struct lock *lock;
	struct drains drains;
	struct applied_policy applied;
	struct table_store *tables;
	struct partition_file partition_file;
	struct error file_difference; /* between the partition file here and the master's */
	struct replication *replication;
	struct mastership *mastership;
	struct sa *sa;
	struct intent intent;
	struct sessions *sessions;
	struct round *round;
	struct sweep *sweep;
	struct traps *traps;
	struct leases *leases;
	struct congestion *congestion;
	struct error no_port, refused_reload; /* empty unless they apply */
	const struct event *host_problems;
	size_t host_problem_count;
	bool losses_dismissed;
	uint64_t trap_count, malformed_mads;
};

enum { OWN_FILES = 8, STATE_FILES = OWN_FILES + SA_STATE_FILES };

/* index is below STATE_FILES. The SA's files come after the OWN_FILES others. */
struct state_file *manager_state_file(const struct manager *manager, size_t index);
/* The problem partitions_differ. Its text is empty if the file here is like the master's. */
struct event manager_file_difference(const struct manager *manager);

#endif
