/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A sampled type as lines of members, holes and cache lines, with the counts of each member. */
#pragma once

#include "agent/annotation.h"

/*
 * As annotation_new(), for a row by KEY_DSO and KEY_DATA_TYPE. There is a listing for each size,
 * since the files of a program may give one name to different types.
 */
int layout_annotation_new(struct resolver *resolver, const struct row *row, size_t limit,
			  uint64_t patience_ns, struct annotation **out);
