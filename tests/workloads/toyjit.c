// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A runtime that compiles two loops. It spins in the first until SIGUSR1, with the line of the
 * second half written in its perf map; then it ends that line and spins in the second.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "countdown.h"

static volatile sig_atomic_t advanced;

static void advance(int number)
{
	advanced = 1;
}

int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	int map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	if (code == MAP_FAILED || map < 0)
		return 1;
	signal(SIGUSR1, advance);
	put_countdown(code, 16);
	put_countdown(code + 64, 16);
	dprintf(map, "%lx 10 first loop\n%lx 10 sec", (long)code, (long)code + 64);
	while (!advanced)
		((void (*)(void))code)();
	dprintf(map, "ond loop\n");
	for (;;)
		((void (*)(void))(code + 64))();
}
