/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Registers and recipes: the architecture's own header, and what is built on it alike for all. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "arm64.h"
#else
#include "x86.h"
#endif

UNWIND_INLINE __u64 unwind_read(const void *stack, __u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline bool arch_is_kernel(__u64 address)
{
	return (__s64)address < 0;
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
	return recipe_address(recipe, arch_register(regs, recipe->base),
			      arch_register(regs, recipe->index), ip) +
	       arch_segment_base(recipe);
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
