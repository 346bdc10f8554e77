#include "sim/server/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/log.h"
#include "sim/device/device.h"
#include "sim/server/abi.h"

enum { PATH_BYTES = 256, TEXT_BYTES = 96, OPEN_FOLDERS = 16, PLANES = 4 };

struct sysfs_file {
	char path[PATH_BYTES], text[TEXT_BYTES];
	UT_hash_handle hh;
};

struct sysfs_view {
	struct lab_port *port;
	struct port_watch watch;
	char *root;
	char folder[PATH_BYTES];  /* where put() writes */
	struct sysfs_file *files; /* as written */
	unsigned int smi_ports;	  /* as written */
	int failure;		  /* the last errno */
};

/* A device for each queue pair, or the first for both. */
static const char *const device_names[] = { "lab0", "smi0" };

/* What a minor number stands for. */
struct umad_minor {
	struct lab_port *port;
	enum umad_queues queues;
	unsigned int number; /* of the port within its device */
};

static bool has_split_devices(const struct lab_node *node)
{
	return node->profile->splits_devices && !node_is_switch(node);
}

/* The SMI device has a port for each plane. Those after the adapter's own ports have no link. */
static unsigned int smi_port_count(const struct lab_node *node)
{
	if (!has_split_devices(node) || node->quirks & QUIRK_NO_SMI_DEVICE)
		return 0;
	return MAX(node->spec->port_count, PLANES);
}

static bool find_minor(struct lab_port *port, unsigned int minor, struct umad_minor *found)
{
	struct lab_node *node = port->node;
	unsigned int ports = node_is_switch(node) ? 1 : node->spec->port_count;

	/* A function is a device of its own, with one port. */
	if (port->vport) {
		*found = (struct umad_minor){ port, UMAD_BOTH_QPS, 1 };
		return !minor;
	}
	if (!ports || minor >= ports + smi_port_count(node))
		return false;
	found->queues = minor >= ports ? UMAD_QP0 : UMAD_QP1;
	if (!has_split_devices(node))
		found->queues = UMAD_BOTH_QPS;
	found->number = (minor >= ports ? minor - ports : minor) + !node_is_switch(node);
	found->port = &node->ports[MIN(found->number, node->spec->port_count)];
	return true;
}

struct lab_port *sysfs_find_device(struct lab_port *port, unsigned int minor,
				   enum umad_queues *queues)
{
	struct umad_minor found;

	if (!find_minor(port, minor, &found))
		return NULL;
	*queues = found.queues;
	return found.port;
}

static void make_parents(const struct sysfs_view *view, char *path)
{
	for (char *slash = path + strlen(view->root); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

/* A reader never finds half a value: one that changes is replaced by renaming. */
static void write_file(struct sysfs_view *view, struct sysfs_file *file, bool is_new)
{
	char *draft = is_new ? xstrdup(file->path) : xasprintf("%s/draft", view->root);
	int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, fd = open(draft, flags, 0600);

	if (fd < 0 && errno == ENOENT) {
		make_parents(view, draft);
		fd = open(draft, flags, 0600);
	}
	if (fd < 0 || dprintf(fd, "%s\n", file->text) < 0 || (!is_new && rename(draft, file->path)))
		view->failure = errno;
	if (fd >= 0)
		close(fd);
	free(draft);
}

__attribute__((format(printf, 2, 3))) static void enter(struct sysfs_view *view, const char *format,
							...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(view->folder, sizeof(view->folder), format, arguments);
	va_end(arguments);
}

__attribute__((format(printf, 3, 4))) static void put(struct sysfs_view *view, const char *name,
						      const char *format, ...)
{
	struct sysfs_file wanted = { 0 }, *file;
	va_list arguments;

	snprintf(wanted.path, sizeof(wanted.path), "%s/%s/%s", view->root, view->folder, name);
	va_start(arguments, format);
	vsnprintf(wanted.text, sizeof(wanted.text), format, arguments);
	va_end(arguments);
	HASH_FIND_STR(view->files, wanted.path, file);
	if (!file) {
		file = xmemdup(&wanted, sizeof(wanted));
		HASH_ADD_STR(view->files, path, file);
		write_file(view, file, true);
	} else if (strcmp(file->text, wanted.text) != 0) {
		memcpy(file->text, wanted.text, sizeof(file->text));
		write_file(view, file, false);
	}
}

struct guid_text {
	char text[20];
};

static struct guid_text in_groups(uint64_t guid)
{
	struct guid_text grouped;

	snprintf(grouped.text, sizeof(grouped.text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	return grouped;
}

static void put_tables(struct sysfs_view *view, const struct lab_port *port)
{
	char name[32];

	for (unsigned int index = 0; index < port->info.guid_cap; index++) {
		snprintf(name, sizeof(name), "gids/%u", index);
		put(view, name, "%s:%s", in_groups(port->info.gid_prefix).text,
		    in_groups(port_guid(port, index)).text);
	}
	for (unsigned int index = 0; index < port_pkey_slots(port); index++) {
		snprintf(name, sizeof(name), "pkeys/%u", index);
		put(view, name, "0x%04x", port_pkey(port, index));
	}
}

static void put_port(struct sysfs_view *view, const struct umad_minor *minor)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE" };
	static const char *const physical_states[] = {
		"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
	};
	const struct lab_port *port = minor->port;
	const struct port_info *info = &port->info;
	bool is_spare_plane = !port->vport && minor->number != port->number;
	uint8_t state = is_spare_plane ? PORT_DOWN : port_driver_state(port);
	uint8_t physical_state = is_spare_plane ? PHYSICAL_POLLING : info->physical_state;
	unsigned int lanes = link_lanes_from_code(info->width_active);

	put(view, "lid", "0x%x", info->lid);
	put(view, "lid_mask_count", "%u", info->lmc);
	put(view, "sm_lid", "0x%x", info->sm_lid);
	put(view, "sm_sl", "%u", info->sm_sl);
	put(view, "state", "%u: %s", state, states[state]);
	put(view, "phys_state", "%u: %s", physical_state, physical_states[physical_state]);
	put(view, "rate", "%g Gb/sec (%uX %s)", link_rate_mbps(lanes, port->speed) / 1000.0, lanes,
	    link_speed_name(port->speed));
	put(view, "cap_mask", "0x%08" PRIx32,
	    info->capabilities | (minor->queues == UMAD_QP1 ? PORT_CAP_SM_DISABLED : 0U));
	put(view, "link_layer", "InfiniBand");
	put_tables(view, port);
}

static void put_device(struct sysfs_view *view, const struct lab_node *node)
{
	static const char *const types[] = {
		[NODE_CA] = "CA", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router"
	};

	put(view, "node_type", "%u: %s", node->spec->type, types[node->spec->type]);
	put(view, "node_guid", "%s", in_groups(port_node_guid(view->port)).text);
	put(view, "sys_image_guid", "%s", in_groups(node->identity->system_guid).text);
	put(view, "node_desc", "%s", port_description(view->port));
	put(view, "hca_type", "ibsm-lab");
	put(view, "fw_ver", "%s", PACKAGE_VERSION);
	put(view, "hw_rev", "0x0");
}

static void put_all(struct sysfs_view *view)
{
	struct lab_node *node = view->port->node;
	struct umad_minor found;

	enter(view, "infiniband_mad");
	put(view, "abi_version", "%d", IB_USER_MAD_ABI_VERSION);
	for (unsigned int minor = 0; find_minor(view->port, minor, &found); minor++) {
		const struct lab_port *port = found.port;
		const char *device = device_names[found.queues == UMAD_QP0];

		if (port->number < view->port->number &&
		    node->lab->topology->ports[port->index].peer != NO_INDEX)
			continue;
		enter(view, "infiniband/%s", device);
		put_device(view, node);
		enter(view, "infiniband/%s/ports/%u", device, found.number);
		put_port(view, &found);
		for (int is_issm = 0; is_issm < 2; is_issm++) {
			enter(view, "infiniband_mad/%s%u", is_issm ? "issm" : "umad", minor);
			put(view, "ibdev", "%s", device);
			put(view, "port", "%u", found.number);
		}
	}
}

static void refresh(struct sysfs_view *view)
{
	const struct lab_node *node = view->port->node;

	view->failure = 0;
	if (!port_is_present(view->port) || smi_port_count(node) < view->smi_ports) {
		sysfs_remove_tree(view->root);
		HASH_FREE_ALL(view->files, free);
	}
	view->smi_ports = smi_port_count(node);
	if (port_is_present(view->port))
		put_all(view);
}

static void on_port_changed(struct port_watch *watch, struct lab_port *port, unsigned int events)
{
	struct sysfs_view *view = CONTAINER_OF(watch, struct sysfs_view, watch);

	refresh(view);
	if (view->failure)
		log_error("cannot write in %s: %s", view->root, strerror(view->failure));
}

int sysfs_view_create(const char *folder, struct lab_port *port, struct sysfs_view **created,
		      struct error *error)
{
	struct sysfs_view *view = xcalloc(1, sizeof(*view));

	view->port = port;
	view->root = xasprintf("%s/%" PRIu32, folder, port->index);
	view->watch.changed = on_port_changed;
	LIST_INSERT_HEAD(&port->node->watches, &view->watch, link);
	refresh(view);

	int failure = view->failure;

	if (failure) {
		sysfs_view_destroy(view);
		return error_set(error, -failure, "cannot write in %s: %s", folder,
				 strerror(failure));
	}
	*created = view;
	return 0;
}

void sysfs_view_destroy(struct sysfs_view *view)
{
	LIST_REMOVE(&view->watch, link);
	HASH_FREE_ALL(view->files, free);
	free(view->root);
	free(view);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	remove(path);
	return 0;
}

void sysfs_remove_tree(const char *folder)
{
	nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
