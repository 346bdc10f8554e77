#include "sm/sa/vport_table.h"

#include "base/alloc.h"

/*
 * A function's number has its slot in the lowest bits, then a count of that slot's uses, and the
 * top bit set.
 */
enum { SLOT_BITS = 19, SLOT_MASK = (1 << SLOT_BITS) - 1 };

#define TOP_BIT (UINT32_C(1) << 31)

static void free_entry(struct vport_entry *entry)
{
	free(UNCONST(uint16_t, entry->vport.keys));
	free(entry);
}

void vport_table_release(struct vport_table *table)
{
	HASH_FREE_ALL(table->by_guid, free_entry);
	free(table->by_lid);
	free(table->slots);
	free(table->spare_numbers);
}

void vport_table_set_keys(struct vport_entry *entry, const uint16_t *keys, size_t count)
{
	uint16_t *copy =
		xreallocarray(UNCONST(uint16_t, entry->vport.keys), count + 1, sizeof(*copy));

	entry->vport.keys = memcpy(copy, keys, count * sizeof(*copy));
	entry->vport.key_count = count;
}

struct vport_entry *vport_table_add(struct vport_table *table, const struct sa_vport *vport)
{
	if (!table->spare_count && table->slot_count == SLOT_MASK)
		return NULL;

	struct vport_entry *entry = xcalloc(1, sizeof(*entry));

	entry->vport = *vport;
	entry->vport.keys = NULL;
	vport_table_set_keys(entry, vport->keys, vport->key_count);
	if (table->spare_count) {
		entry->number = table->spare_numbers[--table->spare_count];
		table->slots[entry->number & SLOT_MASK] = entry;
	} else {
		entry->number = TOP_BIT | (uint32_t)table->slot_count;
		*ARRAY_PUSH(table->slots, table->slot_count, table->slot_capacity) = entry;
	}
	HASH_ADD_GUID(table->by_guid, vport.guid, entry);
	if (vport->has_own_lid && !table->by_lid)
		table->by_lid = xcalloc(LID_UNICAST_TOP + 1, sizeof(entry));
	if (vport->has_own_lid)
		table->by_lid[vport->lid] = entry;
	return entry;
}

void vport_table_remove(struct vport_table *table, struct vport_entry *entry)
{
	if (vport_table_find_lid(table, entry->vport.lid) == entry)
		table->by_lid[entry->vport.lid] = NULL;
	table->slots[entry->number & SLOT_MASK] = NULL;
	*ARRAY_PUSH(table->spare_numbers, table->spare_count, table->spare_capacity) =
		TOP_BIT | (entry->number + (1U << SLOT_BITS));
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the removal of a head */
	HASH_DEL(table->by_guid, entry);
	free_entry(entry);
}

struct vport_entry *vport_table_at(const struct vport_table *table, uint32_t number)
{
	struct vport_entry *entry =
		table && is_vport_number(number) && (number & SLOT_MASK) < table->slot_count ?
			table->slots[number & SLOT_MASK] :
			NULL;

	return entry && entry->number == number ? entry : NULL;
}

struct vport_entry *vport_table_find(const struct vport_table *table, uint64_t guid)
{
	struct vport_entry *entry = NULL;

	if (table)
		HASH_FIND_GUID(table->by_guid, &guid, entry);
	return entry;
}

struct vport_entry *vport_table_find_lid(const struct vport_table *table, unsigned int lid)
{
	return table && table->by_lid && lid <= LID_UNICAST_TOP ? table->by_lid[lid] : NULL;
}
