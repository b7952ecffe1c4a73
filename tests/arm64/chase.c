// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A loop that starts with a load which overwrites its own base. Only a sample whose IP is on that
 * load can have its address. Usage: chase CPU_SECONDS
 */
#include <stdlib.h>
#include <time.h>

struct link {
	long before;
	struct link *next;
} only_link = { .next = &only_link };

int main(int argc, char **argv)
{
	while ((double)clock() / CLOCKS_PER_SEC < strtod(argv[1], NULL)) {
		struct link *link = &only_link;
		long count = 1000000;

		asm volatile("1: ldr %0, [%0, #8]; subs %1, %1, #1; b.ne 1b"
			     : "+r"(link), "+r"(count)
			     :
			     : "cc", "memory");
	}
	return 0;
}
