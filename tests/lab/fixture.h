/*
 * A small lab with ports to send from, for tests of the lab itself. No manager runs here.
 *
 *   NEAR host - 1 [ LEFT ] 3 === 3 [ RIGHT ] 1 - FAR host       LEFT has an enhanced port 0
 *                    2     4 === 4     2
 *                    +-- 1 DUAL host 2 --+
 */
#ifndef TESTS_LAB_FIXTURE_H
#define TESTS_LAB_FIXTURE_H

#include "sim/core/record.h"
#include "sim/faults/faults.h"
#include "sim/lab.h"
#include "tests/support/lab_access.h"
#include "tests/support/loop_virtual.h"

/* Node indices. Once the fixture is up, a node's first LID is its index plus one. */
enum { NEAR, FAR, LEFT, RIGHT, DUAL, FIXTURE_NODES };
enum { DUAL_SECOND_LID = FIXTURE_NODES + 1, SILENCE = -1, FIXTURE_TIMEOUT_MS = 100 };

/* Keeps the last thing that a port received. */
struct inbox {
	struct mad_port *port;
	uint8_t mad[4096];
	size_t length;
	struct mad_address from;
	unsigned int received, expired, removed;
};

struct fixture {
	struct loop *loop;
	struct lab *lab;
	struct inbox manager, other; /* at NEAR; and wherever a test opens it */
	uint64_t m_key;		     /* for what is sent */
	uint32_t last_tid;
};

/* cmocka's fixtures. The first starts a current lab with timing. */
int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

void fixture_restart(struct fixture *fixture, enum lab_profile profile);
void inbox_attach(struct inbox *inbox, struct mad_port *port);
void inbox_close(struct inbox *inbox);
uint32_t fixture_port(const struct fixture *fixture, uint32_t node, unsigned int number);
void fixture_wait_ms(struct fixture *fixture, unsigned int milliseconds);

/* A directed request to a node, with a new TID. */
void fixture_make_smp(struct fixture *fixture, uint8_t *mad, uint32_t node, uint8_t method,
		      uint16_t attribute, uint32_t modifier);
int fixture_post(struct fixture *fixture, const uint8_t *mad, uint16_t lid);

/* These wait, and give the reply's status or SILENCE. fixture_reply() then has its data. */
int fixture_ask(struct fixture *fixture, const uint8_t *mad, uint16_t lid);
int fixture_get(struct fixture *fixture, uint32_t node, uint16_t attribute, uint32_t modifier);
int fixture_set(struct fixture *fixture, uint32_t node, uint16_t attribute, uint32_t modifier,
		const uint8_t *data);
int fixture_set_port(struct fixture *fixture, uint32_t node, uint32_t modifier,
		     const struct port_info *info);
const uint8_t *fixture_reply(const struct fixture *fixture);

/* A valid Set for a port that changes nothing but its LIDs, if it had none. */
struct port_info fixture_neutral(const struct fixture *fixture, uint32_t node, unsigned int number);
/* Gives LIDs and routes. */
void fixture_route(struct fixture *fixture);
/* Also makes every link but DUAL's second Active. */
void fixture_bring_up(struct fixture *fixture);

#endif
