/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Lengths of instructions, remembered by their first bytes. Compiled code repeats a few thousand
 * such heads, and a look-up costs a fraction of decoding. All zero is an empty memo.
 */
#pragma once

#include "resolve/code/isa.h"

struct lengths {
	uint64_t *slots;      /* made once an object has proved large enough to repay them */
	unsigned int decoded; /* instructions until then */
};

/* 0 if the bytes start no instruction. */
unsigned int lengths_get(struct lengths *lengths, const struct isa *isa, const struct bytes *bytes);

size_t lengths_memory(const struct lengths *lengths);
void lengths_release(struct lengths *lengths);
