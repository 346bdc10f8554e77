#include "cli/ibsmd/reloader.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ibsmd/blocking_call.h"

enum { READ_PATIENCE_SECONDS = 10, MAX_WARNINGS_LISTED = 200 };

/* The wait for the files if a later reload is queued, and for the services to apply new options. */
#define SHORT_TIMEOUT_US SECONDS(1)
#define SERVICES_POLL_US MILLISECONDS(2)

/* What the reading thread works on. */
struct reading {
	const struct arguments *arguments;
	char *path_in_force;
	const struct config *config; /* NULL if the files were not read */
	struct error error;
	json_t *warnings;
};

struct reloader {
	struct reloader_setup setup;
	const struct config *first_config;
	enum { RELOADER_IDLE, RELOADER_READING, RELOADER_AWAITING_SERVICES } state;
	struct blocking_call *call;
	struct loop_timer *timer;
	uint64_t state_since_us;
	uint64_t requested, current, ended; /* numbers of reloads */
	/* The strongest kind of reload that was requested for this reading, and for the next. */
	enum reload_kind kind, next_kind;
	struct reload_outcome next_outcome, outcome;
};

static void collect_warning(void *list, const char *text)
{
	json_array_append_new(list, json_text(text));
}

static void read_files(void *data)
{
	struct reading *reading = data;
	struct warnings warnings = { collect_warning, reading->warnings };

	arguments_load_config(reading->arguments, reading->path_in_force, &warnings,
			      &reading->config, &reading->error);
}

static void release_reading(void *data)
{
	struct reading *reading = data;

	config_unref(reading->config);
	json_decref(reading->warnings);
	free(reading->path_in_force);
	free(reading);
}

static void warn(struct reloader *reloader, const char *text)
{
	log_warning("%s", text);
	if (json_array_size(reloader->next_outcome.warnings) < MAX_WARNINGS_LISTED)
		collect_warning(reloader->next_outcome.warnings, text);
}

/* config is NULL if the files could not be read, and then why says so. */
static void apply(struct reloader *reloader, const struct config *config, const struct error *why)
{
	struct manager *manager = reloader->setup.manager;
	struct reload_outcome *outcome = &reloader->next_outcome;
	const struct options *first = &reloader->first_config->options, *now;

	reloader->call = NULL;
	reloader->state = RELOADER_AWAITING_SERVICES;
	reloader->state_since_us = loop_now_us(reloader->setup.loop);
	loop_timer_start(reloader->timer, 0);
	outcome->error = *why;
	outcome->rounds = manager_status(manager).rounds;
	outcome->result = manager_reload(manager, config, reloader->kind, &outcome->error);
	reloader->kind = RELOAD_UNATTENDED;
	if (!outcome->result && manager_ignores_own_partitions(manager))
		warn(reloader,
		     "the partition file here is not in force, since a master has passed on "
		     "a later one; on the master, \"ibsmctl reload --own-partitions\" "
		     "applies its own");
	now = &manager_config(manager)->options;
	if (now->guid != first->guid || !text_is_same(now->state_dir, first->state_dir) ||
	    !text_is_same(now->socket, first->socket) ||
	    !text_is_same(now->secret_file, first->secret_file))
		warn(reloader,
		     "guid, state_dir, secret_file and socket change only with a restart");
	services_reopen(reloader->setup.services);
}

static void on_files_read(void *context, void *data)
{
	const struct reading *reading = data;

	for (size_t i = 0; i < json_array_size(reading->warnings); i++)
		warn(context, json_string_value(json_array_get(reading->warnings, i)));
	apply(context, reading->config, &reading->error);
}

static void start_reading(struct reloader *reloader)
{
	static const struct blocking_work work = { read_files, on_files_read, release_reading };
	const char *path = manager_config(reloader->setup.manager)->path;
	struct reading *reading = xmalloc(sizeof(*reading));

	*reading = (struct reading){ .arguments = reloader->setup.arguments,
				     .path_in_force = path ? xstrdup(path) : NULL,
				     .warnings = json_array() };
	reloader->current = reloader->requested;
	reloader->kind = MAX(reloader->kind, reloader->next_kind);
	reloader->next_kind = RELOAD_UNATTENDED;
	reloader->state = RELOADER_READING;
	reloader->state_since_us = loop_now_us(reloader->setup.loop);
	loop_timer_start(reloader->timer, SECONDS(READ_PATIENCE_SECONDS));
	reloader->call = blocking_call_start(reloader->setup.loop, &work, reloader, reading);
	if (!reloader->call)
		apply(reloader, NULL, &(struct error){ "cannot start a thread to read the files" });
}

static void give_up_reading(struct reloader *reloader)
{
	struct error why;

	blocking_call_abandon(reloader->call);
	if (reloader->requested > reloader->current) {
		start_reading(reloader);
		return;
	}
	error_set(
		&why, 0,
		"the files were not read within %d s; is one of them on a file system that hangs?",
		READ_PATIENCE_SECONDS);
	apply(reloader, NULL, &why);
}

/* Ends the reload once the services have settled, so that its outcome names any that now fails. */
static void end_if_services_followed(struct reloader *reloader)
{
	struct warnings warnings = { collect_warning, reloader->next_outcome.warnings };

	if (!services_are_settled(reloader->setup.services) &&
	    loop_now_us(reloader->setup.loop) < reloader->state_since_us + SHORT_TIMEOUT_US) {
		loop_timer_start(reloader->timer, SERVICES_POLL_US);
		return;
	}
	services_tell_failures(reloader->setup.services, &warnings);
	json_decref(reloader->outcome.warnings);
	reloader->outcome = reloader->next_outcome;
	reloader->next_outcome.warnings = json_array();
	reloader->ended = reloader->current;
	reloader->state = RELOADER_IDLE;
	if (reloader->requested > reloader->ended)
		start_reading(reloader);
	else
		reloader->setup.ended(reloader->setup.context, reloader->outcome.result);
}

static void on_timer(void *context)
{
	struct reloader *reloader = context;

	if (reloader->state == RELOADER_READING)
		give_up_reading(reloader);
	else
		end_if_services_followed(reloader);
}

struct reloader *reloader_create(const struct reloader_setup *setup)
{
	struct reloader *reloader = xcalloc(1, sizeof(*reloader));

	reloader->setup = *setup;
	reloader->first_config = config_ref(manager_config(setup->manager));
	reloader->timer = loop_timer_create(setup->loop, on_timer, reloader);
	reloader->next_outcome.warnings = json_array();
	return reloader;
}

void reloader_destroy(struct reloader *reloader)
{
	if (!reloader)
		return;
	blocking_call_abandon(reloader->call);
	loop_timer_destroy(reloader->timer);
	json_decref(reloader->next_outcome.warnings);
	json_decref(reloader->outcome.warnings);
	config_unref(reloader->first_config);
	free(reloader);
}

uint64_t reloader_start(struct reloader *reloader, enum reload_kind kind)
{
	reloader->requested++;
	reloader->next_kind = MAX(reloader->next_kind, kind);
	if (reloader->state == RELOADER_IDLE)
		start_reading(reloader);
	else if (reloader->state == RELOADER_READING)
		loop_timer_start_within(reloader->timer, SHORT_TIMEOUT_US);
	return reloader->requested;
}

const struct reload_outcome *reloader_outcome(const struct reloader *reloader, uint64_t number)
{
	return reloader->ended >= number ? &reloader->outcome : NULL;
}
