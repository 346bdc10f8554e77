/* The state directory, while people tamper with it. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/store.h"
#include "tests/support/test.h"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static void remove_tree(const char *path)
{
	assert_int_equal(nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

static void assert_holds(struct store *store, const char *name, const char *expected)
{
	char *text = NULL;

	assert_int_equal(store->load(store, name, &text, NULL), 0);
	assert_string_equal(text, expected);
	free(text);
}

static void test_a_replaced_directory_gets_the_whole_state(void **state)
{
	char path[] = "store-test.XXXXXX";
	struct store *store = NULL, *rival = NULL;

	assert_int_equal(store_files_open(mkdtemp(path), &store, NULL), 0);
	assert_int_equal(store->save(store, "lids", "old", NULL), 0);
	store->destroy(store);
	assert_int_equal(store_files_open(path, &store, NULL), 0);
	assert_holds(store, "lids", "old");
	assert_int_equal(store->save(store, "keys", "secret", NULL), 0);

	remove_tree(path);
	assert_int_equal(store_files_open(path, &rival, NULL), 0);
	assert_int_equal(store->save(store, "drains", "new", NULL), -EBUSY);
	rival->destroy(rival);
	assert_int_equal(store->save(store, "drains", "new", NULL), 0);
	assert_int_equal(store_files_open(path, &rival, NULL), -EBUSY);
	store->destroy(store);

	assert_int_equal(store_files_open(path, &store, NULL), 0);
	assert_holds(store, "lids", "old");
	assert_holds(store, "keys", "secret");
	assert_holds(store, "drains", "new");
	store->destroy(store);
	remove_tree(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_replaced_directory_gets_the_whole_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
