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

/* As the functions of struct isa, for an instruction that is decoded already. */
struct effect x86_effect_of(const struct decoded *decoded);
int x86_recipe_of(const struct isa *isa, const struct decoded *decoded, bool in_place,
		  struct recipe *recipe);

enum effect_kind x86_kind_of(const ZydisDecodedInstruction *insn);
bool x86_touches_memory(const struct decoded *decoded, const ZydisDecodedOperand *operand);
uint8_t x86_bytes_touched(const struct decoded *decoded, const ZydisDecodedOperand *access);
uint64_t x86_branch_target(const ZydisDecodedInstruction *insn, uint64_t address);
ZydisRegister x86_whole_register(ZydisRegister reg);
bool x86_has_plain_address(const struct isa *isa, const struct decoded *decoded,
			   const ZydisDecodedOperand *access);

extern const struct calling_convention x86_64_convention;
int x86_64_step(const struct isa *isa, struct bytes bytes, struct code_step *step);
