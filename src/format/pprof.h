/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* pprof as bytes, for those who send it rather than write it to a file. */
#pragma once

#include "util/buffer.h"
#include "view/table.h"

/* Fills @packed, which the caller releases. @scraped suits it to Parca and Pyroscope. */
int pprof_pack(const struct view *view, const struct profile *profile, bool scraped,
	       struct buffer *packed);
