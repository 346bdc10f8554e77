/*
 * The virtual ports of an adapter's port, as replies have shown them. Index 0 is the host's own,
 * and the others are SR-IOV functions. They are in no topology and in no view: the service in
 * sm/plan/vport_service.h looks after them between rounds.
 */
#ifndef SM_MODEL_VPORTS_H
#define SM_MODEL_VPORTS_H

#include "mad/virtualization.h"
#include "sm/model/subnet.h"

enum {
	/* Adapters have up to 127 functions on a port. Higher indices than this are left alone. */
	VPORT_MAX_INDEX = 1023,
	/* A virtual port is given up after it has refused this many Sets. */
	VPORT_MAX_REFUSALS = 4,
	VPORT_INFO_BYTES = 28,
};

/* Whether a function may have the GUID that it shows. */
enum vport_verdict {
	VPORT_UNJUDGED,
	VPORT_ACCEPTED,
	VPORT_NO_GUID,
	VPORT_GUID_IN_USE,
	VPORT_GUID_NOT_BOUND,
};

struct vport {
	struct vports *all;
	uint16_t index;
	uint8_t listed_state;	/* in VPortState */
	struct vport_info info; /* its state is 0 until it has been read */
	uint8_t info_bytes[VPORT_INFO_BYTES];
	struct vnode_info node;
	char description[NODE_DESCRIPTION_BYTES + 1]; /* printable */
	uint16_t *pkeys;			      /* as many as its physical port has */
	bool pkeys_in_place;
	/* Each bit stands for an attribute whose replies do not fit the assumed modifiers. */
	unsigned int failed_checks;
	uint8_t refusals;
	uint8_t rereadings; /* after failed checks */
	bool is_forgotten;  /* it is being freed with all of its port's, and may still be running */

	/* What the service has decided. */
	enum vport_verdict verdict;
	uint16_t lid;		  /* its own, or 0 */
	bool has_new_lid;	  /* no port is known to have had it before */
	bool lacks_lid;		  /* none was left */
	bool may_activate;	  /* its routes, and its keys at the switch, are in place */
	bool is_served;		  /* by the SA */
	bool was_found_active;	  /* so no vport_up event is due */
	uint64_t withdrawn_at_us; /* when the former routes to its LID began to be removed, or 0 */
	UT_hash_handle hh;	  /* among the subnet's accepted functions */
};

/* The test that a Set of a function's P_Key table leaves the host's table alone. */
enum table_trial { TRIAL_NOT_MADE, TRIAL_UNDER_WAY, TRIAL_PASSED, TRIAL_FAILED };

/* How VPortStateChange is cleared, which is found by trying. */
enum change_clearing { CLEARED_BY_ONE, CLEARED_BY_ZERO, NEVER_CLEARED };

struct vports {
	struct device_port *port;
	struct virtualization_info info;
	struct vport **by_index; /* NULL for those that are Down */
	uint32_t index_count;

	enum change_clearing clearing;
	enum table_trial trial;
	uint16_t trial_index, trial_slot;
	bool checks_indices; /* it has refused the P_Key table of an index that cannot exist */
	uint8_t refusals;    /* of Sets of VirtualizationInfo */
	uint8_t host_pkey_refusals;
	bool endangers_host; /* virtual port 0 did not become Active, so all is to be disabled */
	bool needs_rejoin;   /* VClientReregister has to be sent */

	/* These belong to vport_service.c. */
	TAILQ_ENTRY(vports) queueing, trouble_listing;
	struct vports_queue *queue; /* NULL unless it waits for the service */
	uint64_t trouble_digest;    /* 0 unless it is in the list of those with trouble */
	uint16_t followed_lid;	    /* the port's, when its functions were last routed */
	bool keeps_unknown_routes;
	struct vport_news {
		unsigned int count;
		uint64_t guid; /* of the last */
	} arrived, left;
};

TAILQ_HEAD(vports_queue, vports);

static inline struct vport *vports_at(const struct vports *vports, uint32_t index)
{
	return vports && index < vports->index_count ? vports->by_index[index] : NULL;
}

/* The first at or after an index, or NULL. vports may be NULL. */
struct vport *vports_next(const struct vports *vports, uint32_t index);

#define FOR_EACH_FUNCTION(name, vports)                              \
	for (struct vport * (name) = vports_next(vports, 1); (name); \
	     (name) = vports_next(vports, (name)->index + 1U))

static inline bool vports_are_enabled(const struct vports *vports)
{
	return vports && vports->info.is_enabled;
}

static inline uint32_t vports_top_index(const struct vports *vports)
{
	return vports->info.top_index < VPORT_MAX_INDEX ? vports->info.top_index : VPORT_MAX_INDEX;
}

/* How many blocks of VPortState are of interest. NULL is allowed. */
uint32_t vports_state_blocks(const struct vports *vports);

void vports_create(struct device_port *port);
void vports_destroy(struct device_port *port);
/* The link has gone down or trained anew, which ends every virtual port. NULL is allowed. */
void vports_forget(struct vports *vports);
/* Has the service look at them. NULL is allowed. */
void vports_note_change(struct vports *vports);
/* Has VPortState read again and, with_details, each function's VPortInfo and description too. */
void vports_read_again(struct vports *vports, bool with_details);

/* All of its blocks are unknown at first. */
struct vport *vport_create(struct vports *vports, uint16_t index, uint8_t state);
void vport_destroy(struct vport *vport);
/* The accepted function that has a GUID, or NULL. */
struct vport *subnet_find_vport(const struct subnet *subnet, uint64_t guid);

/*
 * Each virtual port has this many blocks of ATTRIBUTE_VPORT_PKEYS. The last is not part of its
 * table: it is a Get that the adapter has to refuse.
 */
uint32_t vports_pkey_stride(const struct vports *vports);
/* The slots of its P_Key table. */
unsigned int vport_pkey_capacity(const struct vport *vport);
void vport_read_pkeys_again(struct vport *vport);
/*
 * Has a function read again before its activation. Unnoticed, the host may have re-created it with
 * the default key or another GUID, or another master may have activated it.
 */
void vport_confirm(struct vport *vport);
bool vport_first_pkeys_are_empty(const struct vport *vport);
bool vport_pkeys_are_known(const struct vport *vport);
/* Whether the tables of all functions that are served are as wanted. NULL is allowed. */
bool vports_keys_are_in_place(const struct vports *vports);
bool vports_are_read(const struct vports *vports);

/* Whether the Gets have confirmed how modifiers select a function. No Set is sent to it before. */
bool vport_is_proven(const struct vport *vport);
/*
 * Whether a function is Active, and has not been stripped of its LID and keys like one whose GUID
 * was refused.
 */
bool vport_is_running(const struct vport *vport);
/* Whether functions are Active whose GUIDs, LIDs or keys cannot be read. NULL is allowed. */
bool vports_have_unknown_functions(const struct vports *vports);
/* The LID at which it is reached: its own, another function's, or its physical port's. */
uint16_t vport_lid(const struct vport *vport);

#endif
