/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that the BPF side knows of x86-64. */
#pragma once

#include "base.h"
#include "unwind_step.h"

#define LONGEST_INSTRUCTION 15
#define SMALLEST_PAGE 4096
#define DIRECTION_FLAG (1 << 10)
#define USER32_CS 0x23

#define KERNEL_IN_TASK_TABLES true
#define ENTRY_HUGE (1 << 7)
#define ENTRY_SPECIAL (1 << 9)
#define LARGEST_PAGE_SHIFT 30

static __always_inline __u64 arch_ip(const struct bpf_perf_event_data *ctx)
{
	return ctx->regs.rip;
}

/* Right only at the first instruction of a function. */
static __always_inline __u64 arch_return_address(const struct bpf_perf_event_data *ctx)
{
	__u64 address = 0;

	bpf_probe_read_user(&address, sizeof(address), (const void *)ctx->regs.rsp);
	return address;
}

/* A fetch faults on the instruction's first byte, or on the next page if it runs into it. */
static __always_inline bool arch_is_fetch(__u64 ip, __u64 address)
{
	return address == ip || (address - ip < LONGEST_INSTRUCTION && !(address % SMALLEST_PAGE));
}

static __always_inline __u64 arch_segment_base(const struct recipe *recipe)
{
	return recipe->flags & RECIPE_FS ? current_task()->thread.fsbase : 0;
}

/* False for a thread that never ran in user mode, such as a worker of io_uring. */
static __always_inline bool arch_first_frame(const struct pt_regs *regs, struct unwind_frame *frame)
{
	*frame = (struct unwind_frame){ regs->rip, regs->rsp, { regs->rbp, regs->rbx } };
	return frame->ip;
}

static __always_inline bool arch_strings_run_down(const struct bpf_perf_event_data *ctx)
{
	return ctx->regs.eflags & DIRECTION_FLAG;
}

static __always_inline bool arch_is_native(const struct pt_regs *regs)
{
	return (__u16)regs->cs != USER32_CS;
}

/* The place of a register among the words of struct pt_regs. */
static __always_inline __u8 arch_dwarf_register(__u8 number)
{
	/* Four bits for each, from rax up to r15. */
	const __u64 places = 0x0123678904ed5bca;

	return places >> number % 16 * 4 & 15;
}

static __always_inline enum unwind_result arch_unwind_step(struct unwind_frame *frame,
							   struct unwind_row row, __u64 other)
{
	return unwind_step(frame, row, NULL, other);
}

static __always_inline bool arch_entry_is_block(__u64 entry, __u32 shift)
{
	return shift <= LARGEST_PAGE_SHIFT && (entry & ENTRY_HUGE);
}

/* The log2 of the page's size, where @entry maps 2^@shift bytes. */
static __always_inline __u32 arch_entry_shift(__u64 entry, __u32 shift, __u32 page_shift)
{
	return shift;
}
