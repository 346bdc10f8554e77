#include "sm/policy/routing_options.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/spelling.h"
#include "conf/secrets.h"
#include "conf/settings.h"
#include "conf/values.h"
#include "routing/engines/registry.h"

static unsigned int qos_levels(const struct config *config)
{
	unsigned int levels = 1;

	if (!config->options.qos)
		return levels;
	if (config->qos_policy)
		levels = MAX(levels, qos_policy_sl_count(config->qos_policy));
	for (size_t i = 0; i < config->partitions->count; i++)
		levels = MAX(levels, config->partitions->list[i].sl + 1U);
	return levels;
}

struct routing_options routing_options_from(const struct config *config)
{
	return (struct routing_options){
		.engines = config->options.routing_engine,
		.vls = config->options.routing_vls,
		.qos_levels = qos_levels(config),
		.threads = config->options.routing_threads,
		.allow_credit_loops = config->options.allow_credit_loops,
		.roots = config->roots,
		.compute_nodes = config->compute_nodes,
		.io_nodes = config->io_nodes,
		.order = config->routing_order,
		.tables_file = config->options.lfts_file,
	};
}

static uint64_t digest_text(uint64_t digest, const char *text)
{
	return digest_add_bytes(digest, text, text ? strlen(text) : 0);
}

uint64_t routing_options_digest(const struct routing_options *options)
{
	const struct guid_list *lists[] = { &options->roots, &options->compute_nodes,
					    &options->io_nodes, &options->order };
	uint64_t digest = digest_text(digest_text(0, options->engines), options->tables_file);

	digest = digest_add(digest_add(digest, options->vls), options->allow_credit_loops);
	digest = digest_add(digest, options->vls > 1 ? options->qos_levels : 0);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		digest = digest_add_bytes(digest, lists[i]->guids,
					  lists[i]->count * sizeof(uint64_t));
	return digest;
}

bool routing_options_read_file(const struct routing_options *options)
{
	return options->tables_file && routing_options_name_engine(options, "file");
}

bool routing_options_alike(const struct routing_options *a, const struct routing_options *b)
{
	struct routing_options one = *a, other = *b;

	/* The file may have changed, so one that an engine reads is never taken to be the same. */
	one.tables_file = other.tables_file = NULL;
	return routing_options_digest(&one) == routing_options_digest(&other) &&
	       !routing_options_read_file(a);
}

static int fail_unknown_engine(const char *name, struct error *why)
{
	struct spelling spelling = { .typed = name };

	for (size_t i = 0; routing_engines[i]; i++)
		spelling_consider(&spelling, routing_engines[i]->name);
	if (spelling.nearest && strncmp(name, "ar_", strlen("ar_")) != 0)
		return error_set(why, -EINVAL, "unknown engine \"%s\"; did you mean %s?",
				 secrets_excerpt(name).text, spelling.nearest);
	error_set(why, 0, "unknown engine \"%s\"; there are:", secrets_excerpt(name).text);
	for (size_t i = 0; routing_engines[i]; i++)
		error_set(why, 0, "%s %s", why->text, routing_engines[i]->name);
	return -EINVAL;
}

int routing_options_check(const struct config *config, struct error *error)
{
	char *names = xstrdup(config->options.routing_engine), *rest = names;
	struct error why;
	int code = 0;

	for (const char *name; !code && (name = value_next_item(&rest, ", \t"));)
		if (!routing_engine_find(name))
			code = fail_unknown_engine(name, &why);
		else if (!strcasecmp(name, "file") && !config->options.lfts_file)
			code = error_set(&why, -EINVAL, "the engine file needs an lfts_file");
	free(names);
	return code ? settings_blame(config->settings, config->path, "routing_engine", why.text,
				     error) :
		      0;
}
