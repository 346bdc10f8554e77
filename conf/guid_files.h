/* Files with a GUID on each line. */
#ifndef CONF_GUID_FILES_H
#define CONF_GUID_FILES_H

#include "conf/config.h"

/* What follows the GUID on a line is ignored, as in OpenSM. The caller frees list->guids. */
int guid_list_read(const char *path, struct guid_list *list, struct error *error);

/*
 * OpenSM's guid2lid: lines of `PORT-GUID FIRST-LID LAST-LID`. One that is bad, or repeats a GUID or
 * a LID, draws a warning and is left out. error must not be NULL.
 */
int guid2lid_read(const char *path, const struct warnings *warnings, struct inherited_lid **lids,
		  size_t *count, struct error *error);

#endif
