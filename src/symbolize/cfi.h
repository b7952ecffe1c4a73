/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes unwind tables from .eh_frame, one page of code at a time. */
#pragma once

#include "symbolize/eh_frame.h"
#include "unwind_table.h"

struct cfi;

/* -ENOENT if the file has nothing that can be used. @file must outlive it. */
int cfi_new(const struct elffile *file, const struct binary_origin *origin, struct cfi **out);
void cfi_free(struct cfi *cfi);

/*
 * Fills @rows for the page at @start, and returns how many. @functions is from eh_frame_load().
 * Without a @cfi the one row has no rule.
 */
size_t cfi_page(struct cfi *cfi, const struct spans *functions, uint64_t start,
		struct unwind_row rows[MAX_PAGE_ROWS]);
