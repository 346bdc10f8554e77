#include "cli/ibsmctl/change/places.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"

static bool names_port(const struct invocation *call, uint64_t *number)
{
	return call->argument_count == 2 &&
	       text_to_unsigned(call->arguments[1], NODE_MAX_PORTS, number);
}

bool places_may_be_several(const struct invocation *call)
{
	uint64_t number;

	return !names_port(call, &number) &&
	       (call->argument_count > 1 || strpbrk(call->arguments[0], "*?[,"));
}

static void add_place(json_t *places, uint64_t guid, unsigned int port)
{
	json_array_append_new(places, json_pack("{sosi}", "guid", json_guid(guid), "port", port));
}

static int add_node(const struct invocation *call, const struct topology *topology,
		    const struct node *node, enum node_meaning meaning, json_t *places)
{
	bool is_switch = node->type == NODE_SWITCH;

	if (is_switch != (meaning == NODE_IS_SWITCH))
		return command_misused(
			call, "%s is %s", topology_label(topology, node->first_port).text,
			is_switch ? "a switch; name one of its ports" : "not a switch");
	for (unsigned int number = 0; number <= node->port_count; number++)
		if (is_switch ? !number :
				topology->ports[node->first_port + number].peer != NO_INDEX)
			add_place(places, node->guid, number);
	return 0;
}

static int find_in_source(const struct invocation *call, const struct source *source,
			  enum node_meaning meaning, json_t *places)
{
	const struct topology *topology = source->topology;
	struct node_set set;
	uint64_t number;
	uint32_t port;

	if (names_port(call, &number)) {
		if (source_find_port(source, call->arguments[0], call->arguments[1], &port))
			return EXIT_TROUBLE;
		add_place(places, topology_node_of(topology, port)->guid,
			  topology->ports[port].number);
		return 0;
	}

	int status = source_resolve_nodes(source, (const char *const *)call->arguments,
					  call->argument_count, 0, &set);

	for (size_t i = 0; !status && i < set.node_count; i++)
		status = add_node(call, topology, &topology->nodes[set.nodes[i]], meaning, places);
	node_set_clear(&set);
	return status;
}

int places_find(const struct invocation *call, enum node_meaning meaning, json_t *places)
{
	struct source source;
	int status = source_open(call, SOURCE_CABLES, &source);

	if (!status)
		status = find_in_source(call, &source, meaning, places);
	source_close(&source);
	return status;
}

static const char *const ends[] = { "at", "peer" };

/* The nodes of some entries, without cables: enough to look a name up. */
static struct topology *nodes_of_entries(const json_t *entries)
{
	struct topology_builder *builder = topology_builder_create();

	for (size_t i = 0; i < 2 * json_array_size(entries); i++) {
		const json_t *end = json_object_get(json_array_get(entries, i / 2), ends[i % 2]);
		struct node node = { .guid = json_get_guid(end, "guid"), .type = NODE_CA };

		snprintf(node.description, sizeof(node.description), "%s",
			 json_get_text(end, "name"));
		if (node.guid)
			topology_builder_add(builder, &node);
	}
	return topology_builder_finish(builder);
}

static bool fits(const struct topology *nodes, const struct node_set *set, const json_t *end,
		 uint64_t number, enum node_meaning meaning)
{
	uint32_t node = topology_find_node(nodes, json_get_guid(end, "guid"));

	return node != NO_INDEX && set->has_node[node] &&
	       (json_get_integer(end, "port") == (json_int_t)number ||
		(!number && meaning == NODE_IS_ITS_CABLES));
}

int places_find_among(const struct invocation *call, const json_t *entries,
		      enum node_meaning meaning, json_t *places)
{
	struct topology *nodes = nodes_of_entries(entries);
	uint64_t number = 0;
	size_t words = names_port(call, &number) ? 1 : call->argument_count;
	struct node_set set;
	bool is_known = !node_set_resolve(nodes, (const char *const *)call->arguments, words,
					  NODE_SET_MAY_HAVE_GAPS, &set, NULL);

	for (size_t i = 0; is_known && i < json_array_size(entries); i++) {
		const json_t *at = json_object_get(json_array_get(entries, i), "at");
		const json_t *peer = json_object_get(json_array_get(entries, i), "peer");

		if (fits(nodes, &set, at, number, meaning) ||
		    fits(nodes, &set, peer, number, meaning))
			add_place(places, json_get_guid(at, "guid"),
				  (unsigned int)json_get_integer(at, "port"));
	}
	node_set_clear(&set);
	topology_unref(nodes);
	return json_array_size(places) ? 0 : places_find(call, meaning, places);
}

static bool is_same(const json_t *a, const json_t *b)
{
	return json_get_integer(a, "port") == json_get_integer(b, "port") &&
	       !strcmp(json_get_text(a, "guid"), json_get_text(b, "guid"));
}

json_t *places_entry_of(const json_t *entries, const json_t *place)
{
	for (size_t i = 0; i < 2 * json_array_size(entries); i++)
		if (is_same(json_object_get(json_array_get(entries, i / 2), ends[i % 2]), place))
			return json_array_get(entries, i / 2);
	return NULL;
}

struct goal {
	const json_t *places;
	const char *busy_state;
};

static bool has_settled(const struct reply *reply, const void *context)
{
	const struct goal *goal = context;

	if (json_is_false(json_object_get(reply->result, "saved")) &&
	    !*json_get_text(reply->result, "save_error"))
		return false;
	for (size_t i = 0; i < json_array_size(goal->places); i++)
		if (entry_is(places_entry_of(reply->items, json_array_get(goal->places, i)),
			     goal->busy_state))
			return false;
	return true;
}

bool entry_is(const json_t *entry, const char *state)
{
	return !strcmp(json_get_text(entry, "state"), state);
}

void entries_warn_if_unsaved(const struct reply *entries)
{
	const char *why = json_get_text(entries->result, "save_error");

	if (*why)
		log_warning(
			"%s; until that works, changes to the drains will not survive a restart",
			why);
}

int places_change(const struct invocation *call, json_t *places, const char *listing,
		  const char *busy_state, struct reply *entries)
{
	bool waits = !option_given(call, "no-wait");
	json_t *arguments =
		json_pack("{sOsb}", "places", places, "force", option_given(call, "force"));

	if (option_given(call, "reason"))
		json_put_text(arguments, "reason", option_text(call, "reason", NULL));

	int status = client_call(call, call->command->name, arguments, entries);

	/* A drain's own state tells when it is safe, which can be before the round ends. */
	if (!status && waits && strcmp(call->command->name, "drain") != 0)
		status = client_wait_for_round(call, "moving routes", entries);
	reply_clear(entries);
	if (!status && waits)
		status = client_wait(call, listing, "moving routes", has_settled,
				     &(struct goal){ places, busy_state }, entries);
	else if (!status)
		status = client_call(call, listing, NULL, entries);
	if (!status)
		entries_warn_if_unsaved(entries);
	return status;
}

void entry_print_reason(const json_t *entry)
{
	if (*json_get_text(entry, "reason"))
		output_line("  Since %s: %s", phrase_time(json_get_number(entry, "since")).text,
			    json_get_text(entry, "reason"));
}
