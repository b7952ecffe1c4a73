// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Tells the arm64 guest's test PMU of loads and stores.
 * Usage: spe_operations ROUNDS NAME=NUMBER,... ... [-- COMMAND...]
 * Each argument is one run of operations in each round. The command then replaces this program.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../arm64/modules/testspe.h"

#define MAX_KINDS 16

enum field {
	COUNT,
	EVENTS,
	LATENCY,
	SOURCE,
	STORE,
	OFFSET,
	PATIENT,
	COLLIDE,
	CUT,
	PAUSE,
	THREAD,
	FIELDS
};

static char *const field_names[] = { "count",	"events",  "latency", "source", "store",  "offset",
				     "patient", "collide", "cut",     "pause",	"thread", NULL };

static _Alignas(64) char shared_table[4096] = { 1 };

static int fd;

static __attribute__((noinline)) void *claim_operations(void *kind)
{
	const unsigned long *values = kind;
	const struct test_operations operations = {
		.count = values[COUNT],
		.ip = (uintptr_t)claim_operations,
		.address = (uintptr_t)shared_table + values[OFFSET],
		.events = values[EVENTS],
		.latency = values[LATENCY],
		.source = values[SOURCE],
		.store = values[STORE],
		.patient = values[PATIENT],
		.collide = values[COLLIDE],
		.cut = values[CUT],
	};

	while (write(fd, &operations, sizeof(operations)) < 0) {
		if (errno != EAGAIN)
			err(1, "/dev/testspe");
		usleep(2000);
	}
	if (values[PAUSE])
		usleep(values[PAUSE]);
	return NULL;
}

static void run_kind(unsigned long *values)
{
	pthread_t thread;

	if (!values[THREAD])
		claim_operations(values);
	else if (pthread_create(&thread, NULL, claim_operations, values) ||
		 pthread_join(thread, NULL))
		errx(1, "cannot start a thread");
}

int main(int argc, char **argv)
{
	unsigned long kinds[MAX_KINDS][FIELDS] = { 0 };
	char **word = argv + 2;
	int count = 0;

	fd = open("/dev/testspe", O_WRONLY | O_CLOEXEC);
	if (argc < 3 || fd < 0)
		errx(2, "usage, with testspe loaded: spe_operations ROUNDS NAME=NUMBER,... ...");
	for (; *word && strcmp(*word, "--") != 0 && count < MAX_KINDS; word++, count++) {
		for (char *rest = *word, *value; *rest;) {
			int field = getsubopt(&rest, field_names, &value);

			if (field < 0 || !value)
				errx(2, "no such field: %s", *word);
			kinds[count][field] = strtoul(value, NULL, 0);
		}
	}
	for (long rounds = strtol(argv[1], NULL, 0); rounds > 0; rounds--)
		for (int i = 0; i < count; i++)
			run_kind(kinds[i]);
	if (*word && word[1] && execvp(word[1], word + 1))
		err(1, "%s", word[1]);
	return 0;
}
