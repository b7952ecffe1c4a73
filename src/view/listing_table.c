// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/listing_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "view/columns.h"

#define LATENCY_METRIC "avg_latency"

int sheet_view_new(const struct view_options *typed, struct view **out, struct error *err)
{
	const struct view_options options = {
		.sort = "dso,sym",
		.fields = "+" LATENCY_METRIC,
		.color = typed->color,
		.metrics = typed->metrics,
		.instructions = true,
	};

	return view_new(&options, out, err);
}

static int add_row(struct table *sheet, const struct tally *tally)
{
	struct row *row = &sheet->root.children[sheet->root.child_count++];
	struct metrics *metrics = sheet->layout->metrics;

	*row = (struct row){ .tally = tally ? *tally : (struct tally){ 0 },
			     .depth = 1,
			     .parent = &sheet->root,
			     .metrics = calloc(metrics_count(metrics), sizeof(*row->metrics)) };
	if (!row->metrics)
		return -ENOMEM;
	if (tally)
		metrics_evaluate(metrics,
				 &(struct metric_row){ tally, &sheet->root.tally,
						       &sheet->dump->event,
						       dump_seconds(sheet->profile, sheet->dump) },
				 row->metrics);
	return 0;
}

/* Drops the keys, and the latency of a source that has none. */
static void adapt_columns(struct table *sheet)
{
	const struct tally *total = hist_total(sheet->dump->hist);
	/* Stores often carry no latency, and then each costs 1. */
	bool timed = sheet->dump->event.weighted && total->cost > total->period;
	size_t kept = 0;

	for (size_t i = 0; i < sheet->column_count; i++) {
		struct column *column = &sheet->columns[i];
		struct field field = column->field;
		bool latency =
			field.kind == FIELD_METRIC &&
			!text_compare(metrics_column(sheet->layout->metrics, field.index)->name,
				      TEXT(LATENCY_METRIC));

		if (latency || field.kind == FIELD_OVERHEAD)
			text_set(column->title, latency ? "Latency" : "Percent", TEXT_MESSAGE);
		if (field.kind != FIELD_KEY && (!latency || timed))
			sheet->columns[kept++] = *column;
	}
	sheet->column_count = kept;
}

int sheet_new(const struct view *view, const struct table *table, const struct listing *listing,
	      unsigned int hidden_groups, struct table **out)
{
	struct table *sheet = malloc(sizeof(*sheet));
	int ret;

	if (!sheet)
		return -ENOMEM;
	*sheet = (struct table){
		view_layout(view), table->profile, table->dump, { listing->total }
	};
	sheet->root.children = calloc(listing->count + 1, sizeof(*sheet->root.children));
	ret = sheet->root.children ? columns_choose(sheet, hidden_groups) : -ENOMEM;
	for (size_t i = 0; !ret && i < listing->count; i++)
		ret = add_row(sheet, listing->lines[i].tally);
	if (ret) {
		table_free(sheet);
		return ret;
	}
	adapt_columns(sheet);
	table_measure(sheet);
	/* Instructions need the room that a table's count of samples has to spare. */
	for (struct column *at = sheet->columns; at < sheet->columns + sheet->column_count; at++)
		if (at->field.kind == FIELD_SAMPLES)
			at->width = MAX((int)strlen(at->title.escaped),
					snprintf(NULL, 0, "%.0f", listing->total.samples));
	*out = sheet;
	return 0;
}

void sheet_write_title(FILE *out, const struct table *table, const struct listing *listing)
{
	char title[EVENT_TITLE_SIZE];

	fprintf(out, "%s in %s: %.0f sample%s, %.2f%% of %s%s", text_chars(listing->name),
		text_chars(listing->dso), listing->total.samples,
		round(listing->total.samples) == 1 ? "" : "s",
		percent(listing->total.cost, table->root.tally.cost),
		event_title(&table->dump->event, title),
		listing->readable ? "" : "; its code cannot be read");
}
