/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What only timer samples need: missed ticks, and data addresses from recipes. */
#pragma once

#include "arch.h"
#include "maps.h"

/*
 * Ticks fall on a grid, and the timer still holds this one's due time. Whole periods since then
 * are ticks that the kernel will pass over; a gap before it is ticks that fired without us.
 * Comparing the event's count would mix two clocks that drift apart.
 */
static __always_inline void timer_count_missed(const struct bpf_perf_event_data_kern *kern,
					       struct stream_stats *totals, __u64 period, bool idle)
{
	__u64 due = BPF_CORE_READ(kern, event, hw.hrtimer._softexpires), now = bpf_ktime_get_ns();
	__u64 late = now > due ? (now - due) / period : 0, gap = due - totals->next_tick;

	/* Off the grid, the timer was restarted: by us, or after throttling, which is counted. */
	if (totals->next_tick && due > totals->next_tick && !(gap % period))
		totals->skipped += gap / period;
	if (!idle)
		totals->late += late;
	totals->next_tick = due + (late + 1) * period;
}

static __always_inline void timer_describe_address(const struct bpf_perf_event_data_kern *kern,
						   struct cell_key *key)
{
	struct recipe_key at = { key->ip, key->flags & CELL_KERNEL ? 0 : key->image };
	const struct recipe *recipe = bpf_map_lookup_elem(&recipes, &at);

	if (recipe && !(recipe->flags & RECIPE_VALID))
		return;
	if (!recipe || !recipe_is_current(recipe, key->ip)) {
		key->flags |= CELL_NO_RECIPE;
		return;
	}
	key->address = arch_follow_recipe(recipe, BPF_CORE_READ(kern, regs), key->ip);
	key->access.size = recipe->size;
	key->flags |= CELL_ADDRESS | (recipe->flags & RECIPE_UPDATE ? CELL_UPDATE : 0);
}
