// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Spins on the clock, and prints the median time that a periodic interrupt takes from it, in ns.
 * With a period of 0 it prints the percentage of its time that bursts of probes take.
 * With `by` it prints the percentage of its time that those processes, on its own CPU, take.
 * Usage: stolen SECONDS PERIOD_NS, or stolen SECONDS by PID...
 *
 * Such an interrupt always comes at the same phase of its period, and other interruptions do not.
 * That tells them apart even on a machine that is too noisy to compare totals.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#define SHORTEST_GAP_NS 400 /* less is the loop itself */
#define JITTER_NS 30000
#define LONGEST_GAP_NS 500000 /* more is another program's turn, or another guest's */
#define SHORTEST_BURST 3
#define MAX_GAPS 20000

struct gap {
	uint64_t phase, length;
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static int by_phase(const void *a, const void *b)
{
	const struct gap *left = a, *right = b;

	return (left->phase > right->phase) - (left->phase < right->phase);
}

static int by_length(const void *a, const void *b)
{
	const struct gap *left = a, *right = b;

	return (left->length > right->length) - (left->length < right->length);
}

/* A breakpoint stops several turns of the loop in a row, which hardly anything else does. */
static double percent_in_bursts(uint64_t start, uint64_t end)
{
	uint64_t stolen = 0, ours = 0, run_ns = 0, run = 0;

	for (uint64_t last = start, length; last < end; last += length) {
		length = now() - last;
		ours += length < LONGEST_GAP_NS ? length : 0;
		if (length >= SHORTEST_GAP_NS && length < LONGEST_GAP_NS) {
			run_ns += length;
			run++;
		} else if (length < SHORTEST_GAP_NS) {
			stolen += run >= SHORTEST_BURST ? run_ns : 0;
			run_ns = run = 0;
		}
	}
	return 100.0 * (double)stolen / (double)(ours ?: 1);
}

static uint64_t cpu_time_of(char **pids)
{
	uint64_t sum = 0;
	struct timespec time;
	clockid_t clock;

	for (; *pids; pids++) {
		if (clock_getcpuclockid((pid_t)strtol(*pids, NULL, 10), &clock) ||
		    clock_gettime(clock, &time))
			exit(1);
		sum += time.tv_sec * 1000000000ULL + time.tv_nsec;
	}
	return sum;
}

/* The gaps in which they did not run are interrupts, other programs, or the hypervisor's. */
static double percent_taken_by(char **pids, uint64_t start, uint64_t end)
{
	uint64_t stolen = 0, last = start, before = cpu_time_of(pids);

	while (last < end) {
		uint64_t length = now() - last, after;

		last += length;
		if (length < SHORTEST_GAP_NS)
			continue;
		after = cpu_time_of(pids);
		/* They may have run while we asked. */
		if (after != before)
			stolen += MAX(length, after - before);
		before = after;
		last = now();
	}
	return 100.0 * (double)stolen / (double)(last - start);
}

int main(int argc, char **argv)
{
	static struct gap gaps[MAX_GAPS];
	uint64_t period = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
	uint64_t start = now(), last = start, end;
	size_t count = 0, best = 0, most = 0;

	if (argc < 3)
		return 2;
	end = start + (uint64_t)(strtod(argv[1], NULL) * 1e9);
	if (!strcmp(argv[2], "by"))
		return printf("%f\n", percent_taken_by(argv + 3, start, end)) < 0;
	if (!period)
		return printf("%f\n", percent_in_bursts(start, end)) < 0;
	while (last < end && count < MAX_GAPS) {
		uint64_t length = now() - last;

		if (length >= SHORTEST_GAP_NS)
			gaps[count++] = (struct gap){ last % period, length };
		last += length;
	}
	qsort(gaps, count, sizeof(*gaps), by_phase);
	for (size_t first = 0, past = 0; first < count; first++) {
		while (past < count && gaps[past].phase - gaps[first].phase < JITTER_NS)
			past++;
		if (past - first > most) {
			best = first;
			most = past - first;
		}
	}
	if (!most || 2 * most < (last - start) / period) {
		fputs("no interrupt of that period stands out\n", stderr);
		return 1;
	}
	qsort(gaps + best, most, sizeof(*gaps), by_length);
	printf("%llu\n", (unsigned long long)gaps[best + most / 2].length);
	return 0;
}
