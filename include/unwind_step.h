/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From one frame to its caller's, alike in BPF and over the stack copy of a recording. */
#pragma once

#include "unwind_table.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))
#define UNWIND_WORD 8

enum unwind_result { UNWIND_MORE, UNWIND_WHOLE, UNWIND_STOPPED };

/* Whoever includes this file defines it: the word of the stack at @address, or 0. */
UNWIND_INLINE __u64 unwind_read(const void *stack, __u64 address);

UNWIND_INLINE __u64 unwind_value(const struct unwind_frame *frame, const void *stack, int index)
{
	return frame->saved[index] ? unwind_read(stack, frame->values[index]) :
				     frame->values[index];
}

UNWIND_INLINE void unwind_restore(struct unwind_frame *frame, int index, int slot, __u64 origin,
				  __u64 fp)
{
	if (slot == SLOT_UNCHANGED)
		return;
	frame->saved[index] = slot != SLOT_LOST;
	frame->values[index] = slot < 0		  ? origin + (__s64)slot * UNWIND_WORD :
			       slot == SLOT_AT_FP ? fp :
						    0;
}

/* Outer frames are named by the byte before. No call precedes a signal's IP or its trampoline. */
UNWIND_INLINE __u64 unwind_frame_address(const struct unwind_frame *frame, struct unwind_row row,
					 bool innermost)
{
	return frame->ip + (!innermost && (!frame->returns || row.kind == UNWIND_SIGNAL));
}

/* @other is the value of the row's base if that is not a register that is followed, or else 0. */
UNWIND_INLINE enum unwind_result unwind_step(struct unwind_frame *frame, struct unwind_row row,
					     const void *stack, __u64 other)
{
	bool chained = row.kind == UNWIND_NO_RULE, signal = row.kind == UNWIND_SIGNAL;
	__u64 fp = 0, base, at, cfa;

	if (row.kind >= UNWIND_OUTERMOST)
		return row.kind == UNWIND_OUTERMOST ? UNWIND_WHOLE : UNWIND_STOPPED;
	if (chained)
		row = (struct unwind_row){ .slots = { SLOT_AT_FP, SLOT_LOST },
					   .base = UNWIND_FP,
					   .offset = 2 * UNWIND_WORD };
	if (row.base == UNWIND_FP || row.slots[UNWIND_FP] == SLOT_AT_FP)
		fp = unwind_value(frame, stack, UNWIND_FP);
	base = row.base == UNWIND_SP	? frame->sp :
	       row.base == UNWIND_FP	? fp :
	       row.base == UNWIND_SPARE ? unwind_value(frame, stack, UNWIND_SPARE) :
					  other;
	/* A null frame pointer ends a chain of them. Anywhere else it is just a number. */
	if (!base)
		return chained && frame->chained ? UNWIND_WHOLE : UNWIND_STOPPED;
	at = base + row.offset;
	cfa = row.kind <= UNWIND_OFFSET ? at : unwind_read(stack, at);
	cfa += row.kind == UNWIND_STORED_SP ? UNWIND_WORD : 0;
	/* Runtimes and signal handlers switch stacks, but a plain offset can only lead upward. */
	if (cfa % UNWIND_WORD || cfa == frame->sp || (row.base == UNWIND_SP && at < frame->sp))
		return UNWIND_STOPPED;
	frame->ip = unwind_read(stack, signal ? at + UNWIND_WORD : cfa - UNWIND_WORD);
	frame->sp = cfa;
	frame->returns = !signal;
	frame->chained = chained;
	unwind_restore(frame, UNWIND_FP, row.slots[UNWIND_FP], signal ? at : cfa, fp);
	unwind_restore(frame, UNWIND_SPARE, row.slots[UNWIND_SPARE], signal ? at : cfa, fp);
	return (__s64)frame->ip >= UNWIND_PAGE_BYTES ? UNWIND_MORE : UNWIND_STOPPED;
}
