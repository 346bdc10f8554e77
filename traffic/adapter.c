#include "traffic/adapter.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/lines.h"
#include "fabric/names.h"
#include "traffic/jobs.h"
#include "traffic/link.h"
#include "traffic/transport.h"
#include "traffic/workload.h"

/* With one packet on the cable, one ready and one on the bus, both cable and bus stay busy. */
enum { FETCH_AHEAD_PACKETS = 3 };

bool adapter_can_take_part(const struct topology *topology, uint32_t port)
{
	return topology_is_host(topology, port) && topology->ports[port].lid &&
	       topology_find_lid(topology, topology->ports[port].lid) == port;
}

static void add_host(struct traffic *traffic, uint32_t port)
{
	uint32_t rank = traffic->host_count++;
	struct host *host = &traffic->hosts[rank];
	const struct link *inbound = &traffic->links[traffic->topology->ports[port].peer];

	host->link = &traffic->links[port];
	host->lid = traffic->topology->ports[port].lid;
	host->rank = (uint16_t)rank;
	host->lines = xcalloc(host->link->lane_count, sizeof(*host->lines));
	for (unsigned int vl = 0; vl < host->link->lane_count; vl++)
		STAILQ_INIT(&host->lines[vl].ends);
	host->link->from_rank = rank;
	for (unsigned int vl = 0; vl < inbound->lane_count; vl++)
		inbound->lanes[vl].far_end = host->rank;
}

/* `ibsmctl route --host-order` adds "# GUID", which tells the adapters of one host apart. */
static uint32_t port_in_comment(const struct topology *topology, const char *text)
{
	const char *comment = strstr(text, "# 0x");

	return comment ? topology_find_end_port(topology, strtoull(comment + 2, NULL, 16)) :
			 NO_INDEX;
}

static int add_listed_host(void *context, struct line *line)
{
	struct traffic *traffic = context;
	uint32_t port = port_in_comment(traffic->topology, line->text);
	const char *name = line_without_comment(line);
	struct error why;

	if (!*name)
		return 0;
	if (port == NO_INDEX && names_find_end_port(traffic->topology, name, &port, &why))
		return line_fail(line, "%s", why.text);
	if (!adapter_can_take_part(traffic->topology, port))
		return line_fail(line, "'%s' is not a host with a cable and a LID", name);
	if (traffic->links[port].from_rank != NO_INDEX)
		return line_fail(line, "'%s' is listed twice", name);
	add_host(traffic, port);
	return 0;
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct topology *topology = ((const struct traffic *)context)->topology;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = strverscmp(topology_node_of(topology, a)->description,
			       topology_node_of(topology, b)->description);

	return order ? order : COMPARE(a, b);
}

/* Unlike LIDs, names are the same under every subnet manager, and schedulers go by them. */
static void add_hosts_by_name(struct traffic *traffic)
{
	const struct topology *topology = traffic->topology;
	uint32_t *ports = xmemdup(topology->end_ports, topology->end_port_count * sizeof(*ports));

	qsort_r(ports, topology->end_port_count, sizeof(*ports), compare_names, traffic);
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (adapter_can_take_part(topology, ports[i]))
			add_host(traffic, ports[i]);
	free(ports);
}

static void add_hosts_of_jobs(struct traffic *traffic)
{
	uint32_t count, *ports = jobs_rank_ports(traffic, &count);

	for (uint32_t rank = 0; rank < count; rank++)
		add_host(traffic, ports[rank]);
	free(ports);
}

int adapters_create(struct traffic *traffic, struct error *error)
{
	const struct topology *topology = traffic->topology;
	const char *hosts_file = traffic->setup.hosts_file;
	int status = 0;

	traffic->hosts = xcalloc_huge(topology_host_count(topology), sizeof(*traffic->hosts));
	if (*hosts_file && traffic->path.job_count)
		status = error_set(error, -EINVAL, "give either hosts or jobs");
	else if (traffic->path.job_count)
		add_hosts_of_jobs(traffic);
	else if (*hosts_file)
		status = lines_read(hosts_file, MEBIBYTES(16), add_listed_host, traffic, error);
	else
		add_hosts_by_name(traffic);
	if (!status && traffic->host_count < 2)
		return error_set(error, -EINVAL, "traffic needs two hosts, and there %s",
				 traffic->host_count ? "is one" : "are none");
	return status;
}

void adapters_destroy(struct traffic *traffic)
{
	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		free(traffic->hosts[rank].lines);
	free(traffic->hosts);
	free(traffic->members);
}

int adapter_find(const struct traffic *traffic, const char *name, uint32_t *rank,
		 struct error *error)
{
	uint32_t port;
	int status = names_find_end_port(traffic->topology, name, &port, error);

	if (status)
		return status;
	*rank = traffic->links[port].from_rank;
	if (*rank == NO_INDEX)
		return error_set(error, -EINVAL, "'%s' is not one of the hosts in this run", name);
	return 0;
}

void adapter_line_up(struct host *host, struct pair_end *end, unsigned int sl)
{
	const struct lane *lane = link_lane_for(host->link, 0, sl);

	if (end->is_in_line)
		return;
	end->is_in_line = true;
	STAILQ_INSERT_TAIL(&host->lines[lane ? lane->vl : 0].ends, end, in_line);
}

void adapter_send(struct traffic *traffic, struct host *host, struct packet *packet)
{
	struct lane *lane = link_lane_for(host->link, 0, packet->sl);

	if (!lane) {
		link_drop(traffic, packet, NULL, DROP_NO_VL);
		return;
	}
	uint64_t fetched_ps = host_cost_use_bus(&host->cost, &traffic->setup.bus, BUS_TO_ADAPTER,
						packet->payload_bytes, traffic->now_ps);

	if (host->link->owes_sent)
		link_report_sent(traffic, host->link);
	host->lines[lane->vl].fetched++;
	if (fetched_ps == traffic->now_ps)
		link_enqueue(traffic, lane, packet);
	else
		agenda_add(traffic->agenda, fetched_ps, packet, EVENT_FETCHED, lane->vl);
}

void adapter_on_fetched(struct traffic *traffic, struct packet *packet, unsigned int vl)
{
	link_enqueue(traffic, &traffic->hosts[packet->source_rank].link->lanes[vl], packet);
}

/*
 * For runs with congestion control. An end that has to wait keeps is_in_line, so that its queue
 * pair is not freed meanwhile.
 */
static void serve_unless_delayed(struct traffic *traffic, struct host *host, struct pair_end *end)
{
	struct flow flow = transport_flow_of(end);
	uint64_t ready_ps = congestion_ready_ps(traffic, &flow);

	if (ready_ps > traffic->now_ps) {
		network_schedule(traffic, ready_ps, EVENT_DELAY_OVER, end);
		return;
	}
	end->is_in_line = false;
	struct packet *packet = transport_next_packet(traffic, end);

	if (packet) {
		congestion_on_sent(traffic, &flow, packet->wire_bytes);
		adapter_send(traffic, host, packet);
	}
}

void adapter_on_delay_over(struct traffic *traffic, struct pair_end *end)
{
	struct flow flow = transport_flow_of(end);

	end->is_in_line = false;
	adapter_line_up(&traffic->hosts[flow.sender], end, flow.sl);
	adapter_run(traffic, &traffic->hosts[flow.sender]);
}

/* False if the line is empty or has to wait. */
static bool serve_line(struct traffic *traffic, struct host *host, struct send_line *line)
{
	struct pair_end *end = STAILQ_FIRST(&line->ends);

	if (!end || line->fetched >= FETCH_AHEAD_PACKETS)
		return false;
	STAILQ_REMOVE_HEAD(&line->ends, in_line);
	if (traffic->congestion) {
		serve_unless_delayed(traffic, host, end);
		return true;
	}
	end->is_in_line = false;
	struct packet *packet = transport_next_packet(traffic, end);

	if (packet)
		adapter_send(traffic, host, packet);
	return true;
}

void adapter_run(struct traffic *traffic, struct host *host)
{
	/* An end that was served may line up again, for any VL. */
	for (bool served = true; served;) {
		served = false;
		for (unsigned int vl = 0; vl < host->link->lane_count; vl++)
			served |= serve_line(traffic, host, &host->lines[vl]);
	}
}

uint64_t adapters_count_early_packets(const struct traffic *traffic)
{
	uint64_t count = 0;

	for (uint32_t rank = 0; traffic->adapters_can_book && rank < traffic->host_count; rank++) {
		const struct host *host = &traffic->hosts[rank];
		const struct lane *lane = host->link->lanes;

		if (!lane->bookable_sls || lane->sent_ps <= traffic->now_ps)
			continue;
		/* Booked packets are not listed, so they count as being of the mean size. */
		double booked = ceil((double)(lane->sent_ps - traffic->now_ps) /
				     (traffic->workloads->mean_wire_bytes * lane->ps_per_byte));
		uint64_t held = (uint64_t)booked + host->lines->fetched - host->link->owes_sent;

		count += held - MIN(held, FETCH_AHEAD_PACKETS);
	}
	return count;
}

bool adapter_has_backlog(const struct traffic *traffic, const struct link *link)
{
	const struct send_line *lines = traffic->hosts[link->from_rank].lines;

	for (unsigned int vl = 0; vl < link->lane_count; vl++)
		if (!STAILQ_EMPTY(&lines[vl].ends) || lines[vl].fetched > (vl == link->last_vl))
			return true;
	return false;
}

void adapter_count_sent(struct traffic *traffic, const struct link *link)
{
	traffic->hosts[link->from_rank].lines[link->last_vl].fetched--;
}

/* Moves new data to memory and to the application. Returns when its buffer is free again. */
static uint64_t store(struct traffic *traffic, struct host *host, const struct packet *packet)
{
	struct workload *workload = &traffic->workloads[packet->class_index];
	uint64_t stored_ps = host_cost_use_bus(&host->cost, &traffic->setup.bus, BUS_TO_MEMORY,
					       packet->payload_bytes,
					       MAX(traffic->now_ps, host->receiver_free_ps));

	traffic->hosts[packet->source_rank].sent_bytes += packet->payload_bytes;
	host->received_bytes += packet->payload_bytes;
	meter_add_packet(&workload->meter, traffic->batch, packet);
	if (packet->is_last) {
		uint64_t work_ps = host_cost_arrival_ps(&traffic->setup, workload->class,
							packet->message_bytes);
		uint64_t delivered_ps = host_cost_use_cpu(&host->cost, work_ps, stored_ps);

		/* While a message waits for the processor, there is no room for the next. */
		if (work_ps)
			host->receiver_free_ps = delivered_ps - work_ps;
		meter_add_message(&workload->meter, traffic->batch,
				  delivered_ps - packet->created_ps);
		workload_on_delivery(traffic, workload, host, delivered_ps);
	}
	return stored_ps;
}

static void notify_sender(struct traffic *traffic, struct host *host, const struct packet *marked)
{
	const struct traffic_class *class = traffic->workloads[marked->class_index].class;
	struct packet model = {
		.kind = PACKET_NOTIFICATION,
		.psn = marked->sl,
		.wire_bytes = NOTIFICATION_BYTES,
		.dlid = traffic->hosts[marked->source_rank].lid,
		.source_rank = host->rank,
		.class_index = marked->class_index,
	};

	model.sl = tables_path_sl(traffic->path.tables, host->link->port, model.dlid,
				  (uint8_t) class->sl) &
		   0xfU;
	adapter_send(traffic, host, packet_make(&traffic->pool, &model));
}

static void take_notification(struct traffic *traffic, const struct host *host,
			      const struct packet *packet)
{
	bool is_datagram = traffic->workloads[packet->class_index].class->service == SERVICE_UD;

	congestion_on_notified(
		traffic, &(struct flow){ host->rank, is_datagram ? NO_INDEX : packet->source_rank,
					 packet->class_index, (uint8_t)packet->psn });
}

void adapter_on_tail(struct traffic *traffic, struct packet *packet)
{
	struct lane *lane = packet->came_by;
	struct host *host = lane->far_end == NO_HOST ? NULL : &traffic->hosts[lane->far_end];
	bool is_multicast = packet->dlid >= LID_MULTICAST_BASE;
	uint32_t blocks = packet_blocks(packet);
	uint64_t freed_ps = traffic->now_ps;

	if (link_draw_loss(traffic)) {
		link_drop(traffic, packet, lane, DROP_LOSS);
	} else if (!is_multicast && (!host || packet->dlid != host->lid)) {
		link_drop(traffic, packet, lane, DROP_NO_ROUTE);
	} else if (host && packet->kind == PACKET_NOTIFICATION) {
		take_notification(traffic, host, packet);
		transport_end_packet(traffic, packet);
	} else {
		if (host && packet->is_marked)
			notify_sender(traffic, host, packet);
		/* A group may have members that take no part in the run. */
		if (host && transport_receive(traffic, packet))
			freed_ps = store(traffic, host, packet);
		bool may_answer = host && packet->pair;

		transport_end_packet(traffic, packet);
		if (may_answer)
			adapter_run(traffic, host);
	}
	link_return_credits(traffic, lane, blocks, freed_ps);
}
