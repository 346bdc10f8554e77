/* The GETs. They show what is wanted and stored, whether or not the ports hold it yet. */
#include <inttypes.h>

#include "base/alloc.h"
#include "conf/settings.h"
#include "fabric/names.h"
#include "sm/control/vports.h"
#include "sm/rest/call.h"
#include "sm/store/partition_tables.h"

enum { BYTES_PER_KIB = 1024 };

/* Clients compare these as text. */
static json_t *spell_guid(uint64_t guid)
{
	return json_sprintf("%016" PRIx64, guid);
}

static json_t *spell_pkey(uint16_t pkey)
{
	return json_sprintf("0x%x", pkey);
}

static json_t *spell_membership(enum membership membership)
{
	return json_string(membership == MEMBER_LIMITED ? "limited" : "full");
}

void rest_get_version(struct rest_call *call)
{
	call->reply = json_pack("{ss}", "ufm_release_version", "ibsm-" PACKAGE_VERSION);
}

/* Hides a secret key: clients only ask whether it is 0 or OpenSM's 1, in either byte order. */
static json_t *stand_in_for(uint64_t key)
{
	if (key == __builtin_bswap64(1))
		return json_guid(1);
	return json_guid(key <= 1 ? key : UINT64_MAX);
}

void rest_get_keys(struct rest_call *call)
{
	const struct options *options = &manager_config(call->manager)->options;
	const struct fabric_keys *keys = manager_keys(call->manager);
	/* On a locked fabric, the secret does the work of an sm_key that is not set. */
	bool is_derived = keys->is_locked &&
			  !settings_find(manager_config(call->manager)->settings, "sm_key")->text;

	call->reply =
		json_pack("{so so so so sb}", "subnet_prefix", json_guid(options->subnet_prefix),
			  "m_key", stand_in_for(keys->m_key), "sm_key",
			  stand_in_for(is_derived ? UINT64_MAX : options->sm_key), "sa_key",
			  stand_in_for(keys->sa_key), "m_key_per_port", keys->per_port);
}

static const char *spell_state(unsigned int state)
{
	static const char *const states[] = { "Down", "Down", "Initialize", "Armed", "Active" };

	return states[MIN(state, ARRAY_SIZE(states) - 1)];
}

static json_t *describe_port(const struct view *view, uint32_t index)
{
	const struct node *node = topology_node_of(view->topology, index);
	const struct port *port = &view->topology->ports[index];
	unsigned int state = view_port(view, index)->info.state;
	json_t *item = json_object();

	json_put(item, "guid", spell_guid(port->guid));
	json_put(item, "name", json_sprintf("%016" PRIx64 "_%u", port->guid, port->number));
	json_put(item, "systemID", spell_guid(node->guid));
	json_put_text(item, "dname", node->description);
	json_put_text(item, "system_name", names_host_of(node->description).text);
	json_put_text(item, "physical_state", state > PORT_DOWN ? "Link Up" : "Polling");
	json_put_text(item, "logical_state", spell_state(state));
	json_put_count(item, "lid", port->lid);
	return item;
}

/* Starts a reply that is an array. NULL after a failure. */
static const struct view *start_listing(struct rest_call *call)
{
	const struct view *view = manager_view(call->manager);

	if (view)
		call->reply = json_array();
	else
		rest_fail(call, REST_UNAVAILABLE, "the fabric is not discovered yet");
	return view;
}

void rest_get_ports(struct rest_call *call)
{
	const struct view *view = start_listing(call);

	for (uint32_t i = 0; view && i < view->topology->end_port_count; i++) {
		uint32_t port = view->topology->end_ports[i];

		if (!call->request->wants_only_hosts || topology_is_host(view->topology, port))
			json_array_append_new(call->reply, describe_port(view, port));
	}
}

static json_t *describe_vport(const struct topology *topology, uint32_t port,
			      const struct vport *vport)
{
	const struct node *node = topology_node_of(topology, port);
	json_t *item = json_object();

	json_put(item, "virtual_port_guid", spell_guid(vport->info.guid));
	json_put_text(item, "virtual_port_state", spell_state(vport->listed_state));
	json_put_count(item, "virtual_port_lid", vport_lid(vport));
	json_put_text(item, "system_name", names_host_of(node->description).text);
	json_put(item, "node_guid", spell_guid(node->guid));
	json_put(item, "port_guid", spell_guid(topology->ports[port].guid));
	json_put_count(item, "port_number", topology->ports[port].number);
	return item;
}

void rest_get_vports(struct rest_call *call)
{
	const struct view *view = start_listing(call);

	for (uint32_t i = 0; view && i < view->topology->end_port_count; i++) {
		uint32_t port = view->topology->end_ports[i];
		const struct vports *vports =
			vports_of_end_port(call->manager, view->topology, port);

		FOR_EACH_FUNCTION(vport, vports)
			json_array_append_new(call->reply,
					      describe_vport(view->topology, port, vport));
	}
}

static json_t *describe_qos(const struct rest_call *call, const struct partition *partition)
{
	struct live_partition live = { .mtu = DEFAULT_GROUP_MTU,
				       .rate = DEFAULT_GROUP_RATE,
				       .sl = partition->sl };

	if (partition->group_count) {
		live.mtu = partition->groups[0].mtu;
		live.rate = partition->groups[0].rate;
	} else {
		partition_row_find(table_store_saved(manager_tables(call->manager)),
				   partition->pkey, &live);
	}
	return json_pack("{si si sf}", "mtu_limit", (int)(link_mtu_bytes(live.mtu) / BYTES_PER_KIB),
			 "service_level", partition->sl, "rate_limit",
			 link_mbps_from_rate_code(live.rate) / 1e3);
}

static json_t *describe_partition(const struct rest_call *call, const struct partition *partition)
{
	bool is_default = partition->pkey == PKEY_DEFAULT;
	json_t *item = json_object();

	json_put_text(item, "partition", is_default ? "management" : partition->name);
	json_put_flag(item, "ip_over_ib", partition->ipoib);
	if (call->request->wants_qos)
		json_put(item, "qos_conf", describe_qos(call, partition));
	if (call->request->wants_guids)
		json_put(item, "guids", json_array());
	if (call->request->wants_guids && is_default) {
		struct partition_subject unlisted = { .node_type = NODE_CA };

		json_put(item, "membership",
			 spell_membership(partitions_membership(
				 manager_config(call->manager)->partitions, partition, &unlisted)));
		json_put_flag(item, "index0", true);
	}
	return item;
}

/* The context has the partitions that were asked for, by their P_Keys. */
static void add_member(void *items, const struct live_member *member)
{
	json_t *item = ((json_t **)items)[member->pkey];

	if (item && member->pkey != PKEY_DEFAULT)
		json_array_append_new(
			json_object_get(item, "guids"),
			json_pack(
				"{so sb so}", "guid", spell_guid(member->port_guid), "index0",
				member->index0, "membership",
				spell_membership(member->is_full ? MEMBER_FULL : MEMBER_LIMITED)));
}

/* An object keyed by P_Key. only is 0 for all. */
static json_t *describe_partitions(const struct rest_call *call, uint16_t only)
{
	const struct partitions *partitions = manager_config(call->manager)->partitions;
	json_t **items = xcalloc(PKEY_BASE_MASK + 1, sizeof(json_t *)), *all = json_object();

	for (size_t i = 0; i < partitions->count; i++) {
		uint16_t pkey = partitions->list[i].pkey;

		if (only && pkey != only)
			continue;

		json_t *key = spell_pkey(pkey);

		items[pkey] = describe_partition(call, &partitions->list[i]);
		json_put(all, json_string_value(key), items[pkey]);
		json_decref(key);
	}
	if (call->request->wants_guids)
		partitions_visit_listed_ports(partitions, add_member, items);
	free(items);
	return all;
}

void rest_get_partitions(struct rest_call *call)
{
	const struct partitions *partitions = manager_config(call->manager)->partitions;

	if (call->request->wants_guids || call->request->wants_qos) {
		call->reply = describe_partitions(call, 0);
		return;
	}
	call->reply = json_array();
	for (size_t i = 0; i < partitions->count; i++)
		json_array_append_new(call->reply, spell_pkey(partitions->list[i].pkey));
}

/* An unknown P_Key gives {}: a UFM client expects that, and treats 404 as a failure. */
void rest_get_partition(struct rest_call *call)
{
	uint16_t pkey;

	if (!rest_read_pkey(call, call->path_values[0], &pkey))
		return;

	json_t *found = describe_partitions(call, pkey);

	call->reply = json_incref(json_object_iter_value(json_object_iter(found)));
	json_decref(found);
}
