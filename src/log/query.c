// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/query.h"

#include "util/array.h"
#include "view/row.h"

#define HEAD_KEYS (KEY_BIT(KEY_HOST) | KEY_BIT(KEY_TIME))
/* An interval is never exactly as long as was asked. */
#define INTERVAL_SLACK 0.8
#define NOTABLE_PERCENT 0.5

struct placed_dump {
	size_t event;
	uint64_t host, ns;
	double seconds;
};

/* One dump on its way into the profile. */
struct transfer {
	struct log_query *query;
	struct profile *profile;
	size_t event;
	uint64_t host;		 /* a hash */
	unsigned int head_keys;	 /* those that the profile has, and that no row overrides */
	unsigned int owner_keys; /* those that the profile has, if the workloads are of use */
	union value head[KEY_COUNT];
	struct workloads unlisted; /* by .owner_keys: what no row has accounted for so far */
};

static unsigned int logged_keys(const struct logged_dump *dump)
{
	unsigned int keys = 0;

	for (size_t i = 0; i < dump->order_count; i++)
		keys |= KEY_BIT(dump->order[i]);
	return keys;
}

static unsigned int where_keys(struct hist_shape shape)
{
	return shape.where ? shape.where->keys : 0;
}

/* Workloads know nothing of the hosts and times that rows of merged logs tell apart. */
static bool may_use_workloads(const struct logged_dump *dump, struct hist_shape shape)
{
	return dump->has_workloads && !(shape.keys & HEAD_KEYS & logged_keys(dump));
}

static bool workloads_suffice(const struct logged_dump *dump, struct hist_shape shape)
{
	return may_use_workloads(dump, shape) && !(shape.keys & ~(HEAD_KEYS | WORKLOAD_KEYS));
}

unsigned int log_query_keys(const struct logged_dump *dump, struct hist_shape shape)
{
	return dump->keys | KEY_BIT(KEY_TIME) |
	       (workloads_suffice(dump, shape) ? WORKLOAD_KEYS : 0);
}

bool log_query_wants(const struct logged_dump *dump, struct hist_shape shape)
{
	const union value values[KEY_COUNT] = { [KEY_HOST].text = logged_dump_host(dump) };

	return where_keeps(shape.where, KEY_BIT(KEY_HOST) & ~logged_keys(dump), values);
}

static int place(struct transfer *transfer, uint64_t ns, double seconds)
{
	struct log_query *query = transfer->query;
	double shortest = MIN(INTERVAL_SLACK * seconds * NS_PER_SECOND, 0x1p62);

	if (array_reserve(&query->placed, &query->capacity, query->count + 1,
			  sizeof(*query->placed)))
		return -ENOMEM;
	if (ns)
		query->placed[query->count++] =
			(struct placed_dump){ transfer->event, transfer->host, ns, seconds };
	return profile_place_time(transfer->profile, ns, (uint64_t)shortest);
}

/* A dump that is a time line itself says how long its quanta are. */
static int place_rows(struct transfer *transfer, const struct logged_dump *dump,
		      const struct hist *rows)
{
	const struct hist_entry *entry;
	double seconds = MIN(dump->quantum ?: dump->seconds, dump->seconds);
	struct hashset seen = { 0 };
	int ret = 0;

	for (size_t cursor = 0; ret >= 0 && (entry = hist_next(rows, &cursor));) {
		uint64_t start = quantum_start(hist_entry_key(entry, KEY_TIME).text);

		ret = hashset_mark(&seen, hash_number(start));
		ret = ret ?: place(transfer, start, seconds);
	}
	hashset_clear(&seen, NULL);
	return MIN(ret, 0);
}

/* As with --since and --until, a dump belongs to the moment just before its end. */
static int place_dump(struct transfer *transfer, const struct logged_dump *dump,
		      const struct hist *rows)
{
	uint64_t ns = dump->end_ns - !!dump->end_ns;
	int ret;

	if (!(transfer->profile->shape.keys & KEY_BIT(KEY_TIME)))
		return 0;
	if (!(transfer->head_keys & KEY_BIT(KEY_TIME)))
		return place_rows(transfer, dump, rows);
	ret = place(transfer, ns, dump->seconds) ?:
		      profile_place_time(transfer->profile, ns, NS_PER_SECOND);
	transfer->head[KEY_TIME].text = quanta_name(&transfer->profile->quanta, ns);
	return ret;
}

static struct workload_row *owner_of(struct transfer *transfer, const union value *values)
{
	const struct text *keys[WORKLOAD_KEY_COUNT];

	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
		keys[i] = transfer->owner_keys & KEY_BIT(KEY_CGROUP + i) ?
				  values[KEY_CGROUP + i].text :
				  TEXT("");
	return workloads_get(&transfer->unlisted, keys);
}

static void set_owner(union value *values, const struct workload_row *row)
{
	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
		values[KEY_CGROUP + i].text = row->keys[i];
}

/* The profile lists a workload only while the filter keeps all of it. */
static int take_workloads(struct transfer *transfer, const struct workloads *workloads)
{
	struct hist_shape shape = transfer->profile->shape;
	struct workloads *listed = &transfer->profile->dumps[transfer->event].workloads;
	bool whole = !(where_keys(shape) & ~(transfer->head_keys | WORKLOAD_KEYS));
	const struct workload_row *part;

	for (size_t cursor = 0; (part = hashset_next(&workloads->rows, &cursor));) {
		set_owner(transfer->head, part);
		if (!where_keeps(shape.where, transfer->head_keys | WORKLOAD_KEYS, transfer->head))
			continue;
		if (transfer->owner_keys) {
			struct workload_row *row = owner_of(transfer, transfer->head);

			if (!row)
				return -ENOMEM;
			tally_add(&row->tally, &part->tally);
		}
		if (whole && workloads_add(listed, part))
			return -ENOMEM;
	}
	return 0;
}

static int take_row(void *ctx, union value values[KEY_COUNT], const struct tally *tally)
{
	struct transfer *transfer = ctx;
	struct profile *profile = transfer->profile;
	struct workload_row *owner;

	if (transfer->head_keys & KEY_BIT(KEY_TIME))
		values[KEY_TIME] = transfer->head[KEY_TIME];
	else if (profile->shape.keys & KEY_BIT(KEY_TIME))
		values[KEY_TIME].text =
			quanta_name(&profile->quanta, quantum_start(values[KEY_TIME].text));
	if (transfer->owner_keys) {
		owner = owner_of(transfer, values);
		if (!owner)
			return -ENOMEM;
		tally_deduct(&owner->tally, tally);
	}
	return where_keeps(profile->shape.where, ~0U, values);
}

/* A number cannot read NAME_REST, and a cache line of that name would be judged as one. */
static bool can_be_rest(unsigned int keys)
{
	for (unsigned int left = keys; left; left &= left - 1)
		if (key_descs[__builtin_ctz(left)].numeric)
			return false;
	return !(keys & KEY_BIT(KEY_CACHELINE));
}

/* Adds cost that is in no row, and of whose keys only @known are in .head. */
static int take_unlisted(struct transfer *transfer, const struct tally *tally, unsigned int known)
{
	struct hist_shape shape = transfer->profile->shape;
	struct hist *hist = transfer->profile->dumps[transfer->event].hist;
	unsigned int shown = shape.keys & ~shape.hidden_keys;
	union value values[KEY_COUNT];

	if (tally_is_empty(tally) || !where_keeps(shape.where, known, transfer->head))
		return 0;
	if (where_keys(shape) & ~known) {
		transfer->query->unfiltered += tally->cost;
		return 0;
	}
	if (shown & ~known &&
	    (!(shown & known & ~KEY_BIT(KEY_HOST)) || !can_be_rest(shown & ~known))) {
		hist_add_rest(hist, tally);
		return 0;
	}
	for (int key = 0; key < KEY_COUNT; key++) {
		if (key_descs[key].numeric)
			values[key].number = NUMBER_UNKNOWN;
		else
			values[key].text =
				known & KEY_BIT(key) ? transfer->head[key].text : TEXT(NAME_REST);
	}
	return hist_add_row(hist, values, tally);
}

static int take_rest(struct transfer *transfer, const struct hist *rows)
{
	const struct workload_row *owner;
	int ret = 0;

	if (!transfer->owner_keys)
		return take_unlisted(transfer, hist_rest(rows), transfer->head_keys);
	for (size_t at = 0; !ret && (owner = hashset_next(&transfer->unlisted.rows, &at));) {
		set_owner(transfer->head, owner);
		ret = take_unlisted(transfer, &owner->tally,
				    transfer->head_keys | transfer->owner_keys);
	}
	return ret;
}

/* The counters that are shown as a share of the samples say nothing about a part of them. */
static void take_counters(const struct transfer *transfer, const struct dump *from)
{
	struct dump *into = &transfer->profile->dumps[transfer->event];
	const unsigned int shares =
		BIT(COUNTER_UNNAMED) | BIT(COUNTER_ACCESSES) | BIT(COUNTER_ADDRESSED);
	bool whole = !(where_keys(transfer->profile->shape) & ~KEY_BIT(KEY_HOST));

	for (int i = 0; i < COUNTER_COUNT; i++)
		into->counters[i] += whole || !(shares & BIT(i)) ? from->counters[i] : 0;
	unnamed_objects_merge(&into->objects, &from->objects);
	into->judged_rest += whole ? from->judged_rest : 0;
}

static int transfer_dump(struct transfer *transfer, const struct logged_dump *dump,
			 const struct dump *read, bool with_rows)
{
	int ret = place_dump(transfer, dump, read->hist);

	ret = ret ?: take_workloads(transfer, &read->workloads);
	if (!ret && with_rows)
		ret = hist_merge_rows(transfer->profile->dumps[transfer->event].hist, read->hist,
				      take_row, transfer);
	take_counters(transfer, read);
	transfer->query->cost += hist_total(read->hist)->cost;
	return ret ?: take_rest(transfer, read->hist);
}

int log_query_add(struct log_query *query, const struct logged_dump *dump, struct profile *profile)
{
	struct hist_shape shape = profile->shape;
	struct transfer transfer = {
		query,
		profile,
		.host = hash_bytes(dump->host.escaped, strlen(dump->host.escaped), 0) | 1,
		.head_keys = shape.keys & HEAD_KEYS & ~logged_keys(dump),
		.owner_keys = may_use_workloads(dump, shape) ? shape.keys & WORKLOAD_KEYS : 0,
		.head[KEY_HOST].text = logged_dump_host(dump),
	};
	/* Stacks are only in the rows. */
	bool with_rows = !transfer.owner_keys || !workloads_suffice(dump, shape) ||
			 (shape.details && !(transfer.owner_keys & ~dump->keys));
	struct hist_shape as_logged = { shape.keys & ~(transfer.head_keys & KEY_BIT(KEY_TIME)),
					shape.details };
	struct profile *read = NULL;
	int ret;

	if (!(shape.keys & KEY_BIT(KEY_TIME)) && !transfer.owner_keys &&
	    !(where_keys(shape) & ~(transfer.head_keys & KEY_BIT(KEY_HOST))))
		return logged_dump_add(dump, profile);
	ret = profile_event(profile, &dump->event);
	if (ret < 0 || profile_new(with_rows ? as_logged : (struct hist_shape){ 0 }, &read))
		return -ENOMEM;
	transfer.event = ret;
	ret = logged_dump_add(dump, read) ?: transfer_dump(&transfer, dump, read->dumps, with_rows);
	workloads_clear(&transfer.unlisted);
	profile_free(read);
	return ret ?: (int)transfer.event;
}

int log_query_finish(const struct log_query *query, struct profile *profile)
{
	double unfiltered = percent(query->unfiltered, query->cost);

	if (unfiltered >= NOTABLE_PERCENT)
		notice("warning: %.1f%% of the logged cost is in " NAME_REST
		       ", where --where cannot test it, and is left out; log with a higher --top",
		       unfiltered);
	for (size_t i = 0; i < query->count; i++) {
		const struct placed_dump *dump = &query->placed[i];

		if (quanta_cover(&profile->quanta, dump->event, dump->host, dump->ns,
				 dump->seconds))
			return -ENOMEM;
	}
	return 0;
}

void log_query_release(struct log_query *query)
{
	free(query->placed);
}
