// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hist/hist.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "hist/entry.h"
#include "hist/lines.h"

/* The keys of which a scan over memory makes ever new values. */
#define ADDRESS_KEYS (KEY_BIT(KEY_CACHELINE) | KEY_BIT(KEY_DATA_MEMBER))

#define HEAT_LEVELS 256

struct hist {
	struct hist_shape shape;
	struct hashset entries;
	struct lines lines;
	struct tally total, rest;
	size_t address_rows, detail_rows;
};

/* How many rows there are of each heat, to find the colder half without sorting or allocating. */
struct census {
	size_t rows[HEAT_LEVELS], count;
};

/* Which rows to shed: those below .heat, and so many of those at it. */
struct cull {
	struct hist *hist;
	int heat;
	size_t ties;
};

static const unsigned int detail_keys[DETAIL_COUNT] = {
	[DETAIL_INSTRUCTIONS] = KEY_BIT(KEY_OBJECT) | KEY_BIT(KEY_INSTRUCTION),
	[DETAIL_STACKS] = KEY_BIT(KEY_STACK),
};

unsigned int hist_shape_keys(struct hist_shape shape)
{
	for (int detail = 0; detail < DETAIL_COUNT; detail++)
		if (shape.details & BIT(detail))
			shape.keys |= detail_keys[detail];
	return shape.keys;
}

int hist_new(struct hist_shape shape, struct hist **out)
{
	struct hist *hist = calloc(1, sizeof(*hist));

	if (!hist)
		return -ENOMEM;
	hist->shape = shape;
	*out = hist;
	return 0;
}

static void free_entry(void *item)
{
	struct hist_entry *entry = item;

	for (int detail = 0; detail < DETAIL_COUNT; detail++)
		hist_free(entry->details[detail]);
	free(entry);
}

void hist_clear(struct hist *hist)
{
	hashset_clear(&hist->entries, free_entry);
	lines_clear(&hist->lines);
	*hist = (struct hist){ .shape = hist->shape };
}

void hist_free(struct hist *hist)
{
	if (hist)
		hist_clear(hist);
	free(hist);
}

static bool is_address(const char *text)
{
	return strcmp(text, NAME_COLD) && strcmp(text, NAME_UNKNOWN) && strcmp(text, NAME_NONE) &&
	       strcmp(text, NAME_OVERFLOW);
}

static bool has_address(const struct hist_entry *entry)
{
	for (unsigned int left = entry->keys & ADDRESS_KEYS; left; left &= left - 1)
		if (is_address(hist_entry_key(entry, __builtin_ctz(left)).text))
			return true;
	return false;
}

/* Frees a row that is leaving the set. */
static void drop(struct hist *hist, struct hist_entry *entry)
{
	hist->address_rows -= has_address(entry);
	for (int detail = 0; detail < DETAIL_COUNT; detail++)
		if (entry->details[detail])
			hist->detail_rows -= hist_size(entry->details[detail]);
	free_entry(entry);
}

/* Finds or makes a row. NULL if there is no memory. */
static struct hist_entry *get_entry(struct hist *hist, const union value *values)
{
	struct lookup lookup = { hist->shape.keys, values };
	uint64_t hash = lookup_hash(&lookup, 0);
	struct hist_entry *entry = hashset_find(&hist->entries, hash, entry_matches, &lookup);

	if (entry)
		return entry;
	entry = entry_new(&lookup);
	if (!entry || hashset_add(&hist->entries, hash, entry)) {
		free(entry);
		return NULL;
	}
	hist->address_rows += has_address(entry);
	return entry;
}

/* After a failure, takes back a row that was made for it. */
static void drop_if_empty(struct hist *hist, struct hist_entry *entry)
{
	if (entry->tally.samples || entry->tally.cost)
		return;
	hashset_remove(&hist->entries, hist_entry_hash(entry, entry->keys, 0), entry);
	drop(hist, entry);
}

static struct hist *get_detail(struct hist_entry *entry, enum detail detail)
{
	if (!entry->details[detail])
		hist_new((struct hist_shape){ detail_keys[detail] }, &entry->details[detail]);
	return entry->details[detail];
}

static struct hist_entry *get_detail_entry(struct hist *hist, struct hist_entry *entry,
					   enum detail detail, const union value *values)
{
	struct hist *inner = get_detail(entry, detail);
	struct hist_entry *part;
	size_t before;

	if (!inner)
		return NULL;
	before = hist_size(inner);
	part = get_entry(inner, values);
	hist->detail_rows += hist_size(inner) - before;
	return part;
}

/* Adds the details of @from, as far as memory allows: a row may always have more than they. */
static int merge_details(struct hist *hist, struct hist_entry *into, const struct hist_entry *from)
{
	for (int detail = 0; detail < DETAIL_COUNT; detail++) {
		const struct hist *source = from->details[detail];
		const struct hist_entry *part;

		if (!source || !(hist->shape.details & BIT(detail)))
			continue;
		if (!get_detail(into, detail))
			return -ENOMEM;
		hist_add_rest(into->details[detail], &source->rest);
		for (size_t cursor = 0; (part = hist_next(source, &cursor));) {
			union value values[KEY_COUNT];
			struct hist_entry *sum;

			entry_values(part, values);
			sum = get_detail_entry(hist, into, detail, values);
			if (!sum)
				return -ENOMEM;
			tally_add(&sum->tally, &part->tally);
			tally_add(&into->details[detail]->total, &part->tally);
		}
	}
	return 0;
}

/* Four levels to each doubling of the cost. */
static int heat(const struct hist_entry *entry)
{
	return (int)fmin(4 * log2(1 + fmax(entry->tally.cost, 0)), HEAT_LEVELS - 1);
}

static void count_rows(struct census *census, const struct hist *hist, bool addresses_only)
{
	const struct hist_entry *entry;

	for (size_t cursor = 0; hist && (entry = hist_next(hist, &cursor));) {
		if (!addresses_only || has_address(entry)) {
			census->rows[heat(entry)]++;
			census->count++;
		}
	}
}

static struct cull colder_half(const struct census *census, struct hist *hist)
{
	struct cull cull = { hist, 0, census->count / 2 };

	while (cull.ties > census->rows[cull.heat])
		cull.ties -= census->rows[cull.heat++];
	return cull;
}

static bool culls(struct cull *cull, const struct hist_entry *entry)
{
	int level = heat(entry);

	if (level != cull->heat || !cull->ties)
		return level < cull->heat;
	cull->ties--;
	return true;
}

static bool keep_warm(void *item, void *ctx)
{
	struct hist_entry *entry = item;
	struct cull *cull = ctx;

	if (!culls(cull, entry))
		return true;
	tally_add(&cull->hist->rest, &entry->tally);
	drop(cull->hist, entry);
	return false;
}

static void shed_rows(struct hist *hist)
{
	struct census census = { 0 };
	struct cull cull;

	count_rows(&census, hist, false);
	cull = colder_half(&census, hist);
	hashset_filter(&hist->entries, keep_warm, &cull);
	lines_sweep(&hist->lines, &hist->entries, 1);
}

static void shed_details(struct hist *hist)
{
	const struct hist_entry *entry;
	struct census census = { 0 };
	struct cull cull;

	for (size_t cursor = 0; (entry = hist_next(hist, &cursor));)
		for (int detail = 0; detail < DETAIL_COUNT; detail++)
			count_rows(&census, entry->details[detail], false);
	cull = colder_half(&census, NULL);
	hist->detail_rows = 0;
	for (size_t cursor = 0; (entry = hist_next(hist, &cursor));) {
		for (int detail = 0; detail < DETAIL_COUNT; detail++) {
			cull.hist = entry->details[detail];
			if (!cull.hist)
				continue;
			hashset_filter(&cull.hist->entries, keep_warm, &cull);
			hist->detail_rows += hist_size(cull.hist);
		}
	}
}

/* Moves a row to the one that has the same keys but no address. */
static void chill(struct hist *hist, struct hist_entry *entry)
{
	union value values[KEY_COUNT];
	struct hist_entry *cold;

	hashset_remove(&hist->entries, hist_entry_hash(entry, entry->keys, 0), entry);
	entry_values(entry, values);
	values[KEY_CACHELINE].text = values[KEY_DATA_MEMBER].text = NAME_COLD;
	values[KEY_DATA_OFFSET].number = NUMBER_UNKNOWN;
	cold = get_entry(hist, values);
	tally_add(cold ? &cold->tally : &hist->rest, &entry->tally);
	if (cold)
		merge_details(hist, cold, entry);
	drop(hist, entry);
}

static int shed_addresses(struct hist *hist)
{
	struct hist_entry **chosen = calloc(hist->address_rows, sizeof(*chosen)), *entry;
	struct census census = { 0 };
	struct cull cull;
	size_t count = 0;

	if (!chosen)
		return -ENOMEM;
	count_rows(&census, hist, true);
	cull = colder_half(&census, hist);
	for (size_t cursor = 0; (entry = hashset_next(&hist->entries, &cursor));)
		if (has_address(entry) && culls(&cull, entry))
			chosen[count++] = entry;
	while (count)
		chill(hist, chosen[--count]);
	free(chosen);
	lines_sweep(&hist->lines, &hist->entries, 1);
	return 0;
}

static int make_room(struct hist *hist)
{
	if (hist->address_rows > HIST_MAX_ADDRESS_ROWS && shed_addresses(hist))
		return -ENOMEM;
	if (hist_size(hist) > HIST_MAX_ROWS)
		shed_rows(hist);
	if (hist->detail_rows > HIST_MAX_DETAIL_ROWS)
		shed_details(hist);
	return 0;
}

static void tally_add_place(struct tally *tally, const struct place *place)
{
	double cost = (double)place->sample->cost;

	tally->samples += (double)place->sample->samples;
	tally->period += (double)place->sample->period;
	tally->cost += cost;
	for (int group = 0; group < GROUP_COUNT; group++)
		tally->bucket[group][place->access.bucket[group]] += cost;
}

static int touch_line(struct hist *hist, const struct place *place)
{
	struct line *line;

	if (!(hist->shape.keys & KEY_BIT(KEY_CACHELINE)) ||
	    (place->sample->flags & (SAMPLE_ADDRESS | SAMPLE_COLD)) != SAMPLE_ADDRESS ||
	    !is_address(place->keys[KEY_CACHELINE].text))
		return 0;
	line = lines_get(&hist->lines, &(struct lookup){ hist->shape.keys, place->keys });
	return line ? line_touch(line, place) : -ENOMEM;
}

int hist_add(struct hist *hist, const struct place *place)
{
	struct hist_entry *entry = make_room(hist) ? NULL : get_entry(hist, place->keys);
	struct hist_entry *parts[DETAIL_COUNT] = { NULL };
	int ret = 0;

	if (!entry)
		return -ENOMEM;
	for (int detail = 0; detail < DETAIL_COUNT && !ret; detail++) {
		if (hist->shape.details & BIT(detail)) {
			parts[detail] = get_detail_entry(hist, entry, detail, place->keys);
			ret = parts[detail] ? 0 : -ENOMEM;
		}
	}
	ret = ret ?: touch_line(hist, place);
	for (int detail = 0; detail < DETAIL_COUNT; detail++) {
		struct hist *inner = entry->details[detail];

		if (parts[detail] && ret) {
			hist->detail_rows -= hist_size(inner);
			drop_if_empty(inner, parts[detail]);
			hist->detail_rows += hist_size(inner);
		} else if (parts[detail]) {
			tally_add_place(&parts[detail]->tally, place);
			tally_add_place(&inner->total, place);
		}
	}
	if (ret) {
		drop_if_empty(hist, entry);
		return ret;
	}
	tally_add_place(&entry->tally, place);
	tally_add_place(&hist->total, place);
	return 0;
}

static int add_tally(struct hist *hist, const union value *keys, const struct tally *tally,
		     bool with_stack)
{
	struct hist_entry *entry = make_room(hist) ? NULL : get_entry(hist, keys);

	if (!entry)
		return -ENOMEM;
	if (with_stack) {
		struct hist_entry *part = get_detail_entry(hist, entry, DETAIL_STACKS, keys);

		if (!part) {
			drop_if_empty(hist, entry);
			return -ENOMEM;
		}
		tally_add(&part->tally, tally);
		tally_add(&entry->details[DETAIL_STACKS]->total, tally);
	}
	tally_add(&entry->tally, tally);
	tally_add(&hist->total, tally);
	return 0;
}

int hist_add_row(struct hist *hist, const union value keys[KEY_COUNT], const struct tally *tally)
{
	return add_tally(hist, keys, tally, false);
}

int hist_add_stack(struct hist *hist, const union value keys[KEY_COUNT], const struct tally *tally)
{
	return add_tally(hist, keys, tally, hist->shape.details & BIT(DETAIL_STACKS));
}

int hist_add_sharing(struct hist *hist, const union value keys[KEY_COUNT],
		     const struct line_summary *summary)
{
	bool by_offset = hist->shape.keys & KEY_BIT(KEY_DATA_OFFSET);
	struct line *line;

	if (!(hist->shape.keys & KEY_BIT(KEY_CACHELINE)) || !is_address(keys[KEY_CACHELINE].text))
		return 0;
	line = lines_get(&hist->lines, &(struct lookup){ hist->shape.keys, keys });
	if (!line)
		return -ENOMEM;
	return line_restore(line, by_offset ? keys[KEY_DATA_OFFSET].number : NUMBER_UNKNOWN,
			    summary);
}

void hist_add_rest(struct hist *hist, const struct tally *tally)
{
	tally_add(&hist->rest, tally);
	tally_add(&hist->total, tally);
}

int hist_merge(struct hist *into, const struct hist *from)
{
	const struct hist_entry *part;

	hist_add_rest(into, &from->rest);
	for (size_t cursor = 0; (part = hist_next(from, &cursor));) {
		union value values[KEY_COUNT];
		struct hist_entry *entry;

		entry_values(part, values);
		entry = get_entry(into, values);
		if (!entry)
			return -ENOMEM;
		tally_add(&entry->tally, &part->tally);
		tally_add(&into->total, &part->tally);
		if (merge_details(into, entry, part))
			return -ENOMEM;
	}
	if (into->shape.keys & KEY_BIT(KEY_CACHELINE) &&
	    lines_merge(&into->lines, into->shape.keys, &from->lines))
		return -ENOMEM;
	/* Only now, so that each row is judged by its whole cost. Each round halves. */
	while (into->address_rows > HIST_MAX_ADDRESS_ROWS || hist_size(into) > HIST_MAX_ROWS ||
	       into->detail_rows > HIST_MAX_DETAIL_ROWS)
		if (make_room(into))
			return -ENOMEM;
	return 0;
}

struct fade {
	struct hist *hist;
	double factor;
};

/* What fades out of a detail goes to its rest, so that the detail still sums to its row. */
static bool keep_unfaded_part(void *item, void *ctx)
{
	struct hist_entry *part = item;
	const struct fade *fade = ctx;

	tally_scale(&part->tally, fade->factor);
	if (part->tally.samples >= FADED_SAMPLES)
		return true;
	tally_add(&fade->hist->rest, &part->tally);
	drop(fade->hist, part);
	return false;
}

static bool keep_unfaded(void *item, void *ctx)
{
	struct hist_entry *entry = item;
	const struct fade *fade = ctx;

	tally_scale(&entry->tally, fade->factor);
	if (entry->tally.samples < FADED_SAMPLES) {
		drop(fade->hist, entry);
		return false;
	}
	tally_add(&fade->hist->total, &entry->tally);
	for (int detail = 0; detail < DETAIL_COUNT; detail++) {
		struct hist *inner = entry->details[detail];

		if (!inner)
			continue;
		tally_scale(&inner->total, fade->factor);
		tally_scale(&inner->rest, fade->factor);
		fade->hist->detail_rows -= hist_size(inner);
		hashset_filter(&inner->entries, keep_unfaded_part,
			       &(struct fade){ inner, fade->factor });
		fade->hist->detail_rows += hist_size(inner);
	}
	return true;
}

void hist_decay(struct hist *hist, double factor)
{
	if (factor == 1)
		return;
	tally_scale(&hist->rest, factor);
	if (hist->rest.samples < FADED_SAMPLES)
		hist->rest = (struct tally){ 0 };
	/* Summed afresh, so that rounding cannot make it drift from the rows. */
	hist->total = hist->rest;
	hashset_filter(&hist->entries, keep_unfaded, &(struct fade){ hist, factor });
	lines_sweep(&hist->lines, &hist->entries, factor);
}

const struct tally *hist_total(const struct hist *hist)
{
	return &hist->total;
}

const struct tally *hist_rest(const struct hist *hist)
{
	return &hist->rest;
}

size_t hist_size(const struct hist *hist)
{
	return hist->entries.count;
}

const struct hist_entry *hist_find(const struct hist *hist, const union value keys[KEY_COUNT])
{
	struct lookup lookup = { hist->shape.keys, keys };

	return hashset_find(&hist->entries, lookup_hash(&lookup, 0), entry_matches, &lookup);
}

const struct hist_entry *hist_next(const struct hist *hist, size_t *cursor)
{
	return hashset_next(&hist->entries, cursor);
}

const struct line *hist_line(const struct hist *hist, const struct hist_entry *entry)
{
	union value values[KEY_COUNT];

	entry_values(entry, values);
	return lines_find(&hist->lines, &(struct lookup){ hist->shape.keys, values });
}
