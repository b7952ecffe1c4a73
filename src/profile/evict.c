// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes a hist smaller, from its least costly parts up. Its totals stay as they are. */
#include <malloc.h>
#include <math.h>

#include "profile/hist.h"
#include "profile/rows.h"

#define LEVELS_PER_DOUBLING 16
#define COST_LEVELS (64 * LEVELS_PER_DOUBLING)

/* Estimates: a row with its cache line in memory, and what JSON adds to a stack's names. */
#define ADDRESS_ROW_BYTES 1024
#define STACK_BYTES 128
#define FRAME_BYTES 3

/* Chooses rows by a histogram of their costs, which needs no sorting and no memory. */
struct eviction {
	struct hist *hist, *inner; /* .inner is the hist or the detail that is being filtered */
	size_t (*size_of)(const struct hist *hist, const struct hist_entry *entry); /* 0: spared */
	uint64_t *counters;
	size_t sizes[COST_LEVELS], total;
	int level; /* all below it go, and .ties bytes of those at it */
	size_t ties;
};

static size_t memory_size(const struct hist *hist, const struct hist_entry *entry)
{
	return malloc_usable_size((void *)entry);
}

static size_t address_size(const struct hist *hist, const struct hist_entry *entry)
{
	return entry_has_address(entry) ? ADDRESS_ROW_BYTES : 0;
}

static size_t written_size(const struct hist *hist, const struct hist_entry *entry)
{
	const char *left = entry->keys & KEY_BIT(KEY_STACK) ? text_chars(entry->values->text) : "";
	size_t size = *left ? STACK_BYTES : 0;

	while (*left)
		size += strlen(frames_next(&hist->frames, &left)) + FRAME_BYTES;
	return size;
}

static int cost_level(const struct hist_entry *entry)
{
	return (int)fmin(LEVELS_PER_DOUBLING * log2(1 + fmax(hist_entry_cost(entry), 0)),
			 COST_LEVELS - 1);
}

static void measure_rows(struct eviction *eviction, struct hist *hist)
{
	const struct hist_entry *entry;

	for (size_t cursor = 0; (entry = hist_next(hist, &cursor));) {
		size_t size = eviction->size_of(eviction->hist, entry);

		eviction->sizes[cost_level(entry)] += size;
		eviction->total += size;
	}
}

/* Aims at @size bytes, and returns how many of them there are to be had. */
static size_t set_target(struct eviction *eviction, size_t size)
{
	eviction->ties = size = MIN(size, eviction->total);
	while (eviction->ties > eviction->sizes[eviction->level])
		eviction->ties -= eviction->sizes[eviction->level++];
	return size;
}

/* Counts the samples of a row that it chooses. */
static bool choose(struct eviction *eviction, const struct hist_entry *entry)
{
	size_t size = eviction->size_of(eviction->hist, entry);
	int level = cost_level(entry);
	bool is_stack = entry->keys & KEY_BIT(KEY_STACK);

	if (!size || level > eviction->level || (level == eviction->level && !eviction->ties))
		return false;
	if (level == eviction->level)
		eviction->ties -= MIN(size, eviction->ties);
	if (eviction->counters && (!is_stack || *text_chars(entry->values->text)))
		eviction->counters[is_stack ? COUNTER_STACK_DROPPED : COUNTER_EVICTED] +=
			llround(hist_entry_tally(entry)->samples);
	return true;
}

static bool keep_unchosen(void *item, void *ctx)
{
	struct hist_entry *entry = item;
	struct eviction *eviction = ctx;

	if (!choose(eviction, entry))
		return true;
	tally_add(&eviction->inner->rest, hist_entry_tally(entry));
	rows_drop(eviction->inner, entry);
	return false;
}

static void evict_rows(struct eviction *eviction, struct hist *hist)
{
	eviction->inner = hist;
	hashset_filter(&hist->entries, keep_unchosen, eviction);
}

static void for_each_detail(struct eviction *eviction,
			    void (*visit)(struct eviction *eviction, struct hist *detail))
{
	const struct hist_entry *entry;

	for (size_t cursor = 0; (entry = hist_next(eviction->hist, &cursor));)
		for (int detail = 0; detail < DETAIL_COUNT; detail++)
			if (entry->details[detail])
				visit(eviction, entry->details[detail]);
}

/* Moves a row to the one that has the same keys but no address. */
static void drop_address(struct hist *hist, struct hist_entry *entry)
{
	union value values[KEY_COUNT];
	struct hist_entry *cold;

	hashset_remove(&hist->entries, hist_entry_hash(entry, entry->keys, 0), entry);
	entry_values(entry, values);
	values[KEY_CACHELINE].text = values[KEY_DATA_MEMBER].text = TEXT(NAME_COLD);
	values[KEY_DATA_OFFSET].number = NUMBER_UNKNOWN;
	cold = rows_get(hist, values);
	if (!cold || entry_add(cold, hist_entry_tally(entry)))
		tally_add(&hist->rest, hist_entry_tally(entry));
	else
		rows_merge_details(hist, cold, hist, entry);
	rows_drop(hist, entry);
}

/* Returns how many of @size bytes it freed. */
static size_t evict_addresses(struct hist *hist, size_t size, uint64_t *counters)
{
	struct eviction eviction = { hist, hist, address_size, counters };
	void **chosen = calloc(hist->address_rows + 1, sizeof(*chosen));
	struct hist_entry *entry;
	size_t count = 0;

	if (!chosen)
		return 0;
	measure_rows(&eviction, hist);
	size = set_target(&eviction, size);
	for (size_t cursor = 0; (entry = hashset_next(&hist->entries, &cursor));)
		if (choose(&eviction, entry))
			chosen[count++] = entry;
	while (count)
		drop_address(hist, chosen[--count]);
	free(chosen);
	lines_sweep(&hist->lines, &hist->entries, 1);
	return size;
}

int rows_limit_addresses(struct hist *hist)
{
	while (hist->address_rows > HIST_MAX_ADDRESS_ROWS)
		if (!evict_addresses(hist, hist->address_rows / 2 * ADDRESS_ROW_BYTES, NULL))
			return -ENOMEM;
	return 0;
}

bool hist_shrink(struct hist *hist, uint64_t counters[COUNTER_COUNT])
{
	struct eviction details = { hist, NULL, memory_size, counters }, rows = details;
	size_t size;

	if (!hist_size(hist))
		return false;
	for_each_detail(&details, measure_rows);
	measure_rows(&rows, hist);
	size = (details.total + rows.total) / 2;
	size -= set_target(&details, size);
	for_each_detail(&details, evict_rows);
	size -= evict_addresses(hist, size, counters);
	/* Afresh, since rows that lost their addresses have merged. */
	rows = (struct eviction){ hist, NULL, memory_size, counters };
	measure_rows(&rows, hist);
	set_target(&rows, size);
	evict_rows(&rows, hist);
	rows_sweep(hist, 1);
	return true;
}

void hist_limit_stacks(struct hist *hist, size_t size, uint64_t counters[COUNTER_COUNT])
{
	struct eviction stacks = { hist, NULL, written_size, counters };

	for_each_detail(&stacks, measure_rows);
	if (stacks.total > size && set_target(&stacks, stacks.total - size))
		for_each_detail(&stacks, evict_rows);
}
