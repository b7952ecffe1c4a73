// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Loops whose level, pattern and footprint are known. Prints the nanoseconds a step.
 * Usage: loops NAME KIBIBYTES SECONDS
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LINE_WORDS 8
#define ROW_WORDS 1024 /* a column walk steps by 8,192 bytes */
#define BLOCK_WORDS 2048
#define BATCH (1 << 18)
#define LOOP __attribute__((noinline)) static uint64_t

struct work {
	uint64_t *words;
	size_t count; /* a power of two */
	size_t at;
	uint64_t state;
};

static uint64_t step(uint64_t state)
{
	return state * 6364136223846793005ULL + 1442695040888963407ULL;
}

LOOP chase(struct work *work)
{
	const uint64_t *words = work->words;
	size_t at = work->at;

	for (int i = 0; i < BATCH; i++)
		at = words[at];
	return work->at = at;
}

LOOP loads(struct work *work)
{
	uint64_t state = work->state, sum = 0;

	for (int i = 0; i < BATCH; i++) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
		sum += work->words[state & (work->count - 1)];
	}
	work->state = state;
	return sum;
}

LOOP stores(struct work *work)
{
	uint64_t state = work->state, *words = work->words;
	size_t mask = work->count - 1;

	for (int i = 0; i < BATCH; i++) {
		state = step(state);
		words[(state >> 32) & mask] = state;
	}
	return work->state = state;
}

LOOP scan(struct work *work)
{
	size_t length = work->count < BATCH ? work->count : BATCH;
	uint64_t sum = 0;

	for (size_t done = 0; done < BATCH; done += length) {
		const uint64_t *words = work->words + work->at;

		for (size_t i = 0; i < length; i++)
			sum += words[i];
		work->at = (work->at + length) & (work->count - 1);
	}
	return sum;
}

/* Each column is a line away from the last, so that no line is used twice in a row. */
LOOP column(struct work *work)
{
	size_t rows = work->count / ROW_WORDS;
	uint64_t sum = 0;

	for (size_t done = 0; done < BATCH; done += rows) {
		const uint64_t *words = work->words + work->at;

		for (size_t row = 0; row < rows; row++)
			sum += words[row * ROW_WORDS];
		work->at = (work->at + LINE_WORDS) % ROW_WORDS;
	}
	return sum;
}

/* A hot block of 16 KiB that moves through the array, and is in cache nearly all the time. */
LOOP block(struct work *work)
{
	const uint64_t *words = work->words + work->at;
	uint64_t state = work->state, sum = 0;

	for (int i = 0; i < BATCH; i++) {
		state = step(state);
		sum += words[(state >> 32) % BLOCK_WORDS];
	}
	work->at = (work->at + BLOCK_WORDS) & (work->count - 1);
	work->state = state;
	return sum;
}

/* On x86 one instruction for all of it, as in the C library's memset(). */
LOOP fill(struct work *work)
{
	size_t length = work->count < BATCH ? work->count : BATCH;

	for (size_t done = 0; done < BATCH; done += length) {
		uint64_t *to = work->words + work->at;
		size_t count = length;

#ifdef __x86_64__
		__asm__ volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(done) : "memory");
#else
		while (count--)
			*(volatile uint64_t *)to++ = done;
#endif
		work->at = (work->at + length) & (work->count - 1);
	}
	return 0;
}

LOOP count_up(struct work *work)
{
	for (int i = 0; i < BATCH; i++)
		__atomic_fetch_add(&work->words[work->at], 1, __ATOMIC_RELAXED);
	return 0;
}

static const struct loop {
	const char *name;
	uint64_t (*run)(struct work *work);
	size_t partner_at; /* the word of a second thread, if not 0 */
} loops[] = {
	{ "chase", chase }, { "loads", loads },	       { "stores", stores },
	{ "scan", scan },   { "column", column },      { "block", block },
	{ "fill", fill },   { "shared", count_up, 1 }, { "padded", count_up, 32 },
};

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static _Noreturn void *partner(void *work)
{
	pin_to(1);
	for (;;)
		count_up(work);
}

/* One cycle through every line, in no order that a prefetcher knows. */
static void link_lines(const struct work *work)
{
	size_t lines = work->count / LINE_WORDS;

	for (size_t i = 0; i < lines; i++)
		work->words[i * LINE_WORDS] = (step(i) & (lines - 1)) * LINE_WORDS;
}

int main(int argc, char **argv)
{
	const struct loop *loop = NULL;
	static struct work work = { .state = 1 }, other;
	__attribute__((unused)) volatile uint64_t sink = 0;
	double start, end, steps = 0;
	pthread_t thread;

	for (size_t i = 0; argc == 4 && i < sizeof(loops) / sizeof(*loops); i++)
		if (!strcmp(argv[1], loops[i].name))
			loop = &loops[i];
	work.count = loop ? strtoul(argv[2], NULL, 10) * 1024 / sizeof(uint64_t) : 0;
	if (work.count < BLOCK_WORDS || (work.count & (work.count - 1)) ||
	    !(work.words = aligned_alloc(4096, work.count * sizeof(uint64_t)))) {
		fputs("usage: loops NAME KIBIBYTES SECONDS, with a power of two from 16\n", stderr);
		return 2;
	}
	link_lines(&work);
	if (loop->partner_at) {
		other = (struct work){ work.words, .at = loop->partner_at };
		pthread_create(&thread, NULL, partner, &other);
		pin_to(0);
	}
	start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	for (end = start + strtod(argv[3], NULL); seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
		sink += loop->run(&work);
		steps += BATCH;
	}
	fprintf(stderr, "%.2f\n", (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / steps);
	return 0;
}
