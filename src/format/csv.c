// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One header and a record per row, as RFC 4180 has them. Buckets hold cost, as in JSON. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>

#include "format/formats.h"
#include "util/buffer.h"
#include "util/parse.h"
#include "view/change_cell.h"

struct csv {
	FILE *out;
	const struct view *view;
	bool in_record;
	/* Unlike a table's columns, these do not depend on the samples. */
	struct field fields[MAX_FIELDS + GROUP_COUNT * MAX_BUCKETS + 1];
	size_t count;
};

/* Starts a field, with numbers or with words of our own. */
static PRINTF(2, 3) void put(struct csv *csv, const char *format, ...)
{
	va_list args;

	fputs(csv->in_record ? "," : "", csv->out);
	csv->in_record = true;
	va_start(args, format);
	vfprintf(csv->out, format, args);
	va_end(args);
}

/* An undefined value is an empty field. */
static void put_number(struct csv *csv, const char *format, double value)
{
	put(csv, isfinite(value) ? format : "", value + 0.0);
}

/* Quotes where needed, and puts an apostrophe before what a spreadsheet would run. */
static void put_text(struct csv *csv, const struct text *field)
{
	const char *text = text_chars(field) ?: "", *first = text + strspn(text, " ");
	/* Where a comma is the decimal point, spreadsheets split at semicolons. */
	const char *quote = strpbrk(text, ",;\"\r\n") ? "\"" : "";

	put(csv, "%s%s", quote, *first && strchr("=+-@", *first) ? "'" : "");
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', csv->out);
		fputc(*text, csv->out);
	}
	fputs(quote, csv->out);
}

static void put_key(struct csv *csv, const struct row *row, enum key key)
{
	union value value = row_key(row, key);

	if (!key_descs[key].numeric)
		put_text(csv, value.text);
	else
		put(csv, value.number == NUMBER_UNKNOWN ? "" : "%" PRId64, value.number);
}

/* The names of the metrics whose threshold is crossed, with spaces between. 0 or -ENOMEM. */
static int put_crossed(struct csv *csv, const struct row *row)
{
	struct buffer names = { 0 };
	int ret;

	for (size_t i = 0; row->metrics && i < metrics_count(csv->view->metrics); i++) {
		if (row->metrics[i].crossed) {
			buffer_add_string(&names, names.size ? " " : "");
			buffer_add_string(&names,
					  text_chars(metrics_column(csv->view->metrics, i)->name));
		}
	}
	ret = names.failed ? -ENOMEM : 0;
	put_text(csv, text_cast(names.bytes));
	buffer_release(&names);
	return ret;
}

/* These came after the first release, so they follow all the columns that it had. */
static bool is_later(struct field field)
{
	if (field.kind == FIELD_KEY)
		return field.index == KEY_APP_LINE; /* which --contention gained */
	if (field.kind == FIELD_BUCKET)
		return PROBED_GROUPS & GROUP_BIT(field.index);
	return field.kind == FIELD_PROBES || field.kind == FIELD_FOOTPRINT ||
	       field.kind == FIELD_STRIDE;
}

static void end_record(struct csv *csv)
{
	fputs("\r\n", csv->out);
	csv->in_record = false;
}

static void add_field(struct csv *csv, struct field field)
{
	for (size_t i = 0; i < csv->count; i++)
		if (field_equal(csv->fields[i], field))
			return;
	csv->fields[csv->count++] = field;
}

static void put_names(struct csv *csv, bool later)
{
	char name[FIELD_NAME_SIZE];

	for (size_t i = 0; i < csv->count; i++) {
		if (is_later(csv->fields[i]) != later)
			continue;
		/* Every record has a `time` already, which is the end of its dump. */
		if (field_equal(csv->fields[i], (struct field){ FIELD_KEY, KEY_TIME }))
			put_text(csv, own_name(csv->view, "time_start", name));
		else
			put_text(csv, field_name(csv->view, csv->fields[i], name));
		if (csv->fields[i].kind == FIELD_SHARING)
			put(csv, "sharing_evidence");
	}
}

static void put_later_names(struct csv *csv)
{
	char name[FIELD_NAME_SIZE];

	put_text(csv, own_name(csv->view, "pmu", name));
	put_names(csv, true);
}

/* Programs that read this column know three values, and a timer's verdicts as `inferred`. */
static enum evidence evidence_in_csv(const struct table *table, const struct row_line *line)
{
	return line->evidence == EVIDENCE_PROBED ? event_evidence(&table->dump->event) :
						   line->evidence;
}

static void put_field(struct csv *csv, const struct table *table, const struct row *row,
		      struct field field)
{
	if (field.kind == FIELD_KEY && row->keys & KEY_BIT(field.index)) {
		put_key(csv, row, field.index);
	} else if (field.kind == FIELD_KEY) {
		bool cut =
			row->is_rest && table->view->levels[row->depth - 1] & KEY_BIT(field.index);

		put(csv, "%s", cut ? NAME_REST : "");
	} else if (field.kind == FIELD_SHARING) {
		put(csv, "%s", row->line ? sharing_names[row->line->sharing] : "");
		put(csv, "%s", row->line ? evidence_names[evidence_in_csv(table, row->line)] : "");
	} else if (field_descs[field.kind].of_line && row->line) {
		struct row_ids list =
			field.kind == FIELD_THREADS ? row->line->threads : row->line->cpus;

		put(csv, "%s", "");
		for (size_t i = 0; i < list.count; i++)
			fprintf(csv->out, i ? " %d" : "%d", list.ids[i]);
	} else {
		put_number(csv,
			   field.kind == FIELD_OVERHEAD ? "%.4f" :
			   field.kind == FIELD_METRIC	? "%.15g" :
							  "%.0f",
			   field_descs[field.kind].value(table, row, field));
	}
}

static void put_fields(struct csv *csv, const struct table *table, const struct row *row,
		       bool later)
{
	for (size_t i = 0; i < csv->count; i++)
		if (is_later(csv->fields[i]) == later)
			put_field(csv, table, row, csv->fields[i]);
}

static void put_later_fields(struct csv *csv, const struct table *table, const struct row *row)
{
	put_text(csv, text_in(table->dump->event.pmu));
	put_fields(csv, table, row, true);
}

static int write_row(struct csv *csv, const struct table *table, const struct row *row)
{
	double seconds = row_seconds(table, row);
	char when[TIME_TEXT_SIZE];

	if (csv->view->hierarchy)
		put(csv, "%u", row->depth);
	put_fields(csv, table, row, false);
	if (metrics_count(csv->view->metrics) && put_crossed(csv, row))
		return -ENOMEM;
	put_text(csv, text_in(table->dump->event.source));
	put_text(csv, text_in(table->dump->event.name));
	put(csv, "%s", timestamp_format(table->profile->end_ns, when));
	put_number(csv, "%.6f", seconds > 0 ? seconds : NAN);
	put(csv, "%" PRIu64, counters_lost(table->dump->counters));
	put_later_fields(csv, table, row);
	end_record(csv);
	return 0;
}

static int write_table(void *csv, struct table *table)
{
	struct row nothing = table->root;
	int ret = 0;

	for (const struct row *row = row_next(&table->root); row && !ret; row = row_next(row))
		ret = write_row(csv, table, row);
	if (table->root.child_count || !counters_lost(table->dump->counters))
		return ret;
	/* All samples were lost, and it takes a record to say so. */
	nothing.depth = 1;
	nothing.is_rest = true;
	return write_row(csv, table, &nothing);
}

int csv_write(FILE *out, const struct view *view, const struct profile *profile)
{
	struct csv csv = { out, view };
	unsigned int measured = 0;

	for (size_t i = 0; i < profile->count; i++)
		if (dump_is_shown(profile, &profile->dumps[i]))
			measured |= profile->dumps[i].event.measured;
	for (size_t i = 0; i < view->fields.count; i++) {
		struct field field = view->fields.at[i];
		bool of_group = field.kind == FIELD_GROUP || field.kind == FIELD_BUCKET;

		/* Buckets mean little without the cost that they sum to. */
		add_field(&csv, of_group ? (struct field){ FIELD_COST } : field);
		for_each_bucket (group, bucket, of_group ? measured & GROUP_BIT(field.index) : 0)
			if (field.kind == FIELD_GROUP || bucket == field.bucket)
				add_field(&csv, (struct field){ FIELD_BUCKET, group, bucket });
	}
	if (view->hierarchy)
		put(&csv, "level");
	put_names(&csv, false);
	put(&csv, "%ssource,event,time,seconds,lost",
	    metrics_count(view->metrics) ? "crossed," : "");
	put_later_names(&csv);
	end_record(&csv);
	return for_each_table(view, profile, write_table, &csv);
}

static void put_moves(struct csv *csv, const struct comparison *comparison,
		      const struct change *change, unsigned int groups)
{
	for_each_bucket (group, bucket, groups)
		put_number(csv, "%.15g",
			   comparison->groups & GROUP_BIT(group) ?
				   round(change_moved(change, group, bucket) * 1e6) / 1e6 :
				   NAN);
}

static void write_change(struct csv *csv, const struct comparison *comparison,
			 const struct change *change)
{
	const double numbers[] = { change_delta(change),	   change_percent(change),
				   change->rate[BEFORE],	   change->rate[AFTER],
				   change->tally[BEFORE]->samples, change->tally[AFTER]->samples };

	put_text(csv, text_in(comparison->event->source));
	put_text(csv, text_in(comparison->event->name));
	for (size_t i = 0; i < comparison->key_count; i++) {
		if (change->row)
			put_key(csv, change->row, comparison->keys[i]);
		else
			put(csv, NAME_REST);
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_number(csv, "%.15g", round(numbers[i] * 1e6) / 1e6);
	put_moves(csv, comparison, change, ~PROBED_GROUPS);
	put_text(csv, text_in(comparison->event->pmu));
	put_moves(csv, comparison, change, PROBED_GROUPS);
	put(csv, "%d", change->noise);
	for (size_t i = 0; i < comparison->view->named.count; i++)
		for (int side = 0; side < SIDE_COUNT; side++)
			put_number(csv, "%.15g",
				   change_value(comparison, change, side,
						comparison->view->named.at[i]));
	end_record(csv);
}

static void end_diff_header(struct csv *csv, const struct comparison *comparison)
{
	char name[FIELD_NAME_SIZE], both[2 * FIELD_NAME_SIZE];

	put(csv, "pmu");
	put_names(csv, true);
	put(csv, "noise");
	for (size_t i = 0; i < comparison->view->named.count; i++) {
		const struct text *field =
			field_name(csv->view, comparison->view->named.at[i], name);

		for (int side = 0; side < SIDE_COUNT; side++)
			put_text(csv, text_format(both, sizeof(both), "%s.%s", side_names[side],
						  text_chars(field)));
	}
	end_record(csv);
}

int csv_write_diff(FILE *out, const struct comparison *comparison)
{
	struct csv csv = { out, comparison->view };

	if (comparison->first) {
		put(&csv, "source,event");
		for (size_t i = 0; i < comparison->key_count; i++)
			put(&csv, "%s", key_descs[comparison->keys[i]].name);
		put(&csv, "change,change_percent,before,after,before_samples,after_samples");
		for_each_bucket (group, bucket, ~0U)
			add_field(&csv, (struct field){ FIELD_BUCKET, group, bucket });
		put_names(&csv, false);
		end_diff_header(&csv, comparison);
	}
	for (size_t i = 0; i < comparison->count; i++)
		write_change(&csv, comparison, &comparison->changes[i]);
	if (comparison->has_rest)
		write_change(&csv, comparison, &comparison->rest);
	return 0;
}

/* @frames has one function a line, or is NULL. */
static void put_innermost(struct csv *csv, const struct text *frames)
{
	const char *all = text_chars(frames) ?: "";
	char name[PATH_MAX];

	put_text(csv, text_format(name, sizeof(name), "%.*s", (int)strcspn(all, "\n"), all));
}

static int write_instruction(struct csv *csv, const struct annotated *function, size_t index)
{
	const struct listing_line *line = &function->listing->lines[index],
				  *source = listing_source(line);
	const struct table *numbers = function->numbers;
	const struct row *row = &numbers->root.children[index];

	put_text(csv, text_in(numbers->dump->event.name));
	put_text(csv, function->listing->dso);
	put_text(csv, function->listing->name);
	put_text(csv, line->text);
	put_text(csv, source ? source->file : NULL);
	put_number(csv, "%.0f", source ? (double)source->number : NAN);
	put(csv, line->address == ADDRESS_UNKNOWN ? "" : "0x%" PRIx64, line->address);
	put(csv, "%.4f,%.0f,%.0f,%.0f", percent(row->tally.cost, numbers->root.tally.cost),
	    row->tally.samples, row->tally.period, row->tally.cost);
	put_fields(csv, numbers, row, false);
	if (put_crossed(csv, row))
		return -ENOMEM;
	put_later_fields(csv, numbers, row);
	put_innermost(csv, source ? source->inlined : NULL);
	put_text(csv, source ? source->app_line : NULL);
	end_record(csv);
	return 0;
}

int csv_write_listing(FILE *out, const struct annotated *function)
{
	const struct profile *profile = function->table->profile;
	struct csv csv = { out, function->numbers->view };
	char name[FIELD_NAME_SIZE];
	unsigned int measured = 0;
	int ret = 0;

	/* The columns are those that any event measures, so that one header serves all. */
	for (size_t i = 0; i < profile->count; i++)
		measured |= profile->dumps[i].event.measured;
	for_each_bucket (group, bucket, measured)
		add_field(&csv, (struct field){ FIELD_BUCKET, group, bucket });
	for (int kind = FIELD_PROBES; kind <= FIELD_STRIDE; kind++)
		add_field(&csv, (struct field){ kind });
	for (size_t i = 0; i < metrics_count(csv.view->metrics); i++)
		add_field(&csv, (struct field){ FIELD_METRIC, i });
	if (function->first) {
		put(&csv, "event,dso,sym,text,file,line,address,percent,samples,period,cost");
		put_names(&csv, false);
		put(&csv, "crossed");
		put_later_names(&csv);
		put_text(&csv, own_name(csv.view, "inlined", name));
		put_text(&csv, own_name(csv.view, "app_line", name));
		end_record(&csv);
	}
	for (size_t i = 0; !ret && i < function->listing->count; i++)
		if (function->listing->lines[i].kind == LINE_INSTRUCTION)
			ret = write_instruction(&csv, function, i);
	return ret;
}
