#include "routing/turns/mixture.h"

#include "base/alloc.h"

struct mixture mixture_create(const struct wiring *wiring, const struct patch *one,
			      const struct patch *other)
{
	struct mixture mixture = { .wiring = wiring, .base = one->base, .sides = { one, other } };

	if (one->base->vl_plan) {
		mixture.lanes = turns_create(wiring, one->base->vl_plan);
		mixture.tracer =
			tracer_create(mixture.lanes, one->base, (struct turn_visitor){ 0 });
		mixture.columns = xcalloc(2, wiring->switch_count);
	}
	return mixture;
}

void mixture_clear(struct mixture *mixture)
{
	tracer_destroy(mixture->tracer);
	turns_destroy(mixture->lanes);
	free(mixture->columns);
}

static uint8_t entry(const struct mixture *mixture, int side, uint32_t at, unsigned int lid)
{
	return mixture->sides[side] ? *patch_entry(mixture->sides[side], at, lid) :
				      tables_row(mixture->base, at)[lid];
}

static bool differs(const struct mixture *mixture, uint32_t at, unsigned int lid)
{
	return at != NO_INDEX && entry(mixture, 0, at, lid) != entry(mixture, 1, at, lid);
}

bool mixture_visit_onward(const struct mixture *mixture, uint32_t at, unsigned int port,
			  unsigned int lid, struct turn_visitor visitor)
{
	const struct wiring *wiring = mixture->wiring;
	uint32_t next = wiring_next(wiring, at, port);

	for (int side = 0; next != NO_INDEX && side <= differs(mixture, next, lid); side++) {
		unsigned int then = entry(mixture, side, next, lid);
		struct turn turn = { wiring_slot(wiring, at, port),
				     wiring_slot(wiring, next, then) };

		if (wiring_next(wiring, next, then) != NO_INDEX &&
		    !visitor.visit(visitor.context, turn))
			return false;
	}
	return true;
}

static bool visit_by_plan(const struct mixture *mixture, unsigned int lid,
			  struct turn_visitor visitor)
{
	uint8_t *one = mixture->columns, *other = one + mixture->wiring->switch_count;

	for (uint32_t at = 0; at < mixture->wiring->switch_count; at++) {
		one[at] = entry(mixture, 0, at, lid);
		other[at] = entry(mixture, 1, at, lid);
	}
	mixture->tracer->visitor = visitor;
	tracer_start_mixed(mixture->tracer, lid, one, other);
	for (uint32_t at = 0; at < mixture->wiring->switch_count; at++)
		if (!tracer_send(mixture->tracer, at, FROM_ALL))
			return false;
	return true;
}

bool mixture_visit(const struct mixture *mixture, unsigned int lid, struct turn_visitor visitor)
{
	const struct wiring *wiring = mixture->wiring;

	if (mixture->tracer)
		return visit_by_plan(mixture, lid, visitor);
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		unsigned int port = entry(mixture, 0, at, lid), other = entry(mixture, 1, at, lid);

		if (port == other && !differs(mixture, wiring_next(wiring, at, port), lid))
			continue;
		if (!mixture_visit_onward(mixture, at, port, lid, visitor) ||
		    (port != other && !mixture_visit_onward(mixture, at, other, lid, visitor)))
			return false;
	}
	return true;
}

bool mixture_visit_inputs(const struct mixture *mixture, uint32_t at, unsigned int port,
			  unsigned int lid, struct turn_visitor visitor)
{
	const struct wiring *wiring = mixture->wiring;

	for (unsigned int input = 1; input < wiring->width; input++) {
		uint32_t sender = wiring_next(wiring, at, input);

		if (sender == NO_INDEX)
			continue;
		struct turn turn = { wiring->reverses[wiring_slot(wiring, at, input)],
				     wiring_slot(wiring, at, port) };
		unsigned int exit = turn.from - wiring_slot(wiring, sender, 0);

		if ((entry(mixture, 0, sender, lid) == exit ||
		     entry(mixture, 1, sender, lid) == exit) &&
		    !visitor.visit(visitor.context, turn))
			return false;
	}
	return true;
}

bool mixture_visit_port(const struct mixture *mixture, uint32_t at, unsigned int port,
			unsigned int lid, struct turn_visitor visitor)
{
	return wiring_next(mixture->wiring, at, port) == NO_INDEX ||
	       (mixture_visit_onward(mixture, at, port, lid, visitor) &&
		mixture_visit_inputs(mixture, at, port, lid, visitor));
}
