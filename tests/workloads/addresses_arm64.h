/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The loops of addresses.c for arm64, each with the nearest form that it has. */
#pragma once

#include "emulation.h"

#define REPEAT(instruction, ...)        \
	for (int i = 0; i < BATCH; i++) \
	asm volatile(LAST_IN_PAGE(instruction) : : __VA_ARGS__ : "x9", "memory")

__attribute__((noipa)) int twin(uint64_t *first, uint64_t *second, long count)
{
	while (count--)
		asm volatile(LAST_IN_PAGE(".if %c2; ldr x9, [%1]; .else; ldr x9, [%0]; .endif")
			     :
			     : "r"(first), "r"(second), "i"(TWIN_NUMBER)
			     : "x9", "memory");
	return TWIN_NUMBER;
}

LOOP base(void)
{
	REPEAT("ldur x9, [%0, #-16]", "r"(&by_base[3]));
}

/* Only the low half of the index counts, and it is negative. */
LOOP scaled(void)
{
	REPEAT("ldr w9, [%0, %w1, sxtw #2]", "r"(&by_index[44]), "r"(0x1fffffffdL));
}

/* The top byte of a pointer is a tag, which the CPU ignores. */
LOOP rip(void)
{
	REPEAT("ldr x9, [%0, #24]", "r"((uintptr_t)by_rip | 0x5aUL << 56));
}

LOOP tls(void)
{
	char *thread = __builtin_thread_pointer();

	REPEAT("str xzr, [%0, %1]", "r"(thread), "r"((char *)&by_tls[5] - thread));
}

/* Afterwards the register is one word further. */
LOOP rep(void)
{
	for (int i = 0; i < 100; i++)
		for (uint64_t *at = &by_rep[4095]; at != by_rep;)
			asm volatile(LAST_IN_PAGE("str xzr, [%0], #-8") : "+r"(at) : : "memory");
}

/* Afterwards the register holds the decoy's address. */
LOOP overwritten(void)
{
	by_base[0] = (uintptr_t)decoy;
	for (int i = 0; i < BATCH; i++) {
		uint64_t *at = by_base;

		asm volatile(LAST_IN_PAGE("ldr %0, [%0]") : "+r"(at) : : "memory");
	}
}

/* A loop follows a store to the decoy, which runs only on the way in. */
LOOP target(void)
{
	long count = BATCH * 10L;

	asm volatile("str xzr, [%1]; 1: subs %0, %0, #1; b.ne 1b"
		     : "+r"(count)
		     : "r"(decoy)
		     : "cc", "memory");
}
