// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Loops whose samples land beside the true cause. Usage: blame NAME CPU_SECONDS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define BATCH (1 << 16)
#define HANDLERS (1 << 22)
#define DIVISORS 512
#define LOOP __attribute__((noipa)) static uint64_t

/* 256 MiB. */
static struct handler {
	uint64_t (*run)(uint64_t state);
	uint64_t last_use;
} __attribute__((aligned(64))) handlers[HANDLERS];

static volatile double divisors[DIVISORS];
static volatile uint64_t tallies[4];

static uint64_t next(uint64_t state)
{
	return state * 2862933555777941757ULL + 3037000493ULL;
}

static struct handler *pick(uint64_t state)
{
	return &handlers[(state >> 32) % HANDLERS];
}

LOOP on_even(uint64_t state)
{
	return state + 2;
}

LOOP on_odd(uint64_t state)
{
	return state + 4;
}

/* Waits for arithmetic, on an instruction that reads the cache. */
LOOP divide(uint64_t state)
{
	double quotient = (double)state;

	for (int i = 0; i < BATCH; i++)
		quotient /= ((const double *)divisors)[i % DIVISORS];
	return (uint64_t)quotient;
}

/* Waits for RAM in a call, so the timer finds the function that was called. */
LOOP dispatch(uint64_t state)
{
	for (int i = 0; i < BATCH; i++) {
		state = next(state);
		state = pick(state)->run(state);
	}
	return state;
}

/* One store goes to RAM, and the cached ones queue behind it. */
LOOP stamp(uint64_t state)
{
	for (int i = 0; i < BATCH; i++) {
		state = next(state);
		pick(state)->last_use = i;
		tallies[0] = tallies[1] = tallies[2] = tallies[3] = i;
	}
	return state;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		uint64_t (*run)(uint64_t state);
	} loops[] = { { "divide", divide }, { "dispatch", dispatch }, { "stamp", stamp } };
	size_t chosen = 0, count = sizeof(loops) / sizeof(*loops);
	uint64_t state = 1;
	clock_t end;

	while (argc == 3 && chosen < count && strcmp(argv[1], loops[chosen].name))
		chosen++;
	if (argc != 3 || chosen == count) {
		fputs("usage: blame divide|dispatch|stamp CPU_SECONDS\n", stderr);
		return 2;
	}
	for (int i = 0; i < DIVISORS; i++)
		divisors[i] = 1.0000001;
	for (int i = 0; loops[chosen].run != divide && i < HANDLERS; i++)
		handlers[i].run = (state = next(state)) >> 63 ? on_odd : on_even;
	for (end = clock() + (clock_t)(strtod(argv[2], NULL) * CLOCKS_PER_SEC); clock() < end;)
		state = loops[chosen].run(state | 1);
	return 0;
}
