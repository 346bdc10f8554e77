/*
 * The SR-IOV functions that the SA serves. They come and go between views, so they are kept outside
 * the view. Each has a number that is no port index, and that is not reused soon, since a long
 * query may outlive the function that asked.
 */
#ifndef SM_SA_VPORT_TABLE_H
#define SM_SA_VPORT_TABLE_H

#include "base/hash.h"
#include "fabric/topology.h"

struct sa_vport {
	uint64_t guid, node_guid;
	uint64_t port_guid; /* of its physical port */
	uint16_t lid, pkey_capacity;
	bool has_own_lid;
	char description[NODE_DESCRIPTION_BYTES];
	const uint16_t *keys; /* those that the policy grants it and its table holds */
	size_t key_count;
};

struct vport_entry {
	struct sa_vport vport;
	uint32_t number;
	UT_hash_handle hh;
};

/* Starts zeroed. */
struct vport_table {
	struct vport_entry *by_guid;
	struct vport_entry **by_lid; /* those with a LID of their own; NULL until there is one */
	struct vport_entry **slots;
	size_t slot_count, slot_capacity;
	uint32_t *spare_numbers; /* one for each empty slot */
	size_t spare_count, spare_capacity;
};

static inline bool is_vport_number(uint32_t number)
{
	return number != NO_INDEX && number >> 31;
}

void vport_table_release(struct vport_table *table);
/* Copies the function, and its keys. NULL if the table is full. */
struct vport_entry *vport_table_add(struct vport_table *table, const struct sa_vport *vport);
void vport_table_set_keys(struct vport_entry *entry, const uint16_t *keys, size_t count);
void vport_table_remove(struct vport_table *table, struct vport_entry *entry);

/* These give NULL if there is none. table may be NULL. */
struct vport_entry *vport_table_at(const struct vport_table *table, uint32_t number);
struct vport_entry *vport_table_find(const struct vport_table *table, uint64_t guid);
struct vport_entry *vport_table_find_lid(const struct vport_table *table, unsigned int lid);

#endif
