#include "sm/control/job_events.h"

#include "base/alloc.h"
#include "protocol/describe.h"
#include "routing/jobs/job_crossings.h"

#define DELAY_US SECONDS(1)

/* Further events within DELAY_US are only in the journal. */
enum { MOST_WAITING = 256 };

struct waiting_event {
	const struct view *view;
	uint32_t port;
	json_t *description;
};

struct job_events {
	struct loop *loop;
	struct job_store *jobs;
	struct loop_timer *timer;
	struct waiting_event waiting[MOST_WAITING];
	size_t count;
};

static void on_due(void *context)
{
	job_events_flush(context);
}

struct job_events *job_events_create(struct loop *loop, struct job_store *jobs)
{
	struct job_events *events = xcalloc(1, sizeof(*events));

	events->loop = loop;
	events->jobs = jobs;
	events->timer = loop_timer_create(loop, on_due, events);
	return events;
}

void job_events_destroy(struct job_events *events)
{
	if (!events)
		return;
	job_events_flush(events);
	loop_timer_destroy(events->timer);
	free(events);
}

void job_events_note(struct job_events *events, const struct view *view, const struct event *event)
{
	if (!job_store_running(events->jobs)->count || !view || !view->tables ||
	    !event->at.node_guid || events->count == MOST_WAITING)
		return;

	json_t *description = describe_event(view->topology, event);

	json_put(description, "time", describe_time(loop_wall_clock_us(events->loop)));
	events->waiting[events->count++] = (struct waiting_event){
		view_ref(view),
		topology_find_port(view->tables->topology, event->at.node_guid, event->at.port),
		description,
	};
	loop_timer_start_within(events->timer, DELAY_US);
}

struct filing {
	struct job_store *jobs;
	const struct waiting_event *first;
};

static void file_event(void *context, const struct job *job, size_t place)
{
	const struct filing *filing = context;

	job_store_note_event(filing->jobs, job, filing->first[place].description);
}

void job_events_flush(struct job_events *events)
{
	uint32_t ports[MOST_WAITING];

	for (size_t first = 0, end = 0; first < events->count; first = end) {
		const struct tables *tables = events->waiting[first].view->tables;

		for (; end < events->count && events->waiting[end].view->tables == tables; end++)
			ports[end - first] = events->waiting[end].port;
		job_visit_crossings(tables, job_store_running(events->jobs), ports, end - first,
				    file_event,
				    &(struct filing){ events->jobs, &events->waiting[first] });
	}
	for (; events->count; events->count--) {
		view_unref(events->waiting[events->count - 1].view);
		json_decref(events->waiting[events->count - 1].description);
	}
}
