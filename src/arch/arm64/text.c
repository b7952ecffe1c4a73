// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The text of an instruction is Capstone's. Version 4 knows Armv8.0, and nothing later. */
#include <capstone/capstone.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "arch/arm64/decode.h"

#define NAME_BYTES 4

static const char *register_name(char name[NAME_BYTES], char width, uint32_t number)
{
	if (number == 31)
		snprintf(name, NAME_BYTES, "%czr", width);
	else
		snprintf(name, NAME_BYTES, "%c%u", width, number % 32);
	return name;
}

static const char *base_name(char name[NAME_BYTES], uint32_t number)
{
	return number == ARM64_SP ? "sp" : register_name(name, 'x', number);
}

/* Every server has these, and they are what a listing is most often read for. */
static bool describe_atomic(const struct a64_insn *insn, char *text, size_t size)
{
	static const char *const names[] = { "ldadd",  "ldclr",	 "ldeor",  "ldset", "ldsmax",
					     "ldsmin", "ldumax", "ldumin", "swp" };
	uint32_t word = insn->word;
	bool compares = !bits(word, 29, 28), pair = compares && !bits(word, 23, 23);
	const char *suffix = insn->size == 1 ? "b" : insn->size == 2 ? "h" : "";
	char width = insn->size >> pair == 8 ? 'x' : 'w', a[NAME_BYTES], b[NAME_BYTES],
	     base[NAME_BYTES];

	if ((word & 0x3ffffc00) == 0x38bfc000) {
		snprintf(text, size, "ldapr%s %s, [%s]", suffix,
			 register_name(a, width, bits(word, 4, 0)),
			 base_name(base, insn->sum.base));
		return true;
	}
	if (!insn->atomic || insn->op != OP_LOAD_STORE)
		return false;
	snprintf(text, size, "%s%s%s%s %s, %s, [%s]",
		 pair	  ? "casp" :
		 compares ? "cas" :
			    names[bits(word, 15, 12)],
		 word & BIT(compares ? 22 : 23) ? "a" : "",
		 word & BIT(compares ? 15 : 22) ? "l" : "", suffix,
		 register_name(a, width, bits(word, 20, 16)),
		 register_name(b, width, bits(word, 4, 0)), base_name(base, insn->sum.base));
	return true;
}

/* Distributions build with these at the start and the end of nearly every function. */
static bool describe_protection(uint32_t word, char *text, size_t size)
{
	static const struct {
		uint32_t word;
		const char *text;
	} known[] = {
		{ 0xd503241f, "bti" },	   { ARM64_BTI_C, "bti c" },  { 0xd503249f, "bti j" },
		{ 0xd50324df, "bti jc" },  { 0xd503233f, "paciasp" }, { 0xd503237f, "pacibsp" },
		{ 0xd50323bf, "autiasp" }, { 0xd50323ff, "autibsp" }, { 0xd65f0bff, "retaa" },
		{ 0xd65f0fff, "retab" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].word == word)
			return snprintf(text, size, "%s", known[i].text);
	return false;
}

/* As an assembler would take it, and then what our own decoder knows. */
static void describe_word(const struct a64_insn *insn, char *text, size_t size)
{
	static const char *const ops[] = { [OP_LOAD] = " // load",
					   [OP_STORE] = " // store",
					   [OP_LOAD_STORE] = " // copy",
					   [OP_PREFETCH] = " // prefetch",
					   [OP_NONE] = "",
					   [OP_OTHER] = "" };
	char base[NAME_BYTES];

	snprintf(text, size, ".inst 0x%08" PRIx32 "%s%s%s", insn->word, ops[insn->op] ?: "",
		 insn->has_address ? ", base " : "",
		 insn->has_address ? base_name(base, insn->sum.base) : "");
}

static bool ask_capstone(struct bytes bytes, char *text, size_t size)
{
	cs_insn *insn;
	size_t count;
	csh handle;

	if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle))
		return false;
	count = cs_disasm(handle, bytes.at, ARM64_WIDTH, bytes.address, 1, &insn);
	if (count) {
		snprintf(text, size, "%.31s%s%.63s", insn->mnemonic, *insn->op_str ? " " : "",
			 insn->op_str);
		cs_free(insn, count);
	}
	cs_close(&handle);
	return count;
}

int arm64_describe(const struct isa *isa, struct bytes bytes, struct instruction *instruction)
{
	const size_t size = sizeof(instruction->text);
	struct a64_insn insn;

	if (!arm64_decode(bytes, &insn))
		return -EILSEQ;
	if (!describe_atomic(&insn, instruction->text, size) &&
	    !describe_protection(insn.word, instruction->text, size) &&
	    !ask_capstone(bytes, instruction->text, size))
		describe_word(&insn, instruction->text, size);
	instruction->size = ARM64_WIDTH;
	instruction->target = insn.target;
	return 0;
}
