/* The plain values that describe the lab's virtual ports. docs/virtual-ports.md has the model. */
#ifndef SIM_CORE_VPORT_TYPES_H
#define SIM_CORE_VPORT_TYPES_H

/* The adapter's VPortCap. Index 0 is the host's own function. */
enum { LAB_VPORT_CAPACITY = 256 };

/*
 * Much of what a manager assumes about virtual ports is inferred, not documented. Each quirk makes
 * an adapter contradict one such assumption.
 */
enum vport_quirk {
	VPORT_QUIRK_INDEX_LOW = 1 << 0,	       /* a modifier has the index in its lower half */
	VPORT_QUIRK_PKEY_INDEX_LOW = 1 << 1,   /* only the P_Key table's modifier has that */
	VPORT_QUIRK_INDEX_IGNORED = 1 << 2,    /* every modifier selects the host's function */
	VPORT_QUIRK_ONE_PKEY_TABLE = 1 << 3,   /* every index leads to the host's P_Key table */
	VPORT_QUIRK_SHORT_PKEY_TABLE = 1 << 4, /* it has one block, whatever PartitionCap says */
	VPORT_QUIRK_OWN_HOST_PKEYS = 1 << 5,   /* the host does not use the physical port's table */
	VPORT_QUIRK_PORT_FILTERS = 1 << 6,     /* the physical port's table filters for everyone */
	VPORT_QUIRK_NEEDS_ARMING = 1 << 7,
	VPORT_QUIRK_STUCK_HOST = 1 << 8,       /* the host's function refuses every state */
	VPORT_QUIRK_FIXED_LID = 1 << 9,	       /* a Set may not change VPortLID */
	VPORT_QUIRK_CLEARED_BY_ZERO = 1 << 10, /* VPortStateChange is an ordinary bit */
	VPORT_QUIRK_NEVER_CLEARED = 1 << 11,
	VPORT_QUIRK_SILENT_CHANGES = 1 << 12, /* no trap, and VPortStateChange stays clear */
	VPORT_QUIRK_GENERIC_TRAPS = 1 << 13,
	VPORT_QUIRK_FORGETS_ENABLE = 1 << 14, /* when the link goes down */
	VPORT_QUIRK_HIGH_INDICES = 1 << 15, /* functions are numbered from the second state block */
	VPORT_QUIRK_ALL_NEED_GRH = 1 << 16, /* also the functions that have a LID of their own */
	VPORT_QUIRKS = 17,
};

#endif
