// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/field.h"

#include <math.h>
#include <stdio.h>

/* Where perf turns a percentage green, and red. */
#define WARM_PERCENT 0.5
#define HOT_PERCENT 5

#define LONGEST_ID_LIST 24
#define BAR_WIDTH 24

static double overhead(const struct table *table, const struct row *row, struct field field)
{
	return percent(row->tally.cost, table->root.tally.cost);
}

static double samples(const struct table *table, const struct row *row, struct field field)
{
	return row->tally.samples;
}

static double period(const struct table *table, const struct row *row, struct field field)
{
	return row->tally.period;
}

static double cost(const struct table *table, const struct row *row, struct field field)
{
	return row->tally.cost;
}

static double bucket_cost(const struct table *table, const struct row *row, struct field field)
{
	if (!(table->dump->event.measured & GROUP_BIT(field.index)))
		return NAN;
	return row->tally.bucket[field.index][field.bucket];
}

static double metric(const struct table *table, const struct row *row, struct field field)
{
	return row->metrics ? row->metrics[field.index].value : NAN;
}

static double line_value(const struct table *table, const struct row *row, struct field field)
{
	if (!row->line)
		return NAN;
	if (field.kind == FIELD_SHARING)
		return row->line->sharing;
	return (double)(field.kind == FIELD_THREADS ? row->line->threads : row->line->cpus).count;
}

static double probed_value(const struct table *table, const struct row *row, struct field field)
{
	double bytes = field.kind == FIELD_STRIDE ? (double)row->tally.stride :
						    (double)row->tally.footprint;

	if (!(table->dump->event.measured & GROUP_BIT(GROUP_PATTERN)))
		return NAN;
	if (field.kind == FIELD_PROBES)
		return row->tally.probes;
	return bytes ?: NAN;
}

static double rate(const struct table *table, const struct row *row, struct field field)
{
	double seconds = row_seconds(table, row);

	return seconds > 0 ? row->tally.cost / seconds : NAN;
}

static enum heat heat_of(double share)
{
	if (share >= HOT_PERCENT)
		return HEAT_HOT;
	return share > WARM_PERCENT ? HEAT_WARM : HEAT_NONE;
}

static void show_overhead(const struct table *table, const struct row *row, struct field field,
			  struct cell_text *cell)
{
	double share = overhead(table, row, field);

	snprintf(cell->buf, sizeof(cell->buf), "%.2f%%", share);
	cell->heat = heat_of(share);
}

static void show_count(const struct table *table, const struct row *row, struct field field,
		       struct cell_text *cell)
{
	double count = field_descs[field.kind].value(table, row, field);

	snprintf(cell->buf, sizeof(cell->buf), isnan(count) ? "-" : "%.0f", round(count));
}

static void show_cost(const struct table *table, const struct row *row, struct field field,
		      struct cell_text *cell)
{
	if (event_is_clock(&table->dump->event))
		snprintf(cell->buf, sizeof(cell->buf), "%.3f s",
			 field_descs[field.kind].value(table, row, field) / NS_PER_SECOND);
	else
		show_count(table, row, field, cell);
}

char *cost_text(const struct event *event, double cost, bool sign, char buf[COST_TEXT_SIZE])
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P" };
	const char *plus = sign && cost > 0 ? "+" : "";
	size_t prefix = 0;

	if (isnan(cost))
		return strcpy(buf, "-");
	if (event_is_clock(event)) {
		cost /= NS_PER_SECOND;
		snprintf(buf, COST_TEXT_SIZE, "%s%.*f", plus, fabs(cost) < 1000 ? 3 : 0, cost);
		return buf;
	}
	for (; fabs(cost) >= 999.995 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		cost /= 1000;
	snprintf(buf, COST_TEXT_SIZE, "%s%.2f%s", plus, cost, prefixes[prefix]);
	return buf;
}

static void show_rate(const struct table *table, const struct row *row, struct field field,
		      struct cell_text *cell)
{
	cost_text(&table->dump->event, rate(table, row, field), false, cell->buf);
}

static void show_bar(const struct table *table, const struct row *row, struct field field,
		     struct cell_text *cell)
{
	double length = BAR_WIDTH * rate(table, row, field) / table->peak_rate;
	double in_ram = row->tally.bucket[GROUP_LEVEL][SERVED_RAM] / row->tally.cost;
	size_t whole;

	if (!(row->keys & KEY_BIT(KEY_TIME)) || !(length > 0))
		return;
	whole = MAX(lround(fmin(length, BAR_WIDTH)), 1);
	memset(cell->buf, '=', whole);
	memset(cell->buf, '#', lround((double)whole * fmin(in_ram, 1)));
	cell->buf[whole] = '\0';
}

static void show_footprint(const struct table *table, const struct row *row, struct field field,
			   struct cell_text *cell)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double size = probed_value(table, row, field);
	size_t unit = 0;

	for (; size >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	if (isnan(size))
		cell->text = TEXT("-");
	else
		snprintf(cell->buf, sizeof(cell->buf), "%.*f %s", size < 10, size, units[unit]);
}

static void show_bucket(const struct table *table, const struct row *row, struct field field,
			struct cell_text *cell)
{
	const struct row *whole = table->view->breakdown_total ? &table->root : row;
	double part = bucket_cost(table, row, field);

	snprintf(cell->buf, sizeof(cell->buf), "%.1f%%", percent(part, whole->tally.cost));
	/* By its share of everything, or each row would be red somewhere. */
	cell->heat = heat_of(percent(part, table->root.tally.cost));
}

static void show_metric(const struct table *table, const struct row *row, struct field field,
			struct cell_text *cell)
{
	double value = metric(table, row, field), size = fabs(value);
	bool crossed = isfinite(value) && row->metrics[field.index].crossed;
	bool plain = size < 1e12 && (size >= 0.01 || size == 0);

	if (!isfinite(value)) {
		cell->text = TEXT("-");
		return;
	}
	/* The mark leads, so that the digits of a column stay aligned. */
	snprintf(cell->buf, sizeof(cell->buf), plain ? "%s%.2f" : "%s%.2e", crossed ? "!" : "",
		 value + 0.0);
	cell->heat = crossed ? HEAT_HOT : HEAT_NONE;
}

static void show_sharing(const struct table *table, const struct row *row, struct field field,
			 struct cell_text *cell)
{
	if (!row->line)
		return;
	if (event_evidence(&table->dump->event) == EVIDENCE_NONE || !row->line->threads.count) {
		cell->text = TEXT("-");
	} else if (row->line->evidence == EVIDENCE_NONE) {
		cell->text = TEXT("too few samples");
	} else if (row->line->sharing == SHARING_NONE) {
		strcpy(cell->buf, sharing_names[SHARING_NONE]);
	} else {
		snprintf(cell->buf, sizeof(cell->buf),
			 row->line->evidence == EVIDENCE_HITM ? "%s" : "%s (%s)",
			 sharing_names[row->line->sharing], evidence_names[row->line->evidence]);
		cell->heat = HEAT_HOT;
	}
}

/* As many as fit, then how many more there are. */
static void show_ids(const struct table *table, const struct row *row, struct field field,
		     struct cell_text *cell)
{
	const struct row_ids *list;
	size_t shown = 0;
	int used = 0;

	if (!row->line)
		return;
	list = field.kind == FIELD_THREADS ? &row->line->threads : &row->line->cpus;
	for (; shown < list->count && used < LONGEST_ID_LIST - 8; shown++)
		used += sprintf(cell->buf + used, "%s%d", shown ? "," : "", list->ids[shown]);
	if (shown < list->count)
		sprintf(cell->buf + used, ",+%zu", list->count - shown);
	if (!list->count)
		cell->text = TEXT("-");
}

static void show_key(const struct table *table, const struct row *row, struct field field,
		     struct cell_text *cell)
{
	if (row->keys & KEY_BIT(field.index))
		cell->text = key_spell(field.index, row_key(row, field.index), cell->buf);
}

const struct field_desc field_descs[FIELD_COUNT] = {
	[FIELD_OVERHEAD] = { "overhead", NULL, "Overhead", "the row's share of the event's cost", 8,
			     .value = overhead, .show = show_overhead },
	[FIELD_SAMPLES] = { "samples", "sample", "Samples", "how many samples were taken", 12,
			    .value = samples, .show = show_count },
	[FIELD_PERIOD] = { "period", NULL, "Period",
			   "what they stand for: accesses, faults or nanoseconds", 12,
			   .value = period, .show = show_cost },
	[FIELD_COST] = { "cost", NULL, "Cost", "the period, times the latency where it is measured",
			 12, .value = cost, .show = show_cost },
	[FIELD_SHARING] = { "sharing", NULL, "Sharing",
			    "none, true_sharing or false_sharing; needs the cacheline key",
			    .left = true, .of_line = true, .value = line_value,
			    .show = show_sharing },
	[FIELD_THREADS] = { "threads", NULL, "Threads",
			    "the threads that touched the line; needs the cacheline key",
			    .left = true, .of_line = true, .value = line_value, .show = show_ids },
	[FIELD_CPUS] = { "cpus", NULL, "CPUs",
			 "the CPUs that touched the line; needs the cacheline key", .left = true,
			 .of_line = true, .value = line_value, .show = show_ids },
	[FIELD_PROBES] = { "probes", NULL, "Probes", "how many of the row's accesses were probed",
			   .value = probed_value, .show = show_count },
	[FIELD_FOOTPRINT] = { "footprint", NULL, "Footprint",
			      "the bytes that its accesses range over; by probing",
			      .value = probed_value, .show = show_footprint },
	[FIELD_STRIDE] = { "stride", NULL, "Stride",
			   "the commonest step between its addresses, in bytes; by probing",
			   .value = probed_value, .show = show_count },
	[FIELD_BUCKET] = { .width = BUCKET_WIDTH, .value = bucket_cost, .show = show_bucket },
	[FIELD_METRIC] = { .width = 8, .value = metric, .show = show_metric },
	[FIELD_KEY] = { .left = true, .show = show_key },
	[FIELD_RATE] = { "cost_per_second", .width = 7, .value = rate, .show = show_rate },
	[FIELD_BAR] = { "bar", .title = "", .left = true, .value = rate, .show = show_bar },
};

const struct text *table_cell(const struct table *table, const struct row *row, struct field field,
			      struct cell_text *cell)
{
	cell->buf[0] = '\0';
	cell->text = text_cast(cell->buf);
	cell->heat = HEAT_NONE;
	field_descs[field.kind].show(table, row, field, cell);
	return cell->text;
}

/* Kernel time and start-up leave about this much without an address in any run. */
#define NOTABLE_PERCENT 5

static void label_uncontended(const struct table *table, const struct row *rest, char *buf,
			      size_t size)
{
	double unjudged = percent(table->unjudged, table->root.tally.cost);

	if (event_evidence(&table->dump->event) == EVIDENCE_NONE)
		snprintf(buf, size, " this source cannot tell which lines are contended");
	else if (unjudged >= NOTABLE_PERCENT)
		snprintf(buf, size,
			 "%s %.0f%% of the cost not judged: no address, or too few samples",
			 rest->hidden ? ";" : "", unjudged);
	else if (rest->hidden)
		snprintf(buf, size, ", and all that is not contended");
	else if (rest == table->root.children)
		snprintf(buf, size, " no contended line was found");
	else
		snprintf(buf, size, " all that is not contended");
}

const struct text *table_rest_label(const struct table *table, const struct row *row,
				    struct cell_text *cell)
{
	int used = sprintf(cell->buf, NAME_REST);

	if (row->hidden)
		used += sprintf(cell->buf + used, " %zu more row%s", row->hidden,
				row->hidden == 1 ? "" : "s");
	if (table->view->contended_only && row->depth == 1)
		label_uncontended(table, row, cell->buf + used, sizeof(cell->buf) - used);
	cell->heat = HEAT_NONE;
	cell->text = text_cast(cell->buf);
	return cell->text;
}

const struct text *own_name(const struct view *view, const char *name, char buf[FIELD_NAME_SIZE])
{
	const struct metric *namesake = catalog_find(metrics_catalog(view->metrics), name);
	bool taken = namesake && namesake->index >= 0 && !name_is_reserved(name);

	return text_format(buf, FIELD_NAME_SIZE, "%s%s", taken ? "memlens." : "", name);
}

const struct text *field_name(const struct view *view, struct field field,
			      char buf[FIELD_NAME_SIZE])
{
	const char *name = field.kind == FIELD_KEY ? key_descs[field.index].name :
						     field_descs[field.kind].name;

	if (field.kind == FIELD_METRIC)
		return metrics_column(view->metrics, field.index)->name;
	if (field.kind == FIELD_BUCKET)
		name = text_chars(text_format(buf, FIELD_NAME_SIZE, "%s.%s",
					      group_descs[field.index].name,
					      group_descs[field.index].buckets[field.bucket].name));
	return own_name(view, name, buf);
}
