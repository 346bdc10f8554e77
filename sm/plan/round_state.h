/*
 * Private to the rounds. round.c starts and ends them, deciding.c has the phases up to the making
 * of a plan, and installing.c those that carry it out.
 */
#ifndef SM_PLAN_ROUND_STATE_H
#define SM_PLAN_ROUND_STATE_H

#include "sm/discovery/local_node.h"
#include "sm/plan/executor.h"
#include "sm/plan/planner.h"
#include "sm/plan/review.h"
#include "sm/plan/round.h"
#include "sm/plan/vport_service.h"
#include "sm/policy/partition_hold.h"

/* How long a round waits for unfinished work once another round is due that is not urgent. */
#define ROUND_PATIENCE_US SECONDS(1)

enum phase {
	PHASE_IDLE,
	PHASE_CONTACT,
	PHASE_GATHER,
	PHASE_ELECT,
	PHASE_COMPUTE,
	PHASE_CHECK_PLAN,
	PHASE_EXECUTE,
	PHASE_STORE,
	PHASE_SWITCH_LINKS,
	PHASE_HOST_LINKS,
	/* The ways in which a round ends. */
	PHASE_END_WITHOUT_LINK,
	PHASE_END_BESIDE_RIVAL,
	PHASE_END_AS_STANDBY,
	PHASE_END_AFTER_PLAN,
	PHASE_COUNT,
};

/* A request is cleared only when it is complete, so nothing that interrupts a round can drop it. */
enum request_state { REQUEST_NONE, REQUEST_PLANNED, REQUEST_WAITING };

struct round {
	struct round_setup setup;
	struct local_node *local_node;
	struct routes *routes;
	struct link_damping *damping;
	struct planner *planner;
	struct vport_service *vports;
	struct executor executor;
	struct partition_hold hold;
	struct key_changes *key_changes;
	struct loop_timer *timer;
	struct problems problems;

	/* What is asked for. */
	uint64_t port_guid; /* 0 without a port */
	uint8_t port_number;
	uint64_t due_us; /* UINT64_MAX if no round is */
	enum request_state operator_request, fresh_routes;
	bool wants_clean_slate, wants_new_maps, awaits_keys, revisits_all;
	unsigned int retries, urgent_plans_left;
	uint64_t broken_since_us; /* with routes_broken */
	uint64_t starts_paid_until_us;

	/* The round that is running. */
	enum phase phase;
	uint64_t began_us, phase_began_us, last_busy_us, smps_before;
	unsigned int passes, plans_dropped;
	struct plan *plan; /* until the executor has it */
	bool checks_plan;
	bool is_waiting; /* for the callback that ends this phase */
	bool is_master, is_urgent, is_afresh, is_impatient, has_rechecked_hosts, has_stored,
		was_cut_short;
	struct execution_result result;

	/* What the rounds so far have left. */
	const struct topology *topology; /* the last captured */
	const struct view *view;
	struct review review;
	bool has_new_addresses; /* which are not recorded yet */
	bool was_master, has_numbered, has_checked_members, switches_hold_goal, subnet_up;
	bool proven_routes_forward;
	uint64_t store_awaited_until_us;
	uint64_t count, ended_wall_us, duration_us;
};

/* Each returns the phase that follows, or its own to be asked again after the next event. */
enum phase round_contact(struct round *round);
enum phase round_gather(struct round *round);
enum phase round_elect(struct round *round);
enum phase round_compute(struct round *round);
enum phase round_check_plan(struct round *round);
enum phase round_execute(struct round *round);
enum phase round_store(struct round *round);
enum phase round_activate_switch_links(struct round *round);
enum phase round_activate_host_links(struct round *round);

/* Callbacks, with the round as their context. */
void round_end_wait(void *round);
void round_note_survey(void *round);
void round_take_plan(void *round, struct plan *plan);

uint64_t round_now_us(const struct round *round);
/* Whether that time is still to come. If so, the present phase is asked again then. */
bool round_waits_until(struct round *round, uint64_t time_us);
uint64_t round_timeout_us(const struct round *round);
uint64_t round_routing_digest(const struct round *round);
/* Makes the open requests wait for a new plan, since theirs was dropped. */
void round_reopen_requests(struct round *round);
void round_list_all(struct round *round);
void round_publish(struct round *round);

#endif
