// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/line_use.h"

#include <stdlib.h>

#include "model/tally.h"
#include "util/array.h"

/*
 * Time slots are judged a window at a time. Two windows are open, since the samples of one drain
 * arrive in no order and may span as much as one.
 */
#define WINDOW_SLOTS 64

/* Below these, the watches of an instruction say nothing. */
#define MIN_QUIET_WATCHES 24
#define MIN_CHANGES 2

struct line *line_new(void)
{
	return calloc(1, sizeof(struct line));
}

void line_free(struct line *line)
{
	if (line)
		free(line->users);
	free(line);
}

/* In a full line the newcomer takes the place of the user with the fewest samples. */
static struct user *find_user(struct line *line, int32_t tid, int32_t cpu)
{
	size_t at = 0;

	for (size_t i = 0; i < line->count; i++) {
		if (line->users[i].tid == tid && line->users[i].cpu == cpu)
			return &line->users[i];
		if (line->users[i].samples < line->users[at].samples)
			at = i;
	}
	if (!line->capacity) {
		/* Most lines never get a second user. */
		line->users = malloc(sizeof(*line->users));
		if (!line->users)
			return NULL;
		line->capacity = 1;
	}
	if (line->count < MAX_LINE_USERS) {
		if (array_reserve(&line->users, &line->capacity, line->count + 1,
				  sizeof(*line->users)))
			return NULL;
		at = line->count++;
	}
	line->users[at] = (struct user){ .tid = tid, .cpu = cpu };
	return &line->users[at];
}

/* With no spot free, the quietest one widens, so that the busy ones stay exact. */
static void add_spot(struct user *user, const struct byte_use *part)
{
	struct byte_use *spot = user->spots;

	for (struct byte_use *at = user->spots; at < user->spots + MAX_SPOTS; at++) {
		if (at->bytes == part->bytes) {
			spot = at;
			break;
		}
		if (at->samples < spot->samples)
			spot = at;
	}
	spot->bytes |= part->bytes;
	spot->samples += part->samples;
	spot->stores += part->stores;
	spot->hitms += part->hitms;
	spot->peer_hits += part->peer_hits;
}

struct habit habit_of(const struct user *user)
{
	struct habit habit = { 0 };

	for (const struct byte_use *spot = user->spots; spot < user->spots + MAX_SPOTS; spot++) {
		if (spot->samples > user->samples * MIN_SHARE)
			habit.touched |= spot->bytes;
		if (spot->stores > user->stores * MIN_SHARE)
			habit.written |= spot->bytes;
	}
	return habit;
}

static enum sharing kind_of_sharing(const struct user *a, const struct user *b)
{
	struct habit one = habit_of(a), other = habit_of(b);
	bool same_bytes = (one.written & other.touched) || (other.written & one.touched);

	return same_bytes ? SHARING_TRUE : SHARING_FALSE;
}

/* Each CPU's idle task has thread id 0. */
bool other_thread(const struct user *a, const struct user *b)
{
	return a->tid != b->tid || (!a->tid && a->cpu != b->cpu);
}

static double meet(struct meetings *meetings, uint64_t a, uint64_t b, int span)
{
	double seen = __builtin_popcountll(a & b);

	meetings->seen += seen;
	meetings->by_chance += (double)__builtin_popcountll(a) * __builtin_popcountll(b) / span;
	return seen;
}

static void judge_window(const struct line *line, int window, struct timing *timing)
{
	const struct user *end = line->users + line->count;
	uint64_t active = 0;
	int span;

	for (const struct user *a = line->users; a < end; a++)
		active |= a->active[window];
	if (!active)
		return;
	span = WINDOW_SLOTS - __builtin_clzll(active) - __builtin_ctzll(active);
	for (const struct user *a = line->users; a < end; a++) {
		for (const struct user *b = a + 1; a->active[window] && b < end; b++) {
			double seen;

			if (!other_thread(a, b) || a->cpu == b->cpu)
				continue;
			meet(&timing->any, a->active[window], b->active[window], span);
			seen = meet(&timing->with_store, a->storing[window], b->active[window],
				    span) +
			       meet(&timing->with_store, b->storing[window], a->active[window],
				    span);
			if (seen)
				timing->votes[kind_of_sharing(a, b)] += seen;
		}
	}
}

struct timing whole_timing(const struct line *line)
{
	struct timing timing = line->timing;

	judge_window(line, 0, &timing);
	judge_window(line, 1, &timing);
	return timing;
}

static void close_window(struct line *line)
{
	judge_window(line, 0, &line->timing);
	for (size_t i = 0; i < line->count; i++) {
		struct user *user = &line->users[i];

		user->active[0] = user->active[1];
		user->storing[0] = user->storing[1];
		user->active[1] = user->storing[1] = 0;
	}
	line->first_slot += WINDOW_SLOTS;
}

static void mark_slots(struct line *line, struct user *user, const struct sample *sample,
		       bool stores)
{
	uint64_t last = sample->first_slot + WINDOW_SLOTS - 1 - __builtin_clzll(sample->slots);

	/* Slots are numbered afresh when the rate changes, so they can also jump back. */
	if (last >= line->first_slot + 3 * WINDOW_SLOTS || last + WINDOW_SLOTS < line->first_slot) {
		close_window(line);
		close_window(line);
		line->first_slot = last - MIN(last, WINDOW_SLOTS);
	} else if (last >= line->first_slot + 2 * WINDOW_SLOTS) {
		close_window(line);
	}
	for (uint64_t left = sample->slots; left; left &= left - 1) {
		uint64_t slot = sample->first_slot + __builtin_ctzll(left) - line->first_slot;

		if (slot >= 2 * WINDOW_SLOTS)
			continue;
		user->active[slot / WINDOW_SLOTS] |= 1ULL << slot % WINDOW_SLOTS;
		user->storing[slot / WINDOW_SLOTS] |= (uint64_t)stores << slot % WINDOW_SLOTS;
	}
}

static void add_watches(struct counts *counts, const struct probed *probed, double samples)
{
	const struct watches *seen = &probed->watches;
	double *into = probed->watched_line ? counts->watched : counts->alike;
	double changed = seen->other_bytes + seen->same_bytes, all = changed + seen->quiet;

	if (changed < MIN_CHANGES && seen->quiet < MIN_QUIET_WATCHES * (1 + 4 * changed))
		return;
	into[SHARING_NONE] += samples * seen->quiet / all;
	into[SHARING_FALSE] += samples * seen->other_bytes / all;
	into[SHARING_TRUE] += samples * seen->same_bytes / all;
}

int line_touch(struct line *line, const struct sample *sample)
{
	const struct access *access = &sample->access;
	unsigned int offset = sample->address % CACHELINE_BYTES;
	unsigned int size = MIN(MAX(access->size, 1), CACHELINE_BYTES);
	struct byte_use spot = { UINT64_MAX >> (CACHELINE_BYTES - size) << offset,
				 sample->samples };
	bool stores = access->bucket[GROUP_OP] == OP_STORE ||
		      access->bucket[GROUP_OP] == OP_LOAD_STORE || access->locked == LOCKED_YES ||
		      (sample->flags & SAMPLE_UPDATE);
	struct user *user = find_user(line, sample->tid, sample->cpu);

	if (!user)
		return -ENOMEM;
	if (sample->slots) {
		mark_slots(line, user, sample, stores);
		line->counts.timed += spot.samples;
	}
	if (sample->probed)
		add_watches(&line->counts, sample->probed, spot.samples);
	if (access->bucket[GROUP_OP] == OP_STORE)
		line->counts.plain_stores += spot.samples;
	user->samples += sample->samples;
	user->offsets |= 1ULL << offset;
	if (stores)
		spot.stores = spot.samples;
	if (access->bucket[GROUP_SNOOP] == SNOOP_HITM)
		spot.hitms = spot.samples;
	else if (access->level & LEVEL_PEER)
		spot.peer_hits = spot.samples;
	user->stores += spot.stores;
	add_spot(user, &spot);
	return 0;
}

uint64_t offset_mask(int64_t offset)
{
	return offset >= 0 && offset < CACHELINE_BYTES ? 1ULL << offset : UINT64_MAX;
}

int line_restore(struct line *line, int64_t offset, const struct line_summary *summary)
{
	const struct id_list *threads = &summary->threads, *cpus = &summary->cpus;

	/* A log does not say which thread ran where, and no verdict will depend on it. */
	for (size_t i = 0; i < MAX(threads->count, cpus->count); i++) {
		struct user *user = find_user(line, i < threads->count ? threads->ids[i] : -1,
					      i < cpus->count ? cpus->ids[i] : -1);

		if (!user)
			return -ENOMEM;
		user->samples++;
		user->offsets |= offset_mask(offset);
	}
	line->counts.logged[summary->sharing]++;
	line->counts.logged_bases[summary->basis]++;
	return 0;
}

static void add_timing(struct timing *sum, const struct timing *part, double factor)
{
	sum->any.seen += part->any.seen * factor;
	sum->any.by_chance += part->any.by_chance * factor;
	sum->with_store.seen += part->with_store.seen * factor;
	sum->with_store.by_chance += part->with_store.by_chance * factor;
	for (int i = 0; i < SHARING_COUNT; i++)
		sum->votes[i] += part->votes[i] * factor;
}

static void add_counts(struct counts *sum, const struct counts *part, double factor)
{
	for (int i = 0; i < SHARING_COUNT; i++) {
		sum->watched[i] += part->watched[i] * factor;
		sum->alike[i] += part->alike[i] * factor;
		sum->logged[i] += part->logged[i] * factor;
	}
	for (int i = 0; i < BASIS_COUNT; i++)
		sum->logged_bases[i] += part->logged_bases[i] * factor;
	sum->timed += part->timed * factor;
	sum->plain_stores += part->plain_stores * factor;
}

int line_merge(struct line *into, const struct line *from)
{
	struct timing timing = whole_timing(from);

	for (size_t i = 0; i < from->count; i++) {
		const struct user *part = &from->users[i];
		struct user *user = find_user(into, part->tid, part->cpu);

		if (!user)
			return -ENOMEM;
		user->samples += part->samples;
		user->stores += part->stores;
		user->offsets |= part->offsets;
		for (int j = 0; j < MAX_SPOTS; j++)
			add_spot(user, &part->spots[j]);
	}
	add_timing(&into->timing, &timing, 1);
	add_counts(&into->counts, &from->counts, 1);
	return 0;
}

void line_decay(struct line *line, double factor)
{
	struct counts counts = line->counts;
	struct timing timing;
	size_t kept = 0;

	close_window(line);
	close_window(line);
	timing = line->timing;
	line->timing = (struct timing){ 0 };
	add_timing(&line->timing, &timing, factor);
	line->counts = (struct counts){ 0 };
	add_counts(&line->counts, &counts, factor);
	for (size_t i = 0; i < line->count; i++) {
		struct user user = line->users[i];

		user.samples *= factor;
		user.stores *= factor;
		for (struct byte_use *spot = user.spots; spot < user.spots + MAX_SPOTS; spot++)
			*spot = (struct byte_use){ spot->bytes, spot->samples * factor,
						   spot->stores * factor, spot->hitms * factor,
						   spot->peer_hits * factor };
		if (user.samples >= FADED_SAMPLES)
			line->users[kept++] = user;
	}
	line->count = kept;
}
