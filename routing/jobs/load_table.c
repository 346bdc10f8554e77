#include "routing/jobs/load_table.h"

#include <math.h>

#include "base/alloc.h"

struct load_table load_table_create(uint32_t size)
{
	return (struct load_table){
		.size = size,
		.places = xcalloc(size, sizeof(struct load_place)),
		.per_capacity = xcalloc(size, sizeof(float)),
		.uses = xcalloc(size, sizeof(float)),
		.overloaded = xcalloc(size, sizeof(uint32_t)),
	};
}

void load_table_clear(struct load_table *table)
{
	for (uint32_t place = 0; place < table->size; place++)
		free(table->places[place].parts);
	free(table->places);
	free(table->per_capacity);
	free(table->uses);
	free(table->overloaded);
	*table = (struct load_table){ 0 };
}

/* Makes the owner's part the last one, where it is found first when that owner comes again. */
static struct load_part *bring_to_end(struct load_place *place, struct job_target *owner)
{
	for (uint32_t i = place->part_count; i--;) {
		if (place->parts[i].owner != owner)
			continue;

		struct load_part found = place->parts[i],
				 *last = &place->parts[place->part_count - 1];

		place->parts[i] = *last;
		*last = found;
		return last;
	}
	if (place->part_count == place->part_capacity) {
		place->part_capacity = MAX(4, 2 * place->part_capacity);
		place->parts =
			xreallocarray(place->parts, place->part_capacity, sizeof(*place->parts));
	}
	place->parts[place->part_count] = (struct load_part){ owner, 0 };
	return &place->parts[place->part_count++];
}

void load_table_add(struct load_table *table, uint32_t place, struct job_target *owner,
		    int64_t amount)
{
	struct load_place *own = &table->places[place];
	struct load_part *part = bring_to_end(own, owner);

	part->amount += amount;
	own->part_count -= !part->amount;
	own->total += amount;
	table->uses[place] = (float)own->total * table->per_capacity[place];
	if ((table->uses[place] > FULL_USE) == (own->position != 0))
		return;
	if (!own->position) {
		table->overloaded[table->overloaded_count++] = place;
		own->position = table->overloaded_count;
		return;
	}

	uint32_t last = table->overloaded[--table->overloaded_count];

	table->overloaded[own->position - 1] = last;
	table->places[last].position = own->position;
	own->position = 0;
}

void load_table_drop_owner(struct load_table *table, struct job_target *owner)
{
	for (uint32_t place = 0; place < table->size; place++) {
		int64_t amount = 0;

		LOAD_FOR_EACH_PART(part, table, place)
			amount = part->owner == owner ? part->amount : amount;
		if (amount)
			load_table_add(table, place, owner, -amount);
	}
}

void load_table_find_peaks(const struct load_table *table, struct load_peak *peaks,
			   size_t job_count)
{
	for (size_t job = 0; job < job_count; job++)
		peaks[job] = (struct load_peak){ 1, NO_INDEX };
	for (uint32_t i = 0; i < table->overloaded_count; i++) {
		uint32_t place = table->overloaded[i];
		float use = table->uses[place];

		/* Of equal places the first counts, whatever the order of the list. */
		LOAD_FOR_EACH_PART(part, table, place) {
			struct load_peak *peak = &peaks[part->owner->demand->index];

			if (use > peak->use || (use >= peak->use && place < peak->place))
				*peak = (struct load_peak){ use, place };
		}
	}
}

float load_table_least_goal(const struct load_table *table, uint32_t place, enum job_phase phase)
{
	float least = INFINITY;

	LOAD_FOR_EACH_PART(part, table, place)
		least = MIN(least, part->owner->demand->goals[phase]);
	return least;
}
