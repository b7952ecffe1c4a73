/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an instruction set must tell about its instructions. No function here keeps state. */
#pragma once

#include "arch/instruction.h"
#include "arch/step.h"

#define MAX_INSTRUCTION_BYTES 15

/* Bytes of code and the address of the first. They may end before the instruction does. */
struct bytes {
	const uint8_t *at;
	size_t size;
	uint64_t address;
};

static inline struct bytes bytes_skip(struct bytes bytes, size_t count)
{
	return (struct bytes){ bytes.at + count, bytes.size - count, bytes.address + count };
}

enum effect_kind {
	EFFECT_PLAIN,
	EFFECT_TRANSFER, /* a call, jump, return or trap: other code may run before the next one */
	EFFECT_PADDING,	 /* as a rule it stands before a loop, and the loop is what ran */
	EFFECT_REPEAT,	 /* an interrupt leaves the IP on it */
};

/* What one instruction does. */
struct effect {
	enum effect_kind kind;
	unsigned int length;
	uint8_t op, locked, size; /* as in struct blame */
};

/* Instructions with one key have the same effect, and the same length but for their own bytes. */
struct opcode_key {
	uint32_t number; /* below 2^24; 0 if the instruction has no key */
	uint32_t own_bytes;
};

enum table_kind {
	TABLE_OFFSETS = BIT(0),	 /* 32-bit distances from the table's start */
	TABLE_POINTERS = BIT(1), /* addresses */
};

/* Where one instruction may send control. */
struct flow {
	unsigned int length;
	uint64_t target;    /* of a direct jump or call, else 0 */
	bool call;	    /* .target is called */
	bool leaves;	    /* a return, or a tail call through a pointer */
	bool landing;	    /* it marks itself as the target of indirect branches */
	bool computed;	    /* an indirect jump, of which isa->jump_table() knows more */
	uint64_t reference; /* an address that it mentions: perhaps a jump table or a label */
	unsigned int table; /* an indirect jump within the function: the enum table_kind it needs */
	unsigned int state; /* the isa's notes on the instructions before; 0 at the start */
};

/* A computed jump goes to .origin + .scale * one of the entries. */
struct jump_table {
	uint64_t address, origin;
	unsigned int count; /* 0 if unknown */
	unsigned int entry_size, scale;
	bool is_signed;
};

/* Registers that can form an address are numbered as in struct recipe, and below this. */
#define MAX_REGISTERS 32

static inline uint64_t register_bit(uint8_t number)
{
	return number < MAX_REGISTERS ? 1ULL << number : 0;
}

/* What one instruction does to registers, memory and control. */
struct operation {
	uint64_t address;
	uint64_t next, target;	/* where control may go on and where it may jump; 0 if nowhere */
	uint64_t reads, writes; /* register_bit()s, and above them the isa's other registers */
	struct recipe recipe;	/* with its code, for the registers before it runs */
	/* If .linear, the register that it writes becomes .constant plus these. */
	struct term {
		uint8_t source;
		int64_t factor;
	} terms[2];
	uint64_t constant;
	uint8_t length, op;
	bool linear, calls, repeats, on_stack;
	bool advances; /* besides .writes, it makes that sum of the register of its first term */
	bool fences;   /* its only work is to wait for earlier stores */
	bool slow;     /* it takes many cycles even with its operands at hand */
};

struct code_reader;

struct isa {
	unsigned int machine;
	unsigned int pointer_size;
	unsigned int width; /* of every instruction, or 0 if they differ */
	/* The instruction's length, or 0 if there is none. */
	unsigned int (*length)(const struct isa *isa, struct bytes bytes);
	/* May be NULL. */
	struct opcode_key (*opcode_key)(const struct bytes *bytes);
	/* A quick test: false if the instruction is certainly not EFFECT_REPEAT. */
	bool (*may_repeat)(struct bytes bytes);
	/* Whether the bytes start with a load, and store to its address before any branch. */
	bool (*updates)(const struct isa *isa, struct bytes bytes);

	/* The rest return 0, or -EILSEQ if the bytes start no instruction. */

	int (*effect)(const struct isa *isa, struct bytes bytes, struct effect *effect);
	/* Called on a function's instructions in order, with the same @flow. */
	int (*flow)(const struct isa *isa, struct bytes bytes, struct flow *flow);
	/*
	 * Fills all but the recipe's code, for registers as they are once the instruction is done
	 * or, if @in_place, while it repeats. -ENODATA if they do not give the address.
	 */
	int (*recipe)(const struct isa *isa, struct bytes bytes, bool in_place,
		      struct recipe *recipe);
	int (*describe)(const struct isa *isa, struct bytes bytes, struct instruction *instruction);

	/* As code_plt_stub(). */
	int (*plt_stub)(const struct code_source *source, uint64_t section, uint64_t address,
			struct plt_stub *stub);
	/* 0 or -EILSEQ. */
	int (*operation)(const struct isa *isa, struct bytes bytes, struct operation *operation);
	/* Both NULL if types cannot be followed in its code. */
	int (*step)(const struct isa *isa, struct bytes bytes, struct code_step *step);
	const struct calling_convention *convention;
	/*
	 * For a .computed jump in the function at @start. -ENOENT if it is a tail call, and
	 * -ENODATA if nothing tells where it goes.
	 */
	int (*jump_table)(struct code_reader *reader, uint64_t start, uint64_t jump,
			  struct jump_table *table);
	/* Whether a thread gets past a breakpoint at @address. NULL if it always does. */
	bool (*may_stop)(const struct code_source *source, uint64_t address);
};

extern const struct isa isa_x86_64, isa_i386, isa_arm64;
