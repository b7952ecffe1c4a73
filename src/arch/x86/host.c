// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/host.h"

#include <asm/ptrace.h>
#include <emmintrin.h>
#include <stddef.h>

/* Only five levels reach a direct map that lies below this. */
#define FOUR_LEVEL_KERNEL_START 0xffff800000000000

struct host_paging host_paging(uint64_t known, unsigned int page_shift, unsigned int address_bits)
{
	unsigned int top = known >= FOUR_LEVEL_KERNEL_START ? 39 : 48;

	return (struct host_paging){ 1ULL << 30, true, { top, top } };
}

/* In assembly, so that no compiler puts anything before the load. */
__asm__(".pushsection .text\n"
	".globl host_load\n"
	".type host_load, @function\n"
	"host_load: movb (%rdi), %al\n"
	"ret\n"
	".size host_load, . - host_load\n"
	".popsection");

struct recipe host_load_recipe(void)
{
	return (struct recipe){
		.base = offsetof(struct pt_regs, rdi) / sizeof(long),
		.index = RECIPE_NO_REGISTER,
		.flags = RECIPE_VALID,
		.size = 1,
	};
}

uint64_t host_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

void host_flush(const void *address)
{
	_mm_clflush(address);
	_mm_mfence();
}

__asm__(".pushsection .text\n"
	".globl host_chase, host_chase_load, host_chase_after, host_chase_end\n"
	".type host_chase, @function\n"
	".balign 64\n"
	"host_chase: .rept 4; nop; .endr\n"
	"host_chase_load: mov (%rdi), %rdi\n"
	"host_chase_after: .rept 8; nop; .endr\n"
	"test %rdi, %rdi; jnz host_chase\n"
	"ret\n"
	"host_chase_end: .size host_chase, . - host_chase\n"
	".popsection");

bool host_skid_is_known(void)
{
	return true;
}
