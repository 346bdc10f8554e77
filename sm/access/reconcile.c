/* Read, compare, write: the one routine that serves every attribute class. */
#include <errno.h>

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/access/session_state.h"

/* Three refusals stop the attempts, as do four Sets without effect, or twelve that are lost. */
enum { WEIGHT_OF_LOSS = 1, WEIGHT_OF_NO_EFFECT = 3, WEIGHT_OF_REFUSAL = 4, MAX_SETBACKS = 12 };

static const struct attribute_class *class_of(const struct exchange *exchange)
{
	return exchange->block.port->device->subnet->classes[exchange->attribute];
}

static void withhold(struct sessions *all, uint16_t attribute)
{
	size_t kind = 0;

	/* There is an element for each class, so this cannot run out. */
	while (kind < all->withheld_count && all->withheld[kind].attribute != attribute)
		kind++;
	if (kind == all->withheld_count)
		all->withheld[all->withheld_count++] = (struct withheld_sets){ attribute, 0 };
	all->withheld[kind].count++;
}

static void begin_request(struct exchange *exchange, uint8_t method)
{
	const struct attribute_class *class = class_of(exchange);
	struct mad_header header = { .method = method,
				     .attribute = class->id,
				     .modifier = class->modifier(exchange->block) };

	memset(&exchange->request, 0, sizeof(exchange->request));
	mad_header_encode(&header, exchange->request.mad);
}

static bool is_to_be_read(const struct sessions *all, const struct exchange *exchange,
			  enum block_state state)
{
	const struct attribute_class *class = class_of(exchange);
	enum stage stage = exchange->stage;

	if (state == BLOCK_AUDIT_DUE)
		return stage == STAGE_AUDIT || stage == STAGE_REPROBE;
	if (state != BLOCK_UNKNOWN || !class->is_observed)
		return false;
	return stage == (exchange_is_probe(exchange) ? port_probe_stage(exchange->block.port) :
						       STAGE_OBSERVE) &&
	       class->is_observed(all->setup.intent, exchange->block);
}

static enum want ask_class(const struct sessions *all, struct exchange *exchange, bool is_known)
{
	const struct attribute_class *class = class_of(exchange);
	const uint8_t *held = is_known ? block_held(exchange->block, exchange->attribute) : NULL;

	begin_request(exchange, UMAD_METHOD_SET);

	enum want want = class->want[exchange->stage](all->setup.intent, exchange->block, held,
						      &exchange->request);

	if (want != WANT_CONTENTS)
		return want;
	return held && !memcmp(held, request_data(&exchange->request), class->cached_bytes) ?
		       WANT_NOTHING :
		       WANT_SET;
}

static bool needs_request(struct sessions *all, struct exchange *exchange)
{
	const struct attribute_class *class = class_of(exchange);
	const struct block_status *status = block_status(exchange->block, exchange->attribute);
	enum want want = WANT_NOTHING;

	if (status->setbacks >= MAX_SETBACKS)
		return false;
	if (is_to_be_read(all, exchange, status->state))
		want = WANT_READ;
	else if (class->want[exchange->stage] && all->write_mode != WRITES_OFF)
		want = ask_class(all, exchange, status->state >= BLOCK_AUDIT_DUE);
	if (want == WANT_READ) {
		begin_request(exchange, UMAD_METHOD_GET);
		exchange->request.once =
			class->is_read_once && class->is_read_once(exchange->block);
	}
	if (want != WANT_SET || all->write_mode == WRITES_ON)
		return want != WANT_NOTHING;
	withhold(all, class->id);
	return false;
}

static bool takes_part(const struct attribute_class *class, enum attribute attribute,
		       enum stage stage)
{
	if ((attribute == ATTRIBUTE_NEIGHBOUR) != (stage >= STAGE_PROBE))
		return false;
	return class->want[stage] || stage >= STAGE_AUDIT ||
	       (stage == STAGE_OBSERVE && class->is_observed);
}

/* The cursor stays on a block until that needs nothing more, so it is asked again after a reply. */
static bool next_of_attribute(struct turn *turn, struct exchange *exchange)
{
	struct sessions *all = turn->session->all;
	struct device *device = turn->session->device;
	const struct attribute_class *class = device->subnet->classes[exchange->attribute];
	struct cursor *cursor = &turn->cursor;
	unsigned int last_port = class->is_per_switch ? 0 : device->info.port_count;
	bool skips = class->next_to_write && class->want[exchange->stage];

	if (!takes_part(class, exchange->attribute, exchange->stage))
		return false;
	for (; cursor->port <= last_port; cursor->port++, cursor->block = 0) {
		struct device_port *port = &device->ports[cursor->port];
		uint32_t count = class->blocks(all->setup.intent, port);

		if (!count || !paths_reach(port))
			continue;
		blocks_reserve(port, exchange->attribute, count);
		for (; cursor->block < count; cursor->block++) {
			exchange->block = (struct block_ref){ port, cursor->block };
			if (skips)
				cursor->block = exchange->block.number =
					class->next_to_write(all->setup.intent, exchange->block);
			if (cursor->block >= count)
				break;
			if (needs_request(all, exchange))
				return true;
		}
	}
	return false;
}

bool reconcile_next(struct turn *turn, enum stage stage, struct exchange *exchange)
{
	struct device *device = turn->session->device;
	struct cursor *cursor = &turn->cursor;

	exchange->purpose = ASKS_BLOCK;
	exchange->stage = stage;
	while (device->due[stage]) {
		exchange->attribute = (enum attribute)__builtin_ctz(device->due[stage]);
		if (cursor->stage != stage || cursor->attribute != exchange->attribute)
			*cursor = (struct cursor){ (uint8_t)stage, (uint8_t)exchange->attribute,
						   !device_is_switch(device), 0 };
		if (next_of_attribute(turn, exchange))
			return true;
		device->due[stage] &= ~ATTRIBUTE_BIT(exchange->attribute);
		cursor->attribute = ATTRIBUTE_COUNT;
	}
	return false;
}

void reconcile_note_sent(struct exchange *exchange)
{
	const struct attribute_class *class = class_of(exchange);
	struct block_status *status = block_status(exchange->block, exchange->attribute);
	struct device_port *port = exchange->block.port;

	if (exchange_is_set(exchange)) {
		status->state = BLOCK_WRITING;
		if (class->note_set)
			class->note_set(exchange->block, request_data(&exchange->request));
		return;
	}
	exchange->is_audit = status->state >= BLOCK_AUDIT_DUE;
	status->state = exchange->is_audit ? BLOCK_KNOWN : BLOCK_READING;
	if (exchange->attribute == ATTRIBUTE_PORT_INFO)
		port->read_at = ++port->device->subnet->clock;
}

static void store_reply(const struct exchange *exchange, struct block_reply *reply)
{
	struct block_status *status = block_status(exchange->block, exchange->attribute);

	reply->differs = block_store(exchange->block, exchange->attribute, reply->data);
	/* A block that became unknown meanwhile stays so: the reply may be older than the cause. */
	if (status->state == BLOCK_READING || status->state == BLOCK_WRITING)
		status->state = BLOCK_KNOWN;
}

static unsigned int weigh_setback(const struct exchange *exchange, const struct block_reply *reply)
{
	const struct attribute_class *class = class_of(exchange);

	if (exchange_is_probe(exchange))
		return 0;
	if (reply->result == -EREMOTEIO)
		return WEIGHT_OF_REFUSAL;
	/* The silence of any other request counts against the whole device. */
	if (!reply->data)
		return reply->result == -ETIMEDOUT && exchange->request.once ? WEIGHT_OF_LOSS : 0;
	if (!reply->is_set)
		return 0;
	return (class->took_effect ? class->took_effect(reply) :
				     !memcmp(reply->data, exchange->request.mad + SMP_DATA_AT,
					     class->cached_bytes)) ?
		       0 :
		       WEIGHT_OF_NO_EFFECT;
}

bool reconcile_take_reply(const struct exchange *exchange, int result, const uint8_t *mad)
{
	const struct attribute_class *class = class_of(exchange);
	struct device_port *port = exchange->block.port;
	struct mad_header answer = mad ? mad_header_decode(mad) : (struct mad_header){ 0 };
	struct block_reply reply = {
		.block = exchange->block,
		.request = &exchange->request,
		.is_set = exchange_is_set(exchange),
		.was_audit = exchange->is_audit,
		.result = result,
		.status = mad_header_status(&answer),
		.data = result ? NULL : mad + SMP_DATA_AT,
	};

	/* A restart that was noticed meanwhile may have emptied the cache. */
	blocks_reserve(port, exchange->attribute, exchange->block.number + 1);

	struct block_status *status = block_status(exchange->block, exchange->attribute);
	unsigned int setback = weigh_setback(exchange, &reply);

	if (setback)
		status->setbacks += (uint8_t)setback;
	else if (reply.is_set && !result)
		status->setbacks = 0;

	bool goes_on = status->setbacks < MAX_SETBACKS;

	reply.was_audit = reply.was_audit && status->state >= BLOCK_AUDIT_DUE;
	if (reply.data)
		store_reply(exchange, &reply);
	else if (reply.was_audit && !exchange_is_probe(exchange))
		status->state = BLOCK_AUDIT_DUE;
	else /* A Set that failed may have been applied in part. */
		block_invalidate(port, exchange->attribute, exchange->block.number);
	device_outdate_view(port->device);
	if (class->observe)
		class->observe(exchange->turn->session->all->setup.intent, &reply);
	return goes_on;
}
