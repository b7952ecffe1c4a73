// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Takes 500 page faults in a function of its own, and 100 in the vDSO. With an argument it stays.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096

__attribute__((noinline)) static void touch_pages(volatile char *pages)
{
	for (int i = 0; i < 500; i++)
		pages[i * PAGE] = 1;
}

int main(int argc, char **argv)
{
	char *pages = mmap(NULL, 600 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		abort();
	madvise(pages, 600 * PAGE, MADV_NOHUGEPAGE);
	touch_pages(pages);
	for (int i = 500; i < 600; i++)
		time((time_t *)(pages + i * PAGE));
	if (argc > 1)
		pause();
	return 0;
}
