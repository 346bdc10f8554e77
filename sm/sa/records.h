/* The handlers of the records that come from the view, and of multicast membership. */
#ifndef SM_SA_RECORDS_H
#define SM_SA_RECORDS_H

#include "sm/sa/query.h"

/* fabric_records.c */
enum sa_status class_info_get(struct query *query);
enum sa_status node_records_get(struct query *query);
enum sa_status port_records_get(struct query *query);
enum sa_status switch_records_get(struct query *query);
enum sa_status link_records_get(struct query *query);
enum sa_status manager_records_get(struct query *query);

/* table_records.c */
enum sa_status lft_records_get(struct query *query);
enum sa_status mft_records_get(struct query *query);
enum sa_status pkey_records_get(struct query *query);
enum sa_status sl2vl_records_get(struct query *query);
enum sa_status vlarb_records_get(struct query *query);

/* path_records.c */
enum sa_status path_records_get(struct query *query);
enum sa_status multipath_records_get(struct query *query);

/* member_records.c */
enum sa_status member_records_get(struct query *query);
enum sa_status member_join(struct query *query);
enum sa_status member_leave(struct query *query);
/* Whether the present view would refuse a join that the expected configuration allows. */
bool member_join_awaits_config(const struct sa *sa, uint32_t requester,
			       const struct sa_record *asked);

/* The last port that goes by an end port's LID: itself, or all of a switch's. */
static inline uint32_t last_port_behind(const struct topology *topology, uint32_t end_port)
{
	const struct node *node = topology_node_of(topology, end_port);

	return node->type == NODE_SWITCH ? end_port + node->port_count : end_port;
}

#endif
