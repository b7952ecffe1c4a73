/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How BPF recomputes, from the interrupted registers, the address that an instruction touched. */
#pragma once

#include <linux/types.h>

#define MAX_RECIPES 16384
#define RECIPE_NO_REGISTER 0xff
#define RECIPE_CODE_BYTES 16

enum recipe_flag {
	RECIPE_VALID = 1 << 0,	   /* clear: decoded, but the address cannot be known */
	RECIPE_FROM_IP = 1 << 1,   /* add the sampled IP, so the load address does not matter */
	RECIPE_FS = 1 << 2,	   /* add the thread's FS base */
	RECIPE_ADDR32 = 1 << 3,	   /* the sum, before FS, wraps at 32 bits */
	RECIPE_UPDATE = 1 << 4,	   /* a load, after which the code stores to the same address */
	RECIPE_INDEX_U32 = 1 << 5, /* only the low half of the index counts */
	RECIPE_INDEX_S32 = 1 << 6, /* likewise, with its sign */
	RECIPE_TAGGED = 1 << 7,	   /* the CPU ignores the top byte of the sum */
};

/*
 * address = base + (index << shift) + displacement. Where the instruction has already moved its
 * base, the displacement undoes that.
 */
struct recipe {
	__s64 displacement;
	__u8 base;  /* a register, as its index among the 64-bit words of struct pt_regs */
	__u8 index; /* likewise */
	__u8 shift;
	__u8 flags;
	__u8 size;	 /* bytes touched */
	__u8 code_size;	 /* the instruction's length */
	__s8 code_start; /* its start, from the sampled IP: -code_size, or 0 for a rep string */
	__u8 pad;
	/* BPF compares these with memory, so a recipe dies with the code that it describes. */
	__u8 code[RECIPE_CODE_BYTES];
};
_Static_assert(sizeof(struct recipe) == 32, "struct recipe is a map value");

/* @base and @index are the values of those registers, or 0. The caller adds the FS base. */
static inline __attribute__((always_inline)) __u64 recipe_address(const struct recipe *recipe,
								  __u64 base, __u64 index, __u64 ip)
{
	__u64 address;

	if (recipe->flags & RECIPE_INDEX_U32)
		index = (__u32)index;
	if (recipe->flags & RECIPE_INDEX_S32)
		index = (__s64)(__s32)index;
	address = base + (index << (recipe->shift & 7)) + recipe->displacement;
	if (recipe->flags & RECIPE_FROM_IP)
		address += ip;
	if (recipe->flags & RECIPE_ADDR32)
		address = (__u32)address;
	/* Bit 55 tells the kernel's addresses from a program's. */
	return recipe->flags & RECIPE_TAGGED ? (__u64)((__s64)(address << 8) >> 8) : address;
}
