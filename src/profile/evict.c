// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps a hist within its limits. */
#include <math.h>
#include <stdlib.h>

#include "profile/rows.h"

#define HEAT_LEVELS 256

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

/* Four levels to each doubling of the cost. */
static int heat(const struct hist_entry *entry)
{
	return (int)fmin(4 * log2(1 + fmax(entry->tally.cost, 0)), HEAT_LEVELS - 1);
}

static void count_rows(struct census *census, const struct hist *hist, bool addresses_only)
{
	const struct hist_entry *entry;

	for (size_t cursor = 0; hist && (entry = hist_next(hist, &cursor));) {
		if (!addresses_only || entry_has_address(entry)) {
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
	rows_drop(cull->hist, entry);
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
	values[KEY_CACHELINE].text = values[KEY_DATA_MEMBER].text = TEXT(NAME_COLD);
	values[KEY_DATA_OFFSET].number = NUMBER_UNKNOWN;
	cold = rows_get(hist, values);
	tally_add(cold ? &cold->tally : &hist->rest, &entry->tally);
	if (cold)
		rows_merge_details(hist, cold, entry);
	rows_drop(hist, entry);
}

static int shed_addresses(struct hist *hist)
{
	void **chosen = calloc(hist->address_rows, sizeof(*chosen));
	struct hist_entry *entry;
	struct census census = { 0 };
	struct cull cull;
	size_t count = 0;

	if (!chosen)
		return -ENOMEM;
	count_rows(&census, hist, true);
	cull = colder_half(&census, hist);
	for (size_t cursor = 0; (entry = hashset_next(&hist->entries, &cursor));)
		if (entry_has_address(entry) && culls(&cull, entry))
			chosen[count++] = entry;
	while (count)
		chill(hist, chosen[--count]);
	free(chosen);
	lines_sweep(&hist->lines, &hist->entries, 1);
	return 0;
}

int rows_shed(struct hist *hist)
{
	while (hist->address_rows > HIST_MAX_ADDRESS_ROWS)
		if (shed_addresses(hist))
			return -ENOMEM;
	while (hist_size(hist) > HIST_MAX_ROWS)
		shed_rows(hist);
	while (hist->detail_rows > HIST_MAX_DETAIL_ROWS)
		shed_details(hist);
	return 0;
}
