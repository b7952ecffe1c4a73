// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Decides from what was recorded of a cache line whether threads contend for it, and how. */
#include <string.h>

#include "profile/line_use.h"

/*
 * Threads that use a line independently meet in as many slots as chance predicts. Threads that
 * hand it over meet only at the hand-over, far less often. Stores get the laxer test because a
 * timer sees few of them: they wait in the store buffer, and stall nothing until it is full.
 */
#define MIN_MEETINGS 3
#define MIN_SHARE_OF_CHANCE (2.0 / 3)
#define MIN_STORE_MEETINGS 2
#define MIN_STORE_SHARE_OF_CHANCE (1.0 / 3)

/* Below these, finding nothing says nothing. */
#define MIN_SAMPLES 8
#define MIN_MEETINGS_BY_CHANCE 6
/* A watch lasts about a microsecond, and a busy machine does not always run the other thread. */
#define MIN_CHANGED_SHARE (1.0 / 128)
/* A lock word often has its old value again, whereas the data beside it does not. */
#define MIN_SAME_BYTES_SHARE (1.0 / 8)
/* Samples of one thread on one CPU that fetch the same bytes from another core. */
#define REPEATED_PEER_HITS 3

const char *const sharing_names[SHARING_COUNT] = { "none", "true_sharing", "false_sharing" };
const char *const evidence_names[EVIDENCE_COUNT] = { "none", "hitm", "inferred", "probed", "peer" };

enum evidence event_evidence(const struct event *event)
{
	if (event->measured & GROUP_BIT(GROUP_SNOOP))
		return event_is_spe(event) ? EVIDENCE_PEER : EVIDENCE_HITM;
	return event->source_kind == SOURCE_TIMER ? EVIDENCE_INFERRED : EVIDENCE_NONE;
}

enum evidence verdict_evidence(const struct event *event, enum basis basis)
{
	if (basis == BASIS_EVENT)
		return event_evidence(event);
	return basis == BASIS_PROBED ? EVIDENCE_PROBED : EVIDENCE_NONE;
}

/* The bytes that threads other than @user use. None if there is no other thread. */
static struct habit habit_of_others(const struct line *line, const struct user *user)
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
	return all;
}

/*
 * Each snoop votes by whether another thread writes the very bytes that it was after. A HitM proves
 * a writer, so if no store was sampled, any other access may be it. One peer hit does not, since
 * readers pass clean lines to each other too. But a reader keeps its copy unless someone writes.
 */
static void vote_by_snoops(const struct line *line, double votes[SHARING_COUNT])
{
	for (const struct user *user = line->users; user < line->users + line->count; user++) {
		struct habit others = { 0 };

		for (const struct byte_use *spot = user->spots; spot < user->spots + MAX_SPOTS;
		     spot++) {
			double snoops = spot->hitms + spot->peer_hits;
			bool has_writer = spot->hitms || spot->peer_hits >= REPEATED_PEER_HITS;
			uint64_t written;

			if (snoops && !others.touched)
				others = habit_of_others(line, user);
			written = others.written ?: has_writer ? others.touched : 0;
			if (written)
				votes[written & spot->bytes ? SHARING_TRUE : SHARING_FALSE] +=
					snoops;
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
	vote_by_snoops(line, votes);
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
