// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds the table of a computed jump by reading back from it. gcc and clang load an entry of one,
 * two or four bytes, scale it and add it to a label. Computed gotos and Go load whole pointers.
 */
#include "arch/arm64/decode.h"

#define BLOCK_INSTRUCTIONS 16	  /* a switch's own instructions lie this close to its jump */
#define HOISTED_INSTRUCTIONS 4096 /* the addresses may be set up before a long loop */
#define CONDITION_HI 8		  /* and 9 is LS */

struct backward {
	struct code_reader *reader;
	uint64_t start;
};

/* Replaces @insn with the one before it. */
static bool previous(const struct backward *code, struct a64_insn *insn)
{
	if (insn->address <= code->start || code->reader->allowance < ARM64_WIDTH)
		return false;
	code->reader->allowance -= ARM64_WIDTH;
	return arm64_decode_at(&code->reader->source, insn->address - ARM64_WIDTH, insn);
}

/* Replaces @insn with the nearest one before it that sets @reg. */
static bool find_source(const struct backward *code, uint8_t reg, struct a64_insn *insn)
{
	for (int i = 0; i < BLOCK_INSTRUCTIONS && previous(code, insn); i++)
		if (arm64_changes(insn, reg))
			return true;
	return false;
}

/* The address that @reg holds at @insn, or 0. An epilogue on the way belongs to another path. */
static uint64_t find_address(const struct backward *code, uint8_t reg, struct a64_insn insn)
{
	uint64_t address = 0, leaves = 0;

	for (int i = 0; i < HOISTED_INSTRUCTIONS && previous(code, &insn); i++) {
		leaves = arm64_goes_on(&insn) ? leaves : insn.address;
		if (!arm64_changes(&insn, reg) ||
		    (insn.op == OP_LOAD && insn.sum.base == ARM64_SP &&
		     leaves - insn.address <= BLOCK_INSTRUCTIONS * ARM64_WIDTH))
			continue;
		if (insn.form != ARM64_SUM || insn.sum.index != REGISTER_NONE)
			break;
		address += insn.sum.displacement;
		if (insn.sum.is_address)
			return address;
		reg = insn.sum.base;
	}
	return 0;
}

/* The number of cases, from the comparison that guards the index of @insn, or 0. */
static unsigned int find_count(const struct backward *code, struct a64_insn insn)
{
	uint8_t index = insn.sum.index;
	bool guarded = false;

	for (int i = 0; i < BLOCK_INSTRUCTIONS && previous(code, &insn); i++) {
		if ((insn.word & 0x7fc0001f) == 0x7100001f) /* cmp */
			return guarded && insn.sum.base == index ? 1 - insn.sum.displacement : 0;
		guarded |= (insn.word & 0xff00001e) == (0x54000000 | CONDITION_HI);
		if (!arm64_changes(&insn, index))
			continue;
		if (insn.form != ARM64_SUM || insn.sum.displacement ||
		    insn.sum.index != REGISTER_NONE)
			break;
		index = insn.sum.base;
	}
	return 0;
}

static bool is_entry(const struct a64_insn *insn)
{
	return insn->op == OP_LOAD && insn->sum.index != REGISTER_NONE &&
	       insn->sum.scale == insn->size && insn->size <= sizeof(uint64_t);
}

/* @sum is the addition whose result is jumped to. */
static bool find_offsets(const struct backward *code, const struct a64_insn *sum,
			 struct a64_insn *entry, struct jump_table *table)
{
	*entry = *sum;
	if (sum->sum.scale <= 0 || !find_source(code, sum->sum.index, entry) || !is_entry(entry))
		return false;
	table->origin = find_address(code, sum->sum.base, *sum);
	table->scale = sum->sum.scale;
	table->is_signed =
		bits(entry->word, 23, 23) || (bits(sum->word, 21, 21) && bits(sum->word, 15, 15));
	return table->origin;
}

/* A jump within a function leaves its frame standing. */
static bool is_tail_call(const struct backward *code, struct a64_insn insn)
{
	if (insn.sum.base == ARM64_IP0 || insn.sum.base == ARM64_IP1)
		return true;
	for (int i = 0; i < HOISTED_INSTRUCTIONS && previous(code, &insn); i++)
		if (arm64_changes(&insn, ARM64_SP))
			return i < BLOCK_INSTRUCTIONS &&
			       (insn.op == OP_NONE ? insn.sum : insn.advance).displacement > 0;
	return insn.address == code->start;
}

int arm64_jump_table(struct code_reader *reader, uint64_t start, uint64_t jump,
		     struct jump_table *table)
{
	const struct backward code = { reader, start };
	struct a64_insn branch, source, entry;

	if (!arm64_decode_at(&reader->source, jump, &branch))
		return -ENODATA;
	*table = (struct jump_table){ .scale = 1 };
	source = branch;
	if (!find_source(&code, branch.sum.base, &source))
		source = branch;
	entry = source;
	if (source.form == ARM64_SUM && source.sum.index != REGISTER_NONE) {
		if (!find_offsets(&code, &source, &entry, table))
			return -ENODATA;
	} else if (!is_entry(&entry) || !find_address(&code, entry.sum.base, entry)) {
		return is_tail_call(&code, branch) ? -ENOENT : -ENODATA;
	}
	table->address = find_address(&code, entry.sum.base, entry);
	table->entry_size = entry.size;
	table->count = find_count(&code, entry);
	return table->address ? 0 : -ENODATA;
}
