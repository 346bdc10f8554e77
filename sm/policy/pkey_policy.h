/*
 * Which P_Keys each port is to hold, and in which slots.
 *
 * A standby's partition file may be out of date. If taking over would give any port access that
 * the last master denied it, the policy is held: it may narrow what each port had, and gives a port
 * that was not there only the limited default key, until the operator confirms it by command.
 */
#ifndef SM_POLICY_PKEY_POLICY_H
#define SM_POLICY_PKEY_POLICY_H

#include "conf/config.h"
#include "sm/model/subnet.h"

struct pkey_policy;

/* How the policy compares with the tables of the Active end ports. */
struct pkey_difference {
	uint32_t widened, narrowed; /* ports */
	/*
	 * The ports that would gain keys are open to all, as a manager without partitions leaves
	 * them.
	 */
	bool was_opened;
	struct event_place place; /* an example, a widened one if there is any */
	uint16_t key;
};

struct pkey_policy *pkey_policy_create(const struct subnet *subnet);
void pkey_policy_destroy(struct pkey_policy *policy);
/* Takes a new configuration, which does not end a hold. config must outlive its use. */
void pkey_policy_use(struct pkey_policy *policy, const struct config *config);

struct pkey_difference pkey_policy_compare(struct pkey_policy *policy);
void pkey_policy_hold(struct pkey_policy *policy);
void pkey_policy_release(struct pkey_policy *policy);
bool pkey_policy_is_held(const struct pkey_policy *policy);

/*
 * The table for an end port, or for the switch port that faces one, whose present table has been
 * read. It lasts until the next call. Keys keep their slots, since queue pairs hold indices.
 * Only an end port's slot 0 is fixed: it has the key of an indx0 partition, or else the default
 * key.
 */
const uint16_t *pkey_policy_table(struct pkey_policy *policy, const struct device_port *port);
/* Whether the table that was made last, for that port, has all of its keys. */
bool pkey_policy_table_fits(const struct pkey_policy *policy, const struct device_port *port);
bool pkey_policy_can_enforce(struct pkey_policy *policy, const struct device_port *port);

/*
 * The same table for a virtual function. One that is not accepted gets only the limited default
 * key.
 */
const uint16_t *pkey_policy_vport_table(struct pkey_policy *policy, const struct vport *vport);
/*
 * The keys that the policy grants a virtual function and its table holds. They last until the next
 * call.
 */
const uint16_t *pkey_policy_vport_keys_held(struct pkey_policy *policy, const struct vport *vport,
					    size_t *count);
/* Whether its own table and that of its switch port have room for all of its keys. */
bool pkey_policy_vport_fits(struct pkey_policy *policy, const struct vport *vport);

/* Why a port that carries traffic is not known to hold what is configured. */
enum pkey_lag {
	PKEYS_APPLIED,
	PKEYS_PENDING,
	PKEYS_NOT_ANSWERING,
	PKEYS_TABLE_FULL,
	PKEYS_HELD,
	PKEYS_OUT_OF_SIGHT, /* it leads to unknown ports, which may have missed a change */
};

/* How far a change of live partitions has got. */
enum key_outcome {
	KEYS_PENDING,
	KEYS_APPLIED,  /* its ports hold it, and the SA knows */
	KEYS_IN_DOUBT, /* only a round, and a look at every port, can tell */
};

/* With a pkey other than 0, only that partition counts. */
enum pkey_lag pkey_policy_lag(struct pkey_policy *policy, const struct device_port *port,
			      uint16_t pkey);
/* A round has ended, and the devices that are not as wanted are still listed. */
void pkey_policy_note_round(struct pkey_policy *policy);
/* False if it is held, or a listed device lacks its keys or leads to nodes that do not answer. */
bool pkey_policy_reaches_all(const struct pkey_policy *policy);

#endif
