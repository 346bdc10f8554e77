/* The Hungarian method: rows join one by one, each along the cheapest augmenting path. */
#include "traffic/matching.h"

#include <stdbool.h>

enum { UNMATCHED = MATCHING_MAX_SIZE };

/* A row's price plus a column's is never below their weight, and equals it if they are matched. */
struct matching {
	const uint32_t *weights;
	unsigned int columns;
	int64_t row_prices[MATCHING_MAX_SIZE];
	struct column {
		int64_t price;
		unsigned int row;
		/* Of the search that is under way. */
		int64_t slack;
		unsigned int reached_from;
		bool is_reached;
	} column[MATCHING_MAX_SIZE];
};

/* Takes the edges of a row into the search, and returns the column that is now nearest. */
static unsigned int nearest_column(struct matching *matching, unsigned int row)
{
	unsigned int nearest = UNMATCHED;

	for (unsigned int i = 0; i < matching->columns; i++) {
		struct column *column = &matching->column[i];
		int64_t slack = matching->row_prices[row] + column->price -
				matching->weights[row * matching->columns + i];

		if (column->is_reached)
			continue;
		if (slack < column->slack) {
			column->slack = slack;
			column->reached_from = row;
		}
		if (nearest == UNMATCHED || column->slack < matching->column[nearest].slack)
			nearest = i;
	}
	return nearest;
}

static void shift_prices(struct matching *matching, unsigned int new_row, int64_t amount)
{
	matching->row_prices[new_row] -= amount;
	for (unsigned int i = 0; i < matching->columns; i++) {
		struct column *column = &matching->column[i];

		if (column->is_reached) {
			column->price += amount;
			matching->row_prices[column->row] -= amount;
		} else {
			column->slack -= amount;
		}
	}
}

static void add_row(struct matching *matching, unsigned int new_row, unsigned int *column_of_row)
{
	unsigned int row = new_row, column;

	for (unsigned int i = 0; i < matching->columns; i++) {
		matching->column[i].slack = INT64_MAX;
		matching->column[i].is_reached = false;
	}
	do {
		column = nearest_column(matching, row);
		shift_prices(matching, new_row, matching->column[column].slack);
		matching->column[column].is_reached = true;
		row = matching->column[column].row;
	} while (row != UNMATCHED);

	column_of_row[new_row] = UNMATCHED;
	while (column != UNMATCHED) {
		row = matching->column[column].reached_from;
		unsigned int given_up = column_of_row[row];

		matching->column[column].row = row;
		column_of_row[row] = column;
		column = given_up;
	}
}

void crossbar_match(const uint32_t *weights, unsigned int rows, unsigned int columns,
		    unsigned int *column_of_row)
{
	struct matching matching = { .weights = weights, .columns = columns };

	for (unsigned int i = 0; i < columns; i++)
		matching.column[i].row = UNMATCHED;
	for (unsigned int row = 0; row < rows; row++)
		add_row(&matching, row, column_of_row);
}
