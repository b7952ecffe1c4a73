/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Instructions reduced to what they do with addresses, in terms that suit any architecture. */
#pragma once

#include "util/base.h"

/* The general registers go by their DWARF numbers. */
#define GENERAL_REGISTERS 32
#define REGISTER_NONE 0xff
#define REGISTER_ANY 0xfe /* stands for a number that no general register holds */

/* base + index * scale + displacement */
struct linear {
	int64_t displacement;
	int32_t scale;
	uint8_t base, index;
	bool is_address; /* the displacement was relative to the code, and is now an address */
};

/* Any number under @mask. A compiler scales an index this way in table[hash >> 20 & 1023]. */
static inline struct linear masked_number(uint64_t mask)
{
	int32_t scale = mask ? 1 << MIN(__builtin_ctzll(mask), 15) : 1;

	return (struct linear){ 0, scale, REGISTER_NONE, REGISTER_ANY };
}

enum step_action {
	STEP_OTHER,
	STEP_SUM,      /* .reg becomes .sum */
	STEP_PRODUCT,  /* likewise, with the index multiplied by register .second */
	STEP_SELECT,   /* it becomes .sum, or what register .second holds */
	STEP_LOAD,     /* it becomes the pointer-sized word at .sum */
	STEP_ADD_LOAD, /* that word is added to it */
	STEP_CALL,
	STEP_STORE, /* the pointer-sized word at .sum becomes .reg */
	STEP_PADDING,
};

enum step_flag {
	STEP_ACCESSES = BIT(0),	  /* .size bytes of data at .sum. Not set for saving registers */
	STEP_WRITES = BIT(1),	  /* to .sum */
	STEP_NARROW = BIT(2),	  /* the result is too short for a pointer */
	STEP_ENDS = BIT(3),	  /* the next instruction does not follow it */
	STEP_DISPATCHES = BIT(4), /* it jumps to a computed address */
	STEP_DISPATCHED = BIT(5), /* such a jump may land on it */
	STEP_PAIR = BIT(6),	  /* it loads or stores .second too, at the next word */
};

struct code_step {
	uint64_t address;
	uint64_t target; /* of a direct jump or call, else 0 */
	struct linear sum;
	uint32_t clobbers; /* BIT() of each register that changes; .reg is set after that */
	int16_t advance;   /* added to register .advanced after the access */
	uint8_t kind, flags, reg, second, advanced, length;
	uint8_t size; /* 0 if unknown */
};

struct calling_convention {
	uint8_t stack_pointer, frame_pointer, result;
	uint8_t pointer_size;
	int8_t entry_offset; /* of the stack pointer from the canonical frame address */
	/* Globals are reached in steps from some address nearby, which may lie in another one. */
	bool has_anchors;
};

/* All zero is empty. The caller frees .at. */
struct steps {
	struct code_step *at;
	size_t count, capacity;
	const struct calling_convention *convention;
	bool lost_targets; /* STEP_DISPATCHED may be missing somewhere */
};

struct code;

/* Appends the instructions from @start to @end. -ENOTSUP, -EILSEQ or -ENOMEM. */
int code_steps(struct code *code, uint64_t start, uint64_t end, struct steps *steps);
