/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The programs that BPF has lately told the agent of. Races only cost a wake-up. */
#pragma once

#include <linux/types.h>

#define KNOWN_PROGRAM_SETS 1024
/* With one way, two of forty programs are likely to share a slot, and to stay new for ever. */
#define KNOWN_PROGRAM_WAYS 4

struct known_programs {
	__u32 tags[KNOWN_PROGRAM_SETS][KNOWN_PROGRAM_WAYS];
};

static inline __attribute__((always_inline)) int
known_programs_has(const struct known_programs *known, __u64 hash)
{
	const __u32 *set = known->tags[hash % KNOWN_PROGRAM_SETS];

	for (int way = 0; way < KNOWN_PROGRAM_WAYS; way++)
		if (set[way] == hash >> 32)
			return 1;
	return 0;
}

/* It replaces the oldest of its set. */
static inline __attribute__((always_inline)) void known_programs_add(struct known_programs *known,
								     __u64 hash)
{
	__u32 *set = known->tags[hash % KNOWN_PROGRAM_SETS];

	for (int way = KNOWN_PROGRAM_WAYS - 1; way; way--)
		set[way] = set[way - 1];
	set[0] = hash >> 32;
}
