#include "traffic/pool.h"

#include "base/alloc.h"

enum { SLAB_BYTES = 2 << 20 };

void *pool_take_new(struct pool *pool, size_t bytes)
{
	if (pool->bytes_left < bytes) {
		*ARRAY_PUSH(pool->slabs, pool->slab_count, pool->slab_capacity) =
			xmalloc_matrix(SLAB_BYTES);
		pool->bytes_left = SLAB_BYTES;
	}
	char *object = pool->slabs[pool->slab_count - 1] + SLAB_BYTES - pool->bytes_left;

	pool->bytes_left -= bytes;
	return object;
}

void pool_clear(struct pool *pool)
{
	for (size_t i = 0; i < pool->slab_count; i++)
		free(pool->slabs[i]);
	free(pool->slabs);
}
