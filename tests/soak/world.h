/* All that a seed decides before the first fault: a fabric, its tenants, and its managers. */
#ifndef TESTS_SOAK_WORLD_H
#define TESTS_SOAK_WORLD_H

#include <stdlib.h>

#include "base/rng.h"
#include "tests/support/rig.h"

enum { FIRST_TENANT = 0x10, TENANTS = 2 };

struct world {
	uint64_t seed;
	struct rng rng;
	struct rng rare; /* for faults that few seeds have, so that the others stay as they are */
	struct rng life; /* likewise, for hosts that boot or stay off and links that slow down */
	struct rig *rig;
	bool is_large;	/* hundreds of switches */
	bool has_hosts; /* that join their broadcast groups */
	bool audits;	/* often. Otherwise never, so that an audit hides no mistake */

	unsigned int manager_count;
	uint32_t manager_ports[RIG_MANAGERS];
	unsigned int priorities[RIG_MANAGERS];
	unsigned int starts[RIG_MANAGERS];
	struct tenancy *tenancy;     /* the soak sets it */
	struct functions *functions; /* likewise; NULL in a seed without virtual ports */

	uint16_t *tenants; /* by port: the P_Key of its tenant, or 0 */
	char *partitions;
	char *fixed_options;
	unsigned int routing_vls;
	bool has_port_keys;
	/* The options that a reload may change. */
	const char *engine;
	uint64_t m_key;
	bool is_locked; /* with keys that are derived from the secret */
};

void world_create(struct world *world, uint64_t seed);
void world_destroy(struct world *world);

/* With the options as they are now. Nothing happens to one that is running, or is not. */
void world_start_manager(struct world *world, unsigned int which);
void world_reload_manager(struct world *world, unsigned int which);
void world_pick_engine(struct world *world);

bool world_runs_manager(const struct world *world, uint32_t node);

/* By port, and for the caller to free: whether links that are up join it to from. */
bool *world_connected_to(const struct world *world, uint32_t from);

static inline bool world_one_in(struct world *world, uint32_t odds)
{
	return !rng_below(&world->rng, odds);
}

/* From least_us to most_us, with every order of magnitude as likely. */
uint64_t world_pick_time(struct world *world, uint64_t least_us, uint64_t most_us);

static inline bool world_is_told(void)
{
	return getenv("IBSM_TEST_LOG");
}

/* Goes into the log, if that is shown. */
void world_tell(const struct world *world, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Prints the seed, the condition and the text, and ends the process. */
_Noreturn void world_fail(const struct world *world, const char *condition, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#define WORLD_LABEL(world, port) topology_label((world)->rig->topology, (port)).text

#endif
