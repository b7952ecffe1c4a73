// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Spins on the clock, and prints how many nanoseconds a second interrupts took from it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Shorter gaps are the loop itself; longer ones are another task or the hypervisor. */
#define SHORTEST_GAP_NS 400
#define LONGEST_GAP_NS 100000

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
	uint64_t last = now(), end = last + (uint64_t)(seconds * 1e9), stolen = 0;

	if (seconds <= 0)
		return 2;
	while (last < end) {
		uint64_t gap = now() - last;

		if (gap >= SHORTEST_GAP_NS && gap <= LONGEST_GAP_NS)
			stolen += gap;
		last += gap;
	}
	printf("%.0f\n", (double)stolen / seconds);
	return 0;
}
