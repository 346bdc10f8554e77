/*
 * Multicast groups and their members. A group's parameters are kept as an MCMemberRecord without a
 * member. Who may join is for the SA to judge.
 */
#ifndef SM_MULTICAST_GROUPS_H
#define SM_MULTICAST_GROUPS_H

#include <infiniband/umad_sa_mcm.h>

#include "base/hash.h"
#include "base/state_file.h"
#include "mad/sa_records.h"
#include "sm/multicast/mlids.h"
#include "sm/policy/quota.h"

enum {
	/* The join states that keep a group alive, and may create one. */
	JOIN_FULL =
		UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER,
	JOIN_RECEIVES = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_NON_MEMBER,
};

struct member {
	uint64_t guid;	    /* of its GID: the port's own, or an alias */
	uint64_t port_guid; /* of the physical port */
	uint64_t asked_by;  /* the port that sent the join; another, for a proxy */
	uint8_t join_state;
	uint64_t joined_tid, joined_us; /* of its newest join; not stored */
	UT_hash_handle hh;
};

struct group {
	struct sa_record record; /* starts with the MGID, its key */
	uint16_t mlid, pkey;
	uint64_t created_by; /* the port that is charged for it; 0 for none */
	bool permanent;
	struct member *members;
	size_t full_members;
	UT_hash_handle hh;
};

struct groups_setup {
	struct loop *loop;
	struct store *store;
	struct events *events;
	struct mlids *mlids;
	struct quotas *quotas;
	/* A group was created, or is about to be deleted. */
	void (*changed)(void *context, const struct group *group, bool created);
	void *context;
};

struct groups {
	struct groups_setup setup;
	struct group *by_mgid;
	size_t member_count;
	struct state_file *file;
};

void groups_init(struct groups *groups, const struct groups_setup *setup);
/* Leaves what is stored as it is. */
void groups_release(struct groups *groups);
void groups_forget_all(struct groups *groups);

struct group *groups_find(const struct groups *groups, const uint8_t *mgid);
struct member *group_find_member(const struct group *group, uint64_t guid);

/* Gives record an MLID, unless it has one. NULL if there is none left, or none for created_by. */
struct group *groups_add(struct groups *groups, const struct sa_record *record, uint64_t created_by,
			 const struct options *options);
/* Deletes a group that is not permanent and has no full member. */
void groups_delete_if_unused(struct groups *groups, struct group *group);

/* Gives a member that state; with 0, it leaves. The group stays, even if it is unused now. */
void groups_set_member(struct groups *groups, struct group *group, const struct member *wanted);

/* Ends the memberships that may_stay turns down, and the groups that this leaves unused. */
void groups_prune(struct groups *groups,
		  bool (*may_stay)(void *context, const struct group *group,
				   const struct member *member),
		  void *context);

/* Makes the groups of the partition policy, with its parameters, the permanent ones. */
void groups_apply_policy(struct groups *groups, const struct view *view);

/* The P_Key in the MGID of an IPoIB group, membership bit included; 0 for any other MGID. */
uint16_t mgid_ipoib_pkey(const uint8_t *mgid);

extern const struct state_format groups_format;

#endif
