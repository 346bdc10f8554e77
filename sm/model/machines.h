/*
 * The state machines of a device and of a port. They are pure: a state and an event go in, the next
 * state comes out, and the caller acts on it.
 */
#ifndef SM_MODEL_MACHINES_H
#define SM_MODEL_MACHINES_H

/* How well a device's agent answers. */
enum responsiveness {
	RESPONSE_PROMPT,  /* plans wait for its replies */
	RESPONSE_SLOW,	  /* it is still served, but nothing else waits for it */
	RESPONSE_FAILING, /* it is only asked for its GUID, ever more rarely */
};

enum response_event {
	RESPONSE_ON_PROMPT_REPLY,
	RESPONSE_ON_DELAY,	 /* its late or missing replies add up to a whole timeout */
	RESPONSE_ON_GIVING_UP,	 /* several requests in a row went unanswered */
	RESPONSE_ON_RECOGNITION, /* it has answered NodeInfo with the expected GUID */
};

enum responsiveness response_next(enum responsiveness state, enum response_event event);

/* What is known of the node behind a port. */
enum neighbour {
	NEIGHBOUR_UNKNOWN,
	NEIGHBOUR_CLAIMED,   /* only a probe from the other end has crossed the cable */
	NEIGHBOUR_CONFIRMED, /* a NodeInfo probe through this port reached the peer */
	NEIGHBOUR_RETRAINED, /* it was confirmed, but the link has been down since */
	NEIGHBOUR_DISPUTED,  /* a probe reached a port that is known to have another cable */
	NEIGHBOUR_MUTE,	     /* the link is up, and nothing behind it answers */
	NEIGHBOUR_DUPLICATE, /* the node behind it has the GUID of another */
	NEIGHBOUR_INVALID,   /* the node behind it gives a NodeInfo that cannot be right */
};

enum neighbour_event {
	NEIGHBOUR_ON_LINK_DOWN,
	NEIGHBOUR_ON_LINK_TRAINED,
	NEIGHBOUR_ON_UNLINK, /* the cable was taken out of the model */
	NEIGHBOUR_ON_CLAIM,
	NEIGHBOUR_ON_CONFIRMATION,
	NEIGHBOUR_ON_CONTRADICTION,
	NEIGHBOUR_ON_DUPLICATE,
	NEIGHBOUR_ON_RIVAL_GONE,
	NEIGHBOUR_ON_SILENCE,
	NEIGHBOUR_ON_NONSENSE,
};

enum neighbour neighbour_next(enum neighbour state, enum neighbour_event event);

#endif
