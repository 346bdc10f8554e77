/* Puts a manager together, and passes packets, configurations and requests to its parts. */
#include "sm/manager.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/settings.h"
#include "mad/replication.h"
#include "sm/manager_state.h"
#include "sm/policy/live_partitions.h"
#include "sm/policy/routing_options.h"
#include "sm/store/api_tokens.h"
#include "sm/store/damage.h"

enum { MAX_WINDOW = 256, GMP_WINDOW = 64, GMPS_PER_TARGET = 2 };

static void request_round(void *context)
{
	round_request(((struct manager *)context)->round, 0);
}

static void start_over(void *context)
{
	struct manager *manager = context;

	congestion_use(manager->congestion, NULL);
	round_start_over(manager->round);
	replication_start_over(manager->replication);
}

static void on_saved(void *context)
{
	round_note_saved(((struct manager *)context)->round);
}

static void tell_of_new_status(void *context)
{
	const struct manager *manager = context;

	if (manager->setup.round_ended)
		manager->setup.round_ended(manager->setup.context);
}

static bool is_master(const struct manager *manager)
{
	return mastership_self(manager->mastership).state == SM_MASTER;
}

static void tell_changes(const struct manager *manager, const json_t *changes)
{
	for (size_t i = 0; i < json_array_size(changes); i++) {
		const json_t *change = json_array_get(changes, i);

		if (json_object_size(json_object_get(change, "edits")))
			events_emit(
				manager->setup.events,
				(struct event){ .kind = "store_changed", .priority = LOG_NOTICE },
				"change %lld, by %s: %s", json_get_integer(change, "sequence"),
				json_get_text(change, "by"), json_get_text(change, "summary"));
	}
}

static void on_tables_changed(void *context, const json_t *changes)
{
	struct manager *manager = context;
	const struct config *before = manager->config;
	json_t *edits = edits_of_changes(changes);

	/* A standby gets the master's events. */
	if (!replication_follows(manager->replication))
		tell_changes(manager, changes);
	manager->config = live_partitions_edit(before, edits);
	if (manager->config != before) {
		struct guid_list ports = live_partitions_changed_ports(edits);

		sa_expect_config(manager->sa, manager->config);
		round_use_partitions(manager->round, manager->config, &ports,
				     table_store_lineage(manager->tables)->sequence);
		free(ports.guids);
	}
	config_unref(before);
	json_decref(edits);
}

static void on_tables_written(void *context)
{
	replication_review(((struct manager *)context)->replication);
}

static void use_config(struct manager *manager, const struct config *files, bool confirmed)
{
	const struct config *before = manager->config;
	const struct config *config =
		live_partitions_join(files, table_store_saved(manager->tables));
	/* Point into the files' configuration, which outlives changes of live partitions. */
	const struct options *options = &config_of_files(files)->options;
	unsigned int window = options->max_wire_smps ? options->max_wire_smps : MAX_WINDOW;
	/* One request for each agent: its VL15 buffer may hold no more. */
	struct transaction_limits limits = {
		.window = MIN(window, MAX_WINDOW),
		.per_target = 1,
		.timeout_ms = options->transaction_timeout,
		.retries = options->transaction_retries,
		.is_hard = options->max_wire_smps &&
			   settings_find(config->settings, "max_wire_smps")->text,
	};

	/* Probes through many ports may all end at one switch. */
	limits.unknown_targets = MAX(4, limits.window / 8);
	transactions_set_limits(manager->smps, &limits);
	limits.window = limits.unknown_targets = GMP_WINDOW;
	limits.per_target = GMPS_PER_TARGET;
	limits.is_hard = false;
	transactions_set_limits(manager->gmps, &limits);
	manager->config = config;
	sessions_set_patience(manager->sessions, MILLISECONDS(options->transaction_timeout));
	lock_use(manager->lock, config, confirmed);
	mastership_use(manager->mastership, options);
	sweep_use(manager->sweep, options);
	sa_expect_config(manager->sa, config);
	round_use(manager->round, config, confirmed);
	config_unref(before);
}

struct event manager_file_difference(const struct manager *manager)
{
	return (struct event){ .kind = "partitions_differ",
			       .priority = LOG_WARNING,
			       .text = manager->file_difference.text };
}

static void review_partition_file(struct manager *manager)
{
	struct error before = manager->file_difference;

	manager->file_difference =
		partition_file_warning(&manager->partition_file, is_master(manager),
				       replication_copy(manager->replication) != COPY_NONE);
	if (*manager->file_difference.text &&
	    strcmp(before.text, manager->file_difference.text) != 0)
		events_emit(manager->setup.events, manager_file_difference(manager), "%s",
			    manager->file_difference.text);
}

static void follow_files(struct manager *manager, bool confirmed)
{
	const struct partition_file *shared = &manager->partition_file;
	const struct config *files = partition_file_choose(shared, shared->own, false);

	use_config(manager, files, confirmed);
	config_unref(files);
}

static void on_state_adopted(void *manager)
{
	follow_files(manager, false);
}

/* Returns whether the standbys get another file. */
static bool publish_partition_file(struct manager *manager)
{
	struct partition_file *shared = &manager->partition_file;
	struct error clash;

	/* This manager's own file clashes with a live partition, so keep the last master's. */
	if (!shared->is_inherited && partition_file_differs(shared) &&
	    live_partitions_check(shared->own, table_store_latest(manager->tables), &clash)) {
		partition_file_inherit(shared);
		follow_files(manager, false);
	}
	return partition_file_publish(shared);
}

static void on_round_ended(void *context)
{
	struct manager *manager = context;
	const struct view *view = manager_view(manager);
	bool had_shared_file = manager->partition_file.text;

	sweep_note_round_ended(manager->sweep);
	/* The first file is not numbered, or a newly installed manager could seem to be ahead. */
	if (is_master(manager) && publish_partition_file(manager) && had_shared_file)
		replication_note_file_from_start(manager->replication);
	replication_note_round(manager->replication);
	review_partition_file(manager);
	congestion_use(manager->congestion, view && view->tables ? view : NULL);
	tell_of_new_status(manager);
}

static const struct view *find_view(void *manager)
{
	return manager_view(manager);
}

static bool holds_policy(void *context)
{
	return pkey_policy_is_held(((struct manager *)context)->intent.pkey_policy);
}

static void on_reconciled(void *context, bool other_held_policy)
{
	if (!other_held_policy)
		round_release_partitions(((struct manager *)context)->round);
}

static bool may_hand_over(void *context, uint64_t port_guid)
{
	return replication_prepare_handover(((struct manager *)context)->replication, port_guid);
}

static int check_config(const struct manager *manager, const struct config *config,
			struct error *error)
{
	bool was_partitioned = manager->applied.notes.had_partition_file ||
			       (manager->config && manager->config->partitions->from_file);

	if (was_partitioned && !config->partitions->from_file)
		return error_set(
			error, -ENOENT,
			"a partition file was in force, and now there is none, which would "
			"open the fabric to all; name it with partition_config_file, or, to "
			"open the fabric, name one that says \"Default=0x7fff, ipoib: ALL=full;\"");
	if (manager->config && manager->config->options.read_only != config->options.read_only)
		return error_set(error, -EINVAL, "read_only can be changed only by a restart");
	if (live_partitions_check(config, table_store_saved(manager->tables), error) ||
	    live_partitions_check(config, table_store_latest(manager->tables), error))
		return -EEXIST;
	return routing_options_check(config, error);
}

static int check_first_files(const struct manager *manager, struct error *error)
{
	const struct config *files =
		partition_file_choose(&manager->partition_file, manager->setup.config, false);
	int result = check_config(manager, files, error);

	config_unref(files);
	return result;
}

static int open_state(struct manager *manager, struct error *error)
{
	static const struct table_type *const types[] = { &partitions_table,
							  &partition_members_table,
							  &api_tokens_table, NULL };
	struct loop *loop = manager->setup.loop;
	struct store *store = manager->setup.store;
	int result = applied_policy_open(&manager->applied, loop, store, error);

	manager->partition_file =
		(struct partition_file){ .adopted = on_state_adopted, .context = manager };
	if (!result)
		result = partition_file_open(&manager->partition_file, loop, store, error);
	if (!result)
		result = drains_open(&manager->drains, loop, store, error);
	if (!result)
		result = table_store_open(&(struct table_store_setup){ loop, store, types,
								       on_tables_changed, manager,
								       on_tables_written },
					  &manager->tables, error);
	if (!result)
		result = check_first_files(manager, error);
	if (!result)
		result =
			keyring_create(&(struct keyring_setup){ loop, store, &manager->setup.secret,
								on_saved, manager },
				       &manager->keyring, error);
	if (!result)
		result =
			lock_open(&(struct lock_setup){ &manager->subnet, store, manager->keyring },
				  &manager->lock, error);
	if (!result)
		result = lid_store_create(loop, store, on_saved, manager, &manager->lids, error);
	if (result)
		return result;
	manager->sessions = sessions_create(&(struct sessions_setup){
		&manager->subnet, manager->smps, manager->keyring, &manager->intent });
	return sa_create(&(struct sa_setup){ loop, store, manager->setup.events, &manager->subnet,
					     manager->sessions, manager->gmps, request_round,
					     manager, keyring_keys(manager->keyring) },
			 &manager->sa, error);
}

static int open_election(struct manager *manager, struct error *error)
{
	const struct manager_setup *setup = &manager->setup;

	manager->mastership = mastership_create(&(struct mastership_setup){
		setup->loop, manager->smps, &manager->subnet, request_round, start_over, manager,
		manager->lock, manager->keyring, &setup->secret, may_hand_over });
	return replication_create(
		&(struct replication_setup){
			.loop = setup->loop,
			.store = setup->store,
			.tables = manager->tables,
			.events = setup->events,
			.gmps = manager->gmps,
			.mastership = manager->mastership,
			.secret = &setup->secret,
			.is_read_only = setup->config->options.read_only,
			.view = find_view,
			.holds_policy = holds_policy,
			.fetched = on_state_adopted,
			.reconciled = on_reconciled,
			.wants_round = request_round,
			.context = manager,
		},
		&manager->replication, error);
}

struct state_file *manager_state_file(const struct manager *manager, size_t index)
{
	struct state_file *files[OWN_FILES] = {
		lid_store_file(manager->lids),	table_store_file(manager->tables),
		keyring_file(manager->keyring), lock_file(manager->lock),
		manager->drains.file,		manager->applied.file,
		manager->partition_file.file,	replication_file(manager->replication),
	};

	return index < OWN_FILES ? files[index] : sa_state_file(manager->sa, index - OWN_FILES);
}

int manager_create(const struct manager_setup *setup, struct manager **created, struct error *error)
{
	struct manager *manager = xcalloc(1, sizeof(*manager));
	struct loop *loop = setup->loop;

	manager->setup = *setup;
	subnet_init(&manager->subnet, loop, setup->events, attribute_classes);
	manager->smps = transactions_create(loop, &(struct transaction_limits){ 0 });
	manager->gmps = transactions_create(loop, &(struct transaction_limits){ 0 });
	manager->congestion_mads = transactions_create(loop, &(struct transaction_limits){ 0 });
	int result = open_state(manager, error);

	if (!result)
		result = open_election(manager, error);
	if (result) {
		manager_destroy(manager);
		return result;
	}
	for (size_t i = 0; i < STATE_FILES; i++)
		damage_tell(setup->events, manager_state_file(manager, i));
	manager->intent = (struct intent){ .keyring = manager->keyring,
					   .drains = &manager->drains,
					   .sa = manager->sa };
	manager->round = round_create(&(struct round_setup){
		&manager->subnet, manager->smps, manager->sessions, &manager->intent,
		manager->mastership, manager->lids, manager->keyring, manager->lock,
		&manager->applied, on_round_ended, manager, manager->replication });
	manager->sweep = sweep_create(&(struct sweep_setup){
		&manager->subnet, manager->sessions, manager->mastership, request_round, manager });
	manager->traps = traps_create(&(struct traps_setup){ &manager->subnet, manager->smps,
							     &manager->intent, manager->mastership,
							     manager->sweep });
	manager->leases = leases_create(&manager->subnet, manager->mastership, manager->keyring);
	manager->congestion = congestion_create(
		&(struct congestion_setup){ loop, setup->events, manager->congestion_mads,
					    manager->keyring, tell_of_new_status, manager });
	partition_file_use(&manager->partition_file, setup->config, false);
	follow_files(manager, false);
	*created = manager;
	return 0;
}

void manager_flush(struct manager *manager)
{
	for (size_t i = 0; i < STATE_FILES; i++)
		state_file_flush(manager_state_file(manager, i));
}

void manager_destroy(struct manager *manager)
{
	if (!manager)
		return;
	leases_destroy(manager->leases);
	congestion_destroy(manager->congestion);
	traps_destroy(manager->traps);
	sweep_destroy(manager->sweep);
	replication_destroy(manager->replication);
	round_destroy(manager->round);
	sa_destroy(manager->sa);
	mastership_destroy(manager->mastership);
	subnet_clear(&manager->subnet);
	sessions_destroy(manager->sessions);
	lid_store_destroy(manager->lids);
	lock_close(manager->lock);
	keyring_destroy(manager->keyring);
	drains_close(&manager->drains);
	table_store_close(manager->tables);
	partition_file_close(&manager->partition_file);
	applied_policy_close(&manager->applied);
	transactions_destroy(manager->smps);
	transactions_destroy(manager->gmps);
	transactions_destroy(manager->congestion_mads);
	if (manager->port)
		manager->port->close(manager->port);
	config_unref(manager->config);
	free(manager);
}

static void receive_smp(struct manager *manager, const struct mad_header *header,
			const uint8_t *mad, const struct mad_address *from)
{
	uint8_t refusal[MAD_BYTES];

	if (header->method == UMAD_METHOD_TRAP && header->attribute == UMAD_ATTR_NOTICE) {
		manager->trap_count++;
		traps_receive(manager->traps, mad, from);
	} else if (header->method != UMAD_METHOD_GET && header->method != UMAD_METHOD_SET) {
		/* A repress answers a standby's announcement. */
		manager->malformed_mads += header->method != UMAD_METHOD_TRAP_REPRESS;
	} else if (header->attribute == UMAD_SM_ATTR_SM_INFO) {
		mastership_answer(manager->mastership, mad, from);
	} else {
		memcpy(refusal, mad, sizeof(refusal));
		smp_make_response(refusal, UMAD_STATUS_ATTR_NOT_SUPPORTED);
		transactions_respond(manager->smps, refusal, sizeof(refusal), from);
	}
}

static struct transactions *transactions_of(const struct manager *manager, uint8_t class)
{
	if (class == UMAD_CLASS_CONG_MGMT)
		return manager->congestion_mads;
	return mad_class_is_smp(class) ? manager->smps : manager->gmps;
}

static void on_received(void *context, const uint8_t *mad, size_t length,
			const struct mad_address *from)
{
	struct manager *manager = context;
	struct mad_header header =
		length < MAD_HEADER_BYTES ? (struct mad_header){ 0 } : mad_header_decode(mad);
	bool is_response = header.method & UMAD_METHOD_RESP_MASK;
	bool is_whole = length == MAD_BYTES && header.base_version == UMAD_BASE_VERSION;

	if (header.class == UMAD_CLASS_SUBN_ADM && !is_response)
		sa_receive(manager->sa, mad, length, from);
	else if (header.class == REPLICATION_CLASS)
		manager->malformed_mads +=
			!replication_receive(manager->replication, mad, length, from);
	else if (is_whole && is_response)
		transactions_received(transactions_of(manager, header.class), mad);
	else if (is_whole && mad_class_is_smp(header.class))
		receive_smp(manager, &header, mad, from);
	else
		manager->malformed_mads++;
}

static void on_expired(void *context, const struct mad_header *header)
{
	transactions_expired(transactions_of(context, header->class), header);
}

static void use_port(struct manager *manager, struct mad_port *port)
{
	manager->port = port;
	transactions_set_port(manager->smps, port);
	transactions_set_port(manager->gmps, port);
	transactions_set_port(manager->congestion_mads, port);
	congestion_use(manager->congestion, NULL);
	round_use_port(manager->round, port);
	replication_review(manager->replication);
}

static void on_removed(void *context)
{
	struct manager *manager = context;

	manager->port->close(manager->port);
	use_port(manager, NULL);
	manager_wait_for_port(manager, "its device was removed");
	if (manager->setup.port_lost)
		manager->setup.port_lost(manager->setup.context);
}

int manager_attach(struct manager *manager, struct mad_port *port, struct error *error)
{
	int result = manager->config->options.read_only ? 0 : port->advertise(port);

	if (result) {
		port->close(port);
		return error_set(error, result, "%s",
				 result == -EAGAIN ? "another subnet manager runs on it" :
						     strerror(-result));
	}
	port->receiver = (struct mad_receiver){ on_received, on_expired, on_removed, manager };
	manager->no_port.text[0] = '\0';
	use_port(manager, port);
	return 0;
}

void manager_wait_for_port(struct manager *manager, const char *why)
{
	struct error before = manager->no_port;

	error_set(&manager->no_port, 0, "waiting for the port: %s", why);
	text_make_printable(manager->no_port.text);
	if (strcmp(before.text, manager->no_port.text) != 0)
		events_emit(manager->setup.events,
			    (struct event){ .kind = "no_port", .priority = LOG_ERR }, "%s",
			    manager->no_port.text);
}

/*
 * Whether a reload is meant to put the partition file here in force, in place of an inherited one.
 * An unchanged file is probably out of date, and the reload meant for some other option.
 */
static bool prefers_own_file(const struct manager *manager, const struct config *config,
			     enum reload_kind kind)
{
	return !replication_follows(manager->replication) &&
	       (kind == RELOAD_OWN_PARTITIONS ||
		!text_is_same(config->partitions->text,
			      manager->partition_file.own->partitions->text));
}

/* While the master takes no changes, another manager's state could still replace a new file. */
static int check_reload(struct manager *manager, const struct config *config, enum reload_kind kind,
			struct error *error)
{
	const struct config *files = partition_file_choose(&manager->partition_file, config,
							   prefers_own_file(manager, config, kind));
	int result = check_config(manager, files, error);

	if (!result && is_master(manager) &&
	    !text_is_same(files->partitions->text,
			  config_of_files(manager->config)->partitions->text))
		result = replication_check_change(manager->replication, error);
	config_unref(files);
	return result;
}

static void take_reloaded(struct manager *manager, const struct config *config,
			  enum reload_kind kind)
{
	bool by_command = kind != RELOAD_UNATTENDED;
	struct error ignored;

	partition_file_use(&manager->partition_file, config,
			   prefers_own_file(manager, config, kind));
	follow_files(manager, by_command);
	if (by_command)
		replication_dismiss(manager->replication);
	if (is_master(manager) && publish_partition_file(manager) &&
	    !replication_check_change(manager->replication, &ignored))
		table_store_commit(manager->tables, NULL, "a reload", "read the partition file",
				   NULL);
}

int manager_reload(struct manager *manager, const struct config *config, enum reload_kind kind,
		   struct error *error)
{
	int result = config ? check_reload(manager, config, kind, error) : -EINVAL;

	if (result) {
		error_set(&manager->refused_reload, 0,
			  "the last good configuration stays in force; a reload was refused: %s",
			  error->text);
		text_make_printable(manager->refused_reload.text);
		events_emit(manager->setup.events,
			    (struct event){ .kind = "reload_refused", .priority = LOG_ERR }, "%s",
			    manager->refused_reload.text);
	} else {
		manager->refused_reload.text[0] = '\0';
		manager->losses_dismissed |= kind != RELOAD_UNATTENDED;
		take_reloaded(manager, config, kind);
		events_emit(manager->setup.events,
			    (struct event){ .kind = "reloaded", .priority = LOG_NOTICE },
			    "the configuration was reloaded");
	}
	return result;
}

bool manager_ignores_own_partitions(const struct manager *manager)
{
	return manager->partition_file.is_inherited;
}

void manager_set_host_problems(struct manager *manager, const struct event *problems, size_t count)
{
	manager->host_problems = problems;
	manager->host_problem_count = count;
}

const struct config *manager_config(const struct manager *manager)
{
	return manager->config;
}

void manager_sweep(struct manager *manager)
{
	sweep_audit_all(manager->sweep, ALL_ATTRIBUTES);
	congestion_check_all(manager->congestion);
	round_request_for_operator(manager->round, true);
}

void manager_sweep_ports(struct manager *manager)
{
	uint32_t tables = ATTRIBUTE_BIT(ATTRIBUTE_LFT) | ATTRIBUTE_BIT(ATTRIBUTE_MFT) |
			  ATTRIBUTE_BIT(ATTRIBUTE_SL_TO_VL) |
			  ATTRIBUTE_BIT(ATTRIBUTE_VL_ARBITRATION);

	sweep_audit_all(manager->sweep, ALL_ATTRIBUTES & ~tables);
	round_request_for_operator(manager->round, true);
}

void manager_request_round(struct manager *manager)
{
	round_request_for_operator(manager->round, false);
}

int manager_rebalance(struct manager *manager, struct error *error)
{
	if (!is_master(manager))
		return error_set(error, -EPERM, "only the master can rebalance");
	events_emit(manager->setup.events,
		    (struct event){ .kind = "rebalance", .priority = LOG_NOTICE },
		    "rebalancing, as asked");
	round_request_rebalance(manager->round);
	return 0;
}

void manager_route_for_jobs(struct manager *manager, const struct job_list *jobs)
{
	round_request_for_jobs(manager->round, jobs);
}

const struct job_progress *manager_job_progress(const struct manager *manager)
{
	return round_status(manager->round).jobs;
}

struct drains *manager_drains(struct manager *manager)
{
	return &manager->drains;
}

void manager_follow_drains(struct manager *manager, const struct event_place *switched)
{
	struct device_port *port = switched ? subnet_find_port(&manager->subnet, *switched) : NULL;

	if (port) {
		port_read_again(port);
		device_await(port->device);
	}
	round_request_for_operator(manager->round, false);
}

struct table_store *manager_tables(const struct manager *manager)
{
	return manager->tables;
}

enum key_outcome manager_key_outcome(const struct manager *manager, uint64_t sequence)
{
	return round_key_outcome(manager->round, sequence);
}

struct replication *manager_replication(const struct manager *manager)
{
	return manager->replication;
}

struct events *manager_events(const struct manager *manager)
{
	return manager->setup.events;
}

const struct view *manager_view(const struct manager *manager)
{
	return round_view(manager->round);
}

const struct fabric_keys *manager_keys(const struct manager *manager)
{
	return keyring_keys(manager->keyring);
}

struct sa *manager_sa(const struct manager *manager)
{
	return manager->sa;
}

struct transactions *manager_gmps(const struct manager *manager)
{
	return manager->gmps;
}
