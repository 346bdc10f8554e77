/*
 * Finds loops in what the lab's switches hold, over the links that carry data. A channel is a
 * switch port that sends to another switch; it waits for the channels on which its packets go on.
 */
#ifndef TESTS_SOAK_LOOPS_H
#define TESTS_SOAK_LOOPS_H

#include "sim/inspect/inspect.h"

enum { LOOPS_LIDS = 512, LOOPS_MLIDS = 64 };

struct loops;

/* With several VLs, credit loops are not looked for. Switches have up to 31 ports. */
struct loops *loops_create(const struct lab *lab, bool has_one_vl);
void loops_destroy(struct loops *loops);

/* Reads a node's tables and all links again, and says whether anything has changed. */
bool loops_refresh(struct loops *loops, uint32_t node);
void loops_refresh_all(struct loops *loops);

/* A switch's entry for a LID below LOOPS_LIDS, as it was last read. */
uint8_t loops_route(const struct loops *loops, uint32_t node, unsigned int lid);

/* The worse, the lower. */
enum loop_kind {
	LOOP_PLAIN = -2,      /* a forwarding, multicast or credit loop of routes or of one tree */
	LOOP_WITH_TREES = -1, /* a credit loop that routes and trees form only together */
	LOOP_NONE,
};

/* Takes a channel out of the search, until the next refresh. */
void loops_leave_out(struct loops *loops, uint32_t port);

/* Names the worst loop, if there is one, and its channels. */
enum loop_kind loops_find(struct loops *loops, struct error *loop);
/* Likewise the ports of an MLID, as a mask. */
uint32_t loops_branch(const struct loops *loops, uint32_t node, unsigned int mlid_offset);
/* After a loop was found: the links that lead to it and round it, with what they carry. */
void loops_print_waits(const struct loops *loops, FILE *stream);

#endif
