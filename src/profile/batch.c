// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/batch.h"

#include <stdlib.h>
#include <string.h>

#include "profile/rows.h"
#include "util/array.h"

#define ROWS_AHEAD 4UL /* between the steps of prefetch_rows() */

struct addition {
	enum addition_kind kind;
	unsigned int keys; /* the KEY_BIT()s of its values */
	uint64_t hash;	   /* of its row */
	size_t offset;	   /* in .data */
};

void batch_begin(struct hist_batch *batch, struct hist_shape shape)
{
	batch->shape = shape;
	batch->count = 0;
	batch->failed = false;
	buffer_clear(&batch->data);
	hashset_clear(&batch->texts, free);
}

void batch_release(struct hist_batch *batch)
{
	free(batch->additions);
	buffer_release(&batch->data);
	hashset_clear(&batch->texts, free);
	*batch = (struct hist_batch){ batch->shape };
}

const struct text *batch_keep(struct hist_batch *batch, const struct text *text)
{
	const struct text *copy = hashset_adopt(&batch->texts, hash_number(batch->texts.count),
						strdup(text_chars(text)), free);

	batch->failed |= !copy;
	return copy ?: TEXT(NAME_UNKNOWN);
}

/* Returns room for @size bytes behind the keys, which the caller adds to .data, or NULL. */
static void *add_keys(struct hist_batch *batch, enum addition_kind kind, const union value *values,
		      size_t size)
{
	unsigned int row = kind == ADD_REST ? 0 : batch->shape.keys;
	unsigned int keys = row | (kind == ADD_STACK ? KEY_BIT(KEY_STACK) : 0);
	union value *value =
		(void *)buffer_reserve(&batch->data, KEY_COUNT * sizeof(*value) + size);

	if (!value || array_reserve(&batch->additions, &batch->capacity, batch->count + 1,
				    sizeof(*batch->additions))) {
		batch->failed = true;
		return NULL;
	}
	batch->additions[batch->count++] =
		(struct addition){ kind, keys, row_keys_hash(&(struct row_keys){ row, values }, 0),
				   batch->data.size };
	for (; keys; keys &= keys - 1)
		*value++ = values[__builtin_ctz(keys)];
	batch->data.size = (char *)value - batch->data.bytes;
	return value;
}

void batch_add(struct hist_batch *batch, enum addition_kind kind, const union value keys[KEY_COUNT],
	       const struct tally *tally)
{
	struct packed_tally *packed = add_keys(batch, kind, keys, MAX_PACKED_BYTES);

	if (packed)
		batch->data.size += tally_pack_at(tally, packed);
}

void batch_add_sharing(struct hist_batch *batch, const union value keys[KEY_COUNT],
		       const struct line_summary *summary)
{
	size_t size = roundup(sizeof(*summary), sizeof(union value));
	struct line_summary *copy = add_keys(batch, ADD_SHARING, keys, size);

	if (!copy)
		return;
	*copy = *summary;
	batch->data.size += size;
}

/* A row's slot leads to its entry, and that to its tally. This fetches one of each. */
static void prefetch_rows(const struct hist *hist, const struct addition *next)
{
	const struct hashset *rows = &hist->entries;
	const struct hist_entry *soon = hashset_find(rows, next[ROWS_AHEAD].hash, NULL, NULL);
	const struct hist_entry *later = hashset_find(rows, next[2 * ROWS_AHEAD].hash, NULL, NULL);

	__builtin_prefetch(&rows->slots[next[3 * ROWS_AHEAD].hash & (rows->capacity - 1)]);
	for (size_t at = 0; at <= CACHELINE_BYTES * 2; at += CACHELINE_BYTES) {
		if (later)
			__builtin_prefetch((const char *)later + at);
		if (soon && soon->tally)
			__builtin_prefetch((const char *)soon->tally + at);
	}
}

/* The usual case, in which no tally need be unpacked. False if it added nothing. */
static bool add_in_place(struct hist *hist, uint64_t hash, const union value *keys,
			 const struct packed_tally *part)
{
	struct row_keys lookup = { hist->shape.keys, keys };
	struct hist_entry *entry = hashset_find(&hist->entries, hash, entry_matches, &lookup);

	if (!entry || !entry->is_packed || hist->address_rows > HIST_MAX_ADDRESS_ROWS ||
	    !packed_tally_add_in_place(entry->packed, part))
		return false;
	tally_add_packed(&hist->total, part);
	return true;
}

static int add_unpacked(struct hist *hist, enum addition_kind kind, const union value *keys,
			const struct packed_tally *part)
{
	struct tally tally = { 0 };

	tally_unpack(part, &tally);
	if (kind != ADD_REST)
		return (kind == ADD_ROW ? hist_add_row : hist_add_stack)(hist, keys, &tally);
	hist_add_rest(hist, &tally);
	return 0;
}

static int apply_one(const struct hist_batch *batch, const struct addition *addition,
		     struct hist *hist)
{
	const union value *value = (void *)(batch->data.bytes + addition->offset);
	union value keys[KEY_COUNT];
	const void *rest;

	for (unsigned int left = addition->keys; left; left &= left - 1)
		keys[__builtin_ctz(left)] = *value++;
	rest = value;
	if (addition->kind == ADD_SHARING)
		return hist_add_sharing(hist, keys, rest);
	if (addition->kind == ADD_ROW && add_in_place(hist, addition->hash, keys, rest))
		return 0;
	return add_unpacked(hist, addition->kind, keys, rest);
}

int batch_apply(const struct hist_batch *batch, struct hist *hist)
{
	int result = batch->failed ? -ENOMEM : 0;

	for (size_t i = 0; i < batch->count && !result; i++) {
		if (hist->entries.count && i + 3 * ROWS_AHEAD < batch->count)
			prefetch_rows(hist, &batch->additions[i]);
		result = apply_one(batch, &batch->additions[i], hist);
	}
	return result;
}
