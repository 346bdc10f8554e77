/* The journal, the tallies of counters, and views on their way through the control socket. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "protocol/snapshot.h"
#include "sm/control/journal.h"
#include "sm/control/snapshot_write.h"
#include "sm/perf/tally.h"
#include "tests/support/loop_virtual.h"
#include "tests/support/random_fabric.h"
#include "tests/support/store_memory.h"
#include "tests/support/test.h"

/* Far enough apart not to be a storm. */
static void record_events(struct loop *loop, struct journal *journal, unsigned int count)
{
	struct event event = { .kind = "link_down",
			       .priority = LOG_WARNING,
			       .at = { 0x10, 3 },
			       .text = "it \"fell\"" };

	while (count--) {
		loop_virtual_run_for(loop, SECONDS(11));
		journal_record(journal, NULL, &event);
	}
}

static void journal_is_bounded_and_survives(void **state)
{
	struct loop *loop = loop_virtual_create();
	struct store *store = store_memory_create();
	struct journal *journal, *after_crash;

	assert_int_equal(journal_open(loop, store, 100, &journal, NULL), 0);
	record_events(loop, journal, 250);
	assert_int_equal(json_array_size(journal_entries(journal)), 100);
	loop_virtual_run_for(loop, SECONDS(5));

	assert_int_equal(journal_open(loop, store, 10, &after_crash, NULL), 0);
	assert_int_equal(json_get_integer(json_array_get(journal_entries(after_crash), 0), "id"),
			 241);
	record_events(loop, after_crash, 1);
	assert_int_equal(journal_last_id(after_crash), 251);

	journal_close(after_crash);
	journal_close(journal);
	store->destroy(store);
	loop_virtual_destroy(loop);
}

static size_t count_kind(const struct journal *journal, const char *kind)
{
	const json_t *entries = journal_entries(journal);
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(entries); i++)
		count += !strcmp(json_get_text(json_array_get(entries, i), "kind"), kind);
	return count;
}

static void hosts_cannot_flush_the_journal(void **state)
{
	struct loop *loop = loop_virtual_create();
	struct store *store = store_memory_create();
	struct event refusal = { .kind = "join_refused",
				 .priority = LOG_NOTICE,
				 .text = "no such group" };
	struct journal *journal;

	assert_int_equal(journal_open(loop, store, 100, &journal, NULL), 0);
	for (unsigned int i = 0; i < 6000; i++) {
		record_events(loop, journal, i % 100 == 0);
		journal_record(journal, NULL, &refusal);
	}
	assert_int_equal(count_kind(journal, "link_down"), 60);
	assert_true(count_kind(journal, "join_refused") >= 15);
	record_events(loop, journal, 200);
	assert_true(count_kind(journal, "link_down") >= 50);

	journal_close(journal);
	store->destroy(store);
	loop_virtual_destroy(loop);
}

static void a_storm_is_summed_up_and_spares_warnings(void **state)
{
	struct loop *loop = loop_virtual_create();
	struct store *store = store_memory_create();
	struct event loss = { .kind = "switch_lost", .priority = LOG_WARNING, .text = "gone" };
	struct event rise = { .kind = "link_up", .priority = LOG_INFO, .text = "up" };
	struct journal *journal;

	assert_int_equal(journal_open(loop, store, 1000, &journal, NULL), 0);
	record_events(loop, journal, 600);
	for (unsigned int i = 0; i < 10000; i++)
		journal_record(journal, NULL, i % 2 ? &loss : &rise);
	loop_virtual_run_for(loop, SECONDS(11));
	assert_int_equal(count_kind(journal, "link_down"), 600);
	assert_int_equal(count_kind(journal, "event_storm"), 2);
	assert_int_equal(json_get_integer(json_array_get(journal_entries(journal), 999), "count"),
			 4950);

	journal_close(journal);
	store->destroy(store);
	loop_virtual_destroy(loop);
}

static void journal_file_may_be_damaged_but_not_newer(void **state)
{
	struct loop *loop = loop_virtual_create();
	struct store *store = store_memory_create();
	struct journal *journal;
	struct error error;

	store->save(store, "events.json", "{\"version\":1,\"events\":[7]}", NULL);
	assert_int_equal(journal_open(loop, store, 100, &journal, &error), 0);
	assert_int_equal(journal_last_id(journal), 0);
	journal_close(journal);

	store->save(store, "events.json", "{\"version\":2}", NULL);
	assert_int_equal(journal_open(loop, store, 100, &journal, &error), -EPROTO);
	store->destroy(store);
	loop_virtual_destroy(loop);
}

static struct tally_outcome read_one(struct tally *tally, enum port_counter counter, uint64_t value,
				     uint64_t time_us)
{
	struct counter_reading reading = { .counters = 1U << counter,
					   .is_narrow = true,
					   .time_us = time_us };

	reading.values[counter] = value;
	return tally_add(tally, &reading, 10);
}

/* As long as a counter rises by less than half its range between readings, nothing is lost. */
static void totals_are_exact_through_clears(void **state)
{
	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++) {
		uint64_t max = port_counter_narrow_max(counter), device = 0, truth = 0;
		struct rng rng = { counter };
		struct tally tally = { 0 };

		for (unsigned int sweep = 1; sweep <= 1000; sweep++) {
			uint64_t rise = rng_below(&rng, (uint32_t)(max / 2));

			truth += rise;
			device = MIN(device + rise, max);
			if (read_one(&tally, counter, device, SECONDS(sweep)).nearly_full) {
				device = 0;
				tally_cleared(&tally, 1U << counter);
			}
			assert_int_equal(tally.totals[counter], truth);
			assert_false(tally.saturated);
		}
	}
}

static void resets_and_saturation(void **state)
{
	struct tally tally = { 0 };

	read_one(&tally, COUNTER_TRANSMIT_DATA, 1000, SECONDS(10));
	read_one(&tally, COUNTER_TRANSMIT_DATA, 50, SECONDS(12));
	assert_int_equal(tally.totals[COUNTER_TRANSMIT_DATA], 1050);
	assert_int_equal((uint64_t)tally.transmit_rate, 100);
	assert_true(read_one(&tally, COUNTER_TRANSMIT_DATA, UINT32_MAX, SECONDS(14)).nearly_full);
	assert_true(tally.saturated);
}

static void alarms_need_new_errors_and_come_once_an_hour(void **state)
{
	const enum port_counter symbols = COUNTER_SYMBOL_ERRORS;
	struct tally tally = { 0 };

	assert_false(read_one(&tally, symbols, 5000, SECONDS(1)).new_alarms);
	assert_false(read_one(&tally, symbols, 5009, SECONDS(2)).new_alarms);
	assert_true(read_one(&tally, symbols, 5010, SECONDS(3)).new_alarms);
	assert_false(read_one(&tally, symbols, 6000, SECONDS(3000)).new_alarms);
	assert_true(read_one(&tally, symbols, 7000, SECONDS(4000)).new_alarms);
	read_one(&tally, symbols, 7000, SECONDS(8000));
	assert_false(tally.alarms);
}

static void a_port_that_is_no_longer_read_goes_quiet(void **state)
{
	struct tally tally = { 0 };

	for (uint64_t second = 1; second <= 2; second++)
		read_one(&tally, COUNTER_SYMBOL_ERRORS, 100 * second, SECONDS(second));
	tally.transmit_rate = 1e9;
	tally_end_sweep(&tally, SECONDS(2));
	assert_true(tally.transmit_rate > 0);
	tally_end_sweep(&tally, SECONDS(3));
	assert_true(tally.transmit_rate == 0 && tally.alarms);
	tally_end_sweep(&tally, SECONDS(4000));
	assert_false(tally.alarms);
	assert_int_equal(tally.totals[COUNTER_SYMBOL_ERRORS], 200);
}

static void a_failing_cable_is_trusted_again_after_a_quiet_hour(void **state)
{
	struct tally tally = { 0 };

	for (uint64_t sweep = 0; sweep < 30; sweep++) {
		uint64_t now_us = SECONDS(1 + 180 * sweep);

		read_one(&tally, COUNTER_SYMBOL_ERRORS, 20 * MIN(sweep, 5), now_us);
		tally_end_sweep(&tally, now_us);
		assert_int_equal(tally.keeps_failing, sweep >= 3 && sweep < 25);
	}
}

/* Through text, as on the socket. */
static json_t *sent(json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT);
	json_t *received = json_loads(text, 0, NULL);

	free(text);
	json_decref(value);
	return received;
}

static struct snapshot *send_view(const struct view *view)
{
	struct snapshot *snapshot = snapshot_create();
	struct snapshot_bytes packed;
	size_t cursor = 0;

	for (json_t *item; (item = snapshot_next_item(view, true, &cursor, &packed));) {
		item = sent(item);
		assert_true(snapshot_add_item(snapshot, item, packed.bytes, packed.size));
		json_decref(item);
		free(packed.bytes);
	}

	json_t *summary = sent(snapshot_summary(view, "any"));
	assert_true(snapshot_finish(snapshot, summary));
	json_decref(summary);
	return snapshot;
}

/* Bytes are changed or cut off at random. The reader may refuse them, but must stay in bounds. */
static void send_damaged_view(const struct view *view, struct rng *rng)
{
	struct snapshot *snapshot = snapshot_create();
	struct snapshot_bytes packed;
	size_t cursor = 0;
	bool is_taken = true;

	for (json_t *item; is_taken && (item = snapshot_next_item(view, true, &cursor, &packed));) {
		size_t size =
			rng_below(rng, 16) ? packed.size : rng_below(rng, (uint32_t)packed.size);

		for (uint32_t changes = rng_below(rng, 4); changes; changes--)
			packed.bytes[rng_below(rng, (uint32_t)packed.size)] =
				(uint8_t)rng_next(rng);

		void *bytes = xmemdup(packed.bytes, size);

		is_taken = snapshot_add_item(snapshot, item, bytes, size);
		json_decref(item);
		free(bytes);
		free(packed.bytes);
	}
	if (is_taken) {
		json_t *summary = snapshot_summary(view, "any");

		snapshot_finish(snapshot, summary);
		json_decref(summary);
	}
	snapshot_destroy(snapshot);
}

static void assert_same_tables(const struct tables *a, const struct tables *b)
{
	size_t entries = (size_t)a->stride * a->topology->switch_count;

	assert_int_equal(a->stride, b->stride);
	assert_memory_equal(a->ports, b->ports, entries);
	assert_int_equal(!a->vl_plan, !b->vl_plan);
	if (!a->vl_plan || !b->vl_plan)
		return;
	assert_memory_equal(a->vl_plan->maps, b->vl_plan->maps, sizeof(a->vl_plan->maps));
	assert_memory_equal(a->vl_plan->path_sls, b->vl_plan->path_sls, entries);
	assert_memory_equal(a->vl_plan->port_classes, b->vl_plan->port_classes,
			    a->topology->port_count);
}

/* The socket has no opinion on routes, so noise tests it best. */
static struct tables *random_tables(const struct topology *topology, uint64_t seed)
{
	struct tables *tables = tables_create(topology);
	size_t entries = (size_t)tables->stride * topology->switch_count;
	struct rng rng = { seed };

	for (size_t i = 0; i < entries; i++)
		tables->ports[i] = (uint8_t)rng_next(&rng);
	if (seed % 2)
		return tables;
	tables->vl_plan = xcalloc(1, sizeof(*tables->vl_plan));
	tables->vl_plan->path_sls = xmemdup(tables->ports, entries);
	tables->vl_plan->port_classes = xmalloc(topology->port_count);
	for (uint32_t port = 0; port < topology->port_count; port++)
		tables->vl_plan->port_classes[port] = (uint8_t)rng_below(&rng, 16);
	tables->vl_plan->maps[seed % 16][3] = rng_next(&rng);
	return tables;
}

/* The form for scripts. */
static void assert_json_has_cables(const struct view *view)
{
	const struct topology *topology = view->topology;
	const struct port *port = topology->ports;
	size_t cursor = 0, number;

	for (json_t *node, *item; (node = snapshot_next_item(view, false, &cursor, NULL));) {
		assert_int_equal(json_get_guid(node, "guid"), topology->nodes[port->node].guid);
		json_array_foreach(json_object_get(node, "ports"), number, item) {
			struct port peer = port->peer == NO_INDEX ? (struct port){ 0 } :
								    topology->ports[port->peer];

			assert_int_equal(json_get_integer(item, "peer_node"), peer.node);
			assert_int_equal(json_get_integer(item, "peer_port"), peer.number);
			assert_int_equal(json_get_integer(item, "lid"), port->lid);
			port++;
		}
		json_decref(node);
	}
	assert_int_equal(port - topology->ports, topology->port_count);
}

static void snapshots_are_exact(void **state)
{
	const struct config *config;

	assert_int_equal(config_load(&(struct config_source){ 0 }, NULL, &config, NULL), 0);
	for (uint64_t seed = 1; seed <= 60; seed++) {
		struct topology *topology = random_fabric(seed);
		struct view view = {
			.topology = topology,
			.tables = random_tables(topology, seed),
			.config = config,
			.local_port = topology->end_ports[0],
		};
		struct snapshot *snapshot = send_view(&view);

		if (!topology_routes_alike(topology, snapshot->topology))
			fail_msg("the topology of seed %u differs", (unsigned int)seed);
		assert_same_tables(view.tables, snapshot->tables);
		assert_int_equal(snapshot->local_port, view.local_port);
		snapshot_destroy(snapshot);
		assert_json_has_cables(&view);
		for (uint64_t round = 0; round < 8; round++)
			send_damaged_view(&view, &(struct rng){ 8 * seed + round });
		tables_unref(view.tables);
		topology_unref(topology);
	}
	config_unref(config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(journal_is_bounded_and_survives),
		cmocka_unit_test(hosts_cannot_flush_the_journal),
		cmocka_unit_test(a_storm_is_summed_up_and_spares_warnings),
		cmocka_unit_test(journal_file_may_be_damaged_but_not_newer),
		cmocka_unit_test(totals_are_exact_through_clears),
		cmocka_unit_test(resets_and_saturation),
		cmocka_unit_test(alarms_need_new_errors_and_come_once_an_hour),
		cmocka_unit_test(a_port_that_is_no_longer_read_goes_quiet),
		cmocka_unit_test(a_failing_cable_is_trusted_again_after_a_quiet_hour),
		cmocka_unit_test(snapshots_are_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
