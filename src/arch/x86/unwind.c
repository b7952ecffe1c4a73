// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/unwind.h"

#include <dwarf.h>

#define WORD 8
#define PLT_ENTRY_BYTES 16
#define PERF_SEGMENT_BITS 0xf000

enum { DWARF_RBX = 3, DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RIP = 16 };

/* The expression of lazy PLT entries: rsp + 8, and 8 more from some byte of each entry on. */
static const uint8_t plt_atoms[] = { DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0,
				     DW_OP_ge,	  DW_OP_lit3,	DW_OP_shl,   DW_OP_plus };
#define PLT_PUSHED_ATOM 4

static const struct unwind_row unsupported = { .kind = UNWIND_UNSUPPORTED };

static struct unwind_row make_row(enum unwind_kind kind, uint64_t base, int64_t offset)
{
	if (base >= DWARF_RIP || offset < -UNWIND_MAX_OFFSET || offset >= UNWIND_MAX_OFFSET)
		return unsupported;
	return (struct unwind_row){ .kind = kind,
				    .base = base == DWARF_RSP ? UNWIND_SP :
					    base == DWARF_RBP ? UNWIND_FP :
					    base == DWARF_RBX ? UNWIND_SPARE :
								UNWIND_OTHER + base,
				    .offset = offset };
}

static struct unwind_row plt_row(const Dwarf_Op *ops, uint64_t address, uint64_t *end)
{
	unsigned int pushed = ops[PLT_PUSHED_ATOM].atom - DW_OP_lit0,
		     at = address % PLT_ENTRY_BYTES;

	for (size_t i = 0; i < ARRAY_SIZE(plt_atoms); i++)
		if (i == PLT_PUSHED_ATOM ? pushed >= PLT_ENTRY_BYTES : ops[i].atom != plt_atoms[i])
			return unsupported;
	*end = MIN(*end, address - at + (at < pushed ? pushed : PLT_ENTRY_BYTES));
	return make_row(UNWIND_OFFSET, DWARF_RSP,
			(int64_t)(ops[0].number + (at < pushed ? 0 : WORD)));
}

static struct unwind_row cfa_row(Dwarf_Frame *frame, uint64_t address, uint64_t *end)
{
	uint64_t base;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return unsupported;
	if (count == 1 && ops->atom == DW_OP_bregx)
		return make_row(UNWIND_OFFSET, ops->number, (int64_t)ops->number2);
	if (count == ARRAY_SIZE(plt_atoms))
		return plt_row(ops, address, end);
	base = (uint64_t)ops->atom - DW_OP_breg0;
	if (count == 1)
		return make_row(UNWIND_OFFSET, base, (int64_t)ops->number);
	/* gcc realigns a stack in the first way, and OpenSSL's assembly in the second. */
	if (count == 2 && ops[1].atom == DW_OP_deref)
		return make_row(UNWIND_INDIRECT, base, (int64_t)ops->number);
	if (count == 3 && ops[1].atom == DW_OP_deref && ops[2].atom == DW_OP_plus_uconst &&
	    ops[2].number == WORD)
		return make_row(UNWIND_STORED_SP, base, (int64_t)ops->number);
	return unsupported;
}

/* An enum unwind_slot or a slot. *@undefined is set if the caller has no such value. */
static int slot_of(Dwarf_Frame *frame, int number, struct unwind_row row, bool *undefined)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	int64_t offset;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return SLOT_LOST;
	/* libdw also calls undefined some that a function keeps without saying so. */
	*undefined = !count && ops;
	if (!count)
		return SLOT_UNCHANGED;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa)
		return SLOT_LOST;
	if (ops[1].atom == DW_OP_breg6 && !ops[1].number)
		return number == DWARF_RBP ? SLOT_AT_FP : SLOT_LOST;
	if (ops[1].atom != (row.kind == UNWIND_SIGNAL ? DW_OP_breg7 : DW_OP_plus_uconst))
		return SLOT_LOST;
	offset = (int64_t)(ops[1].number - (row.kind == UNWIND_SIGNAL ? row.offset : 0));
	return offset < 0 && offset >= (int64_t)INT8_MIN * WORD && !(offset % WORD) ?
		       (int)(offset / WORD) :
		       SLOT_LOST;
}

static struct unwind_row x86_row_of(Dwarf_Frame *frame, uint64_t address, uint64_t *end)
{
	struct unwind_row row = cfa_row(frame, address, end);
	bool signal = false, undefined = false;
	int returns = dwarf_frame_info(frame, NULL, NULL, &signal);
	int slot = slot_of(frame, returns, row, &undefined);

	if (undefined)
		return (struct unwind_row){ .kind = UNWIND_OUTERMOST };
	/* struct sigcontext has rip right behind rsp. */
	if (signal && row.kind == UNWIND_INDIRECT && row.base == UNWIND_SP)
		row.kind = UNWIND_SIGNAL;
	else if (slot != -1 || row.kind == UNWIND_UNSUPPORTED)
		return unsupported;
	row.slots[UNWIND_FP] = (int8_t)slot_of(frame, DWARF_RBP, row, &undefined);
	row.slots[UNWIND_SPARE] = (int8_t)slot_of(frame, DWARF_RBX, row, &undefined);
	return row;
}

/* The bit in perf's mask of each register, in the order of DWARF. */
static const uint8_t perf_bits[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };

/* The kernel refuses ds, es, fs and gs here, whereas other instruction sets record those bits. */
static bool x86_knows_registers(uint64_t mask)
{
	uint64_t needed = BIT(perf_bits[DWARF_RSP]) | BIT(perf_bits[DWARF_RIP]);

	return (mask & (needed | PERF_SEGMENT_BITS)) == needed;
}

const struct unwind_isa unwind_x86_64 = {
	.machine = EM_X86_64,
	.row_of = x86_row_of,
	.knows_registers = x86_knows_registers,
	.perf_bits = perf_bits,
	.register_count = ARRAY_SIZE(perf_bits),
	.ip = DWARF_RIP,
	.sp = DWARF_RSP,
	.followed = { [UNWIND_FP] = DWARF_RBP, [UNWIND_SPARE] = DWARF_RBX },
};
