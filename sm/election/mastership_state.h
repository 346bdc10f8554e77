/* Private to mastership.c, polling.c and answering.c. */
#ifndef SM_ELECTION_MASTERSHIP_STATE_H
#define SM_ELECTION_MASTERSHIP_STATE_H

#include "sm/election/mastership.h"
#include "sm/election/proof.h"

#define POLL_US SECONDS(1)

enum { MAX_QUESTIONS = 32 };

/* A request for this manager's SMInfo. */
struct question {
	enum { QUESTION_NONE, QUESTION_WAITS, QUESTION_ASKED_BACK } state;
	uint8_t mad[MAD_BYTES];
	struct mad_address from;
};

struct mastership {
	struct mastership_setup setup;
	const struct options *options;
	struct sm_info self;
	struct peers peers;
	struct proof_keys proof_keys;
	struct mad_stream *stream, *asking_back;
	struct question questions[MAX_QUESTIONS]; /* those that are not answered at once */
	struct loop_timer *timer;
	void (*surveyed)(void *context);
	void *survey_context;

	uint64_t awaited;	 /* a peer's port GUID, or 0 */
	uint64_t unacknowledged; /* the port GUID of the peer whose handover was taken, or 0 */
	uint64_t handover_us;
	uint64_t gave_way_to; /* the port GUID of the heir that the operator last chose, or 0 */
	bool abstains;
	bool handing_over, checking_port;
	/*
	 * A master behind a switch that forwards packets but answers no SMP. It is polled by LID.
	 */
	struct {
		uint16_t lid; /* 0 if there is none to look for */
		bool stale, answers;
	} hidden;
	/* If more ports have IsSM than peers has room for, the unknown ones are listed in turns. */
	struct {
		size_t next;	  /* the position among those ports at which the next turn starts */
		size_t remaining; /* positions to pass until each port has had a turn */
		uint64_t guid_sum; /* tells when the ports are no longer the same */
	} turns;
	bool had_predecessor, had_rival, had_company, has_unknown_asker;
	bool looked_this_poll; /* for an unknown asker: anyone can ask for SMInfo, however often */
	unsigned int polls, polls_without_master;
};

/* NULL unless a route leads to it. */
struct device_port *mastership_port_of(const struct mastership *mastership,
				       const struct peer *peer);
/* Enters a state, and has the fabric discovered anew. */
void mastership_start_over(struct mastership *mastership, enum sm_state state, const char *why);
/* Sends the awaited peer a trap 144, so that it notices this manager. */
void mastership_announce(struct mastership *mastership);

/* The context of each is the mastership. */
extern const struct mad_stream_handlers polling_handlers, asking_back_handlers;
void polling_tick(void *context);

#endif
