#include "analysis/history.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define STILL_THERE UINT64_MAX

struct period {
	uint64_t from_ms, until_ms;
};

struct address {
	uint64_t port_guid;
	uint16_t lid;
	uint8_t lmc;
};

struct node_record {
	struct period period;
	struct node node;
	struct address address; /* of a switch */
};

struct cable_end {
	uint64_t guid;
	struct address address; /* unless it is a switch's */
	uint8_t port;
};

struct cable_record {
	struct period period;
	struct cable_end ends[2];
	uint8_t lanes, speed;
};

/* Records are in the order in which they began. */
struct history {
	struct node_record *nodes;
	struct cable_record *cables;
	size_t node_count, node_capacity, cable_count, cable_capacity;
	uint64_t since_ms, changed_ms;
	const struct topology *known; /* NULL unless history_advance() made this history */
	atomic_uint references;
};

struct history *history_create(void)
{
	struct history *history = xcalloc(1, sizeof(*history));

	history->references = 1;
	return history;
}

const struct history *history_ref(const struct history *history)
{
	UNCONST(struct history, history)->references++;
	return history;
}

void history_unref(const struct history *shared)
{
	struct history *history = UNCONST(struct history, shared);

	if (!history || --history->references)
		return;
	topology_unref(history->known);
	free(history->nodes);
	free(history->cables);
	free(history);
}

uint64_t history_since_ms(const struct history *history)
{
	return history->since_ms;
}

static struct address address_of(const struct port *port)
{
	return (struct address){ port->guid, port->lid, port->lmc };
}

static bool has_address(const struct port *port, struct address address)
{
	return port->guid == address.port_guid && port->lid == address.lid &&
	       port->lmc == address.lmc;
}

/* The node's index, if the record still describes it; otherwise NO_INDEX. */
static uint32_t find_node(const struct topology *topology, const struct node_record *record,
			  uint32_t *hint)
{
	uint32_t index = topology_find_next_node(topology, record->node.guid, hint);

	if (index == NO_INDEX)
		return NO_INDEX;

	const struct node *node = &topology->nodes[index];
	bool is_same = node->type == record->node.type &&
		       node->port_count == record->node.port_count &&
		       !strcmp(node->description, record->node.description) &&
		       has_address(&topology->ports[node->first_port], record->address);

	return is_same ? index : NO_INDEX;
}

/* The index of the cable's first end, if the record still describes it; otherwise NO_INDEX. */
static uint32_t find_cable(const struct topology *topology, const struct cable_record *record,
			   uint32_t *hint)
{
	uint32_t node = topology_find_next_node(topology, record->ends[0].guid, hint);

	if (node == NO_INDEX || record->ends[0].port > topology->nodes[node].port_count)
		return NO_INDEX;

	uint32_t index = topology->nodes[node].first_port + record->ends[0].port;

	if (topology->ports[index].peer == NO_INDEX)
		return NO_INDEX;

	const struct port *near = &topology->ports[index], *far = &topology->ports[near->peer];
	bool is_same = topology->nodes[far->node].guid == record->ends[1].guid &&
		       far->number == record->ends[1].port && near->lanes == record->lanes &&
		       near->speed == record->speed && has_address(near, record->ends[0].address) &&
		       has_address(far, record->ends[1].address);

	return is_same ? index : NO_INDEX;
}

/* The state of history_advance(), while it builds next from last. */
struct advance {
	const struct history *last;
	struct history *next;
	const struct topology *topology;
	uint64_t now_ms;
	bool has_past; /* a record that has ended is kept */
	bool has_dropped;
	bool has_news; /* a new record tells what the last known topology lacks */
};

/*
 * Ends an open record if the topology no longer has what it describes. found is its index there, or
 * NO_INDEX. Returns whether the record is young enough to be kept.
 */
static bool carry_over(struct advance *advance, struct period *period, uint32_t found,
		       bool *is_recorded)
{
	if (period->until_ms == STILL_THERE && found != NO_INDEX)
		is_recorded[found] = true;
	else if (period->until_ms == STILL_THERE)
		period->until_ms = advance->next->changed_ms = advance->now_ms;

	bool is_kept = period->until_ms > advance->next->since_ms;

	advance->has_dropped |= !is_kept;
	advance->has_past |= is_kept && period->until_ms != STILL_THERE;
	return is_kept;
}

static void advance_nodes(struct advance *advance)
{
	const struct topology *topology = advance->topology, *known = advance->last->known;
	struct history *next = advance->next;
	bool *is_recorded = xcalloc(topology->node_count, sizeof(bool));
	uint32_t hint = 0;

	for (size_t i = 0; i < advance->last->node_count; i++) {
		struct node_record *record = &next->nodes[next->node_count];

		*record = advance->last->nodes[i];
		next->node_count += carry_over(advance, &record->period,
					       find_node(topology, record, &hint), is_recorded);
	}
	for (const struct node *node = topology->nodes;
	     node < topology->nodes + topology->node_count; node++) {
		if (is_recorded[node - topology->nodes])
			continue;

		struct node_record record = { { advance->now_ms, STILL_THERE },
					      *node,
					      address_of(&topology->ports[node->first_port]) };

		*ARRAY_PUSH(next->nodes, next->node_count, next->node_capacity) = record;
		next->changed_ms = advance->now_ms;
		advance->has_news |= !known || find_node(known, &record, &hint) == NO_INDEX;
	}
	free(is_recorded);
}

static struct cable_end end_at(const struct topology *topology, uint32_t port)
{
	return (struct cable_end){ topology_node_of(topology, port)->guid,
				   address_of(&topology->ports[port]),
				   topology->ports[port].number };
}

static void advance_cables(struct advance *advance)
{
	const struct topology *topology = advance->topology, *known = advance->last->known;
	struct history *next = advance->next;
	bool *is_recorded = xcalloc(topology->port_count, sizeof(bool));
	uint32_t hint = 0;

	for (size_t i = 0; i < advance->last->cable_count; i++) {
		struct cable_record *record = &next->cables[next->cable_count];

		*record = advance->last->cables[i];
		next->cable_count += carry_over(advance, &record->period,
						find_cable(topology, record, &hint), is_recorded);
	}
	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct port *port = &topology->ports[index];

		if (port->peer == NO_INDEX || port->peer < index || is_recorded[index])
			continue;

		struct cable_record record = { { advance->now_ms, STILL_THERE },
					       { end_at(topology, index),
						 end_at(topology, port->peer) },
					       port->lanes,
					       port->speed };

		*ARRAY_PUSH(next->cables, next->cable_count, next->cable_capacity) = record;
		next->changed_ms = advance->now_ms;
		advance->has_news |= !known || find_cable(known, &record, &hint) == NO_INDEX;
	}
	free(is_recorded);
}

static int compare_latest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* The records that ended by this time are dropped. */
static uint64_t find_horizon(const struct history *history, const struct history_limits *limits,
			     uint64_t now_ms)
{
	size_t total = history->node_count + history->cable_count, count = 0;
	uint64_t horizon = MAX(history->since_ms, now_ms - MIN(now_ms, limits->age_ms));

	if (total <= limits->past_records)
		return horizon;

	uint64_t *ends = xcalloc(total, sizeof(*ends));

	for (size_t i = 0; i < total; i++) {
		ends[count] = i < history->node_count ?
				      history->nodes[i].period.until_ms :
				      history->cables[i - history->node_count].period.until_ms;
		count += ends[count] != STILL_THERE;
	}
	if (count > limits->past_records) {
		qsort(ends, count, sizeof(*ends), compare_latest_first);
		horizon = MAX(horizon, ends[limits->past_records]);
	}
	free(ends);
	return horizon;
}

static void give_address(struct port *port, struct address address)
{
	port->guid = address.port_guid;
	port->lid = address.lid;
	port->lmc = address.lmc;
}

/*
 * Call this for the latest records first, so that each port gets the last cable that it had. If the
 * other end of that cable has had another since, the port stays empty. Its lanes are then set to
 * TAKEN until the topology is finished, to keep older cables off it.
 */
static void lay_cable(struct topology_builder *builder, const struct cable_record *record)
{
	enum { TAKEN = UINT8_MAX };
	struct port *ports[2];
	int nodes[2];
	bool is_free = true;

	for (int end = 0; end < 2; end++) {
		nodes[end] = topology_builder_find(builder, record->ends[end].guid);
		ports[end] = nodes[end] < 0 ? NULL :
					      topology_builder_port(builder, nodes[end],
								    record->ends[end].port);
		is_free &= ports[end] && ports[end]->peer == NO_INDEX && !ports[end]->lanes;
	}
	is_free = is_free && !topology_builder_link(builder, nodes[0], record->ends[0].port,
						    nodes[1], record->ends[1].port);
	for (int end = 0; end < 2; end++)
		if (is_free) {
			give_address(ports[end], record->ends[end].address);
			ports[end]->lanes = record->lanes;
			ports[end]->speed = record->speed;
		} else if (ports[end] && ports[end]->peer == NO_INDEX) {
			ports[end]->lanes = TAKEN;
		}
}

/*
 * Builds a topology from the records that overlap period. For each node or port, the latest counts.
 */
static struct topology *build(const struct history *history, struct period period)
{
	struct topology_builder *builder = topology_builder_create();

	for (size_t i = history->node_count; i--;) {
		const struct node_record *record = &history->nodes[i];

		if (record->period.from_ms >= period.until_ms ||
		    record->period.until_ms <= period.from_ms)
			continue;

		int handle = topology_builder_add(builder, &record->node);

		if (handle >= 0)
			give_address(topology_builder_port(builder, handle, 0), record->address);
	}
	for (size_t i = history->cable_count; i--;)
		if (history->cables[i].period.from_ms < period.until_ms &&
		    history->cables[i].period.until_ms > period.from_ms)
			lay_cable(builder, &history->cables[i]);

	struct topology *topology = topology_builder_finish(builder);

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology->ports[port].peer == NO_INDEX)
			topology->ports[port].lanes = 0;
	/* The builder goes by descriptions, which a node-name-map may have replaced. */
	for (size_t i = 0; i < history->node_count; i++) {
		uint32_t node = history->nodes[i].node.is_aggregation ?
					topology_find_node(topology, history->nodes[i].node.guid) :
					NO_INDEX;

		if (node != NO_INDEX)
			topology->nodes[node].is_aggregation = true;
	}
	return topology;
}

struct topology *history_topology_at(const struct history *history, uint64_t time_ms)
{
	time_ms = MIN(time_ms, STILL_THERE - 1);
	return history->since_ms && time_ms >= history->since_ms ?
		       build(history, (struct period){ time_ms, time_ms + 1 }) :
		       NULL;
}

const struct topology *history_known_topology(const struct history *history)
{
	return history->known ? topology_ref(history->known) :
				build(history, (struct period){ 0, STILL_THERE });
}

/* With room for the records of last and some more, so that few changes need no larger arrays. */
static struct history *create_successor(const struct history *last, const struct topology *topology)
{
	enum { SPARE_RECORDS = 256 };
	struct history *next = history_create();

	next->node_capacity = MAX(last->node_count, topology->node_count) + SPARE_RECORDS;
	next->cable_capacity = MAX(last->cable_count, topology->port_count / 2) + SPARE_RECORDS;
	next->nodes = xreallocarray(NULL, next->node_capacity, sizeof(*next->nodes));
	next->cables = xreallocarray(NULL, next->cable_capacity, sizeof(*next->cables));
	return next;
}

const struct history *history_advance(const struct history *last, const struct topology *topology,
				      uint64_t now_ms, const struct history_limits *limits)
{
	struct history *next = create_successor(last, topology);
	/* The clock may have been set back. */
	struct advance advance = { last, next, topology,
				   .now_ms = MAX(now_ms, last->changed_ms + 1) };

	next->since_ms =
		last->since_ms ? find_horizon(last, limits, advance.now_ms) : advance.now_ms;
	advance_nodes(&advance);
	advance_cables(&advance);
	if (!next->changed_ms && !advance.has_dropped) {
		history_unref(next);
		return history_ref(last);
	}
	next->changed_ms = advance.now_ms;
	if (!advance.has_past)
		next->known = topology_ref(topology);
	else if (last->known && !advance.has_news && !advance.has_dropped)
		next->known = topology_ref(last->known);
	else
		next->known = history_known_topology(next);
	return next;
}

/* Records are stored as arrays, since there are many. An end of 0 stands for "still there". */
static json_int_t stored_end(struct period period)
{
	return period.until_ms == STILL_THERE ? 0 : (json_int_t)period.until_ms;
}

static json_t *stored_address(struct address address)
{
	return address.port_guid ?
		       json_pack("[oii]", json_guid(address.port_guid), address.lid, address.lmc) :
		       json_null();
}

static json_t *stored_node(const struct node_record *record)
{
	const struct node *node = &record->node;

	return json_pack("[IIooiiiibbso]", (json_int_t)record->period.from_ms,
			 stored_end(record->period), json_guid(node->guid),
			 json_guid(node->system_guid), node->vendor_id, node->device_id, node->type,
			 node->port_count, node->enhanced_port0, node->is_aggregation,
			 node->description, stored_address(record->address));
}

static json_t *stored_cable(const struct cable_record *record)
{
	const struct cable_end *ends = record->ends;

	return json_pack("[IIisoiooio]", (json_int_t)record->period.from_ms,
			 stored_end(record->period), record->lanes, link_speed_name(record->speed),
			 json_guid(ends[0].guid), ends[0].port, stored_address(ends[0].address),
			 json_guid(ends[1].guid), ends[1].port, stored_address(ends[1].address));
}

static void print_record(FILE *stream, size_t index, json_t *record)
{
	if (index)
		fputc(',', stream);
	json_dumpf(record, stream, JSON_COMPACT);
	json_decref(record);
}

/* Record by record, since the whole as JSON values would take eight times the memory. */
char *history_to_text(const struct history *history, int version)
{
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	if (!stream)
		abort();
	fprintf(stream,
		"{\"version\":%d,\"since_ms\":%" PRIu64 ",\"changed_ms\":%" PRIu64 ",\"nodes\":[",
		version, history->since_ms, history->changed_ms);
	for (size_t i = 0; i < history->node_count; i++)
		print_record(stream, i, stored_node(&history->nodes[i]));
	fputs("],\"cables\":[", stream);
	for (size_t i = 0; i < history->cable_count; i++)
		print_record(stream, i, stored_cable(&history->cables[i]));
	fputs("]}", stream);
	if (fclose(stream))
		abort();
	return text;
}

/* Takes the members of a stored array in turn, and remembers whether all were in range. */
struct reader {
	const json_t *array;
	size_t next;
	bool is_sound;
};

static const json_t *read_value(struct reader *reader)
{
	return json_array_get(reader->array, reader->next++);
}

static uint64_t read_number(struct reader *reader, uint64_t max)
{
	const json_t *value = read_value(reader);

	reader->is_sound &= json_is_integer(value) && (uint64_t)json_integer_value(value) <= max;
	return (uint64_t)json_integer_value(value);
}

static bool read_flag(struct reader *reader)
{
	const json_t *value = read_value(reader);

	return json_is_true(value);
}

static uint64_t read_guid(struct reader *reader)
{
	uint64_t guid = 0;

	reader->is_sound &= json_to_guid(read_value(reader), &guid);
	return guid;
}

static const char *read_text(struct reader *reader)
{
	const char *text = json_string_value(read_value(reader));

	reader->is_sound &= text != NULL;
	return text ? text : "";
}

static struct period read_period(struct reader *reader)
{
	uint64_t from_ms = read_number(reader, INT64_MAX),
		 until_ms = read_number(reader, INT64_MAX);

	return (struct period){ from_ms, until_ms ? until_ms : STILL_THERE };
}

static struct address read_address(struct reader *outer)
{
	struct reader reader = { read_value(outer), 0, true };
	struct address address = { 0 };

	if (json_is_null(reader.array))
		return address;
	address.port_guid = read_guid(&reader);
	address.lid = (uint16_t)read_number(&reader, UINT16_MAX);
	address.lmc = (uint8_t)read_number(&reader, 7);
	outer->is_sound &= reader.is_sound;
	return address;
}

static bool read_node(const json_t *stored, struct node_record *record)
{
	struct reader reader = { stored, 0, true };
	struct node *node = &record->node;

	record->period = read_period(&reader);
	node->guid = read_guid(&reader);
	node->system_guid = read_guid(&reader);
	node->vendor_id = (uint32_t)read_number(&reader, INT32_MAX);
	node->device_id = (uint16_t)read_number(&reader, UINT16_MAX);
	node->type = (uint8_t)read_number(&reader, NODE_ROUTER);
	node->port_count = (uint8_t)read_number(&reader, NODE_MAX_PORTS);
	node->enhanced_port0 = read_flag(&reader);
	node->is_aggregation = read_flag(&reader);
	snprintf(node->description, sizeof(node->description), "%s", read_text(&reader));
	record->address = read_address(&reader);
	return reader.is_sound && node->type;
}

static bool read_cable(const json_t *stored, struct cable_record *record)
{
	struct reader reader = { stored, 0, true };

	record->period = read_period(&reader);
	record->lanes = (uint8_t)read_number(&reader, UINT8_MAX);
	record->speed = (uint8_t)link_speed_parse(read_text(&reader));
	for (struct cable_end *end = record->ends; end < record->ends + 2; end++) {
		end->guid = read_guid(&reader);
		end->port = (uint8_t)read_number(&reader, NODE_MAX_PORTS);
		end->address = read_address(&reader);
	}
	return reader.is_sound;
}

struct history *history_from_json(const json_t *document)
{
	const json_t *nodes = json_object_get(document, "nodes"),
		     *cables = json_object_get(document, "cables");
	struct history *history = history_create();
	bool is_sound = json_is_array(nodes) && json_is_array(cables);

	history->since_ms = (uint64_t)MAX(json_get_integer(document, "since_ms"), 0);
	history->changed_ms = (uint64_t)MAX(json_get_integer(document, "changed_ms"), 0);
	for (size_t i = 0; is_sound && i < json_array_size(nodes); i++)
		is_sound = read_node(
			json_array_get(nodes, i),
			ARRAY_PUSH(history->nodes, history->node_count, history->node_capacity));
	for (size_t i = 0; is_sound && i < json_array_size(cables); i++)
		is_sound = read_cable(
			json_array_get(cables, i),
			ARRAY_PUSH(history->cables, history->cable_count, history->cable_capacity));
	if (is_sound)
		return history;
	history_unref(history);
	return NULL;
}
