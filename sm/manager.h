/*
 * A whole subnet manager. It makes no system calls: it is given a loop, a store and a MAD port,
 * so that several can run in one test. Everything here is for the loop's thread.
 */
#ifndef SM_MANAGER_H
#define SM_MANAGER_H

#include "base/state_file.h"
#include "sm/access/sessions.h"
#include "sm/model/events.h"
#include "sm/model/view.h"
#include "sm/plan/job_planning.h"
#include "sm/policy/pkey_policy.h"
#include "sm/store/drains.h"
#include "sm/store/secret.h"
#include "sm/store/table_store.h"

struct manager;
struct replication;
struct sa;
struct vport;
struct vports;

struct manager_setup {
	struct loop *loop;
	struct store *store;
	struct events *events;
	const struct config *config;
	/* Optional: the port was closed because its device is gone. */
	void (*port_lost)(void *context);
	/* Optional: a round has ended, or congestion control has caught up: the status is new. */
	void (*round_ended)(void *context);
	void *context;
	struct secret secret;
};

/* Fails on state that cannot be used, and on a partition file that was there and is gone. */
int manager_create(const struct manager_setup *setup, struct manager **manager,
		   struct error *error);
/* Saves what is unsaved. Without it, destroying a manager is like killing it. */
void manager_flush(struct manager *manager);
void manager_destroy(struct manager *manager);

/* Starts work on port, which is the manager's to close, even when this fails. */
int manager_attach(struct manager *manager, struct mad_port *port, struct error *error);
/* Tells status why there is no port. */
void manager_wait_for_port(struct manager *manager, const char *why);

/* Each does what the one before does, and more. */
enum reload_kind {
	RELOAD_UNATTENDED,     /* as by a signal, which may come from log rotation */
	RELOAD_BY_COMMAND,     /* confirms held partitions, and dismisses reports of losses */
	RELOAD_OWN_PARTITIONS, /* even an unchanged partition file replaces the last master's */
};

/*
 * Takes a configuration that was read again, or refuses it. With NULL, the files could not be read
 * and error says why. A refusal stays in the status until cured.
 */
int manager_reload(struct manager *manager, const struct config *config, enum reload_kind kind,
		   struct error *error);
/* Whether a master's partition file is in force in place of the one here. */
bool manager_ignores_own_partitions(const struct manager *manager);
/* With the partitions that were made at run time. */
const struct config *manager_config(const struct manager *manager);

/* Asks for a round that reads the whole fabric again. */
void manager_sweep(struct manager *manager);
/* The same without the forwarding and VL tables, which are most of a large fabric's blocks. */
void manager_sweep_ports(struct manager *manager);
/* Asks for a round. It counts as ended only once the devices that it concerns have been set. */
void manager_request_round(struct manager *manager);
/* Asks for the best routes, whatever has to move. Fails unless master. */
int manager_rebalance(struct manager *manager, struct error *error);

/* Asks for a round that routes for these jobs, and for no others. The list is copied. */
void manager_route_for_jobs(struct manager *manager, const struct job_list *jobs);
const struct job_progress *manager_job_progress(const struct manager *manager);

/* What is out of use. sm/control/maintenance.c changes it, and then calls the next function. */
struct drains *manager_drains(struct manager *manager);
/* Asks for a round that applies the drains. switched is a port to disable or enable, or NULL. */
void manager_follow_drains(struct manager *manager, const struct event_place *switched);
/* Live partitions and API tokens. The manager follows each change that is saved. */
struct table_store *manager_tables(const struct manager *manager);
/*
 * Whether the ports hold the change with that sequence number, which must have edited partitions.
 */
enum key_outcome manager_key_outcome(const struct manager *manager, uint64_t sequence);
struct replication *manager_replication(const struct manager *manager);
struct events *manager_events(const struct manager *manager);

/* NULL until the fabric has been discovered. Take a reference to keep it past this callback. */
const struct view *manager_view(const struct manager *manager);
/* The keys in force. They must never be shown. */
const struct fabric_keys *manager_keys(const struct manager *manager);
struct sa *manager_sa(const struct manager *manager);
/* For requests on QP1, such as those of the performance manager. */
struct transactions *manager_gmps(const struct manager *manager);

/* What is known of virtual ports, or NULL. It lasts until the loop runs again. */
const struct vports *manager_vports(const struct manager *manager, struct event_place port);
const struct vport *manager_find_vport(const struct manager *manager, uint64_t guid);
/* Why a virtual function is not served in full, as a clause about it; or NULL. */
const char *manager_vport_trouble(const struct manager *manager, const struct vport *vport);

struct manager_status {
	enum sm_state state;
	uint64_t port_guid, master_guid; /* 0 if unknown */
	bool subnet_up;			 /* master, and every port is Active on verified routes */
	bool serves_all;		 /* that, and every node that is not drained answers */
	bool settled;			 /* no round is running or due at once */
	bool drains_hold_packets;	 /* hosts' packets may still be queued on drained cables */
	bool sets_congestion_control;	 /* some port has yet to be tried, so it is not settled */
	unsigned int ports_not_active;
	/* Virtual functions, without the hosts' own virtual ports. */
	uint32_t vports, served_vports;

	const char *engine, *engine_reason; /* NULL before routing */
	bool deadlock_free;
	double route_seconds, verify_seconds;
	/* Host routes on the busiest link: now, and after a rebalance. */
	uint64_t max_link_load, best_link_load;
	bool has_max_link_load, has_best_link_load;
	uint64_t healing_due_us; /* on the loop's clock; UINT64_MAX if the routes need no look */

	uint64_t rounds, reroutes, traps, malformed_mads;
	uint64_t last_round_wall_us, last_round_duration_us, last_sweep_wall_us;
	uint64_t withheld_congestion_sets; /* with read_only */
	struct transaction_counts smps;
};

/* Its strings last until the loop runs again. */
struct manager_status manager_status(const struct manager *manager);

/*
 * Has manager_problems() also list these problems of the daemon's own host, unless their text is
 * empty. They are borrowed, and may change.
 */
void manager_set_host_problems(struct manager *manager, const struct event *problems, size_t count);

/* Tells what is wrong at present, most serious first. */
void manager_problems(const struct manager *manager,
		      void (*visit)(void *context, const struct event *problem), void *context);

/* Visits the ports that do not hold their P_Keys: those of one partition, or with 0 of all. */
void manager_visit_lagging_ports(const struct manager *manager, uint16_t pkey,
				 void (*visit)(void *context, struct event_place place,
					       enum pkey_lag lag),
				 void *context);

/* With read_only: how many Sets of each attribute the last round would have sent. */
const struct withheld_sets *manager_withheld_sets(const struct manager *manager, size_t *count);

#endif
