// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Runs when a breakpoint stops an instruction, times a read of the address that it is about to
 * touch, and adds the outcome to its burst. docs/probing.md has the method.
 */
#include "arch.h"
#include "page.h"

#define LONGEST_WATCH 64 /* readings of the clock */
#define LINE_WORDS (CACHELINE_BYTES / 8)

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* A burst belongs to one thread, so nothing here is atomic. */
struct burst bursts[MAX_BURSTS];

struct hit {
	__u64 slot;
	__u64 addresses[READ_KINDS]; /* 0 for none */
};

/* Reading a device's register can make the device act. */
static __always_inline bool is_ordinary(const struct vm_area_struct *vma)
{
	return !(vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP));
}

static __always_inline __u64 changed_bytes(const __u64 *before, const __u64 *after)
{
	const __u64 low = 0x7f7f7f7f7f7f7f7f;
	__u64 bytes = 0;

	for (int i = 0; i < LINE_WORDS; i++) {
		__u64 bits = before[i] ^ after[i];
		/* The top bit of each byte that differs. The product gathers them in one byte. */
		__u64 tops = (((bits & low) + low) | bits) & ~low;

		bytes |= (tops * 0x0002040810204081 >> 56) << 8 * i;
	}
	return bytes;
}

/* Never faults a page in. Returns the nanoseconds since *@clock, which it advances, or -1. */
static __always_inline __s64 timed_read(__u64 *words, __u64 address, __u64 *clock)
{
	const void *line = (const void *)(address & -CACHELINE_BYTES);
	long failed = bpf_probe_read_user(words, CACHELINE_BYTES, line);
	__u64 start = *clock;

	*clock = bpf_ktime_get_ns();
	return failed ? -1 : (__s64)(*clock - start);
}

/* Far from @address but in its page, and no fixed distance that a prefetcher could learn. */
static __always_inline __u64 elsewhere_in_page(__u64 address)
{
	__u64 distance = PROBE_PAGE_BYTES / 4 + bpf_get_prandom_u32() % (PROBE_PAGE_BYTES / 2);

	return (address & -PROBE_PAGE_BYTES) | (address + distance) % PROBE_PAGE_BYTES;
}

/* Counts for the last address that was kept, if this one is in its line. Global, as below. */
__noinline int count_watch(__u64 slot, __u64 address, __u64 changed)
{
	struct burst *burst = &bursts[slot % MAX_BURSTS];
	__u64 size = burst->request.probe.recipe.size ?: 1;
	__u64 own = (size < CACHELINE_BYTES ? (1ULL << size) - 1 : -1ULL)
		    << address % CACHELINE_BYTES;
	__u64 last = (burst->result.address_count - 1ULL) % BURST_ADDRESSES;
	__u8 *counts = burst->result.watches[last];

	if ((burst->result.addresses[last] ^ address) >= CACHELINE_BYTES)
		return 0;
	counts[WATCH_QUIET] += !changed;
	counts[WATCH_OTHER_BYTES] += changed && !(changed & own);
	counts[WATCH_SAME_BYTES] += !!(changed & own);
	return 0;
}

/* Apart, since older verifiers forget the bounds of an index that was spilled to the stack. */
__noinline int count_read(__u64 slot, __u64 kind, __u64 extra_ns, __u64 changed)
{
	struct burst *burst = &bursts[slot % MAX_BURSTS];
	__u64 step = extra_ns / LATENCY_STEP_NS;

	barrier_var(step);
	if (kind >= READ_KINDS)
		return 0;
	burst->result.latencies[kind][step < LATENCY_STEPS ? step : LATENCY_STEPS - 1]++;
	if (changed)
		burst->result.reads[kind][READ_CONTENDED]++;
	else if (extra_ns >= burst->request.slow_ns)
		burst->result.reads[kind][READ_SLOW]++;
	else
		burst->result.reads[kind][READ_FAST]++;
	return 0;
}

/* The caller has made sure that the page is ordinary memory. Global, so it is verified once. */
__noinline int read_line(__u64 slot, __u64 kind, __u64 address)
{
	struct burst *burst = &bursts[slot % MAX_BURSTS];
	__u64 before[LINE_WORDS], after[LINE_WORDS], clock, end, changed;
	__s64 first, second;

	/* Our own code and the page's translation must not pass for a miss of the line. */
	clock = bpf_ktime_get_ns();
	if (timed_read(after, address ^ PROBE_PAGE_BYTES / 8, &clock) < 0)
		return 0;
	first = timed_read(before, address, &clock);
	second = timed_read(after, address, &clock);
	if (first < 0 || second < 0)
		return 0;
	end = clock + burst->request.watch_ns;
	for (int i = 0; kind == READ_OWN && i < LONGEST_WATCH && clock < end; i++)
		clock = bpf_ktime_get_ns();
	if (kind == READ_OWN && timed_read(after, address, &clock) < 0)
		return 0;
	/* This thread is stopped, so it was another CPU that wrote. */
	changed = changed_bytes(before, after);
	if (kind == READ_OWN)
		count_watch(slot, address, changed);
	return count_read(slot, kind, first > second ? first - second : 0, changed);
}

/* Runs under the lock of the address space, so the mapping cannot change after the check. */
static long read_mapping(struct task_struct *task, struct vm_area_struct *vma, struct hit *hit)
{
	if (!is_ordinary(vma))
		return 0;
	for (int kind = 0; kind < READ_KINDS; kind++)
		if (hit->addresses[kind] >= vma->vm_start && hit->addresses[kind] < vma->vm_end)
			read_line(hit->slot, kind, hit->addresses[kind]);
	return 0;
}

static __always_inline void locate_siblings(struct burst *burst, const struct pt_regs *regs)
{
	const struct probe *probe = &burst->request.probe;

	for (int i = 0; i < PROBE_SIBLINGS && i < probe->sibling_count; i++) {
		const struct sibling *sibling = &probe->siblings[i];
		__s64 distance = sibling->displacement;

		for (int term = 0; term < SIBLING_TERMS; term++)
			distance += sibling->factors[term] *
				    (__s64)arch_register(regs, sibling->registers[term]);
		burst->result.siblings[i] = distance;
	}
}

static __always_inline enum step_kind classify_step(const struct burst *burst, __s64 step)
{
	if (!step)
		return STEP_NONE;
	/* A chase waits for each load whatever its steps are, unless it stays in adjacent lines. */
	if ((burst->request.probe.flags & PROBE_CHASE) &&
	    (step > CACHELINE_BYTES || step < -CACHELINE_BYTES))
		return STEP_IRREGULAR;
	if (step == burst->step || step == burst->result.stride)
		return STEP_REGULAR;
	/* Small steps in one direction, as a parser takes. */
	if (step <= CACHELINE_BYTES && step >= -CACHELINE_BYTES &&
	    (step < 0) == (burst->step < 0) && burst->step <= CACHELINE_BYTES &&
	    burst->step >= -CACHELINE_BYTES)
		return STEP_SHORT;
	return STEP_IRREGULAR;
}

static __always_inline void keep_address(struct burst_result *result, __u64 address)
{
	__u32 count = result->address_count;

	if (count < BURST_ADDRESSES) {
		result->addresses[count] = address;
		result->address_count++;
	}
}

static __always_inline void describe_last_page(struct burst_result *result)
{
	__u64 last = (result->address_count - 1ULL) % BURST_ADDRESSES;
	__u64 page = page_walk(result->addresses[last]);

	result->pages[last] = (struct probed_page){ page & PAGE_SHIFT_MASK, page_node(page) };
}

/* Counts the step to @address, and returns the address for READ_NEARBY, or 0. */
static __always_inline __u64 take_step(struct burst *burst, __u64 address)
{
	__s64 step = (__s64)(address - burst->address), ahead = step * AHEAD_STEPS;
	enum step_kind kind = classify_step(burst, step);
	struct burst_result *result = &burst->result;

	burst->step = step;
	/* One step tells nothing. */
	if (result->hits == 2)
		return 0;
	result->steps[kind]++;
	if (kind == STEP_REGULAR)
		result->stride = step;
	if (kind == STEP_IRREGULAR) {
		keep_address(result, address);
		return elsewhere_in_page(address);
	}
	/* A second read would find what the first one fetched. */
	if (kind == STEP_NONE || burst->has_read_ahead++)
		return 0;
	if (ahead < AHEAD_BYTES && ahead > -AHEAD_BYTES)
		ahead = step < 0 ? -AHEAD_BYTES : AHEAD_BYTES;
	return address + ahead;
}

/* Always returns 1, or the kernel would not count the hit against the burst's limit. */
SEC("perf_event")
int memlens_probe(struct bpf_perf_event_data *ctx)
{
	const struct pt_regs *regs = BPF_CORE_READ((struct bpf_perf_event_data_kern *)ctx, regs);
	struct hit hit = { bpf_get_attach_cookie(ctx) % MAX_BURSTS };
	struct task_struct *task = bpf_get_current_task_btf();
	struct burst *burst = &bursts[hit.slot];
	const struct recipe *recipe = &burst->request.probe.recipe;
	__u64 ip = arch_ip(ctx), number = burst->result.hits++, address, earlier;
	__u8 kept = burst->result.address_count;
	bool is_string = burst->request.probe.flags & PROBE_STRING;

	/* A breakpoint outlives dlclose and the reuse of JIT code. */
	if (!recipe_is_current(recipe, ip))
		burst->result.stale = true;
	/* Our read could fire a debugger's watchpoint. */
	if (burst->result.stale || task->ptrace)
		return 1;
	burst->result.switches = task->nvcsw + task->nivcsw;
	address = arch_follow_recipe(recipe, regs, ip);
	earlier = number < BURST_ADDRESSES ? burst->request.earlier[number] : 0;
	if (!number || is_string)
		locate_siblings(burst, regs);
	/* Any byte of a string is as good as its first, and has not been prefetched. */
	if (is_string && burst->result.siblings[0] > 0) {
		__u64 distance = bpf_get_prandom_u32() % (__u64)burst->result.siblings[0];

		address += arch_strings_run_down(ctx) ? -distance : distance;
	}
	if (number)
		hit.addresses[READ_NEARBY] = take_step(burst, address);
	else
		keep_address(&burst->result, address);
	burst->address = hit.addresses[READ_OWN] = address;
	hit.addresses[READ_EARLIER] = earlier;
	/* The kernel shows us one mapping a hit. The first two hits have nothing nearby to read. */
	bpf_find_vma(task, earlier && number < 2 ? earlier : address, read_mapping, &hit, 0);
	if (burst->result.address_count != kept)
		describe_last_page(&burst->result);
	return 1;
}
