// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Programs that cost a profiler much and themselves little. Each prints a line when it is ready,
 * and runs until SIGTERM or until its parent ends.
 *
 *   burden jit LINES REST_MS      a perf map whose last line is hot_code; it rests between bursts
 *   burden rewrite LINES REST_MS  the same, but hot_code comes first and the map keeps changing
 *   burden forks MAPPINGS CHILDREN [REST_MS]  the children sleep, or work between such rests
 *   burden spawn REST_MS          forks one brief child after another
 *   burden flood [REST_US]        makes one page executable again and again
 *   burden stacks [REST_MS]       calls 100 deep, by paths that never repeat, through long names
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "countdown.h"

#define PAGE 4096L
#define SLOT 64L
#define WRITABLE (PROT_READ | PROT_WRITE)

static volatile sig_atomic_t ended;

static void end(int number)
{
	ended = 1;
}

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static char *map(long size, int protection)
{
	char *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		abort();
	return start;
}

static void jit(long lines, long rest_ms, bool rewrites)
{
	char *code = map((lines + 1) * SLOT, WRITABLE | PROT_EXEC), path[32];
	char *hot = code + (rewrites ? 0 : lines * SLOT);
	FILE *file;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	file = fopen(path, "w");
	if (!file)
		abort();
	for (char *at = code; at <= code + lines * SLOT; at += SLOT)
		fprintf(file, at == hot ? "%lx %lx hot_code\n" : "%lx %lx cold_%080lx\n", (long)at,
			SLOT, (long)at);
	fflush(file);
	put_countdown(hot, 64);
	ready();
	for (int round = 0; !ended; round++) {
		((void (*)(void))hot)();
		if (rewrites && pwrite(fileno(file), &"ab"[round % 2], 1, 100) != 1)
			abort();
		usleep(rest_ms * 1000);
	}
	fclose(file);
	unlink(path);
}

static __attribute__((noinline)) void child_work(void)
{
	for (int i = 0; i < 20000; i++)
		for (volatile long count = random() % 32; count; count--)
			;
}

static void spawn(long rest_ms)
{
	signal(SIGCHLD, SIG_IGN);
	for (ready(); !ended; usleep(rest_ms * 1000)) {
		if (!fork()) {
			child_work();
			_exit(0);
		}
	}
}

static void forks(long mappings, long children, long rest_ms)
{
	/* Neighbours that differ in protection are not merged. */
	for (long i = 0; i < mappings; i++)
		map(PAGE, i % 2 ? PROT_READ : WRITABLE);
	for (long i = 0; i < children && !ended; i++, usleep(5000)) {
		if (fork())
			continue;
		signal(SIGTERM, SIG_DFL);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		*map(PAGE, WRITABLE) = 1;
		if (!rest_ms)
			pause();
		for (;; usleep(rest_ms * 1000))
			child_work();
	}
	for (ready(); !ended;)
		sleep(1);
}

static void flood(long rest_us)
{
	char *page = map(PAGE, WRITABLE);

	for (ready(); !ended;) {
		mprotect(page, PAGE, PROT_READ | PROT_EXEC);
		mprotect(page, PAGE, WRITABLE);
		if (rest_us)
			usleep(rest_us);
	}
}

static int descend(int depth);

#define STEP(n) \
	a_step_of_a_visitor_whose_name_is_as_long_as_those_that_templates_and_nested_namespaces_give_to_the_functions_of_a_parser_##n
#define DEFINE_STEP(n)                                          \
	__attribute__((noinline)) static int STEP(n)(int depth) \
	{                                                       \
		return descend(depth) ^ (n);                    \
	}
DEFINE_STEP(1)
DEFINE_STEP(2)
DEFINE_STEP(3)
DEFINE_STEP(4)

__attribute__((always_inline)) static inline int descend(int depth)
{
	static int (*const steps[])(int) = { STEP(1), STEP(2), STEP(3), STEP(4) };
	static char page[PAGE] __attribute__((aligned(PAGE)));
	volatile int count = 0;

	if (depth)
		return steps[random() % 4](depth - 1);
	/* A fault, for the sources that sample nothing else. */
	madvise(page, PAGE, MADV_DONTNEED);
	*(volatile char *)page = 1;
	while (count < 200000)
		count++;
	return count;
}

int main(int argc, char **argv)
{
	long first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	long second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	const char *kind = argc > 1 ? argv[1] : "";

	signal(SIGTERM, end);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_NAME, kind);
	if (!strcmp(kind, "jit") || !strcmp(kind, "rewrite"))
		jit(first, second, *kind == 'r');
	else if (!strcmp(kind, "forks"))
		forks(first, second, argc > 4 ? strtol(argv[4], NULL, 10) : 0);
	else if (!strcmp(kind, "spawn"))
		spawn(first);
	else if (!strcmp(kind, "flood"))
		flood(first);
	else if (!strcmp(kind, "stacks"))
		for (ready(); !ended; usleep(first * 1000))
			descend(100);
	else
		return 2;
	return 0;
}
