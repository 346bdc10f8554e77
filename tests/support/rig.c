#include "tests/support/rig.h"

#include <errno.h>
#include <infiniband/umad_types.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/dump/dump.h"
#include "fabric/generate/generate.h"
#include "sm/control/maintenance.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#define PORT_RETRY_US SECONDS(1)
#define POLL_US MILLISECONDS(10)
#define QUIET_US MILLISECONDS(100)

enum doom { SPARED, DIES_BEFORE_SAVE, DIES_AFTER_SAVE, DEAD };

/* Stands in for the ibsmd process around a manager: its port, its disk and its death. */
struct rig_process {
	struct rig *rig;
	unsigned int which;
	char *options, *partitions, *qos_policy;
	struct events *events;
	json_t *event_counts;
	struct mad_port *port; /* the manager's; NULL while it has none */
	struct loop_timer *attach, *die;
	struct store disk; /* writes to the rig's store, unless a kill is due during the write */
	enum doom doom;
};

/* The log has one sink, so it belongs to the newest rig. */
static struct {
	struct loop *loop;
	FILE *file;
	char *text;
	size_t size;
} kept_log;

static void keep_log_line(void *context, int priority, const char *text)
{
	fprintf(kept_log.file, "%s\n", text);
	if (getenv("IBSM_TEST_LOG"))
		fprintf(stderr, "%11.6f %s\n", (double)loop_now_us(kept_log.loop) / 1e6, text);
}

static void close_log(void)
{
	log_set_sink(NULL, NULL);
	if (kept_log.file)
		fclose(kept_log.file);
	free(kept_log.text);
	memset(&kept_log, 0, sizeof(kept_log));
}

static void open_log(struct loop *loop)
{
	const char *wanted = getenv("IBSM_TEST_LOG");

	close_log();
	if (wanted && !strcmp(wanted, "debug"))
		log_set_threshold(LOG_DEBUG);
	kept_log.loop = loop;
	kept_log.file = open_memstream(&kept_log.text, &kept_log.size);
	log_set_sink(keep_log_line, NULL);
}

const char *rig_log(const struct rig *rig)
{
	fflush(kept_log.file);
	return kept_log.text;
}

struct topology *rig_fabric(const char *recipe)
{
	char *words = xstrdup(recipe), *rest = words;
	struct recipe parsed = { .shape = strsep(&rest, " ") };
	struct topology *topology = NULL;
	struct error error;

	for (size_t i = 0; rest && i < RECIPE_MAX_SIZES; i++) {
		uint64_t size;

		assert_true(text_to_unsigned(strsep(&rest, " "), UINT16_MAX, &size));
		parsed.sizes[i] = (unsigned int)size;
	}
	if (generate_fabric(&parsed, &topology, &error))
		fail_msg("%s", error.text);
	free(words);
	return topology;
}

struct topology *rig_real_fabric(const char *relative_path)
{
	const char *folder = getenv("IBSM_TEST_DATA");
	struct topology *topology = NULL;
	struct kept_warnings ignored;
	struct error error;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder ? folder : "", relative_path);
	if (!folder || access(path, R_OK))
		skip();
	if (dump_read_topology(path, keep_warnings(&ignored), &topology, &error))
		fail_msg("%s", error.text);
	return topology;
}

uint32_t rig_node(const struct rig *rig, const char *name)
{
	uint32_t node = NO_INDEX;
	struct error error;

	if (names_find_node(rig->topology, name, &node, &error))
		fail_msg("%s", error.text);
	return node;
}

uint32_t rig_port(const struct rig *rig, const char *name, unsigned int number)
{
	const struct node *node = &rig->topology->nodes[rig_node(rig, name)];

	assert_in_range(number, 0, node->port_count);
	return node->first_port + number;
}

uint32_t rig_host(const struct rig *rig, unsigned int position)
{
	for (uint32_t i = 0; i < rig->topology->end_port_count; i++)
		if (topology_is_host(rig->topology, rig->topology->end_ports[i]) && !position--)
			return rig->topology->end_ports[i];
	fail_msg("the fabric has too few hosts");
	return NO_INDEX;
}

static struct store *store_behind(struct store *disk)
{
	const struct rig_process *process = CONTAINER_OF(disk, struct rig_process, disk);

	return process->rig->stores[process->which];
}

static int load(struct store *disk, const char *name, char **text, struct error *error)
{
	return store_behind(disk)->load(store_behind(disk), name, text, error);
}

static void set_aside(struct store *disk, const char *name)
{
	store_behind(disk)->set_aside(store_behind(disk), name);
}

static int send_nothing(struct mad_port *port, const uint8_t *mad, size_t length,
			const struct mad_address *to, unsigned int timeout_ms)
{
	return 0;
}

/*
 * Whether a write reaches the disk. A manager that is to die in it cannot be destroyed inside its
 * own call, so its port and disk stop working at once, and a timer destroys it.
 */
static bool survives_to_write(struct store *disk)
{
	struct rig_process *process = CONTAINER_OF(disk, struct rig_process, disk);
	bool completes = process->doom == SPARED || process->doom == DIES_AFTER_SAVE;

	if (process->doom != SPARED) {
		process->doom = DEAD;
		if (process->port)
			process->port->send = send_nothing;
		loop_timer_start_within(process->die, 0);
	}
	return completes;
}

static int save(struct store *disk, const char *name, const char *text, struct error *error)
{
	struct store *behind = store_behind(disk);

	return survives_to_write(disk) ? behind->save(behind, name, text, error) : 0;
}

/* If the manager dies during an append, half of the text is written, and the append fails. */
static int append(struct store *disk, const char *name, const char *text, bool is_synced,
		  struct error *error)
{
	const struct rig_process *process = CONTAINER_OF(disk, struct rig_process, disk);
	struct store *behind = store_behind(disk);
	bool was_dead = process->doom == DEAD;

	if (survives_to_write(disk))
		return behind->append(behind, name, text, is_synced, error);

	char *half = xasprintf("%.*s", was_dead ? 0 : (int)strlen(text) / 2, text);

	behind->append(behind, name, half, is_synced, NULL);
	free(half);
	return error_set(error, -EIO, "the manager is dead");
}

static void die(void *context)
{
	struct rig_process *process = context;

	rig_kill(process->rig, process->which);
}

static void attach(void *context)
{
	struct rig_process *process = context;
	struct rig *rig = process->rig;
	struct manager *manager = rig->managers[process->which];
	struct error error = { "the device is away" };

	process->port = lab_open_port(rig->lab, rig->ports[process->which]);
	if (process->port && !manager_attach(manager, process->port, &error))
		return;
	process->port = NULL;
	manager_wait_for_port(manager, error.text);
	loop_timer_start(process->attach, PORT_RETRY_US);
}

static void on_port_lost(void *context)
{
	struct rig_process *process = context;

	process->port = NULL;
	loop_timer_start(process->attach, PORT_RETRY_US);
}

static void count_event(void *context, const struct event *event)
{
	struct rig_process *process = context;
	unsigned int count = rig_events(process->rig, process->which, event->kind);

	json_object_set_new(process->event_counts, event->kind, json_integer(count + 1));
	if (getenv("IBSM_TEST_LOG"))
		fprintf(stderr, "%11.6f manager %u, %s: %s\n",
			(double)loop_now_us(process->rig->loop) / 1e6, process->which, event->kind,
			event->text);
}

unsigned int rig_events(const struct rig *rig, unsigned int which, const char *kind)
{
	return (unsigned int)json_integer_value(
		json_object_get(rig->processes[which].event_counts, kind));
}

struct rig *rig_create(const struct topology *topology, const struct lab_options *options)
{
	struct rig *rig = xcalloc(1, sizeof(*rig));

	rig->loop = loop_virtual_create();
	open_log(rig->loop);
	rig->topology = topology;
	rig->lab = lab_create(rig->loop, topology,
			      options ? options : &(struct lab_options){ .timing = true });
	rig->excused = xcalloc(topology->node_count, sizeof(bool));
	rig->processes = xcalloc(RIG_MANAGERS, sizeof(*rig->processes));
	for (unsigned int which = 0; which < RIG_MANAGERS; which++) {
		struct rig_process *process = &rig->processes[which];

		rig->stores[which] = store_memory_create();
		rig->ports[which] = NO_INDEX;
		*process = (struct rig_process){
			.rig = rig,
			.which = which,
			.event_counts = json_object(),
			.attach = loop_timer_create(rig->loop, attach, process),
			.die = loop_timer_create(rig->loop, die, process),
			.disk = { load, save, set_aside, NULL, append, NULL },
		};
	}
	return rig;
}

static void replace_text(char **kept, const char *text)
{
	char *copy = text ? xstrdup(text) : NULL;

	free(*kept);
	*kept = copy;
}

static void keep_files(struct rig_process *process, const struct rig_files *files)
{
	replace_text(&process->options, files ? files->options : NULL);
	replace_text(&process->partitions, files ? files->partitions : NULL);
	replace_text(&process->qos_policy, files ? files->qos_policy : NULL);
}

void rig_destroy(struct rig *rig)
{
	for (unsigned int which = 0; which < RIG_MANAGERS; which++) {
		struct rig_process *process = &rig->processes[which];

		rig_kill(rig, which);
		keep_files(process, NULL);
		json_decref(process->event_counts);
		loop_timer_destroy(process->attach);
		loop_timer_destroy(process->die);
		rig->stores[which]->destroy(rig->stores[which]);
	}
	lab_destroy(rig->lab);
	topology_unref(rig->topology);
	close_log();
	loop_virtual_destroy(rig->loop);
	free(rig->processes);
	free(rig->excused);
	free(rig);
}

int rig_try_start(struct rig *rig, unsigned int which, uint32_t end_port,
		  const struct rig_files *files, struct error *error)
{
	struct rig_process *process = &rig->processes[which];

	assert_null(rig->managers[which]);
	keep_files(process, files);
	rig->ports[which] = end_port;
	process->events = events_create(rig->loop, count_event, process);

	struct manager_setup setup = {
		.loop = rig->loop,
		.store = &process->disk,
		.events = process->events,
		.config = test_config(process->options, process->partitions, process->qos_policy),
		.port_lost = on_port_lost,
		.context = process,
		.secret = rig->secrets[which],
	};
	int result = manager_create(&setup, &rig->managers[which], error);

	config_unref(setup.config);
	if (result) {
		rig->managers[which] = NULL;
		events_destroy(process->events);
		return result;
	}
	attach(process);
	return 0;
}

void rig_start(struct rig *rig, unsigned int which, uint32_t end_port,
	       const struct rig_files *files)
{
	struct error error;

	if (rig_try_start(rig, which, end_port, files, &error))
		fail_msg("manager %u does not start: %s", which, error.text);
}

void rig_restart(struct rig *rig, unsigned int which)
{
	const struct rig_process *process = &rig->processes[which];

	rig_kill(rig, which);
	rig_start(
		rig, which, rig->ports[which],
		&(struct rig_files){ process->options, process->partitions, process->qos_policy });
}

int rig_drain(struct manager *manager, struct event_place place, bool drained, struct error *error)
{
	return (drained ? maintenance_drain : maintenance_undrain)(
		manager, &(struct maintenance_order){ .place = place }, error);
}

int rig_reload(struct rig *rig, unsigned int which, const struct rig_files *files,
	       struct error *error)
{
	struct config_override overrides[TEST_SOURCE_OVERRIDES];
	struct config_source source =
		test_config_source(files->options, files->partitions, files->qos_policy, overrides);
	const struct config *config = NULL;

	config_load(&source, NULL, &config, error);
	int result = manager_reload(rig->managers[which], config, RELOAD_BY_COMMAND, error);

	config_unref(config);
	if (!result)
		keep_files(&rig->processes[which], files);
	return result;
}

void rig_kill(struct rig *rig, unsigned int which)
{
	struct rig_process *process = &rig->processes[which];

	process->doom = SPARED;
	if (!rig->managers[which])
		return;
	manager_destroy(rig->managers[which]);
	rig->managers[which] = NULL;
	events_destroy(process->events);
	loop_timer_stop(process->attach);
	loop_timer_stop(process->die);
	process->port = NULL;
}

void rig_stop(struct rig *rig, unsigned int which)
{
	if (rig->managers[which])
		manager_flush(rig->managers[which]);
	rig_kill(rig, which);
}

void rig_kill_while_storing(struct rig *rig, unsigned int which, bool after)
{
	if (rig->processes[which].doom != DEAD)
		rig->processes[which].doom = after ? DIES_AFTER_SAVE : DIES_BEFORE_SAVE;
}

struct mad_receiver *rig_receiver(struct rig *rig, unsigned int which)
{
	return &rig->processes[which].port->receiver;
}

void rig_receive(struct rig *rig, unsigned int which, const uint8_t *mad, size_t length,
		 const struct mad_address *from)
{
	const struct mad_receiver *receiver = rig_receiver(rig, which);

	receiver->received(receiver->context, mad, length, from);
}

void rig_run(struct rig *rig, uint64_t duration_us)
{
	loop_virtual_run_for(rig->loop, duration_us);
}

bool rig_run_until(struct rig *rig, bool (*holds)(struct rig *rig, void *context), void *context,
		   uint64_t limit_us)
{
	uint64_t deadline_us = loop_now_us(rig->loop) + limit_us;

	while (!holds(rig, context))
		if (!loop_virtual_step(rig->loop, deadline_us))
			return holds(rig, context);
	return true;
}

static bool is_in_state(const struct rig *rig, unsigned int which, enum sm_state state)
{
	return rig->managers[which] && manager_status(rig->managers[which]).state == state;
}

uint64_t rig_await_state(struct rig *rig, unsigned int which, enum sm_state state,
			 uint64_t limit_us)
{
	uint64_t start_us = loop_now_us(rig->loop);

	while (!is_in_state(rig, which, state))
		if (!loop_virtual_step(rig->loop, start_us + limit_us))
			fail_msg("manager %u does not reach state %d", which, state);
	return loop_now_us(rig->loop) - start_us;
}

int rig_master(const struct rig *rig)
{
	int master = -1;

	for (unsigned int which = 0; which < RIG_MANAGERS; which++) {
		if (!is_in_state(rig, which, SM_MASTER))
			continue;
		if (master >= 0)
			return -1;
		master = (int)which;
	}
	return master;
}

int rig_judge(const struct rig *rig, unsigned int which, struct error *why)
{
	const struct view *view = manager_view(rig->managers[which]);
	struct subnet_case subnet = {
		.lab = rig->lab,
		.master = rig->ports[which],
		.excused = rig->excused,
		.config = manager_config(rig->managers[which]),
		.promised = view ? view->tables : NULL,
	};

	return judge_subnet(&subnet, why);
}

static int settle(struct rig *rig, uint64_t limit_us, uint64_t *last_set_us, struct error *why)
{
	uint64_t deadline_us = loop_now_us(rig->loop) + limit_us + QUIET_US;
	uint64_t sets = lab_record(rig->lab)->sets, judge_from_us = 0;

	*last_set_us = loop_now_us(rig->loop);
	for (uint64_t now_us = 0; now_us < deadline_us;) {
		rig_run(rig, POLL_US);
		now_us = loop_now_us(rig->loop);
		if (lab_record(rig->lab)->sets != sets) {
			sets = lab_record(rig->lab)->sets;
			*last_set_us = now_us;
			judge_from_us = 0;
		}

		int master = rig_master(rig);

		if (master < 0) {
			error_set(why, -1, "there is no master, or more than one");
		} else if (now_us < *last_set_us + QUIET_US ||
			   !manager_status(rig->managers[master]).settled) {
			error_set(why, -1, "manager %d is still at work", master);
		} else if (now_us >= MIN(judge_from_us, deadline_us)) {
			if (!rig_judge(rig, (unsigned int)master, why))
				return 0;
			/* Judging is slow, and without a Set the verdict seldom changes. */
			judge_from_us = now_us + SECONDS(1);
		}
	}
	return -1;
}

int rig_try_settle(struct rig *rig, uint64_t limit_us, struct error *why)
{
	uint64_t last_set_us;

	return settle(rig, limit_us, &last_set_us, why);
}

uint64_t rig_settle(struct rig *rig, uint64_t limit_us)
{
	uint64_t start_us = loop_now_us(rig->loop), last_set_us;
	struct error why;

	if (settle(rig, limit_us, &last_set_us, &why))
		fail_msg("after %" PRIu64 " ms, %s", limit_us / 1000, why.text);
	return last_set_us - start_us;
}

uint64_t rig_sets(const struct rig *rig, uint16_t attribute)
{
	return lab_smp_count(rig->lab, UMAD_METHOD_SET, attribute);
}

uint64_t rig_sets_of_next_round(struct rig *rig)
{
	int master = rig_master(rig);

	assert_true(master >= 0);

	struct manager *manager = rig->managers[master];
	uint64_t sets = lab_record(rig->lab)->sets, rounds = manager_status(manager).rounds;
	uint64_t deadline_us = loop_now_us(rig->loop) + SECONDS(60);

	manager_sweep(manager);
	while (manager_status(manager).rounds == rounds || !manager_status(manager).settled)
		if (!loop_virtual_step(rig->loop, deadline_us))
			fail_msg("the round does not end");
	return lab_record(rig->lab)->sets - sets;
}

void rig_assert_no_rule_broken(const struct rig *rig)
{
	const struct lab_record *record = lab_record(rig->lab);

	if (record->broken)
		fail_msg("%" PRIu64 " broken rules, first %s: %s", record->broken,
			 lab_rule_name(record->breaches[0].rule), record->breaches[0].text);
}

uint16_t *rig_lids(const struct rig *rig)
{
	uint16_t *lids = xcalloc(rig->topology->port_count, sizeof(*lids));

	for (uint32_t i = 0; i < rig->topology->end_port_count; i++) {
		uint32_t port = rig->topology->end_ports[i];

		lids[port] = lab_port_info(rig->lab, port)->lid;
	}
	return lids;
}

void rig_assert_lids_kept(const struct rig *rig, const uint16_t *before)
{
	for (uint32_t port = 0; port < rig->topology->port_count; port++) {
		uint16_t lid = lab_port_info(rig->lab, port)->lid;

		if (before[port] && lid && lid != before[port])
			fail_msg("%s had LID %u, and now has %u",
				 topology_label(rig->topology, port).text, before[port], lid);
	}
}
