/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the code that parses a file needs from its caller: debug files, and leave to allocate. */
#pragma once

#include "util/base.h"

struct binary_origin {
	const char *path; /* as the process sees it: debuglinks are relative to it */
	/* Opens a regular file as the process would see it; a descriptor or -errno. May be NULL. */
	int (*open)(void *ctx, const char *path);
	/* Asked before each large allocation; false means do without that table. May be NULL. */
	bool (*reserve)(void *ctx, size_t bytes);
	void *ctx;
	uint64_t member; /* if the file only holds ELF files: an offset within the wanted one */
	/* The bytes that a table may take if names do not depend on it. May be NULL. */
	size_t (*spare)(void *ctx);
	/* Asked before a table is copied to memory only for speed. NULL means no. */
	bool (*may_copy)(void *ctx, size_t bytes);
};

static inline bool origin_reserve(const struct binary_origin *origin, size_t bytes)
{
	return !origin->reserve || origin->reserve(origin->ctx, bytes);
}

static inline size_t origin_spare(const struct binary_origin *origin)
{
	return origin->spare ? origin->spare(origin->ctx) : SIZE_MAX;
}
