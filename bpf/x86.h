/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that the BPF side knows of x86-64. */
#pragma once

#include "base.h"
#include "unwind_table.h"

#define LONGEST_INSTRUCTION 15
#define SMALLEST_PAGE 4096
#define USER32_CS 0x23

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

static __always_inline bool arch_is_kernel(__u64 address)
{
	return (__s64)address < 0;
}

/* A number that no other address space has had, whatever happened to PIDs. */
static __always_inline __u32 arch_image(const struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

/* Unmapping a page that was used must flush TLBs, and every flush advances this number. */
static __always_inline __u32 arch_layout(const struct mm_struct *mm)
{
	return mm->context.tlb_gen.counter;
}

/* A fetch faults on the instruction's first byte, or on the next page if it runs into it. */
static __always_inline bool arch_is_fetch(__u64 ip, __u64 address)
{
	return address == ip || (address - ip < LONGEST_INSTRUCTION && !(address % SMALLEST_PAGE));
}

static __always_inline __u64 arch_register(const struct pt_regs *regs, __u8 index)
{
	__u64 value = 0;

	if (index < sizeof(*regs) / sizeof(value))
		bpf_probe_read_kernel(&value, sizeof(value), (const __u64 *)regs + index);
	return value;
}

static __always_inline __u64 arch_follow_recipe(const struct recipe *recipe,
						const struct pt_regs *regs, __u64 ip)
{
	const struct task_struct *task = current_task();
	__u64 address = recipe->displacement + arch_register(regs, recipe->base) +
			(arch_register(regs, recipe->index) << (recipe->shift & 3));

	if (recipe->flags & RECIPE_FROM_IP)
		address += ip;
	if (recipe->flags & RECIPE_ADDR32)
		address = (__u32)address;
	if (recipe->flags & RECIPE_FS)
		address += task->thread.fsbase;
	return address;
}

static __always_inline bool recipe_is_current(const struct recipe *recipe, __u64 ip)
{
	const void *start = (const void *)(ip + recipe->code_start);
	__u64 found[2] = { 0 }, expected[2], size = recipe->code_size & (RECIPE_CODE_BYTES - 1);

	if (arch_is_kernel(ip) ? bpf_probe_read_kernel(found, size, start) :
				 bpf_probe_read_user(found, size, start))
		return false;
	__builtin_memcpy(expected, __builtin_assume_aligned(recipe->code, 8), sizeof(expected));
	return found[0] == expected[0] && found[1] == expected[1];
}

/* Every entry from user mode, an NMI too, saves them at the top of the task's kernel stack. */
static __always_inline const struct pt_regs *arch_user_registers(void)
{
	return (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* False for a thread that never ran in user mode, such as a worker of io_uring. */
static __always_inline bool arch_first_frame(const struct pt_regs *regs, struct unwind_frame *frame)
{
	*frame = (struct unwind_frame){ regs->rip, regs->rsp, { regs->rbp, regs->rbx } };
	return frame->ip;
}

static __always_inline bool arch_is_native(const struct pt_regs *regs)
{
	return (__u16)regs->cs != USER32_CS;
}

static __always_inline __u64 arch_dwarf_register(const struct pt_regs *regs, __u8 number)
{
	/* Four bits for each, from rax up to r15: its place among the words of struct pt_regs. */
	const __u64 places = 0x0123678904ed5bca;

	return arch_register(regs, places >> number % 16 * 4 & 15);
}
