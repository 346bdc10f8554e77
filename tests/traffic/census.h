/* Looks for every packet and every credit, to show that none is lost or made up. */
#ifndef TESTS_TRAFFIC_CENSUS_H
#define TESTS_TRAFFIC_CENSUS_H

#include "traffic/traffic.h"

/* Found by searching the queues and cables between two advances, not by keeping count. */
struct traffic_census {
	uint64_t packets;	     /* on their way */
	uint64_t unsent_messages;    /* of unreliable services: with a packet yet to be made */
	int64_t packets_unexplained; /* made, less those delivered, dropped or on their way */
	uint32_t unbalanced_lanes;   /* whose credits and buffered blocks do not add up */
};

struct traffic_census traffic_take_census(const struct traffic *traffic);

#endif
