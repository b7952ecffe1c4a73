// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/spans.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/sort.h"

/* Sizes from 2 GiB up, which only arrays have, are kept as a number of pages. */
#define IN_PAGES BIT(31)
#define PAGE_BITS 12
/* How many spans may lie inside another and still leave it to be found. */
#define MAX_NESTED 1024
#define FIRST_SPANS 1024

static uint64_t size_of(const struct addr_span *span)
{
	if (span->packed_size & IN_PAGES)
		return (uint64_t)(span->packed_size & ~IN_PAGES) << PAGE_BITS;
	return span->packed_size;
}

int spans_reserve(struct spans *spans, uint64_t more, const struct binary_origin *origin)
{
	if (more > MAX_SPANS)
		return -E2BIG;
	if (!origin_reserve(origin, more * sizeof(*spans->items)))
		return -ENOMEM;
	return array_reserve(&spans->items, &spans->capacity, spans->count + more,
			     sizeof(*spans->items));
}

int spans_make_room(struct spans *spans, const struct binary_origin *origin)
{
	if (spans->count < spans->capacity)
		return 0;
	return spans->count < MAX_SPANS ?
		       spans_reserve(spans, spans->count / 2 + FIRST_SPANS, origin) :
		       -E2BIG;
}

int spans_add(struct spans *spans, uint64_t start, uint64_t size, uint32_t tag, bool open)
{
	uint32_t packed = size < IN_PAGES ? size : IN_PAGES | MIN(size >> PAGE_BITS, IN_PAGES - 1);

	if (!size || start + size < start)
		return 0;
	if (spans->count == spans->capacity &&
	    array_reserve(&spans->items, &spans->capacity, spans->count + 1, sizeof(*spans->items)))
		return -ENOMEM;
	spans->items[spans->count++] = (struct addr_span){ start, packed, open, .tag = tag };
	return 0;
}

void spans_sort(struct spans *spans)
{
	uint64_t reached = 0;
	struct addr_span *fitted;

	if (!spans->count) {
		spans_clear(spans);
		return;
	}
	_Static_assert(sizeof(struct addr_span) == sizeof(struct sort_pair),
		       "spans are sorted as pairs");
	sort_pairs((struct sort_pair *)spans->items, spans->count);
	for (struct addr_span *span = spans->items; span < spans->items + spans->count; span++) {
		span->enclosed = span->start < reached;
		if (!span->open)
			reached = MAX(reached, span->start + size_of(span));
	}
	fitted = reallocarray(spans->items, spans->count, sizeof(*fitted));
	if (fitted) {
		spans->items = fitted;
		spans->capacity = spans->count;
	}
}

void spans_clear(struct spans *spans)
{
	free(spans->items);
	*spans = (struct spans){ 0 };
}

static bool starts_by(const void *span, const void *address)
{
	return ((const struct addr_span *)span)->start <= *(const uint64_t *)address;
}

/* The index of the first span that starts past @address. */
static size_t first_after(const struct spans *spans, uint64_t address)
{
	return array_count_before(spans->items, spans->count, sizeof(*spans->items), starts_by,
				  &address);
}

const struct addr_span *spans_find(const struct spans *spans, uint64_t address)
{
	size_t after = first_after(spans, address);
	const struct addr_span *nearest, *found = NULL;

	if (!after)
		return NULL;
	nearest = &spans->items[after - 1];
	for (size_t i = after; i-- && after - i <= MAX_NESTED;) {
		const struct addr_span *span = &spans->items[i];

		if (found && span->start != found->start)
			break;
		if (!span->open && address - span->start < size_of(span) &&
		    (!found || size_of(span) <= size_of(found)))
			found = span;
		if (!span->enclosed)
			break;
	}
	/* An open span within another is only a label. */
	if (found || !nearest->open || nearest->enclosed)
		return found;
	return address - nearest->start < size_of(nearest) ? nearest : NULL;
}

uint64_t spans_end(const struct spans *spans, const struct addr_span *span)
{
	size_t next = span->open ? first_after(spans, span->start) : spans->count;
	uint64_t end = span->start + size_of(span);

	return next < spans->count ? MIN(end, spans->items[next].start) : end;
}

bool spans_solid(const struct spans *spans, const struct addr_span *span, uint64_t end)
{
	size_t next = first_after(spans, span->start);

	if (span->open || (next < spans->count && spans->items[next].start < end))
		return false;
	/* A shorter one with the same start would win there. */
	return spans_find(spans, span->start) == span;
}

bool spans_start_within(const struct spans *spans, uint64_t start, uint64_t end)
{
	size_t first = start ? first_after(spans, start - 1) : 0;

	return first < spans->count && spans->items[first].start < end;
}

uint64_t spans_next_start(const struct spans *spans, uint64_t address)
{
	size_t next = first_after(spans, address);

	return next < spans->count ? spans->items[next].start : UINT64_MAX;
}
