#include "base/alloc.h"
#include "sm/sa/state.h"
#include "sm/store/stored.h"

#define SAVE_DELAY_US SECONDS(1)
#define ASSIGNED_GUID_BASE ((uint64_t)UMAD_OPENIB_OUI << 40)

enum { BLOCK_GUIDS = 8 };

struct alias {
	uint64_t guid; /* 0 for an empty slot */
	uint64_t port_guid;
	UT_hash_handle hh;
};

struct block_place {
	uint64_t port_guid, number;
};

struct alias_block {
	struct block_place place;
	struct alias slots[BLOCK_GUIDS];
	UT_hash_handle hh;
};

static struct alias_block *find_block(const struct aliases *aliases, struct block_place place)
{
	struct alias_block *block;

	HASH_FIND(hh, aliases->blocks, &place, sizeof(place), block);
	return block;
}

static struct alias_block *get_block(struct aliases *aliases, struct block_place place)
{
	struct alias_block *block = find_block(aliases, place);

	if (!block) {
		block = xcalloc(1, sizeof(*block));
		block->place = place;
		HASH_ADD(hh, aliases->blocks, place, sizeof(place), block);
	}
	return block;
}

static struct alias *find_alias(const struct aliases *aliases, uint64_t guid)
{
	struct alias *alias;

	HASH_FIND_GUID(aliases->by_guid, &guid, alias);
	return alias;
}

static void fill_slot(struct aliases *aliases, struct alias_block *block, unsigned int slot,
		      uint64_t guid)
{
	struct alias *alias = &block->slots[slot];

	if (alias->guid)
		HASH_DEL(aliases->by_guid, alias);
	*alias = (struct alias){ .guid = guid, .port_guid = block->place.port_guid };
	if (guid)
		HASH_ADD_GUID(aliases->by_guid, guid, alias);
}

uint32_t aliases_find_port(const struct aliases *aliases, const struct topology *topology,
			   uint64_t guid)
{
	uint32_t port = topology_find_end_port(topology, guid);
	const struct alias *alias = port == NO_INDEX ? find_alias(aliases, guid) : NULL;

	return alias ? topology_find_end_port(topology, alias->port_guid) : port;
}

bool sa_has_alias(const struct sa *sa, uint64_t guid)
{
	return find_alias(&sa->aliases, guid);
}

size_t aliases_count(const struct aliases *aliases)
{
	return HASH_COUNT(aliases->by_guid);
}

void aliases_prune(struct aliases *aliases, bool (*is_gone)(void *context, uint64_t port_guid),
		   void *context)
{
	struct alias_block *block, *next;

	HASH_ITER(hh, aliases->blocks, block, next) {
		if (!is_gone(context, block->place.port_guid))
			continue;
		for (unsigned int slot = 0; slot < BLOCK_GUIDS; slot++)
			fill_slot(aliases, block, slot, 0);
		HASH_DEL(aliases->blocks, block);
		free(block);
		state_file_touch(aliases->file, SAVE_DELAY_US);
	}
}

/* The very first GUID is the port's own. */
static void encode_block(const struct aliases *aliases, struct block_place place, uint8_t *data)
{
	const struct alias_block *block = find_block(aliases, place);

	for (size_t slot = 0; slot < BLOCK_GUIDS; slot++)
		wire_put64(data + 8 * slot, block ? block->slots[slot].guid : 0);
	if (!place.number)
		wire_put64(data, place.port_guid);
}

uint32_t sa_alias_block_count(const struct sa *sa, uint64_t port_guid, unsigned int guid_cap)
{
	uint32_t count =
		sa->view && sa->aliases.blocks ? (guid_cap + BLOCK_GUIDS - 1) / BLOCK_GUIDS : 0;

	while (count && !find_block(&sa->aliases, (struct block_place){ port_guid, count - 1 }))
		count--;
	return count;
}

bool sa_alias_block(const struct sa *sa, uint64_t port_guid, uint32_t number, uint8_t *data)
{
	struct block_place place = { port_guid, number };

	encode_block(&sa->aliases, place, data);
	return find_block(&sa->aliases, place);
}

static void write_block(const struct aliases *aliases, const struct alias_block *block)
{
	const struct topology *topology = aliases->sa->view->topology;
	uint32_t port = topology_find_end_port(topology, block->place.port_guid);
	struct device *device = port == NO_INDEX ?
					NULL :
					subnet_find(aliases->sa->setup.subnet,
						    topology_node_of(topology, port)->guid);

	if (device)
		device_schedule(device, STAGE_SETTINGS, ATTRIBUTE_BIT(ATTRIBUTE_GUID_INFO));
}

void aliases_write(const struct aliases *aliases)
{
	HASH_FOR_EACH(block, aliases->blocks)
		write_block(aliases, block);
}

static struct sa_record record_of(const struct query *query, uint32_t port, unsigned int number)
{
	struct sa_record record = query_record_of(query, port);

	sa_put(&record, GUID_RECORD_BLOCK, number);
	encode_block(&query->sa->aliases,
		     (struct block_place){ query->topology->ports[port].guid, number },
		     sa_place(&record, GUID_RECORD_GUIDS));
	return record;
}

static unsigned int guid_capacity(const struct query *query, uint32_t port)
{
	return MAX(view_port(query->view, port)->info.guid_cap, 1U);
}

static void list_blocks(struct query *query, uint32_t port)
{
	for (unsigned int number = 0; number * BLOCK_GUIDS < guid_capacity(query, port); number++) {
		struct sa_record record = record_of(query, port, number);

		query_offer(query, &record);
	}
}

enum sa_status aliases_get(struct query *query)
{
	return query_list_ports(query, list_blocks);
}

/* The GUID that a slot gets: 0 asks for a new one, and one that is taken is refused with 0. */
static uint64_t grant(const struct query *query, uint64_t held, uint64_t asked)
{
	struct aliases *aliases = &query->sa->aliases;

	if (held && (!asked || asked == held))
		return held;
	if (asked)
		return sa_find_guid(query->sa, asked) == NO_INDEX ? asked : 0;
	do
		asked = ASSIGNED_GUID_BASE | ++aliases->assigned;
	while (sa_find_guid(query->sa, asked) != NO_INDEX);
	return asked;
}

static void end_memberships(struct groups *groups, uint64_t guid)
{
	struct group *group, *next;

	HASH_ITER(hh, groups->by_mgid, group, next) {
		groups_set_member(groups, group, &(struct member){ .guid = guid });
		groups_delete_if_unused(groups, group);
	}
}

static enum sa_status check_change(const struct query *query, uint32_t port)
{
	uint64_t first = sa_get(&query->asked, GUID_RECORD_BLOCK) * BLOCK_GUIDS;

	if (!query_has_all(query, SA_BIT(GUID_RECORD_LID) | SA_BIT(GUID_RECORD_BLOCK)))
		return SA_TOO_FEW_COMPONENTS;
	if (port == NO_INDEX || !query_sees(query, port))
		return SA_NO_RECORDS;
	if (port != query->requester && !query->trusted)
		return SA_DENIED;
	if (first >= guid_capacity(query, port) || (!first && query_has(query, GUID_RECORD_GUIDS)))
		return SA_INVALID;
	return SA_OK;
}

static enum sa_status change_block(struct query *query, bool deleting)
{
	struct aliases *aliases = &query->sa->aliases;
	uint32_t port = query_resolve_lid(query, GUID_RECORD_LID);
	unsigned int number = (unsigned int)sa_get(&query->asked, GUID_RECORD_BLOCK);
	enum sa_status status = check_change(query, port);

	if (status)
		return status;

	struct alias_block *block = get_block(
		aliases, (struct block_place){ query->topology->ports[port].guid, number });
	struct sa_record record = record_of(query, port, number);

	for (unsigned int slot = 0; slot < BLOCK_GUIDS; slot++) {
		unsigned int field = GUID_RECORD_GUIDS + slot;
		uint64_t held = block->slots[slot].guid;

		if (!query_has(query, field) ||
		    number * BLOCK_GUIDS + slot >= guid_capacity(query, port))
			continue;
		uint64_t guid = deleting ? 0 : grant(query, held, sa_get(&query->asked, field));

		sa_put(&record, field, guid);
		if (guid == held || (!guid && !deleting))
			continue;
		if (held)
			end_memberships(&query->sa->groups, held);
		fill_slot(aliases, block, slot, guid);
	}
	write_block(aliases, block);
	state_file_touch(aliases->file, SAVE_DELAY_US);
	query_add(query, &record);
	return SA_OK;
}

enum sa_status aliases_set(struct query *query)
{
	return change_block(query, false);
}

enum sa_status aliases_delete(struct query *query)
{
	return change_block(query, true);
}

static json_t *snapshot(void *context)
{
	const struct aliases *aliases = context;
	json_t *list = json_array();

	HASH_FOR_EACH(block, aliases->blocks) {
		uint64_t guids[BLOCK_GUIDS];

		for (size_t slot = 0; slot < BLOCK_GUIDS; slot++)
			guids[slot] = block->slots[slot].guid;
		json_array_append_new(list,
				      json_pack("{so so so}", "port",
						stored_numbers(&block->place.port_guid, 1), "block",
						stored_numbers(&block->place.number, 1), "guids",
						stored_numbers(guids, BLOCK_GUIDS)));
	}
	return json_pack("{so}", "blocks", list);
}

static bool restore_block(void *context, json_t *stored)
{
	struct block_place place;
	uint64_t guids[BLOCK_GUIDS];

	if (!stored_read_numbers(json_object_get(stored, "port"), &place.port_guid, 1) ||
	    !stored_read_numbers(json_object_get(stored, "block"), &place.number, 1) ||
	    !stored_read_numbers(json_object_get(stored, "guids"), guids, BLOCK_GUIDS) ||
	    place.number > UINT8_MAX)
		return false;
	for (unsigned int slot = 0; slot < BLOCK_GUIDS; slot++) {
		if (find_alias(context, guids[slot]))
			return false;
		fill_slot(context, get_block(context, place), slot, guids[slot]);
	}
	return true;
}

static bool restore(void *context, json_t *document)
{
	return stored_read_list(document, "blocks", restore_block, context);
}

static void forget(void *context)
{
	aliases_prune(context, every_port, NULL);
}

void aliases_init(struct aliases *aliases, struct sa *sa)
{
	static const struct state_format format = {
		.name = "aliases.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
		.forget = forget,
	};

	aliases->sa = sa;
	aliases->file = state_file_create(sa->setup.loop, sa->setup.store, &format, aliases);
}

void aliases_release(struct aliases *aliases)
{
	state_file_destroy(aliases->file);
	HASH_CLEAR(hh, aliases->by_guid);
	HASH_FREE_ALL(aliases->blocks, free);
}
