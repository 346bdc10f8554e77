#include "sm/plan/vport_reservations.h"

#include "base/alloc.h"

#define RESERVATION_US SECONDS(60)
#define REVIEW_US MILLISECONDS(100)

struct reservation {
	uint64_t guid;
	struct event_place host, facing; /* the two ends of the cable that the function used */
	uint64_t ends_us;
	UT_hash_handle hh;
};

struct vport_reservations {
	struct subnet *subnet;
	struct vport_lids *lids;
	void (*ended)(void *context);
	void *context;
	struct reservation *by_guid;
	struct loop_timer *review_timer;
	struct loop_timer *takeover_timer;
	bool reserves_hidden_lids; /* until takeover_timer fires */
};

/* A link that leaves Active ends every function on it. */
static bool is_seen_inactive(const struct device_port *port)
{
	return port && port->info.state && port->info.state != PORT_ACTIVE;
}

static bool is_seen_without(const struct device_port *host, uint64_t guid)
{
	if (!host || !host->peer || !host->vports ||
	    !block_is_known(host, ATTRIBUTE_VIRTUALIZATION, 0) || !vports_are_read(host->vports))
		return false;
	FOR_EACH_FUNCTION(vport, host->vports)
		if (vport->info.guid == guid && vport->info.state == PORT_ACTIVE)
			return false;
	return true;
}

static bool has_ended(const struct subnet *subnet, const struct reservation *reservation)
{
	const struct device_port *host = subnet_find_port(subnet, reservation->host);

	return loop_now_us(subnet->loop) >= reservation->ends_us ||
	       subnet_find_vport(subnet, reservation->guid) || is_seen_inactive(host) ||
	       is_seen_inactive(subnet_find_port(subnet, reservation->facing)) ||
	       is_seen_without(host, reservation->guid);
}

static void drop(struct vport_reservations *reservations, struct reservation *reservation)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the removal of a head */
	HASH_DEL(reservations->by_guid, reservation);
	free(reservation);
}

static void review(void *context)
{
	struct vport_reservations *reservations = context;
	struct reservation *reservation, *next;
	bool any_has_ended = false;

	HASH_ITER(hh, reservations->by_guid, reservation, next) {
		if (!has_ended(reservations->subnet, reservation))
			continue;
		drop(reservations, reservation);
		any_has_ended = true;
	}
	if (reservations->by_guid)
		loop_timer_start(reservations->review_timer, REVIEW_US);
	if (any_has_ended)
		reservations->ended(reservations->context);
}

static void end_takeover(void *context)
{
	struct vport_reservations *reservations = context;

	reservations->reserves_hidden_lids = false;
	reservations->ended(reservations->context);
}

struct vport_reservations *vport_reservations_create(struct subnet *subnet, struct vport_lids *lids,
						     void (*ended)(void *context), void *context)
{
	struct vport_reservations *reservations = xmalloc(sizeof(*reservations));

	*reservations = (struct vport_reservations){
		.subnet = subnet,
		.lids = lids,
		.ended = ended,
		.context = context,
		.review_timer = loop_timer_create(subnet->loop, review, reservations),
		.takeover_timer = loop_timer_create(subnet->loop, end_takeover, reservations),
	};
	return reservations;
}

void vport_reservations_destroy(struct vport_reservations *reservations)
{
	HASH_FREE_ALL(reservations->by_guid, free);
	loop_timer_destroy(reservations->review_timer);
	loop_timer_destroy(reservations->takeover_timer);
	free(reservations);
}

void vport_reservations_add(struct vport_reservations *reservations, const struct vport *vport)
{
	const struct device_port *host = vport->all->port;
	struct reservation *reservation;

	HASH_FIND_GUID(reservations->by_guid, &vport->info.guid, reservation);
	if (!reservation) {
		reservation = xcalloc(1, sizeof(*reservation));
		reservation->guid = vport->info.guid;
		HASH_ADD_GUID(reservations->by_guid, guid, reservation);
	}
	reservation->host = port_place(host);
	reservation->facing = port_place(host->peer ? host->peer : host);
	reservation->ends_us = loop_now_us(reservations->subnet->loop) + RESERVATION_US;
	loop_timer_start_within(reservations->review_timer, REVIEW_US);
}

void vport_reservations_note_takeover(struct vport_reservations *reservations)
{
	reservations->reserves_hidden_lids = true;
	loop_timer_start(reservations->takeover_timer, RESERVATION_US);
}

bool vport_reservations_bar(struct vport_reservations *reservations, const struct vport *vport)
{
	const struct reservation *reservation;

	HASH_FIND_GUID(reservations->by_guid, &vport->info.guid, reservation);
	if (reservation)
		return subnet_find_port(reservations->subnet, reservation->host) !=
			       vport->all->port &&
		       !has_ended(reservations->subnet, reservation);
	return reservations->reserves_hidden_lids &&
	       vport_lids_is_hidden(reservations->lids, vport->info.guid);
}
