/*
 * Rounds turn what is observed into what is wanted: let observation quieten down, elect, capture a
 * topology, plan, execute, activate, publish. The sessions do all reading and writing meanwhile and
 * afterwards. A round waits only for devices that answer promptly, and gives way when routes break.
 */
#ifndef SM_PLAN_ROUND_H
#define SM_PLAN_ROUND_H

#include "sm/access/sessions.h"
#include "sm/attributes/intent.h"
#include "sm/election/mastership.h"
#include "sm/model/view.h"
#include "sm/plan/routes.h"
#include "sm/replication/replication.h"
#include "sm/store/applied_policy.h"
#include "sm/store/lid_store.h"

struct round;

struct round_setup {
	struct subnet *subnet;
	struct transactions *smps;
	struct sessions *sessions;
	struct intent *intent; /* with its keyring, drains and SA; rounds keep the rest */
	struct mastership *mastership;
	struct lid_store *lids;
	struct keyring *keyring;
	const struct lock *lock;
	struct applied_policy *applied;
	void (*ended)(void *context);
	void *context;
	const struct replication *replication;
};

struct round *round_create(const struct round_setup *setup);
void round_destroy(struct round *round);

/* confirmed: the operator asked for it by command, which ends a hold on partitions. */
void round_use(struct round *round, const struct config *config, bool confirmed);
/*
 * config differs from the last only in partitions, and for these end ports, by the changes of the
 * store up to sequence. The list is used up.
 */
void round_use_partitions(struct round *round, const struct config *config, struct guid_list *ports,
			  uint64_t sequence);
enum key_outcome round_key_outcome(const struct round *round, uint64_t sequence);
/* Ends a hold on partitions, since it is known what the last master wanted. */
void round_release_partitions(struct round *round);
/* NULL stops all rounds. */
void round_use_port(struct round *round, const struct mad_port *port);

void round_request(struct round *round, uint64_t delay_us);
/*
 * No round is counted until one has carried the request out, on every device that answers and that
 * it is about: those marked is_awaited, or all.
 */
void round_request_for_operator(struct round *round, bool is_about_all);
void round_request_rebalance(struct round *round);
void round_request_for_jobs(struct round *round, const struct job_list *jobs);
/* Cancels everything and forgets the fabric, which someone else may have written to. */
void round_start_over(struct round *round);
/* A save of LIDs or keys has ended. */
void round_note_saved(struct round *round);

/* The last that was published, or NULL. */
const struct view *round_view(const struct round *round);

struct round_status {
	bool subnet_up, settled;
	bool drains_hold_packets;   /* hosts' packets may still be queued on drained cables */
	bool proven_routes_forward; /* no switch uses adaptive routing instead */
	unsigned int ports_not_active;
	const struct route_facts *routes;
	const struct job_progress *jobs;
	uint64_t healing_due_us, count, ended_wall_us, duration_us;
};

struct round_status round_status(const struct round *round);
void round_visit_problems(const struct round *round, int priority,
			  void (*visit)(void *context, const struct event *problem), void *context);

#endif
