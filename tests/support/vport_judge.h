/* Judges virtual ports by what the lab's devices hold. */
#ifndef TESTS_SUPPORT_VPORT_JUDGE_H
#define TESTS_SUPPORT_VPORT_JUDGE_H

#include "sim/faults/vports.h"
#include "tests/support/judge.h"

/*
 * Judges the ports for which connected[port] is set. 0 if all of this holds, or -1 with the first
 * thing that is wrong:
 *
 * - Virtualization is as virt_enabled asks, and every host carries data.
 * - Of the functions with one GUID that the bindings allow, exactly one is Active. No other is.
 * - An Active function holds the keys of the policy. Its switch port holds the union, and no more.
 * - A function's own LID is unique, and every switch routes it like that of the physical port.
 */
int judge_vports(const struct subnet_case *subnet, const bool *connected, struct error *why);

/* Whether a function of a physical port accounts for a key in the table of its switch port. */
bool vports_explain_pkey(const struct subnet_case *subnet, uint32_t port, uint16_t pkey);

#endif
