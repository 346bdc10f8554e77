#include "fabric/dump/port_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/scan.h"

enum { ADAPTER_MAX_PORTS = 4 };

/* The rows in some order, to search them. */
struct row_index {
	struct port_row **rows;
	size_t count;
	int (*compare)(const void *left, const void *right);
};

void row_end_name(struct row_end *row_end, const char *start, const char *end)
{
	while (start < end && isblank((unsigned char)*start))
		start++;
	while (start < end && isblank((unsigned char)end[-1]))
		end--;
	snprintf(row_end->name, sizeof(row_end->name), "%.*s", (int)(end - start), start);
}

int row_end_number(struct draft *draft, struct row_end *end, uint64_t number)
{
	struct cable_end checked;
	int code = draft_set_port(draft, &checked, number);

	if (!code)
		end->number = checked.number;
	return code;
}

int port_rows_add(struct draft *draft, struct port_rows *rows, const struct port_row *row)
{
	if (rows->count == TOPOLOGY_MAX_PORTS)
		return draft_fail_too_large(draft);
	*ARRAY_PUSH(rows->rows, rows->count, rows->capacity) = *row;
	rows->rows[rows->count - 1].line = draft->place.number;
	return 0;
}

static const struct port_row *row_at(const void *element)
{
	return *(struct port_row *const *)element;
}

static int compare_without_guids(const struct row_end *a, const struct row_end *b)
{
	if (a->lid != b->lid)
		return COMPARE(a->lid, b->lid);
	return a->number != b->number ? COMPARE(a->number, b->number) : strcmp(a->name, b->name);
}

static int by_ends_without_guids(const void *left, const void *right)
{
	int order = compare_without_guids(&row_at(left)->near, &row_at(right)->near);

	return order ? order : compare_without_guids(&row_at(left)->far, &row_at(right)->far);
}

static int by_near_port(const void *left, const void *right)
{
	const struct row_end *a = &row_at(left)->near, *b = &row_at(right)->near;

	if (a->guid != b->guid)
		return COMPARE(a->guid, b->guid);
	return *a->label || *b->label ? strcasecmp(a->label, b->label) :
					COMPARE(a->number, b->number);
}

static int by_near_guid(const void *left, const void *right)
{
	return COMPARE(row_at(left)->near.guid, row_at(right)->near.guid);
}

static int by_far_guid(const void *left, const void *right)
{
	return COMPARE(row_at(left)->far.guid, row_at(right)->far.guid);
}

static struct row_index index_rows(const struct port_rows *rows,
				   int (*compare)(const void *left, const void *right))
{
	struct row_index index = { xcalloc(rows->count, sizeof(*index.rows)), rows->count,
				   compare };

	for (size_t i = 0; i < rows->count; i++)
		index.rows[i] = &rows->rows[i];
	qsort(index.rows, index.count, sizeof(*index.rows), compare);
	return index;
}

/* A row that compares as equal to key, or NULL. If there are several, duplicate is another. */
static struct port_row *find_row(const struct row_index *index, const struct port_row *key,
				 const struct port_row **duplicate)
{
	struct port_row **found =
		bsearch(&key, index->rows, index->count, sizeof(*index->rows), index->compare);

	*duplicate = NULL;
	if (!found)
		return NULL;
	if (found > index->rows && !index->compare(found - 1, found))
		*duplicate = found[-1];
	else if (found + 1 < index->rows + index->count && !index->compare(found, found + 1))
		*duplicate = found[1];
	return *found;
}

/*
 * Several rows with one GUID mean a switch, since each port of an adapter has its own GUID. Returns
 * whether any row is not a switch's.
 */
static bool infer_types(struct port_rows *rows, const struct row_index *listed)
{
	bool lists_adapters = false;

	for (struct port_row *row = rows->rows; row < rows->rows + rows->count; row++) {
		const struct port_row *duplicate;

		find_row(listed, row, &duplicate);
		if (!row->type)
			row->type = duplicate || row->near.number > ADAPTER_MAX_PORTS ?
					    NODE_SWITCH :
					    NODE_CA;
		lists_adapters |= row->type != NODE_SWITCH;
	}
	return lists_adapters;
}

/* Without GUIDs, a cable's other row is the one that says the same from the other side. */
static int find_far_guids(struct draft *draft, struct port_rows *rows)
{
	struct row_index by_ends = index_rows(rows, by_ends_without_guids);
	int code = 0;

	for (struct port_row *row = rows->rows; !code && row < rows->rows + rows->count; row++) {
		const struct port_row mirrored = { .near = row->far, .far = row->near }, *duplicate;

		if (!row->far.number || row->far.guid)
			continue;

		const struct port_row *other = find_row(&by_ends, &mirrored, &duplicate);

		draft->place.number = row->line;
		if (duplicate)
			code = line_fail(
				&draft->place,
				"this cable may end on line %u or %u, since neither LIDs nor names tell them apart; iblinkinfo -l gives GUIDs",
				other->line, duplicate->line);
		else if (other)
			row->far.guid = other->near.guid;
	}
	free(by_ends.rows);
	return code;
}

/* An adapter's ports have consecutive GUIDs, so they agree on the GUID less the port's number. */
static int place_end(struct draft *draft, const struct row_end *from, enum node_type type,
		     struct cable_end *end)
{
	struct node node = { .guid = from->guid,
			     .system_guid = from->guid,
			     .type = (uint8_t)type,
			     .port_count = from->number };
	char id[sizeof("H-") + 16];
	int length = snprintf(id, sizeof(id), "%c-%016" PRIx64, type == NODE_SWITCH ? 'S' : 'H',
			      from->guid - (type == NODE_SWITCH ? 0 : from->number));
	int code = draft_mention(draft, id, (size_t)length, &end->node);

	if (code)
		return code;
	draft_describe(&node, from->name, strchr(from->name, '\0'));
	end->number = from->number;
	end->address = end->node->port0 = (struct port_address){ from->guid, from->lid, 0 };
	if (!end->node->declared_on)
		return draft_declare(draft, end->node, &node);
	end->node->node.port_count = MAX(end->node->node.port_count, from->number);
	return 0;
}

struct matcher {
	struct draft *draft;
	struct row_index listed, ports, mentioned;
	bool lists_adapters;
	uint64_t made_up_guids;
};

/*
 * A cable's far end has no row. That is fine for an adapter, in a file that lists only switches.
 * Otherwise the file was cut short.
 */
static int check_unlisted(const struct matcher *matcher, const struct port_row *row)
{
	const struct port_row mirrored = { .near = row->far }, *duplicate = NULL;

	if (row->far.guid)
		find_row(&matcher->mentioned, row, &duplicate);
	if (!matcher->lists_adapters && !duplicate && row->far.number <= ADAPTER_MAX_PORTS &&
	    !find_row(&matcher->listed, &mirrored, &duplicate))
		return 0;
	return line_fail(
		&matcher->draft->place,
		"this cable is not listed at its other end, \"%s\": is the file cut short?",
		row->far.name);
}

static int add_row(struct matcher *matcher, const struct port_row *row)
{
	struct draft *draft = matcher->draft;
	struct draft_cable cable = { .lanes = row->lanes, .speed = row->speed };
	const struct port_row mirrored = { .near = row->far }, *duplicate;
	struct row_end far = row->far;

	draft->place.number = row->line;
	if (!far.number)
		return row->type == NODE_SWITCH ?
			       place_end(draft, &row->near, row->type, &cable.near) :
			       0;

	const struct port_row *other = find_row(&matcher->ports, &mirrored, &duplicate);
	int code = other ? 0 : check_unlisted(matcher, row);

	if (!far.guid)
		far.guid = MADE_UP_GUID_BASE + 256 * ++matcher->made_up_guids;
	if (!code)
		code = place_end(draft, &row->near, row->type, &cable.near);
	if (!code)
		code = place_end(draft, other ? &other->near : &far, other ? other->type : NODE_CA,
				 &cable.far);
	if (!code)
		code = draft_add_cable(draft, &cable);
	if (code || other)
		return code;
	return draft_add_cable(draft,
			       &(struct draft_cable){ .near = cable.far, .far = cable.near });
}

int port_rows_finish(struct draft *draft, struct port_rows *rows)
{
	if (!rows->count)
		return 0;

	int code = find_far_guids(draft, rows);
	struct matcher matcher = { .draft = draft,
				   .listed = index_rows(rows, by_near_guid),
				   .ports = index_rows(rows, by_near_port),
				   .mentioned = index_rows(rows, by_far_guid) };

	matcher.lists_adapters = infer_types(rows, &matcher.listed);
	for (size_t i = 0; !code && i < rows->count; i++)
		code = add_row(&matcher, &rows->rows[i]);
	if (!code && matcher.made_up_guids)
		warnings_add(
			draft->warnings,
			"%s: %" PRIu64
			" ports have no lines of their own, and are taken for hosts with made-up GUIDs",
			draft->place.path, matcher.made_up_guids);
	free(matcher.listed.rows);
	free(matcher.ports.rows);
	free(matcher.mentioned.rows);
	return code;
}
