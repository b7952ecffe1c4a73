// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/hist.h"

#include <stdlib.h>

#include "profile/rows.h"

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
	if (entry->is_packed)
		free(entry->packed);
	free(entry);
}

void hist_clear(struct hist *hist)
{
	hashset_clear(&hist->entries, free_entry);
	hashset_clear(&hist->names, free);
	lines_clear(&hist->lines);
	frames_clear(&hist->frames);
	*hist = (struct hist){ .shape = hist->shape, .unmeasured = hist->unmeasured };
}

void hist_free(struct hist *hist)
{
	if (hist)
		hist_clear(hist);
	free(hist);
}

void hist_measure_only(struct hist *hist, unsigned int measured)
{
	hist->unmeasured = ~measured;
}

void hist_pack_rows(struct hist *hist)
{
	hist->packs = true;
}

void rows_drop(struct hist *hist, struct hist_entry *entry)
{
	hist->last = NULL;
	hist->address_rows -= entry_has_address(entry);
	free_entry(entry);
}

struct hist_entry *rows_get(struct hist *hist, const union value *values)
{
	struct row_keys lookup = { hist->shape.keys, values };
	struct hist_entry *entry;
	uint64_t hash;

	/* Live samples come in order of address, so that those of one function come together. */
	if (hist->last && entry_matches(hist->last, &lookup))
		return hist->last;
	hash = row_keys_hash(&lookup, 0);
	entry = hashset_find(&hist->entries, hash, entry_matches, &lookup);
	if (!entry) {
		entry = hashset_adopt(&hist->entries, hash,
				      entry_new(&lookup, hist->packs ? &hist->names : NULL), free);
		if (!entry)
			return NULL;
		hist->address_rows += entry_has_address(entry);
	}
	return hist->last = entry;
}

/* After a failure, takes back a row that was made for it. */
static void drop_if_empty(struct hist *hist, struct hist_entry *entry)
{
	if (hist_entry_tally(entry)->samples || hist_entry_cost(entry))
		return;
	hashset_remove(&hist->entries, hist_entry_hash(entry, entry->keys, 0), entry);
	rows_drop(hist, entry);
}

static struct hist *get_detail(struct hist_entry *entry, enum detail detail)
{
	if (!entry->details[detail])
		hist_new((struct hist_shape){ detail_keys[detail] }, &entry->details[detail]);
	return entry->details[detail];
}

/* A stack in @values is packed by @from, or is text if that is NULL. */
static struct hist_entry *get_detail_entry(struct hist *hist, struct hist_entry *entry,
					   enum detail detail, const struct frames *from,
					   const union value *values)
{
	struct hist *inner = get_detail(entry, detail);
	union value packed[KEY_COUNT];

	if (!inner || detail != DETAIL_STACKS)
		return inner ? rows_get(inner, values) : NULL;
	packed[KEY_STACK].text = frames_pack(&hist->frames, from, values[KEY_STACK].text);
	return packed[KEY_STACK].text ? rows_get(inner, packed) : NULL;
}

int rows_merge_details(struct hist *hist, struct hist_entry *into, const struct hist *source,
		       const struct hist_entry *from)
{
	for (int detail = 0; detail < DETAIL_COUNT; detail++) {
		const struct hist *parts = from->details[detail];
		const struct hist_entry *part;

		if (!parts || !(hist->shape.details & BIT(detail)))
			continue;
		if (!get_detail(into, detail))
			return -ENOMEM;
		hist_add_rest(into->details[detail], &parts->rest);
		for (size_t cursor = 0; (part = hist_next(parts, &cursor));) {
			union value values[KEY_COUNT];
			struct hist_entry *sum;

			entry_values(part, values);
			sum = get_detail_entry(hist, into, detail, &source->frames, values);
			if (!sum)
				return -ENOMEM;
			tally_add(sum->tally, part->tally);
			tally_add(&into->details[detail]->total, part->tally);
		}
	}
	return 0;
}

static void tally_add_sample(struct tally *tally, const struct sample *sample, unsigned int groups)
{
	double cost = (double)sample->cost;

	tally->samples += (double)sample->samples;
	tally->period += (double)sample->period;
	tally->cost += cost;
	tally_place(tally, cost, groups, &sample->access, sample->probed);
}

static int add_sample_to_row(struct hist_entry *entry, const struct sample *sample,
			     unsigned int groups)
{
	struct tally tally;

	if (!entry->is_packed) {
		tally_add_sample(entry->tally, sample, groups);
		return 0;
	}
	tally = *hist_entry_tally(entry);
	tally_add_sample(&tally, sample, groups);
	return tally_pack(&tally, &entry->packed);
}

static int touch_line(struct hist *hist, const struct sample *sample)
{
	struct line *line;

	if (!(hist->shape.keys & KEY_BIT(KEY_CACHELINE)) ||
	    (sample->flags & (SAMPLE_ADDRESS | SAMPLE_COLD)) != SAMPLE_ADDRESS ||
	    !is_address(sample->keys[KEY_CACHELINE].text))
		return 0;
	line = lines_get(&hist->lines, &(struct row_keys){ hist->shape.keys, sample->keys });
	return line ? line_touch(line, sample) : -ENOMEM;
}

int hist_add(struct hist *hist, const struct sample *sample)
{
	struct hist_entry *entry = rows_limit_addresses(hist) ? NULL : rows_get(hist, sample->keys);
	struct hist_entry *parts[DETAIL_COUNT] = { NULL };
	unsigned int groups = ALL_GROUPS & ~hist->unmeasured;
	int ret = 0;

	if (!entry)
		return -ENOMEM;
	for (int detail = 0; detail < DETAIL_COUNT && !ret; detail++) {
		if (hist->shape.details & BIT(detail)) {
			parts[detail] = get_detail_entry(hist, entry, detail, NULL, sample->keys);
			ret = parts[detail] ? 0 : -ENOMEM;
		}
	}
	ret = ret ?: touch_line(hist, sample);
	ret = ret ?: add_sample_to_row(entry, sample, groups);
	for (int detail = 0; detail < DETAIL_COUNT; detail++) {
		struct hist *inner = entry->details[detail];

		if (parts[detail] && ret) {
			drop_if_empty(inner, parts[detail]);
		} else if (parts[detail]) {
			tally_add_sample(parts[detail]->tally, sample, groups);
			tally_add_sample(&inner->total, sample, groups);
		}
	}
	if (ret) {
		drop_if_empty(hist, entry);
		return ret;
	}
	tally_add_sample(&hist->total, sample, groups);
	return 0;
}

static int add_tally(struct hist *hist, const union value *keys, const struct tally *tally,
		     enum detail detail)
{
	bool detailed = hist->shape.details & BIT(detail);
	struct hist_entry *entry = rows_limit_addresses(hist) ? NULL : rows_get(hist, keys);
	struct hist_entry *part = NULL;

	if (!entry)
		return -ENOMEM;
	if (detailed)
		part = get_detail_entry(hist, entry, detail, NULL, keys);
	if ((detailed && !part) || entry_add(entry, tally)) {
		if (part)
			drop_if_empty(entry->details[detail], part);
		drop_if_empty(hist, entry);
		return -ENOMEM;
	}
	if (part) {
		tally_add(part->tally, tally);
		tally_add(&entry->details[detail]->total, tally);
	}
	tally_add(&hist->total, tally);
	return 0;
}

int hist_add_row(struct hist *hist, const union value keys[KEY_COUNT], const struct tally *tally)
{
	return add_tally(hist, keys, tally, DETAIL_COUNT);
}

int hist_add_stack(struct hist *hist, const union value keys[KEY_COUNT], const struct tally *tally)
{
	return add_tally(hist, keys, tally, DETAIL_STACKS);
}

int hist_add_instruction(struct hist *hist, const union value keys[KEY_COUNT],
			 const struct tally *tally)
{
	return add_tally(hist, keys, tally, DETAIL_INSTRUCTIONS);
}

int hist_add_sharing(struct hist *hist, const union value keys[KEY_COUNT],
		     const struct line_summary *summary)
{
	bool by_offset = hist->shape.keys & KEY_BIT(KEY_DATA_OFFSET);
	struct line *line;

	if (!(hist->shape.keys & KEY_BIT(KEY_CACHELINE)) || !is_address(keys[KEY_CACHELINE].text))
		return 0;
	line = lines_get(&hist->lines, &(struct row_keys){ hist->shape.keys, keys });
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
	hist_add_rest(into, &from->rest);
	return hist_merge_rows(into, from, NULL, NULL);
}

int hist_merge_rows(struct hist *into, const struct hist *from, row_editor *edit, void *ctx)
{
	const struct hist_entry *part;

	into->packs |= from->packs;
	for (size_t cursor = 0; (part = hist_next(from, &cursor));) {
		const struct tally *tally = hist_entry_tally(part);
		union value values[KEY_COUNT];
		struct hist_entry *entry;
		int wanted;

		entry_values(part, values);
		wanted = edit ? edit(ctx, values, tally) : 1;
		if (wanted < 0)
			return wanted;
		if (!wanted)
			continue;
		entry = rows_get(into, values);
		if (!entry || entry_add(entry, tally))
			return -ENOMEM;
		tally_add(&into->total, tally);
		if (rows_merge_details(into, entry, from, part))
			return -ENOMEM;
	}
	if (into->shape.keys & KEY_BIT(KEY_CACHELINE) &&
	    lines_merge(&into->lines, into->shape.keys, &from->lines))
		return -ENOMEM;
	/* Only now, so that each row is judged by its whole cost. */
	return rows_limit_addresses(into);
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

	tally_scale(part->tally, fade->factor);
	if (part->tally->samples >= FADED_SAMPLES)
		return true;
	tally_add(&fade->hist->rest, part->tally);
	rows_drop(fade->hist, part);
	return false;
}

static bool keep_unfaded(void *item, void *ctx)
{
	struct hist_entry *entry = item;
	const struct fade *fade = ctx;

	if (entry_scale(entry, fade->factor) || hist_entry_tally(entry)->samples < FADED_SAMPLES) {
		rows_drop(fade->hist, entry);
		return false;
	}
	tally_add(&fade->hist->total, hist_entry_tally(entry));
	for (int detail = 0; detail < DETAIL_COUNT; detail++) {
		struct hist *inner = entry->details[detail];

		if (!inner)
			continue;
		tally_scale(&inner->total, fade->factor);
		tally_scale(&inner->rest, fade->factor);
		hashset_filter(&inner->entries, keep_unfaded_part,
			       &(struct fade){ inner, fade->factor });
	}
	return true;
}

void rows_sweep(struct hist *hist, double factor)
{
	const struct hist_entry *entry, *stack;

	lines_sweep(&hist->lines, &hist->entries, factor);
	for (size_t cursor = 0; hist->frames.count && (entry = hist_next(hist, &cursor));) {
		const struct hist *stacks = entry->details[DETAIL_STACKS];

		for (size_t at = 0; stacks && (stack = hist_next(stacks, &at));)
			frames_mark(&hist->frames, stack->values->text);
	}
	frames_sweep(&hist->frames);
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
	rows_sweep(hist, factor);
}

const struct frames *hist_frames(const struct hist *hist)
{
	return &hist->frames;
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

unsigned int hist_keys(const struct hist *hist)
{
	return hist->shape.keys;
}

const struct hist_entry *hist_find(const struct hist *hist, const union value keys[KEY_COUNT])
{
	struct row_keys lookup = { hist->shape.keys, keys };

	return hashset_find(&hist->entries, row_keys_hash(&lookup, 0), entry_matches, &lookup);
}

const struct hist_entry *hist_next(const struct hist *hist, size_t *cursor)
{
	return hashset_next(&hist->entries, cursor);
}

const struct line *hist_line(const struct hist *hist, const struct hist_entry *entry)
{
	union value values[KEY_COUNT];

	entry_values(entry, values);
	return lines_find(&hist->lines, &(struct row_keys){ hist->shape.keys, values });
}
