// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every linker's stub is adrp x16, ldr x17 and br x17, with more for BTI and signed pointers. */
#include "arch/arm64/decode.h"

#define MAX_STUB_BYTES 24
#define BRK 0xd4200000

static uint32_t word_at(const struct code_source *source, uint64_t address)
{
	struct a64_insn insn;

	return arm64_decode_at(source, address, &insn) ? insn.word : 0;
}

static bool is_filler(uint32_t word)
{
	return word == ARM64_NOP || (word & 0xffe0001f) == BRK;
}

static bool read_stub(const struct code_source *source, uint64_t at, struct plt_stub *stub)
{
	uint32_t before = word_at(source, at - ARM64_WIDTH);
	struct a64_insn page, insn;

	if (!arm64_decode_at(source, at, &page) || !page.sum.is_address ||
	    page.result != ARM64_IP0 || before == ARM64_SAVE_IP0_AND_LR ||
	    !arm64_decode_at(source, at + ARM64_WIDTH, &insn) || insn.op != OP_LOAD ||
	    insn.sum.base != ARM64_IP0)
		return false;
	*stub = (struct plt_stub){ before == ARM64_BTI_C ? at - ARM64_WIDTH : at, at,
				   (uint64_t)page.sum.displacement + insn.sum.displacement };
	for (insn.form = ARM64_PLAIN; insn.form != ARM64_JUMP; stub->end += ARM64_WIDTH)
		if (stub->end - stub->start == MAX_STUB_BYTES ||
		    !arm64_decode_at(source, stub->end, &insn))
			return false;
	while (stub->end - stub->start < MAX_STUB_BYTES && is_filler(word_at(source, stub->end)))
		stub->end += ARM64_WIDTH;
	return true;
}

int arm64_plt_stub(const struct code_source *source, uint64_t section, uint64_t address,
		   struct plt_stub *stub)
{
	uint64_t after = address - address % ARM64_WIDTH + ARM64_WIDTH;

	for (uint64_t back = 0; back <= MAX_STUB_BYTES && after - back >= section;
	     back += ARM64_WIDTH)
		if (read_stub(source, after - back, stub) && stub->start <= address)
			return address < stub->end ? 0 : -ENOENT;
	return -ENOENT;
}
