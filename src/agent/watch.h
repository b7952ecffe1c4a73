/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The processes of --pid: finding them, and noticing when the last has ended. */
#pragma once

#include "collect/bpf/sampler.h"

struct watch {
	int fds[MAX_FILTER_PIDS]; /* readable once that process has ended */
	size_t count;
};

/* Also replaces the id of a thread with that of its process. */
int watch_open(struct watch *watch, struct sampler_options *options, struct error *err);

/* Stops watching one that has ended. True if it was the last. */
bool watch_remove(struct watch *watch, size_t index);
void watch_close(struct watch *watch);
