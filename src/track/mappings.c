// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/mappings.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

/* Beyond this the older half of the history goes, and its samples are left unnamed. */
#define MAX_RETIRED (1 << 16)

struct retired {
	struct mapping mapping;
	uint64_t until;
};

struct mappings {
	/* Highest first: address spaces grow downwards, so most insertions move little. */
	struct mapping *current;
	size_t count, capacity;
	size_t last_found;
	struct retired *retired; /* by .until */
	size_t retired_count, retired_capacity;
	unsigned int refs;
};

static bool contains(const struct mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

/* The index of the highest mapping that starts at or below @address. */
static size_t index_below(const struct mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (mappings->current[middle].start > address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t first_retired_after(const struct mappings *mappings, uint64_t time)
{
	size_t low = 0, high = mappings->retired_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (mappings->retired[middle].until <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct mapping *find_retired(const struct mappings *mappings, uint64_t address,
					  uint64_t time)
{
	for (size_t i = first_retired_after(mappings, time); i < mappings->retired_count; i++) {
		const struct mapping *mapping = &mappings->retired[i].mapping;

		if (contains(mapping, address))
			return mapping->since <= time ? mapping : NULL;
	}
	return NULL;
}

const struct mapping *mappings_find(struct mappings *mappings, uint64_t address, uint64_t time)
{
	size_t i;

	if (!mappings)
		return NULL;
	i = mappings->last_found;
	if (i >= mappings->count || !contains(&mappings->current[i], address))
		i = mappings->last_found = index_below(mappings, address);
	if (i < mappings->count && address < mappings->current[i].end &&
	    mappings->current[i].since <= time)
		return &mappings->current[i];
	return find_retired(mappings, address, time);
}

const struct mapping *mappings_below(struct mappings *mappings, uint64_t address, uint64_t time)
{
	size_t i;

	if (!mappings || !address)
		return NULL;
	i = index_below(mappings, address - 1);
	if (i == mappings->count)
		return NULL;
	return mappings_find(mappings, MIN(address, mappings->current[i].end) - 1, time);
}

const struct mapping *mappings_above(struct mappings *mappings, uint64_t address, uint64_t time)
{
	size_t i = mappings ? index_below(mappings, address) : 0;

	return i ? mappings_find(mappings, mappings->current[i - 1].start, time) : NULL;
}

static void drop_retired(struct mappings *mappings, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		mappings->retired[i].mapping.file->refs--;
	mappings->retired_count -= count;
	memmove(mappings->retired, mappings->retired + count,
		mappings->retired_count * sizeof(*mappings->retired));
	if (!mappings->retired_count) {
		free(mappings->retired);
		mappings->retired = NULL;
		mappings->retired_capacity = 0;
	}
}

void mappings_settle(struct mappings *mappings, uint64_t time)
{
	if (mappings)
		drop_retired(mappings, first_retired_after(mappings, time));
}

struct mappings *mappings_share(struct mappings *mappings)
{
	if (mappings)
		mappings->refs++;
	return mappings;
}

void mappings_put(struct mappings *mappings)
{
	if (!mappings || --mappings->refs)
		return;
	for (size_t i = 0; i < mappings->count; i++)
		mappings->current[i].file->refs--;
	drop_retired(mappings, mappings->retired_count);
	free(mappings->retired);
	free(mappings->current);
	free(mappings);
}

static struct mappings *copy_of(const struct mappings *from)
{
	struct mappings *copy = calloc(1, sizeof(*copy));

	if (!copy)
		return NULL;
	copy->refs = 1;
	if (!from)
		return copy;
	if (array_reserve(&copy->current, &copy->capacity, from->count, sizeof(*from->current)) ||
	    array_reserve(&copy->retired, &copy->retired_capacity, from->retired_count,
			  sizeof(*from->retired))) {
		mappings_put(copy);
		return NULL;
	}
	for (; copy->count < from->count; copy->count++) {
		copy->current[copy->count] = from->current[copy->count];
		copy->current[copy->count].file->refs++;
	}
	for (; copy->retired_count < from->retired_count; copy->retired_count++) {
		copy->retired[copy->retired_count] = from->retired[copy->retired_count];
		copy->retired[copy->retired_count].mapping.file->refs++;
	}
	return copy;
}

static struct mapping clip(struct mapping mapping, uint64_t start, uint64_t end)
{
	if (start > mapping.start) {
		mapping.offset += start - mapping.start;
		mapping.start = start;
	}
	mapping.end = MIN(mapping.end, end);
	return mapping;
}

/* Takes over the mapping's reference. A gap in the history only leaves samples unnamed. */
static void retire(struct mappings *mappings, struct mapping mapping, uint64_t time)
{
	if (mappings->retired_count == MAX_RETIRED)
		drop_retired(mappings, MAX_RETIRED / 2);
	if (mapping.since >= time ||
	    array_reserve(&mappings->retired, &mappings->retired_capacity,
			  mappings->retired_count + 1, sizeof(*mappings->retired)))
		mapping.file->refs--;
	else
		mappings->retired[mappings->retired_count++] = (struct retired){ mapping, time };
}

/* Heaps and stacks are announced anew each time they grow, which needs no history. */
static bool extends(const struct mapping *added, const struct mapping *old)
{
	return added->file && added->file == old->file && added->file->kind == FILE_ANON &&
	       added->executable == old->executable && added->start <= old->start &&
	       added->end >= old->end;
}

static int replace(struct mappings *mappings, const struct mapping *added, uint64_t time)
{
	size_t first = index_below(mappings, added->end - 1), last = first, count = 0;
	struct mapping pieces[3], *current;
	bool grown;

	if (array_reserve(&mappings->current, &mappings->capacity, mappings->count + 2,
			  sizeof(*current)))
		return -ENOMEM;
	current = mappings->current;
	while (last < mappings->count && current[last].end > added->start)
		last++;
	if (first < last && current[first].end > added->end)
		pieces[count++] = clip(current[first], added->end, UINT64_MAX);
	if (added->file)
		pieces[count++] = *added;
	/* Unless the part that it grows into was something else not long ago. */
	grown = last - first == 1 && extends(added, &current[first]) &&
		first_retired_after(mappings, current[first].since) == mappings->retired_count;
	if (grown) {
		current[first] =
			(struct mapping){ added->start,		added->end,  added->offset,
					  current[first].since, added->file, added->executable,
					  added->shared };
		return 0;
	}
	if (first < last && current[last - 1].start < added->start)
		pieces[count++] = clip(current[last - 1], 0, added->start);
	for (size_t i = 0; i < count; i++)
		pieces[i].file->refs++;
	for (size_t i = first; i < last; i++)
		retire(mappings, clip(current[i], added->start, added->end), time);
	memmove(current + first + count, current + last,
		(mappings->count - last) * sizeof(*current));
	memcpy(current + first, pieces, count * sizeof(*current));
	mappings->count += count - (last - first);
	return 0;
}

void mappings_add(struct mappings **mappings, const struct mapping *mapping, uint64_t time)
{
	struct mappings *own = *mappings;

	if (mapping->start >= mapping->end)
		return;
	if (!own || own->refs > 1) {
		own = copy_of(*mappings);
		mappings_put(*mappings);
	}
	if (own && replace(own, mapping, time)) {
		mappings_put(own);
		own = NULL;
	}
	*mappings = own;
}
