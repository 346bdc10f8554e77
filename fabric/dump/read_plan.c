#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "base/text.h"
#include "fabric/dump/draft.h"
#include "fabric/dump/plan.h"
#include "fabric/dump/plan_columns.h"

/* Headings are looked for only this far down, which keeps large dumps quick. */
enum { MAX_TITLE_LINES = 100 };
enum { MAX_ROW_LINES = 50 };

struct plan_reader {
	struct cells *cells;
	struct plan_columns columns;
	char separator;
	bool is_within_row, has_warned_of_rate;
	struct line row_start;
};

struct cabling_plan *cabling_plan_create(const char *path)
{
	struct cabling_plan *plan = xcalloc(1, sizeof(*plan));

	plan->path = xstrdup(path);
	return plan;
}

void cabling_plan_destroy(struct cabling_plan *plan)
{
	if (!plan)
		return;
	free(plan->path);
	free(plan->cables);
	free(plan);
}

/* A Quantum-2 labels its ports CHIP/CAGE/HALF, with two ports to a cage. */
static bool parse_cage_label(const char *at, uint64_t *number)
{
	uint64_t cage, half;

	scan_text(&at, "IB");
	if (!scan_text(&at, "1/") || !scan_decimal(&at, &cage) || !scan_text(&at, "/") ||
	    !scan_decimal(&at, &half) || *at || !cage || cage > NODE_MAX_PORTS || !half || half > 2)
		return false;
	*number = 2 * (cage - 1) + half;
	return true;
}

/* "17", "Port 17", "P17", a spreadsheet's "17.0", or the switch's own "IB1/17". */
static bool parse_port_number(const char *at, uint64_t *number)
{
	if (parse_cage_label(at, number))
		return true;
	if (!scan_text(&at, "Port") && !scan_text(&at, "P"))
		scan_text(&at, "IB1/");
	if (!scan_decimal(&at, number))
		return false;
	if (scan_text(&at, ".0") || scan_text(&at, ",0"))
		at += strspn(at, "0");
	return !*at;
}

static int copy_name(char *to, size_t size, const char *text, size_t length, struct error *why)
{
	if (length >= size)
		return error_set(why, -EINVAL, "\"%.30s...\" is longer than %zu bytes", text,
				 size - 1);
	snprintf(to, size, "%.*s", (int)length, text);
	text_make_printable(to);
	return 0;
}

int planned_end_parse(const char *device, const char *port, struct planned_end *end,
		      struct error *why)
{
	uint64_t number = 0;

	if (copy_name(end->device, sizeof(end->device), device, strlen(device), why))
		return -EINVAL;
	if (!*port)
		return 0;
	/* "mlx5_0", or "mlx5_0/2" for its second port. */
	if (!parse_port_number(port, &number) && isalpha((unsigned char)*port)) {
		size_t length = strcspn(port, "/:");

		if (copy_name(end->adapter, sizeof(end->adapter), port, length, why))
			return -EINVAL;
		if (!port[length])
			return 0;
		port += length + 1;
	}
	if (!parse_port_number(port, &number) || !number || number > NODE_MAX_PORTS)
		return error_set(
			why, -EINVAL,
			"port \"%.30s\" of \"%s\": expected a number from 1 to %d, a label such as 1/9/2, or an adapter such as mlx5_0",
			port, end->device, NODE_MAX_PORTS);
	end->number = (uint8_t)number;
	return 0;
}

/* "4xHDR", "HDR", or with the total in Gb/s, "HDR100". */
static bool parse_rate(const char *text, struct planned_cable *cable)
{
	struct draft_cable rate = { .lanes = 4, .speed = (uint8_t)link_speed_parse(text) };
	uint64_t gbps;
	char name[4];

	if (!rate.speed && !draft_scan_rate(&text, &rate)) {
		text += MIN((size_t)snprintf(name, sizeof(name), "%s", text), sizeof(name) - 1);
		rate.speed = (uint8_t)link_speed_parse(name);
		if (!scan_decimal(&text, &gbps) || gbps > UINT16_MAX)
			return false;
		while (rate.lanes && link_rate_mbps(rate.lanes, rate.speed) != 1000 * gbps)
			rate.lanes--;
	}
	if (!rate.lanes || !rate.speed)
		return false;
	cable->lanes = rate.lanes;
	cable->speed = rate.speed;
	return true;
}

static const char *cell_at(const struct plan_reader *reader, size_t place)
{
	static const char *const empty[] = { "-", "--", "n/a", "none", "spare", "unused", "empty" };
	const char *text = cells_at(reader->cells, place);

	for (size_t i = 0; i < ARRAY_SIZE(empty); i++)
		if (!strcasecmp(text, empty[i]))
			return "";
	return text;
}

static bool is_end_empty(const struct plan_reader *reader, size_t end)
{
	return !*cell_at(reader, reader->columns.device[end]) &&
	       !*cell_at(reader, reader->columns.port[end]) &&
	       !*cell_at(reader, reader->columns.adapter[end]);
}

/* Cells that were merged are saved with their text in the first row only. */
static int read_end(const struct plan_reader *reader, size_t side, const struct planned_end *above,
		    struct planned_end *end, struct error *why)
{
	const struct plan_columns *columns = &reader->columns;
	const char *device = cells_at(reader->cells, columns->device[side]);
	const char *adapter = cell_at(reader, columns->adapter[side]);

	if (!*device && !above)
		return error_set(why, -EINVAL, "the name of a device is missing");
	end->is_host = columns->is_host[side];
	if (copy_name(end->adapter, sizeof(end->adapter), adapter, strlen(adapter), why))
		return -EINVAL;
	return planned_end_parse(*device ? device : above->device,
				 cell_at(reader, columns->port[side]), end, why);
}

static int read_row(struct draft *draft, struct plan_reader *reader)
{
	struct cabling_plan *plan = draft->cabling_plan;
	const struct line *line = &reader->row_start;
	const struct planned_cable *above = plan->count ? &plan->cables[plan->count - 1] : NULL;
	const char *rate = cell_at(reader, reader->columns.rate);
	struct planned_cable cable = { .line = line->number };
	struct error why;

	/* A title, a total, or a port that is to stay free. */
	if (is_end_empty(reader, 0) || is_end_empty(reader, 1))
		return 0;
	for (size_t side = 0; side < 2; side++)
		if (read_end(reader, side, above ? &above->ends[side] : NULL, &cable.ends[side],
			     &why))
			return line_fail(line, "%s", why.text);
	if (*rate && !parse_rate(rate, &cable) && !reader->has_warned_of_rate) {
		line_warn(line, draft->warnings,
			  "rates such as \"%.20s\" are ignored; write 4xHDR, HDR or HDR100", rate);
		reader->has_warned_of_rate = true;
	}
	if (plan->count == PLAN_MAX_CABLES)
		return line_fail(line, "a plan has at most %d cables", PLAN_MAX_CABLES);
	*ARRAY_PUSH(plan->cables, plan->count, plan->capacity) = cable;
	return 0;
}

/* A row with a port number is a cable, even if device names such as "leaf1" look like headings. */
static bool may_be_headings(const struct plan_reader *reader)
{
	uint64_t number;

	return !parse_port_number(cells_at(reader->cells, reader->columns.port[0]), &number) &&
	       !parse_port_number(cells_at(reader->cells, reader->columns.port[1]), &number);
}

static int fail_open_quote(const struct plan_reader *reader)
{
	return line_fail(&reader->row_start, "a quote is not closed");
}

static int read_line(struct draft *draft, void *state, const char *text)
{
	struct plan_reader *reader = state;

	if (!draft->cabling_plan) {
		reader->separator = 0;
		if (draft->place.number <= MAX_TITLE_LINES && !draft->declared_count)
			reader->separator = cells_separator_of(text);
		if (!reader->separator)
			return 0;
	} else if (*text == '#' && !reader->is_within_row) {
		return 1;
	}
	if (!reader->cells)
		reader->cells = cells_create();
	if (reader->is_within_row) {
		reader->is_within_row = !cells_continue(reader->cells, &draft->place);
	} else {
		reader->row_start = draft->place;
		reader->is_within_row =
			!cells_split(reader->cells, &draft->place, reader->separator) &&
			draft->cabling_plan;
	}
	if (reader->is_within_row)
		return draft->place.number - reader->row_start.number > MAX_ROW_LINES ?
			       fail_open_quote(reader) :
			       1;

	/* Each rack may have headings of its own. */
	int code = !draft->cabling_plan || may_be_headings(reader) ?
			   plan_columns_find(reader->cells, &reader->row_start, &reader->columns) :
			   0;

	if (code > 0 && !draft->cabling_plan)
		draft->cabling_plan = cabling_plan_create(draft->place.path);
	if (code || !draft->cabling_plan)
		return code;
	code = read_row(draft, reader);
	return code ? code : 1;
}

static int finish(struct draft *draft, void *state)
{
	const struct plan_reader *reader = state;

	if (reader->is_within_row)
		return fail_open_quote(reader);
	if (draft->cabling_plan && !draft->cabling_plan->count)
		return line_fail(&draft->place, "the cabling plan has headings, but no cables");
	return 0;
}

static void release(void *state)
{
	cells_destroy(((struct plan_reader *)state)->cells);
}

const struct dump_format plan_format = { sizeof(struct plan_reader), read_line, finish, release };
