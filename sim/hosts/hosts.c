#include "sim/hosts/hosts.h"

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <string.h>
#include <utlist.h>

#include "base/alloc.h"
#include "sim/device/datapath.h"
#include "sim/device/device.h"
#include "sim/device/packet.h"
#include "sim/hosts/host_state.h"
#include "sim/kernel/port.h"

#define SA_AT(member) offsetof(struct umad_sa_packet, member)
#define MEMBER_AT(member) offsetof(struct umad_sa_mcmember_record, member)

enum {
	QUERY_TIMEOUT_MS = 3000,
	FIRST_RETRY_SECONDS = 1,
	LAST_RETRY_SECONDS = 16,
	NEIGHBOURS_TRIED = 8,
	/* The component masks that Linux sends. */
	BROADCAST_JOIN_MASK = 0x10083,
	OTHER_JOIN_MASK = 0x173f7,
	LEAVE_MASK = 0x10003,
	PATH_MASK = 0x340c,
	IPV4_SIGNATURE = 0x401b,
	IPV6_SIGNATURE = 0x601b,
	LINK_LOCAL_TRANSIENT = 0xff12,
	/* In a PathRecord. */
	PATH_DGID_AT = 8,
	PATH_SGID_AT = 24,
	PATH_COUNT_AT = 49,
	PATH_PKEY_AT = 50,
};

static void put_mgid(const struct interface *interface, enum step step, uint8_t *mgid)
{
	uint64_t group = step == STEP_BROADCAST ? UINT32_MAX : 1;

	if (step == STEP_SOLICITED_NODE)
		group = 0x1ff000000U | (port_guid(interface->host->port, 0) & 0xffffff);
	wire_put16(mgid, LINK_LOCAL_TRANSIENT);
	wire_put16(mgid + 2, step >= STEP_ALL_IPV6_NODES ? IPV6_SIGNATURE : IPV4_SIGNATURE);
	wire_put32(mgid + 4, (uint32_t)interface->pkey << 16);
	wire_put64(mgid + 8, group);
}

static void fill_membership(const struct interface *interface, enum step step, uint8_t *record)
{
	if (step != STEP_BROADCAST) {
		memcpy(record, interface->broadcast, sizeof(interface->broadcast));
		wire_put16(record + MEMBER_AT(mlid), 0);
	}
	put_mgid(interface, step, record + MEMBER_AT(mgid));
	port_put_gid(interface->host->port, 0, record + MEMBER_AT(portgid));
	wire_put16(record + MEMBER_AT(pkey), interface->pkey);
	record[MEMBER_AT(scope_state)] = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER;
}

/* A host that this one can talk to, or else itself. */
static const struct lab_port *pick_neighbour(const struct interface *interface)
{
	const struct host *host = interface->host;
	const struct linux_hosts *all = host->all;
	uint16_t pkey = datapath_own_pkey(host->port, interface->pkey);

	for (size_t i = 1; i <= NEIGHBOURS_TRIED; i++) {
		const struct lab_port *other = all->hosts[(host->position + i) % all->count]->port;

		if (port_carries_data(other) && datapath_match_pkey(other, pkey) >= 0)
			return other;
	}
	return host->port;
}

static enum step step_of(const struct request *request)
{
	return (enum step)(request - request->interface->requests);
}

static bool is_join(enum step step)
{
	return step != STEP_CLASS_PORT_INFO && step != STEP_PATH;
}

static uint64_t fill_request(const struct request *request, struct mad_header *header,
			     uint8_t *record)
{
	const struct interface *interface = request->interface;
	enum step step = step_of(request);

	if (step == STEP_CLASS_PORT_INFO) {
		header->attribute = UMAD_ATTR_CLASS_PORT_INFO;
		return 0;
	}
	if (step == STEP_PATH) {
		header->attribute = UMAD_SA_ATTR_PATH_REC;
		port_put_gid(pick_neighbour(interface), 0, record + PATH_DGID_AT);
		port_put_gid(interface->host->port, 0, record + PATH_SGID_AT);
		record[PATH_COUNT_AT] = 1;
		wire_put16(record + PATH_PKEY_AT, interface->pkey);
		return PATH_MASK;
	}
	header->attribute = UMAD_SA_ATTR_MCMEMBER_REC;
	fill_membership(interface, step, record);
	if (request->state == REQUEST_LEAVING) {
		header->method = UMAD_SA_METHOD_DELETE;
		return LEAVE_MASK;
	}
	header->method = UMAD_METHOD_SET;
	return step == STEP_BROADCAST ? BROADCAST_JOIN_MASK : OTHER_JOIN_MASK;
}

static bool is_member(const struct interface *interface)
{
	return datapath_own_pkey(interface->host->port, interface->pkey);
}

static void send_request(void *context)
{
	struct request *request = context;
	struct host *host = request->interface->host;
	struct mad_header header = {
		.base_version = UMAD_BASE_VERSION,
		.class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION,
		.method = UMAD_METHOD_GET,
		.tid = ++host->last_tid,
	};
	struct mad_address sa = {
		.lid = host->sm_lid,
		.sl = host->sm_sl,
		.qpn = 1,
		.pkey_index = (uint16_t)MAX(datapath_match_pkey(host->port, PKEY_DEFAULT), 0),
	};
	uint8_t mad[MAD_BYTES] = { 0 };

	wire_put64(mad + SA_AT(comp_mask), fill_request(request, &header, mad + SA_AT(data)));
	mad_header_encode(&header, mad);
	request->tid = host->last_tid;
	host->client->send(host->client, mad, sizeof(mad), &sa, QUERY_TIMEOUT_MS);
}

/* Changes a request's state. A late answer to what it sent before is then ignored. */
static void enter(struct request *request, enum request_state state)
{
	request->state = state;
	request->tid = 0;
	request->retry_seconds = FIRST_RETRY_SECONDS;
	if (state == REQUEST_WANTED || state == REQUEST_LEAVING)
		loop_timer_start(request->timer, 0);
	else
		loop_timer_stop(request->timer);
}

static void take_success(struct request *request, const uint8_t *mad)
{
	struct interface *interface = request->interface;
	struct linux_hosts *all = interface->host->all;
	enum step step = step_of(request);

	all->counts.paths += step == STEP_PATH;
	all->counts.joins += is_join(step);
	enter(request, REQUEST_DONE);
	if (step == STEP_CLASS_PORT_INFO)
		enter(&interface->requests[STEP_BROADCAST], REQUEST_WANTED);
	if (step != STEP_BROADCAST)
		return;
	memcpy(interface->broadcast, mad + SA_AT(data), sizeof(interface->broadcast));
	while (step < all->last_step)
		enter(&interface->requests[++step], REQUEST_WANTED);
}

static struct request *find_request(const struct host *host, uint32_t tid)
{
	struct interface *interface;

	LL_FOREACH(host->interfaces, interface)
		for (enum step step = 0; step < STEPS; step++)
			if (interface->requests[step].tid == tid)
				return &interface->requests[step];
	return NULL;
}

/* mad is NULL after a timeout. */
static void take_outcome(struct host *host, const struct mad_header *header, const uint8_t *mad)
{
	struct lab_host_counts *counts = &host->all->counts;
	struct request *request = find_request(host, (uint32_t)header->tid);
	bool succeeded = mad && !header->status;

	if (!request)
		return;
	request->tid = 0;
	counts->timeouts += !mad;
	counts->refusals += mad && !succeeded;
	if (request->state == REQUEST_LEAVING) {
		counts->leaves += succeeded;
		enter(request, REQUEST_IDLE);
	} else if (succeeded) {
		take_success(request, mad);
	} else {
		loop_timer_start(request->timer, SECONDS(request->retry_seconds));
		request->retry_seconds = MIN(2 * request->retry_seconds, LAST_RETRY_SECONDS);
	}
}

static void on_received(void *context, const uint8_t *mad, size_t length,
			const struct mad_address *from)
{
	struct mad_header header = mad_header_decode(mad);

	take_outcome(context, &header, length == MAD_BYTES ? mad : NULL);
}

static void on_expired(void *context, const struct mad_header *header)
{
	take_outcome(context, header, NULL);
}

static void drop_interfaces(struct host *host)
{
	struct interface *interface, *next;

	LL_FOREACH_SAFE(host->interfaces, interface, next) {
		for (enum step step = 0; step < STEPS; step++)
			loop_timer_destroy(interface->requests[step].timer);
		free(interface);
	}
	host->interfaces = NULL;
}

static void shut_down(void *context)
{
	struct host *host = context;

	drop_interfaces(host);
	if (host->client)
		host->client->close(host->client);
	host->client = NULL;
}

/* Linux takes its memberships to be lost, so it joins again without leaving. */
static void restart(struct interface *interface)
{
	for (enum step step = 0; step < STEPS; step++)
		enter(&interface->requests[step],
		      step == STEP_CLASS_PORT_INFO ? REQUEST_WANTED : REQUEST_IDLE);
}

static void leave_partition(struct interface *interface)
{
	for (enum step step = 0; step < STEPS; step++) {
		struct request *request = &interface->requests[step];

		if (request->state != REQUEST_LEAVING)
			enter(request, request->state == REQUEST_DONE && is_join(step) ?
					       REQUEST_LEAVING :
					       REQUEST_IDLE);
	}
}

static void add_interfaces(struct host *host)
{
	for (unsigned int index = 0; index < port_pkey_slots(host->port); index++) {
		uint16_t pkey = port_pkey(host->port, index) | PKEY_FULL_MEMBER;
		struct interface *interface;

		LL_SEARCH_SCALAR(host->interfaces, interface, pkey, pkey);
		if (interface || pkey == PKEY_FULL_MEMBER)
			continue;
		interface = xcalloc(1, sizeof(*interface));
		interface->host = host;
		interface->pkey = pkey;
		for (struct request *request = interface->requests;
		     request < interface->requests + STEPS; request++) {
			request->interface = interface;
			request->timer = loop_timer_create(host->port->node->lab->loop,
							   send_request, request);
		}
		LL_APPEND(host->interfaces, interface);
		restart(interface);
	}
}

static void react(void *context)
{
	struct host *host = context;
	unsigned int events = host->events;
	struct interface *interface;

	host->events = 0;
	if (host->port->node->profile->keeps_sm_until_reregistered &&
	    !(events & PORT_EVENT_REREGISTER))
		events &= ~(unsigned int)PORT_EVENT_SM;

	bool starts_anew = events & (PORT_EVENT_STATE | PORT_EVENT_LID);

	/* The kernel's SA client stays, and with it the upper half of its TIDs. */
	if (starts_anew)
		drop_interfaces(host);
	if (!port_carries_data(host->port))
		return;
	/* A new MasterSMLID alone causes no joins; later requests just go to it. */
	if (starts_anew || events & (PORT_EVENT_SM | PORT_EVENT_REREGISTER) || !host->client) {
		host->sm_lid = host->port->info.sm_lid;
		host->sm_sl = host->port->info.sm_sl;
	}
	if (!host->client) {
		host->client = kernel_open_port(host->port, ROLE_CLIENT);
		host->client->receiver =
			(struct mad_receiver){ on_received, on_expired, shut_down, host };
	}
	LL_FOREACH(host->interfaces, interface)
		if (!is_member(interface))
			leave_partition(interface);
		else if (events & PORT_EVENT_REREGISTER ||
			 (events & PORT_EVENT_PKEYS && !has_carrier(interface)))
			restart(interface);
	add_interfaces(host);
}

static void on_port_changed(struct port_watch *watch, struct lab_port *port, unsigned int events)
{
	struct host *host = CONTAINER_OF(watch, struct host, watch);

	if (port != host->port || events == PORT_EVENT_OTHER)
		return;
	host->events |= events;
	loop_timer_start_within(host->reaction, 0);
}

static void stop_hosts(struct linux_hosts *all)
{
	for (size_t i = 0; i < all->count; i++) {
		struct host *host = all->hosts[i];

		shut_down(host);
		LIST_REMOVE(&host->watch, link);
		loop_timer_destroy(host->reaction);
		free(host);
	}
	free(all->hosts);
	free(all);
}

void lab_start_host(struct lab *lab, uint32_t port)
{
	struct linux_hosts *all = lab->hosts;

	if (!all)
		return;

	struct host *host = xcalloc(1, sizeof(*host));

	host->all = all;
	host->position = all->count;
	host->port = lab_port_at(lab, port);
	host->watch.changed = on_port_changed;
	host->reaction = loop_timer_create(lab->loop, react, host);
	LIST_INSERT_HEAD(&host->port->node->watches, &host->watch, link);
	loop_timer_start(host->reaction, 0);
	*ARRAY_PUSH(all->hosts, all->count, all->capacity) = host;
}

void lab_set_hosts(struct lab *lab, enum lab_hosts kind)
{
	static const enum step last_steps[] = {
		[LAB_HOSTS_BROADCAST] = STEP_BROADCAST,
		[LAB_HOSTS_IPV4] = STEP_PATH,
		[LAB_HOSTS_IPV6] = STEP_SOLICITED_NODE,
	};

	if (lab->hosts)
		stop_hosts(lab->hosts);
	lab->hosts = NULL;
	if (kind == LAB_HOSTS_OFF)
		return;
	lab->hosts = xcalloc(1, sizeof(*lab->hosts));
	lab->hosts->last_step = last_steps[kind];
	for (uint32_t port = 0; port < lab->topology->port_count + lab->vport_count; port++)
		if (port >= lab->topology->port_count || topology_is_host(lab->topology, port))
			lab_start_host(lab, port);
}

struct lab_host_counts lab_host_counts(const struct lab *lab)
{
	const struct linux_hosts *all = lab->hosts;
	struct lab_host_counts counts = all ? all->counts : (struct lab_host_counts){ 0 };

	for (size_t i = 0; all && i < all->count; i++) {
		const struct host *host = all->hosts[i];
		const struct interface *interface = find_interface(host, port_pkey(host->port, 0));
		bool is_ready = interface;

		for (enum step step = 0; is_ready && step <= all->last_step; step++)
			is_ready = interface->requests[step].state == REQUEST_DONE;
		counts.hosts += !host->port->vport || !host->port->vport->is_withdrawn;
		counts.ready += is_ready;
	}
	return counts;
}
