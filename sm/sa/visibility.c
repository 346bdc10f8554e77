#include "sm/sa/visibility.h"

#include <string.h>

#include "base/alloc.h"
#include "conf/partition_diff.h"
#include "sm/policy/pkey_set.h"

static uint16_t strongest_key(const uint16_t *keys, size_t count, uint16_t pkey)
{
	uint16_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (!((keys[i] ^ pkey) & PKEY_BASE_MASK))
			found |= keys[i];
	return found;
}

/* Narrows the keys that the policy grants a port to what it holds of them. */
static size_t keep_keys_in_force(const struct view *view, uint32_t port, struct pkey_set *scratch,
				 uint16_t *granted, size_t granted_count)
{
	size_t count, kept = 0;

	if (!granted_count || !view->nodes || !view_port(view, port)->pkey_count)
		return granted_count;
	const uint16_t *held = view_pkeys(view, port, &count);

	pkey_set_add(scratch, held, count);
	for (size_t i = 0; i < granted_count; i++) {
		granted[kept] = pkey_set_limit(scratch, granted[i]);
		kept += granted[kept] != 0;
	}
	pkey_set_remove(scratch, held, count);
	return kept;
}

struct partition_subject visibility_subject(const struct view *view, uint32_t port)
{
	return (struct partition_subject){
		.port_guid = view->topology->ports[port].guid,
		.node_type = topology_node_of(view->topology, port)->type,
		.is_self = port == view->local_port,
	};
}

static size_t granted_keys(const struct view *view, uint32_t port, uint16_t *keys)
{
	struct partition_subject subject = visibility_subject(view, port);

	if (!subject.port_guid)
		return 0;
	return partitions_keys_of(view->config->partitions, &subject,
				  view->config->options.allow_both_pkeys, keys);
}

static const uint16_t *keys_of(const struct visibility *visibility, uint32_t port, size_t *count);

/* The keys of an earlier view, for the ports where they still hold. */
struct earlier_keys {
	const struct visibility *visibility; /* NULL if they hold for none */
	bool *has_new_grants;		     /* by port */
};

static void note_new_grants(void *context, uint64_t port_guid)
{
	const struct earlier_keys *earlier = context;
	uint32_t port = topology_find_end_port(earlier->visibility->view->topology, port_guid);

	if (port != NO_INDEX)
		earlier->has_new_grants[port] = true;
}

static struct earlier_keys find_earlier_keys(const struct visibility *before,
					     const struct view *view)
{
	const struct view *old = before ? before->view : NULL;

	if (!old || !old->nodes || !view->nodes || old->topology->nodes != view->topology->nodes ||
	    old->local_port != view->local_port ||
	    config_of_files(old->config) != config_of_files(view->config))
		return (struct earlier_keys){ 0 };

	struct earlier_keys earlier = { before, xcalloc(view->topology->port_count, sizeof(bool)) };

	partitions_visit_changed_ports(old->config->partitions, view->config->partitions,
				       note_new_grants, &earlier);
	return earlier;
}

static bool still_hold(const struct earlier_keys *earlier, const struct view *view, uint32_t port)
{
	const struct view *old = earlier->visibility ? earlier->visibility->view : NULL;
	const struct port *now = &view->topology->ports[port];

	return old && old->nodes[now->node] == view->nodes[now->node] &&
	       old->topology->ports[port].guid == now->guid && !earlier->has_new_grants[port];
}

static void list_keys(struct visibility *visibility, const struct earlier_keys *earlier)
{
	const struct view *view = visibility->view;
	uint16_t *granted = xcalloc(2 * view->config->partitions->count, sizeof(*granted));
	struct pkey_set *scratch = xcalloc(1, sizeof(*scratch));
	size_t count = 0, capacity = 1;

	visibility->keys = xcalloc(capacity, sizeof(*visibility->keys));
	visibility->first_keys = xcalloc(view->topology->port_count + 1, sizeof(uint32_t));
	for (uint32_t port = 0; port < view->topology->port_count; port++) {
		const uint16_t *held = granted;
		size_t held_count;

		if (still_hold(earlier, view, port))
			held = keys_of(earlier->visibility, port, &held_count);
		else
			held_count = keep_keys_in_force(view, port, scratch, granted,
							granted_keys(view, port, granted));
		for (size_t i = 0; i < held_count; i++)
			*ARRAY_PUSH(visibility->keys, count, capacity) = held[i];
		visibility->first_keys[port + 1] = (uint32_t)count;
	}
	free(scratch);
	free(granted);
}

const struct visibility *visibility_create(const struct view *view,
					   const struct vport_table *vports,
					   const struct visibility *before)
{
	struct visibility *visibility = xcalloc(1, sizeof(*visibility));
	struct earlier_keys earlier = find_earlier_keys(before, view);

	visibility->view = view;
	visibility->vports = vports;
	visibility->references = 1;
	visibility->end_limits =
		xcalloc(view->topology->port_count, sizeof(*visibility->end_limits));
	if (view->tables && before && before->view->tables == view->tables &&
	    before->view->routes_complete == view->routes_complete)
		visibility->routes = route_map_ref(before->routes);
	else if (view->tables)
		visibility->routes = route_map_create(view->tables, view->routes_complete);
	list_keys(visibility, &earlier);
	free(earlier.has_new_grants);
	return visibility;
}

const struct visibility *visibility_ref(const struct visibility *visibility)
{
	UNCONST(struct visibility, visibility)->references++;
	return visibility;
}

void visibility_unref(const struct visibility *visibility)
{
	struct visibility *owned = UNCONST(struct visibility, visibility);

	if (!owned || --owned->references)
		return;
	route_map_unref(owned->routes);
	free(owned->end_limits);
	free(owned->first_keys);
	free(owned->keys);
	free(owned);
}

static const uint16_t *keys_of(const struct visibility *visibility, uint32_t port, size_t *count)
{
	if (is_vport_number(port)) {
		const struct vport_entry *entry = vport_table_at(visibility->vports, port);

		*count = entry ? entry->vport.key_count : 0;
		return entry ? entry->vport.keys : visibility->keys;
	}
	*count = visibility->first_keys[port + 1] - visibility->first_keys[port];
	return visibility->keys + visibility->first_keys[port];
}

uint16_t visibility_key(const struct visibility *visibility, uint32_t port, uint16_t pkey)
{
	size_t count;
	const uint16_t *keys = keys_of(visibility, port, &count);

	return strongest_key(keys, count, pkey);
}

static uint16_t key_towards(const struct visibility *visibility, uint32_t port, uint32_t other,
			    uint16_t pkey)
{
	uint16_t theirs = visibility_key(visibility, other, pkey);
	uint16_t ours = theirs ? visibility_key(visibility, port, pkey) : 0;

	return (ours | theirs) & PKEY_FULL ? ours : 0;
}

uint16_t visibility_shared_key(const struct visibility *visibility, uint32_t port, uint32_t other,
			       uint16_t pkey)
{
	size_t count;
	const uint16_t *keys = keys_of(visibility, port, &count);
	uint16_t shared = 0;

	if (pkey)
		return port == other ? visibility_key(visibility, port, pkey) :
				       key_towards(visibility, port, other, pkey);
	for (size_t i = 0; i < count; i++) {
		if (shared && (keys[i] & PKEY_BASE_MASK) >= (shared & PKEY_BASE_MASK))
			continue;
		uint16_t key = key_towards(visibility, port, other, keys[i]);

		shared = key ? key : shared;
	}
	return !shared && port == other && count ? keys[0] : shared;
}

bool visibility_sees(const struct visibility *visibility, uint32_t port, uint32_t other)
{
	size_t count;
	const uint16_t *keys = keys_of(visibility, port, &count);

	for (size_t i = 0; i < count; i++)
		if (key_towards(visibility, port, other, keys[i]))
			return true;
	return port == other;
}

bool visibility_same_keys(const struct visibility *before, uint32_t port_before,
			  const struct visibility *after, uint32_t port_after)
{
	size_t old_count, new_count;
	const uint16_t *old_keys = keys_of(before, port_before, &old_count);
	const uint16_t *new_keys = keys_of(after, port_after, &new_count);

	return old_count == new_count && !memcmp(old_keys, new_keys, old_count * sizeof(*old_keys));
}
