/*
 * Loads on numbered places, such as links or cuts, with each owner's part. It lists the overloaded
 * places, so that finding what limits the jobs costs nothing when there are none.
 */
#ifndef ROUTING_JOBS_LOAD_TABLE_H
#define ROUTING_JOBS_LOAD_TABLE_H

#include "routing/jobs/job_demand.h"

/* A place's use is load / capacity. Up to this it is not overloaded, which allows for rounding. */
#define FULL_USE 1.001F

struct load_part {
	struct job_target *owner; /* a job's first target may stand for the whole job */
	int64_t amount;
};

struct load_place {
	int64_t total;
	struct load_part *parts;
	uint32_t part_count, part_capacity;
	uint32_t position; /* in the list of overloaded places, from 1; or 0 */
};

struct load_table {
	uint32_t size;
	struct load_place *places;
	float *per_capacity; /* 1 / what the place can carry; for the creator to fill in */
	float *uses;	     /* load / capacity */
	uint32_t *overloaded, overloaded_count;
};

struct load_table load_table_create(uint32_t size);
void load_table_clear(struct load_table *table);

/* A negative amount takes back what the owner has added. */
void load_table_add(struct load_table *table, uint32_t place, struct job_target *owner,
		    int64_t amount);
/* Takes back all that an owner has added. It looks at every place. */
void load_table_drop_owner(struct load_table *table, struct job_target *owner);

/* The busiest place that a job loads, if that is overloaded. Otherwise 1 and NO_INDEX. */
struct load_peak {
	float use;
	uint32_t place;
};

/* Fills in one for each job, by the index of its demand. */
void load_table_find_peaks(const struct load_table *table, struct load_peak *peaks,
			   size_t job_count);
/* The lowest goal of the jobs that load a place, or infinity. */
float load_table_least_goal(const struct load_table *table, uint32_t place, enum job_phase phase);

#define LOAD_FOR_EACH_PART(part, table, place)                                                    \
	for (const struct load_part *part = (table)->places[place].parts;                         \
	     (part) && (part) < (table)->places[place].parts + (table)->places[place].part_count; \
	     (part)++)

#endif
