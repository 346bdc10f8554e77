/* Runs the traffic simulator on a generated fabric. Every run checks what must be conserved. */
#ifndef TESTS_TRAFFIC_TRIAL_H
#define TESTS_TRAFFIC_TRIAL_H

#include "tests/support/test.h"
#include "traffic/traffic.h"

/* With the default delays, on 4xEDR. */
#define TRIAL_NS_PER_BYTE 0.08
#define TRIAL_ONE_WAY_NS(switches) (2 * 300 + 25 + (switches) * (100 + 25))

enum { CONNECTED_OVERHEAD = 26, DATAGRAM_OVERHEAD = 34 };

struct trial {
	struct topology *topology;
	const struct tables *tables;
	const struct traffic_job *job; /* NULL if all hosts take part */
	struct traffic_result result;
	double mean_messages; /* in the system while it was measured, if each is a datagram */
	struct error refusal;
};

/* For cmocka: each test gets an empty trial. */
int trial_set_up(void **state);
int trial_tear_down(void **state);
#define TRIAL_TEST(name) cmocka_unit_test_setup_teardown(name, trial_set_up, trial_tear_down)

/* A recipe such as "torus 6 1". The engine's routes may deadlock. */
void trial_build(struct trial *trial, const char *recipe, const char *engine, unsigned int vls);
/* Takes the topology over. */
void trial_route(struct trial *trial, struct topology *topology, const char *engine,
		 unsigned int vls);

/* The settings are a list, followed by one for each class if there are several: "a=1|b=2|b=3". */
const struct traffic_result *trial_run(struct trial *trial, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Gives the message. */
const char *trial_refuse(struct trial *trial, const char *settings);

void trial_check_near(double actual, double expected, double tolerance, const char *file, int line);
#define assert_near(actual, expected, tolerance) \
	trial_check_near(actual, expected, tolerance, __FILE__, __LINE__)
#define assert_exact(actual, expected) assert_near(actual, expected, 1e-9)
#define assert_statistical(actual, expected) assert_near(actual, expected, 0.02)

#endif
