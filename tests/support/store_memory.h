/* A store that keeps its documents in memory, and can be made to fail. */
#ifndef TESTS_SUPPORT_STORE_MEMORY_H
#define TESTS_SUPPORT_STORE_MEMORY_H

#include "base/store.h"

struct store *store_memory_create(void);
/* Makes every save fail with a negative errno, until called with 0. */
void store_memory_fail_saves(struct store *store, int code);

#endif
