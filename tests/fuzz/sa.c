/*
 * Each input is a session with a new SA: requests from any port, new views, time passing, and
 * restarts. The views are those of a real manager, as a small fabric changes.
 *
 * A step is a command byte and an argument. A request goes on with its method, attribute, mask,
 * and a count of (offset, byte) changes to a record that the SA would know.
 */
#include "sm/sa/sa.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/state_file.h"
#include "tests/fuzz/input_file.h"
#include "tests/sa/client.h"
#include "tests/sa/layouts.h"
#include "tests/support/store_memory.h"

enum { VIEWS = 3, KINDS = ARRAY_SIZE(test_layouts), TEMPLATES = 8, LONGEST_MAD = 2 * MAD_BYTES };
enum command { PUBLISH, PASS_TIME, RESTART, TRAP, COMMANDS = 16 };

struct session {
	const uint8_t *input, *end;
	struct mad_port port;
	struct subnet subnet;
	struct sa_setup setup;
	struct sa *sa;
};

static const struct view *views[VIEWS];
static struct question templates[KINDS][TEMPLATES];

static void keep_view(struct rig *rig, size_t index)
{
	rig_settle(rig, SECONDS(20));
	views[index] = view_ref(manager_view(rig->managers[0]));
}

static struct question template_of(struct client *client, const struct sa_layout *layout,
				   unsigned int index)
{
	struct question all = { .record.layout = layout };

	if (layout == &sa_member_layout)
		return join_question(client, index % 2 ? 0xffff : 0x8001, index / 2 - 1, FULL);
	if (layout == &sa_service_layout)
		return service_question(client, index % 2, 0xffff);
	if (layout == &sa_inform_layout)
		return subscription_question(index % 2 ? 0xffff : (uint16_t)(64 + index / 2));
	if (layout == &sa_multipath_layout) {
		question_put(&all, MULTIPATH_SGID_COUNT, 1);
		question_put(&all, MULTIPATH_DGID_COUNT, 1 + index % 3);
		for (size_t i = 0; i < 4; i++) {
			wire_put64(all.record.bytes + layout->bytes + i * GID_BYTES,
				   GID_LINK_LOCAL_PREFIX);
			wire_put64(all.record.bytes + layout->bytes + i * GID_BYTES + 8,
				   host_guid(client->rig, (unsigned int)i));
		}
	} else if (!client_ask(client, GET_TABLE, &all) && client->count) {
		all.record = client_record(client, index * client->count / TEMPLATES);
	}
	return all;
}

static void discard_log_line(void *context, int priority, const char *text)
{
}

static void prepare(void)
{
	struct rig_files files = {
		"lmc 1", "Default=0x7fff, ipoib: ALL=full; Blue=0x1, ipoib: ALL_CAS=full;",
		"qos-ulps\nany, service-id 1-9: 3\nend-qos-ulps\n"
	};
	struct rig *rig = subnet_up("fattree2 4 2", &files);
	struct error error;

	for (unsigned int index = 0; index < TEMPLATES; index++) {
		struct client *client = client_open(rig, index / 2);

		client->key = DEFAULT_SA_KEY;
		for (size_t kind = 0; kind < KINDS; kind++)
			templates[kind][index] = template_of(client, test_layouts[kind], index);
		client_close(client);
	}
	keep_view(rig, 0);
	lab_unlink(rig->lab, rig_host(rig, 2));
	lab_remove_node(rig->lab, rig_node(rig, "spine00"));
	keep_view(rig, 1);
	files.partitions = "Default=0x7fff: ALL=limited; Blue=0x1, ipoib, mtu=5: SELF=full;";
	assert_int_equal(rig_reload(rig, 0, &files, &error), 0);
	lab_relink(rig->lab, rig_host(rig, 2));
	keep_view(rig, 2);
	rig_destroy(rig);
	log_set_sink(discard_log_line, NULL);
}

static uint8_t next_byte(struct session *session)
{
	return session->input < session->end ? *session->input++ : 0;
}

/* Answers must be well formed. Requests get no reply, and time out. */
static int check_sent(struct mad_port *port, const uint8_t *mad, size_t length,
		      const struct mad_address *to, unsigned int timeout_ms)
{
	struct sa_header header = sa_header_decode(mad);

	if (header.mad.class != UMAD_CLASS_SUBN_ADM)
		return 0;
	assert(!header.sm_key && !timeout_ms == !!(header.mad.method & UMAD_METHOD_RESP_MASK));
	if (!header.rmpp)
		assert(length == MAD_BYTES);
	else if (header.stride)
		assert(!header.mad.status && (length - SA_HEADER_BYTES) % header.stride == 0);
	else
		assert(length == SA_HEADER_BYTES);
	return 0;
}

static void send_request(struct session *session, uint8_t sender)
{
	static const uint8_t methods[] = { GET, GET_TABLE, SET, DELETE, UMAD_SA_METHOD_GET_MULTI };
	uint8_t method = next_byte(session), kind = next_byte(session), mad[LONGEST_MAD] = { 0 };
	const struct question *template = &templates[kind % KINDS][kind / KINDS % TEMPLATES];
	struct sa_header header = { .mad = { UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM,
					     UMAD_SA_CLASS_VERSION,
					     methods[method % ARRAY_SIZE(methods)],
					     .attribute = template->record.layout->attribute },
				    .sm_key = sender >> 7,
				    .mask = template->mask };
	size_t length = method > 240 ? MAD_HEADER_BYTES + next_byte(session) * 15U / 8 : MAD_BYTES;

	header.mask ^= next_byte(session);
	header.mask ^= (uint64_t)next_byte(session) << 8;
	sa_header_encode(&header, mad);
	memcpy(mad + SA_HEADER_BYTES, template->record.bytes, SA_DATA_BYTES);
	for (unsigned int changes = next_byte(session) % 64;
	     changes && session->input < session->end; changes--) {
		uint8_t at = next_byte(session);

		mad[at] = next_byte(session);
	}
	mad[1] = UMAD_CLASS_SUBN_ADM;

	uint8_t *exact = xmemdup(mad, length);

	sa_receive(session->sa, exact, length,
		   &(struct mad_address){ .lid = sender % 16, .qpn = 1 });
	free(exact);
}

static void forward_trap(struct session *session, uint8_t sender)
{
	const struct topology *topology = views[0]->topology;
	uint8_t data[SMP_DATA_BYTES] = { 0 };
	struct notice notice;

	for (size_t i = 0; i < 8; i++)
		data[i] = next_byte(session);
	notice_decode(&notice, data);
	sa_forward_trap(session->sa, &notice, topology->ports[sender % topology->port_count].guid);
}

static void start(struct session *session)
{
	struct error error;

	if (sa_create(&session->setup, &session->sa, &error))
		abort();
	sa_publish(session->sa, views[0]);
	loop_virtual_run_for(session->setup.loop, MILLISECONDS(20));
}

/* What was stored must load again, all of it. */
static void restart(struct session *session)
{
	struct sa_counts before = sa_counts(session->sa), after;
	struct error error;

	for (size_t i = 0; i < SA_STATE_FILES; i++)
		state_file_flush(sa_state_file(session->sa, i));
	sa_destroy(session->sa);
	if (sa_create(&session->setup, &session->sa, &error))
		abort();
	after = sa_counts(session->sa);
	assert(after.groups == before.groups && after.memberships == before.memberships);
	assert(after.subscriptions == before.subscriptions &&
	       after.alias_guids == before.alias_guids);
	sa_destroy(session->sa);
	start(session);
}

static void take_step(struct session *session)
{
	uint8_t command = next_byte(session) % COMMANDS, argument = next_byte(session);

	if (command == PUBLISH)
		sa_publish(session->sa,
			   argument % (VIEWS + 1) < VIEWS ? views[argument % (VIEWS + 1)] : NULL);
	else if (command == PASS_TIME)
		loop_virtual_run_for(session->setup.loop, MILLISECONDS(argument * argument / 16));
	else if (command == RESTART)
		restart(session);
	else if (command == TRAP)
		forward_trap(session, argument);
	else
		send_request(session, argument);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct transaction_limits limits = {
		.window = 64, .per_target = 8, .unknown_targets = 8, .timeout_ms = 5
	};
	struct session session = { .input = data,
				   .end = data + MIN(size, 1024),
				   .port.send = check_sent };
	struct sa_setup *setup = &session.setup;

	if (!views[0])
		prepare();
	setup->keys = &(const struct fabric_keys){ .sa_key = 1 };
	setup->loop = loop_virtual_create();
	setup->store = store_memory_create();
	setup->events = events_create(setup->loop, NULL, NULL);
	setup->gmps = transactions_create(setup->loop, &limits);
	/* No device is known, so no multicast table or alias is written. */
	setup->subnet = &session.subnet;
	subnet_init(setup->subnet, setup->loop, setup->events, NULL);
	setup->sessions = sessions_create(
		&(struct sessions_setup){ .subnet = setup->subnet, .smps = setup->gmps });
	transactions_set_port(setup->gmps, &session.port);
	start(&session);
	while (session.input < session.end)
		take_step(&session);
	loop_virtual_run_for(setup->loop, MILLISECONDS(10));

	sa_forget(session.sa);

	struct sa_counts left = sa_counts(session.sa);

	assert(!left.groups && !left.mlids && !left.memberships && !left.services &&
	       !left.subscriptions && !left.alias_guids);
	sa_destroy(session.sa);
	sessions_destroy(setup->sessions);
	transactions_destroy(setup->gmps);
	events_destroy(setup->events);
	setup->store->destroy(setup->store);
	loop_virtual_destroy(setup->loop);
	return 0;
}
