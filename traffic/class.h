/* Completes the settings of a traffic class, and checks that they fit together. */
#ifndef TRAFFIC_CLASS_H
#define TRAFFIC_CLASS_H

#include "traffic/network.h"

/* Decides what was left open, and refuses what InfiniBand or the pattern cannot do. */
int class_complete(struct traffic_class *class, const struct traffic *traffic, struct error *error);

/* The message size at a quantile of the distribution, for 0 <= quantile < 1. */
uint32_t payload_at(const struct payload *payload, double quantile);

#endif
