/*
 * An "end" is whatever can query the SA or be asked about: an end port of the view, by its index,
 * or an SR-IOV virtual function, by its number in vport_table.h. visibility.h takes both kinds.
 */
#ifndef SM_SA_ENDS_H
#define SM_SA_ENDS_H

#include "sm/sa/visibility.h"
#include "sm/sa/vport_table.h"

/* The port whose cable the end uses. NO_INDEX for a virtual function that has gone. */
uint32_t end_physical_port(const struct visibility *visibility, uint32_t end);
/* These give 0 for a virtual function that has gone. */
uint64_t end_guid(const struct visibility *visibility, uint32_t end);
uint16_t end_lid(const struct visibility *visibility, uint32_t end);

/* These give NO_INDEX if there is none. Physical ports come first, and no alias counts. */
uint32_t end_of_guid(const struct visibility *visibility, uint64_t guid);
/* A LID that several share gives the end that owns it. */
uint32_t end_of_lid(const struct visibility *visibility, unsigned int lid);

/* For going through all ends: positions below the count give an end, or NO_INDEX for a gap. */
size_t ends_count(const struct visibility *visibility);
uint32_t ends_at(const struct visibility *visibility, size_t position);

#endif
