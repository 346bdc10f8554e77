#include "tests/soak/functions.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "tests/support/vport_judge.h"

enum { SEED_ODDS = 4, MOST_FUNCTIONS = 8, GUIDS = 10, FIRST_FUNCTION_TENANT = 0x7000 };

/* With their retries. */
#define SETS_IN_FLIGHT_US SECONDS(1)
#define FIRST_GUID UINT64_C(0x0200000000000000)

struct function {
	uint32_t vport;	       /* NO_INDEX for a free place */
	uint16_t lid;	       /* the one that it has had since it became Active, or 0 */
	bool replaces_another; /* at once, so that a Set for the other may activate it */
	bool is_in_conflict;   /* another port has had its LID or its GUID */
};

struct functions {
	struct world *world;
	struct lab *lab;
	struct rng rng;
	struct loop_timer *timer;
	uint32_t *hosts; /* the ports that can have functions */
	size_t host_count, host_capacity;
	uint64_t *removed_us; /* by port: when a function was last removed there, or 0 */
	struct function all[MOST_FUNCTIONS];
};

static uint16_t tenant_of(uint64_t guid)
{
	return (uint16_t)(FIRST_FUNCTION_TENANT + guid % TENANTS);
}

static uint64_t guid_of(const struct functions *functions, const struct function *function)
{
	return lab_port_guid(functions->lab, function->vport, 0);
}

static void add(struct functions *functions, struct function *place, uint64_t guid)
{
	uint32_t host =
		functions->hosts[rng_below(&functions->rng, (uint32_t)functions->host_count)];
	bool shares_lid = !rng_below(&functions->rng, 4);

	world_tell(functions->world, "add the function %#" PRIx64 " to %s%s", guid,
		   WORLD_LABEL(functions->world, host), shares_lid ? ", with a shared LID" : "");
	*place = (struct function){
		.vport = lab_add_vport(functions->lab, host, guid, shares_lid),
		.replaces_another = functions->removed_us[host] &&
				    loop_now_us(functions->world->rig->loop) <
					    functions->removed_us[host] + SETS_IN_FLIGHT_US,
	};
}

/* There are so few GUIDs that a new function often takes one that is in use. */
static void change(void *context)
{
	struct functions *functions = context;
	struct function *function = &functions->all[rng_below(&functions->rng, MOST_FUNCTIONS)];

	if (function->vport == NO_INDEX) {
		add(functions, function, FIRST_GUID + rng_below(&functions->rng, GUIDS));
		return;
	}

	uint64_t guid = guid_of(functions, function);

	world_tell(
		functions->world, "remove the function %#" PRIx64 " of %s", guid,
		WORLD_LABEL(functions->world, lab_physical_port(functions->lab, function->vport)));
	functions->removed_us[lab_physical_port(functions->lab, function->vport)] =
		loop_now_us(functions->world->rig->loop);
	lab_remove_vport(functions->lab, function->vport);
	function->vport = NO_INDEX;
	if (rng_below(&functions->rng, 2))
		add(functions, function, guid);
}

/* Takes over more, and releases the old text. */
static void append(char **text, char *more)
{
	char *both = xasprintf("%s%s", *text, more);

	free(*text);
	free(more);
	*text = both;
}

static void configure(struct world *world)
{
	append(&world->fixed_options, xstrdup("virt_enabled 2\n"));
	for (uint64_t guid = FIRST_GUID; world->partitions && guid < FIRST_GUID + GUIDS; guid++)
		append(&world->partitions, xasprintf("Functions%x=%#x : %#" PRIx64 "=full ;\n",
						     tenant_of(guid), tenant_of(guid), guid));
}

struct functions *functions_create(struct world *world)
{
	const struct topology *topology = world->rig->topology;
	struct functions draft = { world, world->rig->lab, .rng = { world->seed << 16 | 1 } };

	if (world->is_large || rng_below(&draft.rng, SEED_ODDS))
		return NULL;
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (lab_can_virtualize(draft.lab, topology->end_ports[i]))
			*ARRAY_PUSH(draft.hosts, draft.host_count, draft.host_capacity) =
				topology->end_ports[i];
	if (!draft.host_count)
		return NULL;

	struct functions *functions = xmemdup(&draft, sizeof(draft));

	functions->timer = loop_timer_create(world->rig->loop, change, functions);
	functions->removed_us = xcalloc(topology->port_count, sizeof(*functions->removed_us));
	configure(world);
	for (unsigned int i = 0; i < MOST_FUNCTIONS; i++)
		if (i % 2)
			add(functions, &functions->all[i], FIRST_GUID + i / 2);
		else
			functions->all[i].vport = NO_INDEX;
	return functions;
}

void functions_destroy(struct functions *functions)
{
	if (!functions)
		return;
	loop_timer_destroy(functions->timer);
	free(functions->hosts);
	free(functions->removed_us);
	free(functions);
}

void functions_stir(struct functions *functions)
{
	if (!functions)
		return;
	change(functions);
	loop_timer_start(functions->timer, rng_below(&functions->rng, (uint32_t)SECONDS(2)) >>
						   rng_below(&functions->rng, 14));
}

static uint16_t own_lid(const struct functions *functions, const struct function *function)
{
	return lab_vport_shares_lid(functions->lab, function->vport) ?
		       0 :
		       lab_port_info(functions->lab, function->vport)->lid;
}

/* Masters that are hidden from each other give out the same LIDs, and accept the same GUIDs. */
static bool is_in_conflict(const struct functions *functions, const struct function *function)
{
	const struct topology *topology = functions->world->rig->topology;

	for (const struct function *other = functions->all; other < functions->all + MOST_FUNCTIONS;
	     other++)
		if (other != function && other->vport != NO_INDEX &&
		    (own_lid(functions, other) == function->lid ||
		     (guid_of(functions, other) == guid_of(functions, function) &&
		      lab_carries_data(functions->lab, other->vport))))
			return true;
	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		const struct port_info *info =
			lab_port_info(functions->lab, topology->end_ports[i]);

		if (info->lid >> info->lmc == function->lid >> info->lmc)
			return true;
	}
	return false;
}

bool functions_hold_lid_of(const struct functions *functions, const struct port_info *port)
{
	for (unsigned int i = 0; functions && port->lid && i < MOST_FUNCTIONS; i++)
		if (functions->all[i].vport != NO_INDEX &&
		    own_lid(functions, &functions->all[i]) >> port->lmc == port->lid >> port->lmc)
			return true;
	return false;
}

static void check_lid(const struct functions *functions, struct function *function)
{
	uint16_t lid = own_lid(functions, function);

	if (function->lid && lid != function->lid && !function->is_in_conflict)
		world_fail(functions->world, "functions keep their LIDs",
			   "%#" PRIx64 " had %u, and is given %u", guid_of(functions, function),
			   function->lid, lid);
	function->lid = lid;
	function->is_in_conflict |= lid && is_in_conflict(functions, function);
}

static void check_keys(const struct functions *functions, const struct function *function)
{
	uint64_t guid = guid_of(functions, function);

	for (unsigned int index = lab_pkey_capacity(functions->lab, function->vport); index--;) {
		uint16_t pkey = lab_pkey(functions->lab, function->vport, index);

		if (pkey == (PKEY_DEFAULT | PKEY_FULL) && function->replaces_another)
			continue;
		if (pkey & PKEY_BASE_MASK && pkey != PKEY_DEFAULT &&
		    pkey != (tenant_of(guid) | PKEY_FULL))
			world_fail(functions->world, "tenants never mix",
				   "the function %#" PRIx64 " is Active with %#x", guid, pkey);
	}
}

void functions_check_set(struct functions *functions, const struct lab_set *set)
{
	for (unsigned int i = 0; functions && i < MOST_FUNCTIONS; i++) {
		struct function *function = &functions->all[i];

		if (function->vport == NO_INDEX)
			continue;
		if (!lab_carries_data(functions->lab, function->vport)) {
			function->lid = 0;
			function->is_in_conflict = false;
			continue;
		}

		uint32_t host = lab_physical_port(functions->lab, function->vport);

		check_lid(functions, function);
		if (functions->world->partitions &&
		    functions->world->rig->topology->ports[host].node == set->node)
			check_keys(functions, function);
	}
}

void functions_check_recovery(struct functions *functions, unsigned int master)
{
	if (!functions)
		return;

	struct rig *rig = functions->world->rig;
	struct subnet_case subnet = { .lab = rig->lab,
				      .master = rig->ports[master],
				      .config = manager_config(rig->managers[master]) };
	bool *connected = world_connected_to(functions->world, subnet.master);
	struct error why;

	if (judge_vports(&subnet, connected, &why))
		world_fail(functions->world, "virtual ports are sound", "%s", why.text);
	free(connected);
}
