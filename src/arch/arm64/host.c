// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/host.h"

#define MEMORY_SECTION_BYTES (128 << 20)
#define WIDEST_ADDRESS 52

static unsigned int top_shift(unsigned int page_shift, unsigned int address_bits)
{
	unsigned int index_bits = page_shift - 3;

	return page_shift + (address_bits - 1 - page_shift) / index_bits * index_bits;
}

/* A kernel with 52-bit addresses keeps programs within 48 bits, unless they ask for more. */
struct host_paging host_paging(uint64_t known, unsigned int page_shift, unsigned int address_bits)
{
	return (struct host_paging){ MEMORY_SECTION_BYTES,
				     false,
				     { top_shift(page_shift, address_bits),
				       top_shift(page_shift, WIDEST_ADDRESS) } };
}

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

uint64_t host_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
	return ticks;
}

void host_flush(const void *address)
{
	__asm__ volatile("dc civac, %0; dsb sy" : : "r"(address) : "memory");
}

__asm__(".pushsection .text\n"
	".globl host_chase, host_chase_load, host_chase_after, host_chase_end\n"
	".type host_chase, %function\n"
	".balign 64\n"
	"host_chase: .rept 4; nop; .endr\n"
	"host_chase_load: ldr x0, [x0]\n"
	"host_chase_after: .rept 8; nop; .endr\n"
	"cbnz x0, host_chase\n"
	"ret\n"
	"host_chase_end: .size host_chase, . - host_chase\n"
	".popsection");

bool host_skid_is_known(void)
{
	return false;
}
