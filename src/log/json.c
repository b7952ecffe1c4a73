// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/json.h"

#include <math.h>

#include "log/objects_field.h"
#include "log/workloads.h"
#include "util/parse.h"
#include "view/stacks.h"
#include "view/summary.h"

json_t *json_time(const struct profile *profile)
{
	char when[TIME_TEXT_SIZE];

	return *timestamp_format(profile->end_ns, when) ? json_string(when) : json_null();
}

void put_keys(json_t **object, const struct view *view, const struct row *row)
{
	json_t *keys = json_object();

	for (size_t i = 0; i < view->fields.count; i++) {
		enum key key = view->fields.at[i].index;

		if (view->fields.at[i].kind == FIELD_KEY && row->keys & KEY_BIT(key))
			json_set(&keys, key_descs[key].name,
				 key_descs[key].numeric ? json_integer(row_key(row, key).number) :
							  json_text(row_key(row, key).text));
	}
	json_set(object, LOG_KEYS, keys);
}

void put_metrics(json_t **object, const struct view *view, const struct row *row)
{
	json_t *values, *crossed;

	if (!row->metrics)
		return;
	values = json_object();
	crossed = json_array();
	for (size_t i = 0; i < metrics_count(view->metrics); i++) {
		const struct text *name = metrics_column(view->metrics, i)->name;

		json_set(&values, text_chars(name), json_figure(row->metrics[i].value));
		if (row->metrics[i].crossed)
			json_push(&crossed, json_text(name));
	}
	json_set(object, "metrics", values);
	if (!crossed || json_array_size(crossed))
		json_set(object, "crossed", crossed);
	else
		json_decref(crossed);
}

static json_t *encode_ids(struct row_ids list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list.count; i++)
		json_push(&array, json_integer(list.ids[i]));
	return array;
}

/*
 * Names are most of a dump with stacks, and jansson would copy each and decode it once more. Text
 * is printable UTF-8, in which only two characters need an escape.
 */
static void write_frames(FILE *out, const char *lines)
{
	for (fputs("{\"" LOG_FRAMES "\":[\"", out); *lines; lines++) {
		size_t plain = strcspn(lines, "\"\\\n");

		fwrite(lines, 1, plain, out);
		lines += plain;
		if (*lines == '\n')
			fputs(lines[1] ? "\",\"" : "\"]", out);
		else
			fputs(*lines == '"' ? "\\\"" : "\\\\", out);
	}
}

static int write_stacks(FILE *out, const struct table *table, const struct row *row)
{
	struct row_stacks stacks;
	int ret = row_stacks_get(table, row, 0, &stacks);

	fputs(",\"" LOG_STACKS "\":[", out);
	for (size_t i = 0; !ret && i < stacks.count; i++) {
		struct stack_share share = row_stack(&stacks, i);
		json_t *numbers = json_object();

		fputs(i ? "," : "", out);
		write_frames(out, text_chars(share.frames));
		put_tally(&numbers, share.tally, table->dump->event.measured);
		ret = json_print(out, ",", numbers, JSON_EMBED);
		fputc('}', out);
	}
	row_stacks_release(&stacks);
	fputc(']', out);
	return ret;
}

static json_t *encode_row(const struct table *table, const struct row *row)
{
	json_t *object = json_object();

	if (!row->is_rest)
		put_keys(&object, table->view, row);
	put_tally(&object, &row->tally, table->dump->event.measured);
	if (row->hidden)
		json_set(&object, "hidden", json_count((double)row->hidden));
	if (row->line) {
		json_set(&object, LOG_SHARING, json_string(sharing_names[row->line->sharing]));
		json_set(&object, LOG_EVIDENCE, json_string(evidence_names[row->line->evidence]));
		json_set(&object, LOG_THREADS, encode_ids(row->line->threads));
		json_set(&object, LOG_CPUS, encode_ids(row->line->cpus));
	}
	put_metrics(&object, table->view, row);
	return object;
}

static json_t *encode_tags(const struct tags *tags)
{
	json_t *object = json_object();

	for (size_t i = 0; i < tags->count; i++)
		json_set(&object, tags->at[i].name, json_text(text_in(tags->at[i].value)));
	return object;
}

static json_t *encode_head(const struct table *table)
{
	const struct profile *profile = table->profile;
	const struct event *event = &table->dump->event;
	json_t *head = json_object(), *measured = json_array();

	json_set(&head, LOG_FORMAT, json_integer(LOG_VERSION));
	json_set(&head, LOG_TIME, json_time(profile));
	json_set(&head, LOG_SECONDS,
		 json_real(round(dump_seconds(profile, table->dump) * 1e6) / 1e6));
	json_set(&head, LOG_HOST, json_text(text_in(profile->host)));
	if (table->view->tags && table->view->tags->count)
		json_set(&head, "tags", encode_tags(table->view->tags));
	put_event(&head, event);
	for_each_group (group, event->measured)
		json_push(&measured, json_string(group_descs[group].name));
	json_set(&head, LOG_MEASURED, measured);
	if (event->measured & GROUP_BIT(GROUP_LEVEL))
		json_set(&head, "level_share",
			 json_real(round(summary_level_share(table->dump) * 1e4) / 1e4));
	put_tally(&head, &table->root.tally, 0);
	put_counters(&head, table->dump->counters);
	json_set(&head, LOG_WEIGHTED, json_boolean(event->weighted));
	if (profile->cpus) {
		json_set(&head, LOG_NANOSECONDS,
			 json_count((double)(profile->end_ns % NS_PER_SECOND)));
		json_set(&head, LOG_CPUS, json_integer(profile->cpus));
	}
	if (profile->launch.start_ms) {
		json_set(&head, LOG_COMMAND, json_text(text_in(profile->launch.name)));
		json_set(&head, LOG_COMMAND_START, json_count((double)profile->launch.start_ms));
	}
	if (profile->cpus_missing)
		json_set(&head, "cpus_missing", json_integer(profile->cpus_missing));
	if (table->view->keys & KEY_BIT(KEY_CACHELINE))
		json_set(&head, LOG_EVIDENCE, json_string(evidence_names[event_evidence(event)]));
	if (table->view->keys & KEY_BIT(KEY_TIME))
		json_set(&head, LOG_QUANTUM,
			 json_real((double)profile->quanta.length / NS_PER_SECOND));
	put_objects(&head, &table->dump->objects);
	if (table->view->contended_only)
		json_set(&head, LOG_UNJUDGED, json_count(table->unjudged));
	put_metrics(&head, table->view, &table->root);
	return head;
}

/* Row by row: as one tree, a large table would take ten times the memory of its text. */
static int write_row(FILE *out, const struct table *table, const struct row *row)
{
	bool has_rest = row->child_count && row->children[row->child_count - 1].is_rest;
	int ret = json_print(out, "{", row->parent ? encode_row(table, row) : encode_head(table),
			     JSON_EMBED);

	if (row->child_count || !row->parent) {
		fprintf(out, ",\"%s\":[", row->parent ? LOG_CHILDREN : LOG_ROWS);
		for (size_t i = 0; !ret && i < row->child_count - has_rest; i++) {
			fputs(i ? "," : "", out);
			ret = write_row(out, table, &row->children[i]);
		}
		fputs(has_rest ? "],\"" LOG_REST "\":" : "]", out);
	} else if (!ret && table->view->stacks && !row->is_rest) {
		ret = write_stacks(out, table, row);
	}
	if (!ret && has_rest)
		ret = write_row(out, table, &row->children[row->child_count - 1]);
	if (!ret && !row->parent)
		ret = json_write_workloads(out, &table->dump->workloads,
					   table->dump->event.measured);
	fputs(row->parent ? "}" : "}\n", out);
	return ret;
}

static int write_table(void *out, struct table *table)
{
	return write_row(out, table, &table->root);
}

int json_write(FILE *out, const struct view *view, const struct profile *profile)
{
	return for_each_table(view, profile, write_table, out);
}
