// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Faults in 64 pages of each kind of memory, each from a function of its own. A child then touches
 * the private and the shared pages, the latter through a second mapping. Usage: regions FILE
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define BYTES (64 * PAGE)
#define OFFSET 24

static char in_data[BYTES] __attribute__((aligned(PAGE))) = { 1 };
static struct {
	char before[PAGE];
	char pages[BYTES];
} in_bss __attribute__((aligned(PAGE)));

static inline __attribute__((always_inline)) void touch(volatile char *at, char value)
{
	for (int i = OFFSET; i < BYTES; i += PAGE)
		at[i] = value;
}

/* The values differ so that the compiler does not fold these into one. */
#define TOUCHER __attribute__((noinline)) static void

TOUCHER touch_global(char *at)
{
	touch(at, 1);
}

TOUCHER touch_heap(char *at)
{
	touch(at, 2);
}

TOUCHER touch_stack(void)
{
	char pages[BYTES];

	touch(pages, 3);
}

TOUCHER touch_private(char *at)
{
	touch(at, 4);
}

TOUCHER touch_shared(char *at)
{
	touch(at, 5);
}

TOUCHER touch_file(char *at)
{
	touch(at, 6);
}

static char *map(int flags, int fd)
{
	char *at = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (at == MAP_FAILED)
		exit(1);
	return at;
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
	char *private, *shared;
	pid_t child;

	if (fd < 0 || ftruncate(fd, BYTES))
		return 2;
	private = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	shared = map(MAP_SHARED | MAP_ANONYMOUS, -1);
	touch_global(in_data);
	touch_global(in_bss.pages);
	touch_heap(sbrk(BYTES));
	touch_stack();
	touch_file(map(MAP_PRIVATE, fd));
	child = fork();
	touch_private(private);
	touch_shared(shared);
	if (!child) {
		map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
		touch_file(map(MAP_SHARED, fd));
		_exit(0);
	}
	touch_file(map(MAP_SHARED, fd));
	printf("%p %d %d\n", (void *)private, getpid(), child);
	return waitpid(child, NULL, 0) != child;
}
