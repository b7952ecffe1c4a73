// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Variables of many shapes, and a function to ask for the line of. */
typedef struct {
	long hits;
	char tag;
} slot;

struct {
	int generation;
	unsigned int low : 8, high : 8;
	volatile slot slots[2][3];
	union {
		char *text;
		long number;
	};
} stats;

int main(int argc, char **argv)
{
	static short history[64];

	history[argc]++;
	return history[stats.generation];
}
