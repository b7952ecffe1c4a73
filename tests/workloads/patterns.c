// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Loops with one known kind of memory access each. Usage: patterns NAME|all SECONDS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORDS (1U << 23) /* 64 MiB, beyond the last-level cache */
#define BATCH 100000
#define PATTERN __attribute__((noinline)) static uint64_t

static uint64_t step(uint64_t state)
{
	return state * 6364136223846793005ULL + 1442695040888963407ULL;
}

PATTERN pointer_chase(uint64_t *words, uint64_t at)
{
	at %= WORDS;
	for (int i = 0; i < BATCH; i++)
		at = words[at];
	return at;
}

PATTERN random_stores(uint64_t *words, uint64_t state)
{
	for (int i = 0; i < BATCH; i++) {
		state = step(state);
		((volatile uint64_t *)words)[state >> 41] = state;
	}
	return state;
}

PATTERN locked_adds(uint64_t *words, uint64_t state)
{
	for (int i = 0; i < BATCH; i++) {
		state = step(state);
		__atomic_fetch_add(&words[state >> 41], 1, __ATOMIC_SEQ_CST);
	}
	return state;
}

PATTERN arithmetic(uint64_t *words, uint64_t state)
{
	for (int i = 0; i < BATCH; i++)
		state = step(state ^ (state >> 29));
	return state;
}

static const struct pattern {
	const char *name;
	uint64_t (*run)(uint64_t *words, uint64_t state);
	int region; /* the chase needs its cycle left intact */
} patterns[] = {
	{ "chase", pointer_chase, 0 },
	{ "stores", random_stores, 1 },
	{ "locked", locked_adds, 1 },
	{ "arithmetic", arithmetic, 1 },
};

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

int main(int argc, char **argv)
{
	static uint64_t regions[2][WORDS];
	uint64_t state = 1;
	int matched = 1;
	double end;

	if (argc != 3) {
		fputs("usage: patterns chase|stores|locked|arithmetic|all CPU_SECONDS\n", stderr);
		return 2;
	}
	/* A full-period generator: one cycle through every word, in no order a prefetcher knows. */
	if (!strcmp(argv[1], "chase") || !strcmp(argv[1], "all"))
		for (uint64_t i = 0; i < WORDS; i++)
			regions[0][i] = step(i) % WORDS;
	for (end = cpu_seconds() + strtod(argv[2], NULL); matched && cpu_seconds() < end;) {
		matched = 0;
		for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++) {
			if (strcmp(argv[1], "all") && strcmp(argv[1], patterns[i].name))
				continue;
			state = patterns[i].run(regions[patterns[i].region], state);
			matched = 1;
		}
	}
	return matched ? 0 : 2;
}
