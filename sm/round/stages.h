/* What round.c, which decides when rounds run, shares with the stages, which say what they do. */
#ifndef SM_ROUND_STAGES_H
#define SM_ROUND_STAGES_H

#include "sm/phases/runner.h"
#include "sm/round/contact.h"
#include "sm/round/review.h"
#include "sm/round/round.h"

enum stage_id {
	STAGE_CONTACT,
	STAGE_DISCOVER,
	STAGE_ELECT,
	STAGE_READ_PKEYS,
	STAGE_READ_LFT,
	STAGE_ROUTE,
	STAGE_STORE,
	STAGE_WRITE_PKEYS,
	STAGE_SETTINGS,
	STAGE_VLS,
	STAGE_UNTANGLE,
	STAGE_BEFORE_REMAP,
	STAGE_NEXT_STEP,
	STAGE_HOST_ROUTES,
	STAGE_ALL_ROUTES,
	STAGE_ARM,
	STAGE_CONFIRM_MAPS,
	STAGE_FREE_TRUNKS,
	STAGE_ACTIVATE,
	STAGE_ACTIVATE_HOSTS,
	STAGE_CONFIRM,
	STAGE_END,
	STAGE_IDLE,
};

/* All but the name are optional. */
struct stage {
	const char *name;
	/* True if it has started something that will call round_resume(). */
	bool (*begin)(struct round *round);
	const struct phase *phase;
	/* Picks the stage that follows, if that is not the next in order. */
	enum stage_id (*finish)(struct round *round);
};

#define FIRST_WRITING_STAGE STAGE_STORE

/* Both by stage_id. */
extern const struct stage reading_stages[FIRST_WRITING_STAGE], writing_stages[STAGE_END];

/* How far a round got. */
enum round_reach { REACH_NO_LINK, REACH_RIVAL, REACH_WATCHED, REACH_WRITTEN };

struct round {
	struct round_setup setup;
	struct intent intent; /* holds the references to its config and topology */
	struct contact *contact;
	struct phase_runner *runner;
	struct planner *planner;
	struct link_damping *damping;
	struct routes *routes;
	struct loop_timer *due_timer, *stage_timer;
	struct problems problems;

	/* What the next round is asked for. */
	const struct config *next_config;
	uint64_t port_guid; /* 0 without a port */
	bool config_confirmed, wants_fresh_routes, wants_clean_slate, awaits_keys;
	uint64_t due_us; /* UINT64_MAX if none is asked for */
	struct backoff retry;
	uint64_t starts_paid_until_us;

	/* The round that is running. */
	enum stage_id stage;
	unsigned int passes, rereads;
	enum round_reach reach;
	bool leads, has_rechecked_hosts, routes_afresh, routes_reached;
	uint64_t smps_before, trunks_due_us;

	/* What the rounds so far have left. */
	const struct topology *topology;
	const struct tables *installed;
	const struct view *view;
	struct pkey_difference policy_difference;
	bool has_led, has_numbered, has_checked_guids, subnet_up;
	unsigned int ports_not_active;
	uint64_t count, ended_wall_us, duration_us;
};

void round_resume(void *round);
void round_publish(struct round *round);
/* The devices of this round are not done with, whatever becomes of it. */
void round_revisit_devices(struct round *round);
uint64_t round_routing_digest(const struct round *round);

#endif
