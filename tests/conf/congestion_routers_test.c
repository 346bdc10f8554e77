/* The cc_* options and the prefix routes file, as people write them. */
#include <errno.h>

#include "base/alloc.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

static struct kept_warnings kept;
static struct error error;

static int load(const char *text, const struct config **config)
{
	return config_load(&(struct config_source){ .path = test_file(text) }, keep_warnings(&kept),
			   config, &error);
}

static void test_congestion_values(void **state)
{
	const struct config *config = NULL;

	assert_int_equal(load("congestion_control TRUE\ncc_sw_cong_setting_control_map 0x1f\n"
			      "cc_sw_cong_setting_victim_mask 0x1Fe\n"
			      "cc_sw_cong_setting_credit_starvation_return_delay 2:5\n"
			      "cc_ca_cong_setting_control_map 0x8003\n"
			      "cc_ca_cong_setting_ccti_timer 0 150\n"
			      "cc_ca_cong_setting_ccti_timer\t15  65535\n"
			      "cc_ca_cong_setting_ccti_timer 1 7, 0 20\n"
			      "cc_cct 0:0, 1:2,3:16383,\n",
			      &config),
			 0);
	assert_string_equal(kept.text, "");

	const struct congestion_options *cc = &config->options.cc;

	assert_memory_equal(cc->sw.victim_mask.bytes + PORT_MASK_BYTES - 3, "\x00\x01\xfe", 3);
	assert_int_equal(cc->sw.credit_starvation_return_delay, 0x8005);
	assert_int_equal(cc->ca.ccti_timer.values[0], 20);
	assert_int_equal(cc->ca.ccti_timer.values[1], 7);
	assert_int_equal(cc->ca.ccti_timer.values[15], 65535);
	assert_int_equal(cc->cct.count, 3);
	assert_int_equal(cc->cct.entries[2], 0xffff);
	config_unref(config);
}

static void test_congestion_mistakes(void **state)
{
	static const char *const refused[][2] = {
		{ "cc_cct 0:0,4:1", "entry 2: expected SHIFT:MULTIPLIER" },
		{ "cc_cct 0:16384", "entry 1" },
		{ "cc_cct 0:1 0:2", "entry 1" },
		{ "cc_sw_cong_setting_victim_mask 1-4", "hexadecimal" },
		{ "cc_sw_cong_setting_threshold 16", "from 0 to 15" },
		{ "cc_ca_cong_setting_ccti_timer 150", "expected an SL" },
		{ "cc_ca_cong_setting_ccti_min 0 256", "up to 255" },
	};
	static const char *const idle[][2] = {
		{ "cc_sw_cong_setting_threshold 1", "without `congestion_control TRUE`" },
		{ "congestion_control TRUE\ncc_sw_cong_setting_threshold 1",
		  ":2: cc_sw_cong_setting_threshold: has no effect without 0x4 in cc_sw" },
		{ "congestion_control TRUE\ncc_ca_cong_setting_ccti_min 3 1",
		  "without 0x8 in cc_ca" },
	};
	const struct config *config = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		assert_int_equal(load(refused[i][0], &config), -EINVAL);
		assert_contains(error.text, refused[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(idle); i++) {
		assert_int_equal(load(idle[i][0], &config), 0);
		assert_contains(kept.text, idle[i][1]);
		config_unref(config);
	}
}

static int read_routes(const char *text, struct prefix_routes *routes)
{
	return prefix_routes_read(test_file(text), 0xfec0000000000001, keep_warnings(&kept), routes,
				  &error);
}

static void test_spellings_of_routes(void **state)
{
	static const char *const spellings[] = {
		"0xfec0000000000002 0x0002c90300000071\n* *\n",
		"\xef\xbb\xbf# routes\r\n\r\n0XFEC0000000000002\t2C90300000071 # east\r\n0 0",
		"Routes of the cluster\nPrefix;Router\nfec0000000000002;0002c90300000071;\n;;\n*;*\n",
		"\"fec0:0:0:2::/64\",\"0002:c903:0000:0071\"\n\"*\",\"*\"\n",
		"$ cat prefix-routes.conf\nfec0:0000:0000:0002 0x2c90300000071\n*  *\n",
	};
	static const struct prefix_route expected[] = { { 0xfec0000000000002, 0x0002c90300000071 },
							{ 0, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct prefix_routes routes = { 0 };

		if (read_routes(spellings[i], &routes))
			fail_msg("%s", error.text);
		assert_int_equal(routes.count, 2);
		assert_memory_equal(routes.list, expected, sizeof(expected));
		free(routes.list);
	}
}

static void test_mistakes_in_routes(void **state)
{
	static const char *const refused[][2] = {
		{ "0xfec0000000000002", ":1: expected a subnet prefix and the GUID" },
		{ "* * *", ":1: expected a subnet prefix and the GUID" },
		{ "\n0xfec000000000000g *", ":2: expected a prefix" },
		{ "0x1fec0000000000002 *", "expected a prefix" },
		{ "fec0::2 *", "expected a prefix" },
		{ "fec0::/48 *", "expected a prefix" },
		{ "0x0002c90300000071 0xfec0000000000002", "the prefix has to come first" },
		{ "* router1", "expected a port GUID" },
		{ "* 2.90E+12", "expected a port GUID" },
		{ "* *\nmore routes", ":2: " },
	};
	struct prefix_routes routes = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		assert_int_equal(read_routes(refused[i][0], &routes), -EINVAL);
		assert_contains(error.text, refused[i][1]);
	}
	assert_int_equal(read_routes("0xfec0000000000001 *\nfec0 *\n", &routes), 0);
	assert_contains(kept.text, ":1: this prefix is the subnet's own");
	assert_contains(kept.text, ":2: this prefix is read as 0x000000000000fec0");
	free(routes.list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_congestion_values),
		cmocka_unit_test(test_congestion_mistakes),
		cmocka_unit_test(test_spellings_of_routes),
		cmocka_unit_test(test_mistakes_in_routes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
