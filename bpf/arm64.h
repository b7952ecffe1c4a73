/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that the BPF side knows of arm64. */
#pragma once

#include "base.h"
#include "unwind_step.h"

#define FRAME_REGISTER 29
#define LINK_REGISTER 30

/* Its addresses have tables of their own, to which no task points. */
#define KERNEL_IN_TASK_TABLES false
#define ENTRY_TABLE (1 << 1)
#define ENTRY_CONTIGUOUS (1ULL << 52)
#define ENTRY_SPECIAL (1ULL << 56)

/* The kernel's own starts with this. */
struct pt_regs {
	struct user_pt_regs user;
};

static __always_inline __u64 arch_ip(const struct bpf_perf_event_data *ctx)
{
	return ctx->regs.pc;
}

/* Right only at the first instruction of a function, where it has not been signed yet. */
static __always_inline __u64 arch_return_address(const struct bpf_perf_event_data *ctx)
{
	return ctx->regs.regs[LINK_REGISTER];
}

static __always_inline bool arch_is_fetch(__u64 ip, __u64 address)
{
	return address == ip;
}

/* Thread-local data is reached through an ordinary register. */
static __always_inline __u64 arch_segment_base(const struct recipe *recipe)
{
	return 0;
}

/* False for a thread that never ran in user mode, such as a worker of io_uring. */
static __always_inline bool arch_first_frame(const struct pt_regs *regs, struct unwind_frame *frame)
{
	const struct user_pt_regs *user = &regs->user;

	*frame = (struct unwind_frame){ user->pc,
					user->sp,
					{ user->regs[FRAME_REGISTER], user->regs[LINK_REGISTER] } };
	return frame->ip;
}

static __always_inline bool arch_strings_run_down(const struct bpf_perf_event_data *ctx)
{
	return false;
}

static __always_inline bool arch_is_native(const struct pt_regs *regs)
{
	return !(regs->user.pstate & PSR_MODE32_BIT);
}

/* The place of a register among the words of struct pt_regs. */
static __always_inline __u8 arch_dwarf_register(__u8 number)
{
	return number;
}

static __always_inline enum unwind_result arch_unwind_step(struct unwind_frame *frame,
							   struct unwind_row row, __u64 other)
{
	return unwind_step_linked(frame, row, NULL, other);
}

static __always_inline bool arch_entry_is_block(__u64 entry, __u32 shift)
{
	return !(entry & ENTRY_TABLE);
}

/* The log2 of the page's size, where @entry maps 2^@shift bytes. A run of entries can be one. */
static __always_inline __u32 arch_entry_shift(__u64 entry, __u32 shift, __u32 page_shift)
{
	if (!(entry & ENTRY_CONTIGUOUS))
		return shift;
	return shift + (page_shift == 12 ? 4 : shift == 14 ? 7 : 5);
}
