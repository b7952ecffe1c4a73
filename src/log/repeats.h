/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Knows a dump or a recording that was read before, by all that it holds. */
#pragma once

#include "log/dump.h"
#include "util/hashset.h"

/* All zero has seen nothing. */
struct repeats {
	struct hashset seen;
	uint64_t second, trail; /* the last dump's time; a hash of this file's dumps of that time */
	uint64_t dumps;		/* repeated */
	uint64_t lookalikes;	/* equal to an earlier dump, and yet perhaps another interval */
};

void repeats_begin_file(struct repeats *repeats);

/* Both return 1 for a repeat, 0 for what is new, or -errno. */
int repeats_check_dump(struct repeats *repeats, const struct logged_dump *dump);
/* @fd is a file or perf's directory, and keeps its position. A pipe is always new. */
int repeats_check_recording(struct repeats *repeats, int fd);

/* Tells the user of the dumps that were repeated. */
void repeats_report(const struct repeats *repeats);
void repeats_release(struct repeats *repeats);
