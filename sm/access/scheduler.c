/*
 * Decides which session sends next. A session waits in the queue of its most pressing stage, in a
 * lane that depends on how well its device answers. The transactions pull from the lanes whenever
 * their window has room.
 */
#include <errno.h>

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/access/session_state.h"

/* More first probes would only wait, and many would ask across a cable from both ends. */
enum { MAX_FIRST_PROBES = 64 };

#define OWN_STAGES (STAGE_BIT(STAGE_PROBE) - 1)
#define LINK_ATTRIBUTES (ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO) | ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO))

static const enum stage probe_stages[TURN_KINDS] = {
	[TURN_PROBE] = STAGE_PROBE, [TURN_REPROBE] = STAGE_REPROBE
};

static unsigned int stages_with_work(const struct session *session)
{
	unsigned int stages = 0;

	for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
		stages |= session->device->due[stage] ? STAGE_BIT(stage) : 0;
	for (enum turn_kind kind = TURN_PROBE; kind < TURN_KINDS; kind++)
		stages |= session->turns[kind].requests_out ? STAGE_BIT(probe_stages[kind]) : 0;
	return stages;
}

static void leave_queue(struct turn *turn)
{
	if (turn->queue)
		TAILQ_REMOVE(turn->queue, turn, link);
	turn->queue = NULL;
}

static void join_lane(struct turn *turn, struct lane *lane, enum stage stage, bool goes_first)
{
	struct turn_queue *queue = &lane->queues[stage];

	if (turn->queue == queue)
		return;
	leave_queue(turn);
	turn->queue = queue;
	if (goes_first)
		TAILQ_INSERT_HEAD(queue, turn, link);
	else
		TAILQ_INSERT_TAIL(queue, turn, link);
	mad_stream_wake(lane->stream);
}

static enum lane_kind own_lane(const struct device *device, enum stage stage)
{
	if (device->response != RESPONSE_PROMPT)
		return LANE_SLOW;
	return stage <= STAGE_MULTICAST && (device_is_switch(device) ||
					    device == device->subnet->local->device) ?
		       LANE_URGENT :
		       LANE_USUAL;
}

static void queue_own_turn(struct session *session, unsigned int stages, bool goes_first)
{
	struct turn *turn = &session->turns[TURN_OWN];

	stages &= OWN_STAGES;
	if (turn->requests_out || turn->awaited_hop)
		return;
	if (!stages && !session->to_identify) {
		leave_queue(turn);
		return;
	}
	enum stage stage = stages ? (enum stage)__builtin_ctz(stages) : STAGE_OBSERVE;

	join_lane(turn, &session->all->lanes[own_lane(session->device, stage)], stage, goes_first);
}

/* Probes come after PortStateChange was cleared and the ports were read. */
static void queue_probes(struct session *session, bool may_probe)
{
	const struct device *device = session->device;

	may_probe = may_probe && !(device->due[STAGE_OBSERVE] & LINK_ATTRIBUTES) &&
		    !session->to_identify;
	for (enum turn_kind kind = TURN_PROBE; kind < TURN_KINDS; kind++) {
		struct turn *turn = &session->turns[kind];

		if (turn->awaited_hop)
			continue;
		if (may_probe && device->due[probe_stages[kind]])
			join_lane(turn, &session->all->lanes[LANE_PROBES + kind - TURN_PROBE],
				  probe_stages[kind], false);
		else
			leave_queue(turn);
	}
}

static void count_stages(struct session *session, unsigned int stages)
{
	struct sessions *all = session->all;
	enum responsiveness response = session->device->response;
	unsigned int(*busy)[STAGE_COUNT] = all->busy[device_is_switch(session->device)];
	unsigned int emptied = 0;

	if (stages == session->counted_stages && response == session->counted_as)
		return;
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		if (stages & STAGE_BIT(stage))
			busy[response][stage]++;
		if (session->counted_stages & STAGE_BIT(stage) &&
		    !--busy[session->counted_as][stage])
			emptied |= STAGE_BIT(stage);
	}
	session->counted_stages = stages;
	session->counted_as = response;
	for (size_t i = 0; emptied && i < all->watch_count; i++)
		if (all->watches[i].stages & emptied)
			loop_timer_start(all->watches[i].timer, 0);
}

static void release_waiters(struct session *session, bool all_of_them)
{
	for (struct turn *turn = TAILQ_FIRST(&session->waiters), *following; turn;
	     turn = following) {
		following = TAILQ_NEXT(turn, link);
		if (!all_of_them && session_hop_is_awaited(turn->awaited_hop))
			continue;
		leave_queue(turn);
		turn->awaited_hop = NULL;
		if (session->device->response != RESPONSE_PROMPT)
			session_note_stalled_hop(turn->session);
		scheduler_update(turn->session);
	}
	if (session->is_awaited && TAILQ_EMPTY(&session->waiters)) {
		LIST_REMOVE(session, awaited_link);
		session->is_awaited = false;
	}
}

static void wait_for_hop(struct turn *turn)
{
	struct session *awaited = turn->awaited_hop->device->session;

	turn->queue = &awaited->waiters;
	TAILQ_INSERT_TAIL(turn->queue, turn, link);
	if (!awaited->is_awaited)
		LIST_INSERT_HEAD(&awaited->all->awaited, awaited, awaited_link);
	awaited->is_awaited = true;
}

static void place(struct session *session, bool goes_first)
{
	struct sessions *all = session->all;
	struct device *device = session->device;
	const struct subnet *subnet = device->subnet;

	if (all->is_stopped || !subnet->local)
		return;
	bool is_reachable = paths_reachable_port(device);
	unsigned int stages =
		is_reachable && !device_is_failing(device) ? stages_with_work(session) : 0;

	if (!is_reachable)
		session->to_identify = NULL;
	queue_own_turn(session, stages, goes_first);
	queue_probes(session, stages);
	count_stages(session, stages);
	if (subnet->paths_changes != all->paths_changes || subnet->cables_lost != all->cables_lost)
		loop_timer_start(all->routes_timer, 0);
}

void scheduler_update(struct session *session)
{
	place(session, false);
}

/* After a turn or a reply: tells those who wait for this session. */
static void announce_progress(struct session *session)
{
	struct device *device = session->device;
	const struct subnet_hooks *hooks = &device->subnet->hooks;

	release_waiters(session, false);
	if (session->has_news && !(session->counted_stages & (STAGE_BIT(STAGE_AUDIT) - 1))) {
		session->has_news = false;
		DEVICE_FOR_EACH_PORT(port, device)
			port_wake_link(port);
	}
	if (device->wants_round && !session_owes_work(device))
		hooks->wants_round(hooks->round);
}

static struct turn *first_turn(struct lane *lane, enum stage *stage)
{
	if (lane == &lane->all->lanes[LANE_PROBES] && lane->requests_out >= MAX_FIRST_PROBES)
		return NULL;
	for (*stage = 0; *stage < STAGE_COUNT; (*stage)++)
		if (!TAILQ_EMPTY(&lane->queues[*stage]))
			return TAILQ_FIRST(&lane->queues[*stage]);
	return NULL;
}

static void hand_over(struct lane *lane, struct turn *turn, const struct exchange *made,
		      struct mad_request *request)
{
	struct sessions *all = lane->all;
	struct exchange *exchange = xmemdup(made, sizeof(*made));

	exchange->lane = lane;
	exchange->sent_us = loop_now_us(all->setup.subnet->loop);
	exchange->request.owner = exchange;
	*request = exchange->request;
	TAILQ_INSERT_TAIL(&all->exchanges, exchange, link);
	turn->requests_out++;
	lane->requests_out++;
	if (!loop_timer_is_pending(all->overdue_timer))
		loop_timer_start(all->overdue_timer, all->patience_us);
}

static bool next(void *context, struct mad_request *request)
{
	struct lane *lane = context;
	enum stage stage;

	for (struct turn *turn; (turn = first_turn(lane, &stage));) {
		struct session *session = turn->session;
		struct exchange exchange = { .turn = turn };
		enum turn_result result = paths_reachable_port(session->device) ?
						  session_take_turn(turn, stage, &exchange) :
						  TURN_ENDS;

		/* A switch keeps its place until it has sent all its probes. */
		if (result != TURN_SENDS || turn == &session->turns[TURN_OWN])
			leave_queue(turn);
		if (result == TURN_SENDS) {
			hand_over(lane, turn, &exchange, request);
			release_waiters(session, false);
			return true;
		}
		if (result == TURN_WAITS) {
			wait_for_hop(turn);
			continue;
		}
		place(session, true);
		announce_progress(session);
	}
	return false;
}

static void forget_exchange(struct exchange *exchange)
{
	TAILQ_REMOVE(&exchange->lane->all->exchanges, exchange, link);
	exchange->turn->requests_out--;
	exchange->lane->requests_out--;
}

static void end_exchange(struct exchange *exchange, int result, const uint8_t *mad)
{
	struct session *session = exchange->turn->session;

	forget_exchange(exchange);
	session_take_reply(exchange, result, mad);
	/* Finish this device first, or a switch's reads would each wait behind all hosts. */
	place(session, session->device->response == RESPONSE_PROMPT);
	announce_progress(session);
	free(exchange);
}

/* Whether its route is cut, or is stuck at a switch that the present routes avoid. */
static bool has_lost_route(const struct sessions *all, const struct exchange *exchange)
{
	struct device_port *port = exchange->block.port;
	bool is_probe = exchange_is_probe(exchange), crosses_slow;
	const struct device_port *exit =
		paths_last_exit(all->setup.subnet, &exchange->path, &crosses_slow);

	if (!exchange->path.hops)
		return false;
	if (is_probe ? exit != port || port->info.state <= PORT_DOWN :
		       !exit || !exit->peer || port_end(exit->peer) != port_end(port))
		return true;
	if (!exchange->is_overdue || !crosses_slow || is_probe || !paths_reach(port))
		return false;

	struct smp_path present = paths_through(paths_via(port));

	return memcmp(&present, &exchange->path, sizeof(present)) != 0;
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct lane *lane = context;
	struct exchange *exchange = request->owner;

	/* An answer along a route that is known to have changed may be another node's. */
	exchange->is_overdue = false;
	if (has_lost_route(lane->all, exchange))
		end_exchange(exchange, -ECANCELED, NULL);
	else
		end_exchange(exchange, result, mad);
}

/* A first probe gives way after one timeout: the further attempts have a lower priority. */
static bool may_go_on(void *context, struct mad_request *request)
{
	struct lane *lane = context;

	return lane != &lane->all->lanes[LANE_PROBES];
}

static void follow_routes(void *context)
{
	struct sessions *all = context;
	struct subnet *subnet = all->setup.subnet;

	for (struct exchange *exchange = TAILQ_FIRST(&all->exchanges), *following; exchange;
	     exchange = following) {
		following = TAILQ_NEXT(exchange, link);
		if (!has_lost_route(all, exchange))
			continue;
		mad_stream_abandon(exchange->lane->stream, exchange);
		end_exchange(exchange, -ECANCELED, NULL);
	}
	paths_refresh(subnet);

	bool all_have_changed = all->paths_version != subnet->paths_version;

	while (all->paths_changes != subnet->paths_changes && !LIST_EMPTY(&all->awaited))
		release_waiters(LIST_FIRST(&all->awaited), true);
	all->paths_changes = subnet->paths_changes;
	all->paths_version = subnet->paths_version;
	all->cables_lost = subnet->cables_lost;
	if (!all_have_changed) {
		SUBNET_FOR_EACH_LISTED(device, subnet)
			scheduler_update(device->session);
		return;
	}
	HASH_FOR_EACH(device, subnet->devices) {
		if (device_is_failing(device))
			session_retry_later(device->session);
		else if (stages_with_work(device->session))
			scheduler_update(device->session);
	}
}

static void find_overdue(void *context)
{
	struct sessions *all = context;
	uint64_t now_us = loop_now_us(all->setup.subnet->loop);
	struct exchange *exchange;

	TAILQ_FOREACH(exchange, &all->exchanges, link) {
		if (exchange->is_overdue || exchange_is_probe(exchange))
			continue;
		if (now_us < exchange->sent_us + all->patience_us) {
			loop_timer_start(all->overdue_timer,
					 exchange->sent_us + all->patience_us - now_us);
			break;
		}
		exchange->is_overdue = true;
		session_note_overdue(exchange);
		scheduler_update(exchange->turn->session);
		announce_progress(exchange->turn->session);
		loop_timer_start(all->routes_timer, 0);
	}
}

static void on_work_due(void *context, struct device *device, enum stage stage)
{
	struct session *session = device->session;

	if (!session) {
		session = device->session = xcalloc(1, sizeof(*session));
		session->all = context;
		session->device = device;
		TAILQ_INIT(&session->waiters);
		for (enum turn_kind kind = 0; kind < TURN_KINDS; kind++)
			session->turns[kind] =
				(struct turn){ session, .cursor.attribute = ATTRIBUTE_COUNT };
	}
	for (enum turn_kind kind = 0; kind < TURN_KINDS; kind++)
		if (session->turns[kind].cursor.stage == stage)
			session->turns[kind].cursor.attribute = ATTRIBUTE_COUNT;
	if (!(session->counted_stages & STAGE_BIT(stage)) || stage >= STAGE_PROBE ||
	    stage == STAGE_OBSERVE)
		scheduler_update(session);
}

static void drop_exchanges(struct sessions *all, const struct session *session)
{
	for (struct exchange *exchange = TAILQ_FIRST(&all->exchanges), *following; exchange;
	     exchange = following) {
		following = TAILQ_NEXT(exchange, link);
		if (session && exchange->turn->session != session)
			continue;
		mad_stream_abandon(exchange->lane->stream, exchange);
		forget_exchange(exchange);
		free(exchange);
	}
}

static void on_device_freed(void *context, struct device *device)
{
	struct session *session = device->session;

	for (enum turn_kind kind = 0; kind < TURN_KINDS; kind++) {
		leave_queue(&session->turns[kind]);
		if (session->turns[kind].requests_out)
			drop_exchanges(context, session);
	}
	release_waiters(session, true);
	count_stages(session, 0);
	loop_timer_destroy(session->backoff.timer);
	free(session);
}

struct sessions *sessions_create(const struct sessions_setup *setup)
{
	static const struct mad_stream_handlers handlers = { .next = next,
							     .reply = reply,
							     .overdue = may_go_on };
	static const enum mad_priority priorities[LANE_KINDS] = {
		[LANE_URGENT] = MAD_PRIORITY_URGENT,	   [LANE_USUAL] = MAD_PRIORITY_NORMAL,
		[LANE_SLOW] = MAD_PRIORITY_BACKGROUND,	   [LANE_PROBES] = MAD_PRIORITY_NORMAL,
		[LANE_REPROBES] = MAD_PRIORITY_BACKGROUND,
	};
	struct sessions *all = xcalloc(1, sizeof(*all));
	struct subnet *subnet = setup->subnet;

	all->setup = *setup;
	for (enum lane_kind kind = 0; kind < LANE_KINDS; kind++) {
		struct lane *lane = &all->lanes[kind];

		lane->all = all;
		lane->stream = mad_stream_create(setup->smps, &handlers, lane);
		mad_stream_set_priority(lane->stream, priorities[kind]);
		for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
			TAILQ_INIT(&lane->queues[stage]);
	}
	TAILQ_INIT(&all->exchanges);
	all->overdue_timer = loop_timer_create(subnet->loop, find_overdue, all);
	all->routes_timer = loop_timer_create(subnet->loop, follow_routes, all);
	subnet->hooks.work_due = on_work_due;
	subnet->hooks.device_freed = on_device_freed;
	subnet->hooks.sessions = all;
	return all;
}

void sessions_destroy(struct sessions *all)
{
	if (!all)
		return;
	for (enum lane_kind kind = 0; kind < LANE_KINDS; kind++)
		mad_stream_destroy(all->lanes[kind].stream);
	loop_timer_destroy(all->overdue_timer);
	loop_timer_destroy(all->routes_timer);
	free(all->watches);
	free(all);
}

void sessions_set_patience(struct sessions *all, uint64_t patience_us)
{
	all->patience_us = patience_us;
}

void sessions_set_write_mode(struct sessions *all, enum write_mode mode)
{
	all->write_mode = mode;
}

void sessions_stop(struct sessions *all)
{
	all->is_stopped = true;
	all->write_mode = WRITES_OFF;
	drop_exchanges(all, NULL);
	HASH_FOR_EACH(device, all->setup.subnet->devices)
		for (enum turn_kind kind = 0; kind < TURN_KINDS; kind++)
			leave_queue(&device->session->turns[kind]);
	loop_timer_stop(all->routes_timer);
}

void sessions_resume(struct sessions *all)
{
	all->is_stopped = false;
}

void sessions_watch(struct sessions *all, unsigned int stages, struct loop_timer *timer)
{
	*ARRAY_PUSH(all->watches, all->watch_count, all->watch_capacity) =
		(struct stage_watch){ stages, timer };
}

void sessions_unwatch(struct sessions *all, const struct loop_timer *timer)
{
	for (size_t i = all->watch_count; i--;)
		if (all->watches[i].timer == timer)
			all->watches[i] = all->watches[--all->watch_count];
}

static bool any_busy(const unsigned int *counts, unsigned int stages)
{
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
		if (stages & STAGE_BIT(stage) && counts[stage])
			return true;
	return false;
}

bool sessions_of_switches_are_busy(const struct sessions *all, unsigned int stages)
{
	return any_busy(all->busy[true][RESPONSE_PROMPT], stages);
}

bool sessions_are_busy(const struct sessions *all, unsigned int stages)
{
	return sessions_of_switches_are_busy(all, stages) ||
	       any_busy(all->busy[false][RESPONSE_PROMPT], stages);
}

bool sessions_have_work(const struct sessions *all, unsigned int stages)
{
	return sessions_are_busy(all, stages) || any_busy(all->busy[true][RESPONSE_SLOW], stages) ||
	       any_busy(all->busy[false][RESPONSE_SLOW], stages);
}

bool session_has_work(const struct device *device, unsigned int stages)
{
	return device->session->counted_stages & stages;
}

bool session_owes_work(const struct device *device)
{
	unsigned int stages =
		device->admission == DEVICE_ADMITTED ? ROUND_STAGES : STAGE_BIT(STAGE_OBSERVE);

	return session_has_work(device, stages | (device->is_awaited ? STAGE_BIT(STAGE_AUDIT) : 0));
}

const struct withheld_sets *sessions_withheld(const struct sessions *all, size_t *count)
{
	*count = all->withheld_count;
	return all->withheld;
}

void sessions_forget_withheld(struct sessions *all)
{
	all->withheld_count = 0;
}
