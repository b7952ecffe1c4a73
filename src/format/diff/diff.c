// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/diff/diff.h"

#include <string.h>

#include "format/diff/formats.h"

static const struct diff_format {
	const char *name;
	int (*write)(FILE *out, const struct comparison *comparison);
	int (*write_header)(FILE *out, const struct comparison *comparison);
} formats[] = {
	{ "text", diff_write_text },
	{ "json", diff_write_json },
	{ "csv", diff_write_csv, diff_write_csv_header },
};

static const struct diff_format *find_format(const struct view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(formats[i].name, view_format(view)->name))
			return &formats[i];
	return NULL;
}

int diff_check_view(const struct view *view, struct error *err)
{
	const struct layout *layout = view_layout(view);

	if (!find_format(view))
		return fail_usage(err, "diff cannot write %s; use --format text, json or csv",
				  view_format(view)->name);
	if (layout->hierarchy || layout->stacks || layout->breakdown_total)
		return fail_usage(
			err,
			"diff compares flat rows; leave out -H, -g, --contention and --breakdown, and choose keys with -s");
	if (layout->order.count || !layout->keys)
		return fail_usage(
			err,
			"diff ranks rows by their change in cost; give -s keys, and only keys");
	return 0;
}

static bool has_samples(const struct dump *dump)
{
	return hist_total(dump->hist)->samples > 0;
}

const struct dump *diff_find_event(const struct profile *profile, const struct event *event)
{
	for (size_t i = 0; i < profile->count; i++) {
		const struct dump *dump = &profile->dumps[i];

		if (has_samples(dump) && event_equal(&dump->event, event))
			return dump;
	}
	return NULL;
}

static int write_event(FILE *out, const struct view *view,
		       const struct profile *const profiles[SIDE_COUNT],
		       const struct dump *const dumps[SIDE_COUNT], bool first)
{
	const struct diff_format *format = find_format(view);
	char title[EVENT_TITLE_SIZE];
	struct comparison comparison;
	int result = comparison_init(&comparison, view, profiles, dumps);

	if (!result && (!dumps[BEFORE] || !dumps[AFTER]))
		notice("warning: event %s (source %s) has samples only %s; costs of different events are not compared",
		       event_title(comparison.event, title), comparison.event->source.escaped,
		       side_names[dumps[BEFORE] ? BEFORE : AFTER]);
	if (!result && first && format->write_header)
		result = format->write_header(out, &comparison);
	result = result ?: format->write(out, &comparison);
	comparison_release(&comparison);
	return result;
}

int diff_write(FILE *out, const struct view *view, const struct profile *const profiles[SIDE_COUNT])
{
	size_t written = 0;
	int result = 0;

	for (int side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < profiles[side]->count && !result; i++) {
			const struct event *event = &profiles[side]->dumps[i].event;
			const struct dump *const dumps[] = {
				diff_find_event(profiles[BEFORE], event),
				diff_find_event(profiles[AFTER], event)
			};

			if (dumps[side] && (side == BEFORE || !dumps[BEFORE]))
				result = write_event(out, view, profiles, dumps, !written++);
		}
	}
	if (!written)
		notice("neither side has samples");
	return result;
}
