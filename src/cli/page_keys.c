// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/page_keys.h"

/* A day is then in steps of 5 minutes. While sampling, each step takes from --max-memory. */
#define FILE_QUANTA 300
#define LIVE_QUANTA 120

#define OWNER_KEYS (KEY_BIT(KEY_HOST) | WORKLOAD_KEYS)
#define NARROWING_KEYS (OWNER_KEYS | KEY_BIT(KEY_COMM))

static struct hist_shape with_keys(struct hist_shape shape, unsigned int keys)
{
	shape.hidden_keys = (shape.hidden_keys | ~shape.keys) & keys;
	shape.keys = keys;
	return shape;
}

struct hist_shape page_shape(const struct view *view)
{
	struct hist_shape shape = view_shape(view);

	shape.details |= BIT(DETAIL_STACKS);
	shape.max_quanta = FILE_QUANTA;
	return with_keys(shape, shape.keys | KEY_BIT(KEY_HOST) | KEY_BIT(KEY_TIME));
}

/* Types take long to read, so who chooses keys gets them only by asking. */
static struct hist_shape for_samples(struct hist_shape shape, const struct view_options *typed)
{
	unsigned int keys = shape.keys | KEY_BIT(KEY_COMM);

	if (!typed->sort || keys & TYPE_KEYS) {
		keys |= KEY_BIT(KEY_DSO) | TYPE_KEYS;
		shape.details |= BIT(DETAIL_INSTRUCTIONS);
	}
	return with_keys(shape, keys);
}

struct hist_shape page_live_shape(const struct view *view, const struct view_options *typed)
{
	struct hist_shape shape = for_samples(page_shape(view), typed);

	shape.max_quanta = LIVE_QUANTA;
	return with_keys(shape, shape.keys | WORKLOAD_KEYS);
}

int page_fit_recording(struct profile *profile, const struct view_options *typed)
{
	struct hist_shape shape = for_samples(profile->shape, typed);

	if (profile_has_rows(profile))
		return 0;
	profile->shape.details = shape.details;
	return profile_set_keys(profile, shape.keys);
}

/* Drops the hidden keys that @dump lacks, unless --where needs them. */
static int drop_missing(struct profile *profile, const struct logged_dump *dump)
{
	struct hist_shape shape = profile->shape;
	unsigned int spare = shape.hidden_keys & ~shape.where->keys;

	return profile_set_keys(profile, shape.keys & (~spare | log_query_keys(dump, shape)));
}

int page_fit_dump(struct profile *profile, const struct view_options *typed,
		  const struct logged_dump *dump)
{
	unsigned int keys = profile->shape.keys;

	/* A key that only the dump's workloads have does not go together with those of its rows. */
	if (!profile_has_rows(profile) && dump->has_rows && !(keys & WORKLOAD_KEYS & ~dump->keys))
		keys |= dump->keys & (typed->sort ? NARROWING_KEYS : ~0U);
	return profile_set_keys(profile, keys) ?: drop_missing(profile, dump);
}

int page_totals_add(struct page_totals *totals, struct hist_shape rows,
		    const struct logged_dump *dump)
{
	struct hist_shape shape = rows;

	/* What a dump's head or its workloads can place is then not left in the rest. */
	shape.keys = KEY_BIT(KEY_TIME) | OWNER_KEYS | rows.where->keys;
	shape.hidden_keys = shape.keys & ~(KEY_BIT(KEY_TIME) | KEY_BIT(KEY_HOST));
	shape.details = 0;
	if (!totals->profile && profile_new(shape, &totals->profile))
		return -ENOMEM;
	totals->profile->shape.where = rows.where; /* the view that has it may be a new one */
	if (drop_missing(totals->profile, dump))
		return -ENOMEM;
	return log_query_add(&totals->query, dump, totals->profile) < 0 ? -ENOMEM : 0;
}

int page_totals_finish(struct page_totals *totals, struct profile **out)
{
	totals->query.unfiltered = 0; /* the rows have warned of it */
	if (totals->profile && log_query_finish(&totals->query, totals->profile))
		return -ENOMEM;
	*out = totals->profile;
	totals->profile = NULL;
	return 0;
}

void page_totals_release(struct page_totals *totals)
{
	profile_free(totals->profile);
	log_query_release(&totals->query);
}
