#include "mad/vendor.h"

enum {
	CAPABILITY_PRIVATE_LFTS = 1 << 0,
	CAPABILITY_AR = 1 << 1,
	CAPABILITY_AR_REVISION_1 = 1 << 2,
	CAPABILITY_EXTENDED_NODE_INFO = 1 << 13,
	CAPABILITY_VIRTUALIZATION = 1 << 15,

	AR_FLAGS_AT = 3,
	AR_ENABLED = 1 << 0,
	AR_FAST_RECOVERY_ENABLED = 1 << 4,
	AR_FEATURES_AT = 22,
	AR_PFRN_ENABLED = 1 << 4,
	AR_WEIGHTED_HASHING_ENABLED = 1 << 6,
	AR_HASHING_ENABLED = 1 << 7,

	PRIVATE_LFT_ACTIVE_MODE_AT = 3,

	EXTENDED_NODE_TYPE_AT = 15,
	EXTENDED_NODE_TYPE_MULTI_PLANE_ADAPTER = 2,
	EXTENDED_NODE_PLANES_AT = 19,
};

struct vendor_capabilities general_info_decode(const uint8_t *data)
{
	uint32_t first_word = wire_get32(data);

	return (struct vendor_capabilities){
		.ar_info = first_word & (CAPABILITY_AR | CAPABILITY_AR_REVISION_1),
		.private_lft_info = first_word & CAPABILITY_PRIVATE_LFTS,
		.extended_node_info = first_word & CAPABILITY_EXTENDED_NODE_INFO,
		.virtualization = first_word & CAPABILITY_VIRTUALIZATION,
	};
}

bool ar_info_uses_groups(const uint8_t *data)
{
	return data[AR_FLAGS_AT] & (AR_ENABLED | AR_FAST_RECOVERY_ENABLED) ||
	       data[AR_FEATURES_AT] &
		       (AR_PFRN_ENABLED | AR_WEIGHTED_HASHING_ENABLED | AR_HASHING_ENABLED);
}

bool private_lft_info_is_active(const uint8_t *data)
{
	return data[PRIVATE_LFT_ACTIVE_MODE_AT];
}

bool extended_node_info_has_planes(const uint8_t *data)
{
	return data[EXTENDED_NODE_TYPE_AT] == EXTENDED_NODE_TYPE_MULTI_PLANE_ADAPTER ||
	       data[EXTENDED_NODE_PLANES_AT] > 1;
}
