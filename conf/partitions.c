#include "conf/partitions.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/lines.h"
#include "conf/partition_rules.h"

enum { GUID_WARNINGS = 5 };

/* The rules for one port: those for its node type, for its GUID and for the manager. */
struct rule_cursor {
	struct {
		const struct partition_rule *next, *end;
	} runs[3];
};

const uint8_t broadcast_mgid[16] = { 0xff, 0x10, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff };

bool is_ip_mgid(const uint8_t *mgid)
{
	return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

struct partitions *partitions_create(void)
{
	struct partitions *partitions = xcalloc(1, sizeof(*partitions));

	partitions->list = xcalloc(1, sizeof(*partitions->list));
	partitions->list[0] =
		(struct partition){ .name = xstrdup("Default"), .pkey = PKEY_DEFAULT };
	partitions->count = 1;
	partitions->positions = xcalloc(PKEY_BASE_MASK + 1, sizeof(*partitions->positions));
	partitions->positions[PKEY_DEFAULT] = 1;
	return partitions;
}

static void give_ipoib(struct partition *partition, uint8_t mtu, uint8_t rate)
{
	struct partition_group broadcast = { .qkey = IPOIB_QKEY,
					     .mtu = mtu,
					     .rate = rate,
					     .sl = partition->sl,
					     .scope = LINK_LOCAL_SCOPE };

	memcpy(broadcast.mgid, broadcast_mgid, sizeof(broadcast.mgid));
	broadcast.mgid[1] |= LINK_LOCAL_SCOPE;
	partition->ipoib = true;
	partition->groups = xmemdup(&broadcast, sizeof(broadcast));
	partition->group_count = 1;
}

struct partitions *partitions_create_open(void)
{
	struct partitions *partitions = partitions_create();

	give_ipoib(partitions->list, DEFAULT_GROUP_MTU, DEFAULT_GROUP_RATE);
	partitions->rules = xcalloc(NODE_ROUTER, sizeof(*partitions->rules));
	for (unsigned int type = NODE_CA; type <= NODE_ROUTER; type++)
		partitions->rules[partitions->rule_count++] =
			(struct partition_rule){ .selector = (uint8_t)type,
						 .membership = MEMBER_FULL };
	partitions_finish(partitions);
	return partitions;
}

static int compare_selection(const struct partition_rule *a, const struct partition_rule *b)
{
	if (a->selector != b->selector)
		return COMPARE(a->selector, b->selector);
	return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->partition, b->partition);
}

static int compare_rules(const void *left, const void *right)
{
	const struct partition_rule *a = left, *b = right;
	int order = compare_selection(a, b);

	return order ? order : COMPARE(a->order, b->order);
}

static void put_pkey_in_mgids(const struct partition *partition)
{
	for (size_t i = 0; i < partition->group_count; i++) {
		uint8_t *mgid = partition->groups[i].mgid;

		if (is_ip_mgid(mgid)) {
			mgid[4] = (uint8_t)((partition->pkey | PKEY_FULL) >> 8);
			mgid[5] = (uint8_t)partition->pkey;
		}
	}
}

void partitions_finish(struct partitions *partitions)
{
	struct partition_rule *rules = partitions->rules;
	uint16_t free_pkey = 1;
	size_t kept = 0;

	for (size_t i = 0; i < partitions->count; i++) {
		struct partition *partition = &partitions->list[i];

		for (; !partition->pkey; free_pkey++)
			if (!partitions->positions[free_pkey])
				partition->pkey = free_pkey;
		partitions->positions[partition->pkey] = (uint16_t)(i + 1);
		put_pkey_in_mgids(partition);
	}
	if (rules)
		qsort(rules, partitions->rule_count, sizeof(*rules), compare_rules);
	for (size_t i = 0; rules && i < partitions->rule_count; i++)
		if (i + 1 == partitions->rule_count || compare_selection(&rules[i], &rules[i + 1]))
			rules[kept++] = rules[i];
	partitions->rule_count = kept;
	partitions->file_count = partitions->count;
}

bool partitions_clear_sls(struct partitions *partitions)
{
	bool had_sl = false;

	for (struct partition *partition = partitions->list;
	     partition < partitions->list + partitions->count; partition++) {
		had_sl |= partition->sl != 0;
		partition->sl = 0;
		for (size_t i = 0; i < partition->group_count; i++) {
			had_sl |= partition->groups[i].sl != 0;
			partition->groups[i].sl = 0;
		}
	}
	return had_sl;
}

static void append_copy(struct partitions *partitions, struct partition partition)
{
	partition.name = xstrdup(partition.name);
	if (partition.groups)
		partition.groups = xmemdup(partition.groups,
					   partition.group_count * sizeof(*partition.groups));
	partitions->list[partitions->count++] = partition;
	partitions->positions[partition.pkey] = (uint16_t)partitions->count;
}

static void put_live(struct partitions *partitions, const struct live_partition *live)
{
	uint16_t *position = &partitions->positions[live->pkey];

	if (!*position)
		*position = (uint16_t)++partitions->count;
	if (*position <= partitions->file_count)
		return;

	struct partition *partition = &partitions->list[*position - 1];

	free(partition->name);
	free(partition->groups);
	*partition = (struct partition){ xstrdup(live->name), live->pkey, .sl = live->sl };
	if (!live->ipoib)
		return;
	give_ipoib(partition, live->mtu, live->rate);
	put_pkey_in_mgids(partition);
}

/* Partitions that stay keep their order, so that their rules need no sorting. */
static void edit_list(struct partitions *after, const struct partitions *before,
		      const struct partition_edits *edits)
{
	const struct live_partition *first = edits->partitions;
	bool *is_deleted = xcalloc(before->count + 1, sizeof(*is_deleted)); /* by position */

	for (size_t i = 0; i < edits->partition_count; i++)
		if (!first[i].name)
			is_deleted[before->positions[first[i].pkey]] = true;
	for (size_t i = 0; i < before->count; i++)
		if (i < before->file_count || !is_deleted[i + 1])
			append_copy(after, before->list[i]);
	for (size_t i = 0; i < edits->partition_count; i++)
		if (first[i].name)
			put_live(after, &first[i]);
	free(is_deleted);
}

/* Sorted. The rule of a member that is removed has MEMBER_NONE. */
static struct partition_rule *rules_of_edits(const struct partitions *partitions,
					     const struct partition_edits *edits, size_t *count)
{
	size_t total = edits->added_count + edits->removed_count;
	struct partition_rule *rules = xcalloc(total + 1, sizeof(*rules));

	*count = 0;
	for (size_t i = 0; i < total; i++) {
		bool is_added = i < edits->added_count;
		const struct live_member *member =
			is_added ? &edits->added[i] : &edits->removed[i - edits->added_count];
		enum membership membership = member->is_full ? MEMBER_FULL : MEMBER_LIMITED;

		if (partitions->positions[member->pkey] > partitions->file_count)
			rules[(*count)++] = (struct partition_rule){
				.guid = member->port_guid,
				.partition = (uint16_t)(partitions->positions[member->pkey] - 1),
				.selector = SELECT_GUID,
				.membership = (uint8_t)(is_added ? membership : MEMBER_NONE),
				.index0 = member->index0,
			};
	}
	qsort(rules, *count, sizeof(*rules), compare_rules);
	return rules;
}

static void append_rule(struct partitions *partitions, const struct partition_rule *rule)
{
	if (rule->membership != MEMBER_NONE)
		partitions->rules[partitions->rule_count++] = *rule;
}

static void edit_rules(struct partitions *after, const struct partitions *before,
		       const struct partition_edits *edits)
{
	size_t count, next = 0;
	struct partition_rule *edited = rules_of_edits(after, edits, &count);

	after->rules = xreallocarray(NULL, before->rule_count + count + 1, sizeof(*after->rules));
	for (size_t i = 0; i < before->rule_count; i++) {
		struct partition_rule rule = before->rules[i];
		uint16_t position = after->positions[before->list[rule.partition].pkey];

		if (!position)
			continue;
		rule.partition = (uint16_t)(position - 1);
		while (next < count && compare_selection(&edited[next], &rule) < 0)
			append_rule(after, &edited[next++]);
		if (next == count || compare_selection(&edited[next], &rule))
			append_rule(after, &rule);
	}
	while (next < count)
		append_rule(after, &edited[next++]);
	free(edited);
}

struct partitions *partitions_edit(const struct partitions *partitions,
				   const struct partition_edits *edits)
{
	struct partitions *after = xmalloc(sizeof(*after));

	*after = (struct partitions){
		.list = xcalloc(partitions->count + edits->partition_count, sizeof(*after->list)),
		.from_file = partitions->from_file,
		.is_edited = true,
		.file_count = partitions->file_count,
		.path = partitions->path ? xstrdup(partitions->path) : NULL,
		.positions = xcalloc(PKEY_BASE_MASK + 1, sizeof(*after->positions)),
	};
	edit_list(after, partitions, edits);
	edit_rules(after, partitions, edits);
	return after;
}

void partitions_destroy(struct partitions *partitions)
{
	if (!partitions)
		return;
	for (size_t i = 0; i < partitions->count; i++) {
		free(partitions->list[i].name);
		free(partitions->list[i].groups);
	}
	free(partitions->list);
	free(partitions->rules);
	free(partitions->positions);
	free(partitions->path);
	free(partitions->text);
	free(partitions);
}

void partitions_visit_listed_ports(const struct partitions *partitions,
				   void (*visit)(void *context, const struct live_member *member),
				   void *context)
{
	for (size_t i = 0; i < partitions->rule_count; i++) {
		const struct partition_rule *rule = &partitions->rules[i];
		const struct partition *partition = &partitions->list[rule->partition];

		if (rule->selector == SELECT_GUID)
			visit(context, &(struct live_member){ rule->guid, partition->pkey,
							      rule->membership >= MEMBER_FULL,
							      partition->index0 || rule->index0 });
	}
}

uint64_t partitions_digest(const struct partitions *partitions)
{
	uint64_t digest = digest_add(0, partitions->count);

	for (size_t i = 0; i < partitions->rule_count; i++) {
		const struct partition_rule *rule = &partitions->rules[i];
		const struct partition *partition = &partitions->list[rule->partition];
		uint64_t words[] = { rule->selector,  rule->guid,
				     rule->order,     rule->membership,
				     partition->pkey, partition->index0 || rule->index0 };

		for (size_t j = 0; j < ARRAY_SIZE(words); j++)
			digest = digest_add(digest, words[j]);
	}
	return digest;
}

bool partitions_separate_hosts(const struct partitions *partitions)
{
	struct {
		const struct partition_rule *for_hosts;
		unsigned int limited_ports;
	} *tallies = xcalloc(partitions->count, sizeof(*tallies));
	const struct partition_rule *rules = partitions->rules;
	bool joins_all = false;

	for (size_t i = 0; i < partitions->rule_count; i++)
		if (rules[i].selector == NODE_CA && rules[i].membership >= MEMBER_FULL)
			tallies[rules[i].partition].for_hosts = &rules[i];
	for (size_t i = 0; i < partitions->rule_count; i++) {
		const struct partition_rule *for_hosts = tallies[rules[i].partition].for_hosts;

		/* The manager's port is a full member of the default partition in any case. */
		bool names_one_port = rules[i].selector == SELECT_GUID ||
				      (rules[i].selector == SELECT_SELF && rules[i].partition);

		tallies[rules[i].partition].limited_ports += for_hosts && names_one_port &&
							     rules[i].membership < MEMBER_FULL &&
							     rules[i].order > for_hosts->order;
	}
	for (size_t i = 0; i < partitions->count; i++)
		joins_all = joins_all || (tallies[i].for_hosts && tallies[i].limited_ports <= 1);
	free(tallies);
	return !joins_all;
}

/* The first rule that does not sort before key. */
static const struct partition_rule *first_rule(const struct partitions *partitions,
					       const struct partition_rule *key)
{
	const struct partition_rule *first = partitions->rules;

	for (size_t count = partitions->rule_count; count;)
		if (compare_selection(&first[count / 2], key) < 0) {
			first += count / 2 + 1;
			count -= count / 2 + 1;
		} else {
			count /= 2;
		}
	return first;
}

static struct rule_cursor rules_for(const struct partitions *partitions,
				    const struct partition_subject *subject, size_t from_partition)
{
	struct partition_rule keys[] = { { .selector = subject->node_type },
					 { .selector = SELECT_GUID, .guid = subject->port_guid },
					 { .selector = SELECT_SELF } };
	struct rule_cursor cursor = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(keys) - !subject->is_self; i++) {
		keys[i].partition = (uint16_t)from_partition;
		cursor.runs[i].next = first_rule(partitions, &keys[i]);
		keys[i].partition = UINT16_MAX;
		cursor.runs[i].end = first_rule(partitions, &keys[i]);
	}
	return cursor;
}

/* The rule that counts in the port's next partition, or NULL. */
static const struct partition_rule *next_rule(struct rule_cursor *cursor)
{
	const struct partition_rule *best = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(cursor->runs); i++) {
		const struct partition_rule *rule = cursor->runs[i].next;

		if (rule != cursor->runs[i].end &&
		    (!best || rule->partition < best->partition ||
		     (rule->partition == best->partition && rule->order > best->order)))
			best = rule;
	}
	for (size_t i = 0; best && i < ARRAY_SIZE(cursor->runs); i++)
		if (cursor->runs[i].next != cursor->runs[i].end &&
		    cursor->runs[i].next->partition == best->partition)
			cursor->runs[i].next++;
	return best;
}

/*
 * How many rules for the port's node type come next, before any rule of another kind. A policy may
 * have thousands of them, and they need no merging.
 */
static size_t count_unmixed_rules(const struct rule_cursor *cursor)
{
	const struct partition_rule *first = cursor->runs[0].next;
	size_t low = 0, high = (size_t)(cursor->runs[0].end - first);
	unsigned int limit = UINT16_MAX;

	for (size_t i = 1; i < ARRAY_SIZE(cursor->runs); i++)
		if (cursor->runs[i].next != cursor->runs[i].end)
			limit = MIN(limit, cursor->runs[i].next->partition);
	while (low < high)
		if (first[(low + high) / 2].partition < limit)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low;
}

enum membership partitions_membership(const struct partitions *partitions,
				      const struct partition *partition,
				      const struct partition_subject *subject)
{
	size_t index = (size_t)(partition - partitions->list);
	struct rule_cursor cursor = rules_for(partitions, subject, index);
	const struct partition_rule *rule = next_rule(&cursor);
	enum membership listed = rule && rule->partition == index ? rule->membership : MEMBER_NONE;

	return index ? listed : MAX(listed, subject->is_self ? MEMBER_FULL : MEMBER_LIMITED);
}

static size_t put_keys(uint16_t *keys, uint16_t pkey, enum membership membership, bool allow_both)
{
	keys[0] = membership == MEMBER_LIMITED ? pkey : pkey | PKEY_FULL;
	if (membership != MEMBER_BOTH || !allow_both)
		return 1;
	keys[1] = pkey;
	return 2;
}

size_t partitions_keys_of(const struct partitions *partitions,
			  const struct partition_subject *subject, bool allow_both, uint16_t *keys)
{
	struct rule_cursor cursor = rules_for(partitions, subject, 1);
	bool index0_is_taken = partitions->list[0].index0;
	size_t count =
		put_keys(keys, PKEY_DEFAULT,
			 partitions_membership(partitions, partitions->list, subject), allow_both);

	for (size_t unmixed = 0;;) {
		unmixed = unmixed ? unmixed : count_unmixed_rules(&cursor);

		const struct partition_rule *rule =
			unmixed ? cursor.runs[0].next++ : next_rule(&cursor);

		if (!rule)
			break;
		unmixed -= unmixed > 0;

		const struct partition *partition = &partitions->list[rule->partition];
		size_t position = count;

		count += put_keys(keys + position, partition->pkey, rule->membership, allow_both);
		if ((partition->index0 || rule->index0) && !index0_is_taken) {
			uint16_t key = keys[position];

			memmove(keys + 1, keys, position * sizeof(*keys));
			keys[0] = key;
			index0_is_taken = true;
		}
	}
	return count;
}

const struct partition *partitions_find(const struct partitions *partitions, uint16_t pkey)
{
	uint16_t position = partitions->positions[pkey & PKEY_BASE_MASK];

	return position ? &partitions->list[position - 1] : NULL;
}

void partitions_check_guids(const struct partitions *partitions, const struct topology *topology,
			    const struct warnings *warnings)
{
	unsigned int unknown = 0;

	for (size_t i = 0; i < partitions->rule_count; i++) {
		const struct partition_rule *rule = &partitions->rules[i];
		struct line line = { .path = partitions->path, .number = rule->line };

		if (rule->selector != SELECT_GUID || (i && rule[-1].guid == rule->guid) ||
		    topology_find_end_port(topology, rule->guid) != NO_INDEX ||
		    unknown++ >= GUID_WARNINGS)
			continue;
		line_warn(&line, warnings, "0x%016" PRIx64 " is %s", rule->guid,
			  topology_find_node(topology, rule->guid) == NO_INDEX ?
				  "not a port of the fabric" :
				  "a node's GUID, but partitions need port GUIDs");
	}
	if (unknown > GUID_WARNINGS)
		warnings_add(warnings, "%s: %u more GUIDs are not ports of the fabric",
			     partitions->path, unknown - GUID_WARNINGS);
}
