#include "routing/engines/general/grid.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

static int step_of(unsigned int direction)
{
	return direction % 2 ? -1 : 1;
}

static int wrap(int coordinate, int length)
{
	return (coordinate % length + length) % length;
}

static int greatest_common_divisor(int one, int other)
{
	while (other) {
		int rest = one % other;

		one = other;
		other = rest;
	}
	return one;
}

/* Steps along the links whose directions are known, and marks the switches that they lead to. */
static void place_switches(struct grid *grid, const struct graph *graph, bool *placed)
{
	uint32_t *order = xcalloc(graph->switch_count, sizeof(*order)), count = 1;

	for (uint32_t link = 0; link < graph->link_count; link++)
		if (grid->directions[link] != NO_DIRECTION)
			order[0] = graph->links[link].from;
	placed[order[0]] = true;
	for (uint32_t i = 0; i < count; i++) {
		GRAPH_FOR_EACH_LINK(link, graph, order[i]) {
			unsigned int direction = grid->directions[link];
			uint32_t next = graph->links[link].to;

			if (direction == NO_DIRECTION || placed[next])
				continue;
			struct grid_point point = grid->points[order[i]];

			point.at[direction / 2] =
				(int16_t)(point.at[direction / 2] + step_of(direction));
			grid->points[next] = point;
			placed[next] = true;
			order[count++] = next;
		}
	}
	free(order);
}

/* A link whose ends are not one step apart has gone round a ring, which tells its length. */
static void measure_axis(struct grid *grid, const struct graph *graph, unsigned int dimension)
{
	int period = 0, lowest = 0, highest = 0;

	for (uint32_t link = 0; link < graph->link_count; link++) {
		int from = grid->points[graph->links[link].from].at[dimension];
		int to = grid->points[graph->links[link].to].at[dimension];

		if (grid->directions[link] == 2 * dimension)
			period = greatest_common_divisor(period, abs(to - from - 1));
		lowest = MIN(lowest, from);
		highest = MAX(highest, from);
	}
	grid->axes[dimension] = (struct grid_axis){
		.length = period ? period : highest - lowest + 1,
		.wraps = period > 2,
	};
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		int16_t *coordinate = &grid->points[at].at[dimension];

		*coordinate = (int16_t)(period ? wrap(*coordinate, period) : *coordinate - lowest);
	}
}

/*
 * Shifts a ring so that switch 0 is at coordinate 0, and mirrors it if needed, so that of the
 * switches at other coordinates the first by GUID lies in the forward direction.
 */
static void orient_ring(struct grid *grid, uint32_t switch_count, unsigned int dimension)
{
	int length = grid->axes[dimension].length, origin = grid->points[0].at[dimension], sign = 0;

	for (uint32_t at = 0; at < switch_count; at++) {
		int16_t *coordinate = &grid->points[at].at[dimension];
		int ahead = wrap(*coordinate - origin, length);

		if (!sign && ahead)
			sign = COMPARE(length, 2 * ahead);
		*coordinate = (int16_t)(sign < 0 ? wrap(-ahead, length) : ahead);
	}
}

static void swap_dimensions(struct grid *grid, uint32_t switch_count, unsigned int first)
{
	struct grid_axis axis = grid->axes[first];

	grid->axes[first] = grid->axes[first + 1];
	grid->axes[first + 1] = axis;
	for (uint32_t at = 0; at < switch_count; at++) {
		int16_t *pair = &grid->points[at].at[first], held = pair[0];

		pair[0] = pair[1];
		pair[1] = held;
	}
}

/* Orders two adjacent dimensions by the first switch that lies further from switch 0 in one. */
static int compare_dimensions(const struct grid *grid, uint32_t switch_count, unsigned int first)
{
	const int16_t *origin = &grid->points[0].at[first];

	for (uint32_t at = 0; at < switch_count; at++) {
		const int16_t *pair = &grid->points[at].at[first];
		int difference = abs(pair[1] - origin[1]) - abs(pair[0] - origin[0]);

		if (difference)
			return difference;
	}
	return 0;
}

/* Orients and sorts the axes by GUIDs alone, so that datelines and SLs stay after a fault. */
static void normalise(struct grid *grid, uint32_t switch_count)
{
	for (unsigned int dimension = 0; dimension < grid->dimensions; dimension++)
		if (grid->axes[dimension].wraps)
			orient_ring(grid, switch_count, dimension);
	for (unsigned int sorted = 1; sorted < grid->dimensions; sorted++)
		for (unsigned int i = sorted; i-- && compare_dimensions(grid, switch_count, i) > 0;)
			swap_dimensions(grid, switch_count, i);
}

/* NO_DIRECTION unless the ends are one step apart. */
static uint8_t direction_between(const struct grid *grid, uint32_t from, uint32_t to)
{
	uint8_t direction = NO_DIRECTION;

	for (unsigned int dimension = 0; dimension < grid->dimensions; dimension++) {
		const struct grid_axis *axis = &grid->axes[dimension];
		int offset = grid->points[to].at[dimension] - grid->points[from].at[dimension];

		if (axis->wraps && abs(offset) == axis->length - 1)
			offset = offset < 0 ? 1 : -1;
		if (!offset)
			continue;
		if (abs(offset) > 1 || direction != NO_DIRECTION)
			return NO_DIRECTION;
		direction = (uint8_t)(2 * dimension + (offset < 0));
	}
	return direction;
}

static int compare_points(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct grid_point));
}

/* Whether a switch's point is free, and next to those of its neighbours. */
static bool fits(const struct grid *grid, const struct graph *graph, const bool *placed,
		 uint32_t at)
{
	GRAPH_FOR_EACH_LINK(link, graph, at)
		if (placed[graph->links[link].to] &&
		    direction_between(grid, at, graph->links[link].to) == NO_DIRECTION)
			return false;
	for (uint32_t other = 0; other < graph->switch_count; other++)
		if (placed[other] && !compare_points(&grid->points[at], &grid->points[other]))
			return false;
	return true;
}

static bool place_beside(struct grid *grid, const struct graph *graph, const bool *placed,
			 const struct graph_link *link)
{
	for (unsigned int direction = 0; direction < 2 * grid->dimensions; direction++) {
		const struct grid_axis *axis = &grid->axes[direction / 2];
		int coordinate = grid->points[link->from].at[direction / 2] + step_of(direction);

		grid->points[link->to] = grid->points[link->from];
		grid->points[link->to].at[direction / 2] = (int16_t)wrap(coordinate, axis->length);
		if (fits(grid, graph, placed, link->to))
			return true;
	}
	return false;
}

/*
 * Places each switch that has lost so many cables that it lies in no square of the grid, at a free
 * point beside its neighbours. Returns a switch for which there is none, or NO_INDEX.
 */
static uint32_t place_remaining(struct grid *grid, const struct graph *graph, bool *placed)
{
	for (bool progress = true; progress;) {
		progress = false;
		for (uint32_t index = 0; index < graph->link_count; index++) {
			const struct graph_link *link = &graph->links[index];

			if (!placed[link->from] || placed[link->to])
				continue;
			if (!place_beside(grid, graph, placed, link))
				return link->to;
			placed[link->to] = progress = true;
		}
	}
	return NO_INDEX;
}

/*
 * Sets every link's direction from the coordinates. Returns a switch with a link that fits none, or
 * NO_INDEX.
 */
static uint32_t direct_links(struct grid *grid, const struct graph *graph)
{
	for (uint32_t link = 0; link < graph->link_count; link++) {
		grid->directions[link] =
			direction_between(grid, graph->links[link].from, graph->links[link].to);
		if (grid->directions[link] == NO_DIRECTION)
			return graph->links[link].from;
	}
	return NO_INDEX;
}

/* Whether no two switches share a place, and at least half of the places are taken. */
static bool is_well_filled(const struct grid *grid, uint32_t switch_count)
{
	struct grid_point *points = xmemdup(grid->points, switch_count * sizeof(*points));
	bool distinct = true;
	double places = 1;

	qsort(points, switch_count, sizeof(*points), compare_points);
	for (uint32_t i = 1; i < switch_count; i++)
		distinct &= compare_points(&points[i - 1], &points[i]) != 0;
	free(points);
	for (unsigned int dimension = 0; dimension < grid->dimensions; dimension++)
		places *= grid->axes[dimension].length;
	return distinct && places <= 2.0 * switch_count;
}

/* Gives a switch that does not fit, or NO_INDEX. */
static uint32_t find_coordinates(struct grid *grid, const struct graph *graph)
{
	uint32_t misfit;
	int dimensions = grid_directions_survey(graph, grid->directions, &misfit);

	if (dimensions < 0)
		return misfit;
	grid->dimensions = (unsigned int)dimensions;
	bool *placed = xcalloc(graph->switch_count, sizeof(*placed));

	place_switches(grid, graph, placed);
	for (unsigned int dimension = 0; dimension < grid->dimensions; dimension++)
		measure_axis(grid, graph, dimension);
	misfit = place_remaining(grid, graph, placed);
	free(placed);
	if (misfit != NO_INDEX)
		return misfit;
	normalise(grid, graph->switch_count);
	return direct_links(grid, graph);
}

int grid_infer(struct grid *grid, const struct graph *graph, struct error *why)
{
	const struct topology *topology = graph->topology;

	if (graph->component_count != 1)
		return error_set(why, -ENOTSUP, "the switches are not one connected grid");
	*grid = (struct grid){
		.points = xcalloc(graph->switch_count, sizeof(*grid->points)),
		.directions = xmalloc(graph->link_count),
	};
	uint32_t misfit = find_coordinates(grid, graph);

	if (misfit == NO_INDEX && is_well_filled(grid, graph->switch_count))
		return 0;
	grid_clear(grid);
	if (misfit == NO_INDEX)
		return error_set(why, -ENOTSUP, "the switches fill no mesh, torus or hypercube");
	return error_set(
		why, -ENOTSUP, "the cables of %s fit no mesh, torus or hypercube",
		topology_label(topology, topology_switch(topology, misfit)->first_port).text);
}

void grid_clear(struct grid *grid)
{
	free(grid->points);
	free(grid->directions);
}

void grid_describe(const struct grid *grid, struct error *description)
{
	bool wraps = false;

	error_set(description, 0, "a %d", grid->dimensions ? grid->axes[0].length : 1);
	for (unsigned int dimension = 0; dimension < grid->dimensions; dimension++) {
		if (dimension)
			error_set(description, 0, "%sx%d", description->text,
				  grid->axes[dimension].length);
		wraps |= grid->axes[dimension].wraps;
	}
	error_set(description, 0, "%s %s", description->text, wraps ? "torus" : "mesh");
}
