#include "sm/congestion/visit.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

/* The bits of a status that say which version, method, attribute or value is not supported. */
enum { STATUS_CODE_MASK = 0x1c };

static uint64_t wanted_key(const struct visit_goal *goal)
{
	return goal->wants_key ? cc_key_wanted(&goal->keys) : 0;
}

static void encode_key(const struct visit *visit, const struct visit_goal *goal, uint8_t *mad)
{
	uint64_t key = wanted_key(goal);

	congestion_key_encode(&(struct congestion_key){ key, key != 0, key ? CC_KEY_LEASE_S : 0 },
			      mad);
}

/* This manager's keys are recognised by their lease. A port without an M_Key keeps any other. */
static bool is_own_key(const struct congestion_key *held)
{
	return held->key && held->lease_s == CC_KEY_LEASE_S;
}

static bool key_is_right(const struct visit *visit, const struct visit_goal *goal,
			 const uint8_t *mad)
{
	struct congestion_key held = congestion_key_decode(mad);
	uint64_t key = wanted_key(goal);

	return key ? held.key == key && held.is_protected && is_own_key(&held) : !is_own_key(&held);
}

static struct congestion_switch wanted_of_switch(const struct congestion_options *options)
{
	struct congestion_switch setting = {
		.control_map = options->sw.control_map,
		.threshold = (uint8_t)options->sw.threshold,
		.packet_size = (uint8_t)options->sw.packet_size,
		.starvation_threshold = (uint8_t)options->sw.credit_starvation_threshold,
		.return_delay = options->sw.credit_starvation_return_delay,
		.marking_rate = (uint16_t)options->sw.marking_rate,
	};

	memcpy(setting.victim_mask, options->sw.victim_mask.bytes, CONGESTION_MASK_BYTES);
	memcpy(setting.credit_mask, options->sw.credit_mask.bytes, CONGESTION_MASK_BYTES);
	return setting;
}

static void encode_switch(const struct visit *visit, const struct visit_goal *goal, uint8_t *mad)
{
	struct congestion_switch wanted = wanted_of_switch(goal->options);

	congestion_switch_encode(&wanted, mad);
}

static bool switch_is_right(const struct visit *visit, const struct visit_goal *goal,
			    const uint8_t *mad)
{
	struct congestion_switch held = congestion_switch_decode(mad);
	struct congestion_switch wanted = wanted_of_switch(goal->options);
	uint32_t differing = 0;

	/* A switch need not keep the bits of ports that it lacks. */
	for (unsigned int port = 0; port <= goal->port_count; port++) {
		unsigned int byte = CONGESTION_MASK_BYTES - 1 - port / 8, bit = 1U << port % 8;

		if ((held.victim_mask[byte] ^ wanted.victim_mask[byte]) & bit)
			differing |= CONGESTION_SETS_VICTIM_MASK;
		if ((held.credit_mask[byte] ^ wanted.credit_mask[byte]) & bit)
			differing |= CONGESTION_SETS_CREDIT_MASK;
	}
	if (held.threshold != wanted.threshold || held.packet_size != wanted.packet_size)
		differing |= CONGESTION_SETS_THRESHOLD;
	if (held.starvation_threshold != wanted.starvation_threshold ||
	    held.return_delay != wanted.return_delay)
		differing |= CONGESTION_SETS_STARVATION;
	if (held.marking_rate != wanted.marking_rate)
		differing |= CONGESTION_SETS_MARKING_RATE;
	return !(differing & wanted.control_map);
}

static struct congestion_ca wanted_of_ca(const struct congestion_options *options)
{
	struct congestion_ca setting = { .port_control = (uint16_t)options->ca.port_control,
					 .control_map = (uint16_t)options->ca.control_map };

	for (unsigned int sl = 0; sl < CONGESTION_SLS; sl++)
		setting.sls[sl] = (struct congestion_ca_entry){
			.timer = options->ca.ccti_timer.values[sl],
			.increase = (uint8_t)options->ca.ccti_increase.values[sl],
			.trigger_threshold = (uint8_t)options->ca.trigger_threshold.values[sl],
			.least_index = (uint8_t)options->ca.ccti_min.values[sl],
		};
	return setting;
}

static void encode_ca(const struct visit *visit, const struct visit_goal *goal, uint8_t *mad)
{
	struct congestion_ca wanted = wanted_of_ca(goal->options);

	congestion_ca_encode(&wanted, mad);
}

static bool ca_is_right(const struct visit *visit, const struct visit_goal *goal,
			const uint8_t *mad)
{
	struct congestion_ca held = congestion_ca_decode(mad), wanted = wanted_of_ca(goal->options);

	for (unsigned int sl = 0; sl < CONGESTION_SLS; sl++) {
		const struct congestion_ca_entry *is = &held.sls[sl], *should = &wanted.sls[sl];

		if (wanted.control_map >> sl & 1 &&
		    (is->timer != should->timer || is->increase != should->increase ||
		     is->trigger_threshold != should->trigger_threshold ||
		     is->least_index != should->least_index))
			return false;
	}
	/* The other bits are reserved. */
	return !((held.port_control ^ wanted.port_control) & 1);
}

/* Without a table in the options, an adapter gets one entry, which delays nothing. */
static unsigned int wanted_entries(const struct visit_goal *goal)
{
	return MAX(goal->options->cct.count, 1U);
}

static unsigned int fitting_entries(const struct visit *visit, const struct visit_goal *goal)
{
	return MIN(wanted_entries(goal),
		   visit->table_blocks * (unsigned int)CONGESTION_BLOCK_ENTRIES);
}

/* Returns how many of its entries are in use. */
static size_t wanted_block(const struct visit *visit, const struct visit_goal *goal,
			   struct congestion_block *block)
{
	size_t entries = fitting_entries(visit, goal);
	size_t first = (size_t)visit->block * CONGESTION_BLOCK_ENTRIES;
	size_t count = MIN(entries - first, CONGESTION_BLOCK_ENTRIES);

	*block = (struct congestion_block){ .highest_index = (uint16_t)(entries - 1) };
	memcpy(block->delays, &goal->options->cct.entries[first], count * sizeof(*block->delays));
	return count;
}

static void encode_block(const struct visit *visit, const struct visit_goal *goal, uint8_t *mad)
{
	struct congestion_block wanted;

	wanted_block(visit, goal, &wanted);
	congestion_block_encode(&wanted, mad);
}

static bool block_is_right(const struct visit *visit, const struct visit_goal *goal,
			   const uint8_t *mad)
{
	struct congestion_block held = congestion_block_decode(mad), wanted;
	size_t count = wanted_block(visit, goal, &wanted);

	return held.highest_index == wanted.highest_index &&
	       !memcmp(held.delays, wanted.delays, count * sizeof(*held.delays));
}

struct subject {
	enum congestion_attribute attribute;
	/* Both are NULL for an attribute that is only read. */
	bool (*is_right)(const struct visit *visit, const struct visit_goal *goal,
			 const uint8_t *mad);
	void (*encode)(const struct visit *visit, const struct visit_goal *goal, uint8_t *mad);
};

static const struct subject *subject_of(const struct visit *visit, const struct visit_goal *goal)
{
	static const struct subject of_switch = { CONGESTION_SWITCH_SETTING, switch_is_right,
						  encode_switch };
	static const struct subject subjects[STEP_DONE] = {
		[STEP_INFO] = { CONGESTION_INFO, NULL, NULL },
		[STEP_KEY] = { CONGESTION_KEY_INFO, key_is_right, encode_key },
		[STEP_SETTING] = { CONGESTION_CA_SETTING, ca_is_right, encode_ca },
		[STEP_TABLE] = { CONGESTION_TABLE, block_is_right, encode_block },
	};

	return visit->step == STEP_SETTING && goal->is_switch ? &of_switch : &subjects[visit->step];
}

void visit_next_request(const struct visit *visit, const struct visit_goal *goal, uint8_t *mad)
{
	const struct subject *subject = subject_of(visit, goal);

	congestion_request(mad, visit->is_writing ? UMAD_METHOD_SET : UMAD_METHOD_GET,
			   subject->attribute, visit->block, visit->key);
	if (visit->is_writing)
		subject->encode(visit, goal, mad);
}

static void advance(struct visit *visit, const struct visit_goal *goal)
{
	visit->is_writing = false;
	if (visit->step == STEP_TABLE)
		visit->block++;
	else
		visit->step++;
	if ((visit->step == STEP_SETTING && !goal->options) ||
	    (visit->step == STEP_TABLE && goal->is_switch)) {
		visit->step = STEP_DONE;
	} else if (visit->step == STEP_TABLE &&
		   visit->block * (unsigned int)CONGESTION_BLOCK_ENTRIES >=
			   fitting_entries(visit, goal)) {
		visit->step = STEP_DONE;
		if (!visit->trouble && fitting_entries(visit, goal) < goal->options->cct.count)
			visit->trouble = VISIT_TABLE_TOO_SMALL;
	}
}

/* An agent drops a request with the wrong key, so the visit starts again with another. */
static void take_silence(struct visit *visit, const struct visit_goal *goal)
{
	bool has_guess = cc_key_next_guess(&goal->keys, visit->first_key, &visit->guess_position,
					   &visit->key);

	visit->step = has_guess ? STEP_INFO : STEP_DONE;
	visit->trouble = has_guess ? VISIT_FINE : VISIT_SILENT;
	visit->block = 0;
	visit->is_writing = false;
}

/* The other attributes are still worth setting. */
static void take_refusal(struct visit *visit, const struct visit_goal *goal)
{
	visit->trouble = VISIT_REFUSED;
	visit->refused = subject_of(visit, goal)->attribute;
	advance(visit, goal);
}

static void take_bad_status(struct visit *visit, const struct visit_goal *goal, uint16_t status)
{
	if (visit->step == STEP_INFO) {
		visit->trouble = status & STATUS_CODE_MASK ? VISIT_UNSUPPORTED : VISIT_REFUSED;
		visit->refused = CONGESTION_INFO;
		visit->step = STEP_DONE;
	} else if (visit->step == STEP_KEY && !visit->is_writing && !wanted_key(goal)) {
		advance(visit, goal);
	} else {
		take_refusal(visit, goal);
	}
}

static void take_key(struct visit *visit, const uint8_t *mad)
{
	struct congestion_key held = congestion_key_decode(mad);

	visit->holds_own_key = is_own_key(&held);
	if (held.key)
		visit->key = held.key;
}

void visit_take_reply(struct visit *visit, const struct visit_goal *goal, int result,
		      const uint8_t *mad)
{
	const struct subject *subject = subject_of(visit, goal);

	if (result == -ETIMEDOUT) {
		take_silence(visit, goal);
		return;
	}
	if (result) {
		take_bad_status(visit, goal, mad_header_decode(mad).status);
		return;
	}
	if (visit->step == STEP_INFO)
		visit->table_blocks = (uint8_t)congestion_table_capacity(mad);
	if (visit->step == STEP_KEY)
		take_key(visit, mad);
	if (!subject->is_right || subject->is_right(visit, goal, mad)) {
		advance(visit, goal);
	} else if (visit->is_writing) {
		take_refusal(visit, goal);
	} else {
		visit->differences++;
		if (goal->may_write)
			visit->is_writing = true;
		else
			advance(visit, goal);
	}
}
