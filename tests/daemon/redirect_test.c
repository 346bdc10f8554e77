/* Performance agents that redirect are read and cleared, but cannot send the manager to others. */
#include <infiniband/mad.h>

#include "sm/perf/perf.h"
#include "sm/perf/redirections.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static struct rig *running(const char *options)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(10));
	return rig;
}

static struct perf_status sweep_once(struct rig *rig)
{
	struct manager *manager = rig->managers[0];
	struct perf *perf = perf_create(rig->loop, manager_gmps(manager), manager_events(manager));

	perf_update(perf, manager_config(manager), manager_view(manager), true);
	rig_run(rig, SECONDS(5));

	struct perf_status status = *perf_status(perf);

	perf_destroy(perf);
	assert_int_equal(status.sweeps, 1);
	return status;
}

static void redirected_agents_are_read_and_cleared(void **state)
{
	struct rig *rig = running("perfmgr TRUE");
	uint32_t port = rig_port(rig, "leaf01", 3);
	struct perf_status plain = sweep_once(rig);
	uint64_t plain_requests = lab_record(rig->lab)->performance_requests;

	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_REDIRECTS_COUNTERS, true);
	lab_add_to_counter(rig->lab, port, LAB_LINK_RECOVERIES, 200);
	lab_record_reset(rig->lab);

	struct perf_status redirected = sweep_once(rig);

	assert_int_equal(redirected.ports_read, plain.ports_read);
	assert_int_equal(redirected.nodes_unread, 0);
	assert_int_equal(lab_counter(rig->lab, port, LAB_LINK_RECOVERIES), 0);
	/* One more for each agent, and the clear. */
	assert_int_equal(lab_record(rig->lab)->performance_requests,
			 plain_requests + rig->topology->node_count + 1);
	rig_destroy(rig);
}

static void without_the_option_they_count_as_unread(void **state)
{
	struct rig *rig = running("perfmgr_redir FALSE");

	lab_set_quirks(rig->lab, rig_node(rig, "leaf01"), QUIRK_REDIRECTS_COUNTERS, true);
	assert_int_equal(sweep_once(rig).nodes_unread, 1);
	rig_destroy(rig);
}

static bool follows(const struct rig *rig, struct redirection **table, uint32_t agent, uint32_t to,
		    uint32_t qpn, uint16_t pkey)
{
	const struct view *view = manager_view(rig->managers[0]);
	uint32_t port = topology_find_lid(view->topology, lab_port_info(rig->lab, agent)->lid);
	struct mad_address asked = redirections_address(*table, view, port);
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_set_field(mad, IB_PC_DATA_OFFS, IB_CPI_REDIRECT_LID_F,
		      lab_port_info(rig->lab, to)->lid);
	mad_set_field(mad, IB_PC_DATA_OFFS, IB_CPI_REDIRECT_QP_F, qpn);
	mad_set_field(mad, IB_PC_DATA_OFFS, IB_CPI_REDIRECT_PKEY_F, pkey);
	return redirections_follow(table, view, port, &asked, mad);
}

static void unusable_redirects_are_not_followed(void **state)
{
	struct rig *rig = running("");
	uint32_t host = rig_host(rig, 3), leaf = rig_port(rig, "leaf01", 0);
	struct redirection *table = NULL;
	uint32_t qpn = 9;

	assert_false(follows(rig, &table, host, leaf, 1, 0));
	assert_false(follows(rig, &table, host, host, 0, 0));
	assert_false(follows(rig, &table, host, host, 1, 0));
	assert_false(follows(rig, &table, host, host, 9, 0x8010));
	assert_true(follows(rig, &table, leaf, host, 9, 0xffff));
	while (qpn < 100 && follows(rig, &table, host, host, qpn, 0))
		qpn++;
	assert_int_equal(qpn, 12);
	redirections_clear(&table);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(redirected_agents_are_read_and_cleared),
		cmocka_unit_test(without_the_option_they_count_as_unread),
		cmocka_unit_test(unusable_redirects_are_not_followed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
