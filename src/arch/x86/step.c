// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What x86-64 instructions do to the general registers, under the System V calling convention. */
#include "arch/x86/decode.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15 };

#define WORD_BYTES 8
#define CALL_CLOBBERS                                                                          \
	(BIT(RAX) | BIT(RDX) | BIT(RCX) | BIT(RSI) | BIT(RDI) | BIT(R8) | BIT(R9) | BIT(R10) | \
	 BIT(R11))

const struct calling_convention x86_64_convention = { RSP, RBP, RAX, WORD_BYTES, -WORD_BYTES };

static uint8_t dwarf_number(ZydisRegister reg)
{
	static const uint8_t numbers[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					   R8,	R9,  R10, R11, R12, R13, R14, R15 };
	unsigned int encoding = x86_whole_register(reg) - ZYDIS_REGISTER_RAX;

	if (reg == ZYDIS_REGISTER_NONE)
		return REGISTER_NONE;
	return encoding < ARRAY_SIZE(numbers) ? numbers[encoding] : REGISTER_ANY;
}

/* A write to fewer than 32 bits leaves the rest of the register as it was. */
static uint8_t general_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32 ?
		       dwarf_number(operand->reg.value) :
		       REGISTER_ANY;
}

static struct linear address_of(const ZydisDecodedOperand *operand, const struct code_step *step)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;

	if (mem->base == ZYDIS_REGISTER_RIP)
		return (struct linear){ step->address + step->length + mem->disp.value, 0,
					REGISTER_NONE, REGISTER_NONE, true };
	return (struct linear){ mem->disp.value, mem->scale, dwarf_number(mem->base),
				dwarf_number(mem->index) };
}

static bool is_string_op(const struct decoded *decoded)
{
	return decoded->insn.meta.category == ZYDIS_CATEGORY_STRINGOP;
}

/* With two operands in memory, nothing tells which of them a sample is about. */
static void find_access(const struct isa *isa, const struct decoded *decoded,
			struct code_step *step)
{
	const ZydisDecodedOperand *access = NULL;
	unsigned int count = is_string_op(decoded) ? decoded->insn.operand_count :
						     decoded->insn.operand_count_visible;

	for (unsigned int i = 0; i < count; i++) {
		if (!x86_touches_memory(decoded, &decoded->operands[i]))
			continue;
		if (access)
			return;
		access = &decoded->operands[i];
	}
	if (!access || !x86_has_plain_address(isa, decoded, access) ||
	    access->mem.segment == ZYDIS_REGISTER_FS || decoded->insn.address_width != 64)
		return;
	step->sum = address_of(access, step);
	step->size = x86_bytes_touched(decoded, access);
	step->flags |= STEP_ACCESSES;
	step->flags |= access->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? STEP_WRITES : 0;
	if (x86_kind_of(&decoded->insn) == EFFECT_REPEAT) {
		step->sum.index = REGISTER_ANY;
		step->sum.scale = step->size;
	}
}

static uint32_t clobbers_of(const struct decoded *decoded)
{
	/* Zydis does not list the pointers that every string instruction advances. */
	uint32_t clobbers = is_string_op(decoded) ? BIT(RSI) | BIT(RDI) : 0;

	for (unsigned int i = 0; i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		uint8_t reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ?
				      dwarf_number(operand->reg.value) :
				      REGISTER_NONE;

		if (reg < GENERAL_REGISTERS && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			clobbers |= BIT(reg);
	}
	return clobbers | (decoded->insn.mnemonic == ZYDIS_MNEMONIC_SYSCALL ? BIT(RAX) : 0);
}

/* What an instruction without an access leaves in its first operand, @reg, if that is a sum. */
static bool find_sum(const struct decoded *decoded, const struct code_step *step, uint8_t reg,
		     struct linear *sum)
{
	const ZydisDecodedOperand *second = &decoded->operands[1], *third = &decoded->operands[2];
	bool is_number = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	uint8_t source = is_number ? REGISTER_NONE : general_register(second);
	int64_t number = is_number ? second->imm.value.s : 0;

	*sum = (struct linear){ number, 1, source, REGISTER_NONE };
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		return true;
	case ZYDIS_MNEMONIC_LEA:
		*sum = address_of(second, step);
		return true;
	case ZYDIS_MNEMONIC_ADD:
		*sum = (struct linear){ number, 1, reg, source };
		return true;
	case ZYDIS_MNEMONIC_SUB:
		*sum = (struct linear){ -number, -1, reg, source };
		return true;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		number = decoded->insn.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
		*sum = (struct linear){ number, 0, reg, REGISTER_NONE };
		return true;
	case ZYDIS_MNEMONIC_XOR:
		sum->base = REGISTER_NONE;
		return source == reg;
	case ZYDIS_MNEMONIC_SHL:
		*sum = (struct linear){ 0, 1 << (number & 15), REGISTER_NONE, reg };
		return is_number && number >= 0 && number < 16;
	case ZYDIS_MNEMONIC_AND:
		*sum = masked_number(number);
		return true;
	case ZYDIS_MNEMONIC_IMUL:
		if (decoded->insn.operand_count_visible != 3)
			return false;
		*sum = (struct linear){ 0, (int32_t)third->imm.value.s, REGISTER_NONE, source };
		return true;
	default:
		return false;
	}
}

static void find_result(const struct decoded *decoded, struct code_step *step)
{
	const ZydisDecodedOperand *first = &decoded->operands[0];
	uint8_t reg = general_register(first);

	if (step->flags & STEP_ACCESSES) {
		step->reg = step->flags & STEP_WRITES ? general_register(first + 1) : reg;
		if (step->size != WORD_BYTES || step->reg >= GENERAL_REGISTERS)
			return;
		if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_MOV)
			step->kind = step->flags & STEP_WRITES ? STEP_STORE : STEP_LOAD;
		if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_ADD && !(step->flags & STEP_WRITES))
			step->kind = STEP_ADD_LOAD;
		return;
	}
	if (reg >= GENERAL_REGISTERS)
		return;
	step->reg = step->second = reg;
	step->flags |= first->size < 64 ? STEP_NARROW : 0;
	if (find_sum(decoded, step, reg, &step->sum))
		step->kind = STEP_SUM;
	else if (decoded->insn.meta.category == ZYDIS_CATEGORY_CMOV)
		step->kind = STEP_SELECT;
}

static void move_stack(const struct decoded *decoded, struct code_step *step, int direction)
{
	step->clobbers &= ~BIT(RSP);
	step->advanced = RSP;
	step->advance = direction * decoded->insn.operand_width / 8;
	if (step->flags & STEP_ACCESSES)
		return;
	step->sum = (struct linear){ MIN(step->advance, 0), 0, RSP, REGISTER_NONE };
	step->size = WORD_BYTES;
	step->flags |= direction < 0 ? STEP_WRITES : 0;
}

int x86_64_step(const struct isa *isa, struct bytes bytes, struct code_step *step)
{
	struct decoded decoded = { 0 };

	if (!x86_decode(isa, bytes, &decoded))
		return -EILSEQ;
	*step = (struct code_step){ .address = bytes.address,
				    .target = x86_branch_target(&decoded.insn, bytes.address),
				    .clobbers = clobbers_of(&decoded),
				    .length = decoded.insn.length };
	find_access(isa, &decoded, step);
	switch (decoded.insn.mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		step->kind = STEP_CALL;
		step->clobbers = CALL_CLOBBERS;
		break;
	case ZYDIS_MNEMONIC_JMP:
		step->flags |= STEP_ENDS | (step->target ? 0 : STEP_DISPATCHES);
		break;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_UD2:
		step->flags |= STEP_ENDS;
		break;
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_INT3:
		step->kind = STEP_PADDING;
		break;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
		move_stack(&decoded, step, decoded.insn.mnemonic == ZYDIS_MNEMONIC_POP ? 1 : -1);
		break;
	case ZYDIS_MNEMONIC_CDQE:
		/* It widens an index, and so changes nothing that we follow. */
		*step = (struct code_step){ step->address,    .sum = { 0, 0, RAX, REGISTER_NONE },
					    .kind = STEP_SUM, .flags = STEP_NARROW,
					    .reg = RAX,	      .length = step->length };
		break;
	default:
		find_result(&decoded, step);
	}
	return 0;
}
