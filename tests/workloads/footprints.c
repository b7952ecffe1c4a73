// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The same pointer chase over 16 KiB and over 1 GiB, then stores. Usage: footprints SECONDS_EACH */
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define SMALL_WORDS ((16U << 10) / sizeof(uint64_t))
#define LARGE_WORDS ((1U << 30) / sizeof(uint64_t))
#define BATCH 1000000
#define LOOP __attribute__((noinline)) static uint64_t

LOOP chase_16k(volatile uint64_t *words, uint64_t at)
{
	for (int i = 0; i < BATCH; i++)
		at = words[at % SMALL_WORDS];
	return at;
}

LOOP chase_1g(volatile uint64_t *words, uint64_t at)
{
	for (int i = 0; i < BATCH; i++)
		at = words[at % LARGE_WORDS];
	return at;
}

LOOP store_16k(volatile uint64_t *words, uint64_t at)
{
	for (int i = 0; i < BATCH; i++)
		words[at++ % SMALL_WORDS] = i;
	return at;
}

static void run(typeof(&chase_16k) loop, uint64_t count, double seconds)
{
	uint64_t *words = malloc(count * sizeof(*words)), at = 0;

	if (!words)
		err(1, "no room for the chase");
	/* One cycle through every word, in no order that a prefetcher knows. */
	for (uint64_t i = 0; i < count; i++)
		words[i] = (i * 6364136223846793005ULL + 1442695040888963407ULL) % count;
	for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;)
		at = loop(words, at);
	free(words);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: footprints SECONDS_EACH");
	run(chase_16k, SMALL_WORDS, strtod(argv[1], NULL));
	run(chase_1g, LARGE_WORDS, strtod(argv[1], NULL));
	run(store_16k, SMALL_WORDS, strtod(argv[1], NULL));
	return 0;
}
