// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* arm64 instructions in the terms of arch/isa.h. */
#include <elf.h>
#include <string.h>

#include "arch/arm64/decode.h"

static bool transfers(const struct a64_insn *insn)
{
	return insn->form >= ARM64_BRANCH && insn->form <= ARM64_TRAP;
}

static bool is_padding(const struct a64_insn *insn)
{
	return insn->form == ARM64_PADDING || insn->form == ARM64_LANDING;
}

static unsigned int arm64_length(const struct isa *isa, struct bytes bytes)
{
	return bytes.size >= ARM64_WIDTH ? ARM64_WIDTH : 0;
}

static bool arm64_may_repeat(struct bytes bytes)
{
	return false;
}

static int arm64_effect(const struct isa *isa, struct bytes bytes, struct effect *effect)
{
	struct a64_insn insn;

	if (!arm64_decode(bytes, &insn))
		return -EILSEQ;
	*effect = (struct effect){ EFFECT_PLAIN, ARM64_WIDTH, insn.op,
				   insn.atomic ? LOCKED_YES : LOCKED_NO, insn.size };
	if (transfers(&insn) || is_padding(&insn))
		effect->kind = transfers(&insn) ? EFFECT_TRANSFER : EFFECT_PADDING;
	return 0;
}

static int arm64_flow(const struct isa *isa, struct bytes bytes, struct flow *flow)
{
	struct a64_insn insn;

	if (!arm64_decode(bytes, &insn))
		return -EILSEQ;
	*flow = (struct flow){
		.length = ARM64_WIDTH,
		.target = insn.target,
		.call = insn.form == ARM64_CALL,
		.leaves = insn.form == ARM64_RETURN,
		.landing = insn.form == ARM64_LANDING,
		.computed = insn.form == ARM64_JUMP && !insn.target,
		/* adr may name a label, whereas adrp names a page. */
		.reference = (insn.word & 0x9f000000) == 0x10000000 ? insn.sum.displacement : 0,
	};
	return 0;
}

/* For the registers and the IP as they are before it runs. */
static struct recipe recipe_before(const struct a64_insn *insn)
{
	const struct linear *sum = &insn->sum;

	if (!insn->has_address)
		return (struct recipe){ .base = RECIPE_NO_REGISTER, .index = RECIPE_NO_REGISTER };
	return (struct recipe){
		.displacement =
			(int64_t)(sum->displacement - (sum->is_address ? insn->address : 0)),
		.base = sum->base,
		.index = sum->index,
		.shift = sum->scale ? __builtin_ctz(sum->scale) : 0,
		.flags = RECIPE_VALID | insn->extension |
			 (sum->is_address ? RECIPE_FROM_IP : RECIPE_TAGGED),
		.size = insn->size,
	};
}

static bool loses_address(const struct a64_insn *insn)
{
	return !insn->has_address || insn->advance.index != REGISTER_NONE ||
	       (insn->writes & (register_bit(insn->sum.base) | register_bit(insn->sum.index)));
}

static int arm64_recipe(const struct isa *isa, struct bytes bytes, bool in_place,
			struct recipe *recipe)
{
	struct a64_insn insn;

	if (!arm64_decode(bytes, &insn))
		return -EILSEQ;
	if (loses_address(&insn))
		return -ENODATA;
	*recipe = recipe_before(&insn);
	recipe->displacement -= insn.sum.is_address ? ARM64_WIDTH : insn.advance.displacement;
	return 0;
}

static bool arm64_updates(const struct isa *isa, struct bytes bytes)
{
	struct a64_insn load, insn;

	if (!arm64_decode(bytes, &load) || loses_address(&load))
		return false;
	load.sum.displacement -= load.advance.displacement;
	while (arm64_decode(bytes = bytes_skip(bytes, ARM64_WIDTH), &insn) && !transfers(&insn)) {
		if (insn.has_address && (insn.op == OP_STORE || insn.op == OP_LOAD_STORE) &&
		    insn.sum.base == load.sum.base && insn.sum.index == load.sum.index &&
		    insn.sum.scale == load.sum.scale &&
		    insn.sum.displacement == load.sum.displacement)
			return true;
		if (arm64_changes(&insn, load.sum.base) || arm64_changes(&insn, load.sum.index))
			break;
	}
	return false;
}

static int arm64_operation(const struct isa *isa, struct bytes bytes, struct operation *operation)
{
	const struct linear *sum;
	struct a64_insn insn;
	bool calls, advances;

	if (!arm64_decode(bytes, &insn))
		return -EILSEQ;
	calls = insn.form == ARM64_CALL || insn.form == ARM64_SYSCALL;
	advances = insn.advance.base != REGISTER_NONE;
	sum = advances ? &insn.advance : &insn.sum;
	*operation = (struct operation){
		.address = bytes.address,
		.next = arm64_goes_on(&insn) ? bytes.address + ARM64_WIDTH : 0,
		.target = calls ? 0 : insn.target,
		.reads = insn.reads,
		.writes = calls ? UINT64_MAX : insn.writes,
		.recipe = recipe_before(&insn),
		.terms = { { sum->base, 1 }, { sum->index, sum->scale } },
		.constant = sum->displacement,
		.length = ARM64_WIDTH,
		.op = insn.op,
		.linear = insn.form == ARM64_SUM,
		.advances = advances,
		.calls = calls,
		.on_stack = insn.has_address && insn.sum.index == REGISTER_NONE &&
			    (insn.sum.base == ARM64_SP || insn.sum.base == ARM64_FP),
		.fences = insn.form == ARM64_FENCE,
		.slow = insn.slow,
	};
	operation->recipe.code_size = ARM64_WIDTH;
	memcpy(operation->recipe.code, bytes.at, ARM64_WIDTH);
	return 0;
}

const struct isa isa_arm64 = {
	.machine = EM_AARCH64,
	.pointer_size = ARM64_WORD,
	.width = ARM64_WIDTH,
	.length = arm64_length,
	.may_repeat = arm64_may_repeat,
	.updates = arm64_updates,
	.effect = arm64_effect,
	.flow = arm64_flow,
	.recipe = arm64_recipe,
	.describe = arm64_describe,
	.plt_stub = arm64_plt_stub,
	.operation = arm64_operation,
	.step = arm64_step,
	.convention = &arm64_convention,
	.jump_table = arm64_jump_table,
	.may_stop = arm64_may_stop,
};
