// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/json.h"

#include <math.h>

#include "format/diff/formats.h"
#include "view/summary.h"

/* Every function here gives NULL when memory runs out, and jansson's setters refuse that. */
static json_t *with(json_t *object, const char *name, json_t *value)
{
	if (!json_object_set_new_nocheck(object, name, value))
		return object;
	json_decref(object);
	return NULL;
}

static json_t *number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *encode_side(const struct comparison *comparison, const struct change *change,
			   enum side side)
{
	const struct table *table = comparison->tables[side];
	json_t *object = json_object();
	char when[TIME_TEXT_SIZE];

	if (table && change == &comparison->total) {
		object =
			with(object, "time",
			     *summary_time(table->profile, when) ? json_string(when) : json_null());
		object = with(object, "seconds", number(dump_seconds(table->profile, table->dump)));
		object = with(object, "host", json_text(text_in(table->profile->host)));
		object = with(object, "lost", json_integer(counters_lost(table->dump->counters)));
	}
	if (json_put_tally(object, change->tally[side], comparison->groups)) {
		json_decref(object);
		return NULL;
	}
	return with(object, "cost_per_second", number(change->rate[side]));
}

static json_t *encode_moves(const struct comparison *comparison, const struct change *change)
{
	json_t *groups = json_object();

	for (int group = 0; group < GROUP_COUNT; group++) {
		const struct group_desc *desc = &group_descs[group];
		json_t *buckets;

		if (!(comparison->groups & GROUP_BIT(group)) ||
		    isnan(change_moved(change, group, 0)))
			continue;
		buckets = json_object();
		for (unsigned int i = 0; i < desc->count; i++) {
			double moved = round(change_moved(change, group, i) * 1e6) / 1e6;

			if (moved != 0)
				buckets = with(buckets, desc->buckets[i].name, number(moved));
		}
		groups = with(groups, desc->name, buckets);
	}
	return groups;
}

static json_t *with_change(json_t *object, const struct comparison *comparison,
			   const struct change *change)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		object = with(object, side_names[side], encode_side(comparison, change, side));
	object = with(object, "change", number(change_delta(change)));
	object = with(object, "change_percent", number(change_percent(change)));
	return with(object, "moved", encode_moves(comparison, change));
}

static json_t *encode_row(const struct comparison *comparison, const struct change *change)
{
	json_t *object = json_object();

	if (!json_put_keys(object, comparison_table(comparison), change->row))
		return with_change(object, comparison, change);
	json_decref(object);
	return NULL;
}

/* Takes over @json. */
static bool write_after(FILE *out, const char *before, json_t *json, size_t flags)
{
	bool written = fputs(before, out) >= 0 && !json_dumpf(json, out, JSON_DUMP_FLAGS | flags);

	json_decref(json);
	return written;
}

int diff_write_json(FILE *out, const struct comparison *comparison)
{
	json_t *head = with(json_object(), "version", json_integer(JSON_FORMAT_VERSION));
	bool written;

	head = with(head, "source", json_text(text_in(comparison->event->source)));
	head = with(head, "event", json_text(text_in(comparison->event->name)));
	if (*comparison->event->pmu.escaped)
		head = with(head, "pmu", json_text(text_in(comparison->event->pmu)));
	written = write_after(out, "{", with_change(head, comparison, &comparison->total),
			      JSON_EMBED);
	fputs(",\"rows\":[", out);
	for (size_t i = 0; i < comparison->count && written; i++)
		written = write_after(out, i ? "," : "",
				      encode_row(comparison, &comparison->changes[i]), 0);
	fputc(']', out);
	if (comparison->has_rest && written)
		written = write_after(out, ",\"rest\":",
				      with_change(json_object(), comparison, &comparison->rest), 0);
	fputs("}\n", out);
	return written ? 0 : -ENOMEM;
}
