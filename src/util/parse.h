/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Numbers and times as people type them and as sysfs prints them: 0, -EINVAL or -ERANGE. */
#pragma once

#include "util/base.h"

#define MAX_CPUS 8192
#define TIME_TEXT_SIZE 32

struct cpu_set {
	uint64_t words[MAX_CPUS / 64];
};

static inline bool cpu_set_has(const struct cpu_set *set, unsigned int cpu)
{
	return cpu < MAX_CPUS && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

int parse_count(const char *text, uint64_t *count);	  /* 199, 0xcd */
int parse_fraction(const char *text, double *value);	  /* 0.5, 7/8; never negative */
int parse_duration(const char *text, uint64_t *ns);	  /* 0.5, 500ms, 10s, 5m, 1h30m, 7d */
int parse_size(const char *text, uint64_t *bytes);	  /* 4096, 64M, 1GiB */
int parse_cpu_set(const char *text, struct cpu_set *set); /* 0-3,8; empty is no CPU */

/* RFC 3339, to nanoseconds since 1970. A missing end is zero, and a missing zone the local one. */
int timestamp_parse(const char *text, uint64_t *ns);

/* The other way, to whole seconds in UTC; empty for 0. Returns @buf. */
char *timestamp_format(uint64_t ns, char buf[TIME_TEXT_SIZE]);

/*
 * Like timestamp_parse(), but also takes "now", today's "21:43", "yesterday 21:43", and a time
 * before @now such as "2h" or "2h ago". Never 0.
 */
int timestamp_parse_relative(const char *text, uint64_t now, uint64_t *ns);

/*
 * Likewise, for the end of what began at @start. A time without a zone has that of @start. If
 * @start names a day, a time of day is the next such time after it.
 */
int timestamp_parse_end(const char *start, const char *text, uint64_t now, uint64_t *ns);

/* The first @size bytes without the blanks around them, for the caller to free; or NULL. */
char *copy_trimmed(const char *text, size_t size);
