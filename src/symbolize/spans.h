/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Address ranges, sorted for look-up, at 16 bytes each. All zero is an empty table. */
#pragma once

#include "symbolize/origin.h"

#define MAX_SPANS (1U << 23) /* from one source */

struct addr_span {
	uint64_t start;
	uint32_t packed_size;
	/* Its size was not stated: it also ends where the next one starts. */
	uint32_t open : 1;
	uint32_t enclosed : 1; /* it starts within an earlier span of stated size */
	uint32_t tag : 30; /* the owner's way to the name; last, so that it orders equal starts */
};

struct spans {
	struct addr_span *items;
	size_t count, capacity;
};

/* Makes room for @more spans, if @origin allows. 0, -ENOMEM, or -E2BIG past MAX_SPANS. */
int spans_reserve(struct spans *spans, uint64_t more, const struct binary_origin *origin);
/* Likewise for one more, where the count is not known beforehand. */
int spans_make_room(struct spans *spans, const struct binary_origin *origin);
int spans_add(struct spans *spans, uint64_t start, uint64_t size, uint32_t tag, bool open);

/* Orders by start, then by tag, and gives back spare room. Needed before any look-up. */
void spans_sort(struct spans *spans);
void spans_clear(struct spans *spans);

/* The innermost span of stated size around @address, else an open one, else NULL. */
const struct addr_span *spans_find(const struct spans *spans, uint64_t address);
uint64_t spans_end(const struct spans *spans, const struct addr_span *span);

/* Whether spans_find() gives this start for every address up to @end. */
bool spans_solid(const struct spans *spans, const struct addr_span *span, uint64_t end);

/* Whether any span starts from @start up to @end. */
bool spans_start_within(const struct spans *spans, uint64_t start, uint64_t end);

/* The first start above @address, or UINT64_MAX. */
uint64_t spans_next_start(const struct spans *spans, uint64_t address);
