/*
 * Whom to ask for NVIDIA's GeneralInfo, and how patiently. Some devices ignore the attribute
 * instead of refusing it, and only repeated silence tells that from loss. So that a fabric full of
 * them does not come up slowly, each is asked just once while many of its kind are silent and none
 * has answered. The first answer has all the silent ones asked again.
 */
#ifndef SM_ATTRIBUTES_GENERAL_INFO_H
#define SM_ATTRIBUTES_GENERAL_INFO_H

#include "sm/attributes/intent.h"

/* False for other vendors' devices, and for those that are taken to ignore it. */
bool general_info_may_be_offered(const struct device *device);
uint32_t general_info_modifier(struct block_ref block);
bool general_info_is_read_once(struct block_ref block);
/*
 * For the routine checks. A device that was silent while others of its kind answer may only have
 * had a bad link, so it is asked a few more times.
 */
void general_info_ask_later(struct device *device);
/* attribute is ATTRIBUTE_GENERAL_INFO for a switch, and ATTRIBUTE_VPORT_SUPPORT for an adapter. */
void general_info_note_reply(const struct block_reply *reply, enum attribute attribute);

#endif
