/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sampled functions as lines of disassembly and source, with the counts of each instruction. */
#pragma once

#include "attribute/resolver.h"
#include "model/listing.h"
#include "view/table.h"

#define ANNOTATION_PATIENCE_NS (60 * NS_PER_SECOND)

struct annotation {
	struct hist *instructions; /* holds the lines' tallies */
	struct listing *listings;  /* by descending cost */
	size_t count;
	size_t omitted; /* further functions */
};

/*
 * Lists the @limit costliest functions behind @row, from its DETAIL_INSTRUCTIONS, with what the
 * symbolizer tells within @patience_ns. 0 or -ENOMEM.
 */
int annotation_new(struct resolver *resolver, const struct row *row, size_t limit,
		   uint64_t patience_ns, struct annotation **out);
void annotation_free(struct annotation *annotation);

/* Puts the costliest listing first. */
void annotation_sort(struct annotation *annotation);
