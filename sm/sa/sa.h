/* Subnet administration and multicast, as the manager drives them. */
#ifndef SM_SA_SA_H
#define SM_SA_SA_H

#include "base/store.h"
#include "mad/notice.h"
#include "sm/model/events.h"
#include "sm/model/view.h"
#include "sm/store/keyring.h"

struct mft;
struct sa;
struct sa_vport;
struct sessions;
struct subnet;

struct sa_setup {
	struct loop *loop;
	struct store *store;
	struct events *events;
	/* These hold and write the multicast tables and alias GUIDs. */
	struct subnet *subnet;
	struct sessions *sessions;
	struct transactions *gmps; /* for responses and Reports */
	/* Optional: sa_multicast_top() has grown, or sa_multicast_is_safe() has changed. */
	void (*wants_round)(void *context);
	void *context;
	const struct fabric_keys *keys; /* borrowed; they may change */
};

/* Loads the stored registrations. */
int sa_create(const struct sa_setup *setup, struct sa **sa, struct error *error);
void sa_destroy(struct sa *sa);

enum { SA_STATE_FILES = 4 };

struct state_file *sa_state_file(const struct sa *sa, size_t index);

/*
 * The view to answer from, after each round of a master. NULL when mastership ends: from then on
 * the SA answers and writes nothing, but keeps what is registered.
 */
void sa_publish(struct sa *sa, const struct view *view);
/*
 * The configuration that the ports are about to get. Linux joins as soon as a new P_Key arrives, so
 * a join that only this configuration allows waits for the view that shows the key.
 */
void sa_expect_config(struct sa *sa, const struct config *config);
/* Another manager is master. Hosts register there, and what they registered here goes stale. */
void sa_forget(struct sa *sa);

/* A request of the SA's class, with a whole MAD header but otherwise unchecked. */
void sa_receive(struct sa *sa, const uint8_t *mad, size_t length, const struct mad_address *from);

/*
 * A virtual function is Active, or something about it has changed. It counts at once, without a
 * view.
 */
void sa_serve_vport(struct sa *sa, const struct sa_vport *vport);
/* Also ends what it has registered. */
void sa_drop_vport(struct sa *sa, uint64_t guid);
void sa_prune_vports(struct sa *sa, bool (*stays)(void *context, uint64_t guid), void *context);
const struct vport_table *sa_vports(const struct sa *sa);
bool sa_has_alias(const struct sa *sa, uint64_t guid);

/* A trap from an end port, for those who subscribed to it. */
void sa_forward_trap(struct sa *sa, const struct notice *notice, uint64_t port_guid);

/* Writes no multicast table until the next view: another master may be writing too. */
void sa_pause_multicast(struct sa *sa);
/* Whether an idle link between switches is in no multicast table, so that it may be activated. */
bool sa_may_activate(const struct sa *sa, uint64_t node_guid, unsigned int port);

/* Whether the multicast trees are proven to be free of deadlock beside the unicast routes. */
bool sa_multicast_is_safe(const struct sa *sa);
struct mft *sa_multicast_tables(const struct sa *sa);

/* One more than the highest block of a port's GUIDInfo that has had an alias. */
uint32_t sa_alias_block_count(const struct sa *sa, uint64_t port_guid, unsigned int guid_cap);
/* Fills in what a block is to hold. False if it is to be left alone. */
bool sa_alias_block(const struct sa *sa, uint64_t port_guid, uint32_t number, uint8_t *data);

/*
 * The least MulticastFDBTop that lets every group through. It doubles as groups appear and never
 * falls. A switch that has a higher one, or 0 for no limit, is to keep it: a predecessor's groups
 * may be up there.
 */
uint16_t sa_multicast_top(const struct sa *sa);

#endif
