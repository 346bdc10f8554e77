/*
 * Mistakes among the adapters of one server. A rail is known by its adapters' device name, which
 * follows the host's in a description: "node07 mlx5_2". Servers are compared with those on the
 * same leaf whose names differ only in their numbers.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "base/alloc.h"
#include "base/hash.h"
#include "fabric/names.h"

enum { MAX_RAILS = 64, NO_RAIL = MAX_RAILS, MIN_PEERS = 3 };

struct server {
	const char *name; /* not terminated */
	size_t length;
	uint64_t rails; /* a bit for each */
	uint32_t first_port;
	UT_hash_handle hh;
};

struct adapter {
	struct server *server;
	unsigned int rail;
};

struct survey {
	const struct topology *topology;
	struct findings *findings;
	char rail_names[MAX_RAILS][NODE_DESCRIPTION_BYTES + 16];
	unsigned int rail_count;
	struct server *servers;
	struct adapter *adapters; /* by the index of the switch port that leads to it */
};

static unsigned int rail_named(struct survey *survey, const char *name)
{
	unsigned int rail = 0;

	while (rail < survey->rail_count && strcmp(survey->rail_names[rail], name) != 0)
		rail++;
	if (rail == survey->rail_count && rail < MAX_RAILS)
		snprintf(survey->rail_names[survey->rail_count++], sizeof(survey->rail_names[0]),
			 "%s", name);
	return rail;
}

static void add_adapter(struct survey *survey, uint32_t port)
{
	const char *description = topology_node_of(survey->topology, port)->description;
	size_t length = strcspn(description, " ");
	const char *device = description + length + strspn(description + length, " ");
	struct server *server;

	if (!*device || strchr(device, ' ') || names_is_factory(description))
		return;

	char name[sizeof(survey->rail_names[0])];
	unsigned int number = survey->topology->ports[port].number;

	snprintf(name, sizeof(name), number == 1 ? "%s" : "%s port %u", device, number);

	unsigned int rail = rail_named(survey, name);

	if (rail == NO_RAIL)
		return;
	HASH_FIND(hh, survey->servers, description, length, server);
	if (!server) {
		server = xmemdup(&(struct server){ description, length, .first_port = port },
				 sizeof(*server));
		HASH_ADD_KEYPTR(hh, survey->servers, description, length, server);
	}
	server->rails |= 1ULL << rail;
	survey->adapters[survey->topology->ports[port].peer] = (struct adapter){ server, rail };
}

static bool are_alike(const struct server *a, const struct server *b)
{
	const char *left = a->name, *right = b->name;

	for (;; left++, right++) {
		while (isdigit((unsigned char)*left))
			left++;
		while (isdigit((unsigned char)*right))
			right++;
		if (*left != *right || *left == ' ')
			return *left == *right;
	}
}

/* The rails of the other servers on a leaf whose names are like one server's. */
struct peers {
	unsigned int count, with_more;	 /* with_more: those with more rails than this server */
	unsigned int on_leaf[MAX_RAILS]; /* how many are cabled to the leaf by each rail */
	unsigned int having[MAX_RAILS];	 /* how many have each rail, of those that this one lacks */
};

static struct peers find_peers(const struct survey *survey, const struct node *leaf,
			       const struct server *server)
{
	struct peers peers = { 0 };

	for (uint32_t port = leaf->first_port + 1; port <= leaf->first_port + leaf->port_count;
	     port++) {
		const struct adapter *other = &survey->adapters[port];

		if (!other->server || other->server == server || !are_alike(server, other->server))
			continue;
		peers.count++;
		peers.with_more += __builtin_popcountll(other->server->rails) >
				   __builtin_popcountll(server->rails);
		peers.on_leaf[other->rail]++;
		for (uint64_t rails = other->server->rails & ~server->rails; rails;
		     rails &= rails - 1)
			peers.having[__builtin_ctzll(rails)]++;
	}
	return peers;
}

static bool is_usual(unsigned int count, const struct peers *peers)
{
	return count >= MIN_PEERS && 4 * count >= 3 * peers->count;
}

static void check_adapter(const struct survey *survey, uint32_t leaf_port)
{
	const struct topology *topology = survey->topology;
	const struct adapter *adapter = &survey->adapters[leaf_port];
	const struct server *server = adapter->server;
	struct peers peers = find_peers(survey, topology_node_of(topology, leaf_port), server);
	uint32_t port = topology->ports[leaf_port].peer;
	struct error lacking = { "" };
	unsigned int lacking_count = 0;

	for (unsigned int rail = 0; rail < survey->rail_count; rail++) {
		if (rail != adapter->rail && server->rails >> rail & 1 &&
		    is_usual(peers.on_leaf[rail], &peers))
			findings_add(
				survey->findings,
				&(struct finding_facts){ "wrong_rail", topology, .port = port },
				"%s is cabled to %s, where %u servers like it have their %s",
				topology_label(topology, port).text,
				topology_label(topology, leaf_port).text, peers.on_leaf[rail],
				survey->rail_names[rail]);
		if (is_usual(peers.having[rail], &peers))
			error_set(&lacking, 0, "%s%s%s", lacking.text, lacking_count++ ? ", " : "",
				  survey->rail_names[rail]);
	}
	/* A server with as many adapters as the others has only named one differently. */
	if (lacking_count && port == server->first_port && is_usual(peers.with_more, &peers))
		findings_add(
			survey->findings,
			&(struct finding_facts){ "missing_rail", topology,
						 topology_node_of(topology, port)->first_port,
						 .weight = lacking_count },
			"the server of %s lacks %s, which servers like it have",
			topology_label(topology, topology_node_of(topology, port)->first_port).text,
			lacking.text);
}

void check_rails(const struct checkup *checkup)
{
	const struct topology *topology = checkup->known;
	struct survey survey = { .topology = topology,
				 .findings = checkup->findings,
				 .adapters =
					 xcalloc(topology->port_count, sizeof(struct adapter)) };

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology_is_host(topology, port) &&
		    topology_peer_switch(topology, port) != NO_INDEX)
			add_adapter(&survey, port);
	for (uint32_t port = 0; survey.rail_count > 1 && port < topology->port_count; port++)
		if (survey.adapters[port].server)
			check_adapter(&survey, port);
	HASH_FREE_ALL(survey.servers, free);
	free(survey.adapters);
}
