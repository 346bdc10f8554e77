#include "routing/engines/general/grid_directions.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/engines/general/bundles.h"

struct survey {
	const struct graph *graph;
	uint32_t *possible;  /* by link: a bit for each direction that it may still have */
	uint8_t *directions; /* by link, once only one is left */
	uint32_t *known;     /* those links, in the order of their discovery */
	uint32_t known_count;
	uint32_t misfit;
};

/*
 * The links one and other leave the same switch. If they are two sides of a square, this gives the
 * side that is parallel to one; otherwise NO_INDEX.
 */
static uint32_t opposite_side(const struct graph *graph, uint32_t one, uint32_t other)
{
	const struct graph_link *links = graph->links;
	uint32_t corner = links[one].from, near = links[one].to, far = links[other].to;

	if (one == other || bundles_link_between(graph, near, far) != NO_INDEX)
		return NO_INDEX;
	uint32_t beside = graph_links_begin(graph, near), end = graph_links_end(graph, near);

	GRAPH_FOR_EACH_LINK(side, graph, far) {
		while (beside < end && links[beside].to < links[side].to)
			beside++;
		if (beside < end && links[beside].to == links[side].to && links[side].to != corner)
			return side;
	}
	return NO_INDEX;
}

/* Finds one link of a switch for each dimension: every two of them are sides of a square. */
static unsigned int find_axes(const struct graph *graph, uint32_t at, uint32_t *axes)
{
	unsigned int count = 0;

	GRAPH_FOR_EACH_LINK(link, graph, at) {
		bool is_new = count < GRID_MAX_DIMENSIONS;

		for (unsigned int i = 0; i < count && is_new; i++)
			is_new = opposite_side(graph, link, axes[i]) != NO_INDEX;
		if (is_new)
			axes[count++] = link;
	}
	return count;
}

static void narrow(struct survey *survey, uint32_t link, uint32_t allowed)
{
	uint32_t left = survey->possible[link] &= allowed;

	if (!left) {
		survey->misfit = survey->graph->links[link].from;
	} else if (!(left & (left - 1)) && survey->directions[link] == NO_DIRECTION) {
		survey->directions[link] = (uint8_t)__builtin_ctz(left);
		survey->known[survey->known_count++] = link;
	}
}

static void propagate(struct survey *survey)
{
	const struct graph *graph = survey->graph;

	for (uint32_t i = 0; i < survey->known_count && survey->misfit == NO_INDEX; i++) {
		uint32_t link = survey->known[i];
		uint32_t same = 1U << survey->directions[link];
		uint32_t back = 1U << (survey->directions[link] ^ 1);

		narrow(survey, graph->links[link].reverse, back);
		GRAPH_FOR_EACH_LINK(other, graph, graph->links[link].from) {
			uint32_t opposite = opposite_side(graph, link, other);

			if (opposite != NO_INDEX) {
				narrow(survey, opposite, same);
				narrow(survey, other, ~(same | back));
			} else if (other != link) {
				narrow(survey, other, ~same);
			}
		}
	}
}

/*
 * Numbers the dimensions at the switch where most of them can be told apart. Returns their count.
 */
static unsigned int name_axes(struct survey *survey)
{
	const struct graph *graph = survey->graph;
	uint32_t axes[GRID_MAX_DIMENSIONS], best = 0;
	unsigned int dimensions = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		if (graph->switches[at].link_count > 2 * GRID_MAX_DIMENSIONS) {
			survey->misfit = at;
			return 0;
		}
		unsigned int count = find_axes(graph, at, axes);

		if (count > dimensions) {
			dimensions = count;
			best = at;
		}
	}
	for (uint32_t link = 0; link < graph->link_count; link++)
		survey->possible[link] = (1U << 2 * dimensions) - 1;
	for (unsigned int i = dimensions ? find_axes(graph, best, axes) : 0; i-- > 0;)
		narrow(survey, axes[i], 1U << 2 * i);
	return dimensions;
}

int grid_directions_survey(const struct graph *graph, uint8_t *directions, uint32_t *misfit)
{
	struct survey survey = {
		.graph = graph,
		.possible = xcalloc(graph->link_count, sizeof(*survey.possible)),
		.directions = memset(directions, NO_DIRECTION, graph->link_count),
		.known = xcalloc(graph->link_count, sizeof(*survey.known)),
		.misfit = NO_INDEX,
	};
	unsigned int dimensions = name_axes(&survey);

	propagate(&survey);
	free(survey.possible);
	free(survey.known);
	*misfit = survey.misfit;
	return survey.misfit == NO_INDEX ? (int)dimensions : -ENOTSUP;
}
