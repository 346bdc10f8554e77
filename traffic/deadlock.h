/*
 * Finds lanes that can never send again, while the rest of the fabric may still be moving. It is
 * a proof, not a timeout: a lane is stuck if packets that wait for stuck lanes take up so much of
 * its buffer that its own next packet cannot fit.
 */
#ifndef TRAFFIC_DEADLOCK_H
#define TRAFFIC_DEADLOCK_H

#include "traffic/network.h"

/* Leaves one cycle, if there is any, in traffic->deadlock. */
void deadlock_search(struct traffic *traffic);

#endif
