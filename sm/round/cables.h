/*
 * Which cables between switches are to carry routes. One that returns gets its share back after a
 * hold-down, which doubles with each fall. One that fell twice is avoided until then.
 */
#ifndef SM_ROUND_CABLES_H
#define SM_ROUND_CABLES_H

#include "conf/options.h"
#include "sm/store/drains.h"
#include "sm/subnet/subnet.h"

struct cables;

/* due is called when a hold-down has ended. */
struct cables *cables_create(struct loop *loop, void (*due)(void *context), void *context);
void cables_destroy(struct cables *cables);
void cables_forget(struct cables *cables);

/* These take the cable's end with the lower index, and ignore the cables of hosts. */
void cables_note_fall(struct cables *cables, const struct topology *topology, uint32_t port);
void cables_note_rise(struct cables *cables, const struct topology *topology, uint32_t port);

struct cable_list {
	uint32_t *ports;
	size_t count, capacity;
};

/*
 * Marks what is to be avoided, and lists the cables that get their share back now. routes are the
 * last ones, or NULL.
 */
void cables_decide(struct cables *cables, struct subnet *subnet, const struct drains *drains,
		   const struct options *options, const struct tables *routes,
		   struct topology *topology, struct cable_list *restored);

/* Those that the last decision avoided for flapping. */
const struct cable_list *cables_damped(const struct cables *cables);

#endif
