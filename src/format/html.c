// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/html.h"

#include <math.h>

#include "format/formats.h"
#include "format/html_series.h"
#include "util/buffer.h"
#include "view/change_cell.h"
#include "view/summary.h"
#include "view/view.h"

/* In cells. Together they keep an event under 10 MB, which opens in about a second. */
#define ROW_BUDGET 80000
#define STACK_BUDGET 60000
#define SIDE_BUDGET 20000 /* each of the workloads, the cache lines and the members */

#define LINE_KEYS (KEY_BIT(KEY_CACHELINE) | KEY_BIT(KEY_DATA_OFFSET) | KEY_BIT(KEY_DATA_MEMBER))
#define OWNER_KEYS (KEY_BIT(KEY_HOST) | WORKLOAD_KEYS)

__asm__(".pushsection .rodata\n"
	"html_page: .incbin \"build/gen/page.html\"\n"
	".byte 0\n"
	".popsection");
extern const char html_page[] __attribute__((visibility("hidden")));

int html_write_start(FILE *out)
{
	return fputs(html_page, out) < 0 ? -ENOMEM : 0;
}

struct view html_view(const struct view *view, unsigned int keys)
{
	return (struct view){
		.keys = keys, .levels = { keys }, .level_count = 1, .metrics = view->metrics
	};
}

/* Nothing but a '<' can end the element or change how it is parsed. */
static int write_escaped(const char *json, size_t size, void *out)
{
	for (const char *end = json + size; json < end; json++)
		if ((*json == '<' ? fputs("\\u003c", out) : putc_unlocked(*json, out)) < 0)
			return -1;
	return 0;
}

static int write_element(FILE *out, const char *kind, json_t *json)
{
	int failed;

	fprintf(out, "<script type=\"application/json\" class=\"%s\">", kind);
	failed = !json || json_dump_callback(json, write_escaped, out, JSON_COMPACT);
	json_decref(json);
	return fputs("</script>\n", out) < 0 || failed ? -ENOMEM : 0;
}

static json_t *encode_groups(unsigned int groups)
{
	json_t *list = json_array();

	for_each_group (group, groups) {
		const struct group_desc *desc = &group_descs[group];
		json_t *buckets = json_array();

		for (unsigned int i = 0; i < desc->count; i++)
			json_push(&buckets, json_pack("{ssss}", "name", desc->buckets[i].name,
						      "label", desc->buckets[i].label));
		json_push(&list, json_pack("{ssssso}", "name", desc->name, "title", desc->title,
					   "buckets", buckets));
	}
	return list;
}

static json_t *encode_key(enum key key, bool shown)
{
	const struct key_desc *desc = &key_descs[key];

	return json_pack("{sssssbsb}", "name", desc->name, "title", desc->title, "numeric",
			 desc->numeric, "shown", shown);
}

/* Those of @keys that the user asked for come first, in the order asked. */
static json_t *encode_key_list(const struct view *view, unsigned int keys)
{
	json_t *list = json_array();

	for (const struct field *field = view->fields.at;
	     field < view->fields.at + view->fields.count; field++)
		if (field->kind == FIELD_KEY && keys & KEY_BIT(field->index))
			json_push(&list, encode_key(field->index, true));
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++)
		if (keys & ~view->keys & KEY_BIT(key))
			json_push(&list, encode_key(key, false));
	return list;
}

static double unit_scale(const struct event *event)
{
	return event_is_clock(event) ? 1.0 / NS_PER_SECOND : 1;
}

static json_t *encode_unit(const struct event *event)
{
	const char *name = event->source_kind == SOURCE_FAULTS ? "faults" : "cost";

	if (event_is_clock(event))
		return json_pack("{sssssf}", "rate", "cores", "total", "seconds", "scale",
				 unit_scale(event));
	return json_pack("{ss+sssf}", "rate", name, "/s", "total", name, "scale", 1.0);
}

/* One event on its way into the page. */
struct html_event {
	const struct html_source *source;
	const struct dump *dump;
	struct html_steps steps;
	json_t *json, *cuts;
};

static json_t *encode_steps(const struct html_steps *steps)
{
	json_t *list = json_array();
	double length = steps->length ? (double)steps->length / NS_PER_MS :
					MAX(1000 * steps->seconds[0], 1);

	for (size_t i = 0; i < steps->count; i++) {
		double start = round((double)steps->first / NS_PER_MS) + (double)i * length;

		if (steps->index[i] >= 0)
			json_push(&list, json_pack("{sfsfsf}", "start", start, "end",
						   start + length, "seconds", steps->seconds[i]));
	}
	return list;
}

static void note_cut(struct html_event *event, size_t count, const char *what, double cost,
		     const char *where)
{
	if (count)
		json_push(&event->cuts,
			  json_sprintf("%zu %s with %.1f%% of the cost %s", count, what,
				       percent(cost, hist_total(event->dump->hist)->cost), where));
}

/* Sets the member @name to the rows of @dump by @view, which is flat. */
static void put_section(struct html_event *event, const char *name, struct html_section *section,
			const struct view *view, const struct profile *profile,
			const struct dump *dump)
{
	struct table *table = NULL;
	json_t *series;

	section->steps = &event->steps;
	series = table_new(view, profile, dump, NULL, &table) ? NULL :
								section_encode(section, table);
	json_set(&event->json, name,
		 json_pack("{soso}", "keys", encode_key_list(event->source->view, view->keys),
			   "series", series));
	if (table && view->contended_only)
		json_set(&event->json, "unjudged",
			 json_figure(percent(table->unjudged, table->root.tally.cost) / 100));
	table_free(table);
}

static void put_totals(struct html_event *event, const struct profile *profile,
		       const struct dump *dump)
{
	struct view view = html_view(event->source->view, profile->shape.keys & OWNER_KEYS);
	struct html_section section = { .budget = SIDE_BUDGET, .exact = true };

	put_section(event, "totals", &section, &view, profile, dump);
	note_cut(event, section.cut_rows, "workloads", section.cut_cost,
		 "share the lane " NAME_REST);
}

static json_t *encode_names(json_t *numbered)
{
	json_t *names = json_array(), *number;
	const char *name;

	json_object_foreach (numbered, name, number)
		json_push(&names, json_string_nocheck(name));
	json_decref(numbered);
	return names;
}

/* Types and addresses have panels of their own, and would only split these rows. */
static void put_rows(struct html_event *event, unsigned int keys)
{
	const struct view *asked = event->source->view;
	bool by_line = keys & KEY_BIT(KEY_CACHELINE) && asked->keys & keys & ~LINE_KEYS;
	unsigned int left_out = (TYPE_KEYS & ~asked->keys) | (by_line ? LINE_KEYS : 0);
	struct view view = html_view(asked, keys & ~left_out);
	struct html_section section = { .budget = ROW_BUDGET,
					.stack_budget = STACK_BUDGET,
					.frames = json_object() };

	view.top = asked->top;
	view.percent_limit = asked->percent_limit;
	put_section(event, "rows", &section, &view, event->source->profile, event->dump);
	json_set(&event->json, "frames", section.frames ? encode_names(section.frames) : NULL);
	note_cut(event, section.cut_rows, "rows", section.cut_cost, "are in " NAME_REST);
	note_cut(event, section.cut_stacks, "call stacks", section.cut_stack_cost,
		 "are under [no stack]");
}

static void put_lines(struct html_event *event, unsigned int keys)
{
	struct view view =
		html_view(event->source->view, keys & ~(TYPE_KEYS & ~event->source->view->keys));
	struct html_section section = { .budget = SIDE_BUDGET };

	view.contended_only = true;
	put_section(event, "lines", &section, &view, event->source->profile, event->dump);
	note_cut(event, section.cut_rows, "rows of contended lines", section.cut_cost,
		 "are left out");
}

static void put_fields(struct html_event *event, unsigned int keys)
{
	struct view view =
		html_view(event->source->view,
			  keys & (OWNER_KEYS | TYPE_KEYS | KEY_BIT(KEY_COMM) | KEY_BIT(KEY_DSO)));
	struct html_section section = { .budget = SIDE_BUDGET };

	put_section(event, "fields", &section, &view, event->source->profile, event->dump);
	note_cut(event, section.cut_rows, "members of types", section.cut_cost, "are left out");
}

static json_t *encode_layout(const struct listing *layout)
{
	json_t *members = json_array();

	for (const struct listing_line *line = layout->lines; line < layout->lines + layout->count;
	     line++)
		if (line->kind != LINE_BOUNDARY)
			json_push(&members,
				  json_pack("{sIsIss*ss*}", "offset", (json_int_t)line->address,
					    "size", (json_int_t)line->size, "name",
					    text_chars(line->text), "type",
					    text_chars(line->type)));
	return json_pack("{sssssIso}", "name", text_chars(layout->name), "dso",
			 text_chars(layout->dso), "size", (json_int_t)layout->end, "members",
			 members);
}

static json_t *encode_summary(const struct profile *profile, const struct dump *dump)
{
	struct buffer line = { 0 };
	FILE *out = buffer_open(&line);
	json_t *text;

	if (out)
		summary_write(out, profile, dump, profile->shape.keys);
	text = out && !fclose(out) && !line.failed ? json_stringn(line.bytes, line.size) : NULL;
	buffer_release(&line);
	return text;
}

static json_t *encode_description(const struct html_event *event)
{
	const struct html_source *source = event->source;
	const struct profile *profile = source->profile;
	const struct dump *dump = event->dump;
	json_t *json = json_object(), *metrics = json_array(), *layouts = json_array();
	char title[EVENT_TITLE_SIZE];

	for (size_t i = 0; i < metrics_count(source->view->metrics); i++)
		json_push(&metrics, json_text(metrics_column(source->view->metrics, i)->name));
	for (size_t i = 0; i < source->layout_count; i++)
		json_push(&layouts, encode_layout(source->layouts[i]));
	json_set(&json, "side", json_string(source->side ?: ""));
	json_set(&json, "host", json_text(text_in(profile->host)));
	json_set(&json, "source", json_text(text_in(dump->event.source)));
	json_set(&json, "title", json_string(event_title(&dump->event, title)));
	json_set(&json, "summary", encode_summary(profile, dump));
	json_set(&json, "lost", json_count((double)counters_lost(dump->counters)));
	json_set(&json, "untimed",
		 json_figure(percent(event->steps.untimed, hist_total(dump->hist)->cost) / 100));
	json_set(&json, "seconds", json_figure(dump_seconds(profile, dump)));
	json_set(&json, "quantum", json_figure((double)profile->quanta.length / NS_PER_SECOND));
	json_set(&json, "step", json_figure((double)event->steps.length / NS_PER_SECOND));
	json_set(&json, "dated", json_boolean(event->steps.first >= FIRST_DATE_NS));
	json_set(&json, "steps", encode_steps(&event->steps));
	json_set(&json, "unit", encode_unit(&dump->event));
	json_set(&json, "groups", encode_groups(dump->event.measured));
	json_set(&json, "metrics", metrics);
	json_set(&json, "layouts", layouts);
	return json;
}

static int write_event(FILE *out, const struct html_source *source, const struct dump *dump)
{
	struct hist_shape shape = source->profile->shape;
	unsigned int keys = shape.keys & ~KEY_BIT(KEY_TIME);
	const struct dump *exact =
		source->totals ? find_sampled(source->totals, &dump->event) : NULL;
	const struct profile *totals = exact ? source->totals : source->profile;
	struct html_event event = { source, dump, .cuts = json_array() };

	steps_init(&event.steps, totals, exact ?: dump);
	event.json = encode_description(&event);
	put_totals(&event, totals, exact ?: dump);
	put_rows(&event, keys);
	if (keys & KEY_BIT(KEY_CACHELINE))
		put_lines(&event, keys);
	if ((keys & TYPE_KEYS) == TYPE_KEYS)
		put_fields(&event, keys);
	json_set(&event.json, "cuts", event.cuts);
	return write_element(out, "profile", event.json);
}

int html_write_source(FILE *out, const struct html_source *source)
{
	const struct profile *profile = source->profile;
	int ret = 0;

	for (size_t i = 0; i < profile->count && !ret; i++)
		if (dump_is_shown(profile, &profile->dumps[i]))
			ret = write_event(out, source, &profile->dumps[i]);
	return ret;
}

static json_t *encode_side(const struct comparison *comparison, const struct change *change,
			   enum side side)
{
	const struct field_list *named = &comparison->view->named;
	const struct tally *tally = change->tally[side];
	json_t *buckets = json_array(), *fields = json_array();
	struct cell_text cell;

	for_each_bucket (group, bucket, comparison->groups)
		json_push(&buckets, json_count(tally->bucket[group][bucket]));
	for (const struct field *field = named->at; field < named->at + named->count; field++)
		json_push(
			&fields,
			json_pack("{soso}", "value",
				  json_figure(change_value(comparison, change, side, *field)),
				  "text",
				  json_text(change_cell(comparison, change, side, *field, &cell))));
	return json_pack("{sosososo}", "value",
			 json_figure(change->rate[side] * unit_scale(comparison->event)), "cost",
			 json_count(tally->cost), "buckets", buckets, "fields", fields);
}

static json_t *encode_change(const struct comparison *comparison, const struct change *change)
{
	return json_pack("{sosbsoso}", "keys",
			 html_encode_keys(comparison_table(comparison), change->row), "noise",
			 change->noise, "before", encode_side(comparison, change, BEFORE), "after",
			 encode_side(comparison, change, AFTER));
}

static json_t *encode_notes(const struct comparison *comparison)
{
	json_t *notes = json_array();

	if (comparison->view->by_total)
		json_push(
			&notes,
			json_string(
				"Totals are compared, however long each side took; --compare rate gives cost per second."));
	if (comparison->has_rest && comparison->count == comparison->view->top)
		json_push(&notes, json_sprintf("All but the first %zu rows are in " NAME_REST
					       "; --top changes that.",
					       comparison->count));
	if (comparison->was_cut)
		json_push(
			&notes,
			json_string(
				"Some rows were cut when logged: what seems new or gone may be in " NAME_REST
				"."));
	return notes;
}

int html_write_diff(FILE *out, const struct comparison *comparison)
{
	const struct view *view = comparison->view;
	const struct event *event = comparison->event;
	json_t *json = json_object(), *series = json_array(), *fields = json_array();
	char title[EVENT_TITLE_SIZE], name[FIELD_NAME_SIZE];

	for (size_t i = 0; i < comparison->count; i++)
		json_push(&series, encode_change(comparison, &comparison->changes[i]));
	for (size_t i = 0; i < view->named.count; i++)
		json_push(&fields, json_text(field_name(view, view->named.at[i], name)));
	json_set(&json, "source", json_text(text_in(event->source)));
	json_set(&json, "title", json_string(event_title(event, title)));
	json_set(&json, "unit", encode_unit(event));
	json_set(&json, "measure", json_string(view->by_total ? "total" : "rate"));
	json_set(&json, "keys", encode_key_list(view, view->keys));
	json_set(&json, "groups", encode_groups(comparison->groups));
	json_set(&json, "fields", fields);
	json_set(&json, "series", series);
	if (comparison->has_rest)
		json_set(&json, "rest", encode_change(comparison, &comparison->rest));
	json_set(&json, "total", encode_change(comparison, &comparison->total));
	json_set(&json, "notes", encode_notes(comparison));
	return write_element(out, "comparison", json);
}
