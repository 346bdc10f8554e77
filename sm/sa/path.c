#include "sm/sa/path.h"

#include "base/alloc.h"
#include "sm/policy/vl_tables.h"
#include "sm/sa/ends.h"

/* The highest rate code that the drivers of each generation of adapters know. */
enum { RATE_CODE_EDR = 18, RATE_CODE_2X = 20, RATE_CODE_HDR = 22, RATE_CODE_NDR = 24 };

const char *path_verdict_text(enum path_verdict verdict)
{
	static const char *const texts[] = {
		[PATH_FOUND] = "there is a path",
		[PATH_NO_PARTITION] = "they share no such partition with a full member among them",
		[PATH_NO_ROUTE] = "the forwarding tables do not lead from one to the other",
		[PATH_WRONG_SL] = "the QoS policy or the routes call for another SL",
		[PATH_SL_DROPPED] = "a port on the way maps its SL to VL 15, which drops it",
	};

	return texts[verdict];
}

static void pass_link(struct bottleneck *least, const struct port *port)
{
	uint32_t mbps = link_rate_mbps(port->lanes, port->speed);

	if (port->mtu)
		least->mtu = MIN(least->mtu, port->mtu);
	if (mbps)
		least->mbps = MIN(least->mbps, mbps);
}

/* A switch's port 0 has no cable, and takes less than the switch forwards. */
static void pass_end_port(struct bottleneck *least, const struct view *view, uint32_t port)
{
	pass_link(least, &view->topology->ports[port]);
	if (view->nodes && view_port(view, port)->info.mtu_cap)
		least->mtu = MIN(least->mtu, view_port(view, port)->info.mtu_cap);
}

static unsigned int highest_rate_code(const struct view *view, uint32_t port)
{
	const struct port_info *info = view->nodes ? &view_port(view, port)->info : NULL;

	if (!info || info->capabilities2 & PORT_CAP2_XDR)
		return RATE_CODE_HIGHEST;
	if (info->capabilities2 & PORT_CAP2_NDR)
		return RATE_CODE_NDR;
	if (info->capabilities2 & PORT_CAP2_HDR)
		return RATE_CODE_HDR;
	return info->capabilities2 & PORT_CAP2_WIDTH_2X ? RATE_CODE_2X : RATE_CODE_EDR;
}

static uint8_t rate_code_for(uint32_t mbps, unsigned int highest_code)
{
	return link_rate_code(mbps == UNKNOWN_MBPS ? 0 : mbps, highest_code);
}

uint8_t path_port_mtu(const struct view *view, uint32_t port)
{
	struct bottleneck least = { MTU_CODE_HIGHEST, UNKNOWN_MBPS };

	pass_end_port(&least, view, port);
	return least.mtu;
}

uint8_t path_port_rate(const struct view *view, uint32_t port)
{
	struct bottleneck least = { MTU_CODE_HIGHEST, UNKNOWN_MBPS };

	pass_end_port(&least, view, port);
	return rate_code_for(least.mbps, highest_rate_code(view, port));
}

/* These are remembered, since reading them from the view takes several cache misses. */
static struct end_limits limits_of(const struct visibility *visibility, uint32_t port)
{
	struct end_limits *limits = &visibility->end_limits[port];

	if (!limits->mtu)
		*limits = (struct end_limits){ path_port_mtu(visibility->view, port),
					       (uint8_t)highest_rate_code(visibility->view, port) };
	return *limits;
}

static bool may_drop_sl(const struct view *view, uint8_t sl)
{
	const struct options *options = &view->config->options;
	bool may = view->tables->vl_plan;

	for (unsigned int kind = 0; kind < QOS_PORT_KINDS; kind++)
		may |= sl2vl_lookup(options->qos_ports[kind].sl2vl, sl) == VL_DROP;
	return may && options->qos;
}

static bool drops_sl(const struct view *view, uint32_t source, const struct path *path)
{
	const struct port *ports = view->topology->ports;
	uint32_t input = source;
	struct route route;

	if (!may_drop_sl(view, path->sl) || tables_walk(view->tables, source, path->dlid, &route))
		return false;
	for (unsigned int hop = 0; hop < route.hops; hop++) {
		uint32_t output = route.exits[hop];
		uint64_t map = vl_map_wanted(&view->config->options, view->tables, input, output,
					     MAX(ports[output].vls, 1));

		if (sl2vl_lookup(map, path->sl) == VL_DROP)
			return true;
		input = ports[output].peer;
	}
	return false;
}

/* routes[0] gets the way from source to destination, and routes[1] the way back. */
static void follow_routes(const struct visibility *visibility, const struct path_request *request,
			  const struct path *path, struct route_outcome routes[2])
{
	const struct topology *topology = visibility->view->topology;
	bool needs_no_switch = request->source == request->destination ||
			       topology->ports[request->source].peer == request->destination;

	routes[0] = routes[1] =
		(struct route_outcome){ needs_no_switch, { MTU_CODE_HIGHEST, UNKNOWN_MBPS } };
	if (!needs_no_switch && MAX(path->slid, path->dlid) <= topology->top_lid)
		route_map_follow(visibility->routes, (uint16_t[]){ path->slid, path->dlid },
				 routes);
}

static void match_qos_policy(const struct view *view, const struct path_request *request,
			     struct path *path)
{
	const struct config *config = view->config;
	struct qos_query query = {
		.topology = view->topology,
		.partitions = config->partitions,
		.source = request->source,
		.destination = request->destination,
		.manager = view->local_port,
		.pkey = path->pkey & PKEY_BASE_MASK,
		.names_pkey = request->pkey,
		.has_service_id = request->has_service_id,
		.has_qos_class = request->has_qos_class,
		.service_id = request->service_id,
		.qos_class = request->qos_class,
	};

	if (!config->options.qos || !config->qos_policy ||
	    !qos_policy_match(config->qos_policy, &query, &path->qos))
		path->qos = (struct qos_level){ 0 };
}

/*
 * The QoS policy goes first, then the request, then the partition. A VL plan then adjusts the SL.
 */
static uint8_t choose_sl(const struct view *view, const struct path_request *request,
			 const struct path *path)
{
	const struct vl_plan *plan = view->tables->vl_plan;
	uint8_t level = view->config->options.qos ? path->partition->sl : 0;

	if (path->qos.has_sl)
		level = path->qos.sl;
	else if (request->has_sl)
		level = plan ? vl_plan_qos_sl_of_path(plan, request->sl) : request->sl;
	return tables_path_sl(view->tables, request->source, path->dlid, level);
}

static void measure(const struct visibility *visibility, const struct path_request *request,
		    const struct route_outcome routes[2], struct path *path)
{
	const struct view *view = visibility->view;
	struct end_limits source = limits_of(visibility, request->source);
	struct end_limits destination = limits_of(visibility, request->destination);
	struct bottleneck least = routes[0].least;

	pass_link(&least, &view->topology->ports[request->source]);
	pass_link(&least, &view->topology->ports[request->destination]);
	least.mtu = MIN(least.mtu, MIN(source.mtu, destination.mtu));
	/* A connection uses one MTU in both directions, and the way back may be another. */
	path->reversible = routes[1].delivered;
	if (path->reversible)
		least.mtu = MIN(least.mtu, routes[1].least.mtu);

	if (path->qos.has_mtu_limit)
		least.mtu = MIN(least.mtu, path->qos.mtu_limit);
	if (path->qos.has_rate_limit)
		least.mbps = MIN(least.mbps, link_mbps_from_rate_code(path->qos.rate_limit));
	path->mtu = least.mtu;
	/* A connection request passes the rate on to the destination. */
	path->rate = rate_code_for(least.mbps,
				   MIN(source.highest_rate_code, destination.highest_rate_code));
	if (request->source != request->destination)
		path->packet_life = path->qos.has_packet_life ?
					    path->qos.packet_life :
					    (uint8_t)view->config->options.subnet_timeout;
}

/* Between two physical ports, with a key that the two ends share. */
static enum path_verdict resolve_route(const struct visibility *visibility,
				       const struct path_request *request, uint16_t pkey,
				       struct path *path)
{
	const struct view *view = visibility->view;
	const struct port *ports = view->topology->ports;
	struct route_outcome routes[2];

	*path = (struct path){
		.slid = request->slid ? request->slid : ports[request->source].lid,
		.dlid = request->dlid ? request->dlid : ports[request->destination].lid,
		.pkey = pkey,
		.partition = pkey ? partitions_find(view->config->partitions, pkey) : NULL,
	};
	if (!path->partition)
		return PATH_NO_PARTITION;
	if (!view->tables || !path->slid || !path->dlid)
		return PATH_NO_ROUTE;
	follow_routes(visibility, request, path, routes);
	if (!routes[0].delivered)
		return PATH_NO_ROUTE;
	match_qos_policy(view, request, path);
	measure(visibility, request, routes, path);
	path->sl = choose_sl(view, request, path);
	if (request->has_sl && request->sl != path->sl)
		return PATH_WRONG_SL;
	return drops_sl(view, request->source, path) ? PATH_SL_DROPPED : PATH_FOUND;
}

struct path_request path_between_ports(const struct visibility *visibility,
				       const struct path_request *request)
{
	struct path_request physical = *request;

	physical.source = end_physical_port(visibility, request->source);
	physical.destination = end_physical_port(visibility, request->destination);
	physical.slid = is_vport_number(request->source) ? 0 : request->slid;
	physical.dlid = is_vport_number(request->destination) ? 0 : request->dlid;
	return physical;
}

/* A virtual function has the routes of its physical port's first LID, and keys of its own. */
enum path_verdict path_resolve(const struct visibility *visibility,
			       const struct path_request *request, struct path *path)
{
	uint16_t pkey = visibility_shared_key(visibility, request->source, request->destination,
					      request->pkey);

	if (!is_vport_number(request->source) && !is_vport_number(request->destination))
		return resolve_route(visibility, request, pkey, path);

	struct path_request physical = path_between_ports(visibility, request);

	if (physical.source == NO_INDEX || physical.destination == NO_INDEX)
		return PATH_NO_ROUTE;

	enum path_verdict verdict = resolve_route(visibility, &physical, pkey, path);

	if (is_vport_number(request->source))
		path->slid = end_lid(visibility, request->source);
	if (is_vport_number(request->destination))
		path->dlid = end_lid(visibility, request->destination);
	return verdict;
}
