/*
 * Multicast LIDs: which are taken, which ports use each, and a tree for each in the switches.
 *
 * A new master first surveys the switches. Ports that they deliver to count as members for a grace
 * period, in which those MLIDs are not given to new groups, so traffic flows while hosts rejoin.
 */
#ifndef SM_MULTICAST_MLIDS_H
#define SM_MULTICAST_MLIDS_H

#include "sm/multicast/mft.h"

#define MLID_GRACE_US SECONDS(30)
enum { MLID_COUNT = 0xffff - LID_MULTICAST_BASE };

struct mlids;

struct mlids_setup {
	struct loop *loop;
	struct events *events;
	struct subnet *subnet;
	struct sessions *sessions;
	void (*surveyed)(void *context);
	/* mlids_top() or mlids_are_safe() has changed. */
	void (*wants_round)(void *context);
	void *context;
};

struct mlids *mlids_create(const struct mlids_setup *setup);
void mlids_destroy(struct mlids *mlids);

/* NULL stops all writing; the next view starts a survey. */
void mlids_publish(struct mlids *mlids, const struct view *view);
/* Writes nothing until the next view. */
void mlids_pause(struct mlids *mlids);
bool mlids_is_surveying(const struct mlids *mlids);

/* How many MLIDs every switch of the view has room for. */
unsigned int mlids_capacity(const struct mlids *mlids);
/*
 * The lowest MLID that no group has, or 0. One that the last master used is the last resort, except
 * for a group that is created_at_start: that master most likely gave it the same MLID.
 */
uint16_t mlids_find_free(const struct mlids *mlids, bool created_at_start);

/*
 * Half of the MLIDs are divided equally among the partitions, and the rest go to whoever asks
 * first. False if one more for this partition would have to come from another's share.
 */
bool mlids_partition_has_room(const struct mlids *mlids, uint16_t pkey);

/* Groups may share an MLID, if they are of one partition and SL. */
void mlids_take(struct mlids *mlids, uint16_t mlid, uint16_t pkey, uint8_t sl);
void mlids_release(struct mlids *mlids, uint16_t mlid);

enum mlid_role { ROLE_NONE, ROLE_SENDER, ROLE_RECEIVER, ROLE_COUNT };

/* One membership of a port has changed. The switches follow within milliseconds. */
void mlids_change_role(struct mlids *mlids, uint16_t mlid, uint64_t port_guid, enum mlid_role from,
		       enum mlid_role to);

/*
 * Ends the grace period of a port that leaves without having joined here. mlid may be any number.
 */
void mlids_note_leave(struct mlids *mlids, uint16_t mlid, uint64_t port_guid);

/* mft_is_port_unused(), once the last view has been taken up. */
bool mlids_may_activate(const struct mlids *mlids, uint64_t node_guid, unsigned int port);

uint16_t mlids_top(const struct mlids *mlids);
size_t mlids_taken_count(const struct mlids *mlids);
/* Those that the survey found in use, until the grace period ends. */
size_t mlids_inherited_count(const struct mlids *mlids);
bool mlids_are_safe(const struct mlids *mlids);
/* Whether trees are being computed for the last view, or written to switches that are prompt. */
bool mlids_follow_view(const struct mlids *mlids);
bool mlids_is_pending(const struct mlids *mlids);
struct mft *mlids_tables(const struct mlids *mlids);

#endif
