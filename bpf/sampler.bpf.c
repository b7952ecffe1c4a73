// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Classifies each sample and adds it to a cell. No sample leaves the kernel. */
#include "candidates.h"
#include "cells.h"
#include "mapping.h"
#include "owner.h"
#include "page.h"
#include "stack.h"
#include "threads.h"
#include "timer.h"

/* Our own time counts toward --max-cpu, but reading the clock twice for every sample would show. */
#define TIMED_EVERY 32
/* Longer, and the hypervisor or an interrupt had the CPU. Scaled up, that would swamp the rest. */
#define LONGEST_RUN_NS 50000
/* Besides at each new cell, since a flood on this CPU may hide what a task on another has mapped.
 */
#define RING_CHECKED_EVERY 8

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Tests the constant first, so that the verifier drops the code of sources not in use. */
static __always_inline bool is_kind(const struct raw_sample *raw, enum stream_kind kind)
{
	return (settings.kinds & 1 << kind) && raw->cookie >> 8 == kind;
}

static __always_inline bool is_hardware(const struct raw_sample *raw)
{
	return (settings.kinds & ~(1 << STREAM_TIMER | 1 << STREAM_FAULTS)) &&
	       !is_kind(raw, STREAM_TIMER) && !is_kind(raw, STREAM_FAULTS);
}

static __always_inline struct access access_of(const struct raw_sample *raw)
{
	struct access access = is_hardware(raw) ? classify(raw->data_src) : access_unknown();

	if (is_kind(raw, STREAM_LOADS))
		access.bucket[GROUP_OP] = OP_LOAD;
	else if (is_kind(raw, STREAM_STORES))
		access.bucket[GROUP_OP] = OP_STORE;
	else if (is_kind(raw, STREAM_FAULTS) && arch_is_fetch(raw->ip, raw->address))
		access.bucket[GROUP_OP] = OP_EXEC;
	return access;
}

static __always_inline __u8 log2_of_power(__u64 n)
{
	return !!(n & 0xffffffff00000000) << 5 | !!(n & 0xffff0000ffff0000) << 4 |
	       !!(n & 0xff00ff00ff00ff00) << 3 | !!(n & 0xf0f0f0f0f0f0f0f0) << 2 |
	       !!(n & 0xcccccccccccccccc) << 1 | !!(n & 0xaaaaaaaaaaaaaaaa);
}

/* @size is what perf says, or 0. */
static __always_inline void describe_page(struct cell_key *key, __u64 size)
{
	__u64 page = (key->flags & (CELL_ADDRESS | CELL_GUEST)) == CELL_ADDRESS ?
			     page_walk(key->address) :
			     0;

	if (settings.want_page_size)
		key->page_shift = size ? log2_of_power(size) : page & PAGE_SHIFT_MASK;
	if (settings.want_data_node)
		key->data_node = page_node(page);
}

/* Counts the sample before any filter, which is what loss estimates and steering need. */
static __always_inline struct stream_stats *count_seen(const struct raw_sample *raw)
{
	__u32 stream = (__u8)raw->cookie;
	struct stream_stats *totals = bpf_map_lookup_elem(&stats, &stream);

	if (!totals)
		return NULL;
	totals->samples++;
	totals->period += raw->period;
	if (settings.burst) {
		if (totals->round != control.round) {
			totals->round = control.round;
			totals->round_samples = 0;
		}
		if (++totals->round_samples >= settings.burst && wake(WAKE_BURST))
			totals->round_samples = 0;
	}
	return totals;
}

/* @ctx is NULL for an injected sample, which has no registers and no stack. */
static __always_inline void aggregate(void *ctx, const struct raw_sample *raw,
				      struct stream_stats *totals)
{
	/* Read once: a drain waits for every program that could have seen the old side. */
	__u32 side = *(volatile __u32 *)&control.side;
	__u64 weight = settings.weigh && raw->weight ? raw->weight : 1;
	struct cell_key key = {
		.ip = raw->ip,
		.stream = (__u8)raw->cookie,
		.flags = raw->kernel ? CELL_KERNEL : 0,
	};
	struct cell *cell;

	if (raw->kernel ? settings.exclude_kernel : settings.exclude_user)
		return;
	if (!describe_owner(&key, side))
		return;
	if (ctx && settings.want_candidates && is_kind(raw, STREAM_TIMER))
		offer_candidate(ctx, &key, totals->samples, raw->period);
	key.access = access_of(raw);
	/* IBS cannot leave guests out, and a guest's addresses are not the host's. */
	if (is_kind(raw, STREAM_OPS) && (current_task()->flags & PF_VCPU))
		key.flags |= CELL_GUEST;
	if (settings.want_address && raw->address) {
		key.address = raw->address;
		key.flags |= CELL_ADDRESS;
	}
	if (ctx && settings.want_address && is_kind(raw, STREAM_TIMER))
		timer_describe_address(ctx, &key);
	if (settings.want_page_size || settings.want_data_node)
		describe_page(&key, raw->page_size);
	if (ctx && settings.want_stack)
		describe_stack(ctx, &key, side, is_hardware(raw));
	cell = cell_add(&key, side, raw->period, raw->period * weight);
	if (!cell)
		totals->dropped++;
	else if (ctx)
		confirm_mapping(ctx, &key, cell);
}

static __always_inline bool has_sample_flags(void)
{
	return bpf_core_field_exists(struct perf_sample_data, sample_flags);
}

/* The sample lives on the kernel's stack: a field that is not flagged holds leftovers. */
static __always_inline void read_flagged(struct bpf_perf_event_data *ctx, struct raw_sample *raw)
{
	const struct bpf_perf_event_data_kern *kern = (void *)ctx;
	const struct perf_sample_data *data;
	/* Kernels without the flags give these fields a default. */
	__u64 flags = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE;

	/* Reading the flags takes two calls, so spare them where no field could change the cell. */
	if (!is_hardware(raw) && !settings.want_address && !arch_is_fetch(raw->ip, ctx->addr))
		return;
	data = BPF_CORE_READ(kern, data);
	if (has_sample_flags())
		flags = BPF_CORE_READ(data, sample_flags);
	if (flags & PERF_SAMPLE_ADDR)
		raw->address = ctx->addr;
	if (settings.want_page_size && (flags & PERF_SAMPLE_DATA_PAGE_SIZE))
		raw->page_size = BPF_CORE_READ(data, data_page_size);
	if (is_hardware(raw) && (flags & PERF_SAMPLE_DATA_SRC))
		raw->data_src = BPF_CORE_READ(data, data_src.val);
	if (is_hardware(raw) && (flags & PERF_SAMPLE_WEIGHT_TYPE))
		raw->weight = BPF_CORE_READ(data, weight.full);
}

/* False for a sample that is no work or no memory operation. */
static __always_inline bool read_sample(struct bpf_perf_event_data *ctx, struct raw_sample *raw,
					struct stream_stats *totals)
{
	raw->kernel = arch_is_kernel(raw->ip);
	if (is_kind(raw, STREAM_TIMER)) {
		/* Not exclude_idle: ticks that we never saw would pass for skipped ones. */
		bool idle = !current_task()->pid;

		timer_count_missed((void *)ctx, totals, raw->period, idle);
		return !idle;
	}
	read_flagged(ctx, raw);
	if (is_kind(raw, STREAM_OPS) && classify_op(raw->data_src & 0x1f) == OP_OTHER) {
		totals->not_memory++;
		return false;
	}
	return true;
}

/* Always returns 0, which keeps the kernel from writing the sample to a ring. */
SEC("perf_event")
int memlens_sample(struct bpf_perf_event_data *ctx)
{
	struct raw_sample raw = {
		.cookie = bpf_get_attach_cookie(ctx),
		.ip = arch_ip(ctx),
		.period = ctx->sample_period,
	};
	struct stream_stats *totals = count_seen(&raw);
	__u64 start, spent;

	if (!totals)
		return 0;
	start = totals->samples % TIMED_EVERY ? 0 : bpf_ktime_get_ns();
	if (!(totals->samples % RING_CHECKED_EVERY))
		check_sideband_ring((void *)ctx);
	if (read_sample(ctx, &raw, totals))
		aggregate(ctx, &raw, totals);
	spent = start ? bpf_ktime_get_ns() - start : 0;
	if (spent < LONGEST_RUN_NS)
		totals->busy_ns += spent * TIMED_EVERY;
	return 0;
}

/* perf_event programs cannot be run on demand. This one can, for tests and benchmarks. */
SEC("raw_tp")
int memlens_inject(const struct raw_sample *args)
{
	struct raw_sample raw = *args;
	struct stream_stats *totals = count_seen(&raw);

	if (totals)
		aggregate(NULL, &raw, totals);
	return 0;
}

/* Runs for each mapping that userspace is told of, on a kernel that has no count to go by. */
SEC("kprobe/perf_event_mmap")
int memlens_mapped(void *ctx)
{
	__sync_fetch_and_add(mapping_count(current_task()), 1);
	return 0;
}

static __always_inline __s64 clock_offset(void)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct time_namespace *ns;

	/* The kernel may be built without time namespaces. */
	if (!bpf_core_field_exists(struct time_namespace, offsets))
		return 0;
	ns = BPF_CORE_READ(task, nsproxy, time_ns);
	return BPF_CORE_READ(ns, offsets.monotonic.tv_sec) * 1000000000 +
	       BPF_CORE_READ(ns, offsets.monotonic.tv_nsec);
}

/* Never attached: userspace runs it to read kernel text, which needs no /proc/kcore this way. */
SEC("raw_tp")
int memlens_peek(const __u64 *args)
{
	__u64 address = args[0], size = args[1];

	peeked.time = bpf_ktime_get_ns();
	peeked.clock_offset = clock_offset();
	peeked.pid = (__s32)(bpf_get_current_pid_tgid() >> 32);
	peeked.has_sample_flags = has_sample_flags();
	peeked.counts_layouts = kernel_counts_layouts();
	if (!size) {
		peeked.page_table = page_table_root();
		peeked.page = page_walk(address);
	}
	if (size > PEEK_BYTES)
		return -EINVAL;
	return (int)bpf_probe_read_kernel(peeked.bytes, size, (const void *)address);
}

/* Likewise, to name one kernel address: far cheaper than reading all of /proc/kallsyms. */
SEC("raw_tp")
int memlens_name(const __u64 *args)
{
	static const char format[] = "%pS";
	__u64 address = args[0];
	long ret =
		bpf_snprintf((char *)peeked.bytes, PEEK_BYTES, format, &address, sizeof(address));

	return ret < 0 ? (int)ret : 0;
}
