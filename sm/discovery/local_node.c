#include "sm/discovery/local_node.h"

#include "base/alloc.h"
#include "sm/discovery/neighbours.h"

struct local_node {
	struct mad_stream *stream;
	struct subnet *subnet;
	const struct keyring *keyring;
	void (*done)(void *context);
	void *context;
	uint8_t port_number;
	unsigned int attempts;
	bool asking;
};

static bool next(void *context, struct mad_request *request)
{
	struct local_node *local = context;

	if (local->asking || local->subnet->local ||
	    local->attempts > keyring_guess_count(local->keyring))
		return false;
	local->asking = true;
	smp_init_directed(request->mad, &(struct smp_path){ 0 }, UMAD_METHOD_GET,
			  UMAD_SM_ATTR_NODE_INFO, 0,
			  keyring_guess(local->keyring, 0, local->attempts++));
	request->address.lid = MAD_PERMISSIVE_LID;
	return true;
}

static void add_to_subnet(const struct local_node *local, const uint8_t *data, uint64_t m_key)
{
	struct subnet *subnet = local->subnet;
	struct node_info info;

	node_info_decode(&info, data);
	if (info.type != NODE_SWITCH)
		info.local_port = local->port_number;
	if (!node_info_is_plausible(&info, true))
		return;
	struct device *device = subnet_add(subnet, &info);

	subnet->local = port_end(&device->ports[info.local_port]);
	subnet->local->guid = info.port_guid;
	subnet->local->m_key = m_key;
	subnet->paths_stale = true;
	port_read_again(subnet->local);
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct local_node *local = context;

	local->asking = false;
	if (!result)
		add_to_subnet(local, mad + SMP_DATA_AT, wire_get64(request->mad + SMP_M_KEY_AT));
}

static void finish(void *context)
{
	struct local_node *local = context;

	local->done(local->context);
}

struct local_node *local_node_create(struct transactions *smps, struct subnet *subnet,
				     const struct keyring *keyring, void (*done)(void *context),
				     void *context)
{
	static const struct mad_stream_handlers handlers = { .next = next,
							     .reply = reply,
							     .finish = finish };
	struct local_node *local = xmalloc(sizeof(*local));

	*local = (struct local_node){
		.subnet = subnet, .keyring = keyring, .done = done, .context = context
	};
	local->stream = mad_stream_create(smps, &handlers, local);
	return local;
}

void local_node_destroy(struct local_node *local)
{
	mad_stream_destroy(local->stream);
	free(local);
}

void local_node_start(struct local_node *local, uint8_t port_number)
{
	local->port_number = port_number;
	local->attempts = 0;
	local->asking = false;
	mad_stream_wake(local->stream);
}

void local_node_cancel(struct local_node *local)
{
	mad_stream_cancel(local->stream);
}
