/*
 * NVIDIA's attributes that tell whether a switch forwards by something other than its
 * LinearForwardingTable. They are only ever read. No specification is public: the layouts are
 * those of the headers that NVIDIA publishes with its subnet manager.
 */
#ifndef MAD_VENDOR_H
#define MAD_VENDOR_H

#include "mad/smp.h"

enum {
	VENDOR_NVIDIA = 0x0002c9,

	VENDOR_ATTR_PRIVATE_LFT_INFO = 0xff10,
	VENDOR_ATTR_GENERAL_INFO = 0xff17,
	VENDOR_ATTR_AR_INFO = 0xff20,
	VENDOR_ATTR_EXTENDED_NODE_INFO = 0xff91,
	/* The modifier of GeneralInfo that asks for capabilities. The others take modifier 0. */
	GENERAL_INFO_CAPABILITIES = 4,
};

/* Which of the other attributes a device has. One that lacks an attribute may not answer at all. */
struct vendor_capabilities {
	bool ar_info, private_lft_info, extended_node_info, virtualization;
};

struct vendor_capabilities general_info_decode(const uint8_t *data);
/* Adaptive routing, fast recovery or hashing: each of them picks a port from a group. */
bool ar_info_uses_groups(const uint8_t *data);
bool private_lft_info_is_active(const uint8_t *data);
bool extended_node_info_has_planes(const uint8_t *data);

#endif
