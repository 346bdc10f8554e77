/* The LID that each port had last, so that it gets the same one after any restart. */
#ifndef SM_STORE_LID_STORE_H
#define SM_STORE_LID_STORE_H

#include "base/state_file.h"
#include "conf/config.h"

struct lid_store;

/*
 * saved is called after each save. Losing both copies is no error: the ports still hold their LIDs.
 */
int lid_store_create(struct loop *loop, struct store *store, void (*saved)(void *context),
		     void *context, struct lid_store **lids, struct error *error);
void lid_store_destroy(struct lid_store *lids);
struct state_file *lid_store_file(const struct lid_store *lids);

/* 0 if the port is not known. */
uint16_t lid_store_find(const struct lid_store *lids, uint64_t port_guid);

enum lease_kind {
	LEASE_NONE,
	LEASE_PHYSICAL,
	LEASE_VIRTUAL,
	LEASE_INHERITED, /* from guid2lid, which does not say what kind of port a GUID is */
};

enum lease_kind lid_store_kind_at(const struct lid_store *lids, uint16_t lid);
/* Whether a new LID of a physical port is not on disk yet, and no save has failed. */
bool lid_store_is_saving_ports(const struct lid_store *lids);
bool lid_store_is_taken(const struct lid_store *lids, uint16_t lid);

enum lid_recording {
	RECORD_ALL_PORTS, /* whoever had one of their LIDs before loses it */
	RECORD_NEW_PORTS, /* only where neither the port nor its LID is stored yet */
};

void lid_store_record(struct lid_store *lids, const struct topology *topology,
		      enum lid_recording how);
/* Records the LID of a virtual function. Saving can wait: an Active one keeps its LID anyway. */
void lid_store_record_vport(struct lid_store *lids, uint64_t guid, uint16_t lid);
/* Takes the lines of OpenSM's guid2lid that contradict nothing known. */
void lid_store_inherit(struct lid_store *lids, const struct config *config);
void lid_store_forget(struct lid_store *lids);

#endif
