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
	if (cfa % UNWIND_WORD || cfa == frame->sp ||
	    (row.base == UNWIND_SP && row.kind != UNWIND_STORED_SP && at < frame->sp))
		return UNWIND_STOPPED;
	frame->ip = unwind_read(stack, signal ? at + UNWIND_WORD : cfa - UNWIND_WORD);
	frame->sp = cfa;
	frame->returns = !signal;
	frame->chained = chained;
	unwind_restore(frame, UNWIND_FP, row.slots[UNWIND_FP], signal ? at : cfa, fp);
	unwind_restore(frame, UNWIND_SPARE, row.slots[UNWIND_SPARE], signal ? at : cfa, fp);
	return (__s64)frame->ip >= UNWIND_PAGE_BYTES ? UNWIND_MORE : UNWIND_STOPPED;
}

UNWIND_INLINE __u64 unwind_slot_address(int slot, __u64 base, __u64 origin)
{
	return slot < 0 ? origin + (__s64)slot * UNWIND_WORD :
			  base + (__u64)(slot - SLOT_AT_BASE) * UNWIND_WORD;
}

UNWIND_INLINE bool unwind_is_saved(int slot)
{
	return slot < 0 || slot >= SLOT_AT_BASE;
}

/* As unwind_step(), where a call leaves its return address in a register. Nothing is read late. */
UNWIND_INLINE enum unwind_result unwind_step_linked(struct unwind_frame *frame,
						    struct unwind_row row, const void *stack,
						    __u64 other)
{
	bool chained = row.kind == UNWIND_NO_RULE, signal = row.kind == UNWIND_SIGNAL;
	__u64 fp = frame->values[UNWIND_FP], link = frame->values[UNWIND_LINK], base, at;
	int fp_slot, link_slot;

	if (row.kind >= UNWIND_OUTERMOST)
		return row.kind == UNWIND_OUTERMOST ? UNWIND_WHOLE : UNWIND_STOPPED;
	if (chained)
		row = (struct unwind_row){ .slots = { -2, -1 },
					   .base = UNWIND_FP,
					   .offset = 2 * UNWIND_WORD };
	fp_slot = (int)row.slots[UNWIND_FP];
	link_slot = (int)row.slots[UNWIND_LINK];
	base = row.base == UNWIND_SP ? frame->sp : row.base == UNWIND_FP ? fp : other;
	/*
	 * The saved pair of frame pointer and link register may lie anywhere in its frame, so a
	 * step along the chain loses the stack pointer. The next rule says how far that is from the
	 * pair.
	 */
	if (frame->chained && row.base == UNWIND_SP) {
		base = fp - unwind_slot_address(fp_slot, 0, (__s64)row.offset);
		/* The kernel puts a pair above a signal's frame, at no fixed distance. */
		if (signal || !unwind_is_saved(fp_slot) || link_slot != fp_slot + 1 ||
		    fp < frame->sp)
			return UNWIND_STOPPED;
	}
	if (!base)
		return chained && frame->chained ? UNWIND_WHOLE : UNWIND_STOPPED;
	at = base + row.offset;
	if (at % UNWIND_WORD || (row.base == UNWIND_SP && at < frame->sp) ||
	    (link_slot != SLOT_UNCHANGED && at == frame->sp))
		return UNWIND_STOPPED;
	if (fp_slot != SLOT_UNCHANGED)
		fp = fp_slot == SLOT_LOST ?
			     0 :
			     unwind_read(stack, unwind_slot_address(fp_slot, base, at));
	if (link_slot != SLOT_UNCHANGED)
		link = unwind_read(stack, unwind_slot_address(link_slot, base, at));
	frame->ip = signal ? unwind_read(stack, at + UNWIND_WORD) : link;
	frame->ip &= (1ULL << (frame->address_bits & 63)) - 1;
	frame->sp = signal ? unwind_read(stack, at) : at;
	frame->values[UNWIND_FP] = fp;
	/* A call has overwritten it, and a signal has not. */
	frame->values[UNWIND_LINK] = signal ? link : 0;
	frame->returns = !signal;
	frame->chained = chained;
	return frame->ip >= UNWIND_PAGE_BYTES ? UNWIND_MORE : UNWIND_STOPPED;
}
