// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether a return address is signed needs no rule: each step clears the bits of a signature. */
#include "arch/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "arch/arm64/decode.h"

#define PERF_PC 32
#define PERF_VECTOR_LENGTH 46
#define ADDRESS_BITS 48 /* Linux gives a program more only if it asks for them */
#define MAX_PASSES 8	/* each follows one more backward branch */

#define MOV_X8_SIGRETURN 0xd2801168
#define SVC 0xd4000001
#define RET 0xd65f03c0
#define RETAB 0xd65f0fff
#define KEY_B 0x400
#define BR_X17 0xd61f0220
/* From the start of the kernel's struct rt_sigframe to the saved sp. x29 and x30 come before. */
#define SIGNAL_SP_OFFSET 560

static const struct unwind_row unsupported = { .kind = UNWIND_UNSUPPORTED };
static const struct unwind_row frameless = { .kind = UNWIND_OFFSET, .base = UNWIND_SP };

static struct unwind_row cfa_row(Dwarf_Frame *frame)
{
	Dwarf_Op *op;
	size_t count;

	/* Anything else is a frame with SVE vectors, whose size is known only as it runs. */
	if (dwarf_frame_cfa(frame, &op, &count) || count != 1 || op->atom != DW_OP_bregx ||
	    op->number > ARM64_SP || op->number2 >= UNWIND_MAX_OFFSET)
		return unsupported;
	return (struct unwind_row){ .kind = UNWIND_OFFSET,
				    .base = op->number == ARM64_SP ? UNWIND_SP :
					    op->number == ARM64_FP ? UNWIND_FP :
								     UNWIND_OTHER + op->number,
				    .offset = (int32_t)op->number2 };
}

/* An enum unwind_slot or a slot. *@undefined is set if the caller has no such value. */
static int slot_of(Dwarf_Frame *frame, int number, struct unwind_row row, bool *undefined)
{
	Dwarf_Op room[3], *ops;
	int64_t words;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return SLOT_LOST;
	*undefined = !count && ops;
	if (!count)
		return SLOT_UNCHANGED;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst ||
	    (ops[1].number | row.offset) % ARM64_WORD)
		return SLOT_LOST;
	words = (int64_t)ops[1].number / ARM64_WORD;
	if (words < 0 && words >= INT8_MIN)
		return (int)words;
	words += row.offset / ARM64_WORD;
	return words >= 0 && words <= INT8_MAX - SLOT_AT_BASE ? SLOT_AT_BASE + (int)words :
								SLOT_LOST;
}

static struct unwind_row arm64_row_of(Dwarf_Frame *frame, uint64_t address, uint64_t *end)
{
	struct unwind_row row = cfa_row(frame);
	bool signal = false, undefined = false;
	int returns = dwarf_frame_info(frame, NULL, NULL, &signal);
	int slot = slot_of(frame, returns, row, &undefined);

	if (returns == ARM64_LR && undefined)
		return (struct unwind_row){ .kind = UNWIND_OUTERMOST };
	if (returns != ARM64_LR || signal)
		return unsupported;
	row.slots[UNWIND_LINK] = (int8_t)slot;
	row.slots[UNWIND_FP] = (int8_t)slot_of(frame, ARM64_FP, row, &undefined);
	if (row.kind != UNWIND_UNSUPPORTED && slot != SLOT_LOST)
		return row;
	/* Both are saved, though no row can say where. Compilers then point x29 at the pair. */
	if (slot != SLOT_UNCHANGED && row.slots[UNWIND_FP] != SLOT_UNCHANGED)
		return (struct unwind_row){ .kind = UNWIND_NO_RULE };
	return unsupported;
}

static uint32_t word_at(struct bytes code, size_t index)
{
	uint32_t word = 0;

	if (code.size >= (index + 1) * ARM64_WIDTH)
		memcpy(&word, code.at + index * ARM64_WIDTH, ARM64_WIDTH);
	return word;
}

/* How many instructions the stub at the start of @code has, or 0. */
static size_t stub_at(struct bytes code, struct unwind_row *row)
{
	size_t first = word_at(code, 0) == ARM64_BTI_C || word_at(code, 0) == ARM64_SAVE_IP0_AND_LR;

	/* A handler returns to the mov, and so is looked up by the instruction before it. */
	if (word_at(code, 1) == MOV_X8_SIGRETURN && word_at(code, 2) == SVC) {
		*row = (struct unwind_row){ .kind = UNWIND_SIGNAL,
					    .slots = { -2, -1 },
					    .base = UNWIND_SP,
					    .offset = SIGNAL_SP_OFFSET };
		return 3;
	}
	if ((word_at(code, first) & 0x9f00001f) != (0x90000000 | ARM64_IP0)) /* adrp */
		return 0;
	*row = frameless;
	/* A PLT's header moves the stack pointer, and runs once for each function. */
	if (word_at(code, 0) == ARM64_SAVE_IP0_AND_LR)
		*row = unsupported;
	for (size_t i = first + 2; i < first + 5; i++)
		if (word_at(code, i) == BR_X17)
			return i + 1;
	return 0;
}

static bool is_frameless(const struct unwind_row *rows, size_t count, uint64_t index)
{
	return index < count && rows[index].kind == UNWIND_OFFSET;
}

/* Whether it leads to a return with sp, x29 and x30 as they are, as far as @rows know. */
static bool returns_as_it_is(struct bytes code, const struct unwind_row *rows, size_t count,
			     size_t index)
{
	struct a64_insn insn;

	if (!arm64_decode(bytes_skip(code, index * ARM64_WIDTH), &insn) ||
	    arm64_changes(&insn, ARM64_SP) || arm64_changes(&insn, ARM64_FP) ||
	    arm64_changes(&insn, ARM64_LR))
		return false;
	return insn.word == RET || (insn.word | KEY_B) == RETAB ||
	       (arm64_goes_on(&insn) && is_frameless(rows, count, index + 1)) ||
	       (insn.target &&
		is_frameless(rows, count, (insn.target - code.address) / ARM64_WIDTH));
}

/* The vDSO has no rules, and its functions make no frames. Nor do the leaves of Go. */
static void arm64_infer_rows(struct bytes code, struct unwind_row *rows, size_t count)
{
	bool changed = true;

	memset(rows, 0, count * sizeof(*rows));
	for (int pass = 0; changed && pass < MAX_PASSES; pass++) {
		changed = false;
		for (size_t i = count; i--;) {
			if (rows[i].kind != UNWIND_NO_RULE ||
			    !returns_as_it_is(code, rows, count, i))
				continue;
			rows[i] = frameless;
			changed = true;
		}
	}
	for (size_t i = 0; i < count;) {
		struct unwind_row row;
		size_t end = i + stub_at(bytes_skip(code, i * ARM64_WIDTH), &row);

		i += end == i;
		while (i < MIN(end, count))
			rows[i++] = row;
	}
}

/* Each other instruction set that has 32 registers or more ends at another bit. */
static bool arm64_knows_registers(uint64_t mask)
{
	return (mask & ~(1ULL << PERF_VECTOR_LENGTH)) >> ARM64_SP == 3;
}

const struct unwind_isa unwind_arm64 = {
	.machine = EM_AARCH64,
	.row_of = arm64_row_of,
	.infer_rows = arm64_infer_rows,
	.knows_registers = arm64_knows_registers,
	.register_count = PERF_PC + 1,
	.ip = PERF_PC,
	.sp = ARM64_SP,
	.followed = { [UNWIND_FP] = ARM64_FP, [UNWIND_LINK] = ARM64_LR },
	.address_bits = ADDRESS_BITS,
};
