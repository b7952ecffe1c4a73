// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/change_cell.h"

#include <math.h>

char *comparison_unit(const struct comparison *comparison, char buf[COST_TEXT_SIZE])
{
	bool by_total = comparison->view->by_total;

	if (event_is_clock(comparison->event) && !by_total)
		return strcpy(buf, "Cores");
	snprintf(buf, COST_TEXT_SIZE, "%s%s", cost_noun(comparison_table(comparison)->dump),
		 by_total ? "" : "/s");
	return buf;
}

double change_value(const struct comparison *comparison, const struct change *change,
		    enum side side, struct field field)
{
	const struct table *table = comparison->tables[side];
	struct row row = { .tally = *change->tally[side] };
	double value;

	if (!table || row_derive(table, &row))
		return NAN;
	value = field_descs[field.kind].value(table, &row, field);
	free(row.metrics);
	return value;
}

const struct text *change_cell(const struct comparison *comparison, const struct change *change,
			       enum side side, struct field field, struct cell_text *cell)
{
	const struct table *table = comparison->tables[side];
	struct row row = { .tally = *change->tally[side] };

	if (!table || row_derive(table, &row))
		return TEXT("-");
	table_cell(table, &row, field, cell);
	free(row.metrics);
	return cell->text;
}
