/* Creates the SA's parts, and prunes the registrations when a new view arrives. */
#include "base/alloc.h"
#include "sm/sa/state.h"

/*
 * A new group must not get an MLID that a predecessor's group still uses, so joins wait for the
 * survey of the switches. A host waits three seconds for its answer.
 */
#define SURVEY_WAIT_US SECONDS(1)

enum { NOTICE_TYPE_MANAGEMENT = 3, PRODUCER_CLASS_MANAGER = 4, NOTICE_GID_AT = 6 };

static void put_gid(const struct visibility *visibility, uint32_t end, uint8_t *gid)
{
	gid_put(gid, visibility->view->config->options.subnet_prefix, end_guid(visibility, end));
}

/* Reports one of the traps 64 to 67. The caller has filled in the announcement's subject. */
static void announce(struct sa *sa, const struct visibility *visibility, uint16_t trap,
		     struct announcement *announcement)
{
	const struct view *view = visibility->view;

	announcement->notice =
		(struct notice){ .generic = true,
				 .type = NOTICE_TYPE_MANAGEMENT,
				 .producer = PRODUCER_CLASS_MANAGER,
				 .trap = trap,
				 .issuer_lid = view->topology->ports[view->local_port].lid };
	memcpy(announcement->notice.details + NOTICE_GID_AT, announcement->gid, GID_BYTES);
	put_gid(visibility, view->local_port, announcement->issuer_gid);
	subscriptions_announce(&sa->subscriptions, visibility, announcement);
}

void sa_announce_end(struct sa *sa, const struct visibility *visibility, uint32_t port,
		     uint16_t trap)
{
	struct announcement announcement = { .port = port };

	put_gid(visibility, port, announcement.gid);
	announce(sa, visibility, trap, &announcement);
}

static void on_group_changed(void *context, const struct group *group, bool created)
{
	struct sa *sa = context;
	struct announcement announcement = { .port = NO_INDEX, .pkey = group->pkey };

	memcpy(announcement.gid, sa_bytes(&group->record, MCMEMBER_MGID), GID_BYTES);
	if (sa->view)
		announce(sa, sa->visibility,
			 created ? UMAD_SM_MGID_CREATED_TRAP : UMAD_SM_MGID_DESTROYED_TRAP,
			 &announcement);
}

void sa_forward_trap(struct sa *sa, const struct notice *notice, uint64_t port_guid)
{
	struct announcement announcement = {
		.notice = *notice,
		.port = sa->view ? topology_find_end_port(sa->view->topology, port_guid) : NO_INDEX,
	};

	/* A port must not be able to forge the SA's own notices about other ports and groups. */
	if (announcement.port == NO_INDEX ||
	    (notice->generic && notice->producer == PRODUCER_CLASS_MANAGER))
		return;
	/* The key that was refused may be this manager's, and right for another port. */
	if (notice->generic && notice->trap == UMAD_SM_BAD_MKEY_TRAP)
		notice_clear_refused_key(&announcement.notice);
	put_gid(sa->visibility, announcement.port, announcement.gid);
	put_gid(sa->visibility, announcement.port, announcement.issuer_gid);
	subscriptions_announce(&sa->subscriptions, sa->visibility, &announcement);
}

static void review_held(void *context)
{
	sa_review_held(context);
}

static void request_round(void *context)
{
	const struct sa *sa = context;

	if (sa->setup.wants_round)
		sa->setup.wants_round(sa->setup.context);
}

struct state_file *sa_state_file(const struct sa *sa, size_t index)
{
	struct state_file *const files[SA_STATE_FILES] = { sa->groups.file, sa->services.file,
							   sa->subscriptions.file,
							   sa->aliases.file };

	return files[index];
}

int sa_create(const struct sa_setup *setup, struct sa **result, struct error *error)
{
	struct sa *sa = xcalloc(1, sizeof(*sa));
	int code = 0;

	sa->setup = *setup;
	sa->hold_timer = loop_timer_create(setup->loop, review_held, sa);
	sa->complaints = (struct complaints){ .loop = setup->loop, .events = setup->events };
	sa->mlids = mlids_create(&(struct mlids_setup){ setup->loop, setup->events, setup->subnet,
							setup->sessions, review_held, request_round,
							sa });
	groups_init(&sa->groups,
		    &(struct groups_setup){ setup->loop, setup->store, setup->events, sa->mlids,
					    &sa->quotas, on_group_changed, sa });
	query_queue_init(&sa->queue, setup->loop);
	services_init(&sa->services, sa);
	subscriptions_init(&sa->subscriptions, sa);
	aliases_init(&sa->aliases, sa);
	for (size_t i = 0; i < SA_STATE_FILES && !code; i++)
		code = state_file_load_or_set_aside(sa_state_file(sa, i), error);
	if (code)
		sa_destroy(sa);
	*result = code ? NULL : sa;
	return code;
}

void sa_destroy(struct sa *sa)
{
	if (!sa)
		return;
	query_queue_clear(&sa->queue);
	loop_timer_destroy(sa->queue.timer);
	aliases_release(&sa->aliases);
	vport_table_release(&sa->vports);
	subscriptions_release(&sa->subscriptions);
	services_release(&sa->services);
	router_list_release(&sa->routers);
	groups_release(&sa->groups);
	mlids_destroy(sa->mlids);
	quotas_release(&sa->quotas);
	complaints_release(&sa->complaints);
	ipoib_failures_release(&sa->ipoib_failures);
	loop_timer_destroy(sa->hold_timer);
	visibility_unref(sa->visibility);
	view_unref(sa->view);
	config_unref(sa->expected_config);
	free(sa->held);
	free(sa);
}

uint32_t sa_find_gid(const struct sa *sa, const uint8_t *gid)
{
	if (gid_prefix(gid) != sa->view->config->options.subnet_prefix &&
	    gid_prefix(gid) != GID_LINK_LOCAL_PREFIX)
		return NO_INDEX;
	return sa_find_guid(sa, gid_guid(gid));
}

/* From one view to the next. before is NULL for a new master. */
struct change {
	const struct sa *sa;
	const struct visibility *before, *after;
	bool ports_left, keys_changed;
};

/* A switch's port 0 has no state to speak of, and a port that could not be read is as it was. */
static bool is_in_service(const struct view *view, uint32_t port)
{
	uint8_t state = port == NO_INDEX ? PORT_DOWN : view_port(view, port)->info.state;

	return port != NO_INDEX &&
	       (!view->topology->ports[port].number || !state || state == PORT_ACTIVE);
}

/* A host whose link went down has forgotten what it registered, even if it is back already. */
static bool is_gone(void *context, uint64_t port_guid)
{
	const struct change *change = context;
	const struct view *view = change->after->view;
	uint32_t port = topology_find_end_port(view->topology, port_guid);

	if (port == NO_INDEX)
		return !vport_table_find(change->after->vports, port_guid);
	if (is_in_service(view, port))
		return false;
	return !change->before ||
	       is_in_service(change->before->view,
			     topology_find_end_port(change->before->view->topology, port_guid));
}

static bool may_stay(void *context, const struct group *group, const struct member *member)
{
	const struct change *change = context;
	uint32_t port = topology_find_end_port(change->after->view->topology, member->port_guid);
	uint32_t end =
		member->guid == member->port_guid ? port : sa_find_guid(change->sa, member->guid);

	return port != NO_INDEX && end != NO_INDEX &&
	       end_physical_port(change->after, end) == port &&
	       visibility_key(change->after, end, group->pkey) &&
	       (is_in_service(change->after->view, port) || !is_gone(context, member->port_guid));
}

static void compare_port(struct sa *sa, struct change *change, uint32_t before, uint32_t after)
{
	const struct view *old = change->before->view, *new = change->after->view;
	bool is_same_node = before == after && old->topology == new->topology &&
			    old->nodes[old->topology->ports[before].node] ==
				    new->nodes[new->topology->ports[after].node];
	bool was = is_same_node || is_in_service(change->before->view, before),
	     is = is_same_node || is_in_service(change->after->view, after);

	if (was && !is)
		sa_announce_end(sa, change->before, before, UMAD_SM_GID_OUT_OF_SERVICE_TRAP);
	else if (is && !was)
		sa_announce_end(sa, change->after, after, UMAD_SM_GID_IN_SERVICE_TRAP);
	change->ports_left |= after == NO_INDEX || (was && !is);
	if (before != NO_INDEX && after != NO_INDEX)
		change->keys_changed |=
			!visibility_same_keys(change->before, before, change->after, after);
}

/* Both lists of end ports are sorted by GUID. */
static void compare_ports(struct sa *sa, struct change *change)
{
	const struct topology *old = change->before->view->topology,
			      *new = change->after->view->topology;

	for (uint32_t i = 0, j = 0; i < old->end_port_count || j < new->end_port_count;) {
		int order = COMPARE(i == old->end_port_count, j == new->end_port_count);

		if (!order)
			order = COMPARE(old->ports[old->end_ports[i]].guid,
					new->ports[new->end_ports[j]].guid);
		uint32_t before = order <= 0 ? old->end_ports[i++] : NO_INDEX;
		uint32_t after = order >= 0 ? new->end_ports[j++] : NO_INDEX;

		compare_port(sa, change, before, after);
	}
}

static void prune_registrations(struct sa *sa, bool (*gone)(void *context, uint64_t port_guid),
				void *context)
{
	services_prune(&sa->services, gone, context);
	subscriptions_prune(&sa->subscriptions, gone, context);
	aliases_prune(&sa->aliases, gone, context);
}

static void take_view(struct sa *sa, const struct visibility *before)
{
	struct change change = {
		.sa = sa, .before = before, .after = sa->visibility, .ports_left = !before
	};

	if (before)
		compare_ports(sa, &change);
	else
		sa->survey_ends_us = loop_now_us(sa->setup.loop) + SURVEY_WAIT_US;
	/* First, since it tells which groups stay without members. */
	groups_apply_policy(&sa->groups, sa->view);
	if (change.ports_left)
		prune_registrations(sa, is_gone, &change);
	if (change.ports_left || change.keys_changed)
		groups_prune(&sa->groups, may_stay, &change);
	if (!before)
		aliases_write(&sa->aliases);
	sa_review_held(sa);
}

static void stand_down(struct sa *sa)
{
	query_queue_clear(&sa->queue);
	subscriptions_cancel_reports(&sa->subscriptions);
}

void sa_publish(struct sa *sa, const struct view *view)
{
	const struct view *previous = sa->view;
	const struct visibility *before = sa->visibility;

	if (view && !view->tables)
		return;
	sa->view = view ? view_ref(view) : NULL;
	sa->visibility = view ? visibility_create(view, &sa->vports, before) : NULL;
	sa->common_mtu = sa->common_rate = 0;
	sa->quotas.port_count = view ? ends_count(sa->visibility) : 0;
	mlids_publish(sa->mlids, view);
	if (view)
		take_view(sa, before);
	else
		stand_down(sa);
	visibility_unref(before);
	view_unref(previous);
}

void sa_expect_config(struct sa *sa, const struct config *config)
{
	const struct config *before = sa->expected_config;

	sa->expected_config = config_ref(config);
	config_unref(before);
}

void sa_forget(struct sa *sa)
{
	sa_publish(sa, NULL);
	groups_forget_all(&sa->groups);
	prune_registrations(sa, every_port, NULL);
}

void sa_pause_multicast(struct sa *sa)
{
	mlids_pause(sa->mlids);
}

bool sa_may_activate(const struct sa *sa, uint64_t node_guid, unsigned int port)
{
	return mlids_may_activate(sa->mlids, node_guid, port);
}

bool sa_multicast_is_safe(const struct sa *sa)
{
	return mlids_are_safe(sa->mlids);
}

struct mft *sa_multicast_tables(const struct sa *sa)
{
	return mlids_tables(sa->mlids);
}

uint16_t sa_multicast_top(const struct sa *sa)
{
	return mlids_top(sa->mlids);
}
