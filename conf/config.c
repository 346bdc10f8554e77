#include "conf/config.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "conf/guid_files.h"
#include "conf/listen_address.h"
#include "conf/settings.h"
#include "conf/vport_bindings.h"

struct loader {
	struct config *config;
	const char *path;
	const struct warnings *warnings;
	struct error *error;
	const char **culprit;
};

static int blame(const struct loader *loader, const char *name, const char *reason)
{
	*loader->culprit = name;
	return settings_blame(loader->config->settings, loader->path, name, reason, loader->error);
}

static void warn(const struct loader *loader, const char *name, const char *reason)
{
	struct error message;

	settings_blame(loader->config->settings, loader->path, name, reason, &message);
	warnings_add(loader->warnings, "%s", message.text);
}

/* A mistake inside a file is reported at its own line, an unreadable file at the option's line. */
static int file_outcome(const struct loader *loader, const char *name, int code,
			const struct error *why)
{
	if (code)
		*loader->culprit = name;
	if (code == -EINVAL)
		return error_set(loader->error, code, "%s", why->text);
	return code ? blame(loader, name, why->text) : 0;
}

static bool is_absent(const char *path)
{
	struct stat status;

	return lstat(path, &status) && errno == ENOENT;
}

/*
 * Whether a file may be missing: `opensm -c` writes the default paths whether or not they exist. A
 * file that the command line names must exist.
 */
static bool is_absent_by_default(const struct loader *loader, const char *name, const char *path)
{
	const struct setting *setting = settings_find(loader->config->settings, name);

	return (!setting->text || setting->line) &&
	       is_opensm_default_path(path, option_spec_find(name)->default_text) &&
	       is_absent(path);
}

static int check_keys(const struct loader *loader)
{
	const struct options *options = &loader->config->options;

	if (options->m_key_protection_level && !options->m_key)
		warn(loader, "m_key_protection_level", "has no effect without an m_key");
	if (options->m_key_lease_period && !options->m_key &&
	    !partitions_separate_hosts(loader->config->partitions))
		warn(loader, "m_key_lease_period", "has no effect without an m_key or tenants");
	if (options->m_key_per_port && !options->m_key)
		return blame(loader, "m_key_per_port", "needs an m_key to derive the keys from");
	if (options->m_key_per_port && options->m_key_protection_level > 1)
		return blame(
			loader, "m_key_per_port",
			"needs an m_key_protection_level of 0 or 1, because a port's GUID must be read before its key is known");
	return 0;
}

static int check_metrics_address(const struct loader *loader)
{
	const char *text = loader->config->options.metrics_address;
	union listen_address address;

	if (text && !listen_address_parse(text, &address))
		return blame(
			loader, "metrics_address",
			"expected a port such as 9315, or a numeric address and a port such as "
			"10.0.0.5:9315");
	return 0;
}

static int check_api(const struct loader *loader)
{
	const struct options *options = &loader->config->options;
	union listen_address address;

	if (options->api_certificate_file && !options->api_key_file)
		return blame(loader, "api_certificate_file", "needs an api_key_file");
	if (options->api_key_file && !options->api_certificate_file)
		return blame(loader, "api_key_file", "needs an api_certificate_file");
	if (!options->api_address) {
		if (options->api_key_file)
			warn(loader, "api_certificate_file",
			     "has no effect without an api_address");
		return 0;
	}
	if (!listen_address_parse(options->api_address, &address))
		return blame(
			loader, "api_address",
			"expected a port such as 8443, or a numeric address and a port such as "
			"10.0.0.5:8443");
	if (!listen_address_is_loopback(&address) && !options->api_key_file)
		return blame(loader, "api_address",
			     "beyond loopback, tokens need HTTPS: set api_certificate_file and "
			     "api_key_file");
	return 0;
}

static int drop_no_fallback(const struct loader *loader)
{
	char *engines = loader->config->options.routing_engine;
	char *word = strstr(engines, "no_fallback");

	if (!word)
		return 0;
	warn(loader, "routing_engine", NO_FALLBACK_REASON);
	memset(word, ' ', strlen("no_fallback"));
	for (size_t end = strlen(engines); end && strchr(", ", engines[end - 1]); end--)
		engines[end - 1] = '\0';
	return *engines ? 0 : blame(loader, "routing_engine", "expected the name of an engine");
}

static int load_partitions(const struct loader *loader)
{
	static const char name[] = "partition_config_file";
	struct config *config = loader->config;
	const char *path = config->options.partition_config_file;
	struct error why;

	if (config->options.no_partition_enforcement)
		config->options.part_enforce = ENFORCE_OFF;
	if (!is_absent_by_default(loader, name, path))
		return file_outcome(
			loader, name,
			partitions_read(path, loader->warnings, &config->partitions, &why), &why);
	if (settings_find(config->settings, name)->text)
		warn(loader, name,
		     "there is no such file, so every port is a full member of the default partition");
	config->partitions = partitions_create_open();
	return 0;
}

static void warn_of_idle_qos(const struct loader *loader)
{
	for (size_t i = 0; i < option_spec_count; i++) {
		const char *name = option_specs[i].name;

		if (loader->config->settings[i].text && !strncmp(name, "qos_", strlen("qos_")) &&
		    strcmp(name, "qos_policy_file") != 0)
			warn(loader, name, "has no effect without `qos TRUE`");
	}
}

/* Without QoS the SL-to-VL maps are not written, so only SL 0 is known to have a VL. */
static void clear_partition_sls(const struct loader *loader)
{
	const struct partitions *partitions = loader->config->partitions;

	if (partitions_clear_sls(loader->config->partitions))
		warnings_add(loader->warnings, "%s: sl has no effect without `qos TRUE`",
			     partitions->path);
}

static int load_qos(const struct loader *loader)
{
	static const char name[] = "qos_policy_file";
	struct config *config = loader->config;
	const char *path = config->options.qos_policy_file;
	struct error why;

	if (!config->options.qos) {
		warn_of_idle_qos(loader);
		clear_partition_sls(loader);
	}
	if (is_absent_by_default(loader, name, path))
		return 0;
	if (!config->options.qos) {
		error_set(&why, 0, "%s has no effect without `qos TRUE`", path);
		warn(loader, name, why.text);
		return 0;
	}
	return file_outcome(loader, name,
			    qos_policy_read(path, config->partitions, loader->warnings,
					    &config->qos_policy, &why),
			    &why);
}

static int load_routing_files(const struct loader *loader)
{
	struct config *config = loader->config;
	const struct options *options = &config->options;
	const struct {
		const char *name, *path;
		struct guid_list *list;
	} files[] = {
		{ "root_guid_file", options->root_guid_file, &config->roots },
		{ "cn_guid_file", options->cn_guid_file, &config->compute_nodes },
		{ "io_guid_file", options->io_guid_file, &config->io_nodes },
		{ "guid_routing_order_file", options->guid_routing_order_file,
		  &config->routing_order },
	};
	struct error why;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		int code = files[i].path ? guid_list_read(files[i].path, files[i].list, &why) : 0;

		if (code)
			return file_outcome(loader, files[i].name, code, &why);
		if (files[i].path && !files[i].list->count)
			warn(loader, files[i].name, "the file lists no GUID");
	}
	/* Only check that lfts_file is readable: parsing it needs the topology. */
	if (options->lfts_file && access(options->lfts_file, R_OK)) {
		error_set(&why, 0, "%s: %m", options->lfts_file);
		return blame(loader, "lfts_file", why.text);
	}
	return 0;
}

static void warn_of_option(const void *loader, const char *name, const char *reason)
{
	warn(loader, name, reason);
}

static int check_congestion_control(const struct loader *loader)
{
	const struct options *options = &loader->config->options;

	congestion_options_check(&options->cc, options->congestion_control, warn_of_option, loader);
	if (options->cc_key && !options->congestion_control)
		warn(loader, "cc_key", "has no effect without `congestion_control TRUE`");
	return 0;
}

static int load_prefix_routes(const struct loader *loader)
{
	static const char name[] = "prefix_routes_file";
	struct config *config = loader->config;
	const char *path = config->options.prefix_routes_file;
	struct error why;

	if (is_absent_by_default(loader, name, path))
		return 0;
	return file_outcome(loader, name,
			    prefix_routes_read(path, config->options.subnet_prefix,
					       loader->warnings, &config->prefix_routes, &why),
			    &why);
}

static int load_names(const struct loader *loader)
{
	const char *path = loader->config->options.node_name_map_name;
	struct error why;
	int code = path ? name_map_read(path, &loader->config->names, &why) : 0;

	return file_outcome(loader, "node_name_map_name", code, &why);
}

static int load_vport_bindings(const struct loader *loader)
{
	const char *path = loader->config->options.vport_bindings_file;
	struct error why;
	int code = path ? vport_bindings_read(path, &loader->config->vport_bindings, &why) : 0;

	return file_outcome(loader, "vport_bindings_file", code, &why);
}

/* These LIDs are only a preference, so nothing about their file stops a load. */
static int load_inherited_lids(const struct loader *loader)
{
	struct config *config = loader->config;
	char **path = &config->options.guid2lid_file;
	const char *cache = getenv("OSM_CACHE_DIR");
	struct error why;

	if (!*path) {
		*path = xasprintf("%s/guid2lid", cache && *cache ? cache : OPENSM_CACHE_PATH);
		if (access(*path, F_OK))
			return 0;
	}
	if (guid2lid_read(*path, loader->warnings, &config->inherited_lids,
			  &config->inherited_lid_count, &why))
		warnings_add(loader->warnings, "%s; no LIDs are taken from this file", why.text);
	return 0;
}

int config_load_blaming(const struct config_source *source, const struct warnings *warnings,
			const struct config **result, const char **culprit, struct error *error)
{
	static int (*const steps[])(const struct loader *loader) = {
		check_metrics_address,
		check_api,
		drop_no_fallback,
		load_partitions,
		check_keys,
		load_qos,
		load_routing_files,
		load_names,
		load_inherited_lids,
		load_vport_bindings,
		check_congestion_control,
		load_prefix_routes,
	};
	struct config *config = xcalloc(1, sizeof(*config));
	struct loader loader = { config, source->path, warnings, error, culprit };

	config->references = 1;
	config->path = source->path ? xstrdup(source->path) : NULL;
	config->settings = xcalloc(option_spec_count, sizeof(*config->settings));

	int code = settings_read(source, warnings, config->settings, &config->options, error);

	for (size_t i = 0; !code && i < ARRAY_SIZE(steps); i++)
		code = steps[i](&loader);
	if (code)
		config_unref(config);
	else
		*result = config;
	return code;
}

int config_load(const struct config_source *source, const struct warnings *warnings,
		const struct config **config, struct error *error)
{
	const char *culprit;

	return config_load_blaming(source, warnings, config, &culprit, error);
}

void config_check_members(const struct config *config, const struct topology *topology,
			  const struct warnings *warnings)
{
	/* A topology has no virtual ports, so their GUIDs could not be told from mistakes. */
	if (config->options.virt_enabled != VIRT_ENABLE)
		partitions_check_guids(config_of_files(config)->partitions, topology, warnings);
	if (config->qos_policy)
		qos_policy_check_members(config->qos_policy, topology, warnings);
}

const struct config *config_with_partitions(const struct config *files,
					    struct partitions *partitions)
{
	struct config *config = xmalloc(sizeof(*config));

	/* Another thread may be changing the count of references. */
	memcpy(config, files, offsetof(struct config, references));
	atomic_init(&config->references, 1);
	config->files = config_ref(files);
	config->partitions = partitions;
	return config;
}

const struct config *config_ref(const struct config *config)
{
	atomic_fetch_add(&UNCONST(struct config, config)->references, 1);
	return config;
}

static void destroy(struct config *config)
{
	free(config->path);
	options_release(&config->options);
	settings_free(config->settings);
	partitions_destroy(config->partitions);
	qos_policy_destroy(config->qos_policy);
	name_map_destroy(config->names);
	vport_bindings_destroy(config->vport_bindings);
	free(config->roots.guids);
	free(config->compute_nodes.guids);
	free(config->io_nodes.guids);
	free(config->routing_order.guids);
	free(config->prefix_routes.list);
	free(config->inherited_lids);
	free(config);
}

void config_unref(const struct config *shared)
{
	struct config *config = UNCONST(struct config, shared);

	while (config && atomic_fetch_sub(&config->references, 1) == 1) {
		struct config *files = UNCONST(struct config, config->files);

		if (files) {
			partitions_destroy(config->partitions);
			free(config);
		} else {
			destroy(config);
		}
		config = files;
	}
}
