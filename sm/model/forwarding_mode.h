/*
 * Whether a switch forwards by its LinearForwardingTable. NVIDIA's manager turns adaptive routing
 * on by default, and then the table that can be read is not the one in use. Writing the table is
 * believed to end that, so all of it is written, and the switch is asked again.
 */
#ifndef SM_MODEL_FORWARDING_MODE_H
#define SM_MODEL_FORWARDING_MODE_H

#include "mad/vendor.h"

enum adaptive_routing {
	ADAPTIVE_OFF,
	ADAPTIVE_REWRITING, /* the table has to be written, whatever it seems to hold */
	ADAPTIVE_CHECKING,  /* it has been, and ARInfo is being read again */
	ADAPTIVE_LASTING,   /* that did not end it */
};

enum adaptive_event { ADAPTIVE_SEEN_ON, ADAPTIVE_SEEN_OFF, ADAPTIVE_TABLE_WRITTEN };

struct forwarding_mode {
	struct vendor_capabilities offers;
	bool has_private_lfts, has_planes;

	enum adaptive_routing adaptive;
	/* While it is rewriting: */
	uint16_t blocks_written;
	bool top_written;
};

/* Pure, like the machines of machines.h. */
enum adaptive_routing adaptive_routing_next(enum adaptive_routing state, enum adaptive_event event);

/* Private LFTs and planes are not documented well enough to change such a switch safely. */
static inline bool forwarding_forbids_writes(const struct forwarding_mode *mode)
{
	return mode->has_private_lfts || mode->has_planes;
}

static inline bool forwarding_is_plain(const struct forwarding_mode *mode)
{
	return mode->adaptive == ADAPTIVE_OFF && !forwarding_forbids_writes(mode);
}

#endif
