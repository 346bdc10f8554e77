#include "sm/model/forwarding_mode.h"

/*
 * The first block that is written may end adaptive routing, and leaves the others unknown. So the
 * writing goes on when it is seen to be off, and starts again if something else has turned it off.
 */
enum adaptive_routing adaptive_routing_next(enum adaptive_routing state, enum adaptive_event event)
{
	switch (state) {
	case ADAPTIVE_OFF:
		return event == ADAPTIVE_SEEN_ON ? ADAPTIVE_REWRITING : state;
	case ADAPTIVE_REWRITING:
		return event == ADAPTIVE_TABLE_WRITTEN ? ADAPTIVE_CHECKING : state;
	case ADAPTIVE_CHECKING:
		if (event == ADAPTIVE_TABLE_WRITTEN)
			return state;
		return event == ADAPTIVE_SEEN_ON ? ADAPTIVE_LASTING : ADAPTIVE_OFF;
	default:
		return event == ADAPTIVE_SEEN_OFF ? ADAPTIVE_REWRITING : state;
	}
}
