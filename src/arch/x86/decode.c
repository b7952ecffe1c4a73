// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* x86-64 and i386, decoded by Zydis. */
#include "arch/x86/decode.h"

#include <elf.h>
#include <string.h>

#include "arch/x86/opcode.h"
#include "arch/x86/plt.h"

/* Notes in struct flow on the instructions since the last jump. */
enum {
	SAW_OFFSET_LOAD = BIT(0),
	SAW_EPILOGUE = BIT(1),
};

static bool is_64_bit(const struct isa *isa)
{
	return isa->machine == EM_X86_64;
}

static ZydisDecoder decoder_for(const struct isa *isa, bool minimal)
{
	ZydisDecoder decoder;

	if (is_64_bit(isa))
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, minimal);
	/* Linux no longer enables MPX, and without it those instructions are no-ops. */
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, false);
	return decoder;
}

/* Gives the length, the mnemonic and the raw fields. */
static bool decode_minimal(const struct isa *isa, struct bytes bytes, ZydisDecodedInstruction *insn)
{
	ZydisDecoder decoder = decoder_for(isa, true);

	return ZYAN_SUCCESS(
		ZydisDecoderDecodeInstruction(&decoder, NULL, bytes.at, bytes.size, insn));
}

bool x86_decode(const struct isa *isa, struct bytes bytes, struct decoded *decoded)
{
	ZydisDecoder decoder = decoder_for(isa, false);

	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.at, bytes.size, &decoded->insn,
						   decoded->operands));
}

static unsigned int x86_length(const struct isa *isa, struct bytes bytes)
{
	ZydisDecodedInstruction insn;

	return decode_minimal(isa, bytes, &insn) ? insn.length : 0;
}

static bool x86_may_repeat(struct bytes bytes)
{
	static const uint8_t other_prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67 };

	for (size_t i = 0; i < bytes.size; i++) {
		if (bytes.at[i] == 0xf2 || bytes.at[i] == 0xf3)
			return true;
		if (!memchr(other_prefixes, bytes.at[i], sizeof(other_prefixes)))
			break;
	}
	return false;
}

enum effect_kind x86_kind_of(const ZydisDecodedInstruction *insn)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
		return EFFECT_TRANSFER;
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return EFFECT_PADDING;
	default:
		break;
	}
	if (insn->attributes &
	    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return EFFECT_REPEAT;
	return EFFECT_PLAIN;
}

/* lea and the long no-ops have an operand that looks like memory and is not touched. */
bool x86_touches_memory(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
		operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) &&
	       x86_kind_of(&decoded->insn) != EFFECT_PADDING;
}

/* Of two memory operands, the one that is written. NULL if there is none at all. */
static const ZydisDecodedOperand *main_access(const struct decoded *decoded)
{
	const ZydisDecodedOperand *access = NULL;

	for (unsigned int i = 0; i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (x86_touches_memory(decoded, operand) &&
		    (!access || (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)))
			access = operand;
		/* A call waits for its target, and not for the push of its return address. */
		if (access && decoded->insn.mnemonic == ZYDIS_MNEMONIC_CALL)
			break;
	}
	return access;
}

static uint8_t op_of(const struct decoded *decoded)
{
	unsigned int actions = 0;

	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_CLDEMOTE:
	case ZYDIS_MNEMONIC_CLFLUSH:
	case ZYDIS_MNEMONIC_CLFLUSHOPT:
	case ZYDIS_MNEMONIC_CLWB:
	case ZYDIS_MNEMONIC_INVLPG:
		return OP_OTHER;
	case ZYDIS_MNEMONIC_CLZERO:
		return OP_STORE;
	default:
		break;
	}
	if (decoded->insn.meta.category == ZYDIS_CATEGORY_PREFETCH ||
	    decoded->insn.meta.category == ZYDIS_CATEGORY_PREFETCHWT1)
		return OP_PREFETCH;
	for (unsigned int i = 0; i < decoded->insn.operand_count; i++)
		if (x86_touches_memory(decoded, &decoded->operands[i]))
			actions |= decoded->operands[i].actions;
	if (actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		return actions & ZYDIS_OPERAND_ACTION_MASK_READ ? OP_LOAD_STORE : OP_STORE;
	return actions ? OP_LOAD : OP_NONE;
}

/* 0 where a mask or a vector of indexes decides, or a whole register file is saved. */
uint8_t x86_bytes_touched(const struct decoded *decoded, const ZydisDecodedOperand *access)
{
	ZydisRegister mask = decoded->insn.avx.mask.reg;

	if (!access || access->mem.type == ZYDIS_MEMOP_TYPE_VSIB || access->size / 8 > UINT8_MAX ||
	    (mask != ZYDIS_REGISTER_NONE && mask != ZYDIS_REGISTER_K0))
		return 0;
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_MASKMOVDQU:
	case ZYDIS_MNEMONIC_MASKMOVQ:
	case ZYDIS_MNEMONIC_VMASKMOVDQU:
	case ZYDIS_MNEMONIC_VMASKMOVPD:
	case ZYDIS_MNEMONIC_VMASKMOVPS:
	case ZYDIS_MNEMONIC_VPMASKMOVD:
	case ZYDIS_MNEMONIC_VPMASKMOVQ:
		return 0;
	default:
		return op_of(decoded) == OP_PREFETCH ? 1 : access->size / 8;
	}
}

struct effect x86_effect_of(const struct decoded *decoded)
{
	const ZydisDecodedOperand *access = main_access(decoded);
	bool locked = (decoded->insn.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
		      (access && decoded->insn.mnemonic == ZYDIS_MNEMONIC_XCHG);

	return (struct effect){
		.kind = x86_kind_of(&decoded->insn),
		.length = decoded->insn.length,
		.op = op_of(decoded),
		.locked = locked ? LOCKED_YES : LOCKED_NO,
		.size = x86_bytes_touched(decoded, access),
	};
}

static int x86_effect(const struct isa *isa, struct bytes bytes, struct effect *effect)
{
	struct decoded decoded;

	if (!x86_decode(isa, bytes, &decoded))
		return -EILSEQ;
	*effect = x86_effect_of(&decoded);
	return 0;
}

uint64_t x86_branch_target(const ZydisDecodedInstruction *insn, uint64_t address)
{
	return insn->raw.imm[0].is_relative ? address + insn->length + insn->raw.imm[0].value.s : 0;
}

static bool has_memory_operand(const ZydisDecodedInstruction *insn)
{
	return (insn->attributes & ZYDIS_ATTRIB_HAS_MODRM) && insn->raw.modrm.mod != 3;
}

/* A displacement alone: from the next instruction in 64-bit code, from zero in 32-bit code. */
static bool has_fixed_address(const ZydisDecodedInstruction *insn)
{
	return has_memory_operand(insn) && insn->raw.modrm.mod == 0 && insn->raw.modrm.rm == 5;
}

static bool has_sib(const ZydisDecodedInstruction *insn)
{
	return has_memory_operand(insn) && insn->raw.modrm.rm == 4;
}

/* Compilers name a table by lea, as the displacement of an index, or as an immediate. */
static uint64_t reference_of(const struct isa *isa, const ZydisDecodedInstruction *insn,
			     uint64_t address)
{
	if (insn->mnemonic == ZYDIS_MNEMONIC_LEA && has_fixed_address(insn))
		return (is_64_bit(isa) ? address + insn->length : 0) + insn->raw.disp.value;
	if (has_sib(insn) && insn->raw.modrm.mod == 0 && insn->raw.sib.base == 5)
		return insn->raw.disp.value;
	if (insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->raw.imm[0].size >= 32)
		return insn->raw.imm[0].value.u;
	return 0;
}

static unsigned int table_needed(const ZydisDecodedInstruction *insn, unsigned int state)
{
	if (has_sib(insn))
		return TABLE_POINTERS;
	if (state & SAW_OFFSET_LOAD)
		return TABLE_OFFSETS;
	/* Through one fixed pointer, or with the frame taken down, it is a tail call. */
	return has_fixed_address(insn) || (state & SAW_EPILOGUE) ? 0 : TABLE_POINTERS;
}

static int x86_flow(const struct isa *isa, struct bytes bytes, struct flow *flow)
{
	ZydisDecodedInstruction insn;
	unsigned int state = flow->state;

	if (!decode_minimal(isa, bytes, &insn))
		return -EILSEQ;
	*flow = (struct flow){
		.length = insn.length,
		.target = x86_branch_target(&insn, bytes.address),
		.call = insn.mnemonic == ZYDIS_MNEMONIC_CALL,
		.landing = insn.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
			   insn.mnemonic == ZYDIS_MNEMONIC_ENDBR32,
		.reference = reference_of(isa, &insn, bytes.address),
	};
	if (insn.mnemonic == ZYDIS_MNEMONIC_JMP && !flow->target)
		flow->table = table_needed(&insn, state);
	else if (insn.mnemonic == ZYDIS_MNEMONIC_POP || insn.mnemonic == ZYDIS_MNEMONIC_LEAVE)
		flow->state = state | SAW_EPILOGUE;
	/* Without optimisation, gcc loads the offset with mov and widens it with cdqe. */
	else if ((insn.mnemonic == ZYDIS_MNEMONIC_MOVSXD && has_sib(&insn)) ||
		 insn.mnemonic == ZYDIS_MNEMONIC_CDQE)
		flow->state = state | SAW_OFFSET_LOAD;
	else if (!flow->target && !flow->call && insn.mnemonic != ZYDIS_MNEMONIC_RET)
		flow->state = state;
	flow->leaves = insn.mnemonic == ZYDIS_MNEMONIC_RET ||
		       (insn.mnemonic == ZYDIS_MNEMONIC_JMP && !flow->target && !flow->table);
	return 0;
}

ZydisRegister x86_whole_register(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return whole == ZYDIS_REGISTER_NONE ? reg : whole;
}

uint8_t x86_saved_register(ZydisRegister reg)
{
	/* In encoding order: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, then r8 to r15. */
	static const uint8_t words[] = { 10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0 };
	unsigned int number = x86_whole_register(reg) - ZYDIS_REGISTER_RAX;

	return number < ARRAY_SIZE(words) ? words[number] : RECIPE_NO_REGISTER;
}

static bool overwrites(const struct decoded *decoded, ZydisRegister reg)
{
	for (unsigned int i = 0; reg != ZYDIS_REGISTER_NONE && i < decoded->insn.operand_count;
	     i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    x86_whole_register(operand->reg.value) == x86_whole_register(reg))
			return true;
	}
	return false;
}

/* Whether base + index * scale + displacement, with FS at most, is the whole address. */
bool x86_has_plain_address(const struct isa *isa, const struct decoded *decoded,
			   const ZydisDecodedOperand *access)
{
	if (access->mem.type != ZYDIS_MEMOP_TYPE_MEM || decoded->insn.address_width == 16 ||
	    decoded->insn.meta.category == ZYDIS_CATEGORY_AMX_TILE ||
	    access->mem.segment == ZYDIS_REGISTER_GS ||
	    (access->mem.segment == ZYDIS_REGISTER_FS && !is_64_bit(isa)))
		return false;
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		/* A bit number in a register reaches beyond the operand. */
		return decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	case ZYDIS_MNEMONIC_XLAT:
		return false;
	default:
		return true;
	}
}

/* push and pop move the stack pointer, but by a known amount. */
static int stack_recipe(const struct decoded *decoded, struct recipe *recipe)
{
	const ZydisDecodedOperand *operand = &decoded->operands[0];

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return -ENODATA;
	recipe->displacement = 0;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_PUSH)
		return 0;
	recipe->displacement = -(int64_t)recipe->size;
	return x86_whole_register(operand->reg.value) == ZYDIS_REGISTER_RSP ? -ENODATA : 0;
}

int x86_recipe_of(const struct isa *isa, const struct decoded *decoded, bool in_place,
		  struct recipe *recipe)
{
	const ZydisDecodedOperand *access = main_access(decoded);

	if (!access || !x86_has_plain_address(isa, decoded, access))
		return -ENODATA;
	*recipe = (struct recipe){
		.displacement = access->mem.disp.value,
		.base = x86_saved_register(access->mem.base),
		.index = x86_saved_register(access->mem.index),
		.shift = access->mem.scale ? __builtin_ctz(access->mem.scale) : 0,
		.flags = RECIPE_VALID,
		.size = x86_bytes_touched(decoded, access),
	};
	/* The sampled IP is the next instruction's, which is what the CPU adds too. */
	if (access->mem.base == ZYDIS_REGISTER_RIP || access->mem.base == ZYDIS_REGISTER_EIP)
		recipe->flags |= RECIPE_FROM_IP;
	if (access->mem.segment == ZYDIS_REGISTER_FS)
		recipe->flags |= RECIPE_FS;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_PUSH ||
	    decoded->insn.mnemonic == ZYDIS_MNEMONIC_POP) {
		recipe->flags |= is_64_bit(isa) ? 0 : RECIPE_ADDR32;
		return stack_recipe(decoded, recipe);
	}
	if (decoded->insn.address_width == 32)
		recipe->flags |= RECIPE_ADDR32;
	if (in_place)
		return 0;
	/* Zydis does not list the pointers that every string instruction advances. */
	if (decoded->insn.meta.category == ZYDIS_CATEGORY_STRINGOP ||
	    decoded->insn.meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
	    overwrites(decoded, access->mem.base) || overwrites(decoded, access->mem.index) ||
	    overwrites(decoded, access->mem.segment))
		return -ENODATA;
	return 0;
}

static int x86_recipe(const struct isa *isa, struct bytes bytes, bool in_place,
		      struct recipe *recipe)
{
	struct decoded decoded;

	return x86_decode(isa, bytes, &decoded) ? x86_recipe_of(isa, &decoded, in_place, recipe) :
						  -EILSEQ;
}

static bool same_address(const ZydisDecodedOperandMem *a, const ZydisDecodedOperandMem *b)
{
	return a->segment == b->segment && a->base == b->base && a->index == b->index &&
	       a->scale == b->scale && a->disp.value == b->disp.value;
}

static bool x86_updates(const struct isa *isa, struct bytes bytes)
{
	const ZydisDecodedOperand *access;
	ZydisDecodedOperandMem loaded;
	struct decoded decoded;

	access = x86_decode(isa, bytes, &decoded) ? main_access(&decoded) : NULL;
	if (!access)
		return false;
	loaded = access->mem;
	while (x86_kind_of(&decoded.insn) == EFFECT_PLAIN && !overwrites(&decoded, loaded.base) &&
	       !overwrites(&decoded, loaded.index)) {
		bytes.at += decoded.insn.length;
		bytes.size -= decoded.insn.length;
		if (!x86_decode(isa, bytes, &decoded))
			break;
		if (loaded.base == ZYDIS_REGISTER_RIP)
			loaded.disp.value -= decoded.insn.length;
		access = main_access(&decoded);
		if (access && (access->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    same_address(&access->mem, &loaded))
			return true;
	}
	return false;
}

/* Intel syntax: Zydis 4.0's AT&T style invents suffixes and drops the star of indirect jumps. */
static int x86_describe(const struct isa *isa, struct bytes bytes, struct instruction *instruction)
{
	static const ZydisFormatterProperty unpadded[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};
	ZydisFormatter formatter;
	struct decoded decoded;

	if (!x86_decode(isa, bytes, &decoded))
		return -EILSEQ;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true);
	for (size_t i = 0; i < ARRAY_SIZE(unpadded); i++)
		ZydisFormatterSetProperty(&formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
	if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		    &formatter, &decoded.insn, decoded.operands, decoded.insn.operand_count_visible,
		    instruction->text, sizeof(instruction->text), bytes.address, NULL)))
		return -EILSEQ;
	instruction->size = decoded.insn.length;
	instruction->target = x86_branch_target(&decoded.insn, bytes.address);
	return 0;
}

const struct isa isa_x86_64 = {
	.machine = EM_X86_64,
	.pointer_size = 8,
	.length = x86_length,
	.opcode_key = x86_64_opcode_key,
	.may_repeat = x86_may_repeat,
	.updates = x86_updates,
	.effect = x86_effect,
	.flow = x86_flow,
	.recipe = x86_recipe,
	.describe = x86_describe,
	.plt_stub = x86_plt_stub,
	.operation = x86_operation,
	.step = x86_64_step,
	.convention = &x86_64_convention,
};

const struct isa isa_i386 = {
	.machine = EM_386,
	.pointer_size = 4,
	.length = x86_length,
	.may_repeat = x86_may_repeat,
	.updates = x86_updates,
	.effect = x86_effect,
	.flow = x86_flow,
	.recipe = x86_recipe,
	.describe = x86_describe,
	.plt_stub = x86_plt_stub,
	.operation = x86_operation,
};
