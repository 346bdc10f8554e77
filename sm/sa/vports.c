/* Updates the SA's registrations when a function comes, goes, or gets other keys. */
#include "base/alloc.h"
#include "sm/sa/state.h"

static bool is_that_function(void *guid, uint64_t port_guid)
{
	return port_guid == *(const uint64_t *)guid;
}

/* Ends all of a function's memberships, or only those in partitions that it has left. */
static void end_memberships(struct sa *sa, const struct vport_entry *entry, bool ends_all)
{
	struct group *group, *next;

	HASH_ITER(hh, sa->groups.by_mgid, group, next) {
		if (!group_find_member(group, entry->vport.guid) ||
		    (!ends_all && visibility_key(sa->visibility, entry->number, group->pkey)))
			continue;
		groups_set_member(&sa->groups, group,
				  &(struct member){ .guid = entry->vport.guid });
		groups_delete_if_unused(&sa->groups, group);
	}
}

static void announce(struct sa *sa, uint64_t guid, uint16_t trap)
{
	uint32_t end = sa->view ? end_of_guid(sa->visibility, guid) : NO_INDEX;

	if (end != NO_INDEX)
		sa_announce_end(sa, sa->visibility, end, trap);
}

static void drop(struct sa *sa, struct vport_entry *entry)
{
	uint64_t guid = entry->vport.guid;

	/*
	 * A physical port that has taken the GUID keeps what it has registered. Without a view, the
	 * registrations are a master's, and the first view prunes them.
	 */
	if (sa->view && topology_find_end_port(sa->view->topology, guid) == NO_INDEX) {
		announce(sa, guid, UMAD_SM_GID_OUT_OF_SERVICE_TRAP);
		end_memberships(sa, entry, true);
		services_prune(&sa->services, is_that_function, &guid);
		subscriptions_prune(&sa->subscriptions, is_that_function, &guid);
	}
	vport_table_remove(&sa->vports, entry);
}

static void update(struct sa *sa, struct vport_entry *entry, const struct sa_vport *vport)
{
	memcpy(entry->vport.description, vport->description, sizeof(vport->description));
	if (entry->vport.key_count == vport->key_count &&
	    !memcmp(entry->vport.keys, vport->keys, vport->key_count * sizeof(*vport->keys)))
		return;
	vport_table_set_keys(entry, vport->keys, vport->key_count);
	if (sa->view)
		end_memberships(sa, entry, false);
	if (sa->held_count)
		loop_timer_start(sa->hold_timer, 0);
}

void sa_serve_vport(struct sa *sa, const struct sa_vport *vport)
{
	struct vport_entry *entry = vport_table_find(&sa->vports, vport->guid);

	if (entry && entry->vport.port_guid == vport->port_guid && entry->vport.lid == vport->lid &&
	    entry->vport.has_own_lid == vport->has_own_lid) {
		update(sa, entry, vport);
		return;
	}
	if (entry)
		drop(sa, entry);
	if (!vport_table_add(&sa->vports, vport))
		return;
	sa->quotas.port_count = sa->view ? ends_count(sa->visibility) : 0;
	announce(sa, vport->guid, UMAD_SM_GID_IN_SERVICE_TRAP);
	if (sa->held_count)
		loop_timer_start(sa->hold_timer, 0);
}

void sa_drop_vport(struct sa *sa, uint64_t guid)
{
	struct vport_entry *entry = vport_table_find(&sa->vports, guid);

	if (entry)
		drop(sa, entry);
}

void sa_prune_vports(struct sa *sa, bool (*stays)(void *context, uint64_t guid), void *context)
{
	struct vport_entry *entry, *next;

	HASH_ITER(hh, sa->vports.by_guid, entry, next)
		if (!stays(context, entry->vport.guid))
			drop(sa, entry);
}

/*
 * The adapter puts the source LID and GID into a packet, so a function cannot forge them. A GID
 * that is not known may be that of a function which is not served, and must not pass for its
 * host's.
 */
uint32_t sa_find_requester(const struct sa *sa, const struct mad_address *from)
{
	uint32_t owner = end_of_lid(sa->visibility, from->lid);

	if (owner == NO_INDEX || !from->has_grh ||
	    topology_node_of(sa->view->topology, end_physical_port(sa->visibility, owner))->type !=
		    NODE_CA)
		return owner;

	uint32_t sender = sa_find_guid(sa, gid_guid(from->gid));

	if (is_vport_number(sender))
		return end_lid(sa->visibility, sender) == end_lid(sa->visibility, owner) ? sender :
											   NO_INDEX;
	return sender == owner ? owner : NO_INDEX;
}

uint32_t sa_find_guid(const struct sa *sa, uint64_t guid)
{
	uint32_t end = end_of_guid(sa->visibility, guid);

	return end != NO_INDEX ? end : aliases_find_port(&sa->aliases, sa->view->topology, guid);
}

const struct vport_table *sa_vports(const struct sa *sa)
{
	return &sa->vports;
}
