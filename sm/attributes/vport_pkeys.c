/*
 * VPortPKeyTable. A Set with a wrongly packed modifier could overwrite the host's own table, so a
 * function's table is written only after these checks:
 *
 * - Each of its blocks can be read, and the block after the last is refused.
 * - The table of an index that cannot exist is refused.
 * - Its first block has a key, or else no later block of the host's table has the default key.
 *   With the halves of the modifier swapped, the two would have changed places.
 * - A harmless key, put into an empty slot of one function, does not appear in the host's table.
 */
#include "base/alloc.h"
#include "sm/attributes/virtualization.h"

enum { IMPOSSIBLE_INDEX = 0xffff };

/* A limited member of the default partition can do nothing that any port cannot. */
#define HARMLESS_KEY PKEY_DEFAULT

struct table_block {
	struct vport *vport; /* NULL if it is Down */
	uint16_t number;
	bool is_check; /* the Get that has to be refused */
};

static struct table_block table_block_of(struct block_ref block)
{
	uint32_t stride = vports_pkey_stride(block.port->vports), number = block.number % stride;

	return (struct table_block){ vports_at(block.port->vports, block.number / stride),
				     (uint16_t)number, number == stride - 1 };
}

static unsigned int keys_in(struct table_block block)
{
	unsigned int capacity = vport_pkey_capacity(block.vport);
	unsigned int first = block.number * (unsigned int)PKEY_BLOCK_KEYS;

	return first < capacity ? MIN(capacity - first, PKEY_BLOCK_KEYS) : 0;
}

static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	return vports_are_enabled(port->vports) ?
		       port->vports->index_count * vports_pkey_stride(port->vports) :
		       0;
}

static uint32_t modifier(struct block_ref ref)
{
	struct table_block block = table_block_of(ref);

	if (!block.vport)
		return 0;
	if (!block.is_check)
		return vport_modifier(block.vport->index, block.number);
	if (!block.vport->index)
		return vport_modifier(IMPOSSIBLE_INDEX, 0);
	return vport_modifier(block.vport->index,
			      (uint16_t)((vport_pkey_capacity(block.vport) + PKEY_BLOCK_KEYS - 1) /
					 PKEY_BLOCK_KEYS));
}

static bool is_observed(const struct intent *intent, struct block_ref ref)
{
	struct table_block block = table_block_of(ref);

	return block.vport && !block.vport->failed_checks && (block.is_check || keys_in(block));
}

/* Skips the virtual ports that are Down, or whose tables are as wanted. */
static uint32_t next_to_write(const struct intent *intent, struct block_ref ref)
{
	uint32_t stride = vports_pkey_stride(ref.port->vports);
	const struct vport *vport = vports_next(ref.port->vports, ref.number / stride);

	while (vport && vport->pkeys_in_place)
		vport = vports_next(vport->all, vport->index + 1U);
	return vport ? MAX(ref.number, vport->index * stride) : UINT32_MAX;
}

static unsigned int first_difference(const uint16_t *a, const uint16_t *b, unsigned int count)
{
	unsigned int slot = 0;

	while (slot < count && pkeys_are_alike(a[slot], b[slot]))
		slot++;
	return slot;
}

static enum want write_block(struct table_block block, const uint16_t *table,
			     struct mad_request *set)
{
	for (size_t i = 0; i < keys_in(block); i++)
		wire_put16(request_data(set) + 2 * i,
			   table[(size_t)block.number * PKEY_BLOCK_KEYS + i]);
	return WANT_SET;
}

static enum want note_in_place(struct vport *vport)
{
	vport->pkeys_in_place = true;
	vports_note_change(vport->all);
	return WANT_NOTHING;
}

static bool has_proven_function(const struct vports *vports)
{
	FOR_EACH_FUNCTION(vport, vports)
		if (vport->verdict != VPORT_UNJUDGED && !vport->failed_checks)
			return true;
	return false;
}

/*
 * Makes the table of virtual port 0 a copy of the physical port's, since the host may use either.
 * Only its first block is known to have modifier 0. If it cannot be written, the host must still
 * come up.
 */
static enum want want_host_keys(struct table_block block, struct mad_request *set)
{
	struct vport *host = block.vport;
	const struct device_port *port = host->all->port;
	unsigned int count = vport_pkey_capacity(host);

	if (host->failed_checks || host->all->host_pkey_refusals >= VPORT_MAX_REFUSALS)
		return note_in_place(host);
	if (!vport_pkeys_are_known(host) || !port->pkeys_in_place)
		return WANT_NOTHING;
	if (!has_proven_function(host->all))
		count = MIN(count, PKEY_BLOCK_KEYS);

	unsigned int slot = first_difference(port->pkeys, host->pkeys, count);

	if (slot == count)
		return note_in_place(host);
	return slot / PKEY_BLOCK_KEYS == block.number ? write_block(block, port->pkeys, set) :
							WANT_NOTHING;
}

static enum want want_trial(struct table_block block, struct mad_request *set)
{
	struct vport *vport = block.vport, *host = vports_at(vport->all, 0);
	unsigned int slot = vport_pkey_capacity(vport);

	if (vport->all->trial != TRIAL_NOT_MADE || !host->pkeys_in_place)
		return WANT_NOTHING;
	while (slot && (vport->pkeys[slot - 1] | host->pkeys[slot - 1]) & PKEY_BASE_MASK)
		slot--;
	if (!slot--) {
		vport->all->trial = TRIAL_FAILED;
		vports_note_change(vport->all);
		return WANT_NOTHING;
	}
	if (slot / PKEY_BLOCK_KEYS != block.number)
		return WANT_NOTHING;
	write_block(block, vport->pkeys, set);
	wire_put16(request_data(set) + 2 * (size_t)(slot % PKEY_BLOCK_KEYS), HARMLESS_KEY);
	vport->all->trial_index = vport->index;
	vport->all->trial_slot = (uint16_t)slot;
	return WANT_SET;
}

static enum want want_function_keys(const struct intent *intent, struct table_block block,
				    struct mad_request *set)
{
	struct vport *vport = block.vport;
	unsigned int count = vport_pkey_capacity(vport);
	bool is_turned_away = vport->verdict > VPORT_ACCEPTED;

	/*
	 * A function whose GUID is refused is left alone, unless it is Active and so must lose its
	 * keys.
	 */
	if (vport->verdict == VPORT_UNJUDGED || !vport_is_proven(vport) ||
	    !vport_pkeys_are_known(vport) || !vports_at(vport->all, 0) ||
	    vport->refusals >= VPORT_MAX_REFUSALS || vport->lacks_lid ||
	    (is_turned_away && vport->info.state != PORT_ACTIVE))
		return WANT_NOTHING;

	const uint16_t *wanted = pkey_policy_vport_table(intent->pkey_policy, vport);
	unsigned int slot = first_difference(wanted, vport->pkeys, count);

	if (slot == count && vport->all->trial != TRIAL_UNDER_WAY) {
		/* Its VPortInfo comes later in this stage, and may be written now. */
		return note_in_place(vport);
	}
	if (vport->all->trial != TRIAL_PASSED)
		return want_trial(block, set);
	return slot / PKEY_BLOCK_KEYS == block.number ? write_block(block, wanted, set) :
							WANT_NOTHING;
}

static enum want want_keys(const struct intent *intent, struct block_ref ref, const uint8_t *held,
			   struct mad_request *set)
{
	struct table_block block = table_block_of(ref);

	if (!block.vport || block.vport->pkeys_in_place || block.is_check ||
	    !virtualization_is_served(intent, block.vport->all))
		return WANT_NOTHING;
	return block.vport->index ? want_function_keys(intent, block, set) :
				    want_host_keys(block, set);
}

static void note_set(struct block_ref ref, const uint8_t *data)
{
	struct vports *vports = ref.port->vports;
	const struct vport *vport = table_block_of(ref).vport;

	if (!vport || !vport->index)
		return;
	/* Another function may have taken its place, and must not start with these keys. */
	if (vport->info.state != PORT_ACTIVE)
		block_invalidate(ref.port, ATTRIBUTE_VPORT_INFO, vport->index);
	if (vports->trial != TRIAL_NOT_MADE)
		return;
	vports->trial = TRIAL_UNDER_WAY;
	vports_at(vports, 0)->pkeys_in_place = false;
	block_invalidate(ref.port, ATTRIBUTE_VPORT_PKEYS, vports->trial_slot / PKEY_BLOCK_KEYS);
}

static void judge_trial(struct vports *vports)
{
	const struct vport *host = vports_at(vports, 0);
	const struct vport *tried = vports_at(vports, vports->trial_index);

	if (vports->trial != TRIAL_UNDER_WAY || !vport_pkeys_are_known(host) ||
	    !vport_pkeys_are_known(tried))
		return;
	if (host->pkeys[vports->trial_slot] & PKEY_BASE_MASK)
		vports->trial = TRIAL_FAILED;
	else
		vports->trial = tried->pkeys[vports->trial_slot] == HARMLESS_KEY ? TRIAL_PASSED :
										   TRIAL_NOT_MADE;
}

static void take_check(struct vport *vport, bool is_refused)
{
	if (!vport->index)
		vport->all->checks_indices = is_refused;
	else if (!is_refused)
		vport_note_check(vport, ATTRIBUTE_VPORT_PKEYS, false);
	/*
	 * This table is compared with the host's, which may have been read before the function
	 * existed.
	 */
	else if (vport_first_pkeys_are_empty(vport) && vports_at(vport->all, 0))
		vport_read_pkeys_again(vports_at(vport->all, 0));
}

static void count_refused_set(struct vport *vport)
{
	if (vport->index)
		vport->refusals++;
	else
		vport->all->host_pkey_refusals++;
	vports_read_again(vport->all, false);
}

static void take_keys(struct table_block block, const struct block_reply *reply)
{
	struct vport *vport = block.vport;
	bool differs = false, is_as_sent = true;

	for (size_t i = 0; i < keys_in(block); i++) {
		uint16_t *key = &vport->pkeys[(size_t)block.number * PKEY_BLOCK_KEYS + i];

		differs |= *key != wire_get16(reply->data + 2 * i);
		*key = wire_get16(reply->data + 2 * i);
		is_as_sent &= pkeys_are_alike(
			*key, wire_get16(reply->request->mad + SMP_DATA_AT + 2 * i));
	}
	if (reply->is_set && !is_as_sent)
		count_refused_set(vport);
	if (differs && reply->was_audit && vport->pkeys_in_place && vport->index)
		port_report_drift(vport->all->port, "P_Key table of a virtual port");
	vport->pkeys_in_place &= !differs;
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct table_block block = table_block_of(reply->block);
	struct vport *vport = block.vport;
	bool is_refused = virtualization_take_refusal(reply, ATTRIBUTE_VPORT_PKEYS);

	if (!vport || (!is_refused && !reply->data))
		return;
	if (block.is_check)
		take_check(vport, is_refused);
	else if (reply->data)
		take_keys(block, reply);
	else if (reply->is_set)
		count_refused_set(vport);
	else if (vport->index || !block.number)
		vport_note_check(vport, ATTRIBUTE_VPORT_PKEYS, false);
	judge_trial(vport->all);
	if (vport->pkeys_in_place && !is_refused)
		return;
	if (vport->failed_checks || vport_pkeys_are_known(vport))
		vports_note_change(vport->all);
	virtualization_wake(vport->all);
}

const struct attribute_class vport_pkeys_class = {
	.id = VENDOR_ATTR_VPORT_PKEY_TABLE,
	.blocks = blocks,
	.modifier = modifier,
	.is_observed = is_observed,
	.want = { [STAGE_ACTIVATION] = want_keys },
	.next_to_write = next_to_write,
	.note_set = note_set,
	.observe = observe,
};
