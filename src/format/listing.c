// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/listing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "format/csv.h"
#include "log/json.h"
#include "view/columns.h"
#include "view/style.h"
#include "view/summary.h"

#define GAP 2

/* The column's width with the gap before it. The buckets of a group have none between them. */
static int step(const struct table *sheet, size_t i)
{
	unsigned int width;

	return (int)sheet->columns[i].width +
	       (i && columns_span(sheet, i - 1, &width) > 1 ? 0 : GAP);
}

static void print_group_titles(FILE *out, const struct table *sheet)
{
	int blanks = -1;

	fputc('#', out);
	for (size_t i = 0; i < sheet->column_count;) {
		struct field field = sheet->columns[i].field;
		char title[SPANNING_TITLE_SIZE];
		unsigned int width;

		i += columns_span(sheet, i, &width);
		blanks += GAP;
		if (field.kind != FIELD_BUCKET) {
			blanks += (int)width;
			continue;
		}
		fprintf(out, "%*s%s", blanks, "",
			spanning_title(group_descs[field.index].title, (int)width, title));
		blanks = 0;
	}
	fputc('\n', out);
}

static void print_numbers(FILE *out, const struct table *sheet, const struct row *row)
{
	for (size_t i = 0; i < sheet->column_count; i++) {
		struct cell_text cell = { TEXT("") };
		bool colored;

		if (row)
			table_cell(sheet, row, sheet->columns[i].field, &cell);
		colored = sheet->layout->color && cell.heat != HEAT_NONE;
		if (colored)
			fputs(heat_color(cell.heat), out);
		fprintf(out, "%*s%s", step(sheet, i), text_chars(cell.text),
			colored ? ANSI_PLAIN : "");
	}
}

static int write_text(FILE *out, const struct page *page)
{
	const struct listing *listing = page->listing;
	const struct table *sheet = page->sheet;
	char text[MAX_LISTING_LINE];

	fputs(page->first ? "# " : "\n# ", out);
	summary_write(out, sheet->profile, sheet->dump, 0);
	fputs("\n# ", out);
	sheet_write_title(out, page->table, listing);
	fputc('\n', out);
	print_group_titles(out, sheet);
	fputc('#', out);
	for (size_t i = 0; i < sheet->column_count; i++)
		fprintf(out, "%*s", step(sheet, i) - !i, sheet->columns[i].title.escaped);
	fputs("  " LISTING_TITLE "\n#\n", out);
	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_line *line = &listing->lines[i];

		print_numbers(out, sheet, line->tally ? &sheet->root.children[i] : NULL);
		fprintf(out, "  %s\n",
			text_chars(listing_format_line(listing, line, text, sizeof(text))));
	}
	return 0;
}

/* A string, since kernel addresses do not survive a reader's doubles. */
static json_t *encode_address(uint64_t address)
{
	return address == ADDRESS_UNKNOWN ? json_null() : json_sprintf("0x%" PRIx64, address);
}

static json_t *encode_instruction(const struct page *page, size_t index,
				  const struct listing_line *source)
{
	const struct listing_line *line = &page->listing->lines[index];
	const struct table *sheet = page->sheet;
	const struct row *row = &sheet->root.children[index];
	json_t *object = json_pack("{so sI ss?}", "address", encode_address(line->address),
				   "offset", (json_int_t)(line->address - page->listing->start),
				   "text", text_chars(line->text));
	bool failed =
		json_put_tally(object, &row->tally, line->tally ? sheet->dump->event.measured : 0);

	if (line->tally)
		failed |= json_put_metrics(object, sheet, row) != 0;
	if (source)
		failed |= json_object_update_new(
				  object, json_pack("{ss sI ss*}", "file", text_chars(source->file),
						    "line", (json_int_t)source->number, "source",
						    text_chars(source->text))) != 0;
	if (!failed)
		return object;
	json_decref(object);
	return NULL;
}

/* Moves *@index to the next instruction, and *@source to the source line that it stands under. */
static bool find_instruction(const struct listing *listing, size_t *index,
			     const struct listing_line **source)
{
	for (; *index < listing->count; ++*index) {
		const struct listing_line *line = &listing->lines[*index];

		if (line->kind == LINE_INSTRUCTION) {
			*source = line->has_source ? *source : NULL;
			return true;
		}
		if (line->kind == LINE_SOURCE)
			*source = line;
	}
	return false;
}

static int write_json(FILE *out, const struct page *page)
{
	const struct listing *listing = page->listing;
	const struct dump *dump = page->sheet->dump;
	const struct listing_line *source = NULL;
	json_t *instructions = json_array();
	json_t *head =
		json_pack("{si ss ss ss* sI ss ss so so}", "version", JSON_FORMAT_VERSION, "source",
			  dump->event.source.escaped, "event", dump->event.name.escaped, "pmu",
			  *dump->event.pmu.escaped ? dump->event.pmu.escaped : NULL, "lost",
			  (json_int_t)counters_lost(dump->counters), "dso",
			  text_chars(listing->dso), "sym", text_chars(listing->name), "start",
			  encode_address(listing->start), "end", encode_address(listing->end));
	bool failed = json_put_tally(head, &listing->total, dump->event.measured);

	for (size_t i = 0; !failed && find_instruction(listing, &i, &source); i++)
		failed = json_array_append_new(instructions, encode_instruction(page, i, source));
	failed |= json_object_set_new(head, "instructions", instructions) != 0;
	failed = failed || json_dumpf(head, out, JSON_DUMP_FLAGS);
	fputc('\n', out);
	json_decref(head);
	return failed ? -ENOMEM : 0;
}

/* The columns are those that any event of the profile measures, so that one header serves all. */
static void write_csv_numbers(FILE *out, const struct table *sheet, const struct row *row)
{
	const struct metrics *metrics = sheet->layout->metrics;
	unsigned int measured = 0;

	for (size_t i = 0; i < sheet->profile->count; i++)
		measured |= sheet->profile->dumps[i].event.measured;
	for (int group = 0; group < GROUP_COUNT; group++) {
		const struct group_desc *desc = &group_descs[group];

		for (unsigned int i = 0; (measured & GROUP_BIT(group)) && i < desc->count; i++) {
			fputc(',', out);
			if (!row)
				fprintf(out, "%s.%s", desc->name, desc->buckets[i].name);
			else if (sheet->dump->event.measured & GROUP_BIT(group))
				fprintf(out, "%.0f", row->tally.bucket[group][i]);
		}
	}
	for (size_t i = 0; i < metrics_count(metrics); i++) {
		fputc(',', out);
		if (!row)
			csv_write_text(out, metrics_column(metrics, i)->name);
		else if (row->tally.samples > 0 && isfinite(row->metrics[i].value))
			fprintf(out, "%.15g", row->metrics[i].value);
	}
}

static int write_csv(FILE *out, const struct page *page)
{
	const struct listing *listing = page->listing;
	const struct listing_line *source = NULL;
	const struct table *sheet = page->sheet;

	if (page->first) {
		fputs("event,dso,sym,text,file,line,address,percent,samples,period,cost", out);
		write_csv_numbers(out, sheet, NULL);
		fputs(",crossed,pmu" CSV_LINE_END, out);
	}
	for (size_t i = 0; find_instruction(listing, &i, &source); i++) {
		const struct text *texts[] = { text_in(sheet->dump->event.name), listing->dso,
					       listing->name, listing->lines[i].text,
					       source ? source->file : NULL };
		const struct row *row = &sheet->root.children[i];

		for (size_t j = 0; j < ARRAY_SIZE(texts); j++) {
			csv_write_text(out, texts[j] ?: TEXT(""));
			fputc(',', out);
		}
		if (source)
			fprintf(out, "%u", source->number);
		fputc(',', out);
		if (listing->lines[i].address != ADDRESS_UNKNOWN)
			fprintf(out, "0x%" PRIx64, listing->lines[i].address);
		fprintf(out, ",%.4f,%.0f,%.0f,%.0f", percent(row->tally.cost, listing->total.cost),
			row->tally.samples, row->tally.period, row->tally.cost);
		write_csv_numbers(out, sheet, row);
		fputc(',', out);
		if (csv_write_crossed(out, sheet, row))
			return -ENOMEM;
		fputc(',', out);
		csv_write_text(out, text_in(sheet->dump->event.pmu));
		fputs(CSV_LINE_END, out);
	}
	return 0;
}

int page_writer_find(const char *name, page_writer **writer, struct error *err)
{
	static const struct {
		const char *name;
		page_writer *write;
	} formats[] = { { "text", write_text }, { "json", write_json }, { "csv", write_csv } };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*writer = formats[i].write;
		if (!name || !strcasecmp(name, formats[i].name))
			return 0;
	}
	return fail_usage(err, "--format: annotate writes text, json or csv, not '%s'", name);
}
