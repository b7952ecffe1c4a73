// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/sharing.h"

#include <stdlib.h>
#include <string.h>

#include "model/tally.h"
#include "util/array.h"

/*
 * Time slots are judged a window at a time. Two windows are open, since the samples of one drain
 * arrive in no order and may span as much as one.
 */
#define WINDOW_SLOTS 64

/*
 * Threads that use a line independently meet in as many slots as chance predicts. Threads that
 * hand it over meet only at the hand-over, far less often. Stores get the laxer test because a
 * timer sees few of them: they wait in the store buffer, and stall nothing until it is full.
 */
#define MIN_MEETINGS 3
#define MIN_SHARE_OF_CHANCE (2.0 / 3)
#define MIN_STORE_MEETINGS 2
#define MIN_STORE_SHARE_OF_CHANCE (1.0 / 3)

/* Less than this of the usual traffic merely initialises a field, or looks at it now and then. */
#define MIN_SHARE (1.0 / 16)
#define MAX_SPOTS 4

/* Below these, finding nothing says nothing. */
#define MIN_SAMPLES 8
#define MIN_MEETINGS_BY_CHANCE 6
#define MIN_QUIET_WATCHES 24
/* A watch lasts about a microsecond, and a busy machine does not always run the other thread. */
#define MIN_CHANGES 2
#define MIN_CHANGED_SHARE (1.0 / 128)
/* A lock word often has its old value again, whereas the data beside it does not. */
#define MIN_SAME_BYTES_SHARE (1.0 / 8)

const char *const sharing_names[SHARING_COUNT] = { "none", "true_sharing", "false_sharing" };
const char *const evidence_names[EVIDENCE_COUNT] = { "none", "hitm", "inferred", "probed" };

/* What one user did to some bytes of the line. */
struct byte_use {
	uint64_t bytes; /* a bit for each; 0 if the spot is free */
	double samples, stores, hitms;
};

/* One thread on one CPU. */
struct user {
	int32_t tid, cpu;
	double samples, stores;
	uint64_t offsets;		/* a bit per byte at which an access began */
	uint64_t active[2], storing[2]; /* a bit per slot of the open windows */
	struct byte_use spots[MAX_SPOTS];
};

/* The bytes that a user makes a habit of. */
struct habit {
	uint64_t touched, written;
};

struct meetings {
	double seen, by_chance;
};

/* What the closed windows showed, summed over all pairs of users. */
struct timing {
	struct meetings any, with_store;
	double votes[SHARING_COUNT];
};

struct line {
	struct user *users;
	size_t count, capacity;
	uint64_t first_slot; /* of the open windows */
	struct timing timing;
	/* The rest is in samples or verdicts, and is added and faded alike. */
	struct counts {
		double watched[SHARING_COUNT]; /* split by what probes saw on this line */
		double alike[SHARING_COUNT]; /* likewise, on other lines of the same instruction */
		double timed, plain_stores;
		double logged[SHARING_COUNT], logged_bases[BASIS_COUNT]; /* read from logs */
	} counts;
};

enum evidence event_evidence(const struct event *event)
{
	if (event->measured & GROUP_BIT(GROUP_SNOOP))
		return EVIDENCE_HITM;
	return strcmp(event->source.escaped, "timer") ? EVIDENCE_NONE : EVIDENCE_INFERRED;
}

enum evidence verdict_evidence(const struct event *event, enum basis basis)
{
	if (basis == BASIS_EVENT)
		return event_evidence(event);
	return basis == BASIS_PROBED ? EVIDENCE_PROBED : EVIDENCE_NONE;
}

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
}

static struct habit habit_of(const struct user *user)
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
static bool other_thread(const struct user *a, const struct user *b)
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

static struct timing whole_timing(const struct line *line)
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
	user->stores += spot.stores;
	add_spot(user, &spot);
	return 0;
}

static uint64_t offset_mask(int64_t offset)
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
						   spot->stores * factor, spot->hitms * factor };
		if (user.samples >= FADED_SAMPLES)
			line->users[kept++] = user;
	}
	line->count = kept;
}

/* The bytes that threads other than @user write. 0 if there is no other thread. */
static uint64_t written_by_others(const struct line *line, const struct user *user)
{
	const struct user *end = line->users + line->count;
	struct habit all = { 0 };
	double most_stores = 0;

	for (const struct user *other = line->users; other < end; other++)
		most_stores = MAX(most_stores, other->stores);
	for (const struct user *other = line->users; other < end; other++) {
		struct habit habit = habit_of(other);

		if (!other_thread(user, other))
			continue;
		all.touched |= habit.touched;
		if (other->stores >= most_stores * MIN_SHARE)
			all.written |= habit.written;
	}
	/* A HitM proves a writer. If no store was sampled, any other access may be it. */
	return all.written ?: all.touched;
}

/* Each HitM votes by whether another thread writes the very bytes that it was after. */
static void vote_by_hitm(const struct line *line, double votes[SHARING_COUNT])
{
	for (const struct user *user = line->users; user < line->users + line->count; user++) {
		uint64_t written = 0;

		for (const struct byte_use *spot = user->spots; spot < user->spots + MAX_SPOTS;
		     spot++) {
			if (spot->hitms && !written)
				written = written_by_others(line, user);
			if (written)
				votes[written & spot->bytes ? SHARING_TRUE : SHARING_FALSE] +=
					spot->hitms;
		}
	}
}

static bool often(const struct meetings *meetings, double least, double share_of_chance)
{
	return meetings->seen >= least && meetings->seen >= meetings->by_chance * share_of_chance;
}

static enum sharing by_majority(const double votes[SHARING_COUNT])
{
	if (votes[SHARING_TRUE] + votes[SHARING_FALSE] < FADED_SAMPLES)
		return SHARING_NONE;
	return votes[SHARING_FALSE] > votes[SHARING_TRUE] ? SHARING_FALSE : SHARING_TRUE;
}

/* Whether threads on different CPUs use the line, at whatever times. */
static bool is_shared(const struct line *line)
{
	for (const struct user *a = line->users; a < line->users + line->count; a++)
		for (const struct user *b = line->users; b < a; b++)
			if (other_thread(a, b) && a->cpu != b->cpu)
				return true;
	return false;
}

/*
 * A probe stops one thread right before its access, so a change to the same bytes comes from a
 * thread that uses them at the same time, whoever had them before. False if there was no probe.
 */
static bool judge_by_watches(const struct line *line, enum sharing *verdict)
{
	const struct counts *counts = &line->counts;
	bool shared = is_shared(line);
	double seen[SHARING_COUNT], changed;

	for (int i = 0; i < SHARING_COUNT; i++)
		seen[i] = counts->watched[i] + (shared ? counts->alike[i] : 0);
	changed = seen[SHARING_TRUE] + seen[SHARING_FALSE];
	if (changed <= seen[SHARING_NONE] * MIN_CHANGED_SHARE)
		*verdict = SHARING_NONE;
	else if (seen[SHARING_TRUE] >= changed * MIN_SAME_BYTES_SHARE)
		*verdict = SHARING_TRUE;
	else
		*verdict = SHARING_FALSE;
	return changed + seen[SHARING_NONE] >= FADED_SAMPLES;
}

/* Whether the timer could well have missed contention. */
static bool is_thin(const struct line *line, const struct timing *timing)
{
	const struct counts *counts = &line->counts;
	bool written = false;

	if (!counts->timed)
		return counts->logged_bases[BASIS_THIN] >
		       counts->logged_bases[BASIS_EVENT] + counts->logged_bases[BASIS_PROBED];
	for (size_t i = 0; i < line->count; i++)
		written |= line->users[i].stores > 0;
	return counts->timed < MIN_SAMPLES ||
	       (written && is_shared(line) && timing->any.by_chance < MIN_MEETINGS_BY_CHANCE);
}

enum sharing line_verdict(const struct line *line, enum basis *basis)
{
	const struct counts *counts = &line->counts;
	struct timing timing = whole_timing(line);
	bool concurrent = often(&timing.any, MIN_MEETINGS, MIN_SHARE_OF_CHANCE) &&
			  often(&timing.with_store, MIN_STORE_MEETINGS, MIN_STORE_SHARE_OF_CHANCE);
	double votes[SHARING_COUNT];
	enum sharing verdict, watched;
	bool may_be_unseen;

	for (int i = 0; i < SHARING_COUNT; i++)
		votes[i] = counts->logged[i] + (concurrent ? timing.votes[i] : 0);
	vote_by_hitm(line, votes);
	verdict = by_majority(votes);
	/* A watch misses a store of the value that is already there. */
	may_be_unseen = verdict == SHARING_FALSE && counts->plain_stores > counts->timed / 2;
	*basis = BASIS_PROBED;
	if (judge_by_watches(line, &watched) && (watched != SHARING_NONE || !may_be_unseen))
		return watched;
	if (verdict == SHARING_NONE && is_thin(line, &timing))
		*basis = BASIS_THIN;
	else if (counts->logged_bases[BASIS_PROBED] <= counts->logged_bases[BASIS_EVENT])
		*basis = BASIS_EVENT;
	return verdict;
}

static void insert_id(struct id_list *list, int32_t id)
{
	size_t at = 0;

	while (at < list->count && list->ids[at] < id)
		at++;
	if (id < 0 || (at < list->count && list->ids[at] == id))
		return;
	memmove(&list->ids[at + 1], &list->ids[at], (list->count++ - at) * sizeof(id));
	list->ids[at] = id;
}

void line_summarize(const struct line *line, int64_t offset, struct line_summary *summary)
{
	summary->sharing = line_verdict(line, &summary->basis);
	summary->threads.count = summary->cpus.count = 0;
	for (size_t i = 0; i < line->count; i++) {
		if (line->users[i].offsets & offset_mask(offset)) {
			insert_id(&summary->threads, line->users[i].tid);
			insert_id(&summary->cpus, line->users[i].cpu);
		}
	}
}
