/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The /tmp/perf-PID.map of a runtime that compiles code as it goes. */
#pragma once

#include "symbolize/symbol.h"

struct jitmap;

/* Takes over @fd, also on failure. The map is empty until it is refreshed. */
int jitmap_new(int fd, struct jitmap **out);
void jitmap_free(struct jitmap *jitmap);

/* Takes note of what was appended or rewritten, which is cheap. True if anything changed. */
bool jitmap_refresh(struct jitmap *jitmap);

/* A later line wins over an earlier one. 0 or -ENOENT. */
int jitmap_symbol(struct jitmap *jitmap, uint64_t address, struct symbol *symbol);
