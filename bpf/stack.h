/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Call stacks, kept in a map that is drained with the cells that refer to it. */
#pragma once

#include "unwind.h"

#define FRAME_BYTES sizeof(__u64)

__noinline __u64 stack_hash(__u64 hash, __u32 depth)
{
	__u32 zero = 0;
	struct stack_scratch *scratch = bpf_map_lookup_elem(&stack_scratch, &zero);

	for (__u32 i = 0; scratch && i < MAX_STACK_DEPTH && i < depth; i++)
		hash = mix(hash + scratch->stack.frames[i]);
	return hash ?: 1;
}

static __always_inline __u64 stack_from_kernel(void *ctx, __u64 *frames, __u64 flags, bool hardware)
{
	/* A hardware event brings its own chain, in which each part starts with a marker. */
	__u64 skip = hardware;
	long bytes = bpf_get_stack(ctx, frames, MAX_STACK_DEPTH * FRAME_BYTES, flags | skip);

	return bytes > 0 ? (__u64)bytes / FRAME_BYTES : 0;
}

static __always_inline bool stack_is_cut(__u64 kernel, __u64 user, bool hardware)
{
	/* A hardware event has one chain, and newer kernels count its markers toward the limit. */
	if (hardware)
		return kernel + !!kernel + user + !!user >= settings.max_stack;
	return kernel >= settings.max_stack || user >= settings.max_stack ||
	       kernel + user >= MAX_STACK_DEPTH;
}

/* Adds the user frames behind the kernel's, and returns how many. */
static __always_inline __u64 stack_add_user(void *ctx, struct cell_key *key, struct stack *stack,
					    __u64 kernel, bool hardware)
{
	int kind = unwind_start(key->pid);
	bool cut = stack_is_cut(kernel, 0, hardware);
	__u64 user = 0;

	stack->incomplete = false;
	if (kind == USER_STACK_FOREIGN) {
		__u64 at = kernel;

		/* The verifier of Linux 6.12 has lost the bounds in the comparisons above. */
		barrier_var(at);
		user = stack_from_kernel(ctx, stack->frames + (at & MAX_STACK_DEPTH),
					 BPF_F_USER_STACK, hardware);
		cut = stack_is_cut(kernel, user, hardware);
	} else if (kind == USER_STACK_NATIVE) {
		__u32 walked = unwind_user(kernel);

		user = (__u8)walked;
		cut |= walked >> 8 == UNWIND_MORE;
		stack->incomplete = walked >> 8 == UNWIND_STOPPED;
	}
	key->flags |= cut ? CELL_STACK_CUT : 0;
	stack->incomplete |= cut;
	return user;
}

/* Leaves key->stack 0 if the stack cannot be taken or kept; userspace counts those. */
static __always_inline void describe_stack(void *ctx, struct cell_key *key, __u32 side,
					   bool hardware)
{
	__u32 zero = 0;
	struct stack_scratch *scratch = bpf_map_lookup_elem(&stack_scratch, &zero);
	void *map = bpf_map_lookup_elem(&stacks, &side);
	__u64 kernel = 0, depth, id;

	if (!scratch || !map)
		return;
	if (key->flags & CELL_KERNEL)
		kernel = stack_from_kernel(ctx, scratch->stack.frames, 0, hardware);
	/* Older verifiers lose the bounds in a division. */
	barrier_var(kernel);
	kernel &= MAX_STACK_DEPTH;
	if ((key->flags & CELL_KERNEL) && !kernel)
		return;
	depth = kernel + stack_add_user(ctx, key, &scratch->stack, kernel, hardware);
	if (!depth)
		return;
	if (depth > MAX_STACK_DEPTH)
		depth = MAX_STACK_DEPTH;
	/* A precise event is unwound from the later interrupt, not from the access. */
	scratch->stack.frames[0] = key->ip;
	scratch->stack.kernel_depth = kernel;
	scratch->stack.user_depth = depth - kernel;
	/* Seeded by the image, so that no process can forge another's stack. */
	id = stack_hash((__u64)key->image << 32 | (__u8)scratch->stack.incomplete << 8 | kernel,
			depth);
	if (bpf_map_lookup_elem(map, &id) || map_insert(map, side, STACK_MAP, &id, &scratch->stack))
		key->stack = id;
}
