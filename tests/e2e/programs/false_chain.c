// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Spins while the frame pointer's register points at a list that looks like a chain of frames. */

static struct node {
	struct node *next;
	unsigned long value;
} ring[2] = { { &ring[1], 1UL << 40 }, { &ring[0], 1UL << 41 } };

int main(void)
{
	register struct node *node __asm__("rbp") = ring;

	for (long i = 0; i < 500000000; i++)
		__asm__ volatile("" : : "r"(node));
	return 0;
}
