// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void set_title(struct column *column, const struct table *table)
{
	const struct view *view = table->view;
	const struct event *event = &table->dump->event;
	struct field field = column->field;
	const char *title = field_descs[field.kind].title;
	char both[2 * sizeof(column->title)];

	if (field.kind == FIELD_KEY) {
		title = key_descs[field.index].title;
	} else if (field.kind == FIELD_BUCKET) {
		title = group_descs[field.index].buckets[field.bucket].label;
	} else if (field.kind == FIELD_RATE && event_is_clock(event)) {
		title = "Cores";
	} else if (field.kind == FIELD_RATE) {
		snprintf(both, sizeof(both), "%s/s", cost_noun(table->dump));
		title = both;
	} else if (field.kind == FIELD_BAR && event->measured & GROUP_BIT(GROUP_LEVEL)) {
		title = "(# waits for RAM)";
	} else if (field.kind == FIELD_METRIC) {
		const struct metric_column *metric = metrics_column(view->metrics, field.index);

		snprintf(both, sizeof(both), *text_chars(metric->unit) ? "%s(%s)" : "%s",
			 text_chars(metric->name), text_chars(metric->unit));
		title = both;
	}
	text_set(column->title, title, TEXT_MESSAGE);
}

static void add_column(struct table *table, struct field field)
{
	struct column *column = &table->columns[table->column_count];

	for (const struct column *other = table->columns; other < column; other++)
		if (field_equal(other->field, field))
			return;
	*column = (struct column){ .field = field, .left = field_descs[field.kind].left };
	set_title(column, table);
	table->column_count++;
}

static void add_group(struct table *table, enum group group)
{
	const double *totals = table->root.tally.bucket[group];
	unsigned int other = group_descs[group].count - 1;
	bool telling = table->view->named_groups & GROUP_BIT(group);

	/* A PMU's own groups say the same in more detail. */
	if (group == GROUP_LEVEL && !telling &&
	    (table->dump->event.measured & GROUP_BIT(GROUP_CACHE)))
		return;
	for (unsigned int bucket = 0; bucket <= other; bucket++) {
		if (totals[bucket] > 0 && (telling || bucket != other)) {
			add_column(table, (struct field){ FIELD_BUCKET, group, bucket });
			telling = true;
		}
	}
}

/* A time line has a rate and a bar before the keys with which its rows end. */
static void add_time_line(struct table *table)
{
	for (const struct row *row = row_next(&table->root); row; row = row_next(row))
		if (row->keys & KEY_BIT(KEY_TIME))
			table->peak_rate = fmax(table->peak_rate,
						field_descs[FIELD_RATE].value(
							table, row, (struct field){ FIELD_RATE }));
	add_column(table, (struct field){ FIELD_RATE });
	add_column(table, (struct field){ FIELD_BAR });
}

int columns_choose(struct table *table, unsigned int hidden_groups)
{
	const struct field_list *fields = &table->view->fields;
	unsigned int groups = table->dump->event.measured & ~hidden_groups;
	size_t values_end = fields_values_end(fields);

	table->columns =
		calloc(fields->count + GROUP_COUNT * MAX_BUCKETS + 2, sizeof(*table->columns));
	if (!table->columns)
		return -ENOMEM;
	for (size_t i = 0; i < fields->count; i++) {
		struct field field = fields->at[i];

		if (i == values_end && table->view->keys & KEY_BIT(KEY_TIME))
			add_time_line(table);
		if ((field.kind == FIELD_GROUP || field.kind == FIELD_BUCKET) &&
		    !(groups & GROUP_BIT(field.index)))
			continue;
		if (field.kind == FIELD_GROUP)
			add_group(table, field.index);
		else
			add_column(table, field);
	}
	if (values_end == fields->count && table->view->keys & KEY_BIT(KEY_TIME))
		add_time_line(table);
	return 0;
}

size_t columns_span(const struct table *table, size_t first, unsigned int *width)
{
	const struct column *columns = &table->columns[first];
	size_t count = 1;

	*width = columns->width;
	while (first + count < table->column_count && columns->field.kind == FIELD_BUCKET &&
	       columns[count].field.kind == FIELD_BUCKET &&
	       columns[count].field.index == columns->field.index)
		*width += columns[count++].width;
	return count;
}

int bucket_width(int group)
{
	int width = BUCKET_WIDTH;

	for (unsigned int bucket = 0; bucket < group_descs[group].count; bucket++)
		width = MAX(width, (int)strlen(group_descs[group].buckets[bucket].label) + 1);
	return width;
}

void table_measure(struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		struct column *column = &table->columns[i];
		unsigned int title = display_width(text_in(column->title));

		/* No space parts the buckets of a group, so a long label brings its own. */
		column->width = MAX(field_descs[column->field.kind].width,
				    title + (column->field.kind == FIELD_BUCKET));
		/* A percentage always fits. */
		if (column->field.kind == FIELD_BUCKET || column->field.kind == FIELD_OVERHEAD)
			continue;
		for (const struct row *row = row_next(&table->root); row; row = row_next(row)) {
			struct cell_text cell;
			unsigned int width;

			width = display_width(table_cell(table, row, column->field, &cell));
			column->width = MAX(column->width, width);
		}
	}
}

bool only_keys_from(const struct table *table, const struct column *first)
{
	while (first < table->columns + table->column_count && first->field.kind == FIELD_KEY)
		first++;
	return first == table->columns + table->column_count;
}

char *spanning_title(const char *title, int width, char buf[SPANNING_TITLE_SIZE])
{
	static const char dashes[] = "----------------------------";
	int spare = width - (int)strlen(title) - 2;

	if (spare < 2)
		snprintf(buf, SPANNING_TITLE_SIZE, "%*s", width, title);
	else
		snprintf(buf, SPANNING_TITLE_SIZE, "%.*s %s %.*s", spare / 2, dashes, title,
			 spare - spare / 2, dashes);
	return buf;
}

const struct text *levels_title(const struct table *table, char *buf, size_t size)
{
	const struct text *title = text_format(buf, size, "%s", "");

	for (unsigned int level = 0; table->view->hierarchy && level < table->view->level_count;
	     level++) {
		const char *before = level ? " / " : "";

		for (size_t i = 0; i < table->column_count; i++) {
			const struct column *column = &table->columns[i];

			if (column->field.kind == FIELD_KEY &&
			    table->view->levels[level] & KEY_BIT(column->field.index)) {
				text_format(buf, size, "%s%s%s", buf, before,
					    column->title.escaped);
				before = "+";
			}
		}
	}
	return title;
}
