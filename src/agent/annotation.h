/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sampled functions as lines of disassembly and source, with the counts of each instruction. */
#pragma once

#include "model/listing.h"
#include "resolve/resolver.h"
#include "view/table.h"

struct annotation {
	struct hist *instructions; /* holds the lines' tallies */
	struct listing *listings;  /* by descending cost */
	size_t count;
	size_t omitted; /* further functions */
};

/* Lists the @limit costliest functions behind @row, from its DETAIL_INSTRUCTIONS. 0 or -ENOMEM. */
int annotation_new(struct resolver *resolver, const struct row *row, size_t limit,
		   struct annotation **out);
void annotation_free(struct annotation *annotation);
