// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Burns CPU in one function while its process goes through the steps on the command line, such as
 * `lifecycle spin 100 exec OTHER spin 100`. Built with -DSPIN=name, it is another program.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "countdown.h"

#ifndef SPIN
#define SPIN spin
#endif
#define PAGE 4096

void SPIN(void);
void (*entry(void))(void);

__attribute__((noinline)) void SPIN(void)
{
	for (volatile int i = 0; i < 500000; i++)
		;
}

/* What dlsym() asks for, whatever the function is called. */
void (*entry(void))(void)
{
	return SPIN;
}

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static void run_for(void (*function)(void), const char *milliseconds)
{
	clock_t end = clock() + strtol(milliseconds, NULL, 10) * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		function();
}

static char **step_spin(char **args)
{
	run_for(SPIN, args[0]);
	return args + 1;
}

static char **step_say(char **args)
{
	puts(args[0]);
	fflush(stdout);
	return args + 1;
}

static char **step_wait(char **args)
{
	check(getchar() != EOF, "wait");
	return args;
}

static char **step_name(char **args)
{
	check(!prctl(PR_SET_NAME, args[0]), "prctl");
	return args + 1;
}

static char **step_exec(char **args)
{
	check(!execv(args[0], args), args[0]);
	return NULL;
}

#ifndef STATIC
/* LIBRARY MILLISECONDS; prints where the library was. */
static char **step_dlopen(char **args)
{
	void *library = dlopen(args[0], RTLD_NOW);
	void (*(*find)(void))(void);

	check(library != NULL, args[0]);
	find = (void (*(*)(void))(void))dlsym(library, "entry");
	check(find != NULL, "entry");
	printf("%p\n", (void *)find);
	run_for(find(), args[1]);
	dlclose(library);
	return args + 2;
}
#endif

static size_t put_loop(char *at)
{
#ifdef __x86_64__
	/* mov $100000,%ecx; 1: lock incl -8(%rsp); dec %ecx; jnz 1b; ret */
	static const uint8_t loop[] = { 0xb9, 0xa0, 0x86, 0x01, 0x00, 0xf0, 0xff, 0x44,
					0x24, 0xf8, 0xff, 0xc9, 0x75, 0xf7, 0xc3 };

	memcpy(at, loop, sizeof(loop));
	return sizeof(loop);
#else
	return put_countdown(at, 16);
#endif
}

/* NAME MILLISECONDS; a NAME of - writes no perf map. Each line is finished by the next step. */
static char **step_jit(char **args)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	size_t size;
	FILE *map;

	check(code != MAP_FAILED, "mmap");
	size = put_loop(code);
	if (strcmp(args[0], "-")) {
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
		map = fopen(path, "a");
		check(map != NULL, path);
		fprintf(map, "\n%lx %zx %s\n1000 1", (unsigned long)code, size, args[0]);
		fclose(map);
	}
	run_for((void (*)(void))code, args[1]);
	return args + 2;
}

static void *run_steps(void *first);

/* The leader exits, and a thread takes the remaining steps. */
static char **step_orphan(char **args)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, run_steps, args), "pthread_create");
	pthread_exit(NULL);
}

static const struct step {
	const char *name;
	char **(*run)(char **args);
} steps[] = {
	{ "spin", step_spin },
	{ "say", step_say },
	{ "wait", step_wait },
	{ "name", step_name },
	{ "exec", step_exec },
	{ "jit", step_jit },
	{ "orphan", step_orphan },
#ifndef STATIC
	{ "dlopen", step_dlopen },
#endif
	{ NULL, NULL },
};

static void *run_steps(void *first)
{
	for (char **args = first; *args;) {
		const struct step *step = steps;

		while (step->name && strcmp(step->name, *args))
			step++;
		check(step->name != NULL, *args);
		args = step->run(args + 1);
	}
	exit(0);
}

int main(int argc, char **argv)
{
	run_steps(argv + 1);
}
