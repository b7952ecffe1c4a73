/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The jit-PID.dump that a runtime writes for `perf inject --jit`: a header, and then records. */
#pragma once

#include "util/base.h"

#define JITDUMP_CHUNK_BYTES (64 << 10)

/* The offset of the first record, or 0 if @fd is no jitdump. */
uint64_t jitdump_first_record(int fd);

/*
 * Reads the whole records that start from *@at up to @end, which is at most a chunk away, in a file
 * of @size bytes, and moves *@at behind them. @name is empty for code that was moved. 0 or -errno.
 */
int jitdump_read(int fd, uint64_t *at, uint64_t end, uint64_t size,
		 void (*take)(void *ctx, uint64_t start, uint64_t size, const char *name),
		 void *ctx);
