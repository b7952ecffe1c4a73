/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What DWARF's rules for a frame come to on one instruction set. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind_table.h"
#include "util/base.h"

/* Whether unwind_row_of() knows this EM_ number. */
bool unwind_knows(unsigned int machine);

/* The row, without its start, for @address in @frame. Lowers *@end if it ends before the frame. */
struct unwind_row unwind_row_of(Dwarf_Frame *frame, uint64_t address, uint64_t *end);

/* Of a recorded thread, in the order of DWARF. */
#define UNWIND_REGISTERS 17

/* Whether this value of sample_regs_user is of a known instruction set, and enough to start from.
 */
bool unwind_knows_registers(uint64_t mask);

/* Takes the unaligned words that perf recorded for @mask. The rest become 0. */
void unwind_order_registers(uint64_t mask, const char *recorded,
			    uint64_t registers[UNWIND_REGISTERS]);
struct unwind_frame unwind_first_frame(const uint64_t registers[UNWIND_REGISTERS]);
