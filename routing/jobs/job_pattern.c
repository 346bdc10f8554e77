#include "routing/jobs/job_pattern.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define SEPARATORS ", \t"

struct builder {
	struct job_pattern *pattern;
	uint32_t servers;
	size_t capacity;
};

static void add_flow(struct builder *builder, uint32_t from, uint32_t to, uint32_t stride)
{
	if (from != to)
		*ARRAY_PUSH(builder->pattern->flows, builder->pattern->flow_count,
			    builder->capacity) = (struct job_flow){ from, to, stride, 0 };
}

static void add_ring(struct builder *builder, uint32_t stride)
{
	for (uint32_t rank = 0; rank < builder->servers; rank++)
		add_flow(builder, rank, (rank + stride) % builder->servers,
			 stride % builder->servers);
}

/* NCCL's second tree is its first one mirrored or, for an odd size, moved on by one rank. */
static uint32_t rank_in_second_tree(uint32_t rank, uint32_t servers)
{
	return servers % 2 ? (rank + 1) % servers : servers - 1 - rank;
}

/*
 * Adds the flows of a binary subtree below parent, in both of NCCL's trees. It has the ranks
 * between base and base + 2 * half, with the middle one on top.
 */
static void add_subtree(struct builder *builder, uint32_t parent, uint32_t base, uint32_t half)
{
	uint32_t top = base + half, servers = builder->servers;

	if (!half)
		return;
	add_subtree(builder, top < servers ? top : parent, base, half / 2);
	if (top >= servers)
		return;
	add_subtree(builder, top, top, half / 2);
	add_flow(builder, parent, top, 0);
	add_flow(builder, top, parent, 0);
	parent = rank_in_second_tree(parent, servers);
	top = rank_in_second_tree(top, servers);
	add_flow(builder, parent, top, 0);
	add_flow(builder, top, parent, 0);
}

static void add_trees(struct builder *builder)
{
	uint32_t half = 1;

	while (2 * half < builder->servers)
		half *= 2;
	add_subtree(builder, 0, 0, half);
}

static int add_word(struct builder *builder, const char *word, struct error *error)
{
	const char *colon = strchr(word, ':');
	uint64_t from, number;
	char start[16];

	if (!strcmp(word, "all-to-all")) {
		builder->pattern->has_phase[JOB_ALL_TO_ALL] = true;
		return 0;
	}
	builder->pattern->has_phase[JOB_FLOWS] = true;
	snprintf(start, sizeof(start), "%.*s", colon ? (int)(colon - word) : 0, word);

	bool has_number = colon && (size_t)(colon - word) < sizeof(start) &&
			  text_to_unsigned(colon + 1, INT32_MAX, &number);

	if (!strcmp(word, "ring"))
		add_ring(builder, 1);
	else if (!strcmp(word, "tree"))
		add_trees(builder);
	else if (has_number && number && !strcmp(start, "ring"))
		add_ring(builder, (uint32_t)number);
	else if (!has_number || !text_to_unsigned(start, INT32_MAX, &from))
		return error_set(
			error, -EINVAL,
			"\"%.40s\" is no pattern; there are ring, ring:STRIDE, tree, all-to-all, and FROM:TO for a flow between two ranks",
			word);
	else if (MAX(from, number) >= builder->servers || from == number)
		return error_set(
			error, -EINVAL,
			"the flow %.40s must join two of the job's %u ranks, which count from 0",
			word, builder->servers);
	else
		add_flow(builder, (uint32_t)from, (uint32_t)number, 0);
	if (builder->pattern->flow_count > JOB_MAX_FLOWS)
		return error_set(error, -E2BIG, "a pattern may have at most %d flows on a rail",
				 JOB_MAX_FLOWS);
	return 0;
}

static int compare_flows(const void *left, const void *right)
{
	const struct job_flow *a = left, *b = right;

	if (a->to != b->to)
		return COMPARE(a->to, b->to);
	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(b->stride, a->stride);
}

/* Neither the sender's port nor the receiver's may be asked for more than its rate. */
static void divide_rates(struct job_pattern *pattern, uint32_t servers)
{
	uint32_t *sent = xcalloc(servers, sizeof(*sent));
	uint32_t *received = xcalloc(servers, sizeof(*received));
	struct job_flow *flows = pattern->flows;
	size_t kept = 0;

	qsort(flows, pattern->flow_count, sizeof(*flows), compare_flows);
	for (size_t i = 0; i < pattern->flow_count; i++) {
		if (kept && flows[kept - 1].from == flows[i].from &&
		    flows[kept - 1].to == flows[i].to)
			continue;
		sent[flows[i].from]++;
		received[flows[i].to]++;
		flows[kept++] = flows[i];
	}
	pattern->flow_count = kept;
	for (size_t i = 0; i < kept; i++)
		flows[i].parts = MAX(sent[flows[i].from], received[flows[i].to]);
	free(sent);
	free(received);
}

int job_pattern_parse(const char *text, uint32_t server_count, struct job_pattern *pattern,
		      struct error *error)
{
	struct builder builder = { pattern, server_count, 0 };
	char *words = xstrdup(text), *rest;
	size_t length = 0;
	int code = 0;

	*pattern = (struct job_pattern){ .text = xcalloc(strlen(text) + 1, 1) };
	for (char *word = strtok_r(words, SEPARATORS, &rest); word && !code;
	     word = strtok_r(NULL, SEPARATORS, &rest)) {
		if (length)
			pattern->text[length++] = ',';
		for (char *letter = word; *letter; letter++)
			pattern->text[length++] = *letter = (char)tolower((unsigned char)*letter);
		code = add_word(&builder, word, error);
	}
	free(words);
	if (!length)
		code = error_set(error, -EINVAL, "the pattern is empty");
	if (code)
		job_pattern_clear(pattern);
	else if (pattern->flows)
		divide_rates(pattern, server_count);
	return code;
}

void job_pattern_clear(struct job_pattern *pattern)
{
	free(pattern->text);
	free(pattern->flows);
	*pattern = (struct job_pattern){ 0 };
}
