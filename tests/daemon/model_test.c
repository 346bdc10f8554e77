/* The model and its sessions by themselves, with attribute classes that are made up. */
#include "base/rng.h"
#include "sm/access/sessions.h"
#include "sm/model/lft_cache.h"
#include "tests/support/loop_virtual.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { FIRST_MADE_UP_ID = 0x7000 };

struct model {
	struct loop *loop;
	struct mad_port port;
	struct transactions *smps;
	struct attribute_class classes[ATTRIBUTE_COUNT];
	const struct attribute_class *class_table[ATTRIBUTE_COUNT];
	struct subnet subnet;
	struct sessions *sessions;
};

static uint32_t one_block(const struct intent *intent, const struct device_port *port)
{
	return 1;
}

static uint32_t no_modifier(struct block_ref block)
{
	return 0;
}

static enum want want_set(const struct intent *intent, struct block_ref block, const uint8_t *held,
			  struct mad_request *set)
{
	return WANT_SET;
}

static int refuse_to_send(struct mad_port *port, const uint8_t *mad, size_t length,
			  const struct mad_address *to, unsigned int timeout_ms)
{
	fail_msg("an SMP was sent");
	return 0;
}

static void ignore_round(void *round)
{
}

static void model_init(struct model *model)
{
	*model = (struct model){ .loop = loop_virtual_create(), .port.send = refuse_to_send };
	model->smps = transactions_create(
		model->loop,
		&(struct transaction_limits){ .window = 4, .per_target = 1, .timeout_ms = 100 });
	transactions_set_port(model->smps, &model->port);
	for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
		model->classes[attribute] = (struct attribute_class){
			.id = (uint16_t)(FIRST_MADE_UP_ID + attribute),
			.blocks = one_block,
			.modifier = no_modifier,
			.want = { [STAGE_SETTINGS] = want_set },
		};
		model->class_table[attribute] = &model->classes[attribute];
	}
	subnet_init(&model->subnet, model->loop, NULL, model->class_table);
	model->subnet.hooks.wants_round = ignore_round;
	model->sessions = sessions_create(
		&(struct sessions_setup){ .subnet = &model->subnet, .smps = model->smps });
}

static void model_clear(struct model *model)
{
	sessions_stop(model->sessions);
	subnet_clear(&model->subnet);
	sessions_destroy(model->sessions);
	transactions_destroy(model->smps);
	loop_virtual_destroy(model->loop);
}

static struct device *add_device(struct model *model, uint64_t guid, enum node_type type)
{
	struct device *device = subnet_add(
		&model->subnet,
		&(struct node_info){ .node_guid = guid, .type = (uint8_t)type, .port_count = 1 });

	/* This gives it a session, as its first reading would. */
	device_schedule(device, STAGE_OBSERVE, 0);
	if (!model->subnet.local)
		model->subnet.local = &device->ports[!device_is_switch(device)];
	return device;
}

static void withheld_sets_are_counted_though_every_class_writes(void **state)
{
	enum { TIMES = 3 };
	struct model model;
	size_t count;

	model_init(&model);

	struct device *device = add_device(&model, 1, NODE_CA);

	sessions_set_write_mode(model.sessions, WRITES_COUNTED);
	for (unsigned int i = 0; i < TIMES; i++) {
		device_schedule(device, STAGE_SETTINGS, ALL_ATTRIBUTES);
		loop_virtual_run_for(model.loop, SECONDS(1));
	}

	const struct withheld_sets *sets = sessions_withheld(model.sessions, &count);

	/* The last class is that of the probes, which are never Sets. */
	assert_int_equal(count, ATTRIBUTE_NEIGHBOUR);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(sets[i].attribute, FIRST_MADE_UP_ID + i);
		assert_int_equal(sets[i].count, TIMES);
	}
	model_clear(&model);
}

enum { BLOCKS = 6, KINDS_OF_BLOCK = 3 };

/* There are few kinds, so that blocks are often equal by chance. One kind has no routes. */
static void make_block(struct rng *rng, uint8_t *entries)
{
	memset(entries, NO_ROUTE, LFT_BLOCK_LIDS);
	entries[LFT_BLOCK_LIDS - 1] -= (uint8_t)rng_below(rng, KINDS_OF_BLOCK);
}

/* Their rows may be shorter than a cache, and some have no row for the last switches. */
static struct tables *make_tables(struct rng *rng)
{
	struct topology *topology = rig_fabric(rng_below(rng, 4) ? "fattree2 4" : "fattree2 2");

	topology->top_lid = (uint16_t)rng_below(rng, BLOCKS * LFT_BLOCK_LIDS);

	struct tables *tables = tables_create_unfilled(topology);

	for (size_t at = 0; at < (size_t)topology->switch_count * tables->stride;
	     at += LFT_BLOCK_LIDS)
		make_block(rng, tables->ports + at);
	topology_unref(topology);
	return tables;
}

static void a_cached_table_is_what_was_stored_whatever_tables_are_shared(void **state)
{
	enum { SWITCHES = 6 };
	struct topology *fabric = rig_fabric("fattree2 4");
	uint8_t stored[SWITCHES][BLOCKS][LFT_BLOCK_LIDS];
	struct device *switches[SWITCHES];
	struct rng rng = { 1 };
	struct model model;

	model_init(&model);
	memset(stored, NO_ROUTE, sizeof(stored));
	for (uint32_t at = 0; at < SWITCHES; at++)
		switches[at] = add_device(&model, topology_switch(fabric, at)->guid, NODE_SWITCH);
	for (unsigned int step = 0; step < 5000; step++) {
		uint32_t at = rng_below(&rng, SWITCHES), number = rng_below(&rng, BLOCKS);

		if (!rng_below(&rng, 20)) {
			struct tables *tables = model.subnet.shared_tables && rng_below(&rng, 2) ?
							tables_copy(model.subnet.shared_tables) :
							make_tables(&rng);

			lft_caches_share(&model.subnet, tables);
			tables_unref(tables);
		} else if (!rng_below(&rng, 50)) {
			lft_cache_clear(switches[at]);
			memset(stored[at], NO_ROUTE, sizeof(stored[at]));
		} else {
			make_block(&rng, stored[at][number]);
			lft_cache_store(switches[at], number, stored[at][number]);
		}
		for (at = 0; at < SWITCHES; at++)
			for (number = 0; number < BLOCKS; number++)
				assert_memory_equal(lft_cache_block(switches[at], number),
						    stored[at][number], LFT_BLOCK_LIDS);
	}
	model_clear(&model);
	topology_unref(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(withheld_sets_are_counted_though_every_class_writes),
		cmocka_unit_test(a_cached_table_is_what_was_stored_whatever_tables_are_shared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
