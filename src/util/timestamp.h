/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Moments of the wall clock, in nanoseconds since 1970. Both return 0 or -EINVAL. */
#pragma once

#include "util/base.h"

/* RFC 3339. What is left off the end is taken as zero, and a missing zone as the local one. */
int timestamp_parse(const char *text, uint64_t *ns);

/* Also "now", and a time before @now such as "2h" or "2h ago". Never yields 0. */
int timestamp_parse_relative(const char *text, uint64_t now, uint64_t *ns);
