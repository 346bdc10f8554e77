#include "tests/support/vport_judge.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "conf/vport_bindings.h"

#define WRONG(why, lab, vport, clause, ...)                                                      \
	error_set(why, -1, "function 0x%" PRIx64 " of %s " clause, lab_port_guid(lab, vport, 0), \
		  topology_label(lab_topology(lab), lab_physical_port(lab, vport)).text,         \
		  ##__VA_ARGS__)

struct guid_use {
	uint64_t guid;
	uint32_t example, active;
	UT_hash_handle hh;
};

static bool holds(const struct lab *lab, uint32_t port, uint16_t pkey)
{
	for (unsigned int index = lab_pkey_capacity(lab, port); index--;)
		if (lab_pkey(lab, port, index) == pkey)
			return true;
	return false;
}

/* To be freed. */
static uint16_t *policy_keys(const struct subnet_case *subnet, uint32_t port, size_t *count)
{
	const struct config *config = subnet->config;
	struct partition_subject subject = { lab_port_guid(subnet->lab, port, 0), NODE_CA,
					     port == subnet->master };
	uint16_t *keys = xcalloc(2 * config->partitions->count, sizeof(*keys));

	*count = partitions_keys_of(config->partitions, &subject, config->options.allow_both_pkeys,
				    keys);
	return keys;
}

static bool is_granted(const struct subnet_case *subnet, uint32_t port, uint16_t pkey)
{
	size_t count;
	uint16_t *keys = policy_keys(subnet, port, &count);

	while (count && keys[count - 1] != pkey)
		count--;
	free(keys);
	return count;
}

bool vports_explain_pkey(const struct subnet_case *subnet, uint32_t port, uint16_t pkey)
{
	const struct lab *lab = subnet->lab;

	for (uint32_t vport = NO_INDEX; (vport = lab_next_vport_of(lab, port, vport)) != NO_INDEX;)
		if (lab_is_virtualized(lab, port) &&
		    (lab_carries_data(lab, vport) ? holds(lab, vport, pkey) :
						    is_granted(subnet, vport, pkey)))
			return true;
	return false;
}

static int judge_keys(const struct subnet_case *subnet, uint32_t vport, struct error *why)
{
	const struct lab *lab = subnet->lab;
	uint32_t facing = lab_peer(lab, lab_physical_port(lab, vport));
	unsigned int capacity = lab_pkey_capacity(lab, facing), used = 0;
	size_t count;
	uint16_t *keys = policy_keys(subnet, vport, &count);
	int result = 0;

	for (unsigned int index = 0; index < capacity; index++)
		used += (lab_pkey(lab, facing, index) & PKEY_BASE_MASK) != 0;
	for (size_t i = 0; i < count && !result; i++)
		if (!holds(lab, vport, keys[i]))
			result = WRONG(why, lab, vport, "lacks P_Key %#x", keys[i]);
		else if (used < capacity && !holds(lab, facing, keys[i]) &&
			 !holds(lab, facing, keys[i] | PKEY_FULL))
			result = WRONG(why, lab, vport, "lacks P_Key %#x at its switch", keys[i]);
	free(keys);
	for (unsigned int index = lab_pkey_capacity(lab, vport); !result && index--;) {
		uint16_t held = lab_pkey(lab, vport, index);

		if (held & PKEY_BASE_MASK && !is_granted(subnet, vport, held))
			result = WRONG(why, lab, vport, "holds P_Key %#x", held);
	}
	return result;
}

static int judge_lid(const struct lab *lab, const bool *connected, uint32_t vport, bool *taken,
		     struct error *why)
{
	const struct topology *topology = lab_topology(lab);
	uint16_t lid = lab_port_info(lab, vport)->lid;
	uint16_t followed = lab_port_info(lab, lab_physical_port(lab, vport))->lid;

	if (lab_vport_shares_lid(lab, vport))
		return 0;
	if (!lid || taken[lid])
		return WRONG(why, lab, vport, "has LID %u, which is not its alone", lid);
	taken[lid] = true;
	for (uint32_t at = 0; at < topology->switch_count; at++) {
		uint32_t node = topology->switches[at], port0 = topology->nodes[node].first_port;

		if (connected[port0] && lab_lft(lab, node, lid) != lab_lft(lab, node, followed))
			return WRONG(why, lab, vport, "has LID %u, which %s routes unlike %u", lid,
				     topology_label(topology, port0).text, followed);
	}
	return 0;
}

static int judge_host(const struct subnet_case *subnet, uint32_t port, struct error *why)
{
	const struct lab *lab = subnet->lab;
	unsigned int option = subnet->config->options.virt_enabled;
	uint32_t facing = lab_peer(lab, port);
	struct port_label label = topology_label(lab_topology(lab), port);

	if (!lab_carries_data(lab, port))
		return error_set(why, -1, "the host at %s carries no data", label.text);
	if (option && lab_is_virtualized(lab, port) != (option == VIRT_ENABLE))
		return error_set(why, -1, "%s is not as virt_enabled %u asks", label.text, option);
	for (unsigned int index = lab_pkey_capacity(lab, facing); index--;) {
		uint16_t pkey = lab_pkey(lab, facing, index);
		bool is_needed = !(pkey & PKEY_BASE_MASK) || is_granted(subnet, port, pkey);

		for (uint32_t vport = NO_INDEX;
		     !is_needed && (vport = lab_next_vport_of(lab, port, vport)) != NO_INDEX;)
			is_needed = lab_carries_data(lab, vport) && holds(lab, vport, pkey);
		if (!is_needed)
			return error_set(why, -1,
					 "the switch port of %s holds P_Key %#x for nobody",
					 label.text, pkey);
	}
	return 0;
}

static bool may_have_its_guid(const struct subnet_case *subnet, uint32_t vport)
{
	const struct topology *topology = lab_topology(subnet->lab);
	uint32_t port = lab_physical_port(subnet->lab, vport);
	uint64_t guid = lab_port_guid(subnet->lab, vport, 0);

	return guid && topology_find_end_port(topology, guid) == NO_INDEX &&
	       vport_bindings_allow(subnet->config->vport_bindings, guid,
				    topology_node_of(topology, port)->guid,
				    topology->ports[port].guid);
}

/* An Active function cannot be taken down. One that is refused loses its LID and its keys. */
static bool is_stripped(const struct subnet_case *subnet, uint32_t vport)
{
	const struct lab *lab = subnet->lab;

	for (unsigned int index = lab_pkey_capacity(lab, vport); index--;)
		if (lab_pkey(lab, vport, index) & PKEY_BASE_MASK &&
		    lab_pkey(lab, vport, index) != PKEY_DEFAULT)
			return false;
	return lab_vport_shares_lid(lab, vport) ? judge_keys(subnet, vport, NULL) :
						  !lab_port_info(lab, vport)->lid;
}

static int judge_functions(const struct subnet_case *subnet, const bool *connected, bool *taken,
			   struct guid_use **uses, struct error *why)
{
	const struct lab *lab = subnet->lab;

	LAB_FOR_EACH_VPORT(vport, lab) {
		uint64_t guid = lab_port_guid(lab, vport, 0);
		bool is_active = lab_carries_data(lab, vport) && !is_stripped(subnet, vport);
		struct guid_use *use;

		if (!connected[lab_physical_port(lab, vport)] ||
		    !lab_is_virtualized(lab, lab_physical_port(lab, vport)))
			continue;
		if (!may_have_its_guid(subnet, vport)) {
			if (is_active)
				return WRONG(why, lab, vport,
					     "is Active with a GUID that is not its");
			continue;
		}
		HASH_FIND_GUID(*uses, &guid, use);
		if (!use) {
			use = xmemdup(&(struct guid_use){ .guid = guid, .example = vport },
				      sizeof(*use));
			HASH_ADD_GUID(*uses, guid, use);
		}
		use->active += is_active;
		if (is_active && (judge_keys(subnet, vport, why) ||
				  judge_lid(lab, connected, vport, taken, why)))
			return -1;
	}
	HASH_FOR_EACH(use, *uses)
		if (use->active != 1)
			return WRONG(why, lab, use->example,
				     "has a GUID that %u Active functions have", use->active);
	return 0;
}

int judge_vports(const struct subnet_case *subnet, const bool *connected, struct error *why)
{
	const struct topology *topology = lab_topology(subnet->lab);
	bool *taken = xcalloc(UINT16_MAX + 1, sizeof(*taken));
	struct guid_use *uses = NULL;
	int result = 0;

	for (uint32_t i = 0; i < topology->end_port_count && !result; i++) {
		uint32_t port = topology->end_ports[i];
		const struct port_info *info = lab_port_info(subnet->lab, port);

		if (!connected[port])
			continue;
		memset(taken + info->lid, true, 1U << info->lmc);
		if (lab_can_virtualize(subnet->lab, port))
			result = judge_host(subnet, port, why);
	}
	if (!result)
		result = judge_functions(subnet, connected, taken, &uses, why);
	HASH_FREE_ALL(uses, free);
	free(taken);
	return result;
}
