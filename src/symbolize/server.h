/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The symbolizer: a process without privilege that keeps files loaded and answers questions. */
#pragma once

#include "util/base.h"

/* Enters the sandbox, and serves until @channel closes. Returns 0 or -errno. */
int symbolizer_serve(int channel, int debug_channel, bool live, uint64_t max_memory);
