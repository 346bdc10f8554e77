#include "sm/phases/runner.h"

#include <errno.h>

#include "base/alloc.h"

enum {
	/* Whole transactions, retries included: one along the usual route, one along another. */
	SILENCES_UNTIL_FAILING = 2,
	/* A refusal weighs more than the loss of a request that could be sent only once. */
	REFUSAL_WEIGHT = 4,
	MAX_SETBACKS = 3 * REFUSAL_WEIGHT,
	/* Ends a step whose device answers well and never gets any closer. */
	MAX_REQUESTS_PER_STEP = 250,
	FIRST_BACKOFF_MS = 250,
	MAX_BACKOFF_DOUBLINGS = 6,
	MAX_WITHHELD_KINDS = 16,
};

/*
 * A cable can be moved unseen: in a long round, during which no sweep runs, and at a switch that
 * is failing. Then a route is relied on only if the port has lately given its GUID.
 */
#define LONG_ROUND_US SECONDS(3)
#define IDENTITY_US SECONDS(8)

struct phase_runner {
	struct phase_run run;
	struct loop *loop;
	struct mad_stream *stream;
	const struct phase *phase;
	STAILQ_HEAD(, device) ready;
	void (*finished)(void *context);
	void *context;
	struct withheld_sets withheld[MAX_WITHHELD_KINDS];
	size_t withheld_count;
};

void backoff_extend(struct backoff *backoff, uint64_t now_us)
{
	backoff->due_us = now_us + (MILLISECONDS(FIRST_BACKOFF_MS)
				    << MIN(backoff->attempts, MAX_BACKOFF_DOUBLINGS));
	backoff->attempts++;
}

void phase_visit(const struct phase_run *run, struct device *device)
{
	if (device->progress.queued)
		return;
	device->progress = (struct progress){ .queued = true };
	STAILQ_INSERT_TAIL(&run->runner->ready, device, progress.link);
}

static void advance(struct progress *progress)
{
	progress->step++;
	progress->item = 0;
	progress->requests = progress->setbacks = progress->stage = 0;
}

static void give_up_step(struct device *device, uint16_t attribute, uint16_t status)
{
	device->refused_attribute = attribute;
	device->refused_status = status;
	device->settled = false;
	advance(&device->progress);
}

static void withhold(struct phase_runner *runner, uint16_t attribute)
{
	size_t kind = 0;

	while (kind < runner->withheld_count && runner->withheld[kind].attribute != attribute)
		kind++;
	if (kind == runner->withheld_count)
		runner->withheld[runner->withheld_count++] = (struct withheld_sets){ attribute, 0 };
	runner->withheld[kind].count++;
}

/* Turns request into a read of its port with the next key that the port may have. */
static void search_key(const struct phase_run *run, struct device_port *end,
		       struct mad_request *request)
{
	if (end->key_guess < keyring_guess_count(run->intent->keyring)) {
		end->m_key = keyring_guess(run->intent->keyring, end->guid, end->key_guess++);
	} else {
		end->m_key = 0;
		end->key_guess = 0;
		end->key_unsure = false;
	}
	memset(request, 0, sizeof(*request));
	paths_address_port_info(run->subnet, end, UMAD_METHOD_GET, request);
}

static bool is_probe(const struct mad_header *header)
{
	return header->attribute == UMAD_SM_ATTR_NODE_INFO;
}

static bool is_in_doubt(const struct phase_runner *runner, const struct device_port *end,
			bool writes)
{
	const struct subnet *subnet = runner->run.subnet;
	uint64_t now_us = loop_now_us(runner->loop);

	if ((end->identified_us && now_us <= end->identified_us + IDENTITY_US) ||
	    end == subnet->local || end->key_unsure)
		return false;
	for (const struct device_port *via = paths_via(subnet, end); via;
	     via = paths_via(subnet, via))
		if (via->device->failing)
			return true;
	return writes && now_us > runner->run.intent->began_us + LONG_ROUND_US;
}

static void ask_identity(struct subnet *subnet, struct device_port *end,
			 struct mad_request *request)
{
	memset(request, 0, sizeof(*request));
	paths_address(subnet, end, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, request);
}

static bool next_for_device(struct phase_runner *runner, struct device *device,
			    struct mad_request *request)
{
	const struct phase_run *run = &runner->run;
	struct progress *progress = &device->progress;
	uint32_t steps = device->failing ? 0 : runner->phase->steps(run, device);

	paths_refresh(run->subnet);
	while (progress->step < steps && device->reachable) {
		if (!runner->phase->next(run, device, progress->step, request)) {
			advance(progress);
			continue;
		}
		struct mad_header header = mad_header_decode(request->mad);
		struct device_port *end = port_end(request->subject);

		if (progress->requests++ == MAX_REQUESTS_PER_STEP) {
			give_up_step(device, header.attribute, 0);
		} else if (header.method == UMAD_METHOD_SET && !run->intent->may_write) {
			withhold(runner, header.attribute);
			advance(progress);
		} else {
			progress->asks_identity =
				is_in_doubt(runner, end, header.method == UMAD_METHOD_SET);
			if (progress->asks_identity)
				ask_identity(run->subnet, end, request);
			else if (end->key_unsure && !is_probe(&header))
				search_key(run, end, request);
			request->owner = device;
			progress->outdated = false;
			return true;
		}
		memset(request, 0, sizeof(*request));
	}
	return false;
}

static bool next(void *context, struct mad_request *request)
{
	struct phase_runner *runner = context;

	for (struct device *device; (device = STAILQ_FIRST(&runner->ready));) {
		STAILQ_REMOVE_HEAD(&runner->ready, progress.link);
		if (next_for_device(runner, device, request))
			return true;
		device->progress.queued = false;
	}
	return false;
}

static void mark_failing(struct phase_runner *runner, struct device *device)
{
	if (device->failing)
		return;
	device->failing = true;
	device_look_again(device);
	backoff_extend(&device->backoff, loop_now_us(runner->loop));
}

static void note_silence(struct phase_runner *runner, struct device_port *port)
{
	const struct phase_run *run = &runner->run;
	unsigned int guesses = keyring_guess_count(run->intent->keyring);
	struct device *device = port->device;

	/* A wrong key is answered with silence too. */
	port_end(port)->key_guess_lost |= port_end(port)->key_unsure;
	port_end(port)->key_unsure = guesses > 0;
	paths_suspect(run->subnet, port);
	if (++device->progress.silences >= SILENCES_UNTIL_FAILING + guesses)
		mark_failing(runner, device);
}

static void note_identity(struct phase_runner *runner, struct device_port *end, const uint8_t *data)
{
	struct node_info info;

	if (!data) {
		note_silence(runner, end);
		return;
	}
	node_info_decode(&info, data);
	if (info.port_guid == end->guid) {
		end->identified_us = loop_now_us(runner->loop);
		return;
	}
	paths_suspect(runner->run.subnet, end);
	mark_failing(runner, end->device);
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct phase_runner *runner = context;
	struct mad_header header = mad_header_decode(request->mad);
	/* A step may ask about another device than its own. */
	struct device *device = request->owner;
	struct device_port *port = request->subject;
	const uint8_t *data = result ? NULL : mad + SMP_DATA_AT;
	unsigned int setback = 0;
	uint16_t status = 0;

	if (device->progress.outdated) {
		device->progress.queued = false;
		phase_visit(&runner->run, device);
		return;
	}
	if (device->progress.asks_identity) {
		note_identity(runner, port, data);
		STAILQ_INSERT_TAIL(&runner->ready, device, progress.link);
		return;
	}
	if (data)
		observe_reply(runner->run.subnet, request, data);
	else if (header.method == UMAD_METHOD_SET)
		observe_failed_set(request);
	if (header.method == UMAD_METHOD_SET)
		port->device->progress.drops_sets = !mad;
	if (mad) {
		struct mad_header answer = mad_header_decode(mad);

		status = mad_header_status(&answer);
		if (!port->device->progress.drops_sets)
			port->device->progress.silences = 0;
		setback = status ? REFUSAL_WEIGHT : 0;
	} else if (request->once) {
		setback = 1;
	} else if (!is_probe(&header)) {
		note_silence(runner, port);
	}
	/* A Set that is answered well and has to be sent again did not take. */
	if (data && header.method == UMAD_METHOD_SET &&
	    memcmp(data, request->mad + SMP_DATA_AT, SMP_DATA_BYTES) != 0)
		setback = REFUSAL_WEIGHT - 1;
	if (runner->phase->reply)
		runner->phase->reply(&runner->run, request, result, data);
	if (data && is_probe(&header) && port_is_external(port) && port->peer)
		port_end(port->peer)->identified_us = loop_now_us(runner->loop);
	device->progress.setbacks += (uint8_t)setback;
	if (device->progress.setbacks >= MAX_SETBACKS)
		give_up_step(device, header.attribute, status);
	STAILQ_INSERT_TAIL(&runner->ready, device, progress.link);
}

static void finish(void *context)
{
	struct phase_runner *runner = context;

	runner->finished(runner->context);
}

struct phase_runner *phase_runner_create(struct loop *loop, struct transactions *smps,
					 struct subnet *subnet, const struct intent *intent,
					 void (*finished)(void *context), void *context)
{
	static const struct mad_stream_handlers handlers = { .next = next,
							     .reply = reply,
							     .finish = finish };
	struct phase_runner *runner = xcalloc(1, sizeof(*runner));

	runner->run = (struct phase_run){ subnet, intent, runner };
	runner->loop = loop;
	runner->stream = mad_stream_create(smps, &handlers, runner);
	runner->finished = finished;
	runner->context = context;
	STAILQ_INIT(&runner->ready);
	return runner;
}

void phase_runner_destroy(struct phase_runner *runner)
{
	mad_stream_destroy(runner->stream);
	free(runner);
}

void phase_runner_start(struct phase_runner *runner, const struct phase *phase)
{
	runner->phase = phase;
	HASH_FOR_EACH(device, runner->run.subnet->devices)
		if (!device->failing && phase->steps(&runner->run, device))
			phase_visit(&runner->run, device);
	mad_stream_wake(runner->stream);
}

void phase_runner_cancel(struct phase_runner *runner)
{
	mad_stream_cancel(runner->stream);
	STAILQ_INIT(&runner->ready);
	HASH_FOR_EACH(device, runner->run.subnet->devices)
		device->progress.queued = false;
}

const struct withheld_sets *phase_runner_withheld(const struct phase_runner *runner, size_t *count)
{
	*count = runner->withheld_count;
	return runner->withheld;
}

void phase_runner_forget_withheld(struct phase_runner *runner)
{
	runner->withheld_count = 0;
}
