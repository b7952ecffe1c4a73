// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/memory.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/heap.h"
#include "util/sysfile.h"

#define LEAST_FOR_AGENT (2 << 20)
#define IDLE_NS (10 * NS_PER_SECOND)
#define RECOVER_NS (120 * NS_PER_SECOND) /* longer than an interval, whose rows come and go */
#define TRIM_NS (NS_PER_SECOND / 2)
#define MANY_MAPPINGS 16384 /* a power of 4 */
#define LARGE_BLOCK_BYTES (1 << 20)
#define MAX_DUMP_STACK_BYTES (16 << 20)
/* Of freed memory. The next drain would use it again, so more may stay for a short time. */
#define MOST_UNUSED (256 << 10)
#define MOST_UNUSED_BRIEFLY (2 << 20)
#define BRIEFLY_NS (10 * NS_PER_SECOND)

enum memory_step { DROP_ROWS, FORGET_MAPPINGS };

/* What is resident and no file's, but not in use on the heap. Some of it can never be returned. */
static size_t unused_bytes(void)
{
	char text[128], *at = text;
	size_t pages;

	if (sysfile_read(text, sizeof(text), "/proc/self/statm"))
		return 0;
	strtoul(at, &at, 10);
	pages = strtoul(at, &at, 10);
	pages -= strtoul(at, &at, 10);
	return pages * getpagesize() - MIN(pages * getpagesize(), heap_used());
}

void memory_budget_start(struct memory_budget *budget, uint64_t limit)
{
	/* Or glibc copies a growing dump within the heap, where the old copies stay resident. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	*budget = (struct memory_budget){ limit, heap_used(), unused_bytes() };
}

static size_t used_now(const struct memory_budget *budget)
{
	size_t used = heap_used();

	return used - MIN(used, budget->fixed);
}

static size_t agent_share(const struct memory_budget *budget)
{
	return MAX(budget->limit / 2, LEAST_FOR_AGENT);
}

static size_t dump_share(const struct memory_budget *budget)
{
	return MIN(agent_share(budget) / 2, MAX_DUMP_STACK_BYTES);
}

/* A dump's text exists beside the rows that it is made of, and may be as large. */
static size_t symbolizer_share(const struct memory_budget *budget, size_t used)
{
	return budget->limit - MIN(used + MIN(used, dump_share(budget)), budget->limit / 4 * 3);
}

static void report(struct memory_budget *budget, enum memory_step step)
{
	static const char *const steps[] = {
		[DROP_ROWS] = "dropping the coldest stacks, addresses and rows; totals stay true",
		[FORGET_MAPPINGS] =
			"forgetting the mappings of processes, the largest first, which are read again when sampled",
	};

	if (!(budget->said & BIT(step)))
		notice("at the limit of --max-memory: %s", steps[step]);
	budget->said |= BIT(step);
	budget->short_until = now_ns() + RECOVER_NS;
}

/* Stops once that frees little, for then something else has the memory. */
static size_t shrink_profile(struct memory_budget *budget, struct profile *profile, size_t used,
			     size_t target)
{
	for (size_t before = SIZE_MAX; used > target && before - MIN(before, used) > target / 32 &&
				       profile_shrink(profile);) {
		report(budget, DROP_ROWS);
		before = used;
		used = used_now(budget);
	}
	return used;
}

/* So that one process with many mappings does not cost the others their names. */
static void forget_mappings(struct memory_budget *budget, struct resolver *resolver, size_t target)
{
	report(budget, FORGET_MAPPINGS);
	resolver_flush(resolver, false);
	for (size_t least = MANY_MAPPINGS; least && used_now(budget) > target; least /= 4)
		resolver_shrink(resolver, UINT64_MAX, least);
}

void memory_budget_keep(struct memory_budget *budget, struct resolver *resolver,
			struct profile *interval)
{
	size_t used = used_now(budget), share = agent_share(budget);
	uint64_t now = now_ns();

	if (used > share) {
		resolver_shrink(resolver, now - MIN(now, IDLE_NS), 0);
		used = shrink_profile(budget, interval, used_now(budget), share - share / 8);
	}
	if (used > share)
		forget_mappings(budget, resolver, share - share / 8);
	resolver_limit_memory(resolver, symbolizer_share(budget, used));
	if (budget->short_until && now >= budget->short_until) {
		notice("within --max-memory again");
		budget->short_until = budget->said = 0;
	}
	memory_budget_trim(budget);
}

/* The allocator would keep, for good, whatever the worst burst of processes once needed. */
void memory_budget_trim(struct memory_budget *budget)
{
	uint64_t age = now_ns() - budget->trimmed;
	size_t unused;

	if (age < TRIM_NS)
		return;
	unused = unused_bytes();
	budget->unused = MIN(budget->unused, unused);
	if (unused < budget->unused + (age < BRIEFLY_NS ? MOST_UNUSED_BRIEFLY : MOST_UNUSED))
		return;
	malloc_trim(0);
	budget->unused = unused_bytes();
	budget->trimmed = now_ns();
}

void memory_budget_limit_stacks(const struct memory_budget *budget, struct profile *profile)
{
	profile_limit_stacks(profile, dump_share(budget));
}

void memory_budget_keep_sum(struct memory_budget *budget, struct profile *sum)
{
	shrink_profile(budget, sum, used_now(budget), agent_share(budget) / 4 * 3);
}
