#include "tests/sa/client.h"

#include "base/alloc.h"

enum { TIMEOUT_MS = 3000, NOTICE_GUID_AT = 14 };

struct rig *subnet_up(const char *recipe, const struct rig_files *files)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	rig_start(rig, 0, rig_host(rig, 0), files);
	rig_settle(rig, SECONDS(10));
	return rig;
}

struct sa_counts master_counts(const struct rig *rig)
{
	assert_true(rig_master(rig) >= 0);
	return sa_counts(manager_sa(rig->managers[rig_master(rig)]));
}

uint64_t host_guid(const struct rig *rig, unsigned int host)
{
	return rig->topology->ports[rig_host(rig, host)].guid;
}

static void take_report(struct client *client, const uint8_t *mad, const struct mad_address *from)
{
	uint8_t response[MAD_BYTES];

	notice_decode(ARRAY_PUSH(client->reports, client->report_count, client->report_capacity),
		      mad + SA_HEADER_BYTES);
	memcpy(response, mad, MAD_BYTES);
	response[3] = UMAD_METHOD_REPORT_RESP;
	assert_int_equal(client->mad_port->send(client->mad_port, response, MAD_BYTES, from, 0), 0);
}

static void on_received(void *context, const uint8_t *mad, size_t length,
			const struct mad_address *from)
{
	struct client *client = context;
	struct sa_header header = sa_header_decode(mad);

	if (header.mad.method == UMAD_METHOD_REPORT) {
		take_report(client, mad, from);
		return;
	}
	assert_int_equal(header.sm_key, 0);
	free(client->answer);
	client->answer = xmemdup(mad, length);
	client->status = header.mad.status;
	client->failures += client->status != 0;
	client->count = !client->status;
	if (header.rmpp)
		client->count = header.stride ? (length - SA_HEADER_BYTES) / header.stride : 0;
	client->pending--;
}

static void on_expired(void *context, const struct mad_header *header)
{
	struct client *client = context;

	client->status = NO_ANSWER;
	client->failures++;
	client->count = 0;
	client->pending--;
}

static void on_removed(void *context)
{
	fail_msg("a client lost its device");
}

struct client *client_open(struct rig *rig, unsigned int host)
{
	return client_open_at(rig, rig_host(rig, host));
}

struct client *client_open_at(struct rig *rig, uint32_t port)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->rig = rig;
	client->port = port;
	client->mad_port = lab_open_client(rig->lab, client->port);
	assert_non_null(client->mad_port);
	client->mad_port->receiver =
		(struct mad_receiver){ on_received, on_expired, on_removed, client };
	return client;
}

void client_close(struct client *client)
{
	client->mad_port->close(client->mad_port);
	free(client->answer);
	free(client->reports);
	free(client);
}

void question_put(struct question *question, unsigned int field, uint64_t value)
{
	sa_put(&question->record, field, value);
	question->mask |= SA_BIT(field);
}

void question_select(struct question *question, unsigned int field, unsigned int selector,
		     unsigned int value)
{
	question_put(question, field - 1, selector);
	question_put(question, field, value);
}

void question_put_gid(struct question *question, unsigned int field, const struct rig *rig,
		      uint32_t port)
{
	sa_put_gid(&question->record, field, lab_port_info(rig->lab, port)->gid_prefix,
		   port < rig->topology->port_count ? rig->topology->ports[port].guid :
						      lab_port_guid(rig->lab, port, 0));
	question->mask |= SA_BIT(field);
}

void client_send(struct client *client, uint8_t method, const struct question *question)
{
	const struct lab *lab = client->rig->lab;
	struct sa_header header = { .mad = { .base_version = UMAD_BASE_VERSION,
					     .class = UMAD_CLASS_SUBN_ADM,
					     .class_version = UMAD_SA_CLASS_VERSION,
					     .method = method,
					     .tid = ++client->tid,
					     .attribute = question->record.layout->attribute },
				    .sm_key = client->key,
				    .mask = question->mask };
	struct mad_address to = { .lid = lab_port_info(lab, client->port)->sm_lid, .qpn = 1 };
	uint8_t mad[MAD_BYTES];

	for (unsigned int index = 0; index < lab_pkey_capacity(lab, client->port); index++)
		if ((lab_pkey(lab, client->port, index) & PKEY_BASE_MASK) == PKEY_DEFAULT)
			to.pkey_index = (uint16_t)index;
	sa_header_encode(&header, mad);
	memcpy(mad + SA_HEADER_BYTES, question->record.bytes, SA_DATA_BYTES);
	client->layout = question->record.layout;
	client->pending++;
	assert_int_equal(client->mad_port->send(client->mad_port, mad, MAD_BYTES, &to, TIMEOUT_MS),
			 0);
}

static bool is_answered(struct rig *rig, void *context)
{
	return !((const struct client *)context)->pending;
}

int client_wait(struct client *client)
{
	assert_true(rig_run_until(client->rig, is_answered, client, 2 * MILLISECONDS(TIMEOUT_MS)));
	return client->status;
}

int client_ask(struct client *client, uint8_t method, const struct question *question)
{
	client_send(client, method, question);
	return client_wait(client);
}

size_t client_count(struct client *client, const struct sa_layout *layout)
{
	assert_int_equal(
		client_ask(client, GET_TABLE, &(struct question){ .record.layout = layout }),
		SA_OK);
	return client->count;
}

struct sa_record client_record(const struct client *client, size_t index)
{
	struct sa_record record = { .layout = client->layout };

	assert_true(index < client->count);
	memcpy(record.bytes, client->answer + SA_HEADER_BYTES + index * client->layout->bytes,
	       client->layout->bytes);
	return record;
}

uint64_t client_field(const struct client *client, unsigned int field)
{
	struct sa_record record = client_record(client, 0);

	return sa_get(&record, field);
}

unsigned int client_reports(const struct client *client, uint16_t trap, uint64_t guid)
{
	unsigned int count = 0;

	for (size_t i = 0; i < client->report_count; i++)
		count += client->reports[i].trap == trap &&
			 wire_get64(client->reports[i].details + NOTICE_GUID_AT) == guid;
	return count;
}

struct question path_question(const struct rig *rig, uint32_t source, uint32_t destination)
{
	struct question question = { .record.layout = &sa_path_layout };

	question_put_gid(&question, PATH_RECORD_SGID, rig, source);
	question_put_gid(&question, PATH_RECORD_DGID, rig, destination);
	return question;
}

struct question join_question(const struct client *client, uint16_t pkey, uint32_t group,
			      uint8_t join_state)
{
	struct question question = { .record.layout = &sa_member_layout,
				     .mask = SA_BIT(MCMEMBER_MGID) | SA_BIT(MCMEMBER_TCLASS) |
					     SA_BIT(MCMEMBER_SL) | SA_BIT(MCMEMBER_FLOW_LABEL) };

	sa_put_gid(&question.record, MCMEMBER_MGID, 0xff12401b00000000U | (uint64_t)pkey << 16,
		   group);
	question_put_gid(&question, MCMEMBER_PORT_GID, client->rig, client->port);
	question_put(&question, MCMEMBER_QKEY, IPOIB_QKEY);
	question_put(&question, MCMEMBER_PKEY, pkey);
	question_put(&question, MCMEMBER_JOIN_STATE, join_state);
	return question;
}

uint16_t client_join(struct client *client, uint16_t pkey, uint32_t group, uint8_t join_state)
{
	struct question question = join_question(client, pkey, group, join_state);

	assert_int_equal(client_ask(client, SET, &question), SA_OK);
	return (uint16_t)client_field(client, MCMEMBER_MLID);
}

int client_leave(struct client *client, uint16_t pkey, uint32_t group, uint8_t join_state)
{
	struct question question = join_question(client, pkey, group, join_state);

	question.mask =
		SA_BIT(MCMEMBER_MGID) | SA_BIT(MCMEMBER_PORT_GID) | SA_BIT(MCMEMBER_JOIN_STATE);
	return client_ask(client, DELETE, &question);
}

struct question service_question(const struct client *client, uint64_t id, uint16_t pkey)
{
	struct question question = { .record.layout = &sa_service_layout };

	question_put(&question, SERVICE_ID, id);
	question_put_gid(&question, SERVICE_GID, client->rig, client->port);
	question_put(&question, SERVICE_PKEY, pkey);
	return question;
}

struct question subscription_question(uint16_t trap)
{
	struct question question = { .record.layout = &sa_inform_layout };

	sa_put(&question.record, INFORM_LID_BEGIN, 0xffff);
	sa_put(&question.record, INFORM_GENERIC, 1);
	sa_put(&question.record, INFORM_SUBSCRIBE, 1);
	sa_put(&question.record, INFORM_TYPE, 0xffff);
	sa_put(&question.record, INFORM_TRAP, trap);
	sa_put(&question.record, INFORM_PRODUCER, 0xffffff);
	return question;
}
