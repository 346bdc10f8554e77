#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "fabric/generate/sketch.h"

enum { SMALLEST_SWITCH = 8, MAX_DIMENSIONS = 14 };

static int check_switch_count(const struct sketch *sketch, uint64_t count)
{
	if (count <= TOPOLOGY_MAX_SWITCHES)
		return 0;
	return error_set(sketch->error, -E2BIG, "that makes more than %d switches",
			 TOPOLOGY_MAX_SWITCHES);
}

static void add_hosts(struct sketch *sketch, uint32_t first, uint32_t switches, unsigned int hosts)
{
	for (uint32_t index = first; index < first + switches; index++)
		for (unsigned int i = 0; i < hosts && !sketch->is_too_large; i++)
			sketch_adapter(sketch, index, "node%05u HCA-1", sketch->host_count);
}

/* Cables each of some consecutive switches to each of some others. */
static void join_all(struct sketch *sketch, uint32_t lower, uint32_t lower_count, uint32_t upper,
		     uint32_t upper_count)
{
	for (uint32_t i = 0; i < lower_count && !sketch->is_too_large; i++)
		for (uint32_t k = 0; k < upper_count; k++)
			sketch_cable(sketch, lower + i, upper + k);
}

static int check_radix(const struct sketch *sketch, unsigned int radix)
{
	if (radix % 2 || radix > NODE_MAX_PORTS)
		return error_set(sketch->error, -EINVAL, "RADIX must be even, and at most %d",
				 NODE_MAX_PORTS);
	return 0;
}

static int draw_fattree2(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	unsigned int radix = sizes[0], leaves = count > 1 ? sizes[1] : radix;

	if (check_radix(sketch, radix))
		return -EINVAL;
	if (leaves > radix)
		return error_set(sketch->error, -EINVAL, "LEAVES cannot exceed RADIX");
	for (unsigned int i = 0; i < leaves; i++)
		sketch_switch(sketch, radix, "leaf%02u", i);
	for (unsigned int i = 0; i < radix / 2; i++)
		sketch_switch(sketch, radix, "spine%02u", i);
	add_hosts(sketch, 0, leaves, radix / 2);
	join_all(sketch, 0, leaves, leaves, radix / 2);
	return 0;
}

/* Spine i of every pod is cabled to plane i of the cores, with parallel cables if pods are few. */
static int draw_fattree3(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	unsigned int radix = sizes[0], half = radix / 2, pods = count > 1 ? sizes[1] : radix;
	unsigned int bundle = radix / pods, spines = pods * half, cores = 2 * spines;

	if (check_radix(sketch, radix))
		return -EINVAL;
	if (radix % pods || half % bundle)
		return error_set(sketch->error, -EINVAL,
				 "PODS must divide RADIX, and RADIX/PODS must divide RADIX/2");

	unsigned int plane_cores = half / bundle;

	if (check_switch_count(sketch, cores + half * plane_cores))
		return -E2BIG;
	for (unsigned int i = 0; i < cores; i++)
		sketch_switch(sketch, radix, "p%02u-%s%02u", i / half % pods,
			      i < spines ? "leaf" : "spine", i % half);
	for (unsigned int i = 0; i < half * plane_cores; i++)
		sketch_switch(sketch, radix, "core%02u-%02u", i / plane_cores, i % plane_cores);
	add_hosts(sketch, 0, spines, half);
	for (unsigned int pod = 0; pod < pods; pod++)
		join_all(sketch, pod * half, half, spines + pod * half, half);
	for (unsigned int core = 0; core < half * plane_cores; core++)
		for (unsigned int cable = 0; cable < radix; cable++)
			sketch_cable(sketch, spines + cable / bundle * half + core / plane_cores,
				     cores + core);
	return 0;
}

/* Adapter r of each server in a unit is on that unit's leaf r. No leaf is oversubscribed. */
static int draw_rails(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	unsigned int rails = sizes[0], servers = sizes[1], leaves = rails * sizes[2];
	unsigned int bundle = MAX(2 * servers / leaves, 1);

	if (check_switch_count(sketch, leaves + servers))
		return -E2BIG;
	while (servers % bundle)
		bundle--;
	for (unsigned int i = 0; i < leaves; i++)
		sketch_switch(sketch, 2 * servers, "u%02u-rail%u", i / rails, i % rails);
	for (unsigned int i = 0; i < servers / bundle; i++)
		sketch_switch(sketch, 2 * servers, "spine%02u", i);
	for (unsigned int server = 0; server < servers * sizes[2]; server++)
		for (unsigned int rail = 0; rail < rails && !sketch->is_too_large; rail++)
			sketch_adapter(sketch, server / servers * rails + rail, "node%05u HCA-%u",
				       server, rail + 1);
	for (unsigned int i = 0; i < bundle && !sketch->is_too_large; i++)
		join_all(sketch, 0, leaves, leaves, servers / bundle);
	return 0;
}

static void add_grid_switch(struct sketch *sketch, const unsigned int *extents, unsigned int axes,
			    uint32_t total)
{
	char name[NODE_DESCRIPTION_BYTES] = "sw";
	uint32_t step = total;

	for (unsigned int axis = 0; axis < axes; axis++) {
		size_t length = strlen(name);

		step /= extents[axis];
		snprintf(name + length, sizeof(name) - length, "-%u",
			 sketch->switch_count / step % extents[axis]);
	}
	sketch_switch(sketch, SMALLEST_SWITCH, "%s", name);
}

static int draw_grid(struct sketch *sketch, const unsigned int *extents, unsigned int axes,
		     unsigned int hosts, bool wraps)
{
	uint32_t total = 1;

	for (unsigned int axis = 0; axis < axes; axis++)
		if (check_switch_count(sketch, total *= extents[axis]))
			return -E2BIG;
	for (uint32_t index = 0; index < total; index++)
		add_grid_switch(sketch, extents, axes, total);
	add_hosts(sketch, 0, total, hosts);
	for (uint32_t axis = 0, step = total; axis < axes; axis++) {
		unsigned int last = extents[axis] - 1;

		step /= extents[axis];
		for (uint32_t index = 0; index < total; index++)
			if (index / step % extents[axis] < last)
				sketch_cable(sketch, index, index + step);
			else if (wraps && last > 1)
				sketch_cable(sketch, index, index - last * step);
	}
	return 0;
}

static int draw_mesh(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	return draw_grid(sketch, sizes, count - 1, sizes[count - 1], false);
}

static int draw_torus(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	return draw_grid(sketch, sizes, count - 1, sizes[count - 1], true);
}

static int draw_hypercube(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	unsigned int extents[MAX_DIMENSIONS];

	if (sizes[0] > MAX_DIMENSIONS)
		return check_switch_count(sketch, UINT64_MAX);
	for (unsigned int axis = 0; axis < sizes[0]; axis++)
		extents[axis] = 2;
	return draw_grid(sketch, extents, sizes[0], sizes[1], false);
}

/* Each pair of groups gets as many cables as the global ports allow for all. */
static int draw_dragonfly(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	unsigned int size = sizes[0], global = sizes[1], most = size * global + 1;
	unsigned int groups = count > 3 ? sizes[3] : most;

	if (groups < 2 || groups > most)
		return error_set(sketch->error, -EINVAL, "GROUPS must be between 2 and %u", most);
	if (check_switch_count(sketch, (uint64_t)groups * size))
		return -E2BIG;
	for (unsigned int i = 0; i < groups * size; i++)
		sketch_switch(sketch, SMALLEST_SWITCH, "g%02u-sw%02u", i / size, i % size);
	add_hosts(sketch, 0, groups * size, sizes[2]);
	for (unsigned int i = 0; i < groups * size; i++)
		join_all(sketch, i, 1, i + 1, size - 1 - i % size);
	for (unsigned int slot = 0; slot + groups - 1 < most; slot += groups - 1)
		for (unsigned int one = 0; one < groups && !sketch->is_too_large; one++)
			for (unsigned int other = one + 1; other < groups; other++)
				sketch_cable(sketch, one * size + (slot + other - 1) / global,
					     other * size + (slot + one) / global);
	return 0;
}

/*
 * A group is a two-level tree whose spines have as many global ports as it has leaves. Spine i
 * meets spine i of every other group if that is enough; otherwise the spines share the groups.
 */
static int draw_dragonfly_plus(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	unsigned int size = sizes[0], groups = sizes[1], spines = groups * size;

	if (!size || groups < 2 || groups - 1 > size * size)
		return error_set(sketch->error, -EINVAL, "GROUPS must be between 2 and %u",
				 size * size + 1);
	if (check_switch_count(sketch, 2 * (uint64_t)spines))
		return -E2BIG;
	for (unsigned int i = 0; i < 2 * spines; i++)
		sketch_switch(sketch, SMALLEST_SWITCH, "g%02u-%s%02u", i / size % groups,
			      i < spines ? "leaf" : "spine", i % size);
	add_hosts(sketch, 0, spines, sizes[2]);
	for (unsigned int group = 0; group < groups; group++)
		join_all(sketch, group * size, size, spines + group * size, size);

	unsigned int bundle = size * size / (groups - 1);

	if (bundle > size)
		bundle -= bundle % size;
	for (unsigned int one = 0; one < groups; one++)
		for (unsigned int other = one + 1; other < groups && !sketch->is_too_large; other++)
			for (unsigned int i = 0; i < bundle; i++)
				sketch_cable(sketch,
					     spines + one * size +
						     ((other - 1) * bundle + i) % size,
					     spines + other * size + (one * bundle + i) % size);
	return 0;
}

/* Random rings through all switches keep the graph connected; an odd degree adds pairs. */
static int draw_random(struct sketch *sketch, const unsigned int *sizes, unsigned int count)
{
	unsigned int switches = sizes[0], degree = sizes[1];

	if (switches < 2 || degree < 2)
		return error_set(sketch->error, -EINVAL, "SWITCHES and DEGREE must be at least 2");

	uint32_t *ring = xcalloc(switches, sizeof(*ring));

	for (unsigned int i = 0; i < switches; i++) {
		sketch_switch(sketch, SMALLEST_SWITCH, "sw%04u", i);
		ring[i] = i;
	}
	add_hosts(sketch, 0, switches, sizes[2]);
	for (unsigned int used = 0; used < degree && !sketch->is_too_large; used += 2) {
		rng_shuffle(&sketch->rng, ring, switches);
		for (unsigned int i = 0; i < switches; i++)
			if (used + 1 < degree || (i % 2 == 0 && i + 1 < switches))
				sketch_cable(sketch, ring[i], ring[(i + 1) % switches]);
	}
	free(ring);
	return 0;
}

static const struct shape {
	const char *name, *sizes;
	unsigned int fewest, most;
	int (*draw)(struct sketch *sketch, const unsigned int *sizes, unsigned int count);
} shapes[] = {
	{ "fattree2", "RADIX [LEAVES]", 1, 2, draw_fattree2 },
	{ "fattree3", "RADIX [PODS]", 1, 2, draw_fattree3 },
	{ "rail", "RAILS SERVERS UNITS", 3, 3, draw_rails },
	{ "mesh", "X [Y...] HOSTS", 2, RECIPE_MAX_SIZES, draw_mesh },
	{ "torus", "X [Y...] HOSTS", 2, RECIPE_MAX_SIZES, draw_torus },
	{ "hypercube", "DIMENSIONS HOSTS", 2, 2, draw_hypercube },
	{ "dragonfly", "SWITCHES GLOBAL HOSTS [GROUPS]", 3, 4, draw_dragonfly },
	{ "dragonfly+", "LEAVES GROUPS HOSTS", 3, 3, draw_dragonfly_plus },
	{ "random", "SWITCHES DEGREE HOSTS", 3, 3, draw_random },
};

int sketch_shape(struct sketch *sketch, const struct recipe *recipe)
{
	unsigned int count = 0;

	for (; count < RECIPE_MAX_SIZES && recipe->sizes[count]; count++)
		if (recipe->sizes[count] > TOPOLOGY_MAX_SWITCHES)
			return error_set(sketch->error, -E2BIG, "a size cannot exceed %d",
					 TOPOLOGY_MAX_SWITCHES);
	for (const struct shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
		if (strcmp(shape->name, recipe->shape) != 0)
			continue;
		if (count < shape->fewest || count > shape->most)
			return error_set(sketch->error, -EINVAL, "expected %s %s", shape->name,
					 shape->sizes);
		return shape->draw(sketch, recipe->sizes, count);
	}
	error_set(sketch->error, 0, "unknown shape \"%s\"; there are:", recipe->shape);
	for (size_t i = 0; sketch->error && i < ARRAY_SIZE(shapes); i++)
		error_set(sketch->error, 0, "%s %s", sketch->error->text, shapes[i].name);
	return -EINVAL;
}
