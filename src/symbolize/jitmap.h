/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The /tmp/perf-PID.map of a runtime that compiles code as it goes. */
#pragma once

#include "symbolize/symbol.h"

struct jitmap;

/* Takes over @fd, also on failure. The table never grows past @max_memory. */
int jitmap_new(int fd, size_t max_memory, struct jitmap **out);
void jitmap_free(struct jitmap *jitmap);
size_t jitmap_memory(const struct jitmap *jitmap);

/* Reads a bounded amount of what was appended. True if anything changed. */
bool jitmap_refresh(struct jitmap *jitmap);

/* A later line wins over an earlier one. 0 or -ENOENT. */
int jitmap_symbol(struct jitmap *jitmap, uint64_t address, struct symbol *symbol);
