/* When a port may be armed and activated. These are hooks of PortInfo's class. */
#ifndef SM_ATTRIBUTES_LINK_STATE_H
#define SM_ATTRIBUTES_LINK_STATE_H

#include "sm/attributes/intent.h"

enum want link_want_armed(const struct intent *intent, struct block_ref block, const uint8_t *held,
			  struct mad_request *set);
enum want link_want_active(const struct intent *intent, struct block_ref block, const uint8_t *held,
			   struct mad_request *set);
void link_note_armed(const struct intent *intent, struct device_port *port);

#endif
