// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/host.h"

/* In assembly, so that no compiler puts anything before the load. */
__asm__(".pushsection .text\n"
	".globl host_load\n"
	".type host_load, %function\n"
	".balign 4\n"
	"host_load: ldrb w1, [x0]\n"
	"ret\n"
	".size host_load, . - host_load\n"
	".popsection");

struct recipe host_load_recipe(void)
{
	return (struct recipe){
		.base = 0, .index = RECIPE_NO_REGISTER, .flags = RECIPE_VALID, .size = 1
	};
}

void host_flush(const void *address)
{
	__asm__ volatile("dc civac, %0; dsb sy" : : "r"(address) : "memory");
}
