/* PathRecord and MultiPathRecord: a step for each pair of a source and a destination. */
#include "base/alloc.h"
#include "sm/sa/path.h"
#include "sm/sa/records.h"
#include "sm/sa/state.h"

#define SERVICE_ID_BITS (SA_BIT(PATH_RECORD_SERVICE_HIGH) | SA_BIT(PATH_RECORD_SERVICE_LOW))
/* What the caller chooses for its packets, and gets back as it asked. */
#define ECHOED_BITS                                                                      \
	(SERVICE_ID_BITS | SA_BIT(PATH_RECORD_FLOW_LABEL) | SA_BIT(PATH_RECORD_TCLASS) | \
	 SA_BIT(PATH_RECORD_QOS_CLASS) | SA_BIT(PATH_RECORD_PKEY))

struct path_end {
	uint32_t port;
	uint16_t lid, lid_count;
	uint64_t prefix, guid;
	bool is_beyond_router; /* the GID is in another subnet, and the port is a router's */
};

struct path_search {
	struct path_request request; /* but for the ends */
	size_t pair_limit;
	/* A count of 0 stands for the first open_count of all ends. The sources come first. */
	size_t source_count, destination_count, open_count;
	struct path_end ends[];
};

static struct path_end end_of_port(const struct query *query, uint32_t port)
{
	unsigned int lmc = is_vport_number(port) ? 0 : query->topology->ports[port].lmc;

	return (struct path_end){ .port = port,
				  .lid = end_lid(query->visibility, port),
				  .lid_count = (uint16_t)(1U << lmc),
				  .prefix = query->view->config->options.subnet_prefix,
				  .guid = end_guid(query->visibility, port) };
}

static bool find_end_by_gid(const struct query *query, const uint8_t *gid, struct path_end *end)
{
	uint32_t port = sa_find_gid(query->sa, gid);

	if (port == NO_INDEX)
		return false;
	*end = end_of_port(query, port);
	end->prefix = gid_prefix(gid);
	end->guid = gid_guid(gid);
	return true;
}

static bool find_end(const struct query *query, unsigned int gid_field, unsigned int lid_field,
		     struct path_end *end)
{
	if (query_has(query, gid_field) &&
	    !find_end_by_gid(query, sa_bytes(&query->asked, gid_field), end))
		return false;
	if (!query_has(query, lid_field))
		return true;

	uint16_t lid = (uint16_t)sa_get(&query->asked, lid_field);
	uint32_t port = end_of_lid(query->visibility, lid);

	if (port == NO_INDEX ||
	    (query_has(query, gid_field) && port != end->port && lid != end->lid))
		return false;
	if (!query_has(query, gid_field))
		*end = end_of_port(query, port);
	end->lid = lid;
	end->lid_count = 1;
	return true;
}

/* False if the path cannot be what the selectors ask for. */
static bool put_path(const struct query *query, struct path *path, struct sa_record *record)
{
	if (!sa_fit(&query->asked, query->mask, PATH_RECORD_MTU, &path->mtu) ||
	    !sa_fit(&query->asked, query->mask, PATH_RECORD_RATE, &path->rate) ||
	    !sa_fit(&query->asked, query->mask, PATH_RECORD_LIFE, &path->packet_life))
		return false;
	if (query_has(query, PATH_RECORD_REVERSIBLE) &&
	    sa_get(&query->asked, PATH_RECORD_REVERSIBLE) && !path->reversible)
		return false;
	sa_put(record, PATH_RECORD_DLID, path->dlid);
	sa_put(record, PATH_RECORD_SLID, path->slid);
	sa_put(record, PATH_RECORD_REVERSIBLE, path->reversible);
	sa_put(record, PATH_RECORD_PKEY, path->pkey);
	sa_put(record, PATH_RECORD_SL, path->sl);
	sa_put_exactly(record, PATH_RECORD_MTU, path->mtu);
	sa_put_exactly(record, PATH_RECORD_RATE, path->rate);
	sa_put_exactly(record, PATH_RECORD_LIFE, path->packet_life);
	sa_copy_fields(record, &query->asked, query->mask & ECHOED_BITS);
	return true;
}

/*
 * With a HopLimit of 0, Linux sends no GRH, and a port that requires one drops the packet. Virtual
 * ports do. A physical port that does is recognised only by the GRH of its own request.
 */
static uint8_t hop_limit(const struct query *query, const struct path_end *source,
			 const struct path_end *destination)
{
	if (destination->is_beyond_router)
		return UINT8_MAX;
	if (is_vport_number(source->port) || is_vport_number(destination->port))
		return (uint8_t)query->view->config->options.virt_default_hop_limit;
	return query->from.has_grh;
}

/* Pairs of LIDs at the same offset come first: their routes were made to differ from each other. */
static void list_paths(struct query *query, const struct path_end *source,
		       const struct path_end *destination)
{
	const struct path_search *search = query->state;
	struct path_request request = search->request;
	struct sa_record record = { .layout = &sa_path_layout };
	unsigned int fewer = MIN(source->lid_count, destination->lid_count);
	unsigned int more = MAX(source->lid_count, destination->lid_count);
	bool source_has_more = source->lid_count > destination->lid_count;
	size_t found = 0;

	request.source = source->port;
	request.destination = destination->port;
	sa_put_gid(&record, PATH_RECORD_SGID, source->prefix, source->guid);
	sa_put_gid(&record, PATH_RECORD_DGID, destination->prefix, destination->guid);
	for (unsigned int i = 0; i < fewer * more && found < search->pair_limit;
	     i++, query->work++) {
		unsigned int shift = i / fewer, offset = i % fewer,
			     shifted = (offset + shift) % more;
		struct path path;

		request.slid = (uint16_t)(source->lid + (source_has_more ? shifted : offset));
		request.dlid = (uint16_t)(destination->lid + (source_has_more ? offset : shifted));
		if (path_resolve(query->visibility, &request, &path) ||
		    !put_path(query, &path, &record))
			continue;
		sa_put(&record, PATH_RECORD_PREFERENCE, shift != 0);
		sa_put(&record, PATH_RECORD_HOP_LIMIT, hop_limit(query, source, destination));
		query_add(query, &record);
		found++;
	}
}

static size_t choices(const struct query *query, size_t count)
{
	const struct path_search *search = query->state;

	return count ? count : search->open_count;
}

static struct path_end open_end(const struct query *query, size_t position)
{
	uint32_t end = ends_at(query->visibility, position);

	return end == NO_INDEX ? (struct path_end){ 0 } : end_of_port(query, end);
}

static void take_pair(struct query *query, uint64_t step)
{
	const struct path_search *search = query->state;
	size_t width = choices(query, search->destination_count), row = step / width,
	       column = step % width;
	struct path_end source = search->source_count ? search->ends[row] : open_end(query, row);
	struct path_end destination = search->destination_count ?
					      search->ends[search->source_count + column] :
					      open_end(query, column);

	if (source.lid && destination.lid && query_sees(query, source.port) &&
	    query_sees(query, destination.port))
		list_paths(query, &source, &destination);
}

static bool has_selected(const struct query *query, unsigned int field)
{
	return query_has_all(query, SA_BIT(field) | SA_BIT(field - 1)) &&
	       sa_get(&query->asked, field - 1) != UMAD_SA_SELECTOR_LARGEST_AVAIL;
}

static enum sa_status check_request(const struct query *query)
{
	uint64_t mtu = sa_get(&query->asked, PATH_RECORD_MTU),
		 rate = sa_get(&query->asked, PATH_RECORD_RATE);

	if (query->mask & SERVICE_ID_BITS && !query_has_all(query, SERVICE_ID_BITS))
		return SA_TOO_FEW_COMPONENTS;
	if ((has_selected(query, PATH_RECORD_MTU) && (!mtu || mtu > MTU_CODE_HIGHEST)) ||
	    (has_selected(query, PATH_RECORD_RATE) &&
	     !link_mbps_from_rate_code((unsigned int)rate)))
		return SA_INVALID;
	return SA_OK;
}

static struct path_search *make_search(struct query *query, size_t source_count,
				       size_t destination_count)
{
	const struct sa_record *asked = &query->asked;
	struct path_search *search = xmalloc(sizeof(*search) + (source_count + destination_count) *
								       sizeof(*search->ends));
	size_t count = query_has(query, PATH_RECORD_COUNT) ? sa_get(asked, PATH_RECORD_COUNT) : 0;

	search->request = (struct path_request){
		.pkey = query_has(query, PATH_RECORD_PKEY) ?
				(uint16_t)sa_get(asked, PATH_RECORD_PKEY) :
				0,
		.has_service_id = query_has_all(query, SERVICE_ID_BITS),
		.has_qos_class = query_has(query, PATH_RECORD_QOS_CLASS),
		.has_sl = query_has(query, PATH_RECORD_SL),
		.service_id = wire_get64(sa_bytes(asked, PATH_RECORD_SERVICE_HIGH)),
		.qos_class = (uint16_t)sa_get(asked, PATH_RECORD_QOS_CLASS),
		.sl = (uint8_t)sa_get(asked, PATH_RECORD_SL),
	};
	if (!search->request.pkey)
		query->mask &= ~SA_BIT(PATH_RECORD_PKEY);
	search->pair_limit = MIN(count ? count : SIZE_MAX, query->enough);
	search->source_count = source_count;
	search->destination_count = destination_count;
	/*
	 * Virtual functions are left out of a request for all paths, which would have too many
	 * pairs.
	 */
	search->open_count = source_count || destination_count ? ends_count(query->visibility) :
								 query->topology->end_port_count;
	query->state = search;
	return search;
}

static enum sa_status list_pairs(struct query *query)
{
	const struct path_search *search = query->state;

	query->take_step = take_pair;
	query->end_step = (uint64_t)choices(query, search->source_count) *
			  choices(query, search->destination_count);
	return query->end_step > ANSWER_MAX_BYTES / sa_path_layout.bytes ? SA_NO_RESOURCES : SA_OK;
}

static const struct group *find_group(const struct query *query)
{
	const struct groups *groups = &query->sa->groups;

	if (query_has(query, PATH_RECORD_DGID))
		return groups_find(groups, sa_bytes(&query->asked, PATH_RECORD_DGID));
	HASH_FOR_EACH(group, groups->by_mgid)
		if (group->mlid == sa_get(&query->asked, PATH_RECORD_DLID))
			return group;
	return NULL;
}

static void list_group_path(struct query *query)
{
	static const unsigned int same[][2] = {
		{ PATH_RECORD_DLID, MCMEMBER_MLID },
		{ PATH_RECORD_PKEY, MCMEMBER_PKEY },
		{ PATH_RECORD_SL, MCMEMBER_SL },
		{ PATH_RECORD_TCLASS, MCMEMBER_TCLASS },
		{ PATH_RECORD_FLOW_LABEL, MCMEMBER_FLOW_LABEL },
		{ PATH_RECORD_HOP_LIMIT, MCMEMBER_HOP_LIMIT },
	};
	const struct group *group = find_group(query);
	struct sa_record record = { .layout = &sa_path_layout };
	struct path_end source = end_of_port(query, query->requester);

	if (!group || !find_end(query, PATH_RECORD_SGID, PATH_RECORD_SLID, &source) ||
	    !query_sees(query, source.port) ||
	    !visibility_key(query->visibility, source.port, group->pkey) ||
	    !visibility_key(query->visibility, query->requester, group->pkey))
		return;
	memcpy(sa_place(&record, PATH_RECORD_DGID), sa_bytes(&group->record, MCMEMBER_MGID),
	       GID_BYTES);
	sa_put_gid(&record, PATH_RECORD_SGID, source.prefix, source.guid);
	sa_put(&record, PATH_RECORD_SLID, source.lid);
	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		sa_put(&record, same[i][0], sa_get(&group->record, same[i][1]));
	sa_put_exactly(&record, PATH_RECORD_MTU, sa_get(&group->record, MCMEMBER_MTU));
	sa_put_exactly(&record, PATH_RECORD_RATE, sa_get(&group->record, MCMEMBER_RATE));
	sa_put_exactly(&record, PATH_RECORD_LIFE, sa_get(&group->record, MCMEMBER_LIFE));
	query->mask &=
		~(SERVICE_ID_BITS | SA_BIT(PATH_RECORD_RAW) | SA_BIT(PATH_RECORD_REVERSIBLE) |
		  SA_BIT(PATH_RECORD_COUNT) | SA_BIT(PATH_RECORD_QOS_CLASS));
	query_offer(query, &record);
}

static bool is_to_group(const struct query *query)
{
	if (query_has(query, PATH_RECORD_DGID))
		return gid_is_multicast(sa_bytes(&query->asked, PATH_RECORD_DGID));
	return query_has(query, PATH_RECORD_DLID) &&
	       sa_get(&query->asked, PATH_RECORD_DLID) >= LID_MULTICAST_BASE;
}

/*
 * Whether a GID and a LID name different ports. Hidden ports do not count: that would reveal them.
 */
static bool names_two_ports(const struct query *query, unsigned int gid_field,
			    unsigned int lid_field)
{
	if (!query_has_all(query, SA_BIT(gid_field) | SA_BIT(lid_field)))
		return false;

	uint32_t by_gid = sa_find_gid(query->sa, sa_bytes(&query->asked, gid_field));
	uint32_t by_lid =
		end_of_lid(query->visibility, (unsigned int)sa_get(&query->asked, lid_field));

	return by_gid != by_lid && by_gid != NO_INDEX && by_lid != NO_INDEX &&
	       query_sees(query, by_gid) && query_sees(query, by_lid);
}

/* The path ends at a router, and describes only the way there. */
static enum sa_status list_paths_to_router(struct query *query, uint32_t source,
					   struct path_end *end)
{
	const struct path_search *search = query->state;
	const uint8_t *gid = sa_bytes(&query->asked, PATH_RECORD_DGID);
	uint32_t router = router_paths_choose(&query->sa->routers, query->visibility, source,
					      search->request.pkey, gid_prefix(gid));

	if (router == NO_INDEX)
		return SA_OK;
	*end = end_of_port(query, router);
	if (query_has(query, PATH_RECORD_DLID)) {
		end->lid = (uint16_t)sa_get(&query->asked, PATH_RECORD_DLID);
		end->lid_count = 1;
	}
	end->prefix = gid_prefix(gid);
	end->guid = gid_guid(gid);
	end->is_beyond_router = true;
	return topology_find_lid(query->topology, end->lid) == router ? list_pairs(query) : SA_OK;
}

enum sa_status path_records_get(struct query *query)
{
	bool has_source = query_has(query, PATH_RECORD_SGID) || query_has(query, PATH_RECORD_SLID);
	bool has_destination =
		query_has(query, PATH_RECORD_DGID) || query_has(query, PATH_RECORD_DLID);
	enum sa_status status = check_request(query);

	query->sa->counts.path_requests++;
	if (status)
		return status;
	if (query->header.mad.method == UMAD_METHOD_GET)
		query->enough = 1;
	if (is_to_group(query)) {
		list_group_path(query);
		return SA_OK;
	}

	struct path_search *search = make_search(query, has_source, has_destination);

	if (!find_end(query, PATH_RECORD_SGID, PATH_RECORD_SLID, search->ends))
		return names_two_ports(query, PATH_RECORD_SGID, PATH_RECORD_SLID) ? SA_INVALID :
										    SA_OK;
	/* Going on for a source that is hidden would show that it exists. */
	if (has_source && !query_sees(query, search->ends[0].port))
		return SA_OK;
	if (query_has(query, PATH_RECORD_DGID) &&
	    gid_is_foreign(query->view, sa_bytes(&query->asked, PATH_RECORD_DGID)))
		return list_paths_to_router(query,
					    has_source ? search->ends[0].port : query->requester,
					    search->ends + has_source);
	if (!find_end(query, PATH_RECORD_DGID, PATH_RECORD_DLID, search->ends + has_source))
		return names_two_ports(query, PATH_RECORD_DGID, PATH_RECORD_DLID) ? SA_INVALID :
										    SA_OK;
	return list_pairs(query);
}

/* The fields from RawTraffic to PacketLifeTime are PathRecord's, in its order. */
static void restate_as_path_query(struct query *query)
{
	struct sa_record path = { .layout = &sa_path_layout };
	uint64_t mask = (query->mask & (SA_BIT(MULTIPATH_LIFE + 1) - 1)) << PATH_RECORD_RAW;

	for (unsigned int field = MULTIPATH_RAW; field <= MULTIPATH_LIFE; field++)
		sa_put(&path, PATH_RECORD_RAW + field, sa_get(&query->asked, field));
	sa_put(&path, PATH_RECORD_SERVICE_HIGH, sa_get(&query->asked, MULTIPATH_SERVICE_HIGH));
	sa_put(&path, PATH_RECORD_SERVICE_LOW, sa_get(&query->asked, MULTIPATH_SERVICE_LOW));
	if (query_has(query, MULTIPATH_SERVICE_HIGH))
		mask |= SA_BIT(PATH_RECORD_SERVICE_HIGH);
	if (query_has(query, MULTIPATH_SERVICE_LOW))
		mask |= SA_BIT(PATH_RECORD_SERVICE_LOW);
	query->asked = path;
	query->mask = mask;
	query->layout = &sa_path_layout;
}

enum sa_status multipath_records_get(struct query *query)
{
	size_t source_count = sa_get(&query->asked, MULTIPATH_SGID_COUNT);
	size_t destination_count = sa_get(&query->asked, MULTIPATH_DGID_COUNT);

	query->sa->counts.path_requests++;
	if (!query_has_all(query, SA_BIT(MULTIPATH_SGID_COUNT) | SA_BIT(MULTIPATH_DGID_COUNT)))
		return SA_TOO_FEW_COMPONENTS;
	if (!source_count || !destination_count ||
	    (source_count + destination_count) * GID_BYTES > query->rest_bytes)
		return SA_INVALID;
	restate_as_path_query(query);

	struct path_search *search = make_search(query, source_count, destination_count);
	enum sa_status status = check_request(query);
	size_t pairs = source_count * destination_count;

	if (status)
		return status;
	for (size_t i = 0; i < source_count + destination_count; i++)
		if (!find_end_by_gid(query, query->rest + i * GID_BYTES, &search->ends[i]) ||
		    !query_sees(query, search->ends[i].port))
			return SA_INVALID_GID;
	/* NumbPath counts all paths here, and they are spread over the pairs. */
	query->enough = search->pair_limit;
	search->pair_limit = (search->pair_limit - 1) / pairs + 1;
	return list_pairs(query);
}
