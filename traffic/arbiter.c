#include "traffic/arbiter.h"

#include "base/alloc.h"

enum { WEIGHT_UNIT_BYTES = 64, HIGH_LIMIT_UNIT_BYTES = 4096, HIGH_UNLIMITED = 255 };

struct round_robin {
	uint16_t vls; /* a bit for each that has a weight */
	uint8_t count, current;
	int32_t weight_left; /* a packet may start while any is left, so weights round up */
	struct lab_vlarb_entry entries[LAB_VLARB_ENTRIES];
};

struct arbiter {
	struct round_robin *chosen;
	uint64_t high_bytes; /* sent since low priority last had its turn */
	uint64_t high_limit_bytes;
	struct round_robin low, high;
};

static void load_table(struct round_robin *table, const struct lab_vlarb_entry *entries)
{
	for (unsigned int i = 0; i < LAB_VLARB_ENTRIES; i++) {
		if (entries[i].weight && entries[i].vl < VL_DROP) {
			table->entries[table->count++] = entries[i];
			table->vls |= (uint16_t)(1U << entries[i].vl);
		}
	}
	table->weight_left = table->entries[0].weight;
}

struct arbiter *arbiter_create(const struct lab_vlarb *tables, unsigned int high_limit)
{
	struct arbiter *arbiter = xcalloc(1, sizeof(*arbiter));

	load_table(&arbiter->high, tables->high);
	load_table(&arbiter->low, tables->low);
	if (!arbiter->high.count && !arbiter->low.count) {
		struct lab_vlarb_entry equal[LAB_VLARB_ENTRIES] = { 0 };

		for (unsigned int vl = 0; vl < VL_DROP; vl++)
			equal[vl] = (struct lab_vlarb_entry){ (uint8_t)vl, 1 };
		load_table(&arbiter->low, equal);
	}
	arbiter->high_limit_bytes =
		high_limit == HIGH_UNLIMITED ? UINT64_MAX : high_limit * HIGH_LIMIT_UNIT_BYTES;
	return arbiter;
}

void arbiter_destroy(struct arbiter *arbiter)
{
	free(arbiter);
}

int arbiter_choose(struct arbiter *arbiter, unsigned int ready_vls)
{
	bool high_is_ready = arbiter->high.vls & ready_vls;
	bool low_is_ready = arbiter->low.vls & ready_vls;

	/* Past the limit, low priority gets the chance to send one packet. */
	if (arbiter->high_bytes > arbiter->high_limit_bytes) {
		arbiter->high_bytes = 0;
		high_is_ready &= !low_is_ready;
	}
	if (!high_is_ready && !low_is_ready)
		return -1;
	struct round_robin *table = high_is_ready ? &arbiter->high : &arbiter->low;

	while (table->weight_left <= 0 || !(ready_vls >> table->entries[table->current].vl & 1)) {
		if (++table->current == table->count)
			table->current = 0;
		table->weight_left = table->entries[table->current].weight;
	}
	arbiter->chosen = table;
	return table->entries[table->current].vl;
}

void arbiter_charge(struct arbiter *arbiter, uint32_t wire_bytes)
{
	arbiter->chosen->weight_left -= (int32_t)howmany(wire_bytes, WEIGHT_UNIT_BYTES);
	if (arbiter->chosen == &arbiter->high)
		arbiter->high_bytes += wire_bytes;
}
