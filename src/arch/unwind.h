/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What DWARF's rules for a frame come to on each instruction set. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/isa.h"
#include "unwind_table.h"

#define UNWIND_MAX_OFFSET (1 << 23)
#define UNWIND_DWARF_REGISTERS 33
#define UNWIND_INSTRUCTION_BYTES 4
#define UNWIND_STUB_BYTES 32 /* how far infer_rows() may look beyond its instructions */

struct unwind_isa {
	unsigned int machine;
	/* The row, without its start, for @address in @frame. Lowers *@end if it ends sooner. */
	struct unwind_row (*row_of)(Dwarf_Frame *frame, uint64_t address, uint64_t *end);
	/*
	 * Where the toolchain or the kernel leaves code without rules: a row for each of the first
	 * @count instructions, from the code alone. Each has UNWIND_INSTRUCTION_BYTES. May be NULL.
	 */
	void (*infer_rows)(struct bytes code, struct unwind_row *rows, size_t count);
	/* Whether this value of perf's sample_regs_user is this isa's, and enough to start from. */
	bool (*knows_registers)(uint64_t mask);
	/* The bit in that mask of each register, in the order of DWARF; NULL if they agree. */
	const uint8_t *perf_bits;
	uint8_t register_count;
	uint8_t ip, sp, followed[UNWIND_SP]; /* DWARF numbers */
	/* Not 0 if a call leaves its return address in a register: as in struct unwind_frame. */
	uint8_t address_bits;
};

extern const struct unwind_isa unwind_x86_64, unwind_arm64;

/* By EM_ number; NULL if its code cannot be unwound. */
const struct unwind_isa *unwind_isa_of(unsigned int machine);

/* Of a recorded thread. In a sample, the words of its stack follow. */
struct unwind_registers {
	uint64_t machine;
	uint64_t values[UNWIND_DWARF_REGISTERS]; /* 0 if not recorded */
};

#define UNWIND_REGISTERS (sizeof(struct unwind_registers) / sizeof(uint64_t))

/*
 * A chain of frame pointers misses the caller of a function that has made no frame, so perf adds
 * the link register. This stands before such a chain, in place of struct unwind_registers.
 */
struct unwind_link {
	uint64_t machine; /* EM_NONE, which tells the two apart */
	uint64_t address;
};

#define UNWIND_LINK_WORDS (sizeof(struct unwind_link) / sizeof(uint64_t))

/* The return address among the words that perf recorded for @mask, or 0. */
uint64_t unwind_recorded_link(uint64_t mask, const char *recorded);

/* Whether some isa knows this value of sample_regs_user. */
bool unwind_knows_registers(uint64_t mask);

/* Takes the unaligned words that perf recorded for @mask, which must be known. */
void unwind_order_registers(uint64_t mask, const char *recorded,
			    struct unwind_registers *registers);
struct unwind_frame unwind_first_frame(const struct unwind_registers *registers);
