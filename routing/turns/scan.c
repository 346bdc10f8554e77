#include "routing/turns/scan.h"

#include <endian.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/turns/tracer.h"

enum {
	PORT_VALUES = 256,
	/* The neighbours' rows for this many LIDs stay in the cache from one switch to the next. */
	STRIP_LIDS = 2048,
	BATCH_SWITCHES = 16,
	GROUP_LIDS = 8,
};

struct scanner {
	const struct wiring *wiring;
	const struct tables *tables;
	bool *suspects;
	/*
	 * For each switch of a batch, and two ports: whether some LID leaves by the first and
	 * leaves the next switch by the second.
	 */
	bool (*pairs)[PORT_VALUES];
};

static void check_last_hop(struct scanner *scanner, uint32_t at, unsigned int port,
			   unsigned int lid)
{
	const struct wiring *wiring = scanner->wiring;

	if (scanner->suspects[lid] || wiring->deliveries[lid] == NO_INDEX)
		return;
	if (port >= wiring->width || wiring_slot(wiring, at, port) != wiring->deliveries[lid])
		scanner->suspects[lid] = wiring_connects(wiring, at, lid);
}

static void scan_strip(struct scanner *scanner, uint32_t at, size_t first_lid,
		       bool (*pairs)[PORT_VALUES])
{
	const struct wiring *wiring = scanner->wiring;
	const uint8_t *row = tables_row(scanner->tables, at), *next_rows[PORT_VALUES];
	size_t end = MIN(first_lid + STRIP_LIDS, wiring->lid_count);
	bool ends[PORT_VALUES];

	for (unsigned int port = 0; port < PORT_VALUES; port++) {
		ends[port] = wiring_next(wiring, at, port) == NO_INDEX;
		next_rows[port] =
			ends[port] ? row :
				     tables_row(scanner->tables, wiring_next(wiring, at, port));
	}
	/* Reading a few entries before noting any spares each read the wait for a write. */
	for (size_t first = first_lid; first < end; first += GROUP_LIDS) {
		size_t places[GROUP_LIDS];
		bool some_end = false;

#pragma GCC unroll 8
		for (size_t i = 0; i < GROUP_LIDS; i++) {
			size_t port = row[first + i];

			places[i] = port * PORT_VALUES + next_rows[port][first + i];
			some_end |= ends[port];
		}
#pragma GCC unroll 8
		for (size_t i = 0; i < GROUP_LIDS; i++) {
			if (__builtin_expect(some_end, 0) && ends[row[first + i]])
				check_last_hop(scanner, at, row[first + i],
					       (unsigned int)(first + i));
			else
				((bool *)pairs)[places[i]] = true;
		}
	}
}

/* The product gathers eight flags in its top byte, the first flag lowest. */
static uint64_t pack_flags(const bool *flags)
{
	uint64_t bytes;

	memcpy(&bytes, flags, sizeof(bytes));
	return le64toh(bytes) * 0x0102040810204080U >> 56;
}

/* Moves the pairs that are turns between two cables into the set. */
static void record_pairs(struct turns *turns, uint32_t at, bool (*pairs)[PORT_VALUES])
{
	const struct wiring *wiring = turns->wiring;

	for (unsigned int port = 1; port < wiring->width; port++) {
		uint32_t next = wiring_next(wiring, at, port);

		if (next == NO_INDEX)
			continue;
		uint64_t *bits = turns_from(turns, wiring_slot(wiring, at, port));

		for (unsigned int then = 0; then < wiring->width; then += 8)
			bits[then / 64] |= pack_flags(&pairs[port][then]) << then % 64 &
					   wiring->switches[next].cabled[then / 64];
		memset(pairs[port], 0, wiring->width);
	}
}

static void scan_batch(struct scanner *scanner, struct turns *turns, uint32_t first)
{
	const struct wiring *wiring = scanner->wiring;
	uint32_t count = MIN(BATCH_SWITCHES, wiring->switch_count - first);

	for (size_t lid = 0; lid < wiring->lid_count; lid += STRIP_LIDS)
		for (uint32_t i = 0; i < count; i++)
			scan_strip(scanner, first + i, lid, scanner->pairs + i * wiring->width);
	for (uint32_t i = 0; i < count; i++)
		record_pairs(turns, first + i, scanner->pairs + i * wiring->width);
}

bool *scan_tables(struct turns *turns, const struct tables *tables)
{
	const struct wiring *wiring = turns->wiring;
	bool *suspects = xcalloc(wiring->lid_count, sizeof(*suspects));

#pragma omp parallel num_threads(wiring->threads)
	{
		struct scanner scanner = {
			.wiring = wiring,
			.tables = tables,
			.suspects = xcalloc(wiring->lid_count, sizeof(bool)),
			.pairs = xcalloc(BATCH_SWITCHES * wiring->width, sizeof(*scanner.pairs)),
		};

#pragma omp for schedule(dynamic) nowait
		for (uint32_t first = 0; first < wiring->switch_count; first += BATCH_SWITCHES)
			scan_batch(&scanner, turns, first);
#pragma omp critical
		for (unsigned int lid = 0; lid < wiring->lid_count; lid++)
			suspects[lid] |= scanner.suspects[lid];
		free(scanner.suspects);
		free(scanner.pairs);
	}
	return suspects;
}

struct turns *scan_by_plan(const struct wiring *wiring, const struct tables *tables)
{
	struct turns *total = turns_create(wiring, tables->vl_plan);

	if (tables->turn_bits) {
		turns_merge(total, &(struct turns){ .bits = tables->turn_bits });
		return total;
	}
	if (!tables->vl_plan) {
		free(scan_tables(total, tables));
		return total;
	}
#pragma omp parallel num_threads(wiring->threads)
	{
		struct turns *own = turns_create_like(total);
		struct tracer *tracer = tracer_create(own, tables, turns_collector(own));

#pragma omp for schedule(dynamic, LFT_BLOCK_LIDS) nowait
		for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
			tracer_start(tracer, lid);
			for (uint32_t at = 0; at < wiring->switch_count; at++)
				tracer_send(tracer, at, FROM_ALL);
		}
#pragma omp critical
		turns_merge(total, own);
		tracer_destroy(tracer);
		turns_destroy(own);
	}
	return total;
}

struct turns *scan_on_one_vl(const struct wiring *wiring, const struct tables *tables)
{
	if (!tables->vl_plan)
		return scan_by_plan(wiring, tables);

	struct turns *turns = turns_create(wiring, NULL);

	free(scan_tables(turns, tables));
	return turns;
}

struct turns *scan_between_hosts(const struct wiring *wiring, const struct tables *tables)
{
	struct turns *turns = turns_create(wiring, tables->vl_plan);
	struct tracer *tracer = tracer_create(turns, tables, turns_collector(turns));

	for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
		if (!wiring_is_host_lid(wiring, lid))
			continue;
		tracer_start(tracer, lid);
		for (uint32_t leaf = 0; leaf < wiring->leaf_count; leaf++)
			tracer_send(tracer, wiring->leaves[leaf], FROM_HOSTS);
	}
	tracer_destroy(tracer);
	return turns;
}
