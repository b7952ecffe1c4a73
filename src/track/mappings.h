/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One address space, as it is now and as it was. NULL is an empty one. */
#pragma once

#include "track/files.h"

/* About what one mapping takes of the heap. */
#define MAPPING_BYTES 96

struct mappings;

struct mapping {
	uint64_t start, end, offset;
	uint64_t since;
	struct file *file;
	bool executable, shared;
};

/*
 * Replaces whatever lies in @mapping's range at @time, which never decreases. A mapping without a
 * file only clears the range. Without memory, all mappings are forgotten rather than left wrong.
 */
void mappings_add(struct mappings **mappings, const struct mapping *mapping, uint64_t time);

/* The results last until the next change. */
const struct mapping *mappings_find(struct mappings *mappings, uint64_t address, uint64_t time);

/* The nearest mapping that starts below @address, or above it. */
const struct mapping *mappings_below(struct mappings *mappings, uint64_t address, uint64_t time);
const struct mapping *mappings_above(struct mappings *mappings, uint64_t address, uint64_t time);

/* Of the current ones. */
size_t mappings_count(const struct mappings *mappings);

/* For a fork: the two sides go on sharing all that neither changes. */
struct mappings *mappings_share(struct mappings *mappings);
void mappings_put(struct mappings *mappings);

/* Nothing before @time will be asked for again, so what was replaced by then may go. */
void mappings_settle(struct mappings *mappings, uint64_t time);

/* Whether both show the same part of the same file at the same addresses. */
bool mapping_is_same(const struct mapping *known, const struct mapping *read);
