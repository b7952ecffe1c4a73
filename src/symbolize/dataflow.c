// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Each block starts with what holds on every way into it, and blocks are run again until nothing
 * changes.
 */
#include "symbolize/dataflow.h"

#include <stdlib.h>

#include "util/clock.h"

#define MAX_CPU_NS NS_PER_SECOND
#define STEPS_PER_CHECK 32

struct flow_block {
	struct contents before;
	bool is_stale;
};

struct dataflow {
	struct interpreter interp;
	/* By first step, once reached; after the last, computed jumps. */
	struct flow_block **blocks;
	bool overdue; /* which sets interp.failed too */
	uint64_t deadline;
};

static bool is_overdue(struct dataflow *flow)
{
	flow->overdue |= thread_cpu_ns() > flow->deadline;
	flow->interp.failed |= flow->overdue;
	return flow->overdue;
}

static void enter_block(struct dataflow *flow, uint32_t at, const struct contents *now)
{
	struct flow_block *block = flow->blocks[at];

	if (block) {
		block->is_stale |=
			contents_join(&block->before, now, flow->interp.convention->stack_pointer);
		return;
	}
	block = flow->blocks[at] = malloc(sizeof(*block));
	flow->interp.failed |= !block;
	if (block)
		*block = (struct flow_block){ *now, true };
}

/* Without its table, a jump with the frame taken down is a tail call. */
static bool may_stay(const struct dataflow *flow, const struct contents *now)
{
	struct content stack = now->regs[flow->interp.convention->stack_pointer];

	return !flow->interp.routine->steps.lost_targets || stack.kind != CONTENT_FRAME ||
	       stack.offset != flow->interp.convention->entry_offset;
}

/* With @accesses, the flow has settled, and only they are wanted. */
static void run_block(struct dataflow *flow, uint32_t at, struct buffer *accesses)
{
	const struct routine *routine = flow->interp.routine;
	struct contents now = flow->blocks[at]->before;

	do {
		const struct code_step *step = &routine->steps.at[at];

		interpret_step(&flow->interp, &now, at, accesses);
		if (!accesses && routine->infos[at].jump != NO_STEP)
			enter_block(flow, routine->infos[at].jump, &now);
		if (!accesses && step->flags & STEP_DISPATCHES && may_stay(flow, &now))
			enter_block(flow, routine->steps.count, &now);
		if ((at % STEPS_PER_CHECK == 0 && is_overdue(flow)) || routine->infos[at++].ends)
			return;
	} while (!routine->infos[at].is_target);
	if (!accesses)
		enter_block(flow, at, &now);
}

/* No instruction leads here. Padding is never run, and so must not dilute what follows it. */
static bool is_detached(const struct routine *routine, uint32_t at)
{
	if (routine->steps.at[at].kind == STEP_PADDING)
		return false;
	while (at && !routine->infos[at - 1].ends) {
		if (routine->infos[at].is_target || routine->steps.at[--at].kind != STEP_PADDING)
			return false;
	}
	return !routine->infos[at].is_target;
}

static void dispatch(struct dataflow *flow)
{
	const struct routine *routine = flow->interp.routine;
	const struct contents *now = &flow->blocks[routine->steps.count]->before;

	for (uint32_t at = 0; at < routine->steps.count; at++)
		if (routine->steps.at[at].flags & STEP_DISPATCHED ||
		    (routine->steps.lost_targets && at != routine->entry &&
		     (routine->infos[at].is_target || is_detached(routine, at))))
			enter_block(flow, at, now);
}

static void settle(struct dataflow *flow)
{
	uint32_t count = flow->interp.routine->steps.count;

	for (bool again = true; again && !is_overdue(flow);) {
		again = false;
		for (uint32_t at = 0; at <= count && !flow->interp.failed; at++) {
			if (!flow->blocks[at] || !flow->blocks[at]->is_stale)
				continue;
			flow->blocks[at]->is_stale = false;
			again = true;
			if (at == count)
				dispatch(flow);
			else
				run_block(flow, at, NULL);
		}
	}
}

static void run_function(struct dataflow *flow, struct buffer *accesses)
{
	const struct routine *routine = flow->interp.routine;
	struct contents entry = { 0 };

	for (uint32_t reg = 0; reg < GENERAL_REGISTERS; reg++) {
		entry.regs[reg] = (struct content){ .stride = 1, .origin = reg + 1 };
		flow->interp.at_call.regs[reg] = CONTENT_UNKNOWN;
	}
	entry.regs[flow->interp.convention->stack_pointer] =
		(struct content){ .offset = flow->interp.convention->entry_offset,
				  .kind = CONTENT_FRAME };
	enter_block(flow, routine->entry, &entry);
	settle(flow);
	/* An unwinder enters what is left, and we know nothing of the registers that it brings. */
	for (uint32_t at = 0; at < routine->steps.count; at++)
		if (!flow->blocks[at] && is_detached(routine, at))
			enter_block(flow, at, &flow->interp.at_call);
	settle(flow);
	for (uint32_t at = 0; at < routine->steps.count && !flow->interp.failed; at++)
		if (flow->blocks[at])
			run_block(flow, at, accesses);
}

int dataflow_run(struct debuginfo *info, const struct routine *routine, bool fixed,
		 struct buffer *accesses)
{
	struct dataflow flow = { { info, routine, routine->steps.convention,
				   fixed && !routine->steps.convention->has_anchors } };
	size_t count = routine->steps.count, blocks = 0;

	for (size_t i = 0; i < count; i++)
		blocks += routine->infos[i].is_target || is_detached(routine, i);
	if (origin_reserve(debuginfo_origin(info), blocks * sizeof(struct flow_block)))
		flow.blocks = calloc(count + 1, sizeof(void *));
	if (!flow.blocks)
		return -ENOMEM;
	flow.deadline = thread_cpu_ns() + MAX_CPU_NS;
	run_function(&flow, accesses);
	for (size_t i = 0; i <= count; i++)
		free(flow.blocks[i]);
	free(flow.blocks);
	hashset_clear(&flow.interp.types, free);
	return flow.overdue ? -E2BIG : flow.interp.failed || accesses->failed ? -ENOMEM : 0;
}
