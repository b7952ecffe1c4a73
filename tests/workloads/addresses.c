// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Loops whose one slow instruction touches a known address, each in another addressing form.
 * Usage: addresses SECONDS STEP...  A step names a loop, or is dlopen=LIBRARY or exec=PROGRAM.
 * Standard error gets "NAME ADDRESS" for each loop.
 *
 * Built with -DTWIN, twin() has the same place and size but goes through another register, so
 * that a recipe which outlived its code would point at the decoy.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BATCH 100000
#define LOOP __attribute__((noipa)) static void
#define LINES(name, words) static uint64_t name[words] __attribute__((aligned(64), used))

#ifdef TWIN
#define TWIN_NUMBER 1
#else
#define TWIN_NUMBER 0
#endif

LINES(by_base, 8);
LINES(by_index, 64);
LINES(by_rip, 8);
LINES(by_rep, 4096);
LINES(by_twin, 16);
LINES(decoy, 8);
static __thread uint64_t by_tls[8] __attribute__((aligned(64), tls_model("initial-exec")));

int twin(uint64_t *first, uint64_t *second, long count);

#ifdef __x86_64__
#include "addresses_x86.h"
#else
#include "addresses_arm64.h"
#endif

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static void run_twin(int (*function)(uint64_t *, uint64_t *, long), double seconds)
{
	int number = function(NULL, NULL, 0);
	uint64_t *word = &by_twin[number * 9];

	fprintf(stderr, "twin%d %p\ntwin%d_code %p\n", number, word, number, function);
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		function(number ? decoy : word, number ? word : decoy, BATCH);
}

static int run_library(const char *path, double seconds)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		return 1;
	run_twin(dlsym(library, "twin"), seconds);
	return dlclose(library);
}

static int run_loop(const char *name, double seconds)
{
	const struct {
		const char *name;
		void (*run)(void);
		void *address;
	} loops[] = {
		{ "base", base, &by_base[1] }, { "scaled", scaled, (char *)&by_index[42] + 4 },
		{ "rip", rip, &by_rip[3] },    { "tls", tls, &by_tls[5] },
		{ "rep", rep, by_rep },	       { "overwritten", overwritten, decoy },
		{ "target", target, decoy },
	};

	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++) {
		if (strcmp(name, loops[i].name))
			continue;
		fprintf(stderr, "%s %p\n", name, loops[i].address);
		for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
			loops[i].run();
		return 0;
	}
	return 1;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
	int failed = argc < 3;

	for (int i = 2; !failed && i < argc; i++) {
		if (!strncmp(argv[i], "exec=", 5))
			failed = execl(argv[i] + 5, argv[0], argv[1], "twin", NULL);
		else if (!strncmp(argv[i], "dlopen=", 7))
			failed = run_library(argv[i] + 7, seconds);
		else if (!strcmp(argv[i], "twin"))
			run_twin(twin, seconds);
		else
			failed = run_loop(argv[i], seconds);
	}
	if (failed)
		fputs("usage: addresses CPU_SECONDS LOOP|twin|dlopen=LIBRARY|exec=PROGRAM...\n",
		      stderr);
	return failed ? 2 : 0;
}
