/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A bar on standard error, shown only on a terminal and only once the work has taken a while. */
#pragma once

#include "util/base.h"

/* All zero shows nothing. */
struct progress {
	const char *name;
	uint64_t total;	 /* bytes; 0 if unknown */
	uint64_t due_ns; /* when to draw next; 0 is never */
	bool drawn;
};

void progress_start(struct progress *progress, const char *name, uint64_t total);
void progress_update(struct progress *progress, uint64_t done);

/* Wipes the bar, to make way for other text. The next update may draw it again. */
void progress_end(struct progress *progress);
