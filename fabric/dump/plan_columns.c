#include "fabric/dump/plan_columns.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

enum { MAX_COLUMNS = 256, MAX_HEADING_BYTES = 48 };

/* What a word says about its column. */
enum meaning {
	PORT = 1 << 0,
	ADAPTER = 1 << 1,
	RATE = 1 << 2,
	NAME = 1 << 3,
	DEVICE = 1 << 4,
	NUMBER = 1 << 5,
	FILLER = 1 << 6,
	/* These also tell which columns belong to the same end. */
	NEAR = 1 << 7,
	FAR = 1 << 8,
	HOST = 1 << 9,
	SWITCH = 1 << 10,
	LEAF = 1 << 11,
	SPINE = 1 << 12,
	SIDES = NEAR | FAR | HOST | SWITCH | LEAF | SPINE,
};

static const struct {
	unsigned int meaning;
	const char *words;
} vocabulary[] = {
	{ PORT, "port interface" },
	{ ADAPTER, "adapter hca nic" },
	{ RATE, "rate speed" },
	{ NAME, "name description desc" },
	{ DEVICE, "device dev node system guid" },
	{ NUMBER, "number num nr no id" },
	{ FILLER, "fields side link ib" },
	{ NEAR, "from source src start local near a 1" },
	{ FAR, "to destination dest dst target end remote far peer neighbour neighbor b z 2" },
	{ HOST, "host server" },
	{ SWITCH, "switch sw" },
	{ LEAF, "leaf" },
	{ SPINE, "spine core" },
};

struct heading {
	size_t place;
	unsigned int meanings;
};

struct headings {
	struct heading list[MAX_COLUMNS];
	size_t count;
};

/* The length of the longest known word that text starts with. */
static size_t longest_word(const char *text, unsigned int *meaning)
{
	size_t longest = 0, length;

	for (size_t i = 0; i < ARRAY_SIZE(vocabulary); i++)
		for (const char *word = vocabulary[i].words; *word;
		     word += length + !!word[length]) {
			length = strcspn(word, " ");
			if (length > longest && !strncasecmp(text, word, length)) {
				longest = length;
				*meaning = vocabulary[i].meaning;
			}
		}
	return longest;
}

/* 0 if the heading has a word that we do not know, as "Source rack" and "Port type" have. */
static unsigned int meanings_of(const char *text)
{
	unsigned int meanings = 0, meaning = 0;

	if (strlen(text) > MAX_HEADING_BYTES)
		return 0;
	while (*text && *text != '(') {
		size_t length = isalnum((unsigned char)*text) ? longest_word(text, &meaning) : 1;

		if (!length)
			return 0;
		meanings |= meaning;
		text += length;
	}
	/* In "A-end", the "A" decides, although "end" alone means the far end. */
	return meanings & NEAR ? meanings & ~(unsigned int)FAR : meanings;
}

/* The headings that have one of the wanted meanings and none of the unwanted. */
static void select_headings(const struct cells *row, unsigned int wanted, unsigned int unwanted,
			    struct headings *found)
{
	found->count = 0;
	for (size_t place = 0; place < MIN(cells_count(row), MAX_COLUMNS); place++) {
		unsigned int meanings = meanings_of(cells_at(row, place));

		if (meanings & wanted && !(meanings & unwanted))
			found->list[found->count++] = (struct heading){ place, meanings };
	}
}

static int shared_side_words(const struct heading *a, const struct heading *b)
{
	return __builtin_popcount(a->meanings & b->meanings & SIDES);
}

/*
 * Which end a column belongs to: the one whose device heading shares more words with it, or else
 * the host's, or else the one whose device column is to its left.
 */
static size_t end_of(const struct heading *adapter, const struct heading *devices)
{
	if (shared_side_words(adapter, &devices[0]) != shared_side_words(adapter, &devices[1]))
		return shared_side_words(adapter, &devices[1]) >
		       shared_side_words(adapter, &devices[0]);
	if ((devices[0].meanings ^ devices[1].meanings) & HOST)
		return !(devices[0].meanings & HOST);
	return adapter->place > devices[1].place;
}

/* A port column goes with the device column whose heading is most alike, or else by position. */
static void assign(const struct heading *devices, const struct headings *ports,
		   const struct headings *adapters, struct plan_columns *columns)
{
	const struct heading *first = &ports->list[0], *second = &ports->list[1];

	for (size_t end = 0; end < 2; end++) {
		columns->device[end] = devices[end].place;
		columns->port[end] = columns->adapter[end] = SIZE_MAX;
		columns->is_host[end] = devices[end].meanings & HOST;
	}
	/* Some plans head both columns "Hostname", and mean switches too. */
	if (columns->is_host[0] && columns->is_host[1])
		columns->is_host[0] = columns->is_host[1] = false;
	for (size_t i = 0; i < adapters->count; i++)
		columns->adapter[end_of(&adapters->list[i], devices)] = adapters->list[i].place;
	if (ports->count == 1) {
		columns->port[columns->is_host[0] ||
			      (!columns->is_host[1] && end_of(first, devices))] = first->place;
		return;
	}

	bool are_crossed =
		shared_side_words(first, &devices[1]) + shared_side_words(second, &devices[0]) >
		shared_side_words(first, &devices[0]) + shared_side_words(second, &devices[1]);

	columns->port[are_crossed] = first->place;
	columns->port[!are_crossed] = second->place;
}

int plan_columns_find(const struct cells *row, const struct line *line,
		      struct plan_columns *columns)
{
	const unsigned int other_columns = PORT | ADAPTER | RATE | NUMBER;
	struct headings devices, ports, others;

	select_headings(row, PORT, RATE | ADAPTER | NAME, &ports);
	if (ports.count < 2)
		select_headings(row, PORT, RATE, &ports);
	/* A bare "Name" or "Description" is more often the cable's. */
	select_headings(row, DEVICE | SIDES, other_columns, &devices);
	if (devices.count < 2)
		select_headings(row, DEVICE | SIDES | NAME, other_columns, &devices);
	if (!ports.count || devices.count < 2)
		return 0;
	if (ports.count > 2 || devices.count > 2)
		return line_fail(
			line,
			"a cabling plan has two columns of devices and two of ports, but these headings give %zu and %zu; rename the others",
			devices.count, ports.count);
	select_headings(row, ADAPTER, PORT | RATE | NUMBER, &others);
	assign(devices.list, &ports, &others, columns);
	select_headings(row, RATE, 0, &others);
	columns->rate = others.count ? others.list[0].place : SIZE_MAX;
	return 1;
}
