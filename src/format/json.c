// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Comparisons and listings as JSON. Tables are the log's. */
#include "log/json.h"

#include <inttypes.h>
#include <math.h>

#include "format/formats.h"
#include "format/workloads.h"
#include "view/change_cell.h"
#include "view/stacks.h"

static json_t *encode_head(const struct event *event)
{
	json_t *head = json_object();

	json_set(&head, LOG_FORMAT, json_integer(LOG_VERSION));
	put_event(&head, event);
	return head;
}

static json_t *encode_side(const struct comparison *comparison, const struct change *change,
			   enum side side)
{
	const struct table *table = comparison->tables[side];
	json_t *object = json_object(),
	       *values = comparison->view->named.count ? json_object() : NULL;

	if (table && change == &comparison->total) {
		json_set(&object, LOG_TIME, json_time(table->profile));
		json_set(&object, LOG_SECONDS,
			 json_figure(dump_seconds(table->profile, table->dump)));
		json_set(&object, LOG_HOST, json_text(text_in(table->profile->host)));
		json_set(&object, LOG_LOST, json_integer(counters_lost(table->dump->counters)));
	}
	put_tally(&object, change->tally[side], comparison->groups);
	json_set(&object, "cost_per_second",
		 json_figure(table ? change->tally[side]->cost /
					     dump_seconds(table->profile, table->dump) :
				     0));
	for (size_t i = 0; i < comparison->view->named.count; i++) {
		struct field field = comparison->view->named.at[i];
		char name[FIELD_NAME_SIZE];

		json_set(&values, text_chars(field_name(comparison->view, field, name)),
			 json_figure(change_value(comparison, change, side, field)));
	}
	if (comparison->view->named.count)
		json_set(&object, "fields", values);
	return object;
}

static json_t *encode_moves(const struct comparison *comparison, const struct change *change)
{
	json_t *groups = json_object();

	for_each_group (group, isnan(change_moved(change, 0, 0)) ? 0 : comparison->groups) {
		const struct group_desc *desc = &group_descs[group];
		json_t *buckets = json_object();

		for (unsigned int i = 0; i < desc->count; i++) {
			double moved = round(change_moved(change, group, i) * 1e6) / 1e6;

			if (moved != 0)
				json_set(&buckets, desc->buckets[i].name, json_figure(moved));
		}
		json_set(&groups, desc->name, buckets);
	}
	return groups;
}

static json_t *encode_change(const struct comparison *comparison, const struct change *change)
{
	json_t *object =
		change == &comparison->total ? encode_head(comparison->event) : json_object();

	if (change->row)
		put_keys(&object, comparison->view, change->row);
	for (int side = 0; side < SIDE_COUNT; side++)
		json_set(&object, side_names[side], encode_side(comparison, change, side));
	json_set(&object, "change", json_figure(change_delta(change)));
	json_set(&object, "change_percent", json_figure(change_percent(change)));
	json_set(&object, "moved", encode_moves(comparison, change));
	json_set(&object, "noise", json_boolean(change->noise));
	if (change == &comparison->total)
		json_set(&object, "compare",
			 json_string(comparison->view->by_total ? "total" : "rate"));
	return object;
}

int json_write_diff(FILE *out, const struct comparison *comparison)
{
	int ret = json_print(out, "{", encode_change(comparison, &comparison->total), JSON_EMBED);

	fputs(",\"rows\":[", out);
	for (size_t i = 0; i < comparison->count && !ret; i++)
		ret = json_print(out, i ? "," : "",
				 encode_change(comparison, &comparison->changes[i]), 0);
	fputc(']', out);
	if (comparison->has_rest && !ret)
		ret = json_print(out, ",\"rest\":", encode_change(comparison, &comparison->rest),
				 0);
	ret = ret ?: workloads_write_diff_json(out, comparison);
	fputs("}\n", out);
	return ret;
}

/* A string, since kernel addresses do not survive a reader's doubles. */
static json_t *encode_address(uint64_t address)
{
	return address == ADDRESS_UNKNOWN ? json_null() : json_sprintf("0x%" PRIx64, address);
}

static json_t *encode_instruction(const struct annotated *function, size_t index)
{
	const struct listing_line *line = &function->listing->lines[index],
				  *source = listing_source(line);
	const struct table *numbers = function->numbers;
	const struct row *row = &numbers->root.children[index];
	json_t *object = json_object();

	json_set(&object, "address", encode_address(line->address));
	json_set(&object, "offset",
		 json_integer((json_int_t)(line->address - function->listing->start)));
	json_set(&object, "text", json_text(line->text));
	put_tally(&object, &row->tally, line->tally ? numbers->dump->event.measured : 0);
	put_metrics(&object, numbers->view, row);
	if (source) {
		json_set(&object, "file", json_text(source->file));
		json_set(&object, "line", json_integer(source->number));
	}
	if (source && source->inlined) {
		const char *left = text_chars(source->inlined), *frame;
		json_t *frames = json_array();
		size_t length;

		while ((frame = next_frame(&left, &length)))
			json_array_append_new(frames, json_stringn(frame, length));
		json_set(&object, "inlined", frames);
		json_set(&object, "app_line", json_text(source->app_line));
	}
	if (source && source->text)
		json_set(&object, "source", json_text(source->text));
	return object;
}

static void put_layout(json_t **head, const struct annotated *type)
{
	const struct listing *listing = type->listing;
	const struct table *numbers = type->numbers;
	json_t *members = json_array(), *holes = json_array();

	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_line *line = &listing->lines[i];
		const struct row *row = &numbers->root.children[i];
		json_t *object;

		if (line->kind == LINE_BOUNDARY)
			continue;
		object = json_object();
		json_set(&object, "offset", json_integer((json_int_t)line->address));
		json_set(&object, "size", json_integer((json_int_t)line->size));
		json_set(&object, "cacheline",
			 json_integer((json_int_t)(line->address / CACHELINE_BYTES)));
		if (line->kind == LINE_MEMBER) {
			json_set(&object, "name", json_text(line->text));
			json_set(&object, "type", json_text(line->type));
		}
		put_tally(&object, &row->tally, line->tally ? numbers->dump->event.measured : 0);
		put_metrics(&object, numbers->view, row);
		json_push(line->kind == LINE_MEMBER ? &members : &holes, object);
	}
	json_set(head, "data_type", json_text(listing->name));
	json_set(head, "size", json_integer((json_int_t)listing->end));
	put_tally(head, &listing->total, numbers->dump->event.measured);
	json_set(head, "members", members);
	json_set(head, "holes", holes);
}

static void put_function(json_t **head, const struct annotated *function)
{
	const struct listing *listing = function->listing;
	json_t *instructions = json_array();

	json_set(head, "sym", json_text(listing->name));
	json_set(head, "start", encode_address(listing->start));
	json_set(head, "end", encode_address(listing->end));
	put_tally(head, &listing->total, function->table->dump->event.measured);
	for (size_t i = 0; i < listing->count; i++)
		if (listing->lines[i].kind == LINE_INSTRUCTION)
			json_push(&instructions, encode_instruction(function, i));
	json_set(head, "instructions", instructions);
}

int json_write_listing(FILE *out, const struct annotated *function)
{
	const struct listing *listing = function->listing;
	const struct dump *dump = function->table->dump;
	json_t *head = encode_head(&dump->event);

	json_set(&head, LOG_LOST, json_integer(counters_lost(dump->counters)));
	json_set(&head, "dso", json_text(listing->dso));
	(listing->is_layout ? put_layout : put_function)(&head, function);
	return json_print(out, "", head, 0) ?: fputc('\n', out) < 0 ? -ENOMEM : 0;
}
