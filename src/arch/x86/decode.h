/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Inside the x86 decoder: what its files share. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/isa.h"

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_decode(const struct isa *isa, struct bytes bytes, struct decoded *decoded);

/* The register's place among the words of struct pt_regs, which 32-bit tasks share. */
uint8_t x86_saved_register(ZydisRegister reg);

int x86_operation(const struct isa *isa, struct bytes bytes, struct operation *operation);
