/* The Notice attribute: what a trap carries, and what the SA reports to subscribers. */
#ifndef MAD_NOTICE_H
#define MAD_NOTICE_H

#include "mad/mad.h"

enum { NOTICE_DETAILS_BYTES = 54 };

struct notice {
	bool generic;
	uint8_t type;
	uint32_t producer; /* a vendor ID, unless generic */
	uint16_t trap;	   /* a device ID, unless generic */
	uint16_t issuer_lid, toggle_and_count;
	uint8_t details[NOTICE_DETAILS_BYTES];
};

/* data is the 64 bytes of an SMP's attribute. In the SA's form, the issuer's GID follows them. */
void notice_decode(struct notice *notice, const uint8_t *data);
void notice_encode(const struct notice *notice, uint8_t *data);

/* The port that traps 129 to 131 are about. */
static inline uint8_t notice_port(const struct notice *notice)
{
	return notice->details[4];
}

/* The method of the SMP that trap 256 is about. */
static inline uint8_t notice_refused_method(const struct notice *notice)
{
	return notice->details[6];
}

/* Zeroes the M_Key that trap 256 reports. */
static inline void notice_clear_refused_key(struct notice *notice)
{
	wire_put64(notice->details + 14, 0);
}

/* Trap 144 from a port that has become a manager, or whose priority has changed. */
struct notice notice_of_manager(uint16_t lid, uint8_t node_type, uint32_t capabilities);

#endif
