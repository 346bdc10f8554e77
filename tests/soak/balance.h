/* The promise that routes heal to the balance of fresh ones, checked after a storm. */
#ifndef TESTS_SOAK_BALANCE_H
#define TESTS_SOAK_BALANCE_H

#include "tests/soak/world.h"

void balance_check(struct world *world, unsigned int master);

#endif
