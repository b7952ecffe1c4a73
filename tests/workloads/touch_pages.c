// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Takes exactly one page fault per page, in a function named for its kind.
 * Usage: touch_pages PAGES [write|read|scatter [THREADS [wait]]]
 * With "wait" it prints a line once its threads exist, and starts on a line of input.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_PAGES 1024 /* so that a long run needs little memory */
#define MAX_THREADS 16
#define SCATTER_SITES 512
#ifdef __x86_64__
#define PAGE 4096L
#define STORE_AND_STEP "movb $1, (%0); add %2, %0"
#else
#define PAGE ((size_t)getpagesize())
#define STORE_AND_STEP "strb wzr, [%0]; add %0, %0, %2"
#endif
#define TOUCH __attribute__((noinline)) static void

struct job {
	size_t pages;
	void (*touch)(volatile char *start, size_t pages);
	pthread_barrier_t start;
};

TOUCH write_pages(volatile char *start, size_t pages)
{
	for (size_t i = 0; i < pages; i++)
		start[i * PAGE] = 1;
}

TOUCH read_pages(volatile char *start, size_t pages)
{
	for (size_t i = 0; i < pages; i++)
		(void)start[i * PAGE];
}

/* Faults from many instructions, to fill a small map. */
TOUCH scatter_pages(volatile char *start, size_t pages)
{
	for (size_t done = 0; done + SCATTER_SITES <= pages; done += SCATTER_SITES)
		__asm__ volatile(".rept %c1; " STORE_AND_STEP "; .endr"
				 : "+r"(start)
				 : "i"(SCATTER_SITES), "r"(PAGE)
				 : "memory");
}

static void *work(void *arg)
{
	struct job *job = arg;

	pthread_barrier_wait(&job->start);
	for (size_t left = job->pages; left;) {
		size_t pages = left < CHUNK_PAGES ? left : CHUNK_PAGES;
		char *start = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (start == MAP_FAILED)
			abort();
		madvise(start, pages * PAGE, MADV_NOHUGEPAGE);
		job->touch(start, pages);
		munmap(start, pages * PAGE);
		left -= pages;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	size_t threads = argc > 3 ? strtoul(argv[3], NULL, 10) : 1;
	struct job job = { .touch = write_pages };
	pthread_t others[MAX_THREADS];

	if (argc < 2 || !threads || threads > MAX_THREADS)
		return 2;
	job.pages = strtoul(argv[1], NULL, 10);
	if (argc > 2 && strcmp(argv[2], "write"))
		job.touch = strcmp(argv[2], "read") ? scatter_pages : read_pages;
	pthread_barrier_init(&job.start, NULL, threads);
	for (size_t i = 1; i < threads; i++)
		if (pthread_create(&others[i], NULL, work, &job))
			abort();
	if (argc > 4 && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
		exit(1);
	work(&job);
	for (size_t i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	return 0;
}
