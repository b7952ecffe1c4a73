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

/* Leaves in @whole what @parts does not account for. False if they are more than the whole. */
static bool deduct(struct tally *whole, const struct tally *parts)
{
	bool valid = !exceeds(parts->samples, whole->samples) &&
		     !exceeds(parts->period, whole->period) &&
		     !exceeds(parts->cost, whole->cost * (1 + ROUNDING * MAX_ROUNDED_SUMS));

	tally_deduct(whole, parts);
	return valid;
}

static const char *check_keys(json_t *keys, struct logged_dump *dump, unsigned int *found)
{
	const char *name;
	json_t *value;

	if (!json_is_object(keys))
		return "a row has no keys";
	json_object_foreach (keys, name, value) {
		int key = key_find(name);
		size_t i = 0;

		if (key < 0 || strcmp(name, key_descs[key].name))
			continue;
		if (key_descs[key].numeric ? !json_is_number(value) : !json_is_string(value))
			return "a key has a value of the wrong type";
		*found |= KEY_BIT(key);
		while (i < dump->order_count && dump->order[i] != (enum key)key)
			i++;
		if (i == dump->order_count)
			dump->order[dump->order_count++] = key;
	}
	return NULL;
}

/* Checks that each of @parts is a tally, and that they and @rest fit into @whole. */
static const char *check_sum(json_t *whole, json_t *parts, json_t *rest)
{
	struct tally total, part, sum = { 0 };
	bool valid = read_tally(whole, &total) && (!rest || read_tally(rest, &sum));

	for (size_t i = 0; valid && i < json_array_size(parts); i++) {
		valid = read_tally(json_array_get(parts, i), &part);
		tally_add(&sum, &part);
	}
	if (!valid)
		return "a count is missing or negative, or buckets exceed their row's cost";
	return deduct(&total, &sum) ? NULL : "its rows exceed their total";
}

static json_t *rest_of(json_t *parent)
{
	json_t *rest = json_object_get(parent, LOG_REST);

	return json_is_null(rest) ? NULL : rest;
}

static const char *check_rows(json_t *parent, json_t *rows, unsigned int inherited,
			      unsigned int level, struct logged_dump *dump)
{
	const char *flaw = check_sum(parent, rows, rest_of(parent));

	if (!json_is_array(rows) || level > MAX_LEVELS)
		return "it has no list of rows";
	for (size_t i = 0; !flaw && i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		json_t *children = json_object_get(row, LOG_CHILDREN);
		json_t *stacks = json_object_get(row, LOG_STACKS);
		unsigned int keys = inherited;

		flaw = check_keys(json_object_get(row, LOG_KEYS), dump, &keys);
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

static void read_launch(json_t *json, struct command_run *launch)
{
	double start = json_number_value(json_object_get(json, LOG_COMMAND_START));

	launch->start_ms = start > 0 && start < 0x1p62 ? (uint64_t)start : 0;
	text_set(launch->name, json_string_value(json_object_get(json, LOG_COMMAND)) ?: "",
		 TEXT_MESSAGE);
}

const char *logged_dump_check(json_t *json, struct logged_dump *dump)
{
	json_t *time = json_object_get(json, LOG_TIME),
	       *seconds = json_object_get(json, LOG_SECONDS);

	*dump = (struct logged_dump){ .json = json, .keys = KEY_BIT(KEY_PUBLIC_COUNT) - 1 };
	if (!json_is_string(json_object_get(json, LOG_EVENT)))
		return "it names no event";
	if (time && !json_is_null(time) &&
	    timestamp_parse(json_string_value(time) ?: "", &dump->end_ns))
		return "its time is not in RFC 3339 form";
	if (!is_count(seconds))
		return "its seconds are no length of time";
	dump->seconds = json_number_value(seconds);
	text_set(dump->host, json_string_value(json_object_get(json, LOG_HOST)) ?: "",
		 TEXT_MESSAGE);
	dump->quantum = MAX(json_number_value(json_object_get(json, LOG_QUANTUM)), 0);
	dump->has_workloads = json_array_size(json_object_get(json, LOG_WORKLOADS));
	read_launch(json, &dump->launch);
	read_event(json, &dump->event);
	read_counters(json, dump->counters);
	return logged_workloads_check(json_object_get(json, LOG_WORKLOADS)) ?:
		       check_rows(json, json_object_get(json, LOG_ROWS), KEY_BIT(KEY_HOST), 0,
				  dump);
}

struct adder {
	struct hist *hist;
	struct hist_shape shape;
	union value keys[KEY_COUNT];
	struct buffer texts[KEY_COUNT];
	bool failed;
};

/* Adds @value to the text of @key. We escaped it once, but anybody may have edited it since. */
static void take_text(struct adder *adder, enum key key, json_t *value)
{
	size_t room = json_string_length(value) * strlen("\\x00") + 1;
	struct buffer *text = &adder->texts[key];
	char *end = buffer_reserve(text, room);

	if (end)
		text->size += strlen(text_chars(
			text_escape(json_string_value(value) ?: "", TEXT_MESSAGE, end, room)));
	adder->failed |= text->failed;
	adder->keys[key].text = adder->failed ? TEXT(NAME_UNKNOWN) : text_cast(text->bytes);
}

/* Returns the KEY_BIT()s that it set. */
static unsigned int take_keys(struct adder *adder, json_t *keys)
{
	unsigned int taken = 0;

	for (int key = 0; key < KEY_PUBLIC_COUNT; key++) {
		json_t *value = adder->shape.keys & KEY_BIT(key) ?
					json_object_get(keys, key_descs[key].name) :
					NULL;
		double number = json_number_value(value);

		if (!value)
			continue;
		taken |= KEY_BIT(key);
		buffer_clear(&adder->texts[key]);
		if (key_descs[key].numeric)
			adder->keys[key].number =
				number >= 0 && number < 0x1p62 ? (int64_t)number : NUMBER_UNKNOWN;
		else
			take_text(adder, key, value);
	}
	return taken;
}

static int add_stack(struct adder *adder, json_t *stack, struct tally *row)
{
	json_t *frames = json_object_get(stack, LOG_FRAMES);
	struct tally tally;

	if (!json_array_size(frames))
		return 0;
	buffer_clear(&adder->texts[KEY_STACK]);
	for (size_t i = 0; i < json_array_size(frames); i++) {
		buffer_add_string(&adder->texts[KEY_STACK], i ? "\n" : "");
		take_text(adder, KEY_STACK, json_array_get(frames, i));
	}
	read_tally(stack, &tally);
	deduct(row, &tally);
	return hist_add_stack(adder->hist, adder->keys, &tally);
}

static void read_ids(json_t *array, struct id_list *list)
{
	list->count = MIN(json_array_size(array), MAX_LINE_USERS);
	for (size_t i = 0; i < list->count; i++) {
		double id = json_number_value(json_array_get(array, i));

		list->ids[i] = id >= 0 && id <= INT32_MAX ? (int32_t)id : NUMBER_UNKNOWN;
	}
}

static int add_sharing(struct adder *adder, json_t *row)
{
	const char *verdict = json_string_value(json_object_get(row, LOG_SHARING));
	const char *evidence = json_string_value(json_object_get(row, LOG_EVIDENCE)) ?: "";
	struct line_summary summary;

	if (!verdict)
		return 0;
	summary.sharing = SHARING_NONE;
	summary.basis = !strcmp(evidence, evidence_names[EVIDENCE_PROBED]) ? BASIS_PROBED :
			!strcmp(evidence, evidence_names[EVIDENCE_NONE])   ? BASIS_THIN :
									     BASIS_EVENT;
	for (int i = 0; i < SHARING_COUNT; i++)
		if (!strcmp(verdict, sharing_names[i]))
			summary.sharing = i;
	read_ids(json_object_get(row, LOG_THREADS), &summary.threads);
	read_ids(json_object_get(row, LOG_CPUS), &summary.cpus);
	return hist_add_sharing(adder->hist, adder->keys, &summary);
}

static int add_leaf(struct adder *adder, json_t *row, struct tally tally)
{
	json_t *stacks = json_object_get(row, LOG_STACKS);
	int result = 0;

	if (adder->shape.details & BIT(DETAIL_STACKS))
		for (size_t i = 0; !result && i < json_array_size(stacks); i++)
			result = add_stack(adder, json_array_get(stacks, i), &tally);
	if (!result && (tally.samples > 0 || tally.cost > 0))
		result = hist_add_row(adder->hist, adder->keys, &tally);
	return result ?: add_sharing(adder, row);
}

/* What was cut from a level is in its parent, so rows are taken from as high up as will do. */
static int add_rows(struct adder *adder, json_t *parent, json_t *rows, unsigned int inherited)
{
	struct tally tally, sum = { 0 };
	int result = 0;

	for (size_t i = 0; !result && i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		json_t *children = json_object_get(row, LOG_CHILDREN);
		unsigned int keys = inherited | take_keys(adder, json_object_get(row, LOG_KEYS));

		read_tally(row, &tally);
		tally_add(&sum, &tally);
		if (children && ((adder->shape.keys & ~keys) || adder->shape.details))
			result = add_rows(adder, row, children, keys);
		else
			result = add_leaf(adder, row, tally);
	}
	if (rest_of(parent)) {
		read_tally(rest_of(parent), &tally);
		tally_add(&sum, &tally);
		/* By host alone, even the rest has a row: its host is that of the dump. */
		if (adder->shape.keys & ~inherited)
			hist_add_rest(adder->hist, &tally);
		else
			result = result ?: hist_add_row(adder->hist, adder->keys, &tally);
	}
	read_tally(parent, &tally);
	deduct(&tally, &sum);
	if (tally.samples > 0)
		hist_add_rest(adder->hist, &tally);
	return result;
}

/* A log of --contention keeps the lines that are not contended only in its rest. */
static double judged_rest_of(json_t *dump)
{
	json_t *unjudged = json_object_get(dump, LOG_UNJUDGED);
	struct tally rest;

	if (!json_is_number(unjudged) || !rest_of(dump) || !read_tally(rest_of(dump), &rest))
		return 0;
	return MAX(tally_access_cost(&rest) - MAX(json_number_value(unjudged), 0), 0);
}

int logged_dump_add(const struct logged_dump *dump, struct profile *profile)
{
	int index = profile_event(profile, &dump->event), result;
	struct adder *adder = index < 0 ? NULL : calloc(1, sizeof(*adder));

	if (!adder)
		return -ENOMEM;
	adder->hist = profile->dumps[index].hist;
	adder->shape = profile->shape;
	adder->keys[KEY_HOST].text = *dump->host.escaped ? text_in(dump->host) : TEXT(NAME_UNKNOWN);
	result = add_rows(adder, dump->json, json_object_get(dump->json, LOG_ROWS),
			  KEY_BIT(KEY_HOST));
	result = adder->failed ? -ENOMEM : result;
	result = result ?:
			  logged_workloads_add(json_object_get(dump->json, LOG_WORKLOADS),
					       dump->seconds, &profile->dumps[index].workloads);
	for (int key = 0; key < KEY_COUNT; key++)
		buffer_release(&adder->texts[key]);
	free(adder);
	profile->dumps[index].judged_rest += judged_rest_of(dump->json);
	read_objects(dump->json, &profile->dumps[index].objects);
	for (int i = 0; i < COUNTER_COUNT; i++)
		profile->dumps[index].counters[i] += dump->counters[i];
	return result ?: index;
}
