// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/listing_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LATENCY_METRIC "avg_latency"

static int view_by(const char *sort, const struct view_options *typed, struct view **out,
		   struct error *err)
{
	const struct view_options options = {
		.sort = sort,
		.fields = "+" LATENCY_METRIC ",pattern,stride,footprint",
		.where = typed->where,
		.where_count = typed->where_count,
		.quantum_ns = typed->quantum_ns,
		.color = typed->color,
		.metrics = typed->metrics,
		.instructions = true,
	};

	return view_new(&options, out, err);
}

int listing_view_new(const struct view_options *typed, struct view **out, struct error *err)
{
	return view_by("dso,sym", typed, out, err);
}

int layout_view_new(const struct view_options *typed, struct view **out, struct error *err)
{
	return view_by("dso,data_type", typed, out, err);
}

/* Drops the keys, the latency of a source that has none, and what was not probed. */
static void adapt_columns(struct table *numbers)
{
	size_t kept = 0;

	for (size_t i = 0; i < numbers->column_count; i++) {
		struct column *column = &numbers->columns[i];
		struct field field = column->field;
		bool latency =
			field.kind == FIELD_METRIC &&
			!text_compare(metrics_column(numbers->view->metrics, field.index)->name,
				      TEXT(LATENCY_METRIC));

		if (latency || field.kind == FIELD_OVERHEAD)
			text_set(column->title, latency ? "Latency" : "Percent", TEXT_MESSAGE);
		if ((field.kind == FIELD_STRIDE && !numbers->root.tally.stride) ||
		    (field.kind == FIELD_FOOTPRINT && !numbers->root.tally.footprint))
			continue;
		if (field.kind != FIELD_KEY && (!latency || dump_has_latency(numbers->dump)))
			numbers->columns[kept++] = *column;
	}
	numbers->column_count = kept;
}

int listing_table_new(const struct view *view, const struct table *table,
		      const struct listing *listing, unsigned int hidden_groups, struct table **out)
{
	struct table *numbers = malloc(sizeof(*numbers));
	int ret;

	if (!numbers)
		return -ENOMEM;
	*numbers = (struct table){ view, table->profile, table->dump, { listing->total } };
	numbers->root.children = calloc(listing->count + 1, sizeof(*numbers->root.children));
	ret = numbers->root.children ? columns_choose(numbers, hidden_groups) : -ENOMEM;
	for (size_t i = 0; !ret && i < listing->count; i++) {
		struct row *row = &numbers->root.children[numbers->root.child_count++];

		*row = (struct row){ .depth = 1, .parent = &numbers->root };
		if (listing->lines[i].tally) {
			row->tally = *listing->lines[i].tally;
			ret = row_derive(numbers, row);
		}
	}
	if (ret) {
		table_free(numbers);
		return ret;
	}
	adapt_columns(numbers);
	table_measure(numbers);
	/* Instructions need the room that a table's count of samples has to spare. */
	for (struct column *at = numbers->columns; at < numbers->columns + numbers->column_count;
	     at++)
		if (at->field.kind == FIELD_SAMPLES)
			at->width = MAX((int)strlen(at->title.escaped),
					snprintf(NULL, 0, "%.0f", listing->total.samples));
	*out = numbers;
	return 0;
}

void listing_write_title(FILE *out, const struct table *table, const struct listing *listing)
{
	char title[EVENT_TITLE_SIZE];

	fputs(text_chars(listing->name), out);
	if (listing->is_layout)
		fprintf(out, " (%.0f bytes)", (double)listing->end);
	fprintf(out, " in %s: %.0f sample%s, %.2f%% of %s", text_chars(listing->dso),
		listing->total.samples, round(listing->total.samples) == 1 ? "" : "s",
		percent(listing->total.cost, table->root.tally.cost),
		event_title(&table->dump->event, title));
	if (!listing->readable)
		fprintf(out, "; its code cannot be read%s", listing->why_unreadable ?: "");
}
