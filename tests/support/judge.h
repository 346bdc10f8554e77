/* Judges a subnet by what the lab's devices hold. */
#ifndef TESTS_SUPPORT_JUDGE_H
#define TESTS_SUPPORT_JUDGE_H

#include "conf/config.h"
#include "tests/support/lab_access.h"

struct subnet_case {
	const struct lab *lab;
	uint32_t master; /* an end port; the subnet is what links and switches connect to it */
	/* By node, or NULL: nodes to leave out, as if they had no cables. */
	const bool *excused;
	const struct config *config;
	/* Optional: tables with the SLs that path records give, for routes over several VLs. */
	const struct tables *promised;
};

/*
 * 0 if all of this holds, or -1 with the first thing that is wrong:
 *
 * - Every port is Active. Every end port has LIDs of its own, and the master's LID and prefix.
 * - End ports hold the P_Keys of the policy, and switches that are able to enforce them do.
 * - Every end port reaches every LID, and no credit loop forms.
 * - A broadcast reaches every other host that has joined, once. See lab_set_hosts().
 */
int judge_subnet(const struct subnet_case *subnet, struct error *why);

#endif
