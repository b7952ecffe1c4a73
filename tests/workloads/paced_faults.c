// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Takes a known number of page faults in paced_touch(), 100 every 10 ms, and prints that number.
 * Usage: paced_faults [ROUNDS]; without ROUNDS it goes on until its standard input ends.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE 4096
#define PAGES 100

__attribute__((noinline, aligned(PAGE))) void paced_touch(volatile char *pages);

/* It fetches no page of code of its own: main() has read that first. */
void paced_touch(volatile char *pages)
{
	for (int i = 0; i < PAGES; i++)
		pages[i * PAGE] = 1;
}

int main(int argc, char **argv)
{
	char *pages = mmap(NULL, PAGES * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : -1, done = 0;
	struct pollfd input = { 0, POLLIN };

	if (pages == MAP_FAILED || !*(volatile char *)paced_touch)
		return 1;
	while (done != rounds && (rounds > 0 || !poll(&input, 1, 10))) {
		paced_touch(pages);
		madvise(pages, PAGES * PAGE, MADV_DONTNEED);
		done++;
	}
	printf("%ld\n", done * PAGES);
	return 0;
}
