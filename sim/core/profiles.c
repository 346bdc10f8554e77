#include "sim/core/profiles.h"

#include <errno.h>
#include <strings.h>

#include "base/alloc.h"
#include "mad/attributes.h"
#include "sim/core/congestion.h"

enum { MTU_1024 = 3, MTU_2048, MTU_4096 };
enum { VLS_1 = 1, VLS_2, VLS_4, VLS_8 };

#define MODERN_DEVICE                                                                              \
	.top_speed = SPEED_XDR, .adapter_mtu = MTU_4096, .switch_mtu = MTU_4096,                   \
	.adapter_vls = VLS_8, .switch_vls = VLS_8, .adapter_guids = 32, .vlarb_entries = 8,        \
	.adapter_pkeys = 128, .switch_pkeys = 8, .enforcement_pkeys = 32, .lft_entries = 49152,    \
	.mft_entries = 16383,                                                                      \
	.capabilities = PORT_CAP_TRAPS | PORT_CAP_SL_MAPPING | PORT_CAP_EXTENDED_SPEEDS |          \
			PORT_CAP_MASK2 | PORT_CAP_CAPABILITY_NOTICE | PORT_CAP_CLIENT_REREGISTER | \
			PORT_CAP_OTHER_CHANGE_NOTICE | PORT_CAP_MFT_TOP,                           \
	.optimized_sl2vl = true, .extended_counters = true, .service_us = 20, .vl15_buffers = 8,   \
	.congestion_blocks = LAB_CCT_MAX_BLOCKS, .has_vendor_attributes = true,                    \
	.repeats_traps = true

#define NDR_ODDITIES                                                   \
	.hides_extended_speeds = true, .starts_with_closed_mft = true, \
	.keeps_sm_until_reregistered = true

static const struct device_profile current = { MODERN_DEVICE };
static const struct device_profile ndr = { MODERN_DEVICE, NDR_ODDITIES };
static const struct device_profile xdr = { MODERN_DEVICE, NDR_ODDITIES, .splits_devices = true };

static const struct device_profile legacy = {
	.top_speed = SPEED_QDR,
	.adapter_mtu = MTU_2048,
	.switch_mtu = MTU_4096,
	.adapter_vls = VLS_4,
	.switch_vls = VLS_8,
	.adapter_guids = 5,
	.vlarb_entries = 16,
	.congestion_blocks = 2,
	.adapter_pkeys = 8,
	.switch_pkeys = 8,
	.enforcement_pkeys = 8,
	.lft_entries = 30720,
	.mft_entries = 512,
	.capabilities = PORT_CAP_TRAPS | PORT_CAP_SL_MAPPING | PORT_CAP_CLIENT_REREGISTER |
			PORT_CAP_MFT_TOP,
	.service_us = 100,
	.forwarding_us = 4,
	.vl15_buffers = 4,
	.applies_part_of_bad_set = true,
	.ignores_sibling_sets = true,
	.blanks_doubled_pkeys = true,
	.may_lose_reply_to_down = true,
	.refuses_mft_top = true,
	.starts_with_zeroed_lft = true,
};

static const struct device_profile minimal = {
	.top_speed = SPEED_SDR,
	.adapter_mtu = MTU_1024,
	.switch_mtu = MTU_2048,
	.adapter_vls = VLS_1,
	.switch_vls = VLS_1,
	.adapter_guids = 1,
	.adapter_pkeys = 2,
	.switch_pkeys = 1,
	.lft_entries = 8192,
	.service_us = 50,
	.vl15_buffers = 4,
	.base_port0_reads_down = true,
};

static const struct {
	const char *name;
	const struct device_profile *devices;
	unsigned int quirks;
} profiles[LAB_PROFILES] = {
	[LAB_PROFILE_CURRENT] = { "current", &current, 0 },
	[LAB_PROFILE_LEGACY] = { "legacy", &legacy, 0 },
	[LAB_PROFILE_MINIMAL] = { "minimal", &minimal, 0 },
	[LAB_PROFILE_NDR] = { "ndr", &ndr, 0 },
	[LAB_PROFILE_XDR] = { "xdr", &xdr, 0 },
	[LAB_PROFILE_MIXED] = { "mixed", NULL, 0 },
	[LAB_PROFILE_ADAPTIVE_ROUTING] = { "adaptive-routing", &ndr, QUIRK_ADAPTIVE_ROUTING },
	[LAB_PROFILE_PRIVATE_LFTS] = { "private-lfts", &ndr, QUIRK_PRIVATE_LFTS },
	[LAB_PROFILE_PLANES] = { "planes", &xdr, QUIRK_PLANES | QUIRK_NO_SMI_DEVICE },
};

const char *lab_profile_name(enum lab_profile profile)
{
	return profiles[profile].name;
}

int lab_profile_find(const char *name)
{
	for (int profile = 0; profile < LAB_PROFILES; profile++)
		if (!strcasecmp(name, lab_profile_name((enum lab_profile)profile)))
			return profile;
	return -ENOENT;
}

const struct device_profile *device_profile_pick(enum lab_profile profile, struct rng *rng)
{
	static const struct device_profile *const mixture[] = { &current, &legacy, &ndr };

	if (profile == LAB_PROFILE_MIXED)
		return mixture[rng_below(rng, ARRAY_SIZE(mixture))];
	return profiles[profile].devices;
}

unsigned int device_profile_quirks(enum lab_profile profile)
{
	return profiles[profile].quirks;
}
