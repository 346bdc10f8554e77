#include "sm/store/damage.h"

void damage_visit_loss(const struct state_file *file,
		       void (*visit)(void *context, const struct event *problem), void *context)
{
	struct error loss;

	if (state_file_damage(file) != STATE_LOST)
		return;
	error_set(&loss, 0,
		  "what the damaged state file %s held is lost; `ibsmctl reload` dismisses this",
		  state_file_name(file));
	visit(context,
	      &(struct event){ .kind = "state_lost", .priority = LOG_ERR, .text = loss.text });
}

static void emit(void *events, const struct event *problem)
{
	events_emit(events, *problem, "%s", problem->text);
}

void damage_tell(struct events *events, const struct state_file *file)
{
	if (state_file_damage(file) == STATE_RECOVERED)
		events_emit(events,
			    (struct event){ .kind = "state_recovered", .priority = LOG_WARNING },
			    "the state file %s is damaged; its copy is used, and nothing is lost",
			    state_file_name(file));
	damage_visit_loss(file, emit, events);
}
