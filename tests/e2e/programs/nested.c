// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Compiled several times into one program, each time with another ENTRY. */
static volatile int level;

static inline __attribute__((always_inline)) void inner(int count)
{
	for (int i = 0; i < count; i++)
		level += level == 3 ? count * i : 1;
}

static inline __attribute__((always_inline)) void outer(int count)
{
	if (count > 3)
		inner(count);
	else
		inner(count * level);
	level--;
}

static __attribute__((noinline)) void work(int count)
{
	outer(count);
	outer(level);
}

int ENTRY(int count, char **words)
{
	work(count);
	return level;
}
