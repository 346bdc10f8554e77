#include "sm/store/lid_store.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/json.h"

enum { MAX_LMC = 7, LEASES_SAVED_PER_SECOND = 4000 };

/* As spelt in the file. A lease that is stored without a kind is a physical port's. */
static const char *const kind_names[] = {
	[LEASE_VIRTUAL] = "virtual", [LEASE_INHERITED] = "inherited"
};

struct lease {
	uint64_t port_guid;
	UT_hash_handle hh;
	uint16_t lid;
	uint8_t lmc;
	enum lease_kind kind;
};

struct lid_store {
	struct state_file *file;
	void (*saved)(void *context);
	void *context;
	bool has_unsaved_port, is_saving_port;
	struct lease *leases;
	struct lease *holders[LID_UNICAST_TOP + 1];
};

static struct lease *find(const struct lid_store *lids, uint64_t port_guid)
{
	struct lease *lease;

	HASH_FIND_GUID(lids->leases, &port_guid, lease);
	return lease;
}

static void release(struct lid_store *lids, struct lease *lease)
{
	if (!lease)
		return;
	for (unsigned int i = 0; i < 1U << lease->lmc; i++)
		lids->holders[lease->lid + i] = NULL;
	HASH_DEL(lids->leases, lease);
	free(lease);
}

static bool is_valid(int64_t lid, int64_t lmc)
{
	return lid > 0 && lid <= LID_UNICAST_TOP && lmc >= 0 && lmc <= MAX_LMC &&
	       !(lid % (1 << lmc));
}

static void grant(struct lid_store *lids, uint64_t port_guid, uint16_t lid, uint8_t lmc,
		  enum lease_kind kind)
{
	struct lease *lease = xmalloc(sizeof(*lease));

	release(lids, find(lids, port_guid));
	*lease = (struct lease){ .port_guid = port_guid, .lid = lid, .lmc = lmc, .kind = kind };
	for (unsigned int i = 0; i < 1U << lmc; i++) {
		release(lids, lids->holders[lid + i]);
		lids->holders[lid + i] = lease;
	}
	HASH_ADD_GUID(lids->leases, port_guid, lease);
}

void lid_store_forget(struct lid_store *lids)
{
	HASH_FREE_ALL(lids->leases, free);
	memset(lids->holders, 0, sizeof(lids->holders));
}

static json_t *snapshot(void *context)
{
	struct lid_store *lids = context;
	json_t *ports = json_array();

	lids->is_saving_port |= lids->has_unsaved_port;
	lids->has_unsaved_port = false;
	HASH_FOR_EACH(lease, lids->leases)
		json_array_append_new(ports, json_pack("{so si si ss*}", "guid",
						       json_guid(lease->port_guid), "lid",
						       lease->lid, "lmc", lease->lmc, "kind",
						       kind_names[lease->kind]));
	return json_pack("{so}", "ports", ports);
}

static enum lease_kind kind_of(const json_t *entry)
{
	for (enum lease_kind kind = LEASE_VIRTUAL; kind <= LEASE_INHERITED; kind++)
		if (!strcmp(json_get_text(entry, "kind"), kind_names[kind]))
			return kind;
	return LEASE_PHYSICAL;
}

static bool restore(void *context, json_t *document)
{
	struct lid_store *lids = context;
	json_t *ports = json_object_get(document, "ports"), *entry;
	size_t i;

	json_array_foreach(ports, i, entry) {
		json_int_t lid = json_get_integer(entry, "lid"),
			   lmc = json_get_integer(entry, "lmc");
		uint64_t guid = json_get_guid(entry, "guid");

		if (!guid || !is_valid(lid, lmc)) {
			lid_store_forget(lids);
			return false;
		}
		grant(lids, guid, (uint16_t)lid, (uint8_t)lmc, kind_of(entry));
	}
	return json_is_array(ports);
}

static void on_saved(void *context)
{
	struct lid_store *lids = context;

	lids->is_saving_port &= state_file_failure(lids->file) != NULL;
	lids->saved(lids->context);
}

static bool adopt(void *context, json_t *document)
{
	lid_store_forget(context);
	return restore(context, document);
}

static const struct state_format format = {
	.name = "lids.json",
	.version = 1,
	.snapshot = snapshot,
	.restore = restore,
	.saved = on_saved,
	.copy_name = "lids.json.copy",
	.adopt = adopt,
};

int lid_store_create(struct loop *loop, struct store *store, void (*saved)(void *context),
		     void *context, struct lid_store **created, struct error *error)
{
	struct lid_store *lids = xcalloc(1, sizeof(*lids));

	lids->saved = saved;
	lids->context = context;
	lids->file = state_file_create(loop, store, &format, lids);
	int result = state_file_load_or_set_aside(lids->file, error);

	if (result)
		lid_store_destroy(lids);
	else
		*created = lids;
	return result;
}

void lid_store_destroy(struct lid_store *lids)
{
	if (!lids)
		return;
	state_file_destroy(lids->file);
	HASH_FREE_ALL(lids->leases, free);
	free(lids);
}

struct state_file *lid_store_file(const struct lid_store *lids)
{
	return lids->file;
}

uint16_t lid_store_find(const struct lid_store *lids, uint64_t port_guid)
{
	const struct lease *lease = find(lids, port_guid);

	return lease ? lease->lid : 0;
}

enum lease_kind lid_store_kind_at(const struct lid_store *lids, uint16_t lid)
{
	return lids->holders[lid] ? lids->holders[lid]->kind : LEASE_NONE;
}

bool lid_store_is_saving_ports(const struct lid_store *lids)
{
	return (lids->has_unsaved_port || lids->is_saving_port) &&
	       !state_file_is_saved(lids->file) && !state_file_failure(lids->file);
}

bool lid_store_is_taken(const struct lid_store *lids, uint16_t lid)
{
	return lids->holders[lid];
}

void lid_store_record(struct lid_store *lids, const struct topology *topology,
		      enum lid_recording how)
{
	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		const struct port *port = &topology->ports[topology->end_ports[i]];

		if (!is_valid(port->lid, port->lmc))
			continue;
		const struct lease *had = lids->holders[port->lid];

		if (had && had->port_guid == port->guid && had->lid == port->lid &&
		    had->lmc == port->lmc && had->kind == LEASE_PHYSICAL)
			continue;
		if (how == RECORD_NEW_PORTS && (had || find(lids, port->guid)))
			continue;
		grant(lids, port->guid, port->lid, port->lmc, LEASE_PHYSICAL);
		lids->has_unsaved_port = true;
		state_file_touch(lids->file, 0);
	}
}

void lid_store_record_vport(struct lid_store *lids, uint64_t guid, uint16_t lid)
{
	const struct lease *had = lids->holders[lid];

	if (had && had->port_guid == guid && had->kind == LEASE_VIRTUAL)
		return;
	grant(lids, guid, lid, 0, LEASE_VIRTUAL);
	state_file_touch(lids->file,
			 SECONDS(1 + HASH_COUNT(lids->leases) / LEASES_SAVED_PER_SECOND));
}

void lid_store_inherit(struct lid_store *lids, const struct config *config)
{
	for (size_t i = 0; i < config->inherited_lid_count; i++) {
		const struct inherited_lid *line = &config->inherited_lids[i];

		if (is_valid(line->lid, 0) && !lids->holders[line->lid] &&
		    !find(lids, line->port_guid))
			grant(lids, line->port_guid, line->lid, 0, LEASE_INHERITED);
	}
}
