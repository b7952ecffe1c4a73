// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/function_sums.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "util/sort.h"

#define FUNCTION_KEYS                                                                  \
	(KEY_BIT(KEY_HOST) | KEY_BIT(KEY_COMM) | KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID) | \
	 KEY_BIT(KEY_DSO) | KEY_BIT(KEY_SYM) | KEY_BIT(KEY_MEM) | KEY_BIT(KEY_LOCKED))
/* A function has one sum for each block of code in which it was sampled. */
#define BLOCK_BYTES 512
#define SUM_SLOTS 32768
#define MAX_SUMS (SUM_SLOTS / 4 * 3)
#define MAX_PROBES 16
#define TAG_SHIFT 20

/* One cache line, so that a sample costs one miss. The rest is that of its first sample. */
struct function_sum {
	uint64_t tag : 64 - TAG_SHIFT, start : 10, size : 10; /* .size is 0 in a free slot */
	uint64_t period, cost;
	uint32_t samples;
	uint16_t event, flags;
	uint64_t ip, time;
	struct access access;
	int32_t pid, tid;
};

/* The thread and the mapping of the last sample, which the next one mostly shares. */
struct code_context {
	int32_t pid, tid;
	unsigned int flags;
	uint64_t time;
	uint64_t start, size; /* .size is 0 if there is no context */
	uint64_t hash;	      /* of all that the keys depend on, but for the IP, event and access */
	struct process *process;
};

struct function_sums {
	struct function_sum slots[SUM_SLOTS];
	size_t count;
	bool by_thread, flushing;
	uint64_t newest;
	struct code_context context;
	struct sort_pair used[MAX_SUMS]; /* IP and slot */
};

struct function_sums *function_sums_new(unsigned int keys)
{
	void *memory;
	struct function_sums *sums;

	if (keys & ~FUNCTION_KEYS || posix_memalign(&memory, sizeof(sums->slots), sizeof(*sums)))
		return NULL;
	/* One huge page saves a fault for each small one, and a TLB miss for each sample. */
	madvise(memory, sizeof(sums->slots), MADV_HUGEPAGE);
	/* The first write after the opener is forked would split it. */
	madvise(memory, sizeof(sums->slots), MADV_DONTFORK);
	sums = memset(memory, 0, offsetof(struct function_sums, used));
	sums->by_thread = keys & (KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID));
	return sums;
}

void function_sums_free(struct function_sums *sums)
{
	if (sums)
		madvise(sums, sizeof(sums->slots), MADV_DOFORK);
	free(sums);
}

static bool find_context(struct function_sums *sums, struct tracker *tracker,
			 const struct sample *sample)
{
	const char *comm = text_chars(threads_name(&tracker->threads, sample->tid, sample->time));
	struct process *process = processes_find(&tracker->processes, sample->pid, sample->time);
	const struct mapping *mapping =
		process && !sample->flags ? tracker_mapping(tracker, process, sample, sample->ip) :
					    NULL;
	uint64_t thread = sums->by_thread ? (uint64_t)sample->pid << 32 | (uint32_t)sample->tid : 0;
	uint64_t seed = hash_number(hash_number(thread));

	if (!comm ||
	    (mapping ? mapping->file->kind != FILE_REGULAR : sample->flags != SAMPLE_KERNEL))
		return false;
	if (mapping)
		seed ^= hash_number(hash_number((uintptr_t)mapping->file) + mapping->offset);
	sums->context = (struct code_context){ sample->pid,
					       sample->tid,
					       sample->flags,
					       sample->time,
					       mapping ? mapping->start : 0,
					       mapping ? mapping->end - mapping->start : UINT64_MAX,
					       hash_bytes(comm, strlen(comm), seed),
					       process };
	return true;
}

static bool shares_context(const struct code_context *context, const struct sample *sample,
			   uint64_t changed)
{
	return sample->ip - context->start < context->size && sample->tid == context->tid &&
	       sample->pid == context->pid && sample->flags == context->flags &&
	       MIN(sample->time, context->time) >= changed;
}

/* A hash, whose lowest bits are the offset in the block. */
static inline uint64_t place_in(const struct code_context *context, const struct sample *sample)
{
	uint64_t offset = sample->ip - context->start, access, hash;

	memcpy(&access, &sample->access, sizeof(access));
	hash = hash_number((context->hash ^ hash_number(access)) +
			   hash_number(offset / BLOCK_BYTES ^ (uint64_t)sample->event << 48));
	return hash / BLOCK_BYTES * BLOCK_BYTES + offset % BLOCK_BYTES;
}

static struct function_sum *slot_at(struct function_sums *sums, uint64_t place, size_t probe)
{
	return &sums->slots[(place / BLOCK_BYTES + probe) % SUM_SLOTS];
}

/* The sum of @place, or else a free slot, or NULL. */
static inline struct function_sum *find_sum(struct function_sums *sums, uint64_t place)
{
	for (size_t i = 0; i < MAX_PROBES; i++) {
		struct function_sum *sum = slot_at(sums, place, i);

		if (!sum->size || (sum->tag == place >> TAG_SHIFT &&
				   place % BLOCK_BYTES - sum->start < sum->size))
			return sum;
	}
	return NULL;
}

void function_sums_learn(struct function_sums *sums, struct locator *locator,
			 const struct sample *sample)
{
	uint64_t place, offset, before, after;
	struct function_sum *sum;

	if (!locator->same_after || sums->flushing || sums->count == MAX_SUMS ||
	    sample->event > UINT16_MAX || !find_context(sums, &locator->tracker, sample))
		return;
	place = place_in(&sums->context, sample);
	sum = find_sum(sums, place);
	if (!sum || sum->size)
		return;
	offset = place % BLOCK_BYTES;
	before = MIN(locator->same_before, offset);
	after = MIN(locator->same_after, BLOCK_BYTES - offset);
	*sum = (struct function_sum){ place >> TAG_SHIFT, offset - before,
				      before + after,	  .event = sample->event,
				      sample->flags,	  sample->ip,
				      sample->time,	  sample->access,
				      sample->pid,	  sample->tid };
	sums->used[sums->count++] = (struct sort_pair){ sample->ip, sum - sums->slots };
	sums->newest = MAX(sums->newest, sample->time);
}

uint64_t function_sums_place(struct function_sums *sums, struct tracker *tracker,
			     const struct sample *sample, uint64_t changed)
{
	uint64_t place;

	if (!sums || !sums->count ||
	    !(shares_context(&sums->context, sample, changed) ||
	      find_context(sums, tracker, sample)))
		return 0;
	place = place_in(&sums->context, sample);
	__builtin_prefetch(slot_at(sums, place, 0));
	__builtin_prefetch(slot_at(sums, place, 1));
	/* Advice on missing names goes by roughly what share of a process's samples they are. */
	if (sums->context.process)
		sums->context.process->samples += sample->samples;
	return place;
}

bool function_sums_add(struct function_sums *sums, uint64_t place, uint64_t samples,
		       uint64_t period, uint64_t cost)
{
	struct function_sum *sum = find_sum(sums, place);

	if (!sum || !sum->size || sum->samples + samples > UINT32_MAX)
		return false;
	sum->samples += samples;
	sum->period += period;
	sum->cost += cost;
	return true;
}

bool function_sums_outdated(struct function_sums *sums, uint64_t time)
{
	if (!sums)
		return false;
	sums->context.size = 0;
	return time <= sums->newest;
}

/* In order of address, so that a function's name and row are in the CPU's cache for its blocks. */
void function_sums_flush(struct function_sums *sums,
			 void (*take)(void *ctx, const struct sample *sample), void *ctx)
{
	struct sample sample = { .cpu = -1, .node = -1 };

	sums->flushing = true;
	sort_pairs(sums->used, sums->count);
	for (size_t i = 0; i < sums->count; i++) {
		struct function_sum *sum = &sums->slots[sums->used[i].value];

		__builtin_prefetch(&sums->slots[sums->used[MIN(i + 4, sums->count - 1)].value]);
		sample.event = sum->event;
		sample.flags = sum->flags;
		sample.time = sum->time;
		sample.pid = sum->pid;
		sample.tid = sum->tid;
		sample.ip = sum->ip;
		sample.access = sum->access;
		sample.samples = sum->samples;
		sample.period = sum->period;
		sample.cost = sum->cost;
		if (sum->samples)
			take(ctx, &sample);
		sum->size = 0;
	}
	sums->context.size = 0;
	sums->count = sums->newest = 0;
	sums->flushing = false;
}
