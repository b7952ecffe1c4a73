/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The values of the key `time`. Unless the user has chosen it, a quantum grows with the span of
 * what was added, and the rows of shorter quanta are merged.
 */
#pragma once

#include "profile/hist.h"
#include "util/hashset.h"

#define QUANTUM_TEXT_SIZE 32
/* No machine has been up for so long, and nothing was recorded so early. */
#define FIRST_DATE_NS (20 * 365 * 86400ULL * NS_PER_SECOND)

struct quanta {
	uint64_t length;      /* in nanoseconds; 0 until something is placed */
	uint64_t first, last; /* the times that were placed */
	struct hashset seconds;
	uint64_t named; /* the start that .name stands for */
	TEXT_ARRAY(QUANTUM_TEXT_SIZE) name;
};

/* Forgets the span, and keeps the length. */
void quanta_clear(struct quanta *quanta);

/*
 * Adds @ns to the span. Returns a length of @shortest or more that cuts it into @most parts at
 * most; 0 is as many as suit a table.
 */
uint64_t quanta_extend(struct quanta *quanta, uint64_t ns, uint64_t shortest, unsigned int most);

/*
 * The start of the quantum that holds @ns: in RFC 3339, or in seconds for a recording that has only
 * the time since its machine booted. The text lasts until the next call.
 */
const struct text *quanta_name(struct quanta *quanta, uint64_t ns);

/* The time that such a name stands for, or 0. */
uint64_t quantum_start(const struct text *name);

/* Adds @from to @into, each row to the quantum of @quanta that holds its own. 0 or -ENOMEM. */
int quanta_merge(struct quanta *quanta, struct hist *into, const struct hist *from);

/*
 * Once the length is final: a dump that was placed at @ns lasted for @seconds. @host is a hash of
 * its name, and not 0. Time that several hosts share counts once. 0 or -ENOMEM.
 */
int quanta_cover(struct quanta *quanta, size_t event, uint64_t host, uint64_t ns, double seconds);

/* The seconds that were covered so in the quantum that begins at @start. */
double quanta_covered(const struct quanta *quanta, size_t event, uint64_t start);
