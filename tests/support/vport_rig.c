#include "tests/support/vport_rig.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "tests/support/outside.h"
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

uint32_t rig_add_active_function(struct rig *rig, unsigned int host, unsigned int number)
{
	uint32_t vport = rig_add_function(rig, host, number, false);

	rig_await_data(rig, vport, SECONDS(1));
	return vport;
}

uint16_t rig_lid(const struct rig *rig, uint32_t port)
{
	return lab_port_info(rig->lab, port)->lid;
}

unsigned int rig_problems(const struct rig *rig, const char *kind)
{
	return outside_problems(rig, (unsigned int)rig_master(rig), kind, NULL);
}
