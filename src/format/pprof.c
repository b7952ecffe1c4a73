// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * pprof's profile.proto, gzipped. Each event has its own sample types, so that no tool adds loads
 * to stores: samples, cost and one per bucket. Keys and metrics are labels.
 */
#include <stdlib.h>
#include <string.h>

#include "format/formats.h"
#include "format/pprof.h"
#include "log/gzip.h"
#include "util/buffer.h"
#include "util/hashset.h"
#include "view/stacks.h"
#include "view/summary.h"

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NS = 9,
	PROFILE_DURATION_NS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2 };

/* Every location is in it. It tells pprof that there is no binary to look for names in. */
#define ONLY_MAPPING 1

struct string {
	uint64_t index;
	uint64_t id; /* of the function of this name and its one location; 0 if there is none */
	size_t length;
	char text[];
};

struct pprof {
	struct buffer profile;
	struct hashset strings;
	const struct table *table;
	size_t type_count, first_type; /* of all events; of the table's event */
	uint64_t function_count;       /* Parca refuses ids that are not 1, 2, 3 and so on */
	bool names_event;
	bool scraped;
};

/* Without a field number: an element of a packed list. */
static void message_varint(struct buffer *message, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)value | 0x80;
	bytes[size++] = (uint8_t)value;
	buffer_add(message, bytes, size);
}

static void message_number(struct buffer *message, unsigned int field, uint64_t value)
{
	message_varint(message, field << 3 | WIRE_VARINT);
	message_varint(message, value);
}

static void message_bytes(struct buffer *message, unsigned int field, const void *bytes,
			  size_t size)
{
	message_varint(message, field << 3 | WIRE_BYTES);
	message_varint(message, size);
	buffer_add(message, bytes, size);
}

/* Adds @inner, a message or a packed list, and leaves it empty. */
static void message_nest(struct buffer *message, unsigned int field, struct buffer *inner)
{
	message_bytes(message, field, inner->bytes, inner->size);
	message->failed |= inner->failed;
	buffer_release(inner);
}

static bool string_matches(const void *item, const void *key)
{
	const struct string *string = item;

	return slice_equals(key, string->text, string->length);
}

/* Fields may come in any order, so a string is written when it is first met. */
static struct string *intern(struct pprof *pprof, const char *text, size_t length)
{
	size_t known = pprof->strings.count;
	struct string *string =
		hashset_get(&pprof->strings, hash_bytes(text, length, 0), string_matches,
			    &(struct slice){ text, length }, sizeof(*string) + length);

	pprof->profile.failed |= !string;
	if (string && pprof->strings.count > known) {
		*string = (struct string){ known, 0, length };
		memcpy(string->text, text, length);
		message_bytes(&pprof->profile, PROFILE_STRING, text, length);
	}
	return string;
}

static uint64_t string_index(struct pprof *pprof, const struct text *text)
{
	const struct string *string = intern(pprof, text_chars(text), strlen(text_chars(text)));

	return string ? string->index : 0;
}

static uint64_t location_id(struct pprof *pprof, const char *frame, size_t length)
{
	struct string *name = length ? intern(pprof, frame, length) :
				       intern(pprof, NAME_UNKNOWN, strlen(NAME_UNKNOWN));
	struct buffer function = { 0 }, location = { 0 }, line = { 0 };

	if (!name || name->id)
		return name ? name->id : 0;
	name->id = ++pprof->function_count;
	message_number(&function, FUNCTION_ID, name->id);
	message_number(&function, FUNCTION_NAME, name->index);
	message_nest(&pprof->profile, PROFILE_FUNCTION, &function);
	message_number(&line, LINE_FUNCTION, name->id);
	message_number(&location, LOCATION_ID, name->id);
	message_number(&location, LOCATION_MAPPING, ONLY_MAPPING);
	message_nest(&location, LOCATION_LINE, &line);
	message_nest(&pprof->profile, PROFILE_LOCATION, &location);
	return name->id;
}

/* A profile store keeps series for each type, so it gets only the two that tell of waiting. */
static bool is_type(const struct pprof *pprof, int group, unsigned int bucket)
{
	return !pprof->scraped ||
	       (group == GROUP_LEVEL && (bucket == SERVED_RAM || bucket == SERVED_PEER));
}

static size_t count_types(const struct pprof *pprof, const struct event *event)
{
	size_t count = 2;

	for_each_bucket (group, i, event->measured)
		count += is_type(pprof, group, i);
	return count;
}

static uint64_t add_type(struct pprof *pprof, unsigned int field, const char *name,
			 const char *bucket, const struct text *unit)
{
	char event[EVENT_TITLE_SIZE] = "", full[EVENT_TITLE_SIZE + 64];
	/* In the queries of Parca and Pyroscope, a colon ends the name. */
	const char *separator = pprof->scraped ? "." : ":";
	struct buffer type = { 0 };
	const struct text *text;

	if (pprof->names_event)
		event_title(&pprof->table->dump->event, event);
	text = text_format(full, sizeof(full), "%s%s%s%s%s", event, *event ? separator : "", name,
			   *bucket ? "." : "", bucket);
	message_number(&type, TYPE_NAME, string_index(pprof, text));
	message_number(&type, TYPE_UNIT, string_index(pprof, unit));
	message_nest(&pprof->profile, field, &type);
	return string_index(pprof, text);
}

static const struct text *cost_unit(const struct dump *dump)
{
	const struct tally *total = hist_total(dump->hist);
	const struct event *event = &dump->event;
	bool only_stores = total->cost > 0 && total->bucket[GROUP_OP][OP_STORE] >= total->cost;

	/* Many CPUs give stores no latency, and each then costs 1. */
	if (event->weighted)
		return only_stores && total->cost <= total->period ? TEXT("count") : TEXT("cycles");
	if (event_is_clock(event))
		return TEXT("nanoseconds");
	return !event->measured && strstr(event->name.escaped, "cycles") ? TEXT("cycles") :
									   TEXT("count");
}

static void add_types(struct pprof *pprof)
{
	const struct event *event = &pprof->table->dump->event;
	const struct text *unit = cost_unit(pprof->table->dump);
	uint64_t cost;

	add_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "", TEXT("count"));
	cost = add_type(pprof, PROFILE_SAMPLE_TYPE, "cost", "", unit);
	for_each_bucket (group, i, event->measured)
		if (is_type(pprof, group, i))
			add_type(pprof, PROFILE_SAMPLE_TYPE, group_descs[group].name,
				 group_descs[group].buckets[i].name, unit);
	if (!pprof->first_type) {
		message_number(&pprof->profile, PROFILE_DEFAULT_TYPE, cost);
		add_type(pprof, PROFILE_PERIOD_TYPE, "cost", "", unit);
	}
}

static uint64_t whole(double value)
{
	return value < 0x1p63 ? (uint64_t)MAX(value + 0.5, 0) : INT64_MAX;
}

static void add_values(const struct pprof *pprof, const struct tally *tally, struct buffer *values)
{
	const struct event *event = &pprof->table->dump->event;

	for (size_t i = 0; i < pprof->first_type; i++)
		message_varint(values, 0);
	message_varint(values, whole(tally->samples));
	message_varint(values, whole(tally->cost));
	for_each_bucket (group, i, event->measured)
		if (is_type(pprof, group, i))
			message_varint(values, whole(tally->bucket[group][i]));
	for (size_t i = pprof->first_type + count_types(pprof, event); i < pprof->type_count; i++)
		message_varint(values, 0);
}

static void add_label(struct pprof *pprof, const struct text *name, const struct text *value,
		      struct buffer *sample)
{
	struct buffer label = { 0 };

	message_number(&label, LABEL_KEY, string_index(pprof, name));
	message_number(&label, LABEL_TEXT, string_index(pprof, value));
	message_nest(sample, SAMPLE_LABEL, &label);
}

/* A profile store makes series of labels, and must not have one for each function. */
static bool is_label(const struct pprof *pprof, struct field field)
{
	if (pprof->scraped)
		return field.kind == FIELD_KEY && field.index != KEY_SYM;
	return field.kind == FIELD_KEY || field.kind == FIELD_METRIC ||
	       field_descs[field.kind].of_line;
}

static void add_labels(struct pprof *pprof, const struct row *row, struct buffer *sample)
{
	const struct view *view = pprof->table->view;
	const struct tags *tags = view->tags;

	for (size_t i = 0; tags && i < tags->count; i++) {
		char name[sizeof(tags->at[i].name)];

		add_label(pprof, text_format(name, sizeof(name), "%s", tags->at[i].name),
			  text_in(tags->at[i].value), sample);
	}
	for (size_t i = 0; i < view->fields.count; i++) {
		struct field field = view->fields.at[i];
		struct cell_text cell;
		char name[FIELD_NAME_SIZE];

		if (is_label(pprof, field) &&
		    *text_chars(table_cell(pprof->table, row, field, &cell)))
			add_label(pprof, field_name(view, field, name), cell.text, sample);
	}
}

static void add_sample(void *ctx, const struct row *row, const struct stack_share *stack)
{
	struct buffer sample = { 0 }, list = { 0 };
	const char *left = text_chars(stack->frames), *frame;
	struct pprof *pprof = ctx;
	size_t length;

	while ((frame = next_frame(&left, &length)))
		message_varint(&list, location_id(pprof, frame, length));
	message_nest(&sample, SAMPLE_LOCATIONS, &list);
	add_values(pprof, stack->tally, &list);
	message_nest(&sample, SAMPLE_VALUES, &list);
	add_labels(pprof, row, &sample);
	message_nest(&pprof->profile, PROFILE_SAMPLE, &sample);
}

static int add_table(void *ctx, struct table *table)
{
	struct pprof *pprof = ctx;
	char comment[2048] = "";
	FILE *text = fmemopen(comment, sizeof(comment) - 1, "w");
	int ret;

	if (!text)
		return -ENOMEM;
	summary_write(text, table->profile, table->dump, table->view->keys);
	fclose(text);
	message_number(&pprof->profile, PROFILE_COMMENT,
		       string_index(pprof, text_format(comment, sizeof(comment), "%s", comment)));
	pprof->table = table;
	add_types(pprof);
	ret = for_each_stack(table, add_sample, pprof);
	pprof->first_type += count_types(pprof, &table->dump->event);
	return ret;
}

static void add_preamble(struct pprof *pprof, const struct profile *profile)
{
	uint64_t duration = whole(profile->seconds * NS_PER_SECOND);
	struct buffer mapping = { 0 };

	string_index(pprof, TEXT("")); /* the format wants it first */
	if (profile->end_ns > duration)
		message_number(&pprof->profile, PROFILE_TIME_NS, profile->end_ns - duration);
	message_number(&pprof->profile, PROFILE_DURATION_NS, duration);
	message_number(&mapping, MAPPING_ID, ONLY_MAPPING);
	message_number(&mapping, MAPPING_FILE, string_index(pprof, TEXT("[memlens]")));
	message_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	message_nest(&pprof->profile, PROFILE_MAPPING, &mapping);
}

int pprof_pack(const struct view *view, const struct profile *profile, bool scraped,
	       struct buffer *packed)
{
	struct pprof pprof = { .names_event = count_shown(profile) > 1, .scraped = scraped };
	int ret;

	for (size_t i = 0; i < profile->count; i++)
		if (dump_is_shown(profile, &profile->dumps[i]))
			pprof.type_count += count_types(&pprof, &profile->dumps[i].event);
	add_preamble(&pprof, profile);
	ret = for_each_table(view, profile, add_table, &pprof);
	if (!ret)
		ret = pprof.profile.failed ?
			      -ENOMEM :
			      gzip_compress(pprof.profile.bytes, pprof.profile.size, packed);
	hashset_clear(&pprof.strings, free);
	buffer_release(&pprof.profile);
	return ret;
}

int pprof_write(FILE *out, const struct view *view, const struct profile *profile)
{
	struct buffer packed = { 0 };
	int ret = pprof_pack(view, profile, false, &packed);

	if (!ret)
		fwrite(packed.bytes, 1, packed.size, out);
	buffer_release(&packed);
	return ret;
}
