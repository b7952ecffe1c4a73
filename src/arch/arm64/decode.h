/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Inside the arm64 decoder: what its files share. Fields go by their names in Arm's manual. */
#pragma once

#include "arch/walk.h"

#define ARM64_WIDTH 4 /* of an instruction */
#define ARM64_WORD 8

/* DWARF and struct pt_regs number the registers alike. The zero register is REGISTER_NONE. */
enum { ARM64_IP0 = 16, ARM64_IP1, ARM64_FP = 29, ARM64_LR, ARM64_SP };

#define ARM64_NOP 0xd503201f
#define ARM64_BTI_C 0xd503245f
#define ARM64_SAVE_IP0_AND_LR 0xa9bf7bf0 /* only a PLT's header does that */

enum arm64_form {
	ARM64_PLAIN,
	ARM64_SUM,     /* .result becomes .sum */
	ARM64_PRODUCT, /* likewise, with the index multiplied by register .second */
	ARM64_SELECT,  /* it becomes .sum or register .second */
	ARM64_BRANCH,  /* on a condition */
	ARM64_JUMP,    /* to .target, or else to .sum */
	ARM64_CALL,    /* likewise */
	ARM64_RETURN,
	ARM64_SYSCALL,
	ARM64_TRAP,
	ARM64_PADDING,
	ARM64_LANDING,
	ARM64_FENCE,
};

/* What an instruction does to the exclusive monitor. */
enum arm64_monitor { MONITOR_KEPT, MONITOR_SET, MONITOR_TESTED, MONITOR_CLEARED };

struct a64_insn {
	uint32_t word;
	uint64_t address, target;
	uint64_t reads, writes; /* as in struct operation; write-back is not among them */
	struct linear sum;	/* the address of an access, from the registers before it */
	struct linear advance;	/* what write-back makes of the base, if it has a base */
	enum arm64_form form;
	enum arm64_monitor monitor;
	uint8_t op, size;	/* as in struct blame */
	uint8_t result, second; /* the general registers that a plain load or store moves */
	uint8_t extension;	/* of the index: RECIPE_INDEX_U32, RECIPE_INDEX_S32 or 0 */
	bool has_address;	/* the access is at .sum */
	bool atomic, narrow, slow;
};

static inline uint32_t bits(uint32_t word, unsigned int high, unsigned int low)
{
	return word >> low & ((2U << (high - low)) - 1);
}

static inline int64_t signed_bits(uint32_t word, unsigned int high, unsigned int low)
{
	return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

/* The register whose number starts at bit @low, where 31 is zero and not the stack pointer. */
static inline uint8_t arm64_register(uint32_t word, unsigned int low)
{
	return bits(word, low + 4, low) == ARM64_SP ? REGISTER_NONE : bits(word, low + 4, low);
}

static inline uint64_t arm64_vector_bit(unsigned int number)
{
	return 1ULL << (MAX_REGISTERS + number % 32);
}

/* Whether it changes general register @reg, by write-back too. */
static inline bool arm64_changes(const struct a64_insn *insn, uint8_t reg)
{
	return ((insn->writes | register_bit(insn->advance.base)) & register_bit(reg));
}

static inline bool arm64_goes_on(const struct a64_insn *insn)
{
	return insn->form != ARM64_JUMP && insn->form != ARM64_RETURN && insn->form != ARM64_TRAP;
}

/* Any word decodes as something. False only if the bytes are too few, or out of line. */
bool arm64_decode(struct bytes bytes, struct a64_insn *insn);
bool arm64_decode_at(const struct code_source *source, uint64_t address, struct a64_insn *insn);

/* Completes @insn if its word is in one of the classes that touch memory. */
bool arm64_decode_access(struct a64_insn *insn);

extern const struct calling_convention arm64_convention;

int arm64_step(const struct isa *isa, struct bytes bytes, struct code_step *step);
int arm64_describe(const struct isa *isa, struct bytes bytes, struct instruction *instruction);
bool arm64_may_stop(const struct code_source *source, uint64_t address);
int arm64_jump_table(struct code_reader *reader, uint64_t start, uint64_t jump,
		     struct jump_table *table);
int arm64_plt_stub(const struct code_source *source, uint64_t section, uint64_t address,
		   struct plt_stub *stub);
