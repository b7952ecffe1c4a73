/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the short-lived and the trivial from getting series. */
#pragma once

#include "util/hashset.h"

/* All zero is empty. Times are in seconds, on any one clock. */
struct admission {
	struct hashset candidates;
};

/*
 * Notes @samples of the one named @labels. True once it has been known for half a minute, and
 * has had @per_minute samples a minute since it was first noted.
 */
bool admission_passes(struct admission *admission, const char *labels, double samples, double now,
		      double per_minute);

/* After each round of the above: forgets those whose time is up, so that they start again. */
void admission_expire(struct admission *admission, double now);

void admission_release(struct admission *admission);
