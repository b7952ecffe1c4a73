// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What arm64 instructions do to the general registers, under the standard calling convention. */
#include "arch/arm64/decode.h"

#define CALL_CLOBBERS ((BIT(19) - 1) | BIT(ARM64_LR))

const struct calling_convention arm64_convention = {
	.stack_pointer = ARM64_SP,
	.frame_pointer = ARM64_FP,
	.result = 0,
	.pointer_size = ARM64_WORD,
	.has_anchors = true,
};

static bool is_pair(const struct a64_insn *insn)
{
	return insn->has_address &&
	       (bits(insn->word, 29, 27) == 5 || insn->second != REGISTER_NONE);
}

static uint8_t action_of(const struct a64_insn *insn)
{
	static const uint8_t actions[ARM64_FENCE + 1] = {
		[ARM64_SUM] = STEP_SUM,		[ARM64_PRODUCT] = STEP_PRODUCT,
		[ARM64_SELECT] = STEP_SELECT,	[ARM64_CALL] = STEP_CALL,
		[ARM64_PADDING] = STEP_PADDING,
	};

	if (insn->result == REGISTER_NONE && insn->form <= ARM64_SELECT &&
	    (!is_pair(insn) || insn->second == REGISTER_NONE))
		return STEP_OTHER;
	if (insn->has_address && insn->size == ARM64_WORD << is_pair(insn))
		return insn->op == OP_LOAD ? STEP_LOAD : STEP_STORE;
	return actions[insn->form];
}

/* The run of ones in an AND with an immediate that does not repeat; else 0. */
static uint64_t mask_of(uint32_t word)
{
	unsigned int width = bits(word, 31, 31) ? 64 : 32, rotation = bits(word, 21, 16);
	unsigned int ones = bits(word, 15, 10) + 1;

	if (bits(word, 30, 23) != 0x24 || bits(word, 22, 22) != (width == 64) || ones > rotation ||
	    rotation >= width)
		return 0;
	return ((1ULL << ones) - 1) << (width - rotation);
}

int arm64_step(const struct isa *isa, struct bytes bytes, struct code_step *step)
{
	struct a64_insn insn;
	uint64_t mask;

	if (!arm64_decode(bytes, &insn))
		return -EILSEQ;
	*step = (struct code_step){
		.address = bytes.address,
		.target = insn.target,
		.sum = insn.sum,
		.clobbers = insn.form == ARM64_CALL ? CALL_CLOBBERS : (uint32_t)insn.writes,
		.advance = (int16_t)insn.advance.displacement,
		.advanced = insn.advance.base,
		.kind = action_of(&insn),
		.flags = (insn.narrow ? STEP_NARROW : 0) | (arm64_goes_on(&insn) ? 0 : STEP_ENDS),
		.reg = insn.result,
		.second = insn.second,
		.length = ARM64_WIDTH,
		.size = insn.size,
	};
	mask = mask_of(insn.word);
	if (mask) {
		step->kind = STEP_SUM;
		step->sum = masked_number(mask);
	}
	if (insn.advance.index != REGISTER_NONE)
		step->clobbers |= BIT(insn.advance.base);
	if (insn.has_address)
		step->flags |= STEP_ACCESSES |
			       (insn.op == OP_STORE || insn.op == OP_LOAD_STORE ? STEP_WRITES : 0);
	if (is_pair(&insn))
		step->flags |= STEP_PAIR;
	if (insn.form == ARM64_JUMP && !insn.target)
		step->flags |= STEP_DISPATCHES;
	return 0;
}
