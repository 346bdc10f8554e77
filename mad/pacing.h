/* How many requests may be on the wire, and what recent replies say about how long to wait. */
#ifndef MAD_PACING_H
#define MAD_PACING_H

#include <stdbool.h>
#include <stdint.h>

struct wire_room {
	unsigned int total; /* requests that may await a reply */
	/* How many of those may be of any kind. The rest is for urgent ones to prompt targets. */
	unsigned int shared;
};

struct wire_room pacing_wire_room(unsigned int window, bool is_hard);

/* Starts zeroed. */
struct pacing {
	uint64_t round_trip_us;
	unsigned int loss_evidence;
};

/* after_loss: an earlier attempt of the same request got no reply. */
void pacing_note_reply(struct pacing *pacing, uint64_t round_trip_us, bool after_loss);
/* When a request becomes overdue: it is then lost or held by its target, and loads no link. */
uint64_t pacing_overdue_after_us(const struct pacing *pacing, unsigned int timeout_ms);
/* Whether so many packets are being lost that it pays to ask again before the timeout. */
bool pacing_is_lossy(const struct pacing *pacing);

#endif
