// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One function, reached three times as often one way as the other. Usage: callers CPU_SECONDS */
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline)) void

static volatile unsigned long total;

FRAME checksum(int rounds);
FRAME handle_read(void);
FRAME handle_write(void);

/* The array gives this leaf a frame, without which its caller would be missing from stacks. */
FRAME checksum(int rounds)
{
	volatile unsigned long words[64];

	for (int i = 0; i < rounds; i++)
		words[i % 64] = total++;
	total += words[0];
}

FRAME handle_read(void)
{
	checksum(300000);
	total++;
}

FRAME handle_write(void)
{
	checksum(100000);
	total++;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	while ((double)clock() < strtod(argv[1], NULL) * CLOCKS_PER_SEC) {
		handle_read();
		handle_write();
	}
	return 0;
}
