// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* gcc splits the first function and joins it again. It inlines the second into itself. */
#include <stdio.h>

static volatile int level;

int split(int count)
{
	if (__builtin_expect(!level, 1))
		return 0;
	printf("%d\n", count);
	printf("%d %d\n", level, count);
	printf("%d %d %d\n", level, level, count);
	return level;
}

int recursive(int count)
{
	return count < 2 ? level : recursive(count - 1) + recursive(count - 2);
}

int main(int count, char **words)
{
	return level ? split(count) : recursive(count);
}
