// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Keeps filling 32 MiB of small pages on one NUMA node, and 32 MiB of huge pages on another.
 * Usage: placed SMALL_NODE HUGE_NODE CPU_SECONDS
 */
#include <linux/mempolicy.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "emulation.h"

#define BYTES (32 << 20)
/* What one page of entries maps. */
#define HUGE_PAGE ((size_t)getpagesize() / sizeof(uint64_t) * getpagesize())

static char *place(const char *node, int advice)
{
	unsigned long nodes = 1UL << strtoul(node, NULL, 10);
	size_t bytes = MAX(BYTES, HUGE_PAGE);
	char *start = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		abort();
	start += -(uintptr_t)start % HUGE_PAGE;
	/* A kernel may lack either feature; the test then sees it. */
	madvise(start, bytes, advice);
	syscall(SYS_mbind, start, bytes, MPOL_BIND, &nodes, 64, 0);
	return start;
}

/* Emulation interrupts only at jumps and at `rep`, and only the latter has a certain address. */
static inline __attribute__((always_inline)) void fill(char *start)
{
	size_t count = BYTES;

#ifdef __x86_64__
	__asm__ volatile("rep stosb" : "+D"(start), "+c"(count) : "a"(1) : "memory");
#else
	for (size_t at = 0; at < count; at += 64)
		__asm__ volatile(LAST_IN_PAGE("strb wzr, [%0]") : : "r"(start + at) : "memory");
#endif
}

__attribute__((noipa)) static void small_pages(char *start)
{
	fill(start);
}

__attribute__((noipa)) static void huge_pages(char *start)
{
	fill(start);
}

int main(int argc, char **argv)
{
	char *small, *huge;

	if (argc != 4)
		return 2;
	small = place(argv[1], MADV_NOHUGEPAGE);
	huge = place(argv[2], MADV_HUGEPAGE);
	do {
		small_pages(small);
		huge_pages(huge);
	} while ((double)clock() / CLOCKS_PER_SEC < strtod(argv[3], NULL));
	return 0;
}
