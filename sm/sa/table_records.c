/* The records of the tables in switches and ports. */
#include "base/alloc.h"
#include "sm/policy/vl_tables.h"
#include "sm/sa/records.h"
#include "sm/sa/state.h"

static void list_lft(struct query *query, uint32_t port)
{
	const struct tables *tables = query->view->tables;
	uint32_t switch_index = topology_node_of(query->topology, port)->switch_index;
	struct sa_record record = query_record_of(query, port);

	if (switch_index == NO_INDEX)
		return;
	for (uint32_t lid = 0; lid < tables->stride; lid += LFT_BLOCK_LIDS) {
		sa_put(&record, LFT_RECORD_BLOCK, lid / LFT_BLOCK_LIDS);
		memcpy(sa_place(&record, LFT_RECORD_TABLE), tables_row(tables, switch_index) + lid,
		       LFT_BLOCK_LIDS);
		query_offer(query, &record);
	}
}

enum sa_status lft_records_get(struct query *query)
{
	return query_list_ports(query, list_lft);
}

static void list_mft(struct query *query, uint32_t port)
{
	const struct mft *mft = mlids_tables(query->sa->mlids);
	const struct node *node = topology_node_of(query->topology, port);
	struct sa_record record = query_record_of(query, port);
	uint8_t *table = sa_place(&record, MFT_RECORD_TABLE);

	for (unsigned int block = 0; block < mft_block_count(mft, node->guid); block++) {
		for (unsigned int position = 0; position < mft_position_count(node->port_count);
		     position++) {
			const uint8_t *masks = mft_installed(mft, node->guid, block, position);

			if (!masks)
				continue;
			sa_put(&record, MFT_RECORD_BLOCK, block);
			sa_put(&record, MFT_RECORD_POSITION, position);
			memcpy(table, masks, SMP_DATA_BYTES);
			query_offer(query, &record);
		}
	}
}

enum sa_status mft_records_get(struct query *query)
{
	return query_list_ports(query, list_mft);
}

static void list_pkeys(struct query *query, uint32_t end_port)
{
	const struct view_node *node = query->view->nodes[query->topology->ports[end_port].node];
	struct sa_record record = query_record_of(query, end_port);
	uint8_t *table = sa_place(&record, PKEY_RECORD_TABLE);

	for (uint32_t port = end_port; port <= last_port_behind(query->topology, end_port);
	     port++) {
		size_t count, slots = port == end_port ? node->info.partition_cap :
							 node->switch_info.enforcement_cap;
		const uint16_t *keys = view_pkeys(query->view, port, &count);

		sa_put(&record, PKEY_RECORD_PORT, query->topology->ports[port].number);
		for (size_t first = 0; count && first < slots; first += PKEY_BLOCK_KEYS) {
			sa_put(&record, PKEY_RECORD_BLOCK, first / PKEY_BLOCK_KEYS);
			for (size_t i = 0; i < PKEY_BLOCK_KEYS; i++)
				wire_put16(table + 2 * i, first + i < count ? keys[first + i] : 0);
			query_offer(query, &record);
		}
	}
}

enum sa_status pkey_records_get(struct query *query)
{
	return query->trusted ? query_list_ports(query, list_pkeys) : SA_INVALID;
}

/* How many data VLs the manager has set a port's tables up for; 0 if it has not. */
static unsigned int managed_vls(const struct query *query, uint32_t port)
{
	const struct port *place = &query->topology->ports[port];
	bool in_use = place->number ? place->peer != NO_INDEX :
				      topology_node_of(query->topology, port)->enhanced_port0;

	if (!in_use || !vl_tables_are_managed(&query->view->config->options, query->view->tables))
		return 0;
	return vl_count_from_code(view_port(query->view, port)->info.operational_vls);
}

static void list_sl2vl(struct query *query, uint32_t end_port)
{
	const struct view *view = query->view;
	uint32_t last = last_port_behind(query->topology, end_port);
	struct sa_record record = query_record_of(query, end_port);

	for (uint32_t output = end_port; output <= last; output++) {
		unsigned int vls = managed_vls(query, output);

		/* An adapter's one map goes by port numbers 0. */
		for (uint32_t input = end_port; vls && input <= last; input++) {
			sa_put(&record, SL2VL_RECORD_INPUT, input - end_port);
			sa_put(&record, SL2VL_RECORD_OUTPUT, output - end_port);
			sa_put(&record, SL2VL_RECORD_MAP,
			       vl_map_wanted(&view->config->options, view->tables, input, output,
					     vls));
			query_offer(query, &record);
		}
	}
}

enum sa_status sl2vl_records_get(struct query *query)
{
	return query_list_ports(query, list_sl2vl);
}

static void list_vlarb(struct query *query, uint32_t end_port)
{
	const struct view *view = query->view;

	for (uint32_t port = end_port; port <= last_port_behind(query->topology, end_port);
	     port++) {
		const struct port_info *info = &view_port(view, port)->info;
		unsigned int vls = managed_vls(query, port);

		for (unsigned int block = 1; vls && block <= VLARB_BLOCKS; block++) {
			unsigned int capacity =
				block <= 2 ? info->vlarb_low_cap : info->vlarb_high_cap;
			struct sa_record record = query_record_of(query, end_port);

			sa_put(&record, VLARB_RECORD_PORT, query->topology->ports[port].number);
			sa_put(&record, VLARB_RECORD_BLOCK, block);
			if (vl_arbitration_wanted(&view->config->options, view->tables, port, vls,
						  block, capacity,
						  sa_place(&record, VLARB_RECORD_TABLE)))
				query_offer(query, &record);
		}
	}
}

enum sa_status vlarb_records_get(struct query *query)
{
	return query_list_ports(query, list_vlarb);
}
