/* Each input is read as every kind of configuration file. No file that it names is opened. */
#include <string.h>

#include "base/alloc.h"
#include "conf/guid_files.h"
#include "conf/import.h"
#include "conf/settings.h"
#include "conf/vport_bindings.h"
#include "fabric/generate/generate.h"
#include "sm/store/secret.h"
#include "tests/fuzz/input_file.h"

static bool is_engine(const char *name)
{
	return strlen(name) % 2;
}

static void read_as_options(const char *path)
{
	struct setting *settings = xcalloc(option_spec_count, sizeof(*settings));
	struct options options = { 0 };
	struct import import;
	struct error error;

	settings_read(&(struct config_source){ .path = path }, &ignored_warnings, settings,
		      &options, &error);
	options_release(&options);
	settings_free(settings);
	if (import_read(path, is_engine, &import, &error))
		return;
	free(import_text(&import, true));
	import_release(&import);
}

static void read_as_partitions(const char *path, const struct topology *fabric)
{
	struct partition_subject subject = { fabric->ports[fabric->end_ports[0]].guid, NODE_CA,
					     true };
	struct partitions *partitions;
	struct error error;

	if (partitions_read(path, &ignored_warnings, &partitions, &error))
		return;

	uint16_t *keys = xcalloc(2 * partitions->count, sizeof(*keys));

	partitions_keys_of(partitions, &subject, true, keys);
	partitions_separate_hosts(partitions);
	partitions_check_guids(partitions, fabric, &ignored_warnings);
	free(keys);
	partitions_destroy(partitions);
}

static void read_as_qos_policy(const char *path, const struct topology *fabric)
{
	struct partitions *partitions = partitions_create_open();
	struct qos_query query = { .topology = fabric,
				   .partitions = partitions,
				   .source = fabric->end_ports[0],
				   .destination = fabric->end_ports[fabric->end_port_count - 1],
				   .pkey = PKEY_DEFAULT,
				   .has_service_id = true };
	struct qos_policy *policy;
	struct qos_level level;
	struct error error;

	if (!qos_policy_read(path, partitions, &ignored_warnings, &policy, &error)) {
		qos_policy_match(policy, &query, &level);
		qos_policy_destroy(policy);
	}
	partitions_destroy(partitions);
}

static void read_as_guid_files(const char *path)
{
	struct guid_list list = { 0 };
	struct inherited_lid *lids = NULL;
	struct name_map *names = NULL;
	struct prefix_routes routes = { 0 };
	struct vport_bindings *bindings = NULL;
	struct error error;
	size_t count;

	guid_list_read(path, &list, &error);
	guid2lid_read(path, &ignored_warnings, &lids, &count, &error);
	name_map_read(path, &names, &error);
	prefix_routes_read(path, 0, &ignored_warnings, &routes, &error);
	vport_bindings_read(path, &bindings, &error);
	vport_bindings_allow(bindings, 1, 2, 3);
	vport_bindings_destroy(bindings);
	free(routes.list);
	free(list.guids);
	free(lids);
	name_map_destroy(names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct topology *fabric;
	const char *path = input_file(data, size);

	if (!fabric)
		generate_fabric(&(struct recipe){ .shape = "fattree2", .sizes = { 2 } }, &fabric,
				NULL);
	read_as_options(path);
	read_as_partitions(path, fabric);
	read_as_qos_policy(path, fabric);
	read_as_guid_files(path);
	secret_parse((const char *)data, size, path, &(struct secret){ 0 }, NULL);
	return 0;
}
