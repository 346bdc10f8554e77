#include "sm/policy/pkey_policy.h"

#include "base/alloc.h"
#include "sm/model/vports.h"
#include "sm/policy/pkey_set.h"

struct inherited_keys {
	uint64_t port_guid;
	UT_hash_handle hh;
	size_t count;
	uint16_t keys[];
};

struct pkey_policy {
	const struct subnet *subnet;
	const struct config *config;
	uint64_t digest;	 /* of the policy; 0 until it is needed */
	uint64_t applied_digest; /* of the last one that reached every port */
	bool held;
	struct inherited_keys *inherited;

	/* Scratch space. The last two are empty between calls. */
	uint16_t *keys, *table, *next_slots;
	size_t key_capacity;
	size_t wanted_count; /* of the keys that the table was last made of */
	struct pkey_set set;
	uint16_t first_slots[PKEY_BASE_MASK + 1];
};

struct pkey_policy *pkey_policy_create(const struct subnet *subnet)
{
	struct pkey_policy *policy = xcalloc(1, sizeof(*policy));

	policy->subnet = subnet;
	return policy;
}

void pkey_policy_destroy(struct pkey_policy *policy)
{
	HASH_FREE_ALL(policy->inherited, free);
	free(policy->keys);
	free(policy->table);
	free(policy->next_slots);
	free(policy);
}

void pkey_policy_release(struct pkey_policy *policy)
{
	HASH_FREE_ALL(policy->inherited, free);
	policy->held = false;
}

void pkey_policy_use(struct pkey_policy *policy, const struct config *config)
{
	policy->config = config;
	policy->digest = 0;
}

/* The first slot whose key equals key in the bits of mask; count if there is none. */
static size_t find(const uint16_t *keys, size_t count, unsigned int key, unsigned int mask)
{
	size_t slot = 0;

	while (slot < count && (keys[slot] ^ key) & mask)
		slot++;
	return slot;
}

/* As much of key as keys grant: the key itself, its limited form, or 0. */
static uint16_t within(const uint16_t *keys, size_t count, uint16_t key)
{
	if (find(keys, count, key | PKEY_FULL, UINT16_MAX) < count)
		return key;
	return find(keys, count, key, PKEY_BASE_MASK) < count ? key & PKEY_BASE_MASK : 0;
}

/* A P_Key table of a port or of a virtual function, and whom it is for. */
struct key_holder {
	struct partition_subject subject;
	const uint16_t *present;
	size_t capacity;
	bool is_switch_port;
};

static struct key_holder holder_of(const struct pkey_policy *policy, const struct device_port *port)
{
	const struct device_port *end = port_is_external(port) ? port->peer : port;

	return (struct key_holder){ { end->guid, end->device->info.type,
				      end == policy->subnet->local },
				    port->pkeys,
				    port_pkey_capacity(port),
				    port_is_external(port) };
}

static struct key_holder function_holder(const struct vport *vport)
{
	return (struct key_holder){ { vport->info.guid, NODE_CA, false },
				    vport->pkeys,
				    vport_pkey_capacity(vport),
				    false };
}

static void make_room_for_keys(struct pkey_policy *policy, size_t count)
{
	if (count > policy->key_capacity)
		policy->keys = xreallocarray(policy->keys, count, sizeof(*policy->keys));
	policy->key_capacity = MAX(policy->key_capacity, count);
}

static size_t configured_keys(struct pkey_policy *policy, struct key_holder holder)
{
	make_room_for_keys(policy, 2 * policy->config->partitions->count);
	return partitions_keys_of(policy->config->partitions, &holder.subject,
				  policy->config->options.allow_both_pkeys, policy->keys);
}

/* A held manager without a partition file leaves a port the keys that it had, the default first. */
static size_t keep_inherited(struct pkey_policy *policy, const struct inherited_keys *had)
{
	make_room_for_keys(policy, had->count + 2);

	uint16_t *keys = policy->keys;
	size_t count = 1;

	keys[0] = MAX(within(had->keys, had->count, PKEY_FULL | PKEY_DEFAULT), PKEY_DEFAULT);
	for (size_t i = 0; i < had->count; i++)
		if (had->keys[i] & PKEY_BASE_MASK &&
		    find(keys, count, had->keys[i], UINT16_MAX) == count)
			keys[count++] = had->keys[i];
	return count;
}

static size_t wanted_keys(struct pkey_policy *policy, struct key_holder holder)
{
	size_t count = configured_keys(policy, holder), kept = 0;
	struct inherited_keys *had;

	if (!policy->held || holder.subject.is_self)
		return count;
	HASH_FIND_GUID(policy->inherited, &holder.subject.port_guid, had);
	if (had && !policy->config->partitions->from_file)
		return keep_inherited(policy, had);
	if (had)
		pkey_set_add(&policy->set, had->keys, had->count);
	for (size_t i = 0; i < count; i++) {
		uint16_t key = pkey_set_limit(&policy->set, policy->keys[i]);

		if (!key && (policy->keys[i] & PKEY_BASE_MASK) == PKEY_DEFAULT)
			key = PKEY_DEFAULT;
		if (key && find(policy->keys, kept, key, UINT16_MAX) == kept)
			policy->keys[kept++] = key;
	}
	if (had)
		pkey_set_remove(&policy->set, had->keys, had->count);
	return kept;
}

static bool has_key(const uint16_t *keys, size_t count, uint16_t key)
{
	return within(keys, count, key) == key;
}

/* Appends those that are new, while there is room. With only_present, those that the table has. */
static size_t join_keys(uint16_t *joined, size_t count, const uint16_t *keys, size_t key_count,
			struct key_holder table, bool only_present)
{
	for (size_t i = 0; i < key_count && count < table.capacity; i++)
		if (keys[i] & PKEY_BASE_MASK && !has_key(joined, count, keys[i]) &&
		    (!only_present || has_key(table.present, table.capacity, keys[i])))
			joined[count++] = keys[i];
	return count;
}

/*
 * Adds the keys of a host's virtual functions to the scratch keys, which are the host's own. If the
 * switch port has no room for all, those that it holds already stay, since they may be in use.
 */
static size_t add_keys_of_functions(struct pkey_policy *policy, struct key_holder table,
				    const struct vports *vports, size_t count)
{
	if (!vports_next(vports, 1) || count >= table.capacity)
		return count;

	uint16_t *joined = memcpy(xcalloc(table.capacity, sizeof(*joined)), policy->keys,
				  count * sizeof(*joined));

	if (vports_have_unknown_functions(vports))
		count = join_keys(joined, count, table.present, table.capacity, table, true);
	for (int only_present = 1; only_present >= 0; only_present--)
		FOR_EACH_FUNCTION(vport, vports) {
			size_t key_count = vport->verdict == VPORT_ACCEPTED ?
						   wanted_keys(policy, function_holder(vport)) :
						   0;

			count = join_keys(joined, count, policy->keys, key_count, table,
					  only_present);
		}
	make_room_for_keys(policy, count);
	memcpy(policy->keys, joined, count * sizeof(*joined));
	free(joined);
	return count;
}

static bool function_is_evidence(const struct vport *vport)
{
	return vport_is_running(vport) && vport->verdict <= VPORT_ACCEPTED &&
	       vport_is_proven(vport) && vport_pkeys_are_known(vport);
}

/* Whether a port's table shows the last master's policy. The local port may have SELF's keys. */
static bool is_evidence(const struct pkey_policy *policy, const struct device_port *port)
{
	return port->number && !port_is_external(port) && port != policy->subnet->local &&
	       port->info.state == PORT_ACTIVE && port->peer && port_pkeys_are_known(port);
}

static bool concerns(uint16_t key, uint16_t pkey)
{
	return key & PKEY_BASE_MASK && (!pkey || (key & PKEY_BASE_MASK) == pkey);
}

/*
 * A key in keys that others do not cover, or 0. With a pkey other than 0, only of that partition.
 */
static uint16_t first_beyond(struct pkey_policy *policy, const uint16_t *keys, size_t count,
			     const uint16_t *others, size_t other_count, uint16_t pkey)
{
	size_t i = 0;

	pkey_set_add(&policy->set, others, other_count);
	while (i < count &&
	       (!concerns(keys[i], pkey) || pkey_set_limit(&policy->set, keys[i]) == keys[i]))
		i++;
	pkey_set_remove(&policy->set, others, other_count);
	return i < count ? keys[i] : 0;
}

static void inherit(struct pkey_policy *policy, struct key_holder holder)
{
	size_t count = holder.capacity;
	struct inherited_keys *had = xmalloc(sizeof(*had) + count * sizeof(uint16_t));

	had->port_guid = holder.subject.port_guid;
	had->count = count;
	memcpy(had->keys, holder.present, count * sizeof(uint16_t));
	HASH_ADD_GUID(policy->inherited, port_guid, had);
}

/* A switch's own table is no reason for a hold, but a hold must not take its keys either. */
static bool is_port_of_live_switch(const struct device_port *port)
{
	return !port->number && device_is_live(port->device) && port_pkeys_are_known(port);
}

void pkey_policy_hold(struct pkey_policy *policy)
{
	HASH_FREE_ALL(policy->inherited, free);
	policy->held = true;
	HASH_FOR_EACH(device, policy->subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device) {
			if (is_evidence(policy, port) || is_port_of_live_switch(port))
				inherit(policy, holder_of(policy, port));
			FOR_EACH_FUNCTION(vport, port->vports)
				if (function_is_evidence(vport))
					inherit(policy, function_holder(vport));
		}
}

/*
 * Gives each scratch key the slot that holds it now, or else one that holds its full or limited
 * counterpart, and zeroes it in the list. first_slots and next_slots chain the slots of each
 * partition, as slot numbers plus 1.
 */
static void keep_slots(struct pkey_policy *policy, const uint16_t *present, size_t capacity,
		       size_t count)
{
	static const unsigned int masks[] = { UINT16_MAX, PKEY_BASE_MASK };
	uint16_t *keys = policy->keys, *table = policy->table;
	size_t unplaced = 0; /* keys that are there only in their other form */

	for (size_t slot = capacity; slot--;) {
		uint16_t *first = &policy->first_slots[present[slot] & PKEY_BASE_MASK];

		policy->next_slots[slot] = *first;
		*first = (uint16_t)(slot + 1);
	}
	policy->first_slots[0] = 0;
	for (size_t pass = 0; pass < ARRAY_SIZE(masks) && (!pass || unplaced); pass++)
		for (size_t i = 0; i < count; i++) {
			size_t link = policy->first_slots[keys[i] & PKEY_BASE_MASK];

			if (!link)
				continue;
			while (link &&
			       (table[link - 1] || (present[link - 1] ^ keys[i]) & masks[pass]))
				link = policy->next_slots[link - 1];
			unplaced += !link;
			if (link) {
				table[link - 1] = keys[i];
				keys[i] = 0;
			}
		}
	for (size_t slot = 0; slot < capacity; slot++)
		policy->first_slots[present[slot] & PKEY_BASE_MASK] = 0;
}

/* Slots that were empty before come first: a queue pair may still hold the index of a freed one. */
static void fill_free_slots(struct pkey_policy *policy, const uint16_t *present, size_t capacity,
			    size_t count)
{
	uint16_t *keys = policy->keys, *table = policy->table;
	size_t next = 0;

	for (int takes_freed = 0; takes_freed <= 1; takes_freed++)
		for (size_t slot = 0; slot < capacity; slot++) {
			if (table[slot] || (!takes_freed && present[slot] & PKEY_BASE_MASK))
				continue;
			while (next < count && !keys[next])
				next++;
			if (next == count)
				return;
			table[slot] = keys[next++];
		}
	/* If not all fit, the default key must: the SA cannot be reached without it. */
	if (find(table, capacity, PKEY_DEFAULT, PKEY_BASE_MASK) == capacity) {
		next += find(keys + next, count - next, PKEY_DEFAULT, PKEY_BASE_MASK);
		if (next < count)
			table[capacity - 1] = keys[next];
	}
}

/*
 * Which of the wanted keys belongs in slot 0, where a host's parent IPoIB interface takes its
 * partition from. That is the first one, unless the slot has a key that is as good: another form of
 * the default key or, while the policy is held, any key that the port is to keep.
 */
static size_t key_for_index0(const struct pkey_policy *policy, size_t count, uint16_t present)
{
	if ((policy->keys[0] & PKEY_BASE_MASK) != PKEY_DEFAULT)
		return 0;

	size_t kept = find(policy->keys, count, present, UINT16_MAX);

	if (kept == count && policy->held)
		kept = find(policy->keys, count, present, PKEY_BASE_MASK);
	return kept < count && (policy->held || (present & PKEY_BASE_MASK) == PKEY_DEFAULT) ? kept :
											      0;
}

/* Makes a table of the first count scratch keys, and uses them up. */
static const uint16_t *place_keys(struct pkey_policy *policy, struct key_holder holder,
				  size_t count)
{
	size_t capacity = holder.capacity;
	uint16_t *keys = policy->keys;
	uint16_t *table = policy->table = xreallocarray(policy->table, capacity, sizeof(*table));

	policy->next_slots = xreallocarray(policy->next_slots, capacity, sizeof(uint16_t));
	policy->wanted_count = count;
	memset(table, 0, capacity * sizeof(*table));
	if (!holder.is_switch_port) {
		size_t first = key_for_index0(policy, count, holder.present[0]);

		table[0] = keys[first];
		keys[first] = 0;
	}
	keep_slots(policy, holder.present, capacity, count);
	fill_free_slots(policy, holder.present, capacity, count);
	return table;
}

const uint16_t *pkey_policy_table(struct pkey_policy *policy, const struct device_port *port)
{
	struct key_holder holder = holder_of(policy, port);
	size_t count = wanted_keys(policy, holder);

	if (holder.is_switch_port)
		count = add_keys_of_functions(policy, holder, port->peer->vports, count);
	return place_keys(policy, holder, count);
}

const uint16_t *pkey_policy_vport_table(struct pkey_policy *policy, const struct vport *vport)
{
	size_t count = wanted_keys(policy, function_holder(vport));

	if (vport->verdict != VPORT_ACCEPTED) {
		policy->keys[0] = PKEY_DEFAULT;
		count = 1;
	}
	return place_keys(policy, function_holder(vport), count);
}

const uint16_t *pkey_policy_vport_keys_held(struct pkey_policy *policy, const struct vport *vport,
					    size_t *held_count)
{
	struct key_holder holder = function_holder(vport);
	size_t count = wanted_keys(policy, holder);

	*held_count = 0;
	pkey_set_add(&policy->set, holder.present, holder.capacity);
	for (size_t i = 0; i < count; i++)
		if (pkey_set_limit(&policy->set, policy->keys[i]))
			policy->keys[(*held_count)++] =
				pkey_set_limit(&policy->set, policy->keys[i]);
	pkey_set_remove(&policy->set, holder.present, holder.capacity);
	return policy->keys;
}

/*
 * Whether a virtual function lacks a key of the partition, in its own table or in its switch
 * port's.
 */
static bool function_lacks_key(struct pkey_policy *policy, const struct vport *vport, size_t count,
			       uint16_t pkey)
{
	const struct device_port *facing = vport->all->port->peer;

	return first_beyond(policy, policy->keys, count, vport->pkeys, vport_pkey_capacity(vport),
			    pkey) ||
	       (facing && port_is_external(facing) && facing->pkeys &&
		first_beyond(policy, policy->keys, count, facing->pkeys, port_pkey_capacity(facing),
			     pkey));
}

bool pkey_policy_vport_fits(struct pkey_policy *policy, const struct vport *vport)
{
	return !vport->pkeys_in_place ||
	       !function_lacks_key(policy, vport, wanted_keys(policy, function_holder(vport)), 0);
}

static bool holds_only_full_default(struct pkey_policy *policy, struct key_holder holder)
{
	static const uint16_t open = PKEY_FULL | PKEY_DEFAULT;
	size_t capacity = holder.capacity;

	return within(holder.present, capacity, open) == open &&
	       !first_beyond(policy, holder.present, capacity, &open, 1, 0);
}

struct comparison {
	struct pkey_difference difference;
	uint32_t restricted; /* ports that are not open to all */
	uint32_t reclosed; /* those that are, and would gain a key as they lose the full default */
};

static void compare_port(struct pkey_policy *policy, const struct device_port *port,
			 struct key_holder holder, struct comparison *comparison)
{
	struct pkey_difference *difference = &comparison->difference;
	size_t count = configured_keys(policy, holder), capacity = holder.capacity;
	uint16_t lost = first_beyond(policy, holder.present, capacity, policy->keys, count, 0);
	/* A key that finds no room in the table is no gain. */
	uint16_t gained = first_beyond(policy, place_keys(policy, holder, count), capacity,
				       holder.present, capacity, 0);
	bool is_open = holds_only_full_default(policy, holder);

	comparison->restricted += !is_open;
	comparison->reclosed += is_open && gained && lost;
	/* The master's port, or the last master's, has the keys of SELF. */
	if (holder.subject.port_guid == port->guid &&
	    (port_can(port, PORT_CAP_IS_SM) || port->info.lid == port->info.sm_lid))
		lost = 0;
	if (!difference->widened && (gained || lost)) {
		difference->place = port_place(port);
		difference->key = gained ? gained : lost;
	}
	difference->widened += gained != 0;
	difference->narrowed += lost != 0;
}

struct pkey_difference pkey_policy_compare(struct pkey_policy *policy)
{
	struct comparison comparison = { 0 };

	HASH_FOR_EACH(device, policy->subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device) {
			if (is_evidence(policy, port))
				compare_port(policy, port, holder_of(policy, port), &comparison);
			FOR_EACH_FUNCTION(vport, port->vports)
				if (function_is_evidence(vport))
					compare_port(policy, port, function_holder(vport),
						     &comparison);
		}
	comparison.difference.was_opened =
		!comparison.restricted || comparison.reclosed == comparison.difference.widened;
	return comparison.difference;
}

bool pkey_policy_table_fits(const struct pkey_policy *policy, const struct device_port *port)
{
	return policy->wanted_count <= port_pkey_capacity(port);
}

bool pkey_policy_can_enforce(struct pkey_policy *policy, const struct device_port *port)
{
	bool enforcing = port->info.enforce_inbound || port->info.enforce_outbound;

	/*
	 * A table that is too small stays in force: it must cost the host access, not give it more.
	 */
	return port->pkeys_in_place || enforcing;
}

static uint64_t digest_of(struct pkey_policy *policy)
{
	if (!policy->digest)
		policy->digest = partitions_digest(policy->config->partitions);
	return policy->digest;
}

static bool leads_out_of_sight(const struct device_port *port)
{
	return port->number && port_is_exit(port) && port->info.state == PORT_ACTIVE &&
	       (!port->peer || port->peer->device->admission != DEVICE_ADMITTED);
}

/* Whether the port lacks a key of the partition, or has one too many or in the wrong slot. */
static bool awaits_keys(struct pkey_policy *policy, const struct device_port *port, uint16_t pkey)
{
	const uint16_t *wanted = pkey_policy_table(policy, port);
	bool is_known = port_pkeys_are_known(port);

	for (size_t slot = 0; slot < port_pkey_capacity(port); slot++)
		if ((concerns(wanted[slot], pkey) || concerns(port->pkeys[slot], pkey)) &&
		    (!is_known || wanted[slot] != port->pkeys[slot]))
			return true;
	return false;
}

enum pkey_lag pkey_policy_lag(struct pkey_policy *policy, const struct device_port *port,
			      uint16_t pkey)
{
	if (leads_out_of_sight(port))
		return digest_of(policy) == policy->applied_digest ? PKEYS_APPLIED :
								     PKEYS_OUT_OF_SIGHT;
	/* A link is not activated before it has its keys. */
	if (!port_managed_pkey_blocks(port) || (port->number && port->info.state != PORT_ACTIVE))
		return PKEYS_APPLIED;
	if (!port->pkeys || awaits_keys(policy, port, pkey) ||
	    !vports_keys_are_in_place(port->vports))
		return port->device->response == RESPONSE_PROMPT ? PKEYS_PENDING :
								   PKEYS_NOT_ANSWERING;

	size_t count = configured_keys(policy, holder_of(policy, port));
	size_t capacity = port_pkey_capacity(port);

	if (first_beyond(policy, policy->keys, count, port->pkeys, capacity, pkey))
		return policy->held ? PKEYS_HELD : PKEYS_TABLE_FULL;
	if (policy->held && first_beyond(policy, port->pkeys, capacity, policy->keys, count, pkey))
		return PKEYS_HELD;
	FOR_EACH_FUNCTION(vport, port->vports)
		if (vport->is_served &&
		    function_lacks_key(policy, vport,
				       configured_keys(policy, function_holder(vport)), pkey))
			return policy->held ? PKEYS_HELD : PKEYS_TABLE_FULL;
	return PKEYS_APPLIED;
}

static bool has_lagging_port(const struct pkey_policy *policy)
{
	SUBNET_FOR_EACH_LISTED(device, policy->subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			if (leads_out_of_sight(port) ||
			    (port->info.state == PORT_ACTIVE && port_managed_pkey_blocks(port) &&
			     !port->pkeys_in_place))
				return true;
	return false;
}

void pkey_policy_note_round(struct pkey_policy *policy)
{
	if (policy->applied_digest != digest_of(policy) && !has_lagging_port(policy))
		policy->applied_digest = policy->digest;
}

bool pkey_policy_reaches_all(const struct pkey_policy *policy)
{
	return !policy->held && !has_lagging_port(policy);
}

bool pkey_policy_is_held(const struct pkey_policy *policy)
{
	return policy->held;
}
