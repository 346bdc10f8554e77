/*
 * Memory for many objects of one size. They lie on huge pages, since a simulation visits them at
 * random, and all are freed at once at the end.
 */
#ifndef TRAFFIC_POOL_H
#define TRAFFIC_POOL_H

#include <string.h>

/* Starts zeroed. */
struct pool {
	void *spare; /* each object that was given back starts with a pointer to the next */
	char **slabs;
	size_t slab_count, slab_capacity, bytes_left;
};

void *pool_take_new(struct pool *pool, size_t bytes);

/* The object is not zeroed. bytes is the same in every call. */
static inline void *pool_take(struct pool *pool, size_t bytes)
{
	void *object = pool->spare;

	if (!object)
		return pool_take_new(pool, bytes);
	memcpy(&pool->spare, object, sizeof(pool->spare));
	return object;
}

static inline void pool_give_back(struct pool *pool, void *object)
{
	memcpy(object, &pool->spare, sizeof(pool->spare));
	pool->spare = object;
}

/* Frees every object, given back or not. */
void pool_clear(struct pool *pool);

#endif
