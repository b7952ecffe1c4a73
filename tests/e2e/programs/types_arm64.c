// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What only arm64 code has. It is read and never run. */
#include <stdint.h>

#define TOUCH __attribute__((noinline))

static volatile struct first {
	long a, b;
} first, other_first;
static volatile struct second {
	long c, d;
} second;
static volatile struct third {
	long e[4], f;
} third;

struct holder {
	struct first *first;
	struct second *second;
	struct third *thirds;
};

TOUCH void touch_anchor(long value)
{
	first.b = value;
	second.d = value;
	third.f = value;
}

TOUCH void touch_pair(struct holder *holder)
{
	uintptr_t one = (uintptr_t)holder->first, two = (uintptr_t)holder->second;

	*(volatile long *)one = 1;
	*(volatile long *)two = 2;
}

TOUCH void touch_product(struct holder *holder, int i)
{
	holder->thirds[i].f = 1;
}

TOUCH void touch_either_global(int which)
{
	*(which ? &other_first.a : &second.c) = 1;
}

/* The word of data gets the label $d, and the code after it $x. */
__asm__(".text; .arch armv8.5-a+sve; .type unsized, %function; unsized: b 1f; .word 7; 1: ret;"
	".type listed, %function; listed: ldp x1, x2, [x0, #16]; ldaddal w1, w2, [x0];"
	"casp x2, x3, x4, x5, [sp]; ld1b z0.b, p0/z, [x1];"
	"bti j; paciasp; retab; .size listed, . - listed");

int main(void)
{
	return 0;
}
