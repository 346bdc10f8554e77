#include <event2/event.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/alloc.h"
#include "base/loop_event.h"
#include "cli/common/command.h"
#include "cli/common/socket_path.h"
#include "cli/ibsmd/arguments.h"
#include "cli/ibsmd/background.h"
#include "cli/ibsmd/config_template.h"
#include "cli/ibsmd/port_choice.h"
#include "cli/ibsmd/reloader.h"
#include "cli/ibsmd/secret_file.h"

#define PORT_RETRY_US SECONDS(1)
#define TRIM_DELAY_US SECONDS(5)
/* --once gives up after this long without one more port becoming Active. */
#define PATIENCE_US SECONDS(20)
/* How long the boot waits for a subnet that is slow to come up. */
#define READY_PATIENCE_US SECONDS(30)

static const int handled_signals[] = { SIGHUP, SIGUSR1, SIGINT, SIGTERM };

struct daemon {
	const struct arguments *arguments;
	const struct config *config; /* as at the start */
	struct background background;
	struct logging logging;
	struct loop *loop;
	struct store *store;
	struct secret_file secret_file;
	struct services *services;
	struct events *events;
	struct manager *manager;
	struct reloader *reloader;
	struct port_choice port;
	struct event *signals[ARRAY_SIZE(handled_signals)];
	struct loop_timer *port_timer, *watchdog_timer, *patience_timer, *trim_timer, *ready_timer;
	uint64_t watchdog_us;
	unsigned int fewest_not_active;
	bool is_ready, was_reload_refused; /* as systemd is told */
	int exit_status;
};

static void stop(struct daemon *daemon, int exit_status)
{
	daemon->exit_status = exit_status;
	event_base_loopbreak(loop_event_base(daemon->loop));
}

static void notify_ready(void *context)
{
	struct daemon *daemon = context;

	if (!daemon->is_ready)
		sd_notify(0, "READY=1");
	daemon->is_ready = true;
}

static void notify_status(const struct daemon *daemon)
{
	static const char *const roles[] = { "not active", "waiting for a link", "standby",
					     "master; the subnet is not up" };
	struct manager_status status = manager_status(daemon->manager);

	/* Without a port, try_port() tells why. */
	if (!loop_timer_is_pending(daemon->port_timer))
		sd_notifyf(0, "STATUS=%s%s",
			   status.subnet_up ? "master; the subnet is up" : roles[status.state],
			   daemon->was_reload_refused ? "; the last reload was refused" : "");
}

static uint64_t start_reload(void *context, enum reload_kind kind)
{
	struct daemon *daemon = context;

	sd_notify(0, "RELOADING=1");
	return reloader_start(daemon->reloader, kind);
}

static void on_reload_ended(void *context, bool was_refused)
{
	struct daemon *daemon = context;

	daemon->was_reload_refused = was_refused;
	notify_status(daemon);
	sd_notify(0, "READY=1");
}

static const struct reload_outcome *find_reload_outcome(void *context, uint64_t number)
{
	return reloader_outcome(((struct daemon *)context)->reloader, number);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
	struct daemon *daemon = context;

	if (number == SIGHUP)
		start_reload(daemon, RELOAD_UNATTENDED);
	else if (number == SIGUSR1)
		services_reopen(daemon->services);
	else
		stop(daemon, daemon->arguments->once ? EXIT_UNSOUND : EXIT_SOUND);
}

static void try_port(void *context)
{
	struct daemon *daemon = context;
	struct error error;

	if (!port_choice_attach(&daemon->port, daemon->loop, daemon->manager, &error))
		return;
	manager_wait_for_port(daemon->manager, error.text);
	loop_timer_start(daemon->port_timer, PORT_RETRY_US);
	sd_notifyf(0, "STATUS=waiting for the port: %s", error.text);
	/* A machine without its adapter or its link must not hold up the boot. */
	notify_ready(daemon);
}

static void on_port_lost(void *context)
{
	struct daemon *daemon = context;

	loop_timer_start(daemon->port_timer, PORT_RETRY_US);
	services_update(daemon->services);
}

static void feed_watchdog(void *context)
{
	struct daemon *daemon = context;

	sd_notify(0, "WATCHDOG=1");
	loop_timer_start(daemon->watchdog_timer, daemon->watchdog_us / 3);
}

static void log_withheld_sets(const struct manager *manager)
{
	size_t count;
	const struct withheld_sets *sets = manager_withheld_sets(manager, &count);
	uint64_t congestion_sets = manager_status(manager).withheld_congestion_sets;

	for (size_t i = 0; i < count; i++) {
		const char *name = smp_attribute_name(sets[i].attribute);

		log_notice("read-only: as master, this would set %s %" PRIu64 " times",
			   name ? name : "a vendor attribute", sets[i].count);
	}
	if (congestion_sets)
		log_notice("read-only: as master, this would set congestion control %" PRIu64
			   " times",
			   congestion_sets);
	if (!count && !congestion_sets)
		log_notice("read-only: as master, this would set nothing");
}

static void end_if_done(struct daemon *daemon, const struct manager_status *status)
{
	if (status->sets_congestion_control)
		return;
	if (daemon->config->options.read_only && status->engine) {
		log_withheld_sets(daemon->manager);
		stop(daemon, EXIT_SOUND);
	} else if (status->subnet_up) {
		stop(daemon, EXIT_SOUND);
	} else if (!loop_timer_is_pending(daemon->patience_timer) ||
		   status->state == SM_DISCOVERING ||
		   (status->engine && status->ports_not_active < daemon->fewest_not_active)) {
		daemon->fewest_not_active = status->engine ? status->ports_not_active : UINT_MAX;
		loop_timer_start(daemon->patience_timer, PATIENCE_US);
	}
}

static void give_up(void *context)
{
	struct daemon *daemon = context;
	struct manager_status status = manager_status(daemon->manager);

	if (!status.settled) {
		loop_timer_start(daemon->patience_timer, PORT_RETRY_US);
		return;
	}
	if (status.state == SM_MASTER)
		log_error("giving up: the subnet does not come up, with %u ports not Active",
			  status.ports_not_active);
	else if (status.state == SM_NOT_ACTIVE)
		log_error("giving up: this manager is not active");
	else
		log_error("giving up: another manager stays master");
	stop(daemon, EXIT_UNSOUND);
}

/* A burst of rounds leaves holes in the heap, which malloc would keep. */
static void trim_heap(void *context)
{
	malloc_trim(0);
}

static void on_round_ended(void *context)
{
	struct daemon *daemon = context;
	struct manager_status status = manager_status(daemon->manager);

	services_update(daemon->services);
	notify_status(daemon);
	/* Units that start after this one wait for the subnet only if this daemon is master. */
	if (status.subnet_up || status.state != SM_MASTER)
		notify_ready(daemon);
	loop_timer_start(daemon->trim_timer, TRIM_DELAY_US);
	if (daemon->arguments->once)
		end_if_done(daemon, &status);
}

static int open_store(struct daemon *daemon, struct error *error)
{
	const struct options *options = &daemon->config->options;
	const char *given = options->state_dir ? options->state_dir : getenv("IBSM_STATE_DIR");
	char *path;

	if (given && *given)
		path = xstrdup(given);
	else if (options->guid)
		path = xasprintf(LOCALSTATEDIR "/lib/ibsm/0x%016" PRIx64, options->guid);
	else
		path = xstrdup(LOCALSTATEDIR "/lib/ibsm");
	int result = store_files_open(path, &daemon->store, error);

	daemon->secret_file = (struct secret_file){ .loop = daemon->loop, .store = daemon->store };
	if (result)
		error_set(error, result, "%s; --state-dir names another", error->text);
	else
		result = secret_file_open(&daemon->secret_file, options->secret_file, path, error);
	free(path);
	return result;
}

static int open_services(struct daemon *daemon, struct error *error)
{
	const struct options *options = &daemon->config->options;
	bool wants_socket = !daemon->arguments->once || options->socket;
	char *path = wants_socket ? socket_path_for_daemon(options->socket, options->guid) : NULL;
	struct services_setup setup = {
		.loop = daemon->loop,
		.store = daemon->store,
		.config = daemon->config,
		.logging = &daemon->logging,
		.secret_file = &daemon->secret_file,
		.socket_path = path,
		.start_reload = start_reload,
		.reload_outcome = find_reload_outcome,
		.context = daemon,
	};
	int result = services_create(&setup, &daemon->services, error);

	free(path);
	return result;
}

static int start(struct daemon *daemon, struct error *error)
{
	if (open_store(daemon, error) || open_services(daemon, error))
		return -1;
	daemon->events = events_create(daemon->loop, services_record, daemon->services);
	struct manager_setup setup = { daemon->loop,   daemon->store,
				       daemon->events, daemon->config,
				       on_port_lost,   on_round_ended,
				       daemon,	       daemon->secret_file.secret };

	if (manager_create(&setup, &daemon->manager, error))
		return -1;
	daemon->reloader = reloader_create(
		&(struct reloader_setup){ daemon->loop, daemon->arguments, daemon->manager,
					  daemon->services, on_reload_ended, daemon });
	background_note_started(&daemon->background, daemon->arguments->pid_file);
	daemon->logging.is_in_background = daemon->arguments->background;
	services_attach(daemon->services, daemon->manager, daemon->events);
	events_emit(daemon->events, (struct event){ .kind = "started", .priority = LOG_INFO },
		    "ibsmd " PACKAGE_VERSION " has started%s",
		    daemon->config->options.read_only ? ", read-only" : "");
	daemon->port.guid = daemon->config->options.guid;
	loop_timer_start(daemon->ready_timer, READY_PATIENCE_US);
	loop_timer_start(daemon->port_timer, 0);
	if (sd_watchdog_enabled(0, &daemon->watchdog_us) > 0)
		loop_timer_start(daemon->watchdog_timer, 0);
	return 0;
}

static void create_loop(struct daemon *daemon)
{
	struct loop *loop = daemon->loop = loop_event_create();

	daemon->port_timer = loop_timer_create(loop, try_port, daemon);
	daemon->watchdog_timer = loop_timer_create(loop, feed_watchdog, daemon);
	daemon->patience_timer = loop_timer_create(loop, give_up, daemon);
	daemon->trim_timer = loop_timer_create(loop, trim_heap, NULL);
	daemon->ready_timer = loop_timer_create(loop, notify_ready, daemon);
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++) {
		daemon->signals[i] =
			evsignal_new(loop_event_base(loop), handled_signals[i], on_signal, daemon);
		evsignal_add(daemon->signals[i], NULL);
	}
	signal(SIGPIPE, SIG_IGN);
}

static void shut_down(struct daemon *daemon)
{
	sd_notify(0, "STOPPING=1");
	reloader_destroy(daemon->reloader);
	if (daemon->manager)
		manager_flush(daemon->manager);
	if (daemon->services)
		services_destroy(daemon->services);
	manager_destroy(daemon->manager);
	if (daemon->events)
		events_destroy(daemon->events);
	secret_file_close(&daemon->secret_file);
	if (daemon->store)
		daemon->store->destroy(daemon->store);
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
		event_free(daemon->signals[i]);
	loop_timer_destroy(daemon->port_timer);
	loop_timer_destroy(daemon->watchdog_timer);
	loop_timer_destroy(daemon->patience_timer);
	loop_timer_destroy(daemon->trim_timer);
	loop_timer_destroy(daemon->ready_timer);
	loop_event_destroy(daemon->loop);
	logging_close(&daemon->logging);
	background_end(&daemon->background);
}

static int serve(struct daemon *daemon)
{
	struct error error;

	if (daemon->arguments->background && background_enter(&daemon->background, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	create_loop(daemon);
	if (start(daemon, &error))
		daemon->exit_status = command_fail(EXIT_TROUBLE, "%s", error.text);
	else
		event_base_dispatch(loop_event_base(daemon->loop));
	shut_down(daemon);
	return daemon->exit_status;
}

static int run(const struct arguments *arguments)
{
	struct daemon daemon = { .arguments = arguments };
	struct error error;
	int status = EXIT_SOUND;

	/* Until the configuration names a file, the log goes to the journal or standard error. */
	logging_close(&daemon.logging);
	/* SIGTERM keeps its default action for now, so that it can end a start that hangs. */
	signal(SIGHUP, SIG_IGN);
	signal(SIGUSR1, SIG_IGN);
	if (arguments_load_config(arguments, NULL, NULL, &daemon.config, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	if (!arguments->config_to_create)
		status = serve(&daemon);
	else if (config_template_write(daemon.config, arguments->config_to_create, &error))
		status = command_fail(EXIT_TROUBLE, "%s", error.text);
	config_unref(daemon.config);
	return status;
}

int main(int argc, char **argv)
{
	static struct arguments arguments;

	/*
	 * Keep freed memory: a repair copies the tables three times, and page faults would slow it.
	 */
	mallopt(M_MMAP_THRESHOLD, 16 << 20);
	mallopt(M_TRIM_THRESHOLD, 32 << 20);
	/* One heap for all threads: workers run in turn, and can reuse what the last one freed. */
	mallopt(M_ARENA_MAX, 1);
	if (!arguments_parse(&arguments, argc, argv))
		return EXIT_TROUBLE;
	return arguments.answered ? EXIT_SOUND : run(&arguments);
}
