/*
 * These files have a line for each switch and LID, and reach gigabytes. So the lines of one switch
 * are formatted once, as a page, and only their numbers are filled in for each.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/large_file.h"
#include "fabric/dump/dump.h"
#include "fabric/dump/table_draft.h"

enum { PAGE_LINE_BYTES = 64 + NODE_DESCRIPTION_BYTES };

struct page {
	char *text;
	size_t *starts; /* of each LID's line; one without a port has an empty line */
	unsigned int top_lid;
	char digits[NO_ROUTE + 1][4]; /* of each value of a byte, with leading zeros */
};

static struct page page_create(const struct topology *topology,
			       int (*format)(char *line, const struct topology *topology,
					     unsigned int lid))
{
	struct page page = {
		.text = xcalloc(topology->top_lid + 1U, PAGE_LINE_BYTES),
		.starts = xcalloc(topology->top_lid + 2U, sizeof(size_t)),
		.top_lid = topology->top_lid,
	};

	for (unsigned int value = 0; value <= NO_ROUTE; value++)
		snprintf(page.digits[value], sizeof(page.digits[value]), "%03u", value);
	for (unsigned int lid = 1; lid <= page.top_lid; lid++) {
		page.starts[lid + 1] = page.starts[lid];
		if (topology_find_lid(topology, lid) != NO_INDEX)
			page.starts[lid + 1] +=
				(size_t)format(page.text + page.starts[lid], topology, lid);
	}
	return page;
}

static void page_release(struct page *page)
{
	free(page->text);
	free(page->starts);
}

/* Writes the lines of the LIDs that row has a route for, and returns their number. */
static unsigned int write_routes(FILE *file, struct page *page, const uint8_t *row,
				 size_t port_column)
{
	const size_t *starts = page->starts;
	char *text = page->text;
	unsigned int count = 0, top_lid = page->top_lid;
	size_t written = 0;

	for (unsigned int lid = 1; lid <= top_lid; lid++) {
		if (starts[lid + 1] == starts[lid])
			continue;
		if (row[lid] == NO_ROUTE) {
			fwrite(text + written, 1, starts[lid] - written, file);
			written = starts[lid + 1];
			continue;
		}
		memcpy(text + starts[lid] + port_column, page->digits[row[lid]], 3);
		count++;
	}
	fwrite(text + written, 1, starts[top_lid + 1] - written, file);
	return count;
}

static int format_lft_line(char *line, const struct topology *topology, unsigned int lid)
{
	static const char *const kinds[] = {
		[NODE_CA] = "Channel Adapter", [NODE_SWITCH] = "Switch", [NODE_ROUTER] = "Router"
	};
	uint32_t port = topology_find_lid(topology, lid);
	const struct node *node = topology_node_of(topology, port);

	return snprintf(line, PAGE_LINE_BYTES, "0x%04x 000 # %s portguid 0x%016" PRIx64 ": '%s'\n",
			lid, kinds[node->type], topology->ports[port].guid, node->description);
}

void dump_write_lfts(FILE *file, const struct tables *tables)
{
	const struct topology *topology = tables->topology;
	struct page page = page_create(topology, format_lft_line);

	for (uint32_t index = 0; index < topology->switch_count; index++) {
		const struct node *node = topology_switch(topology, index);

		fprintf(file,
			"Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64 " ('%s'):\n",
			topology->top_lid, topology->ports[node->first_port].lid, node->guid,
			node->description);
		fprintf(file, "%u lids dumped\n",
			write_routes(file, &page, tables_row(tables, index), strlen("0x0000 ")));
	}
	page_release(&page);
}

/* OpenSM adds two columns about hops, which no tool reads. */
static int format_fdb_line(char *line, const struct topology *topology, unsigned int lid)
{
	return snprintf(line, PAGE_LINE_BYTES, "0x%04X : 000\n", lid);
}

void dump_write_fdbs(FILE *file, const struct tables *tables)
{
	struct page page = page_create(tables->topology, format_fdb_line);

	for (uint32_t index = 0; index < tables->topology->switch_count; index++) {
		fprintf(file, "dump_ucast_routes: Switch 0x%016" PRIx64 "\nLID    : Port\n",
			topology_switch(tables->topology, index)->guid);
		write_routes(file, &page, tables_row(tables, index), strlen("0x0000 : "));
	}
	page_release(&page);
}

static int format_sl_line(char *line, const struct topology *topology, unsigned int lid)
{
	return snprintf(line, PAGE_LINE_BYTES, "0x%016x %u 00\n", 0, lid);
}

/* The SL is that of the first QoS level, which is the plan's path SL itself. */
static void write_path_sls(FILE *file, const struct tables *tables)
{
	const struct topology *topology = tables->topology;
	struct page page = page_create(topology, format_sl_line);

	for (uint32_t i = 0; tables->vl_plan && i < topology->node_count; i++) {
		uint32_t source = first_end_port(topology, &topology->nodes[i]);
		char guid[sizeof("0x") + 16];

		if (source == NO_INDEX)
			continue;
		size_t row = topology_node_of(topology, topology_delivery_port(topology, source))
				     ->switch_index;
		const uint8_t *sls = tables->vl_plan->path_sls;

		snprintf(guid, sizeof(guid), "0x%016" PRIx64, topology->nodes[i].guid);
		for (size_t lid = 1, first = row * tables->stride; lid <= page.top_lid; lid++) {
			size_t start = page.starts[lid], end = page.starts[lid + 1];

			if (start == end)
				continue;
			memcpy(page.text + start, guid, sizeof(guid) - 1);
			memcpy(page.text + end - strlen("00\n"),
			       page.digits[sls ? sls[first + lid] : 0] + 1, 2);
		}
		fwrite(page.text, 1, page.starts[page.top_lid + 1], file);
	}
	page_release(&page);
}

static void write_map(FILE *file, const struct node *node, unsigned int input, unsigned int output,
		      uint64_t map)
{
	char vls[] = " 0x00 0x00 0x00 0x00 0x00 0x00 0x00 0x00";

	for (size_t sl = 0; sl < SL_COUNT; sl++)
		vls[sl / 2 * strlen(" 0x00") + strlen(" 0x") + sl % 2] =
			"0123456789abcdef"[sl2vl_lookup(map, (unsigned int)sl)];
	fprintf(file, "0x%016" PRIx64 " %u %u%s\n", node->guid, input, output, vls);
}

static void write_sl2vl(FILE *file, const struct tables *tables)
{
	const struct topology *topology = tables->topology;

	for (uint32_t i = 0; tables->vl_plan && i < topology->node_count; i++) {
		const struct node *node = &topology->nodes[i];

		for (unsigned int input = 0; input <= node->port_count; input++)
			for (unsigned int output = 0; output <= node->port_count; output++)
				write_map(file, node, input, output,
					  node->type != NODE_SWITCH ?
						  tables->vl_plan->maps[0][0] :
						  vl_plan_map(tables->vl_plan,
							      node->first_port + input,
							      node->first_port + output));
	}
}

static void write_subnet_list(FILE *file, const struct tables *tables)
{
	dump_write_subnet_list(file, tables->topology);
}

static void write_nothing(FILE *file, const struct tables *tables)
{
}

static int write_file(const char *path, void (*write)(FILE *file, const struct tables *tables),
		      const struct tables *tables, struct error *error)
{
	FILE *file = large_file_create(path);

	if (!file)
		return error_set(error, -errno, "%s: %m", path);
	write(file, tables);

	bool failed = ferror(file);

	if (fclose(file) || failed)
		return error_set(error, errno ? -errno : -EIO, "%s: %m", path);
	return 0;
}

int dump_write_folder(const char *folder, const struct tables *tables, struct error *error)
{
	static const struct {
		const char *name;
		void (*write)(FILE *file, const struct tables *tables);
	} files[] = {
		{ "opensm-lfts.dump", dump_write_lfts }, { "opensm-subnet.lst", write_subnet_list },
		{ "opensm.fdbs", dump_write_fdbs },	 { "opensm.mcfdbs", write_nothing },
		{ "path-sl", write_path_sls },		 { "sl2vl", write_sl2vl },
	};
	int code = 0;

	if (mkdir(folder, 0777) && errno != EEXIST)
		return error_set(error, -errno, "%s: %m", folder);
	for (size_t i = 0; !code && i < ARRAY_SIZE(files); i++) {
		char *path = xasprintf("%s/%s", folder, files[i].name);

		code = write_file(path, files[i].write, tables, error);
		free(path);
	}
	return code;
}
