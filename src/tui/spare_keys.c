// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tui/spare_keys.h"

/* A row with its instructions takes some 3 KiB. */
#define MANY_ROWS 4096

/* How many rows there would be with only @keys, or -ENOMEM. */
static ssize_t count_rows(const struct profile *profile, unsigned int keys)
{
	struct hashset seen = { 0 };
	const struct hist_entry *entry;
	ssize_t ret = 0;

	for (size_t i = 0; i < profile->count; i++)
		for (size_t at = 0; ret >= 0 && (entry = hist_next(profile->dumps[i].hist, &at));)
			ret = hashset_mark(&seen, hist_entry_hash(entry, keys, i));
	ret = ret < 0 ? ret : (ssize_t)seen.count;
	hashset_clear(&seen, NULL);
	return ret;
}

int spare_keys_review(const struct profile *profile, unsigned int in_use, size_t *next_check,
		      unsigned int *drop)
{
	static const unsigned int steps[] = { KEY_BIT(KEY_TID), KEY_BIT(KEY_TID) | KEY_BIT(KEY_PID),
					      SPARE_KEYS };
	size_t rows = 0;

	*drop = 0;
	for (size_t i = 0; i < profile->count; i++)
		rows += hist_size(profile->dumps[i].hist);
	if (rows <= MAX(*next_check, MANY_ROWS))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(steps) && rows > MANY_ROWS; i++) {
		unsigned int keys = steps[i] & profile->shape.keys & ~in_use;
		ssize_t left = count_rows(profile, profile->shape.keys & ~keys);

		if (left < 0)
			return (int)left;
		if ((size_t)left <= rows / 3 * 2) {
			*drop = keys;
			rows = left;
		}
	}
	*next_check = rows + rows / 4;
	return 0;
}
