#include "sm/model/machines.h"

enum responsiveness response_next(enum responsiveness state, enum response_event event)
{
	switch (event) {
	case RESPONSE_ON_PROMPT_REPLY:
		return state == RESPONSE_FAILING ? state : RESPONSE_PROMPT;
	case RESPONSE_ON_DELAY:
		return state == RESPONSE_FAILING ? state : RESPONSE_SLOW;
	case RESPONSE_ON_GIVING_UP:
		return RESPONSE_FAILING;
	case RESPONSE_ON_RECOGNITION:
		/* Plans wait for it again only after a prompt reply. */
		return state == RESPONSE_FAILING ? RESPONSE_SLOW : state;
	}
	return state;
}

enum neighbour neighbour_next(enum neighbour state, enum neighbour_event event)
{
	switch (event) {
	case NEIGHBOUR_ON_LINK_DOWN:
		return NEIGHBOUR_UNKNOWN;
	case NEIGHBOUR_ON_LINK_TRAINED:
		if (state == NEIGHBOUR_CONFIRMED)
			return NEIGHBOUR_RETRAINED;
		return state == NEIGHBOUR_MUTE ? NEIGHBOUR_UNKNOWN : state;
	case NEIGHBOUR_ON_UNLINK:
		return state <= NEIGHBOUR_RETRAINED ? NEIGHBOUR_UNKNOWN : state;
	case NEIGHBOUR_ON_CLAIM:
		return NEIGHBOUR_CLAIMED;
	case NEIGHBOUR_ON_CONFIRMATION:
		return NEIGHBOUR_CONFIRMED;
	case NEIGHBOUR_ON_CONTRADICTION:
		return state == NEIGHBOUR_DUPLICATE ? state : NEIGHBOUR_DISPUTED;
	case NEIGHBOUR_ON_DUPLICATE:
		return NEIGHBOUR_DUPLICATE;
	case NEIGHBOUR_ON_RIVAL_GONE:
		return state == NEIGHBOUR_DUPLICATE ? NEIGHBOUR_UNKNOWN : state;
	case NEIGHBOUR_ON_SILENCE:
		/* Silence does not clear a node that is known to be unfit. */
		return state >= NEIGHBOUR_DUPLICATE ? state : NEIGHBOUR_MUTE;
	case NEIGHBOUR_ON_NONSENSE:
		return NEIGHBOUR_INVALID;
	}
	return state;
}
