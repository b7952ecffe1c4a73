/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that the BPF side knows of arm64. */
#pragma once

#include "base.h"
#include "unwind_table.h"

#define SMALLEST_PAGE 4096
#define FRAME_REGISTER 29
#define LINK_REGISTER 30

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

static __always_inline bool arch_is_native(const struct pt_regs *regs)
{
	return !(regs->user.pstate & PSR_MODE32_BIT);
}

/* The place of a register among the words of struct pt_regs. */
static __always_inline __u8 arch_dwarf_register(__u8 number)
{
	return number;
}

static __always_inline __u32 arch_image(const struct mm_struct *mm)
{
	return 1;
}

static __always_inline __u32 arch_layout(const struct mm_struct *mm)
{
	return 0;
}
