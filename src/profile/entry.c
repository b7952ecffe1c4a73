// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/entry.h"

#include <stdlib.h>
#include <string.h>

/* The keys of which a scan over memory makes ever new values. */
#define ADDRESS_KEYS (KEY_BIT(KEY_CACHELINE) | KEY_BIT(KEY_DATA_MEMBER))
/* Those of which even a large hist has few values. */
#define SHARED_KEYS                                                                       \
	(KEY_BIT(KEY_HOST) | KEY_BIT(KEY_COMM) | KEY_BIT(KEY_DSO) | KEY_BIT(KEY_CGROUP) | \
	 KEY_BIT(KEY_CONTAINER) | KEY_BIT(KEY_POD) | KEY_BIT(KEY_TIME))

uint64_t row_keys_hash(const struct row_keys *lookup, uint64_t seed)
{
	for (unsigned int left = lookup->keys; left; left &= left - 1) {
		enum key key = __builtin_ctz(left);
		union value value = lookup->values[key];

		if (key_descs[key].numeric)
			seed = hash_number(hash_number(seed + 1) ^ value.number);
		else
			seed = hash_bytes(value.text, strlen(text_chars(value.text)), seed + 1);
	}
	return seed;
}

static bool is_same_text(const void *item, const void *text)
{
	return !text_compare(item, text);
}

static const struct text *share_text(struct hashset *names, const struct text *text)
{
	size_t size = strlen(text_chars(text)) + 1;
	char *copy = hashset_get(names, hash_bytes(text, size, 0), is_same_text, text, size);

	return copy ? text_cast(memcpy(copy, text, size)) : NULL;
}

struct hist_entry *entry_new(const struct row_keys *lookup, struct hashset *names)
{
	size_t count = __builtin_popcount(lookup->keys), size = count * sizeof(union value);
	unsigned int shared = names ? lookup->keys & SHARED_KEYS : 0;
	struct hist_entry *entry;
	union value *value;
	char *text;

	for (unsigned int left = lookup->keys & ~shared; left; left &= left - 1)
		if (!key_descs[__builtin_ctz(left)].numeric)
			size += strlen(text_chars(lookup->values[__builtin_ctz(left)].text)) + 1;
	size = roundup(sizeof(*entry) + size, _Alignof(struct tally));
	entry = malloc(size + (names ? 0 : sizeof(struct tally)));
	if (!entry)
		return NULL;
	*entry = (struct hist_entry){ .keys = lookup->keys, .is_packed = names };
	if (!names)
		entry->tally = memset((char *)entry + size, 0, sizeof(struct tally));
	value = entry->values;
	text = (char *)&entry->values[count];
	for (unsigned int left = lookup->keys; left; left &= left - 1, value++) {
		enum key key = __builtin_ctz(left);

		*value = lookup->values[key];
		if (shared & KEY_BIT(key)) {
			value->text = share_text(names, value->text);
		} else if (!key_descs[key].numeric) {
			value->text = text_cast(text);
			text = stpcpy(text, text_chars(lookup->values[key].text)) + 1;
		}
		if (shared & KEY_BIT(key) && !value->text) {
			free(entry);
			return NULL;
		}
	}
	return entry;
}

static int compare_values(enum key key, union value a, union value b)
{
	if (key_descs[key].numeric)
		return COMPARE(a.number, b.number);
	return text_compare(a.text, b.text);
}

bool entry_matches(const void *entry, const void *lookup)
{
	const union value *value = ((const struct hist_entry *)entry)->values;
	const struct row_keys *wanted = lookup;

	for (unsigned int left = wanted->keys; left; left &= left - 1) {
		enum key key = __builtin_ctz(left);

		if (compare_values(key, *value++, wanted->values[key]))
			return false;
	}
	return true;
}

void entry_values(const struct hist_entry *entry, union value values[KEY_COUNT])
{
	const union value *value = entry->values;

	for (unsigned int left = entry->keys; left; left &= left - 1)
		values[__builtin_ctz(left)] = *value++;
}

bool is_address(const struct text *value)
{
	const char *text = text_chars(value);

	return strcmp(text, NAME_COLD) && strcmp(text, NAME_UNKNOWN) && strcmp(text, NAME_NONE) &&
	       strcmp(text, NAME_OVERFLOW);
}

bool entry_has_address(const struct hist_entry *entry)
{
	for (unsigned int left = entry->keys & ADDRESS_KEYS; left; left &= left - 1)
		if (is_address(hist_entry_key(entry, __builtin_ctz(left)).text))
			return true;
	return false;
}

const struct tally *hist_entry_unpack(const struct hist_entry *entry, struct tally *zeroed)
{
	if (!entry->is_packed)
		return entry->tally;
	tally_unpack(entry->packed, zeroed);
	return zeroed;
}

double hist_entry_cost(const struct hist_entry *entry)
{
	if (!entry->is_packed)
		return entry->tally->cost;
	return entry->packed ? entry->packed->cost : 0;
}

int entry_add(struct hist_entry *entry, const struct tally *tally)
{
	if (entry->is_packed)
		return packed_tally_add(&entry->packed, tally);
	tally_add(entry->tally, tally);
	return 0;
}

int entry_scale(struct hist_entry *entry, double factor)
{
	struct tally tally;

	if (!entry->is_packed) {
		tally_scale(entry->tally, factor);
		return 0;
	}
	tally = *hist_entry_tally(entry);
	tally_scale(&tally, factor);
	return tally_pack(&tally, &entry->packed);
}

union value hist_entry_key(const struct hist_entry *entry, enum key key)
{
	if (entry->keys & KEY_BIT(key))
		return entry->values[__builtin_popcount(entry->keys & (KEY_BIT(key) - 1))];
	if (key_descs[key].numeric)
		return (union value){ .number = NUMBER_UNKNOWN };
	return (union value){ .text = TEXT(NAME_UNKNOWN) };
}

const struct hist *hist_entry_detail(const struct hist_entry *entry, enum detail detail)
{
	return entry->details[detail];
}

uint64_t hist_entry_hash(const struct hist_entry *entry, unsigned int keys, uint64_t seed)
{
	union value values[KEY_COUNT];

	entry_values(entry, values);
	return row_keys_hash(&(struct row_keys){ keys & entry->keys, values }, seed);
}

int hist_entry_compare(const struct hist_entry *a, const struct hist_entry *b, unsigned int keys)
{
	int order = 0;

	for (; keys && !order; keys &= keys - 1) {
		enum key key = __builtin_ctz(keys);

		order = compare_values(key, hist_entry_key(a, key), hist_entry_key(b, key));
	}
	return order;
}
