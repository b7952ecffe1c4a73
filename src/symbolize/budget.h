/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Leave to allocate or to scan, from whoever keeps all files under one limit. */
#pragma once

#include "symbolize/binary.h"

static inline bool budget_allows(const struct binary_origin *origin, size_t bytes)
{
	return !origin->reserve || origin->reserve(origin->ctx, bytes);
}

/* A refusal is reported as -ENOMEM too, which has the table loaded again later. */
static inline bool budget_allows_scan(const struct binary_origin *origin, uint64_t bytes)
{
	return !origin->may_scan || origin->may_scan(origin->ctx, bytes);
}
