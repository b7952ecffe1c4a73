// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/csv.h"

#include <math.h>

#include "format/diff/formats.h"

int diff_write_csv_header(FILE *out, const struct comparison *comparison)
{
	fputs("source,event", out);
	for (size_t i = 0; i < comparison->key_count; i++)
		fprintf(out, ",%s", key_descs[comparison->keys[i]].name);
	fputs(",change,change_percent,before,after,before_samples,after_samples", out);
	for (int group = 0; group < GROUP_COUNT; group++)
		for (unsigned int bucket = 0; bucket < group_descs[group].count; bucket++)
			fprintf(out, ",%s.%s", group_descs[group].name,
				group_descs[group].buckets[bucket].name);
	fputs(",pmu" CSV_LINE_END, out);
	return 0;
}

/* An undefined value is an empty cell. */
static void write_number(FILE *out, double value)
{
	fputc(',', out);
	if (isfinite(value))
		fprintf(out, "%.15g", round(value * 1e6) / 1e6 + 0.0);
}

static void write_change(FILE *out, const struct comparison *comparison,
			 const struct change *change)
{
	csv_write_text(out, text_in(comparison->event->source));
	fputc(',', out);
	csv_write_text(out, text_in(comparison->event->name));
	for (size_t i = 0; i < comparison->key_count; i++) {
		fputc(',', out);
		if (change->row)
			csv_write_key(out, change->row, comparison->keys[i]);
		else
			fputs(NAME_REST, out);
	}
	write_number(out, change_delta(change));
	write_number(out, change_percent(change));
	for (int side = 0; side < SIDE_COUNT; side++)
		write_number(out, change->rate[side]);
	for (int side = 0; side < SIDE_COUNT; side++)
		write_number(out, change->tally[side]->samples);
	for (int group = 0; group < GROUP_COUNT; group++)
		for (unsigned int bucket = 0; bucket < group_descs[group].count; bucket++)
			write_number(out, comparison->groups & GROUP_BIT(group) ?
						  change_moved(change, group, bucket) :
						  NAN);
	fputc(',', out);
	csv_write_text(out, text_in(comparison->event->pmu));
	fputs(CSV_LINE_END, out);
}

int diff_write_csv(FILE *out, const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++)
		write_change(out, comparison, &comparison->changes[i]);
	if (comparison->has_rest)
		write_change(out, comparison, &comparison->rest);
	return 0;
}
