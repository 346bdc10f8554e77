#include "sim/faults/fault_words.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/quantity.h"
#include "base/text.h"
#include "fabric/names.h"
#include "sim/faults/script.h"
#include "sim/faults/vports.h"
#include "sim/inspect/inspect.h"

#define LONGEST_TIME_US 1e13

struct reading {
	struct fault *fault;
	const struct fault *previous;
	const char *word;
	struct error *error;
};

/* Finds a port by what the topology lacks: the LID that it holds now, or a function's GUID. */
static uint32_t find_live_port(const struct lab *lab, const char *text)
{
	uint64_t number;

	if (text_to_unsigned(text, LID_UNICAST_TOP, &number) &&
	    lab_find_lid(lab, (unsigned int)number) != NO_INDEX)
		return lab_find_lid(lab, (unsigned int)number);
	if (!names_parse_guid(text, &number) ||
	    topology_find_end_port(lab->topology, number) != NO_INDEX)
		return NO_INDEX;
	return lab_find_vport(lab, number);
}

/* Like names_find_node(), but a LID that a port holds, or a function's GUID, comes first. */
static int lab_find_node(const struct lab *lab, const char *text, uint32_t *node,
			 struct error *error)
{
	uint32_t port = find_live_port(lab, text);

	if (port == NO_INDEX)
		return names_find_node(lab->topology, text, node, error);
	*node = lab_port_at(lab, port)->node->index;
	return 0;
}

int lab_find_end_port(const struct lab *lab, const char *text, uint32_t *port, struct error *error)
{
	*port = find_live_port(lab, text);
	return *port == NO_INDEX ? names_find_end_port(lab->topology, text, port, error) : 0;
}

static int reject(const struct reading *reading, const char *wanted)
{
	return error_set(reading->error, -EINVAL, "\"%s\" is not %s", reading->word, wanted);
}

/* The machine that programs run on by default is never picked. */
static bool is_other_host(const struct lab *lab, const struct lab_port *port)
{
	return topology_is_host(lab->topology, port->index) &&
	       port->node != lab->ports[lab_first_host(lab)].node;
}

static bool is_switch(const struct lab *lab, const struct lab_port *port)
{
	return node_is_switch(port->node) && !port->number;
}

static bool joins_switches(const struct lab *lab, const struct lab_port *port)
{
	return port_is_external(port) && port->cable && port_is_external(port->cable);
}

static uint32_t pick_port(struct lab *lab,
			  bool (*suits)(const struct lab *, const struct lab_port *))
{
	uint32_t picked = NO_INDEX, seen = 0;

	for (uint32_t port = 0; port < lab->topology->port_count; port++)
		if (suits(lab, &lab->ports[port]) && !rng_below(&lab->rng, ++seen))
			picked = port;
	return picked;
}

/* "same", "any-host" and "any-cable" also give a port, so no PORT word follows them. */
static int read_node(const struct reading *reading)
{
	static const struct {
		const char *word;
		bool (*suits)(const struct lab *lab, const struct lab_port *port);
	} picks[] = {
		{ "any-host", is_other_host },
		{ "any-switch", is_switch },
		{ "any-cable", joins_switches },
	};
	struct fault *fault = reading->fault;
	uint32_t *node = fault->node == NO_INDEX ? &fault->node : &fault->other_node;
	uint32_t *port = node == &fault->node ? &fault->port : &fault->other_port;

	if (reading->previous && !strcasecmp(reading->word, "same")) {
		*node = reading->previous->node;
		*port = reading->previous->port;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(picks); i++) {
		if (strcasecmp(reading->word, picks[i].word) != 0)
			continue;

		uint32_t picked = pick_port(fault->lab, picks[i].suits);

		if (picked == NO_INDEX)
			return reject(reading, "to be found in this fabric");
		*node = fault->lab->ports[picked].node->index;
		*port = fault->lab->ports[picked].number ? picked : NO_INDEX;
		return 0;
	}

	uint32_t live = find_live_port(fault->lab, reading->word);

	if (live != NO_INDEX && lab_port_at(fault->lab, live)->vport)
		fault->vport = live;
	return lab_find_node(fault->lab, reading->word, node, reading->error);
}

static uint32_t *port_to_read(struct fault *fault)
{
	return fault->other_node == NO_INDEX ? &fault->port : &fault->other_port;
}

static int read_port(const struct reading *reading)
{
	struct fault *fault = reading->fault;
	const struct topology *topology = fault->lab->topology;
	const struct node *node =
		&topology->nodes[fault->other_node == NO_INDEX ? fault->node : fault->other_node];
	uint64_t number;

	if (!text_to_unsigned(reading->word, node->port_count, &number) || !number)
		return error_set(reading->error, -ERANGE, "%s has no port %s: it has ports 1 to %u",
				 topology_label(topology, node->first_port).text, reading->word,
				 node->port_count);
	*port_to_read(fault) = node->first_port + (uint32_t)number;
	return 0;
}

int fault_read_time(const char *word, uint64_t *time_us, struct error *error)
{
	static const struct unit units[] = {
		{ "", 1e6 }, { "us", 1 }, { "ms", 1e3 }, { "s", 1e6 }, { "min", 6e7 }, { 0 },
	};
	double micros;

	if (!quantity_read(word, units, &micros) || micros > LONGEST_TIME_US)
		return error_set(error, -EINVAL, "\"%s\" is not a time such as 1.5s or 200ms",
				 word);
	*time_us = (uint64_t)micros;
	return 0;
}

static int read_time(const struct reading *reading)
{
	return fault_read_time(reading->word, &reading->fault->time_us, reading->error);
}

static int read_count(const struct reading *reading)
{
	if (!text_to_unsigned(reading->word, UINT32_MAX, &reading->fault->count))
		return reject(reading, "a count");
	return 0;
}

static int read_amount(const struct reading *reading)
{
	char *number = xstrdup(reading->word), *unit = strchr(number, '/');

	reading->fault->per_second = unit && !strcasecmp(unit, "/s");
	if (reading->fault->per_second)
		*unit = '\0';

	bool valid = text_to_unsigned(number, UINT64_MAX, &reading->fault->count);

	free(number);
	return valid ? 0 : reject(reading, "an amount such as 100 or 100/s");
}

static int read_chance(const struct reading *reading)
{
	if (!quantity_read_share(reading->word, &reading->fault->chance))
		return reject(reading, "a chance such as 5% or 0.05");
	return 0;
}

static int read_rate(const struct reading *reading)
{
	struct fault *fault = reading->fault;
	char *speed;
	unsigned long lanes = strtoul(reading->word, &speed, 10);
	bool valid = *reading->word;

	if (!strcasecmp(reading->word, "full"))
		return 0;
	if (speed != reading->word) {
		valid = lanes <= UINT8_MAX && link_code_from_lanes((unsigned int)lanes) &&
			!strncasecmp(speed, "x", 1);
		speed += valid;
	}
	fault->lanes = (unsigned int)lanes;
	fault->speed = link_speed_parse(speed);
	if (!valid || (*speed && !fault->speed))
		return reject(reading, "a rate such as 1x, QDR, 2xEDR or full");
	return 0;
}

static int read_counter(const struct reading *reading)
{
	for (enum lab_counter counter = 0; counter < LAB_COUNTERS; counter++) {
		if (!strcasecmp(reading->word, lab_counter_name(counter))) {
			reading->fault->counter = counter;
			return 0;
		}
	}
	return reject(reading, "a counter that perfquery shows, such as SymbolErrorCounter");
}

static int read_hosts(const struct reading *reading)
{
	static const char *const kinds[] = { "off", "broadcast", "ipv4", "ipv6" };

	for (enum lab_hosts kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		if (!strcasecmp(reading->word, kinds[kind])) {
			reading->fault->hosts = kind;
			return 0;
		}
	}
	return reject(reading, "off, broadcast, ipv4 or ipv6");
}

/* An adapter's port: the one that the word names, or else the node's first with a cable. */
static int read_host(const struct reading *reading)
{
	struct fault *fault = reading->fault;
	int result = read_node(reading);

	if (!result && fault->port == NO_INDEX)
		result = lab_find_end_port(fault->lab, reading->word, &fault->port, reading->error);
	if (result)
		return result;
	fault->port = lab_physical_port(fault->lab, fault->port);
	return lab_can_virtualize(fault->lab, fault->port) ?
		       0 :
		       reject(reading, "an NVIDIA adapter of a profile that has virtual ports");
}

static int read_guid(const struct reading *reading)
{
	return names_parse_guid(reading->word, &reading->fault->guid) ?
		       0 :
		       reject(reading, "a GUID such as 0x0200000000000101");
}

static int read_shared_lid(const struct reading *reading)
{
	reading->fault->shares_lid = !strcasecmp(reading->word, "shared-lid");
	return reading->fault->shares_lid ? 0 : reject(reading, "the word shared-lid");
}

static int read_vport_quirk(const struct reading *reading)
{
	/* In the order of the bits of enum vport_quirk. */
	static const char *const names[VPORT_QUIRKS] = {
		"vport-index-low",	"vport-pkey-index-low",	  "vport-index-ignored",
		"vport-one-pkey-table", "vport-short-pkey-table", "vport-own-host-pkeys",
		"vport-port-filters",	"vport-needs-arming",	  "vport-stuck-host",
		"vport-fixed-lid",	"vport-cleared-by-zero",  "vport-never-cleared",
		"vport-silent-changes", "vport-generic-traps",	  "vport-forgets-enable",
		"vport-high-indices",	"vport-all-need-grh",
	};

	for (unsigned int bit = 0; bit < VPORT_QUIRKS; bit++) {
		if (!strcasecmp(reading->word, names[bit])) {
			reading->fault->vport_quirk = (enum vport_quirk)(1U << bit);
			return 0;
		}
	}
	return reject(reading, "a quirk that ibsm-lab fault --help lists");
}

/*
 * Not every quirk has a name. QUIRK_SILENT_REMOVAL could not work for a preloaded program, whose
 * writes do not wait for the kernel model.
 */
static int read_quirk(const struct reading *reading)
{
	static const struct {
		const char *name;
		enum lab_quirk quirk;
	} quirks[] = {
		{ "strict-lft-top", QUIRK_STRICT_LFT_TOP },
		{ "fixed-lft", QUIRK_FIXED_LFT },
		{ "fixed-mft", QUIRK_FIXED_MFT },
		{ "fixed-sl2vl", QUIRK_FIXED_SL2VL },
		{ "sl2vl-bit-1", QUIRK_SL2VL_BIT_1 },
		{ "no-smi-device", QUIRK_NO_SMI_DEVICE },
		{ "adaptive-routing", QUIRK_ADAPTIVE_ROUTING },
		{ "lasting-hashing", QUIRK_LASTING_HASHING },
		{ "private-lfts", QUIRK_PRIVATE_LFTS },
		{ "planes", QUIRK_PLANES },
		{ "redirects-counters", QUIRK_REDIRECTS_COUNTERS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(quirks); i++) {
		if (!strcasecmp(reading->word, quirks[i].name)) {
			reading->fault->quirk = quirks[i].quirk;
			return 0;
		}
	}
	return read_vport_quirk(reading);
}

static int read_text(const struct reading *reading)
{
	if (strlen(reading->word) > NODE_DESCRIPTION_BYTES)
		return reject(reading, "a description of at most 64 bytes");
	snprintf(reading->fault->text, sizeof(reading->fault->text), "%s", reading->word);
	return 0;
}

static const struct argument_kind {
	const char *name;
	int (*read)(const struct reading *reading);
} argument_kinds[] = {
	{ "NODE", read_node },	   { "PORT", read_port },
	{ "TIME", read_time },	   { "COUNTER", read_counter },
	{ "COUNT", read_count },   { "AMOUNT", read_amount },
	{ "CHANCE", read_chance }, { "RATE", read_rate },
	{ "KIND", read_hosts },	   { "TEXT", read_text },
	{ "QUIRK", read_quirk },   { "HOST", read_host },
	{ "GUID", read_guid },	   { "shared-lid", read_shared_lid },
};

static const struct argument_kind *kind_at(const char *usage)
{
	const struct argument_kind *kind = argument_kinds;

	while (strncmp(usage + (*usage == '['), kind->name, strlen(kind->name)) != 0)
		kind++;
	return kind;
}

int fault_read_arguments(struct fault *fault, const char *const *words,
			 const struct fault *previous, struct error *error)
{
	struct reading reading = { .fault = fault, .previous = previous, .error = error };
	const char *usage = fault->verb->usage;

	fault->vport = fault->node = fault->port = fault->other_node = fault->other_port = NO_INDEX;
	for (; *usage; usage += strcspn(usage, " "), usage += *usage == ' ') {
		const struct argument_kind *kind = kind_at(usage);

		if (kind->read == read_port && *port_to_read(fault) != NO_INDEX)
			continue;
		if (!*words)
			break;
		reading.word = *words++;

		int result = kind->read(&reading);

		if (result)
			return result;
	}
	if (*words || (*usage && *usage != '['))
		return error_set(error, -EINVAL, "expected: %s %s", fault->verb->name,
				 fault->verb->usage);
	return 0;
}
