#include "base/alloc.h"
#include "sm/sa/state.h"
#include "sm/store/stored.h"

#define SAVE_DELAY_US SECONDS(1)
#define FIRST_RETRY_US SECONDS(1)
#define ASSIGNED_GUID_BASE ((uint64_t)UMAD_OPENIB_OUI << 40)

enum { BLOCK_GUIDS = 8, RETRY_DOUBLINGS = 6 };

struct alias {
	uint64_t guid; /* 0 for an empty slot */
	uint64_t port_guid;
	UT_hash_handle hh;
};

struct block_place {
	uint64_t port_guid, number;
};

enum block_state { BLOCK_WAITING, BLOCK_QUEUED, BLOCK_SENT, BLOCK_WRITTEN };

struct alias_block {
	struct block_place place;
	struct alias slots[BLOCK_GUIDS];
	enum block_state state;
	bool changed; /* since it was sent */
	uint32_t epoch;
	unsigned int failures;
	TAILQ_ENTRY(alias_block) link;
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
		if (block->state == BLOCK_QUEUED)
			TAILQ_REMOVE(&aliases->unwritten, block, link);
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

static void queue_block(struct aliases *aliases, struct alias_block *block)
{
	block->changed = true;
	if (block->state == BLOCK_QUEUED || block->state == BLOCK_SENT)
		return;
	block->state = BLOCK_QUEUED;
	TAILQ_INSERT_TAIL(&aliases->unwritten, block, link);
	mad_stream_wake(aliases->stream);
}

void aliases_write(struct aliases *aliases)
{
	const struct view *view = aliases->sa->view;

	HASH_FOR_EACH(block, aliases->blocks) {
		uint32_t port =
			view ? topology_find_end_port(view->topology, block->place.port_guid) :
			       NO_INDEX;

		if (port != NO_INDEX &&
		    (block->state == BLOCK_WAITING ||
		     block->epoch != view->nodes[view->topology->ports[port].node].epoch))
			queue_block(aliases, block);
	}
}

void aliases_cancel_writes(struct aliases *aliases)
{
	mad_stream_cancel(aliases->stream);
	TAILQ_INIT(&aliases->unwritten);
	HASH_FOR_EACH(block, aliases->blocks)
		block->state = BLOCK_WAITING;
}

static void retry(void *context)
{
	aliases_write(context);
}

static bool next_write(void *context, struct mad_request *request)
{
	struct aliases *aliases = context;
	const struct view *view = aliases->sa->view;
	struct alias_block *block;

	while ((block = TAILQ_FIRST(&aliases->unwritten))) {
		uint32_t port = topology_find_end_port(view->topology, block->place.port_guid);
		const struct view_node *node = &view->nodes[view->topology->ports[port].node];

		TAILQ_REMOVE(&aliases->unwritten, block, link);
		block->state = node->failing || view->config->options.read_only ? BLOCK_WAITING :
										  BLOCK_SENT;
		if (block->state == BLOCK_WAITING)
			continue;
		block->changed = false;
		block->epoch = node->epoch;
		/* By LID: after a cable was moved, a directed route ends at someone else's port. */
		smp_init_lid_routed(request->mad, UMAD_METHOD_SET, UMAD_SM_ATTR_GUID_INFO,
				    (uint32_t)block->place.number, view->ports[port].info.m_key);
		request->address.lid = view->ports[port].info.lid;
		request->target = topology_node_of(view->topology, port)->guid;
		encode_block(aliases, block->place, request->mad + SMP_DATA_AT);
		request->detail = block->place.port_guid;
		return true;
	}
	return false;
}

static void on_written(void *context, const struct mad_request *request, int result,
		       const uint8_t *mad)
{
	struct aliases *aliases = context;
	struct block_place place = { request->detail, mad_header_decode(request->mad).modifier };
	struct alias_block *block = find_block(aliases, place);

	if (!block || block->state != BLOCK_SENT)
		return;
	block->state = result ? BLOCK_WAITING : BLOCK_WRITTEN;
	block->failures = result ? block->failures + 1 : 0;
	if (block->changed)
		queue_block(aliases, block);
	else if (result)
		loop_timer_start_within(aliases->retry_timer,
					FIRST_RETRY_US
						<< MIN(block->failures - 1, RETRY_DOUBLINGS));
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
	return MAX(query->view->ports[port].info.guid_cap, 1U);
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
		return aliases_find_port(aliases, query->topology, asked) == NO_INDEX ? asked : 0;
	do
		asked = ASSIGNED_GUID_BASE | ++aliases->assigned;
	while (aliases_find_port(aliases, query->topology, asked) != NO_INDEX);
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
	queue_block(aliases, block);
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
	if (stored_read_list(document, "blocks", restore_block, context))
		return true;
	aliases_prune(context, every_port, NULL);
	return false;
}

void aliases_init(struct aliases *aliases, struct sa *sa)
{
	static const struct state_format format = {
		.name = "aliases.json", .version = 1, .snapshot = snapshot, .restore = restore
	};
	static const struct mad_stream_handlers handlers = { .next = next_write,
							     .reply = on_written };

	aliases->sa = sa;
	TAILQ_INIT(&aliases->unwritten);
	aliases->stream = mad_stream_create(sa->setup.smps, &handlers, aliases);
	aliases->retry_timer = loop_timer_create(sa->setup.loop, retry, aliases);
	aliases->file = state_file_create(sa->setup.loop, sa->setup.store, &format, aliases);
}

void aliases_release(struct aliases *aliases)
{
	state_file_destroy(aliases->file);
	loop_timer_destroy(aliases->retry_timer);
	mad_stream_destroy(aliases->stream);
	HASH_CLEAR(hh, aliases->by_guid);
	HASH_FREE_ALL(aliases->blocks, free);
}
