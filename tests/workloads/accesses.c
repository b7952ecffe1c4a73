// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Tells the guest's test PMU of memory accesses, from one thread for each CPU that is named.
 * Usage: accesses ROUNDS PAUSE_MICROSECONDS NAME=NUMBER,... ...
 * Each argument is one kind of access, made once a round; no rounds means for ever.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../vm/module/access.h"

#define MAX_KINDS 256
#define MAX_THREADS 8
#define NOINLINE __attribute__((noinline))

enum field { CPU, SITE, COUNT, SRC, WEIGHT, OFFSET, STORE, NMI, DEPTH, FIELDS };

static char *const field_names[] = {
	"cpu", "site", "count", "src", "weight", "offset", "store", "nmi", "depth", NULL,
};

struct kind {
	struct test_access access;
	long (*site)(int fd, struct test_access *access);
	unsigned int depth; /* extra frames above the site */
};

struct worker {
	pthread_t thread;
	unsigned long rounds, pause;
	struct kind kinds[MAX_KINDS];
	size_t count;
};

/* What `offset` points into. */
static _Alignas(64) char shared_table[4096] = { 1 };

/* Without libc in between, the stack in the kernel's hands is that of the site. */
static inline __attribute__((always_inline)) long submit(int fd, const struct test_access *access,
							 uintptr_t ip)
{
	struct test_access copy = *access;
	long ret = SYS_write;

	copy.ip = ip;
	__asm__ volatile("syscall"
			 : "+a"(ret)
			 : "D"(fd), "S"(&copy), "d"(sizeof(copy))
			 : "rcx", "r11", "memory");
	return ret;
}

NOINLINE static long first_site(int fd, struct test_access *access)
{
	return submit(fd, access, (uintptr_t)first_site + 4);
}

NOINLINE static long second_site(int fd, struct test_access *access)
{
	return submit(fd, access, (uintptr_t)second_site + 4);
}

NOINLINE static long kernel_site(int fd, struct test_access *access)
{
	return submit(fd, access, 0);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
NOINLINE static long descend(int fd, struct kind *kind, unsigned int depth)
{
	volatile long ret =
		depth > 1 ? descend(fd, kind, depth - 1) : kind->site(fd, &kind->access);

	return ret;
}

NOINLINE static void make_round(int fd, struct worker *worker)
{
	for (struct kind *kind = worker->kinds; kind < worker->kinds + worker->count; kind++)
		if ((kind->depth ? descend(fd, kind, kind->depth) : kind->site(fd, &kind->access)) <
		    0)
			errx(1, "the test PMU refused an access");
}

static void *work(void *arg)
{
	int fd = open("/sys/kernel/debug/" ACCESS_FILE, O_WRONLY);
	struct worker *worker = arg;

	if (fd < 0)
		err(1, "no test PMU");
	for (unsigned long round = 0; !worker->rounds || round < worker->rounds; round++) {
		make_round(fd, worker);
		if (worker->pause)
			usleep(worker->pause);
	}
	close(fd);
	return NULL;
}

static void add_kind(struct worker *workers, char *text)
{
	static const typeof(&first_site) sites[] = { first_site, second_site, kernel_site };
	uint64_t fields[FIELDS] = { [COUNT] = 1, [OFFSET] = UINT64_MAX };
	struct worker *worker;

	while (*text) {
		char *value = NULL;
		int field = getsubopt(&text, field_names, &value);

		if (field < 0 || !value)
			errx(2, "not a known NAME=NUMBER");
		fields[field] = strtoull(value, NULL, 0);
	}
	if (fields[CPU] >= MAX_THREADS || fields[SITE] > 2 ||
	    workers[fields[CPU]].count == MAX_KINDS)
		errx(2, "out of range");
	worker = &workers[fields[CPU]];
	worker->kinds[worker->count++] = (struct kind){
		.site = sites[fields[SITE]],
		.depth = fields[DEPTH],
		.access.count = fields[COUNT],
		.access.data_src = fields[SRC],
		.access.weight = fields[WEIGHT],
		.access.address = fields[OFFSET] < sizeof(shared_table) ?
					  (uintptr_t)&shared_table[fields[OFFSET]] :
					  0,
		.access.store = fields[STORE],
		.access.nmi = fields[NMI],
	};
}

static void start(struct worker *worker, int cpu)
{
	pthread_attr_t attr;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	pthread_attr_init(&attr);
	pthread_attr_setaffinity_np(&attr, sizeof(cpus), &cpus);
	if (pthread_create(&worker->thread, &attr, work, worker))
		errx(1, "cannot start a thread on CPU %d", cpu);
	pthread_attr_destroy(&attr);
}

int main(int argc, char **argv)
{
	static struct worker workers[MAX_THREADS];

	if (argc < 4)
		errx(2, "usage: accesses ROUNDS PAUSE_MICROSECONDS NAME=NUMBER,... ...");
	/* A page that was never touched has no size. */
	*(volatile char *)shared_table = 0;
	for (int i = 3; i < argc; i++)
		add_kind(workers, argv[i]);
	for (int cpu = 0; cpu < MAX_THREADS; cpu++) {
		workers[cpu].rounds = strtoul(argv[1], NULL, 0);
		workers[cpu].pause = strtoul(argv[2], NULL, 0);
		if (workers[cpu].count)
			start(&workers[cpu], cpu);
	}
	for (int cpu = 0; cpu < MAX_THREADS; cpu++)
		if (workers[cpu].count)
			pthread_join(workers[cpu].thread, NULL);
	return 0;
}
