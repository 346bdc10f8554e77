/*
 * A lab and up to three real managers in one process, on virtual time. Whatever goes wrong here
 * fails the test. With IBSM_TEST_LOG set, the log is printed as it is written; if that is "debug",
 * with the phases of each round.
 *
 *	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);
 *
 *	rig_start(rig, 0, rig_port(rig, "node00000", 1), NULL);
 *	rig_settle(rig, SECONDS(5));
 *	lab_unlink(rig->lab, rig_port(rig, "leaf00", 5));
 *	rig_settle(rig, SECONDS(1));
 *	rig_destroy(rig);
 */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "sim/core/record.h"
#include "sim/faults/faults.h"
#include "sim/hosts/hosts.h"
#include "sim/inspect/probe.h"
#include "sim/lab.h"
#include "sm/manager.h"
#include "tests/support/judge.h"
#include "tests/support/loop_virtual.h"
#include "tests/support/store_memory.h"

enum { RIG_MANAGERS = 3 };

/* The contents of a manager's files. Any may be NULL; a policy turns qos on. */
struct rig_files {
	const char *options, *partitions, *qos_policy;
};

struct rig_process;

struct rig {
	struct loop *loop;
	struct lab *lab;
	const struct topology *topology;
	struct manager *managers[RIG_MANAGERS]; /* NULL while not running */
	struct store *stores[RIG_MANAGERS];	/* in memory; they outlive their managers */
	struct secret secrets[RIG_MANAGERS];	/* all the same, unless changed before a start */
	uint32_t ports[RIG_MANAGERS];		/* where each was last started */
	bool *excused;				/* by node: set it to have a node left unjudged */
	struct rig_process *processes;
};

/* From a recipe as `ibsm-lab generate` takes it: "torus 4 4 2". */
struct topology *rig_fabric(const char *recipe);
/* From a dump below IBSM_TEST_DATA. Skips the test without it. */
struct topology *rig_real_fabric(const char *relative_path);

/* Takes over the reference to topology. Without options: current devices, with timing. */
struct rig *rig_create(const struct topology *topology, const struct lab_options *options);
void rig_destroy(struct rig *rig);

/* By any name that names_find_node() knows. */
uint32_t rig_node(const struct rig *rig, const char *name);
uint32_t rig_port(const struct rig *rig, const char *name, unsigned int number);
/* The host port at a position, in the order of GUIDs. */
uint32_t rig_host(const struct rig *rig, unsigned int position);

/* Like the daemon, a manager waits for its device, and opens it again when it has been away. */
void rig_start(struct rig *rig, unsigned int which, uint32_t end_port,
	       const struct rig_files *files);
/* The same, for a start that is to be refused. */
int rig_try_start(struct rig *rig, unsigned int which, uint32_t end_port,
		  const struct rig_files *files, struct error *error);
/* At the same port and with the same files, after a kill if it is running. */
void rig_restart(struct rig *rig, unsigned int which);
int rig_reload(struct rig *rig, unsigned int which, const struct rig_files *files,
	       struct error *error);
/* maintenance_drain() or maintenance_undrain(), without a reason. */
int rig_drain(struct manager *manager, struct event_place place, bool drained, struct error *error);
/* As by SIGKILL, and as by SIGTERM. Neither minds a manager that is not running. */
void rig_kill(struct rig *rig, unsigned int which);
void rig_stop(struct rig *rig, unsigned int which);
/* Kills it in its next save: just before the document is replaced, or just after. */
void rig_kill_while_storing(struct rig *rig, unsigned int which, bool after);

/* What the manager's port calls, for a test to step in between. */
struct mad_receiver *rig_receiver(struct rig *rig, unsigned int which);
/* Hands a manager a datagram as its port would, but of any length. */
void rig_receive(struct rig *rig, unsigned int which, const uint8_t *mad, size_t length,
		 const struct mad_address *from);

void rig_run(struct rig *rig, uint64_t duration_us);
/* Calls holds after every event, until it is true. False if the time ran out. */
bool rig_run_until(struct rig *rig, bool (*holds)(struct rig *rig, void *context), void *context,
		   uint64_t limit_us);
/* Runs until a manager is in a state, and gives the time that this took. */
uint64_t rig_await_state(struct rig *rig, unsigned int which, enum sm_state state,
			 uint64_t limit_us);

/* The only master, or -1 if there are none or several. */
int rig_master(const struct rig *rig);
/* judge_subnet() for what that manager can reach, and by its configuration. */
int rig_judge(const struct rig *rig, unsigned int which, struct error *why);
/*
 * Runs until there is one master, it is idle, nothing has been set for 100 ms, and rig_judge()
 * finds no fault. Gives the time until the last Set, to within 10 ms.
 */
uint64_t rig_settle(struct rig *rig, uint64_t limit_us);
/* The same, but says why instead of failing the test. */
int rig_try_settle(struct rig *rig, uint64_t limit_us, struct error *why);

/* Sets of one attribute since lab_record_reset(). */
uint64_t rig_sets(const struct rig *rig, uint16_t attribute);
/* Has the master read the whole fabric again, and gives the number of Sets that it then sent. */
uint64_t rig_sets_of_next_round(struct rig *rig);
void rig_assert_no_rule_broken(const struct rig *rig);

/* Every port's LID, by port index. The caller frees it. */
uint16_t *rig_lids(const struct rig *rig);
/* Ports that had a LID, and have one now, have the same. */
void rig_assert_lids_kept(const struct rig *rig, const uint16_t *before);

/* How many events of a kind that manager has told, over all its lives. */
unsigned int rig_events(const struct rig *rig, unsigned int which, const char *kind);
/* All that the managers have logged, a line for each message. Valid until the rig runs again. */
const char *rig_log(const struct rig *rig);

#endif
