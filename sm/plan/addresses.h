/* Decides who gets which LID. Changing one breaks connections, so ports that carry traffic win. */
#ifndef SM_PLAN_ADDRESSES_H
#define SM_PLAN_ADDRESSES_H

#include "sm/model/subnet.h"
#include "sm/plan/vport_lids.h"
#include "sm/store/lid_store.h"

struct address_claims {
	struct subnet *subnet;
	const struct lid_store *store;
	const struct topology *previous; /* what this master assigned last, or NULL */
	bool disregarded;		 /* number the fabric afresh */
	const struct vport_lids *vports;
};

/* Replaces the LIDs that the ports were found with. A port gets 0 if none is left. */
void addresses_assign(struct topology *topology, const struct options *options,
		      const struct address_claims *claims);

#endif
