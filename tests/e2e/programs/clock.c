// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Spends a tenth of a second in the vDSO. */
#include <time.h>

int main(void)
{
	struct timespec now;

	while (clock() < CLOCKS_PER_SEC / 10)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	return 0;
}
