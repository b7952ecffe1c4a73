// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/dump.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "log/objects_field.h"
#include "log/workloads.h"
#include "util/buffer.h"
#include "util/parse.h"
#include "util/text.h"

#define MAX_LEVELS KEY_COUNT
#define MAX_ROUNDED_SUMS 262144

/* The key that @member is named for, or -ENOENT. A new one is added to the dump's order. */
static int find_key(const struct json_node *member, struct logged_dump *dump)
{
	int key;

	for (size_t i = 0; i < dump->order_count; i++)
		if (node_is_named(member, key_descs[dump->order[i]].name))
			return dump->order[i];
	key = key_find(member->name);
	if (key < 0 || !node_is_named(member, key_descs[key].name))
		return -ENOENT;
	return dump->order[dump->order_count++] = key;
}

static const char *check_keys(struct json_node *keys, struct logged_dump *dump, unsigned int *found)
{
	if (!node_is(keys, NODE_OBJECT))
		return "a row has no keys";
	for_each_member (value, keys) {
		int key = find_key(value, dump);

		if (key < 0)
			continue;
		if (key_descs[key].numeric ? !node_is(value, NODE_NUMBER) :
					     !node_is(value, NODE_STRING))
			return "a key has a value of the wrong type";
		*found |= KEY_BIT(key);
	}
	return NULL;
}

/* Checks that each of @parts is a tally, and that they and @rest fit into @whole. */
static const char *check_sum(struct json_node *whole, struct json_node *parts,
			     struct json_node *rest)
{
	struct tally_sums total = { 0 }, sum = { 0 };
	bool valid = check_tally(whole, &total) && (!rest || check_tally(rest, &sum));

	for_each_element (part, parts)
		valid &= check_tally(part, &sum);
	if (!valid)
		return "a count is missing or negative, or buckets exceed their row's cost";
	if (exceeds(sum.samples, total.samples) || exceeds(sum.period, total.period) ||
	    exceeds(sum.cost, total.cost * (1 + ROUNDING * MAX_ROUNDED_SUMS)))
		return "its rows exceed their total";
	return NULL;
}

static struct json_node *rest_of(struct json_node *parent)
{
	struct json_node *rest = node_get(parent, LOG_REST);

	return node_is(rest, NODE_NULL) ? NULL : rest;
}

static const char *check_rows(struct json_node *parent, struct json_node *rows,
			      unsigned int inherited, unsigned int level, struct logged_dump *dump)
{
	const char *flaw = check_sum(parent, rows, rest_of(parent));

	if (!node_is(rows, NODE_ARRAY) || level > MAX_LEVELS)
		return "it has no list of rows";
	for_each_element (row, rows) {
		struct json_node *children = node_get(row, LOG_CHILDREN);
		struct json_node *stacks = node_get(row, LOG_STACKS);
		unsigned int keys = inherited;

		flaw = flaw ?: check_keys(node_get(row, LOG_KEYS), dump, &keys);
		if (!flaw && stacks)
			flaw = check_sum(row, stacks, NULL);
		if (!flaw && children)
			flaw = check_rows(row, children, keys, level + 1, dump);
		if (!children) {
			if (!flaw && dump->has_rows && dump->keys != keys)
				flaw = "its rows differ in their keys";
			dump->keys = keys;
			dump->has_rows = true;
		}
		dump->has_stacks |= stacks != NULL;
	}
	return flaw;
}

static void read_launch(struct json_node *json, struct command_run *launch)
{
	double start = node_number(node_get(json, LOG_COMMAND_START));

	launch->start_ms = start > 0 && start < 0x1p62 ? (uint64_t)start : 0;
	text_set(launch->name, node_string_at(json, LOG_COMMAND), TEXT_MESSAGE);
}

const char *logged_dump_check(struct json_node *json, struct logged_dump *dump)
{
	struct json_node *time = node_get(json, LOG_TIME), *seconds = node_get(json, LOG_SECONDS);

	*dump = (struct logged_dump){ .json = json, .keys = KEY_BIT(KEY_PUBLIC_COUNT) - 1 };
	if (!node_is(node_get(json, LOG_EVENT), NODE_STRING))
		return "it names no event";
	if (time && !node_is(time, NODE_NULL) && timestamp_parse(node_string(time), &dump->end_ns))
		return "its time is not in RFC 3339 form";
	if (!is_count(seconds))
		return "its seconds are no length of time";
	dump->seconds = node_number(seconds);
	text_set(dump->host, node_string_at(json, LOG_HOST), TEXT_MESSAGE);
	dump->quantum = MAX(node_number(node_get(json, LOG_QUANTUM)), 0);
	dump->has_workloads = node_length(node_get(json, LOG_WORKLOADS));
	read_launch(json, &dump->launch);
	dump->hash = node_hash(json);
	read_event(json, &dump->event);
	read_counters(json, dump->counters);
	return logged_workloads_check(node_get(json, LOG_WORKLOADS)) ?:
		       check_rows(json, node_get(json, LOG_ROWS), KEY_BIT(KEY_HOST), 0, dump);
}

const struct text *logged_dump_host(const struct logged_dump *dump)
{
	return *dump->host.escaped ? text_in(dump->host) : TEXT(NAME_UNKNOWN);
}

struct adder {
	struct hist_batch *batch;
	union value keys[KEY_COUNT];
	struct buffer text;
};

/* We escaped @value once, but anybody may have edited it since. */
static void add_escaped(struct buffer *text, struct json_node *value)
{
	size_t room = strlen(node_string(value)) * strlen("\\x00") + 1;
	char *end = buffer_reserve(text, room);

	if (end)
		text->size += strlen(
			text_chars(text_escape(node_string(value), TEXT_MESSAGE, end, room)));
}

static const struct text *keep_text(struct adder *adder)
{
	adder->batch->failed |= adder->text.failed;
	return batch_keep(adder->batch, text_cast(adder->text.failed ? "" : adder->text.bytes));
}

static union value value_of(struct adder *adder, enum key key, struct json_node *value)
{
	double number = node_number(value);

	if (key_descs[key].numeric)
		return (union value){ .number = number >= 0 && number < 0x1p62 ? (int64_t)number :
										 NUMBER_UNKNOWN };
	if (value->printable)
		return (union value){ .text = text_cast(node_string(value)) };
	buffer_clear(&adder->text);
	add_escaped(&adder->text, value);
	return (union value){ .text = keep_text(adder) };
}

/* Returns the KEY_BIT()s that it set. */
static unsigned int take_keys(struct adder *adder, struct json_node *keys)
{
	unsigned int taken = 0;

	for (unsigned int left = adder->batch->shape.keys & (KEY_BIT(KEY_PUBLIC_COUNT) - 1); left;
	     left &= left - 1) {
		enum key key = __builtin_ctz(left);
		struct json_node *value = node_get(keys, key_descs[key].name);

		if (!value)
			continue;
		taken |= KEY_BIT(key);
		adder->keys[key] = value_of(adder, key, value);
	}
	return taken;
}

static void add_stack(struct adder *adder, struct json_node *stack, struct tally *row)
{
	struct json_node *frames = node_get(stack, LOG_FRAMES);
	struct tally tally;

	if (!node_length(frames))
		return;
	buffer_clear(&adder->text);
	for_each_element (frame, frames) {
		buffer_add_string(&adder->text, frame > frames + 1 ? "\n" : "");
		add_escaped(&adder->text, frame);
	}
	adder->keys[KEY_STACK].text = keep_text(adder);
	read_tally(stack, &tally);
	tally_deduct(row, &tally);
	batch_add(adder->batch, ADD_STACK, adder->keys, &tally);
}

static void read_ids(struct json_node *array, struct id_list *list)
{
	list->count = 0;
	for_each_element (element, array) {
		double id = node_number(element);

		if (list->count < MAX_LINE_USERS)
			list->ids[list->count++] =
				id >= 0 && id <= INT32_MAX ? (int32_t)id : NUMBER_UNKNOWN;
	}
}

static void add_sharing(struct adder *adder, struct json_node *row)
{
	const struct json_node *verdict = node_get(row, LOG_SHARING);
	const char *evidence;
	struct line_summary summary;

	if (!node_is(verdict, NODE_STRING))
		return;
	evidence = node_string_at(row, LOG_EVIDENCE);
	summary.sharing = SHARING_NONE;
	summary.basis = !strcmp(evidence, evidence_names[EVIDENCE_PROBED]) ? BASIS_PROBED :
			!strcmp(evidence, evidence_names[EVIDENCE_NONE])   ? BASIS_THIN :
									     BASIS_EVENT;
	for (int i = 0; i < SHARING_COUNT; i++)
		if (!strcmp(verdict->string, sharing_names[i]))
			summary.sharing = i;
	read_ids(node_get(row, LOG_THREADS), &summary.threads);
	read_ids(node_get(row, LOG_CPUS), &summary.cpus);
	batch_add_sharing(adder->batch, adder->keys, &summary);
}

static void add_leaf(struct adder *adder, struct json_node *row, struct tally *tally)
{
	if (adder->batch->shape.details & BIT(DETAIL_STACKS))
		for_each_element (stack, node_get(row, LOG_STACKS))
			add_stack(adder, stack, tally);
	if (!tally_is_empty(tally))
		batch_add(adder->batch, ADD_ROW, adder->keys, tally);
	add_sharing(adder, row);
}

/* Adds what @parent has beyond its rows and their rest, as when someone has filtered those. */
static void add_unlisted(struct adder *adder, struct json_node *parent, struct json_node *rows)
{
	struct tally tally, sum = { 0 };

	for_each_element (row, rows) {
		read_tally(row, &tally);
		tally_add(&sum, &tally);
	}
	read_tally(rest_of(parent), &tally);
	tally_add(&sum, &tally);
	read_tally(parent, &tally);
	tally_deduct(&tally, &sum);
	batch_add(adder->batch, ADD_REST, adder->keys, &tally);
}

/* What was cut from a level is in its parent, so rows are taken from as high up as will do. */
static void add_rows(struct adder *adder, struct json_node *parent, struct json_node *rows,
		     unsigned int inherited)
{
	struct hist_shape shape = adder->batch->shape;
	struct tally tally;
	double samples = 0;

	for_each_element (row, rows) {
		struct json_node *children = node_get(row, LOG_CHILDREN);
		unsigned int keys = inherited | take_keys(adder, node_get(row, LOG_KEYS));

		read_tally(row, &tally);
		samples += tally.samples;
		if (children && ((shape.keys & ~keys) || shape.details))
			add_rows(adder, row, children, keys);
		else
			add_leaf(adder, row, &tally);
	}
	if (rest_of(parent)) {
		read_tally(rest_of(parent), &tally);
		samples += tally.samples;
		/* By host alone, even the rest has a row: its host is that of the dump. */
		batch_add(adder->batch, shape.keys & ~inherited ? ADD_REST : ADD_ROW, adder->keys,
			  &tally);
	}
	if (node_number(node_get(parent, LOG_SAMPLES)) > samples)
		add_unlisted(adder, parent, rows);
}

static void list_rows(const struct logged_dump *dump, struct hist_shape shape,
		      struct hist_batch *batch)
{
	struct adder adder = { batch, .keys[KEY_HOST].text = logged_dump_host(dump) };

	batch_begin(batch, shape);
	add_rows(&adder, dump->json, node_get(dump->json, LOG_ROWS), KEY_BIT(KEY_HOST));
	buffer_release(&adder.text);
}

void logged_dump_prepare(struct logged_dump *dump, struct prepared_rows *rows)
{
	dump->rows = rows;
	rows->ready = rows->used && !(rows->batch.shape.keys & ~dump->keys);
	rows->used = false;
	if (rows->ready)
		list_rows(dump, rows->batch.shape, &rows->batch);
}

/* The first profile that a dump goes to sets the shape for which the next dump is prepared. */
static int add_to_hist(const struct logged_dump *dump, struct hist_shape shape, struct hist *hist)
{
	struct prepared_rows *rows = dump->rows;
	struct hist_batch own = { 0 }, *batch = rows->used ? &own : &rows->batch;
	int result;

	if (rows->used || !rows->ready || batch->shape.keys != shape.keys ||
	    batch->shape.details != shape.details)
		list_rows(dump, shape, batch);
	rows->used = true;
	hist_pack_rows(hist);
	result = batch_apply(batch, hist);
	batch_release(&own);
	return result;
}

/* A log of --contention keeps the lines that are not contended only in its rest. */
static double judged_rest_of(struct json_node *dump)
{
	struct json_node *unjudged = node_get(dump, LOG_UNJUDGED);
	struct tally rest;

	if (!node_is(unjudged, NODE_NUMBER) || !rest_of(dump))
		return 0;
	read_tally(rest_of(dump), &rest);
	return MAX(tally_access_cost(&rest) - MAX(node_number(unjudged), 0), 0);
}

int logged_dump_add(const struct logged_dump *dump, struct profile *profile)
{
	int index = profile_event(profile, &dump->event);
	struct dump *sum;

	if (index < 0)
		return index;
	sum = &profile->dumps[index];
	if (add_to_hist(dump, profile->shape, sum->hist) ||
	    logged_workloads_add(node_get(dump->json, LOG_WORKLOADS), dump->seconds,
				 &sum->workloads))
		return -ENOMEM;
	sum->judged_rest += judged_rest_of(dump->json);
	read_objects(dump->json, &sum->objects);
	for (int i = 0; i < COUNTER_COUNT; i++)
		sum->counters[i] += dump->counters[i];
	return index;
}
