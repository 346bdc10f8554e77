#include "tests/support/vport_rig.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "tests/support/test.h"

char *function_partitions(unsigned int functions, unsigned int tenants)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	fprintf(file, "Default=0x7fff, ipoib : ALL=limited, SELF=full ;\n");
	for (unsigned int tenant = 0; tenant < MIN(tenants, functions); tenant++) {
		fprintf(file, "Tenant%u=%#x, ipoib, indx0, defmember=full :", tenant,
			FIRST_FUNCTION_TENANT + tenant);
		for (unsigned int number = tenant; number < functions; number += tenants)
			fprintf(file, "%s\n%#" PRIx64, number == tenant ? "" : ",",
				function_guid(number));
		fprintf(file, " ;\n");
	}
	fclose(file);
	return text;
}

uint32_t rig_add_function(struct rig *rig, unsigned int host, unsigned int number, bool shares_lid)
{
	uint32_t vport =
		lab_add_vport(rig->lab, rig_host(rig, host), function_guid(number), shares_lid);

	assert_int_not_equal(vport, NO_INDEX);
	return vport;
}

void rig_settle_vports(struct rig *rig, uint64_t limit_us)
{
	uint64_t deadline_us = loop_now_us(rig->loop) + limit_us;
	bool *connected =
		memset(xmalloc(rig->topology->port_count), true, rig->topology->port_count);
	struct error why;
	int result;

	do {
		rig_settle(rig, limit_us);

		int master = rig_master(rig);
		struct subnet_case subnet = { .lab = rig->lab,
					      .master = rig->ports[master],
					      .config = manager_config(rig->managers[master]) };

		result = judge_vports(&subnet, connected, &why);
	} while (result && loop_now_us(rig->loop) < deadline_us);
	free(connected);
	if (result)
		fail_msg("%s", why.text);
}

static bool carries_data(struct rig *rig, void *port)
{
	return lab_carries_data(rig->lab, *(uint32_t *)port);
}

uint64_t rig_await_data(struct rig *rig, uint32_t port, uint64_t limit_us)
{
	uint64_t began_us = loop_now_us(rig->loop);

	assert_true(rig_run_until(rig, carries_data, &port, limit_us));
	return loop_now_us(rig->loop) - began_us;
}

struct problem_count {
	const char *kind;
	unsigned int count;
};

static void count_problem(void *context, const struct event *problem)
{
	struct problem_count *tally = context;

	tally->count += !strcmp(problem->kind, tally->kind);
}

unsigned int rig_problems(const struct rig *rig, const char *kind)
{
	struct problem_count tally = { kind, 0 };

	manager_problems(rig->managers[rig_master(rig)], count_problem, &tally);
	return tally.count;
}
