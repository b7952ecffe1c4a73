// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* JSON Lines, format version 1. docs/json.md is its definition. */
#include "log/json.h"

#include <math.h>

#include "format/formats.h"
#include "view/stacks.h"
#include "view/summary.h"

/*
 * jansson's setters take over the value and fail on NULL, so a whole tree can be built without
 * looking and judged once, by this.
 */
struct encoder {
	FILE *out;
	const struct table *table;
	bool failed;
};

static void put(struct encoder *encoder, json_t *object, const char *name, json_t *value)
{
	encoder->failed |= json_object_set_new_nocheck(object, name, value) != 0;
}

static void append(struct encoder *encoder, json_t *array, json_t *value)
{
	encoder->failed |= json_array_append_new(array, value) != 0;
}

static json_t *count(double value)
{
	return fabs(value) < 0x1p63 ? json_integer(llround(value)) : json_real(value);
}

int json_put_tally(json_t *object, const struct tally *tally, unsigned int measured)
{
	struct encoder encoder = { 0 };

	put(&encoder, object, "samples", count(tally->samples));
	put(&encoder, object, "period", count(tally->period));
	put(&encoder, object, "cost", count(tally->cost));
	for (int group = 0; group < GROUP_COUNT; group++) {
		const struct group_desc *desc = &group_descs[group];
		json_t *buckets;

		if (!(measured & GROUP_BIT(group)))
			continue;
		buckets = json_object();
		for (unsigned int i = 0; i < desc->count; i++)
			if (tally->bucket[group][i] > 0)
				put(&encoder, buckets, desc->buckets[i].name,
				    count(tally->bucket[group][i]));
		put(&encoder, object, desc->name, buckets);
	}
	return encoder.failed ? -ENOMEM : 0;
}

static void put_tally(struct encoder *encoder, json_t *object, const struct tally *tally)
{
	encoder->failed |= json_put_tally(object, tally, encoder->table->dump->event.measured) != 0;
}

int json_put_keys(json_t *object, const struct table *table, const struct row *row)
{
	const struct field_list *fields = &table->layout->fields;
	struct encoder encoder = { 0 };
	json_t *keys = json_object();

	for (size_t i = 0; i < fields->count; i++) {
		enum key key = fields->at[i].index;

		if (fields->at[i].kind == FIELD_KEY && row->keys & KEY_BIT(key))
			put(&encoder, keys, key_descs[key].name,
			    key_descs[key].numeric ? json_integer(row_key(row, key).number) :
						     json_text(row_key(row, key).text));
	}
	put(&encoder, object, "keys", keys);
	return encoder.failed ? -ENOMEM : 0;
}

static void put_metrics(struct encoder *encoder, json_t *object, const struct row *row)
{
	const struct metrics *metrics = encoder->table->layout->metrics;
	json_t *values = json_object(), *crossed = json_array();

	for (size_t i = 0; i < metrics_count(metrics); i++) {
		const struct text *name = metrics_column(metrics, i)->name;
		double value = row->metrics[i].value;

		put(encoder, values, text_chars(name),
		    isfinite(value) ? json_real(value) : json_null());
		if (row->metrics[i].crossed)
			append(encoder, crossed, json_text(name));
	}
	put(encoder, object, "metrics", values);
	if (json_array_size(crossed))
		put(encoder, object, "crossed", crossed);
	else
		json_decref(crossed);
}

int json_put_metrics(json_t *object, const struct table *table, const struct row *row)
{
	struct encoder encoder = { .table = table };

	put_metrics(&encoder, object, row);
	return encoder.failed ? -ENOMEM : 0;
}

static json_t *encode_ids(struct encoder *encoder, struct row_ids list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list.count; i++)
		append(encoder, array, json_integer(list.ids[i]));
	return array;
}

static json_t *encode_stacks(struct encoder *encoder, const struct row *row)
{
	json_t *array = json_array();
	struct row_stacks stacks;

	encoder->failed |= row_stacks_get(row, 0, &stacks) != 0;
	for (size_t i = 0; i < stacks.count; i++) {
		json_t *stack = json_object(), *frames = json_array();
		const char *left = text_chars(stacks.at[i].frames), *frame;
		size_t length;

		while ((frame = next_frame(&left, &length)))
			append(encoder, frames, json_stringn_nocheck(frame, length));
		put(encoder, stack, "frames", frames);
		put_tally(encoder, stack, stacks.at[i].tally);
		append(encoder, array, stack);
	}
	row_stacks_release(&stacks);
	return array;
}

/* Writes the members of @object, which it takes over, without their braces. */
static void write_members(struct encoder *encoder, json_t *object)
{
	encoder->failed |= json_dumpf(object, encoder->out, JSON_DUMP_FLAGS | JSON_EMBED) != 0;
	json_decref(object);
}

static void write_children(struct encoder *encoder, const struct row *parent, const char *name);

static void write_row(struct encoder *encoder, const struct row *row)
{
	json_t *object = json_object();

	if (!row->is_rest)
		encoder->failed |= json_put_keys(object, encoder->table, row) != 0;
	put_tally(encoder, object, &row->tally);
	if (row->hidden)
		put(encoder, object, "hidden", count((double)row->hidden));
	if (row->line) {
		put(encoder, object, "sharing", json_string(sharing_names[row->line->sharing]));
		put(encoder, object, "threads", encode_ids(encoder, row->line->threads));
		put(encoder, object, "cpus", encode_ids(encoder, row->line->cpus));
	}
	if (row->metrics)
		put_metrics(encoder, object, row);
	if (encoder->table->layout->stacks && !row->child_count && !row->is_rest)
		put(encoder, object, "stacks", encode_stacks(encoder, row));
	fputc('{', encoder->out);
	write_members(encoder, object);
	if (row->child_count)
		write_children(encoder, row, "children");
	fputc('}', encoder->out);
}

/* Row by row: as one tree, a large table would take ten times the memory of its text. */
static void write_children(struct encoder *encoder, const struct row *parent, const char *name)
{
	size_t i;

	fprintf(encoder->out, ",\"%s\":[", name);
	for (i = 0; i < parent->child_count && !parent->children[i].is_rest; i++) {
		if (i)
			fputc(',', encoder->out);
		write_row(encoder, &parent->children[i]);
	}
	fputc(']', encoder->out);
	if (i < parent->child_count) {
		fputs(",\"rest\":", encoder->out);
		write_row(encoder, &parent->children[i]);
	}
}

static void put_counters(struct encoder *encoder, json_t *object, const char *name, bool lost)
{
	const uint64_t *counters = encoder->table->dump->counters;
	json_t *members = json_object();

	encoder->failed |= !members;
	for (int i = 0; i < COUNTER_COUNT; i++)
		if (counters[i] && counter_descs[i].lost == lost)
			put(encoder, members, counter_descs[i].name, count((double)counters[i]));
	if (json_object_size(members))
		put(encoder, object, name, members);
	else
		json_decref(members);
}

static json_t *encode_head(struct encoder *encoder)
{
	const struct table *table = encoder->table;
	const struct profile *profile = table->profile;
	const struct event *event = &table->dump->event;
	json_t *head = json_object(), *measured = json_array();
	char when[TIME_TEXT_SIZE];

	put(encoder, head, "version", json_integer(JSON_FORMAT_VERSION));
	put(encoder, head, "time", *summary_time(profile, when) ? json_string(when) : json_null());
	put(encoder, head, "seconds",
	    json_real(round(dump_seconds(profile, table->dump) * 1e6) / 1e6));
	put(encoder, head, "host", json_text(text_in(profile->host)));
	put(encoder, head, "source", json_text(text_in(event->source)));
	put(encoder, head, "event", json_text(text_in(event->name)));
	if (*event->pmu.escaped)
		put(encoder, head, "pmu", json_text(text_in(event->pmu)));
	for (int group = 0; group < GROUP_COUNT; group++)
		if (event->measured & GROUP_BIT(group))
			append(encoder, measured, json_string(group_descs[group].name));
	put(encoder, head, "measured", measured);
	encoder->failed |= json_put_tally(head, &table->root.tally, 0) != 0;
	put(encoder, head, "lost", count((double)counters_lost(table->dump->counters)));
	put_counters(encoder, head, "lost_by", true);
	put_counters(encoder, head, "counters", false);
	put(encoder, head, "weighted", json_boolean(event->weighted));
	if (profile->cpus) {
		put(encoder, head, "nanoseconds", count((double)(profile->end_ns % NS_PER_SECOND)));
		put(encoder, head, "cpus", json_integer(profile->cpus));
	}
	if (profile->cpus_missing)
		put(encoder, head, "cpus_missing", json_integer(profile->cpus_missing));
	if (table->layout->keys & KEY_BIT(KEY_CACHELINE))
		put(encoder, head, "sharing_evidence",
		    json_string(evidence_names[event_evidence(event)]));
	if (table->root.metrics)
		put_metrics(encoder, head, &table->root);
	return head;
}

static int write_table(void *out, struct table *table)
{
	struct encoder encoder = { out, table };

	fputc('{', out);
	write_members(&encoder, encode_head(&encoder));
	write_children(&encoder, &table->root, "rows");
	fputs("}\n", out);
	return encoder.failed ? -ENOMEM : 0;
}

int json_write(FILE *out, struct view *view, const struct profile *profile)
{
	return for_each_table(view, profile, write_table, out);
}
