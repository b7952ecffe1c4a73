/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The loops of addresses.c for x86-64. */
#pragma once

#ifdef TWIN
#define TWIN_REGISTER "%%rsi"
#else
#define TWIN_REGISTER "%%rdi"
#endif

__attribute__((noipa)) int twin(uint64_t *first, uint64_t *second, long count)
{
	while (count--)
		asm volatile("lock incq (" TWIN_REGISTER ")"
			     :
			     : "D"(first), "S"(second)
			     : "memory");
	return TWIN_NUMBER;
}

LOOP base(void)
{
	for (int i = 0; i < BATCH; i++)
		asm volatile("lock incq -16(%0)" : : "r"(&by_base[3]) : "memory");
}

LOOP scaled(void)
{
	for (int i = 0; i < BATCH; i++)
		asm volatile("lock incl 4(%0,%1,8)" : : "r"(by_index), "r"(42L) : "memory");
}

LOOP rip(void)
{
	for (int i = 0; i < BATCH; i++)
		asm volatile("lock addq $1, by_rip+24(%%rip)" : : : "memory");
}

LOOP tls(void)
{
	long offset = (char *)&by_tls[5] - (char *)__builtin_thread_pointer();

	for (int i = 0; i < BATCH; i++)
		asm volatile("lock incq %%fs:(%0)" : : "r"(offset) : "memory");
}

/* Backwards, which no CPU turns into a fast block operation. */
LOOP rep(void)
{
	for (int i = 0; i < 100; i++) {
		uint64_t *at = &by_rep[4095], count = 4096;

		asm volatile("std; rep stosq; cld" : "+D"(at), "+c"(count) : "a"(0) : "memory");
	}
}

/* Afterwards the register holds the decoy's address. */
LOOP overwritten(void)
{
	for (int i = 0; i < BATCH; i++) {
		uint64_t *at = by_base;

		by_base[0] = (uintptr_t)decoy;
		asm volatile("xchg %0, (%0)" : "+r"(at) : : "memory");
	}
}

/* A loop of one instruction follows a store to the decoy, which runs only on the way in. */
LOOP target(void)
{
	long count = BATCH * 10L;

	asm volatile("movq $0, (%1)\n"
		     "1: loop 1b"
		     : "+c"(count)
		     : "r"(decoy)
		     : "memory");
}
