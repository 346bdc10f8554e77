#include <errno.h>

#include "base/alloc.h"
#include "conf/settings.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

static struct kept_warnings kept;
static struct error error;

static int load(const char *text, const struct config **config)
{
	return config_load(&(struct config_source){ .path = test_file(text) }, keep_warnings(&kept),
			   config, &error);
}

static void test_spellings(void **state)
{
	const struct config *config = test_config(
		"LMC\t2 # two\nqos true\nsm_priority=0xf\n  sweep_interval = 5\nstate_dir \"/a #b\"\n"
		"guid 0002:c903:0000:0011\nallowed_sm_guids 0x11, 0x12\npart_enforce IN\n"
		"log_file /var/log/opensm.log\nrouting_engine (null)\n",
		NULL, NULL);
	const struct options *options = &config->options;

	assert_int_equal(options->lmc, 2);
	assert_true(options->qos);
	assert_int_equal(options->sm_priority, 15);
	assert_int_equal(options->sweep_interval, 5);
	assert_string_equal(options->state_dir, "/a #b");
	assert_int_equal(options->guid, 0x0002c90300000011);
	assert_int_equal(options->allowed_sm_guids.count, 2);
	assert_int_equal(options->part_enforce, ENFORCE_IN);
	assert_null(options->log_file);
	assert_string_equal(options->routing_engine, "auto");
	assert_int_equal(options->subnet_timeout, 18);
	config_unref(config);
}

static void test_each_kind_of_port_inherits_qos(void **state)
{
	const struct config *config = test_config(
		"qos TRUE\nqos_ca_sl2vl=0,1,2,\nqos_ca_high_limit -1\nqos_high_limit 9\n"
		"qos_vlarb_low 0:8, 1:200\nqos_swe_high_limit 0\nqos_swe_max_vls 0\n",
		NULL, NULL);
	const struct qos_options *ports = config->options.qos_ports;

	assert_int_equal(ports[QOS_CA].sl2vl, 0x0120000000000000);
	assert_int_equal(ports[QOS_ROUTER].sl2vl, 0x0123456789abcde7);
	assert_int_equal(ports[QOS_CA].high_limit, 9);
	assert_int_equal(ports[QOS_SWITCH_EXTERNAL].high_limit, 0);
	assert_int_equal(ports[QOS_SWITCH_EXTERNAL].max_vls, 15);
	assert_int_equal(ports[QOS_SWITCH_PORT0].vlarb_low.count, 2);
	assert_int_equal(ports[QOS_SWITCH_PORT0].vlarb_low.entries[1].weight, 200);
	config_unref(config);
}

static void test_refusals(void **state)
{
	static const char *const cases[][2] = {
		{ "\nlmc banana", ":2: lmc \"banana\": expected a number from 0 to 7" },
		{ "sm_priority 99", "from 0 to 15" },
		{ "sm_priority 010", "octal" },
		{ "sm_priority 1 2", "expected a number" },
		{ "sm_priorty 1", ":1: unknown option \"sm_priorty\"; did you mean sm_priority?" },
		{ "lmc", "lmc needs a value" },
		{ "qos maybe", "TRUE or FALSE" },
		{ "connect_roots maybe", "TRUE or FALSE" },
		{ "qos_sl2vl 0,16", "entry 2" },
		{ "qos_vlarb_low 0:256", "entry 1" },
		{ "m_key_per_port TRUE", "needs an m_key" },
		{ "m_key 0x12345g", "m_key \"...\": expected" },
		{ "\nroot_guid_file /no/file", ":2: root_guid_file: /no/file: No such file" },
		{ "partition_config_file /no/file", "No such file" },
		{ "qos TRUE\nqos_policy_file /no/file", "No such file" },
	};
	const struct config *config;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(load(cases[i][0], &config), -EINVAL);
		assert_contains(error.text, cases[i][1]);
	}
}

static void test_no_mistake_shows_a_key(void **state)
{
	static const char *const keys[] = { "0x5ec2e7a1b2c3d4e5", "0X5EC", "6828274801160131813",
					    "5ec2e7a1", "fadedcab" };
	/* What precedes the key, and what the message still has to say. */
	static const char *const cases[][2] = {
		{ "m_key:", ":1: unknown option \"m_key:...\"; did you mean m_key?" },
		{ "sa_key", "did you mean sa_key?" },
		{ "lmc 1\n", ":2: unknown option \"...\"" },
		{ "m_key\n", ":1: m_key needs a value" },
		{ "m_key_lease_period 60 m_key ", "m_key_lease_period" },
		{ "m_key_lease_period 60 mkey ", "\"60 mkey ...\": expected a number" },
		{ "m_key_protection_level ", "from 0 to 3" },
		{ "sm_key 1 ", "sm_key" },
	};
	const struct config *config;

	for (size_t i = 0; i < ARRAY_SIZE(cases) * ARRAY_SIZE(keys); i++) {
		const char *key = keys[i % ARRAY_SIZE(keys)];
		const char *const *mistake = cases[i / ARRAY_SIZE(keys)];
		char *text = xasprintf("%s%s\n", mistake[0], key);

		assert_int_equal(load(text, &config), -EINVAL);
		assert_contains(error.text, mistake[1]);
		assert_null(memmem(error.text, strlen(error.text), key, 4));
		free(text);
	}
	assert_int_equal(load("m_key7", &config), -EINVAL);
	assert_contains(error.text, "\"m_key...\"");
	assert_int_equal(load("log_file /var/log/smsm_key 7", &config), -EINVAL);
	assert_contains(error.text, ":1: the value of log_file runs into");
	assert_int_equal(load("qos_sl2vll 0", &config), -EINVAL);
	assert_contains(error.text, "\"qos_sl2vll\"");
	assert_int_equal(load("state_dir /sm_key2/0x0002c90300000011", &config), 0);
	config_unref(config);
}

static void test_what_has_no_effect_is_named(void **state)
{
	const struct config *config = NULL;

	assert_int_equal(load("connect_roots false\nlog_max_size 0x0\n", &config), 0);
	assert_string_equal(kept.text, "");
	config_unref(config);
	assert_int_equal(load("connect_roots TRUE\nqos_max_vls 2\nlmc 1\nlmc 2\n"
			      "routing_engine ftree,no_fallback\n",
			      &config),
			 0);
	assert_contains(kept.text, ":1: connect_roots has no effect");
	assert_contains(kept.text, ":2: qos_max_vls: has no effect without");
	assert_contains(kept.text, ":4: lmc is also set on line 3");
	assert_contains(kept.text, "no_fallback has no effect");
	assert_string_equal(config->options.routing_engine, "ftree");
	config_unref(config);
}

static void test_protection_without_a_key_is_named(void **state)
{
	static const char *const sound[] = {
		"m_key_protection_level 0\nm_key_lease_period 0\n",
		"m_key_protection_level 2\nm_key_lease_period 60\nm_key 5\n",
	};
	const struct config *config = NULL;

	assert_int_equal(load("m_key_protection_level 2\nm_key_lease_period 60\n", &config), 0);
	assert_contains(kept.text, ":1: m_key_protection_level: has no effect without an m_key");
	assert_contains(kept.text, ":2: m_key_lease_period: has no effect without an m_key");
	config_unref(config);
	for (size_t i = 0; i < ARRAY_SIZE(sound); i++) {
		assert_int_equal(load(sound[i], &config), 0);
		assert_string_equal(kept.text, "");
		config_unref(config);
	}
}

static void test_overrides_and_guid_files(void **state)
{
	const struct config_override overrides[] = {
		{ "lmc", "3" },
		{ "root_guid_file", test_file("0x20 spine1\n# none\n0002c90200000010 # bare\n") },
		{ "guid2lid_file", test_file("0x0002c90300000011 0x0004 0x0007\n\n") },
	};
	struct config_source source = { test_file("lmc 1"), overrides, ARRAY_SIZE(overrides) };
	const struct config *config = NULL;

	assert_int_equal(config_load(&source, NULL, &config, &error), 0);
	assert_int_equal(config->options.lmc, 3);
	assert_int_equal(config->roots.count, 2);
	assert_int_equal(config->roots.guids[1], 0x0002c90200000010);
	assert_int_equal(config->inherited_lid_count, 1);
	assert_int_equal(config->inherited_lids[0].lid, 4);
	config_unref(config);
}

static int append_line(void *file, struct line *line)
{
	return fprintf(file, "%s\n", line->text);
}

/* An entry is ".It Ic NAME Ar VALUE Pq Li DEFAULT"; the manual lists the inert by name only. */
static void test_the_manual_has_every_option_and_default(void **state)
{
	char *path = xasprintf("%s/man/ibsmd.conf.5", getenv("IBSM_SOURCE")), *page;
	size_t size;
	FILE *file = open_memstream(&page, &size);

	assert_int_equal(lines_read(path, MEBIBYTES(1), append_line, file, NULL), 0);
	fclose(file);
	for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count;
	     spec++) {
		char *start =
			xasprintf("\n.It Ic %s ", spec->inherits ? spec->inherits : spec->name);
		const char *entry = strstr(page, start);
		char *heading =
			strndup(entry ? entry + 1 : "", entry ? strcspn(entry + 1, "\n") : 0);
		const char *stated = strstr(heading, " Pq Li ");

		if (!entry || inert_option_find(spec->name))
			fail_msg("%s is not in the manual, or is also inert", spec->name);
		if (spec->default_text && strlen(spec->default_text) > 30)
			assert_contains(page, spec->default_text);
		else if (!spec->inherits)
			assert_string_equal(stated ? stated + strlen(" Pq Li ") : "",
					    spec->default_text ? spec->default_text : "");
		free(heading);
		free(start);
	}
	for (size_t i = 0; i < inert_option_count; i++)
		assert_contains(page, inert_options[i].name);
	free(page);
	free(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spellings),
		cmocka_unit_test(test_each_kind_of_port_inherits_qos),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_no_mistake_shows_a_key),
		cmocka_unit_test(test_what_has_no_effect_is_named),
		cmocka_unit_test(test_protection_without_a_key_is_named),
		cmocka_unit_test(test_overrides_and_guid_files),
		cmocka_unit_test(test_the_manual_has_every_option_and_default),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
