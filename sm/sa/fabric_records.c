/* The records of what the fabric is made of. */
#include <string.h>

#include "sm/sa/records.h"

enum {
	RESPONSE_TIME_CODE = 18, /* about a second */
	CLASS_CAP_NOTICES = 1 << 1,
	CLASS_CAP2_SEND_ONLY_FULL_MEMBER = 1 << 12,
	CLASS_CAP2_WIDTH_2X = 1 << 13,
	CLASS_CAP2_HDR = 1 << 15,
	CLASS_CAP2_NDR = 1 << 17,
	OPTION_KNOWS_EXTENDED_SPEEDS = 0x80,
	SPEED_CODE_QDR = 4,
};

/* In PortInfoRecord's modifier: the capability masks need only contain the bits asked for. */
#define MODIFIER_HAS_CAPABILITIES 0x80000000U

enum sa_status class_info_get(struct query *query)
{
	const struct options *options = &query->view->config->options;
	struct sa_record record = { .layout = query->layout };

	sa_put(&record, CLASS_INFO_BASE_VERSION, UMAD_BASE_VERSION);
	sa_put(&record, CLASS_INFO_CLASS_VERSION, UMAD_SA_CLASS_VERSION);
	sa_put(&record, CLASS_INFO_CAPABILITIES,
	       CLASS_CAP_NOTICES | UMAD_SA_CAP_MASK_IS_MULTIPATH_SUP |
		       UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP |
		       (options->disable_multicast ? 0 : UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP));
	sa_put(&record, CLASS_INFO_CAPABILITIES2,
	       UMAD_SA_CAP_MASK2_IS_ADDITIONAL_GUID_SUP |
		       UMAD_SA_CAP_MASK2_IS_FULL_PORTINFO_REC_SUP |
		       UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP |
		       UMAD_SA_CAP_MASK2_IS_MCAST_SERVICE_REC_SUP |
		       UMAD_SA_CAP_MASK2_IS_PORT_INFO_CAPMASK2_MATCH_SUP |
		       CLASS_CAP2_SEND_ONLY_FULL_MEMBER | CLASS_CAP2_WIDTH_2X | CLASS_CAP2_HDR |
		       CLASS_CAP2_NDR |
		       (options->use_mfttop ? UMAD_SA_CAP_MASK2_IS_MCAST_TOP_SUP : 0) |
		       (options->qos ? UMAD_SA_CAP_MASK2_IS_QOS_SUP : 0));
	sa_put(&record, CLASS_INFO_RESPONSE_TIME, RESPONSE_TIME_CODE);
	sa_put(&record, CLASS_INFO_REDIRECT_QP, 1);
	sa_put(&record, CLASS_INFO_REDIRECT_QKEY, UMAD_QKEY);
	sa_put(&record, CLASS_INFO_TRAP_QKEY, UMAD_QKEY);
	query_add(query, &record);
	return SA_OK;
}

static void list_node(struct query *query, uint32_t end)
{
	const struct port *place =
		&query->topology->ports[end_physical_port(query->visibility, end)];
	const struct vport_entry *function = vport_table_at(query->visibility->vports, end);
	const struct view_node *node = query->view->nodes[place->node];
	const char *description =
		function ? function->vport.description : (const char *)node->description;
	struct sa_record record = query_record_of(query, end);
	struct node_info info = node->info;

	info.port_guid = place->guid;
	info.local_port = place->number;
	if (function) {
		info.node_guid = info.system_guid = function->vport.node_guid;
		info.port_guid = function->vport.guid;
		info.partition_cap = function->vport.pkey_capacity;
		info.port_count = info.local_port = 1;
	}
	node_info_encode(&info, sa_place(&record, NODE_RECORD_INFO));
	memcpy(sa_place(&record, NODE_RECORD_DESCRIPTION), description,
	       strnlen(description, NODE_DESCRIPTION_BYTES));
	query_offer(query, &record);
}

enum sa_status node_records_get(struct query *query)
{
	uint8_t *description = sa_place(&query->asked, NODE_RECORD_DESCRIPTION);
	size_t length = strnlen((const char *)description, NODE_DESCRIPTION_BYTES);

	memset(description + length, 0, NODE_DESCRIPTION_BYTES - length);
	if (!query_has(query, NODE_RECORD_PORT_GUID))
		return query_list_ends(query, list_node);

	uint32_t port =
		end_of_guid(query->visibility, sa_get(&query->asked, NODE_RECORD_PORT_GUID));

	query_resolve_lid(query, NODE_RECORD_LID);
	if (port != NO_INDEX && query_sees(query, port))
		list_node(query, port);
	return SA_OK;
}

static bool lacks_capabilities(const struct query *query, unsigned int field, uint32_t capabilities)
{
	return query->header.mask & SA_BIT(field) && sa_get(&query->asked, field) & ~capabilities;
}

/*
 * A virtual function shows its physical port's link, and neither that port's key nor its manager.
 */
static void restate_for_function(struct port_info *info, uint16_t lid)
{
	info->lid = lid;
	info->lmc = 0;
	info->m_key = 0;
	info->local_port = 1;
	info->capabilities &= ~(uint32_t)PORT_CAP_IS_SM;
}

static void list_ports(struct query *query, uint32_t end)
{
	uint32_t first = end_physical_port(query->visibility, end);
	bool knows_extended_speeds =
		query_has(query, PORT_RECORD_OPTIONS) &&
		sa_get(&query->asked, PORT_RECORD_OPTIONS) & OPTION_KNOWS_EXTENDED_SPEEDS;

	for (uint32_t port = first; port <= last_port_behind(query->topology, first); port++) {
		struct sa_record record = query_record_of(query, end);
		struct port_info info = view_port(query->view, port)->info;

		if (is_vport_number(end))
			restate_for_function(&info, end_lid(query->visibility, end));
		if ((!info.state && port != first) ||
		    lacks_capabilities(query, PORT_RECORD_CAPABILITIES, info.capabilities) ||
		    lacks_capabilities(query, PORT_RECORD_CAPABILITIES2, info.capabilities2))
			continue;
		/* Hide the key before matching, or a query could confirm a guess of it. */
		if (!query->may_see_keys)
			info.m_key = 0;
		/* ClientReregister is a command, and not a state, though ports echo it. */
		info.client_reregister = 0;
		if (info.speed_ext_active && !knows_extended_speeds) {
			info.speed_active = SPEED_CODE_QDR;
			info.speed_enabled |= SPEED_CODE_QDR;
			info.speed_supported |= SPEED_CODE_QDR;
		}
		sa_put(&record, PORT_RECORD_PORT,
		       is_vport_number(end) ? 1 : query->topology->ports[port].number);
		sa_put(&record, PORT_RECORD_OPTIONS,
		       knows_extended_speeds ? OPTION_KNOWS_EXTENDED_SPEEDS : 0);
		port_info_encode(&info, sa_place(&record, PORT_RECORD_INFO));
		query_offer(query, &record);
	}
}

enum sa_status port_records_get(struct query *query)
{
	if (query->header.mad.modifier & MODIFIER_HAS_CAPABILITIES)
		query->mask &=
			~(SA_BIT(PORT_RECORD_CAPABILITIES) | SA_BIT(PORT_RECORD_CAPABILITIES2));
	return query_list_ends(query, list_ports);
}

static void list_switch(struct query *query, uint32_t port)
{
	uint32_t node = query->topology->ports[port].node;
	struct sa_record record = query_record_of(query, port);

	if (query->topology->nodes[node].type != NODE_SWITCH)
		return;
	switch_info_encode(&query->view->nodes[node]->switch_info,
			   sa_place(&record, SWITCH_RECORD_INFO));
	query_offer(query, &record);
}

enum sa_status switch_records_get(struct query *query)
{
	return query_list_ports(query, list_switch);
}

static void list_links(struct query *query, uint32_t end_port)
{
	const struct topology *topology = query->topology;

	for (uint32_t port = end_port; port <= last_port_behind(topology, end_port); port++) {
		uint32_t peer = topology->ports[port].peer;

		if (peer == NO_INDEX)
			continue;
		const struct node *peer_node = topology_node_of(topology, peer);
		uint32_t far_end = peer_node->type == NODE_SWITCH ? peer_node->first_port : peer;
		struct sa_record record = query_record_of(query, end_port);

		sa_put(&record, LINK_RECORD_FROM_PORT, topology->ports[port].number);
		sa_put(&record, LINK_RECORD_TO_PORT, topology->ports[peer].number);
		sa_put(&record, LINK_RECORD_TO_LID, topology->ports[far_end].lid);
		if (query_sees(query, far_end))
			query_offer(query, &record);
	}
}

enum sa_status link_records_get(struct query *query)
{
	query_resolve_lid(query, LINK_RECORD_TO_LID);
	return query_list_ports(query, list_links);
}

enum sa_status manager_records_get(struct query *query)
{
	query_resolve_lid(query, MANAGER_RECORD_LID);
	for (size_t i = 0; i < query->view->manager_count; i++) {
		const struct view_manager *manager = &query->view->managers[i];
		struct sa_record record = query_record_of(query, manager->port);

		sm_info_encode(&manager->info, sa_place(&record, MANAGER_RECORD_INFO));
		if (query_sees(query, manager->port))
			query_offer(query, &record);
	}
	return SA_OK;
}
