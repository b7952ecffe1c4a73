// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * For LD_PRELOAD. FAIL_ALLOCATIONS and FAIL_WRITES, each "FIRST COUNT", make those calls fail; the
 * first failed write is a short one. At exit the number of allocations goes to FAIL_TALLY's file.
 * With FAIL_PARENT_ONLY, calls in child processes succeed.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct plan {
	long calls, first, count;
} allocations, writes;
static pid_t only_process;

static void read_plan(struct plan *plan, const char *name)
{
	char *text = getenv(name);

	plan->calls = 0;
	plan->first = text ? strtol(text, &text, 10) : 0;
	plan->count = text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void)
{
	read_plan(&allocations, "FAIL_ALLOCATIONS");
	read_plan(&writes, "FAIL_WRITES");
	only_process = getenv("FAIL_PARENT_ONLY") ? getpid() : 0;
	unsetenv("LD_PRELOAD"); /* spares the COMMAND */
}

__attribute__((destructor)) static void finish(void)
{
	FILE *tally = getenv("FAIL_TALLY") ? fopen(getenv("FAIL_TALLY"), "w") : NULL;

	if (tally) {
		fprintf(tally, "%ld\n", allocations.calls);
		fclose(tally);
	}
}

static bool fails(struct plan *plan, int code)
{
	long call = __atomic_fetch_add(&plan->calls, 1, __ATOMIC_RELAXED);

	if (call < plan->first || call - plan->first >= plan->count ||
	    (only_process && only_process != getpid()))
		return false;
	errno = code;
	return true;
}

void *malloc(size_t size)
{
	static void *(*next)(size_t);

	next = next ?: dlsym(RTLD_NEXT, "malloc");
	return fails(&allocations, ENOMEM) ? NULL : next(size);
}

void *calloc(size_t count, size_t size)
{
	static void *(*next)(size_t, size_t);

	next = next ?: dlsym(RTLD_NEXT, "calloc");
	return fails(&allocations, ENOMEM) ? NULL : next(count, size);
}

void *realloc(void *old, size_t size)
{
	static void *(*next)(void *, size_t);

	next = next ?: dlsym(RTLD_NEXT, "realloc");
	return size && fails(&allocations, ENOMEM) ? NULL : next(old, size);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	static ssize_t (*next)(int, const void *, size_t);

	next = next ?: dlsym(RTLD_NEXT, "write");
	if (fd <= STDERR_FILENO || size <= sizeof(long) || !fails(&writes, ENOSPC))
		return next(fd, bytes, size);
	return writes.calls == writes.first + 1 ? next(fd, bytes, size / 2) : -1;
}
