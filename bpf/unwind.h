/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Walks a user stack by unwind tables, and asks the agent for those that it lacks. */
#pragma once

#include "identity.h"

#define RECENT_REQUESTS 256
/* Time is cut into windows of 2^27 ns. In each a request is made once, and only so many are. */
#define REQUEST_WINDOW_SHIFT 27
#define REQUESTS_PER_WINDOW 128
#define KNOWN_ROWS 1024
/* A row that was read while its block was being reused is wrong, so none is kept for long. */
#define KNOWN_ROW_ROUNDS 8
/* The kernel starts a program with its stack pointer at start_stack. Entry code may align it. */
#define ENTRY_FRAME_BYTES 16
#define MAX_GUESSED_FRAME_BYTES (1 << 20)

/* Userspace creates these only for a view with stacks. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_UNWIND_PROCESSES);
	__uint(key_size, sizeof(__u32)); /* the image */
	__uint(value_size, sizeof(struct unwind_process));
} unwind_procs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_UNWIND_BLOCKS);
	__uint(key_size, sizeof(struct unwind_page_key));
	__uint(value_size, sizeof(struct unwind_page));
} unwind_pages SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_UNWIND_BLOCKS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, BLOCK_ROWS * sizeof(struct unwind_row));
} unwind_rows SEC(".maps");

/* Most callers were met a moment ago, and finding their rows again would miss the cache often. */
struct known_row {
	__u64 tag;
	struct unwind_row row;
};

/* In a map and not on the stack, so that the verifier checks each function here only once. */
struct unwind_walk {
	struct unwind_frame frame;
	struct unwind_request request;
	struct unwind_mapping mapping; /* of the last frame, which the next is likely to share */
	struct unwind_row row;
	__u64 row_address;
	__u64 start_stack;
	bool guessed; /* some table was missing, so what follows may not even be code */
	__u32 window, requests;
	__u32 recent[RECENT_REQUESTS];
	struct known_row known[KNOWN_ROWS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct unwind_walk));
} unwind_walks SEC(".maps");

/* Tests the constant, since older verifiers also check the functions that nothing calls. */
static __always_inline struct unwind_walk *this_walk(void)
{
	__u32 zero = 0;

	return settings.want_stack ? bpf_map_lookup_elem(&unwind_walks, &zero) : NULL;
}

/* @subject tells this request from others. With @lacking, a table is certainly missing. */
__noinline int unwind_ask(__u64 subject, __u32 lacking)
{
	struct unwind_walk *walk = this_walk();
	__u32 window = bpf_ktime_get_ns() >> REQUEST_WINDOW_SHIFT;
	__u64 hash = mix(mix(subject) + window);

	if (!walk)
		return 0;
	walk->guessed |= !!lacking;
	if (walk->window != window)
		walk->requests = 0;
	walk->window = window;
	if (walk->request.pid <= 0 || walk->requests >= REQUESTS_PER_WINDOW ||
	    walk->recent[hash % RECENT_REQUESTS] == hash >> 32 ||
	    bpf_ringbuf_output(&wakeups, &walk->request, sizeof(walk->request), 0))
		return 0;
	walk->recent[hash % RECENT_REQUESTS] = hash >> 32;
	walk->requests++;
	return 0;
}

/* Sets walk->mapping if some object is known to be at @address. */
__noinline int unwind_find_mapping(__u64 address)
{
	struct unwind_walk *walk = this_walk();
	const struct unwind_process *process;
	const struct unwind_mapping *mapping;
	__u64 at = 0, subject;

	if (!walk)
		return false;
	walk->request.ip = address;
	walk->request.page = (struct unwind_page_key){ 0 };
	subject = (__u64)walk->request.image << 32 | walk->request.code_pages;
	process = bpf_map_lookup_elem(&unwind_procs, &walk->request.image);
	if (!process) {
		unwind_ask(subject, true);
		return false;
	}
	/* Without branches, of which the verifier would follow every combination. */
	for (__u64 step = MAX_UNWIND_MAPPINGS / 2; step; step /= 2) {
		__u64 next = at + step, below;

		barrier_var(next);
		next %= MAX_UNWIND_MAPPINGS;
		below = (next - process->count) & (process->mappings[next].start - address - 1);
		barrier_var(below);
		below = (__s64)below >> 63;
		barrier_var(below);
		at += step & below;
	}
	barrier_var(at);
	mapping = &process->mappings[at % MAX_UNWIND_MAPPINGS];
	if (address < mapping->start || address >= mapping->end) {
		/* That may be a new library, but a JIT changes the number far more often. */
		if (process->code_pages != walk->request.code_pages)
			unwind_ask(subject, false);
		return false;
	}
	if (!mapping->object) {
		unwind_ask(subject + mix(mapping->start ^ mapping->end << 16), true);
		return false;
	}
	walk->mapping = *mapping;
	return true;
}

static __always_inline const struct unwind_row *unwind_row_at(__u32 number)
{
	__u32 block = number / BLOCK_ROWS;
	const struct unwind_row *rows = bpf_map_lookup_elem(&unwind_rows, &block);

	return rows ? rows + number % BLOCK_ROWS : NULL;
}

/* Sets walk->row from the table of walk->request.page. False if there is none. */
__noinline int unwind_search_page(__u32 offset)
{
	struct unwind_walk *walk = this_walk();
	const struct unwind_page *page;
	const struct unwind_row *row;
	__u32 first, count;

	if (!walk)
		return false;
	page = bpf_map_lookup_elem(&unwind_pages, &walk->request.page);
	if (!page) {
		unwind_ask(~((__u64)walk->request.page.object << 32 | walk->request.page.page),
			   true);
		return false;
	}
	first = page->first_block * BLOCK_ROWS;
	count = page->count;
	for (__u32 most = MAX_PAGE_ROWS; most > 1 && count > 1; most -= most / 2) {
		row = unwind_row_at(first + count / 2);
		if (!row)
			return false;
		first += row->start <= offset ? count / 2 : 0;
		count -= count / 2;
	}
	row = unwind_row_at(first);
	if (!row)
		return false;
	walk->row = *row;
	return true;
}

/* Sets walk->row, which stays without a rule unless a table has one. */
__noinline int unwind_find_row(__u64 address, __u32 innermost)
{
	struct unwind_walk *walk = this_walk();
	struct known_row *known;
	__u64 tag;

	if (!walk || walk->row_address == address)
		return 0;
	walk->row_address = address;
	walk->row = (struct unwind_row){ .kind = UNWIND_NO_RULE };
	if ((address < walk->mapping.start || address >= walk->mapping.end) &&
	    !unwind_find_mapping(address))
		return 0;
	walk->request.page = (struct unwind_page_key){
		walk->mapping.object,
		walk->mapping.page + ((address - walk->mapping.start) >> UNWIND_PAGE_SHIFT)
	};
	tag = mix((__u64)walk->request.page.object << 32 | walk->request.page.page) +
	      address % UNWIND_PAGE_BYTES + control.round / KNOWN_ROW_ROUNDS * UNWIND_PAGE_BYTES;
	known = &walk->known[mix(tag) % KNOWN_ROWS];
	if (known->tag == tag)
		walk->row = known->row;
	else if (unwind_search_page(address % UNWIND_PAGE_BYTES) && !innermost)
		*known = (struct known_row){ tag, walk->row };
	return 0;
}

/* Stores the frame that the walk is at as number @depth, and moves on. An enum unwind_result. */
__noinline int unwind_frame(__u32 depth, __u32 innermost)
{
	__u32 zero = 0;
	struct stack_scratch *scratch = bpf_map_lookup_elem(&stack_scratch, &zero);
	struct unwind_walk *walk = this_walk();
	struct unwind_frame *frame;
	__u64 other = 0, sp;
	int result;

	if (!walk || !scratch)
		return UNWIND_STOPPED;
	frame = &walk->frame;
	unwind_find_row(frame->ip - frame->returns, innermost);
	scratch->stack.frames[depth & MAX_STACK_DEPTH] =
		unwind_frame_address(frame, walk->row, innermost);
	if (walk->start_stack - frame->sp <= ENTRY_FRAME_BYTES && walk->row.kind == UNWIND_NO_RULE)
		return UNWIND_WHOLE;
	if (innermost && walk->row.base >= UNWIND_OTHER)
		other = arch_register(arch_user_registers(),
				      arch_dwarf_register(walk->row.base - UNWIND_OTHER));
	sp = frame->sp;
	result = arch_unwind_step(frame, walk->row, other);
	/* In code without frame pointers, their register may skip frames or lead into the heap. */
	if (walk->guessed && (result == UNWIND_WHOLE || frame->sp - sp > MAX_GUESSED_FRAME_BYTES))
		return UNWIND_STOPPED;
	return result;
}

enum user_stack { USER_STACK_NONE, USER_STACK_FOREIGN, USER_STACK_NATIVE };

/* Starts a walk where the task left user mode, which for a precise event is after the access. */
__noinline int unwind_start(__s32 pid)
{
	const struct task_struct *task = current_task();
	const struct mm_struct *mm = task->mm;
	const struct pt_regs *regs = arch_user_registers();
	struct unwind_walk *walk = this_walk();

	if (!walk || !mm || !arch_first_frame(regs, &walk->frame))
		return USER_STACK_NONE;
	walk->request =
		(struct unwind_request){ WAKE_UNWIND, pid, image_of(task), (__u32)mm->exec_vm };
	walk->frame.address_bits = settings.address_bits;
	walk->start_stack = mm->start_stack;
	walk->mapping.end = walk->row_address = 0;
	walk->guessed = false;
	return arch_is_native(regs) ? USER_STACK_NATIVE : USER_STACK_FOREIGN;
}

/* Adds frames behind the @kernel ones. Returns how many, with the last result in the next byte. */
__noinline __u32 unwind_user(__u32 kernel)
{
	int result = UNWIND_MORE;
	__u32 count = 0;

	if (!settings.want_stack)
		return 0;
	while (count < settings.max_stack && kernel + count < MAX_STACK_DEPTH &&
	       result == UNWIND_MORE) {
		result = unwind_frame(kernel + count, !count);
		if (++count == SHORT_STACK_DEPTH && control.cuts_stacks)
			break;
	}
	return count | (__u32)result << 8;
}
