/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The /tmp/perf-PID.map, or the jitdump, of a runtime that compiles code as it goes. */
#pragma once

#include "symbolize/symbol.h"

struct jitmap;

/* Takes over @fd, also on failure. The map is empty until it is refreshed. */
int jitmap_new(int fd, struct jitmap **out);
void jitmap_free(struct jitmap *jitmap);

/*
 * From now on, an address that has had several names gets none. This is for samples that may be of
 * any of them, as in a process that was forked from the one that goes on writing.
 */
void jitmap_be_strict(struct jitmap *jitmap);

/* Takes note of what was appended or rewritten, which is cheap. True if anything changed. */
bool jitmap_refresh(struct jitmap *jitmap);

/* A later line wins over an earlier one. 0 or -ENOENT. */
int jitmap_symbol(struct jitmap *jitmap, uint64_t address, struct symbol *symbol);
