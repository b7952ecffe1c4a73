/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The opener: a process that makes every call that could wait for a file system, and starts the
 * symbolizer. It is no thread, because a thread that waits for FUSE keeps its process from ending.
 * It holds no state and parses no profiled file.
 */
#pragma once

#include <signal.h>

#include "util/base.h"

#define OPENER_RESPAWN SIGUSR1 /* it kills the symbolizer and starts another */
#define OPENER_EXIT SIGUSR2
#define OPENER_MAX_REQUESTS 128 /* at one time */

/* Leaves the calling thread only the capabilities that opening other users' files needs. */
int opener_drop_capabilities(void);

/* For a child that was just forked with all signals blocked. Serves struct request on @channel. */
_Noreturn void opener_main(int channel, bool live, uint64_t max_memory);
