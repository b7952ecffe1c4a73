/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Leave to allocate, from whoever keeps all tables under one limit. */
#pragma once

#include "resolve/symbols/binary.h"

static inline bool budget_allows(const struct binary_origin *origin, size_t bytes)
{
	return !origin->reserve || origin->reserve(origin->ctx, bytes);
}
