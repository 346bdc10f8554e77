/*
 * Attribute classes. A class says which blocks of an attribute a port has, what they should hold,
 * and what makes the cached copies unknown. The sessions in sm/access/ do the rest in the same way
 * for all: read what is unknown, compare it with what is wanted, and write the difference.
 */
#ifndef SM_MODEL_ATTRIBUTE_H
#define SM_MODEL_ATTRIBUTE_H

#include "mad/smp.h"
#include "mad/transactions.h"

struct device_port;
struct intent;

/* Within a stage, a device's attributes are served in this order. */
enum attribute {
	ATTRIBUTE_SWITCH_INFO,
	ATTRIBUTE_PORT_INFO,
	ATTRIBUTE_DESCRIPTION,
	ATTRIBUTE_FDR10,
	ATTRIBUTE_GENERAL_INFO,
	ATTRIBUTE_AR_INFO,
	ATTRIBUTE_PRIVATE_LFT_INFO,
	ATTRIBUTE_EXTENDED_NODE_INFO,
	ATTRIBUTE_PKEYS,
	ATTRIBUTE_LFT,
	ATTRIBUTE_MFT,
	ATTRIBUTE_SL_TO_VL,
	ATTRIBUTE_VL_ARBITRATION,
	ATTRIBUTE_GUID_INFO,
	ATTRIBUTE_VPORT_SUPPORT, /* an adapter's GeneralInfo */
	ATTRIBUTE_VIRTUALIZATION,
	ATTRIBUTE_VPORT_STATES,
	ATTRIBUTE_VPORT_INFO,
	ATTRIBUTE_VNODE_INFO,
	ATTRIBUTE_VNODE_DESCRIPTION,
	ATTRIBUTE_VPORT_PKEYS,
	ATTRIBUTE_NEIGHBOUR, /* the NodeInfo of whatever is behind a port */
	ATTRIBUTE_COUNT,
};

extern const struct attribute_class switch_info_class, port_info_class, description_class,
	fdr10_class, general_info_class, ar_info_class, private_lft_info_class,
	extended_node_info_class, pkeys_class, lft_class, mft_class, sl_to_vl_class,
	vl_arbitration_class, guid_info_class, vport_support_class, virtualization_class,
	vport_states_class, vport_info_class, vnode_info_class, vnode_description_class,
	vport_pkeys_class, neighbour_class;

#define ATTRIBUTE_BIT(attribute) (1U << (attribute))
#define FORWARDING_MODE_ATTRIBUTES                                                      \
	(ATTRIBUTE_BIT(ATTRIBUTE_AR_INFO) | ATTRIBUTE_BIT(ATTRIBUTE_PRIVATE_LFT_INFO) | \
	 ATTRIBUTE_BIT(ATTRIBUTE_EXTENDED_NODE_INFO))
#define VPORT_ATTRIBUTES \
	(ATTRIBUTE_BIT(ATTRIBUTE_VPORT_PKEYS + 1) - ATTRIBUTE_BIT(ATTRIBUTE_VIRTUALIZATION))
#define ALL_ATTRIBUTES (ATTRIBUTE_BIT(ATTRIBUTE_COUNT) - 1)

/* The kinds of work on a device, the most pressing first. */
enum stage {
	STAGE_OBSERVE,	 /* read what a plan has to know */
	STAGE_ROUTES,	 /* write the forwarding table */
	STAGE_MULTICAST, /* read and write the multicast table */
	STAGE_SETTINGS,	 /* write addresses, keys and VL tables */
	STAGE_ARMING,
	STAGE_ACTIVATION,
	STAGE_AUDIT, /* read again what is known, to find changes that nothing reported */
	/* These two run beside the others, since their requests are for the neighbours. */
	STAGE_PROBE,   /* ask who is behind the ports */
	STAGE_REPROBE, /* ask again, after silence or for an audit */
	STAGE_COUNT,
};

#define STAGE_BIT(stage) (1U << (stage))
#define READING_STAGES (STAGE_BIT(STAGE_OBSERVE) | STAGE_BIT(STAGE_PROBE))
#define PORT_STAGES \
	(STAGE_BIT(STAGE_SETTINGS) | STAGE_BIT(STAGE_ARMING) | STAGE_BIT(STAGE_ACTIVATION))
/* The work that a round has a device do. */
#define ROUND_STAGES (READING_STAGES | STAGE_BIT(STAGE_ROUTES) | PORT_STAGES)

/* What can make cached blocks unknown. */
enum cause {
	CAUSE_RESTART = 1 << 0, /* of a switch or of a host's port, or another master's writes */
	CAUSE_POSSIBLE_RESTART = 1 << 1, /* of a switch; reading its tables will tell */
	CAUSE_LINK_TRAINED = 1 << 2,
	CAUSE_NODE_CHANGED = 1 << 3, /* an end port reports new capabilities or a new description */
};

struct block_ref {
	struct device_port *port;
	uint32_t number;
};

enum want {
	WANT_NOTHING,
	WANT_READ,     /* there is no telling before the block is known */
	WANT_CONTENTS, /* the request holds them; it is sent unless the block is known to match */
	WANT_SET,      /* the request is to be sent: the class has compared for itself */
};

/* How a request ended. The cache has been updated. */
struct block_reply {
	struct block_ref block;
	const struct mad_request *request;
	bool is_set;
	bool was_audit;	     /* a Get of a block that was known */
	int result;	     /* as in mad/transactions.h */
	uint16_t status;     /* of the reply, if there is one */
	const uint8_t *data; /* NULL unless result is 0 */
	bool differs;	     /* data is unlike what the cache held */
};

struct attribute_class {
	uint16_t id;
	uint8_t cached_bytes; /* of each block; 0 if observe() keeps what is needed */
	uint8_t empty_byte;   /* fills the cache of a block that was not read since a restart */
	bool is_per_switch;   /* only port 0 of a switch has blocks, so no other is asked */
	unsigned int invalidated_by; /* enum cause */
	/* If not 0: a Set is sent only if its directed route was verified at most this long ago. */
	uint32_t route_proof_us;

	/* How many blocks of the port are of interest now. */
	uint32_t (*blocks)(const struct intent *intent, const struct device_port *port);
	uint32_t (*modifier)(struct block_ref block);
	/* Optional: whether an unknown block is read unasked, in STAGE_OBSERVE or by a probe. */
	bool (*is_observed)(const struct intent *intent, struct block_ref block);
	/* Optional: whether a Get is sent without retries, since silence is the likely answer. */
	bool (*is_read_once)(struct block_ref block);
	/*
	 * For each stage in which the class writes. held is NULL while the block is unknown. set is
	 * a zeroed request, whose data, modifier and options this fills in; the session addresses
	 * it.
	 */
	enum want (*want[STAGE_COUNT])(const struct intent *intent, struct block_ref block,
				       const uint8_t *held, struct mad_request *set);
	/*
	 * Optional, for a large table: the first block, from this one on, that want() has to be
	 * asked about. Any number past the last block means none.
	 */
	uint32_t (*next_to_write)(const struct intent *intent, struct block_ref block);
	/* Optional: whether a Set had its effect. By default, the reply must echo the contents. */
	bool (*took_effect)(const struct block_reply *reply);
	/* Optional: a Set has been handed to the wire. */
	void (*note_set)(struct block_ref block, const uint8_t *data);
	/* Optional: draws the conclusions from a reply, or from the lack of one. */
	void (*observe)(const struct intent *intent, const struct block_reply *reply);
	/* Optional: some blocks of the port have become unknown. */
	void (*note_invalid)(struct device_port *port);
};

static inline uint8_t *request_data(struct mad_request *request)
{
	return request->mad + SMP_DATA_AT;
}

#endif
