// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One header and a record per row, for spreadsheets. Buckets hold cost, as in JSON. */
#include "format/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/formats.h"
#include "view/summary.h"

struct sheet {
	FILE *out;
	const struct layout *layout;
	/* Unlike a table's columns, these do not depend on the samples. */
	struct field fields[MAX_FIELDS + GROUP_COUNT * MAX_BUCKETS + 1];
	size_t count;
};

void csv_write_text(FILE *out, const struct text *field)
{
	const char *text = text_chars(field), *first = text + strspn(text, " ");
	bool formula = *first && strchr("=+-@", *first);
	/* Where a comma is the decimal point, spreadsheets split at semicolons. */
	bool quoted = strpbrk(text, ",;\"\r\n");

	fputs(quoted ? "\"" : "", out);
	fputs(formula ? "'" : "", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputs(quoted ? "\"" : "", out);
}

void csv_write_key(FILE *out, const struct row *row, enum key key)
{
	union value value = row_key(row, key);

	if (!key_descs[key].numeric)
		csv_write_text(out, value.text);
	else if (value.number != NUMBER_UNKNOWN)
		fprintf(out, "%" PRId64, value.number);
}

static void add_field(struct sheet *sheet, struct field field)
{
	for (size_t i = 0; i < sheet->count; i++)
		if (field_equal(sheet->fields[i], field))
			return;
	sheet->fields[sheet->count++] = field;
}

static void choose_fields(struct sheet *sheet, const struct profile *profile)
{
	const struct field_list *fields = &sheet->layout->fields;
	unsigned int measured = 0;

	for (size_t i = 0; i < profile->count; i++)
		if (dump_is_shown(profile, &profile->dumps[i]))
			measured |= profile->dumps[i].event.measured;
	for (size_t i = 0; i < fields->count; i++) {
		struct field field = fields->at[i];

		if (field.kind != FIELD_GROUP && field.kind != FIELD_BUCKET) {
			add_field(sheet, field);
			continue;
		}
		/* Buckets mean little without the cost that they sum to. */
		add_field(sheet, (struct field){ FIELD_COST });
		for (unsigned int bucket = 0; bucket < group_descs[field.index].count; bucket++)
			if (measured & GROUP_BIT(field.index) &&
			    (field.kind == FIELD_GROUP || bucket == field.bucket))
				add_field(sheet,
					  (struct field){ FIELD_BUCKET, field.index, bucket });
	}
}

static bool has_metrics(const struct sheet *sheet)
{
	return metrics_count(sheet->layout->metrics);
}

bool csv_is_own_column(const char *name)
{
	static const char *const names[] = {
		"level", "sharing_evidence", "crossed", "source", "event",
		"time",	 "seconds",	     "lost",	"pmu"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(name, names[i]))
			return true;
	return false;
}

static void write_header(const struct sheet *sheet)
{
	FILE *out = sheet->out;

	fputs(sheet->layout->hierarchy ? "level," : "", out);
	for (size_t i = 0; i < sheet->count; i++) {
		struct field field = sheet->fields[i];

		if (field.kind == FIELD_BUCKET)
			fprintf(out, "%s.%s", group_descs[field.index].name,
				group_descs[field.index].buckets[field.bucket].name);
		else if (field.kind == FIELD_METRIC)
			csv_write_text(out,
				       metrics_column(sheet->layout->metrics, field.index)->name);
		else if (field.kind == FIELD_KEY)
			fputs(key_descs[field.index].name, out);
		else
			fputs(field_descs[field.kind].name, out);
		fputs(field.kind == FIELD_SHARING ? ",sharing_evidence," : ",", out);
	}
	fputs(has_metrics(sheet) ? "crossed," : "", out);
	fputs("source,event,time,seconds,lost,pmu" CSV_LINE_END, out);
}

static void write_key(FILE *out, const struct table *table, const struct row *row, enum key key)
{
	bool cut = row->is_rest && table->layout->levels[row->depth - 1] & KEY_BIT(key);

	if (!(row->keys & KEY_BIT(key)))
		fputs(cut ? NAME_REST : "", out);
	else
		csv_write_key(out, row, key);
}

static void write_ids(FILE *out, struct row_ids list)
{
	for (size_t i = 0; i < list.count; i++)
		fprintf(out, i ? " %d" : "%d", list.ids[i]);
}

static void write_field(FILE *out, const struct table *table, const struct row *row,
			struct field field)
{
	double value;

	if (field.kind == FIELD_KEY) {
		write_key(out, table, row, field.index);
		return;
	}
	value = field_descs[field.kind].value(table, row, field);
	if (!isfinite(value))
		fputs(field.kind == FIELD_SHARING ? "," : "", out);
	else if (field.kind == FIELD_SHARING)
		fprintf(out, "%s,%s", sharing_names[row->line->sharing],
			evidence_names[event_evidence(&table->dump->event)]);
	else if (field_descs[field.kind].of_line)
		write_ids(out, field.kind == FIELD_THREADS ? row->line->threads : row->line->cpus);
	else if (field.kind == FIELD_OVERHEAD)
		fprintf(out, "%.4f", value);
	else
		fprintf(out, field.kind == FIELD_METRIC ? "%.15g" : "%.0f", value + 0.0);
}

int csv_write_crossed(FILE *out, const struct table *table, const struct row *row)
{
	const struct metrics *metrics = table->layout->metrics;
	size_t size = 1;
	char *names, *end;

	for (size_t i = 0; i < metrics_count(metrics); i++)
		size += strlen(text_chars(metrics_column(metrics, i)->name)) + 1;
	names = end = calloc(size, 1);
	if (!names)
		return -ENOMEM;
	for (size_t i = 0; i < metrics_count(metrics); i++)
		if (row->metrics[i].crossed)
			end = stpcpy(stpcpy(end, end > names ? " " : ""),
				     text_chars(metrics_column(metrics, i)->name));
	csv_write_text(out, text_cast(names));
	free(names);
	return 0;
}

static int write_row(const struct sheet *sheet, const struct table *table, const struct row *row)
{
	double seconds = dump_seconds(table->profile, table->dump);
	char when[TIME_TEXT_SIZE];
	FILE *out = sheet->out;

	if (sheet->layout->hierarchy)
		fprintf(out, "%u,", row->depth);
	for (size_t i = 0; i < sheet->count; i++) {
		write_field(out, table, row, sheet->fields[i]);
		fputc(',', out);
	}
	if (has_metrics(sheet) && csv_write_crossed(out, table, row))
		return -ENOMEM;
	fputs(has_metrics(sheet) ? "," : "", out);
	csv_write_text(out, text_in(table->dump->event.source));
	fputc(',', out);
	csv_write_text(out, text_in(table->dump->event.name));
	fprintf(out, ",%s,", summary_time(table->profile, when));
	if (seconds > 0)
		fprintf(out, "%.6f", seconds);
	fprintf(out, ",%" PRIu64 ",", counters_lost(table->dump->counters));
	csv_write_text(out, text_in(table->dump->event.pmu));
	fputs(CSV_LINE_END, out);
	return 0;
}

static int write_table(void *sheet, struct table *table)
{
	struct row nothing = table->root;
	int ret = 0;

	for (const struct row *row = row_next(&table->root); row && !ret; row = row_next(row))
		ret = write_row(sheet, table, row);
	if (table->root.child_count || !counters_lost(table->dump->counters))
		return ret;
	/* All samples were lost, and it takes a record to say so. */
	nothing.depth = 1;
	nothing.is_rest = true;
	return write_row(sheet, table, &nothing);
}

int csv_write(FILE *out, struct view *view, const struct profile *profile)
{
	struct sheet sheet = { out, view_layout(view) };

	choose_fields(&sheet, profile);
	write_header(&sheet);
	return for_each_table(view, profile, write_table, &sheet);
}
