#include "cli/ibsmctl/doctor/advice.h"

const char *advice_on_counter(enum port_counter counter)
{
	switch (counter) {
	case COUNTER_TRANSMIT_DISCARDS:
		return "Packets waited too long for the far end. Look for a stuck host or a slow link "
		       "behind it.";
	case COUNTER_TRANSMIT_CONSTRAINT_ERRORS:
	case COUNTER_RECEIVE_CONSTRAINT_ERRORS:
		return "Something uses a partition that this port is not in. See \"ibsmctl partitions\".";
	case COUNTER_REMOTE_PHYSICAL_ERRORS:
		return "The packets were damaged on an earlier link. Look for its errors.";
	case COUNTER_LINK_DOWNS:
		return "A node that restarts does this too. If none did: " ADVICE_ON_BAD_CABLE;
	default:
		return ADVICE_ON_BAD_CABLE;
	}
}
