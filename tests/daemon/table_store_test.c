/* The store's files: what a change writes, and what is read after a crash or damage. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "conf/partition_diff.h"
#include "sm/policy/live_partitions.h"
#include "tests/support/files.h"
#include "tests/support/loop_virtual.h"
#include "tests/support/store_memory.h"
#include "tests/support/test.h"

static const struct table_type *const types[] = { &partitions_table, &partition_members_table,
						  NULL };

struct fixture {
	struct loop *loop;
	struct store *disk;
	struct table_store *store;
	const struct config *config; /* it follows the changes, as a manager's does */
};

static void on_changed(void *context, const json_t *changes)
{
	struct fixture *fixture = context;
	const struct config *before = fixture->config;
	json_t *edits = edits_of_changes(changes);

	fixture->config = live_partitions_edit(before, edits);
	config_unref(before);
	json_decref(edits);
}

/* As after a kill. */
static int reopen(struct fixture *fixture)
{
	struct error error;

	table_store_close(fixture->store);
	return table_store_open(&(struct table_store_setup){ fixture->loop, fixture->disk, types,
							     on_changed, fixture, NULL },
				&fixture->store, &error);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));

	fixture->loop = loop_virtual_create();
	fixture->disk = store_memory_create();
	fixture->config =
		test_config(NULL, "Default=0x7fff: ALL=limited; io=0x7000: 0x3=full;", NULL);
	return reopen(fixture);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	table_store_close(fixture->store);
	config_unref(fixture->config);
	fixture->disk->destroy(fixture->disk);
	loop_virtual_destroy(fixture->loop);
	free(fixture);
	return 0;
}

static int commit(struct fixture *fixture, const struct partition_change *change)
{
	json_t *edits = json_object();
	struct error error;
	int result = live_partitions_plan(fixture->config, table_store_latest(fixture->store),
					  change, edits, &error);

	if (!result)
		table_store_commit(fixture->store, edits, "a test", "a change", NULL);
	json_decref(edits);
	return result;
}

static void add_members(struct fixture *fixture, uint64_t first_guid, uint64_t last_guid)
{
	for (uint64_t guid = first_guid; guid <= last_guid; guid++) {
		struct partition_change change = { { "red", 1, false, 4, 3, 0 },
						   .members =
							   &(struct live_member){ guid, .pkey = 1 },
						   .member_count = 1 };

		assert_int_equal(commit(fixture, &change), 0);
		loop_virtual_run_for(fixture->loop, MILLISECONDS(10));
	}
}

static size_t member_count(const struct fixture *fixture)
{
	return json_object_size(
		table_rows(table_store_saved(fixture->store), &partition_members_table));
}

static char *load(const struct fixture *fixture, const char *name)
{
	static char *text;

	assert_int_equal(fixture->disk->load(fixture->disk, name, &text, NULL), 0);
	return text;
}

/* Takes text over. */
static void save(const struct fixture *fixture, const char *name, char *text)
{
	assert_int_equal(fixture->disk->save(fixture->disk, name, text, NULL), 0);
	free(text);
}

static void a_change_is_appended_and_a_long_log_is_folded_in(void **state)
{
	struct fixture *fixture = *state;
	json_t *edits = json_object();

	add_members(fixture, 1, 1);

	char *before = load(fixture, "store.json");

	add_members(fixture, 2, 50);

	char *after = load(fixture, "store.json");

	assert_string_equal(before, after);
	for (uint64_t guid = 1; guid <= 10000; guid++)
		member_row_put(edits, &(struct live_member){ guid, .pkey = 1 });
	for (int i = 0; i < 2; i++)
		table_store_commit(fixture->store, edits, "a test", "many", NULL);
	add_members(fixture, 10001, 10002);

	char *log = load(fixture, "store.log");

	assert_in_range(strlen(log), 1, 1000);
	assert_int_equal(reopen(fixture), 0);
	assert_int_equal(member_count(fixture), 10002);
	json_decref(edits);
	free(log);
	free(after);
	free(before);
}

static void a_line_that_a_crash_cut_short_is_dropped(void **state)
{
	struct fixture *fixture = *state;

	add_members(fixture, 1, 3);

	char *log = load(fixture, "store.log");

	log[strlen(log) - 20] = '\0';
	save(fixture, "store.log.copy", xstrdup(log));
	save(fixture, "store.log", log);
	assert_int_equal(reopen(fixture), 0);
	assert_int_equal(member_count(fixture), 2);
	add_members(fixture, 4, 4);
	assert_int_equal(reopen(fixture), 0);
	assert_int_equal(member_count(fixture), 3);
}

static void damage(const struct fixture *fixture, const char *name, const char *line_start)
{
	char *log = load(fixture, name);
	char *line = strstr(log, line_start);

	assert_non_null(line);
	*line = '?';
	save(fixture, name, log);
}

static void a_damaged_line_comes_from_the_copy_or_stops_the_start(void **state)
{
	struct fixture *fixture = *state;

	add_members(fixture, 1, 4);
	damage(fixture, "store.log", "{\"sequence\":2");
	damage(fixture, "store.log.copy", "{\"sequence\":3");
	assert_int_equal(reopen(fixture), 0);
	assert_int_equal(member_count(fixture), 4);
	damage(fixture, "store.log", "{\"sequence\":3");
	assert_int_equal(reopen(fixture), -EBADMSG);
}

static void an_old_log_is_not_applied_to_a_new_file(void **state)
{
	struct fixture *fixture = *state;

	add_members(fixture, 1, 3);
	fixture->disk->set_aside(fixture->disk, "store.json");
	assert_int_equal(reopen(fixture), 0);
	loop_virtual_run_for(fixture->loop, SECONDS(1));
	assert_int_equal(reopen(fixture), 0);
	assert_int_equal(member_count(fixture), 0);
}

/* Every later release has to read these. */
static void versions_one_and_two_are_read_whole(void **state)
{
	struct fixture *fixture = *state;

	save(fixture, "store.json",
	     xstrdup("{\"version\": 1, \"sequence\": 7, \"changes\": [{\"sequence\": 7, "
		     "\"time\": 1.5, \"by\": \"uid 0\", \"summary\": \"old\", \"edits\": {}}], "
		     "\"tables\": {\"partitions\": {\"0x0001\": {\"name\": \"red\", "
		     "\"ipoib\": true, \"mtu_code\": 4, \"rate_code\": 3, \"sl\": 0}}, "
		     "\"partition_members\": {\"0x0001/0x0000000000000009\": "
		     "{\"full\": true, \"index0\": false}}}}"));
	assert_int_equal(reopen(fixture), 0);
	add_members(fixture, 1, 1);
	assert_int_equal(reopen(fixture), 0);
	assert_int_equal(member_count(fixture), 2);
	assert_int_equal(table_store_lineage(fixture->store)->sequence, 8);
	assert_int_equal(json_array_size(table_store_changes(fixture->store)), 2);

	save(fixture, "store.json",
	     xstrdup("{\"version\": 2, \"generation\": 5, \"sequence\": 1, \"changes\": [], "
		     "\"terms\": [{\"first\": 1, \"id\": \"0x7\"}], "
		     "\"tables\": {\"of_a_later_release\": {\"a\": 1}}}"));
	save(fixture, "store.log",
	     xstrdup("{\"version\":1,\"generation\":5}\n{\"sequence\":2,\"term\":\"0x8\",\"edits\":"
		     "{\"partition_members\":{\"0x0001/0x0000000000000009\":"
		     "{\"full\":true,\"index0\":false}}}}\n"));
	assert_int_equal(reopen(fixture), 0);
	assert_int_equal(member_count(fixture), 1);
	assert_non_null(json_object_get(table_store_saved(fixture->store), "of_a_later_release"));
}

enum { TENANTS = 5, GUIDS = 12 };

static void commit_any(struct fixture *fixture, struct rng *rng)
{
	static const char *const names[TENANTS] = { "a", "b", "c", "d", "e" };
	uint16_t pkey = (uint16_t)(1 + rng_below(rng, TENANTS));
	struct live_member members[3];

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		members[i] = (struct live_member){ 1 + rng_below(rng, GUIDS), pkey,
						   rng_below(rng, 2), !rng_below(rng, 4) };
	commit(fixture, &(struct partition_change){
				{ names[pkey - 1], pkey, rng_below(rng, 2), 4, 3, 0 },
				rng_below(rng, 2) ? CHANGE_ADD : rng_below(rng, CHANGE_DELETE + 1),
				true,
				members,
				ARRAY_SIZE(members) });
}

static void assert_policy_is_as_stored(const struct fixture *fixture, uint64_t guid)
{
	json_t *tables = table_store_saved(fixture->store), *row;
	struct partition_subject subject = { guid, NODE_CA, false };
	uint16_t keys[2 * (TENANTS + 2)], first = PKEY_DEFAULT;
	size_t count = partitions_keys_of(fixture->config->partitions, &subject, false, keys);
	size_t stored = 1 + (guid == 3);
	struct live_member member;
	const char *key;

	json_object_foreach(table_rows(tables, &partition_members_table), key, row) {
		if (!member_row_read(key, row, &member) || member.port_guid != guid)
			continue;

		uint16_t wanted = member.pkey | (member.is_full ? PKEY_FULL : 0);
		size_t slot = 0;

		while (slot < count && keys[slot] != wanted)
			slot++;
		assert_true(slot < count);
		assert_false(member.index0 && first != PKEY_DEFAULT);
		first = member.index0 ? wanted : first;
		stored++;
	}
	assert_int_equal(count, stored);
	assert_int_equal(keys[0], first);
}

static void note_port(void *is_visited, uint64_t guid)
{
	((bool *)is_visited)[guid] = true;
}

static void assert_changed_ports_are_found(const struct partitions *before,
					   const struct partitions *after)
{
	bool is_visited[GUIDS + 1] = { false };

	partitions_visit_changed_ports(before, after, note_port, is_visited);
	for (uint64_t guid = 1; guid <= GUIDS; guid++) {
		struct partition_subject subject = { guid, NODE_CA, false };
		uint16_t old[2 * (TENANTS + 2)] = { 0 }, new[ARRAY_SIZE(old)] = { 0 };

		partitions_keys_of(before, &subject, false, old);
		partitions_keys_of(after, &subject, false, new);
		assert_true(is_visited[guid] || !memcmp(old, new, sizeof(old)));
	}
}

static void a_policy_that_is_edited_stays_what_the_tables_say(void **state)
{
	struct fixture *fixture = *state;
	struct rng rng = { 1 };

	for (int step = 0; step < 500; step++) {
		const struct config *before = config_ref(fixture->config);

		for (uint32_t left = 1 + rng_below(&rng, 4); left; left--)
			commit_any(fixture, &rng);
		loop_virtual_run_for(fixture->loop, MILLISECONDS(10));
		assert_changed_ports_are_found(before->partitions, fixture->config->partitions);
		config_unref(before);
		for (uint64_t guid = 1; guid <= GUIDS; guid++)
			assert_policy_is_as_stored(fixture, guid);
		assert_int_equal(fixture->config->partitions->count,
				 2 + json_object_size(table_rows(table_store_saved(fixture->store),
								 &partitions_table)));
	}
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_STORE(a_change_is_appended_and_a_long_log_is_folded_in),
		WITH_STORE(a_line_that_a_crash_cut_short_is_dropped),
		WITH_STORE(a_damaged_line_comes_from_the_copy_or_stops_the_start),
		WITH_STORE(an_old_log_is_not_applied_to_a_new_file),
		WITH_STORE(versions_one_and_two_are_read_whole),
		WITH_STORE(a_policy_that_is_edited_stays_what_the_tables_say),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
