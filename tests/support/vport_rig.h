/* Functions and their tenants on a rig. A function is known by a number, which gives its GUID. */
#ifndef TESTS_SUPPORT_VPORT_RIG_H
#define TESTS_SUPPORT_VPORT_RIG_H

#include "tests/support/rig.h"
#include "tests/support/vport_judge.h"

enum { FIRST_FUNCTION_TENANT = 0x100 };

#define VIRTUALIZING "virt_enabled 2\n"

static inline uint64_t function_guid(unsigned int number)
{
	return UINT64_C(0x0200000100000000) + number;
}

/* A partition file in which function N is in tenant N modulo tenants. The caller frees it. */
char *function_partitions(unsigned int functions, unsigned int tenants);
/* Adds a function to the host at a position, and gives its index in the lab. */
uint32_t rig_add_function(struct rig *rig, unsigned int host, unsigned int number, bool shares_lid);
/* The same for a function with a LID of its own, and runs until it carries data. */
uint32_t rig_add_active_function(struct rig *rig, unsigned int host, unsigned int number);
/* The LID that a function or an end port holds in the lab. */
uint16_t rig_lid(const struct rig *rig, uint32_t port);
/* Like rig_settle(), until judge_vports() finds no fault either. For a fabric in one piece. */
void rig_settle_vports(struct rig *rig, uint64_t limit_us);
/* Runs until a function or a host carries data, and gives the time that this took. */
uint64_t rig_await_data(struct rig *rig, uint32_t port, uint64_t limit_us);
/* How many problems of a kind the master lists. */
unsigned int rig_problems(const struct rig *rig, const char *kind);

#endif
