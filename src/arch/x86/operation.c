// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What an x86 instruction does to registers and to the flow of control. */
#include <string.h>

#include "arch/x86/decode.h"

#define FLAGS_BIT 31 /* no register has that number */
#define FIRST_VECTOR_BIT 32

static uint64_t bit_of(ZydisRegister reg)
{
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return 1ULL << (FIRST_VECTOR_BIT + ZydisRegisterGetId(reg));
	case ZYDIS_REGCLASS_FLAGS:
		return 1ULL << FLAGS_BIT;
	default:
		return register_bit(x86_saved_register(reg));
	}
}

static void note_registers(const struct decoded *decoded, struct operation *operation)
{
	for (unsigned int i = 0; i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			operation->reads |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
			operation->on_stack |= operand->mem.segment == ZYDIS_REGISTER_SS &&
					       operand->mem.index == ZYDIS_REGISTER_NONE;
		}
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			operation->writes |= bit_of(operand->reg.value);
		if (operand->actions &
		    (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
			operation->reads |= bit_of(operand->reg.value);
	}
	/* The idiom for zero. */
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_XOR && operation->op == OP_NONE &&
	    decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    decoded->operands[0].reg.value == decoded->operands[1].reg.value)
		operation->reads = 0;
}

/* Adds @factor times a register, an immediate or the address of a lea. */
static void add_operand(struct operation *operation, const ZydisDecodedOperand *operand,
			int64_t factor)
{
	struct term *term = &operation->terms[!!operation->terms[0].factor];

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		operation->constant += factor * operand->imm.value.u;
		return;
	}
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		*term = (struct term){ x86_saved_register(operand->reg.value), factor };
		operation->linear &= term->source != RECIPE_NO_REGISTER;
		return;
	}
	operation->constant = operand->mem.disp.value;
	operation->terms[0] = (struct term){ x86_saved_register(operand->mem.base), 1 };
	operation->terms[1] =
		(struct term){ x86_saved_register(operand->mem.index), operand->mem.scale };
	operation->linear &= operand->mem.base != ZYDIS_REGISTER_RIP;
}

/* The arithmetic that compilers use to step through arrays. An index is taken not to wrap. */
static void note_arithmetic(const struct decoded *decoded, struct operation *operation)
{
	const ZydisDecodedOperand *into = &decoded->operands[0], *from = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->insn.mnemonic;

	operation->linear = operation->op == OP_NONE && decoded->insn.operand_width >= 32;
	if (!operation->linear)
		return;
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_LEA:
		add_operand(operation, from, 1);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		add_operand(operation, into, 1);
		add_operand(operation, from, mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
		break;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		add_operand(operation, into, 1);
		operation->constant = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
		break;
	case ZYDIS_MNEMONIC_SHL:
		operation->linear = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
		add_operand(operation, into, 1LL << (from->imm.value.u & 31));
		break;
	default:
		operation->linear = false;
	}
}

static void note_control(const struct decoded *decoded, struct operation *operation)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	uint64_t next = operation->address + insn->length;

	operation->next = next;
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_INTERRUPT:
		operation->next = 0;
		/* fallthrough */
	case ZYDIS_CATEGORY_COND_BR:
		operation->target =
			insn->raw.imm[0].is_relative ? next + insn->raw.imm[0].value.s : 0;
		break;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
		operation->calls = true;
		break;
	default:
		break;
	}
}

static bool is_slow(const ZydisDecodedInstruction *insn)
{
	const char *name = ZydisMnemonicGetString(insn->mnemonic);

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_PAUSE:
	case ZYDIS_MNEMONIC_RDRAND:
	case ZYDIS_MNEMONIC_RDSEED:
	case ZYDIS_MNEMONIC_RDTSC:
	case ZYDIS_MNEMONIC_RDTSCP:
	case ZYDIS_MNEMONIC_TPAUSE:
		return true;
	default:
		return strstr(name, "div") || strstr(name, "sqrt");
	}
}

/* Compilers prefer a locked addition of nothing, on the stack, to mfence. */
static bool is_fence(const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;

	if (decoded->insn.attributes & ZYDIS_ATTRIB_HAS_LOCK)
		return operands[0].mem.base == ZYDIS_REGISTER_RSP &&
		       operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operands[1].imm.value.u;
	return decoded->insn.mnemonic == ZYDIS_MNEMONIC_MFENCE;
}

/* The recipe for after the instruction, turned into one for before it. */
static void note_access(const struct isa *isa, struct bytes bytes, const struct decoded *decoded,
			struct operation *operation)
{
	struct recipe *recipe = &operation->recipe;

	if (operation->op == OP_NONE || operation->op == OP_OTHER ||
	    x86_recipe_of(isa, decoded, true, recipe)) {
		*recipe =
			(struct recipe){ .base = RECIPE_NO_REGISTER, .index = RECIPE_NO_REGISTER };
		return;
	}
	if (recipe->flags & RECIPE_FROM_IP)
		recipe->displacement += operation->length;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_PUSH)
		recipe->displacement -= recipe->size;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_POP)
		recipe->displacement += recipe->size;
	recipe->code_size = operation->length;
	memcpy(recipe->code, bytes.at, operation->length);
}

int x86_operation(const struct isa *isa, struct bytes bytes, struct operation *operation)
{
	struct decoded decoded;
	struct effect effect;

	if (!x86_decode(isa, bytes, &decoded))
		return -EILSEQ;
	effect = x86_effect_of(&decoded);
	*operation = (struct operation){
		.address = bytes.address,
		.length = effect.length,
		.op = effect.op,
		.repeats = effect.kind == EFFECT_REPEAT,
		.fences = is_fence(&decoded),
		.slow = is_slow(&decoded.insn),
	};
	note_control(&decoded, operation);
	note_registers(&decoded, operation);
	note_arithmetic(&decoded, operation);
	note_access(isa, bytes, &decoded, operation);
	/* It counts down to zero. */
	if (operation->repeats)
		operation->terms[0] = (struct term){ x86_saved_register(ZYDIS_REGISTER_RCX), -1 };
	if (operation->calls)
		operation->writes = UINT64_MAX;
	return 0;
}
