// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/hashset.h"

#ifndef SUM_BITS
#define SUM_BITS 15
#endif
#define MAX_SUMS (1U << SUM_BITS)
/* A sink that gives places learns them from what is emitted, so that should come soon. */
#define FEW_SUMS (MAX_SUMS / 4)
#define PREFETCHED_SUMS 8
#define WAITING_SAMPLES 16
#define PLACED_SAMPLES 8
#define SLOT_WAYS 4
#define BLOCK_SHIFT 9 /* of code, by which sums are ordered */
#define PROCESS_SLOTS 4096
/* Settling empties the sums, so it waits until there is history worth releasing. */
#define SETTLE_AFTER_RECORDS 16384

struct queued_record {
	struct sideband record;
	uint64_t sequence;
	size_t size;
	char name[];
};

/* The part of a sample that tells it from others, packed to one cache line. Private to the sums. */
struct sum_key {
	uint64_t ip, address, page_size;
	const struct raw *cgroup;
	struct access access;
	int32_t pid, tid, cpu, node;
	uint32_t event, flags;
};
_Static_assert(sizeof(struct sum_key) == 64, "struct sum_key is compared as bytes");

struct sample_counts {
	uint64_t samples, period, cost;
};

struct sample_sum {
	struct sum_key key;
	uint64_t time;
	struct sample_counts counts;
};

/* The last sum whose hash led here. With the tag, a new sample seldom touches an old sum. */
struct sum_slot {
	uint16_t tag, index;
};

/* A sample that the sink may take as it is, once it has fetched what it keeps at .place. */
struct placed_sample {
	struct sample_sum sum;
	uint64_t place;
};

/* A sample whose slot and sum are on their way into the CPU's cache. */
struct waiting_sample {
	struct sample_sum sum;
	uint64_t hash, changed;
};

struct timeline {
	const struct sink *sink;
	struct queued_record **queue; /* sorted from .head on, while a round lasts */
	size_t head, count, capacity, queued_bytes;
	uint64_t sequence, late;
	uint64_t due;	    /* no queued record is older */
	uint64_t delivered; /* the time of the last record handed over */
	uint64_t newest_sample, newest_before_round;
	size_t unsettled;
	bool keeps_apart, has_emitted, has_placed;
	/* When the kernel, and the processes that share a slot, last changed. */
	uint64_t kernel_changed, process_changed[PROCESS_SLOTS];
	size_t sum_count, arrived, summed;
	struct waiting_sample waiting[WAITING_SAMPLES]; /* from .summed to .arrived */
	size_t placed_count;
	struct placed_sample placed[PLACED_SAMPLES]; /* a ring */
	struct sum_slot slots[MAX_SUMS * 2];
	struct sample_sum sums[MAX_SUMS];
	uint16_t blocks[MAX_SUMS], order[MAX_SUMS]; /* of .sums */
	uint32_t starts[MAX_SUMS + 1];		    /* of each block in .order */
	struct sample emitted;			    /* kept, since most of it stays zero */
};

int timeline_new(struct timeline **out)
{
	*out = calloc(1, sizeof(**out));
	return *out ? 0 : -ENOMEM;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	for (size_t i = timeline->head; i < timeline->count; i++)
		free(timeline->queue[i]);
	free(timeline->queue);
	free(timeline);
}

int timeline_queue(struct timeline *timeline, const struct sideband *record)
{
	size_t name_size = record->name ? strlen(raw_bytes(record->name)) + 1 : 0;
	struct queued_record *item;

	if (timeline->queued_bytes > MAX_QUEUED_BYTES)
		return -ENOBUFS;
	if (array_reserve(&timeline->queue, &timeline->capacity, timeline->count + 1,
			  sizeof(void *)))
		return -ENOMEM;
	item = malloc(sizeof(*item) + name_size);
	if (!item)
		return -ENOMEM;
	item->record = *record;
	item->size = sizeof(*item) + name_size;
	timeline->queued_bytes += item->size;
	item->sequence = timeline->sequence++;
	if (record->name)
		item->record.name = memcpy(item->name, record->name, name_size);
	if (record->time && record->time < timeline->newest_sample)
		timeline->late++;
	timeline->queue[timeline->count++] = item;
	return 0;
}

static int compare_queued(const void *left, const void *right)
{
	const struct queued_record *a = *(struct queued_record *const *)left,
				   *b = *(struct queued_record *const *)right;

	return COMPARE(a->record.time, b->record.time) ?: COMPARE(a->sequence, b->sequence);
}

void timeline_begin_round(struct timeline *timeline, const struct sink *sink)
{
	timeline->sink = sink;
	timeline->due = 0;
	timeline->count -= timeline->head;
	if (timeline->count) {
		memmove(timeline->queue, timeline->queue + timeline->head,
			timeline->count * sizeof(void *));
		qsort(timeline->queue, timeline->count, sizeof(void *), compare_queued);
	}
	timeline->head = 0;
}

static uint64_t *process_changed(struct timeline *timeline, int32_t pid)
{
	return &timeline->process_changed[(uint32_t)pid % PROCESS_SLOTS];
}

static uint64_t last_change(struct timeline *timeline, int32_t pid)
{
	return MAX(timeline->kernel_changed, *process_changed(timeline, pid));
}

static void deliver_until(struct timeline *timeline, uint64_t time)
{
	for (; timeline->head < timeline->count; timeline->head++) {
		struct queued_record *item = timeline->queue[timeline->head];
		struct sideband *record = &item->record;

		timeline->due = record->time;
		if (record->time > time)
			return;
		/* The sink's time never runs backwards, not even for a late record. */
		record->time = timeline->delivered = MAX(record->time, timeline->delivered);
		if (record->pid < 0)
			timeline->kernel_changed = record->time;
		else
			*process_changed(timeline, record->pid) = record->time;
		timeline->sink->sideband(timeline->sink->ctx, record);
		timeline->unsettled++;
		timeline->queued_bytes -= item->size;
		free(item);
	}
	timeline->due = UINT64_MAX;
}

static void emit(struct timeline *timeline, const struct sample_sum *sum)
{
	const struct sum_key *key = &sum->key;
	struct sample *sample = &timeline->emitted;

	sample->event = key->event;
	sample->flags = key->flags;
	sample->time = sum->time;
	sample->pid = key->pid;
	sample->tid = key->tid;
	sample->cpu = key->cpu;
	sample->node = key->node;
	sample->cgroup = key->cgroup;
	sample->ip = key->ip;
	sample->address = key->address;
	sample->page_size = key->page_size;
	sample->access = key->access;
	sample->samples = sum->counts.samples;
	sample->period = sum->counts.period;
	sample->cost = sum->counts.cost;
	timeline->sink->sample(timeline->sink->ctx, sample);
}

/* A sum may lie in three cache lines. */
static inline void prefetch_sum(const struct sample_sum *sum)
{
	__builtin_prefetch(sum);
	__builtin_prefetch(&sum->time);
	__builtin_prefetch(&sum->counts.cost);
}

/* A counting sort. Distant code may share a block's number, which only costs some time. */
static void order_sums(struct timeline *timeline)
{
	memset(timeline->starts, 0, sizeof(timeline->starts));
	for (size_t i = 0; i < timeline->sum_count; i++)
		timeline->starts[timeline->blocks[i] + 1]++;
	for (size_t block = 1; block < MAX_SUMS; block++)
		timeline->starts[block] += timeline->starts[block - 1];
	for (size_t i = 0; i < timeline->sum_count; i++)
		timeline->order[timeline->starts[timeline->blocks[i]]++] = i;
}

/* Neighbours go together, so that a function's name and row are in the CPU's cache for them all. */
static void emit_all(struct timeline *timeline)
{
	order_sums(timeline);
	for (size_t i = 0; i < timeline->sum_count; i++) {
		size_t ahead = MIN(i + PREFETCHED_SUMS, timeline->sum_count - 1);
		const struct sample_sum *soon = &timeline->sums[timeline->order[ahead]];

		prefetch_sum(soon);
		emit(timeline, &timeline->sums[timeline->order[i]]);
	}
	timeline->sum_count = 0;
	timeline->has_emitted = true;
}

static uint64_t hash_of(const struct sum_key *key)
{
	uint64_t owner = (uint64_t)key->tid << 40 ^ (uint64_t)key->cpu << 20 ^ key->event;
	uint64_t access;

	memcpy(&access, &key->access, sizeof(access));
	return hash_number(key->ip + hash_number(owner + key->address) + hash_number(access));
}

/* The kernel's come last, since its symbols are still being read when a recording starts. */
static uint16_t block_of(const struct sum_key *key)
{
	size_t half = MAX_SUMS / 2;

	return (key->ip >> BLOCK_SHIFT) % half + (key->flags & SAMPLE_KERNEL ? half : 0);
}

static struct sum_slot *ways_of(struct timeline *timeline, uint64_t hash)
{
	return &timeline->slots[hash * SLOT_WAYS % ARRAY_SIZE(timeline->slots)];
}

/* The slot with this hash's tag, or else the first. Without branches, which would miss. */
static struct sum_slot *slot_of(struct timeline *timeline, uint64_t hash)
{
	struct sum_slot *ways = ways_of(timeline, hash);
	unsigned int matches = BIT(SLOT_WAYS);

#pragma GCC unroll 4
	for (unsigned int way = 0; way < SLOT_WAYS; way++)
		matches |= (ways[way].tag == hash >> 48) << way;
	return &ways[__builtin_ctz(matches) % SLOT_WAYS];
}

static void add_counts(struct sample_counts *sum, const struct sample_counts *part)
{
	sum->samples += part->samples;
	sum->period += part->period;
	sum->cost += part->cost;
}

/* Two samples saw the same mappings and names if neither is older than the last change. */
static void sum_oldest(struct timeline *timeline)
{
	const struct waiting_sample *next =
		&timeline->waiting[timeline->summed++ % WAITING_SAMPLES];
	struct sum_slot *slot = slot_of(timeline, next->hash);
	struct sample_sum *sum = &timeline->sums[slot->index];

	if (slot->tag == next->hash >> 48 && slot->index < timeline->sum_count &&
	    sum->time >= next->changed && !memcmp(&sum->key, &next->sum.key, sizeof(sum->key))) {
		add_counts(&sum->counts, &next->sum.counts);
		return;
	}
	if (timeline->sum_count >=
	    (timeline->has_emitted && !timeline->has_placed ? MAX_SUMS : FEW_SUMS))
		emit_all(timeline);
	if (slot->tag != next->hash >> 48)
		memmove(slot + 1, slot, (SLOT_WAYS - 1) * sizeof(*slot));
	*slot = (struct sum_slot){ next->hash >> 48, timeline->sum_count++ };
	timeline->blocks[slot->index] = block_of(&next->sum.key);
	timeline->sums[slot->index] = next->sum;
}

/* A sample's slot is fetched as it arrives, and its sum when it has waited half its time. */
static void add_to_sum(struct timeline *timeline, const struct sample_sum *sample)
{
	uint64_t changed = last_change(timeline, sample->key.pid);
	size_t at = timeline->arrived % WAITING_SAMPLES;
	uint64_t halfway = timeline->waiting[at ^ WAITING_SAMPLES / 2].hash,
		 hash = hash_of(&sample->key);
	const struct sample_sum *soon = &timeline->sums[slot_of(timeline, halfway)->index];

	if (sample->time < changed) {
		emit(timeline, sample);
		return;
	}
	__builtin_prefetch(ways_of(timeline, hash));
	prefetch_sum(soon);
	if (timeline->arrived++ - timeline->summed == WAITING_SAMPLES)
		sum_oldest(timeline);
	timeline->waiting[at] = (struct waiting_sample){ *sample, hash, changed };
}

/* Empties the oldest element of .placed, and returns it. */
static inline struct placed_sample *pass_placed(struct timeline *timeline)
{
	struct placed_sample *oldest = &timeline->placed[timeline->placed_count++ % PLACED_SAMPLES];
	struct sample_counts *counts = &oldest->sum.counts;
	const struct sink *sink = timeline->sink;

	if (counts->samples &&
	    !(oldest->place && sink->add_at(sink->ctx, oldest->place, counts->samples,
					    counts->period, counts->cost)))
		add_to_sum(timeline, &oldest->sum);
	counts->samples = 0;
	return oldest;
}

static void flush(struct timeline *timeline)
{
	for (size_t i = 0; i < PLACED_SAMPLES; i++)
		pass_placed(timeline);
	while (timeline->summed < timeline->arrived)
		sum_oldest(timeline);
	emit_all(timeline);
}

void timeline_keep_apart(struct timeline *timeline)
{
	timeline->keeps_apart = true;
}

static inline void set_sum(struct sample_sum *restrict sum, const struct sample *restrict sample)
{
	*sum = (struct sample_sum){ { sample->ip, sample->address, sample->page_size,
				      sample->cgroup, sample->access, sample->pid, sample->tid,
				      sample->cpu, sample->node, sample->event, sample->flags },
				    sample->time,
				    { sample->samples, sample->period, sample->cost } };
}

/* An idle CPU, or a loop that waits for memory, is sampled at one address again and again. */
static bool repeats(const struct sample_sum *last, const struct sample *sample, uint64_t changed)
{
	const struct sum_key *key = &last->key;

	return key->ip == sample->ip && last->counts.samples &&
	       MIN(last->time, sample->time) >= changed && key->address == sample->address &&
	       key->page_size == sample->page_size && key->cgroup == sample->cgroup &&
	       !memcmp(&key->access, &sample->access, sizeof(key->access)) &&
	       key->pid == sample->pid && key->tid == sample->tid && key->cpu == sample->cpu &&
	       key->event == sample->event && key->flags == sample->flags;
}

void timeline_sample(struct timeline *timeline, const struct sample *sample)
{
	const struct sink *sink = timeline->sink;
	struct placed_sample *placed =
		&timeline->placed[(timeline->placed_count - 1) % PLACED_SAMPLES];
	uint64_t changed;

	if (sample->time >= timeline->due)
		deliver_until(timeline, sample->time);
	timeline->newest_sample = MAX(timeline->newest_sample, sample->time);
	/* Sums of costs that no hardware gives could wrap; the sink's cannot. */
	if (sample->stack || timeline->keeps_apart || sample->cost > UINT32_MAX) {
		sink->sample(sink->ctx, sample);
		return;
	}
	changed = last_change(timeline, sample->pid);
	if (repeats(&placed->sum, sample, changed)) {
		add_counts(
			&placed->sum.counts,
			&(struct sample_counts){ sample->samples, sample->period, sample->cost });
		return;
	}
	placed = pass_placed(timeline);
	placed->place = sink->place ? sink->place(sink->ctx, sample, changed) : 0;
	timeline->has_placed |= placed->place != 0;
	set_sum(&placed->sum, sample);
}

/* Nothing that follows a round is older than the newest record of the round before it. */
void timeline_end_round(struct timeline *timeline, uint64_t newest, uint64_t held)
{
	newest = MAX(newest, timeline->newest_sample);
	deliver_until(timeline, newest);
	if (timeline->unsettled >= SETTLE_AFTER_RECORDS && timeline->newest_before_round) {
		flush(timeline);
		timeline->sink->settle(timeline->sink->ctx,
				       MIN(timeline->newest_before_round, held));
		timeline->unsettled = 0;
	}
	timeline->newest_before_round = MAX(timeline->newest_before_round, newest);
}

void timeline_finish(struct timeline *timeline)
{
	flush(timeline);
}

uint64_t timeline_late(const struct timeline *timeline)
{
	return timeline->late;
}
