// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Two threads and one cache line. Usage: sharing MODE SECONDS
 * It ends when the threads have run side by side for that long, however busy the machine is.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define BATCH 20000
#define TASKS 3
#define PADDING 16
#define BINS 256
#define LINE_WORDS 8
#define TURN 0.05
#define OWN_LINE __attribute__((aligned(128)))
#define LOOP __attribute__((noinline)) static void

struct {
	volatile long requests;
	volatile long replies;
} OWN_LINE stats;

struct {
	volatile long requests OWN_LINE;
	volatile long replies OWN_LINE;
} padded_stats;

/* Three tasks for two threads. Only the thread that runs a task touches its counter. */
volatile long tasks[TASKS] OWN_LINE, padded_tasks[TASKS * PADDING] OWN_LINE;
static atomic_int waiting_task OWN_LINE = TASKS - 1;
static _Thread_local int task;

/* In each line, one counter for each thread. */
volatile long histogram[BINS * LINE_WORDS] OWN_LINE;

LOOP count(volatile long *counter)
{
	for (int i = 0; i < BATCH; i++)
		++*counter;
}

LOOP count_locked(volatile long *counter)
{
	for (int i = 0; i < BATCH; i++)
		__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

LOOP peek(volatile long *counter)
{
	for (int i = 0; i < BATCH; i++) {
		(void)*counter;
		(void)*counter;
		(void)*counter;
		(void)*counter;
	}
}

LOOP publish(volatile long *counter)
{
	for (int i = 0; i < BATCH; i++) {
		*counter = i;
		atomic_thread_fence(memory_order_seq_cst);
	}
}

LOOP fill_bins(volatile long *first)
{
	unsigned int state = (unsigned long)first;

	for (int i = 0; i < BATCH; i++) {
		state = state * 1664525 + 1013904223;
		__atomic_fetch_add(first + (size_t)(state >> 16) % BINS * LINE_WORDS, 1,
				   __ATOMIC_RELAXED);
	}
}

LOOP run_task(volatile long *first)
{
	count_locked(first + (size_t)task * (first == tasks ? 1 : PADDING));
	task = atomic_exchange(&waiting_task, task);
}

enum schedule { SIDE_BY_SIDE, IN_TURNS, ON_ONE_CPU };

static const struct mode {
	const char *name;
	void (*loop)(volatile long *counter);
	volatile long *counters[2];
	enum schedule schedule;
} modes[] = {
	{ "false", count, { &stats.requests, &stats.replies } },
	{ "false-locked", count_locked, { &stats.requests, &stats.replies } },
	{ "true", count_locked, { &stats.requests, &stats.requests } },
	{ "padded", count, { &padded_stats.requests, &padded_stats.replies } },
	{ "padded-locked", count_locked, { &padded_stats.requests, &padded_stats.replies } },
	{ "read-only", peek, { &stats.requests, &stats.replies } },
	{ "hand-over", count_locked, { &stats.requests, &stats.replies }, IN_TURNS },
	{ "one-cpu", count_locked, { &stats.requests, &stats.replies }, ON_ONE_CPU },
	{ "pool", run_task, { tasks, tasks } },
	{ "padded-pool", run_task, { padded_tasks, padded_tasks } },
	{ "fence", publish, { &stats.requests, &stats.replies } },
	{ "padded-fence", publish, { &padded_stats.requests, &padded_stats.replies } },
	{ "histogram", fill_bins, { histogram, histogram + 1 } },
};

struct worker {
	atomic_long batches;
	const struct mode *mode;
	struct worker *other;
	volatile long *counter;
	int cpu, first_task;
	sem_t turn;
	double wanted, seconds; /* of batches that counted */
	long counted;
	atomic_bool done;
} OWN_LINE;

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Runs until the batches that count add up to @until, or the other thread has had enough. */
static void work(struct worker *self, double until)
{
	while (self->seconds < until && !self->other->done) {
		double wall = now(CLOCK_MONOTONIC), took = now(CLOCK_THREAD_CPUTIME_ID);
		long before = self->other->batches;
		bool together;

		self->mode->loop(self->counter);
		together = self->other->batches != before;
		self->batches++;
		took = now(CLOCK_THREAD_CPUTIME_ID) - took;
		/* If this thread was preempted, the other may have had the line to itself. */
		together &= now(CLOCK_MONOTONIC) - wall < 2 * took;
		if (together || self->mode->schedule != SIDE_BY_SIDE) {
			self->seconds += took;
			self->counted++;
		}
	}
}

static void *run(void *worker)
{
	struct worker *self = worker;
	cpu_set_t cpu;

	task = self->first_task;
	CPU_ZERO(&cpu);
	CPU_SET(self->cpu, &cpu);
	sched_setaffinity(0, sizeof(cpu), &cpu);
	if (self->mode->schedule != IN_TURNS)
		work(self, self->wanted);
	while (self->seconds < self->wanted && !self->other->done) {
		sem_wait(&self->turn);
		work(self, self->seconds + TURN);
		sem_post(&self->other->turn);
	}
	self->done = true;
	sem_post(&self->other->turn);
	return NULL;
}

static int allowed_cpu_after(int cpu)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	while (++cpu < CPU_SETSIZE)
		if (CPU_ISSET(cpu, &allowed))
			return cpu;
	fputs("sharing: needs two CPUs\n", stderr);
	exit(1);
}

int main(int argc, char **argv)
{
	static struct worker workers[2];
	const struct mode *mode = NULL;
	pthread_t second;

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(argv[1], modes[i].name))
			mode = &modes[i];
	if (!mode) {
		fputs("usage: sharing MODE SECONDS, with one of these modes:\n", stderr);
		for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
			fprintf(stderr, "  %s\n", modes[i].name);
		return 2;
	}
	for (int i = 0; i < 2; i++) {
		workers[i].mode = mode;
		workers[i].first_task = i;
		workers[i].other = &workers[!i];
		workers[i].counter = mode->counters[i];
		workers[i].cpu =
			allowed_cpu_after(i && mode->schedule != ON_ONE_CPU ? workers->cpu : -1);
		workers[i].wanted = strtod(argv[2], NULL);
		sem_init(&workers[i].turn, 0, !i);
	}
	if (pthread_create(&second, NULL, run, &workers[1]))
		return 1;
	run(&workers[0]);
	pthread_join(second, NULL);
	fprintf(stderr, "%s: %.2f ns an iteration\n", mode->name,
		1e9 * (workers[0].seconds + workers[1].seconds) /
			((double)(workers[0].counted + workers[1].counted) * BATCH));
	return 0;
}
