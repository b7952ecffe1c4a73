// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/callchain.h"

#include <stdlib.h>

#include "arch/unwind.h"
#include "util/array.h"

/* A chain may have been lost, and a sample that waits keeps the history of all processes alive. */
#define MAX_WAIT_ROUNDS 256
#define MAX_WAITING_BYTES (64U << 20)
#define MAX_CHAIN_BYTES (512U << 20)
/* A chain is read a round early, and a sample from another CPU may be a round late. */
#define CHAIN_ROUNDS 2
#define MAX_RECORDED_DEPTH 1024
#define MAX_COPY_WORDS (UINT16_MAX / sizeof(uint64_t))
#define CONTEXT_USER_DEFERRED \
	((uint64_t)-640) /* newer than the oldest headers that we build with */

enum stack_state { STACK_WHOLE, STACK_CUT, STACK_DEFERRED };

struct chain {
	uint64_t round;
	size_t size;
	char frames[];
};

struct waiting {
	struct recorded_event *event;
	struct sample sample;
	uint64_t cookie, round;
	uint64_t frames[];
};

void deferred_release(struct deferred *deferred)
{
	hashset_clear(&deferred->chains, free);
	for (size_t i = 0; i < deferred->count; i++)
		free(deferred->waiting[i]);
	free(deferred->waiting);
}

static const struct chain *find_chain(const struct deferred *deferred, uint64_t cookie)
{
	return hashset_find(&deferred->chains, hash_number(cookie), NULL, NULL);
}

int deferred_add_chain(struct deferred *deferred, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t cookie = cursor_u64(&body), count = cursor_u64(&body);
	const char *frames = cursor_take(&body, count, sizeof(uint64_t));
	size_t size = count * sizeof(uint64_t);
	struct chain *chain;

	if (body.overrun)
		return -EBADMSG;
	if (deferred->chain_bytes > MAX_CHAIN_BYTES || find_chain(deferred, cookie))
		return 0;
	chain = hashset_get(&deferred->chains, hash_number(cookie), NULL, NULL,
			    sizeof(*chain) + size);
	if (!chain)
		return -ENOMEM;
	*chain = (struct chain){ deferred->round, size };
	memcpy(chain->frames, frames, size);
	deferred->chain_bytes += sizeof(*chain) + size;
	return 0;
}

/*
 * Adds @chain, which starts in @context, to the stack of @sample, kept in @frames. Sets @cookie if
 * the user frames are deferred.
 */
static enum stack_state add_frames(struct cursor chain, uint64_t context,
				   uint64_t frames[MAX_RECORDED_DEPTH], struct sample *sample,
				   uint64_t *cookie)
{
	unsigned int depth = sample->kernel_depth + sample->user_depth;

	sample->stack = frames;
	while (chain.left) {
		uint64_t frame = cursor_u64(&chain);

		if (depth == MAX_RECORDED_DEPTH)
			return STACK_CUT;
		if (frame == CONTEXT_USER_DEFERRED) {
			*cookie = cursor_u64(&chain);
			return STACK_DEFERRED;
		}
		if (frame >= PERF_CONTEXT_MAX) {
			context = frame;
		} else if (context == PERF_CONTEXT_USER) {
			frames[depth++] = frame;
			sample->user_depth++;
		} else if (context == PERF_CONTEXT_KERNEL && !sample->user_depth) {
			frames[depth++] = frame;
			sample->kernel_depth++;
		}
	}
	return STACK_WHOLE;
}
static size_t stack_bytes(const struct sample *sample)
{
	return (sample->kernel_depth + sample->user_depth) * sizeof(*sample->stack);
}

/* @chain is NULL if it is not to be had. */
static void pass_on(struct deferred *deferred, struct timeline *timeline,
		    struct recorded_event *event, struct sample sample, const struct chain *chain)
{
	uint64_t frames[MAX_RECORDED_DEPTH], cookie;

	memcpy(frames, sample.stack, stack_bytes(&sample));
	if (!chain || add_frames((struct cursor){ chain->frames, chain->size }, PERF_CONTEXT_USER,
				 frames, &sample, &cookie) != STACK_WHOLE)
		event->counters[COUNTER_STACK_CUT]++;
	deferred->unmatched += !chain;
	timeline_sample(timeline, &sample);
}

static void defer_sample(struct deferred *deferred, struct timeline *timeline,
			 struct recorded_event *event, const struct sample *sample, uint64_t cookie)
{
	const struct chain *chain = find_chain(deferred, cookie);
	size_t size = sizeof(struct waiting) + stack_bytes(sample);
	struct waiting *waiting = NULL;

	if (!chain && deferred->waiting_bytes < MAX_WAITING_BYTES &&
	    !array_reserve(&deferred->waiting, &deferred->capacity, deferred->count + 1,
			   sizeof(void *)))
		waiting = malloc(size);
	if (!waiting) {
		pass_on(deferred, timeline, event, *sample, chain);
		return;
	}
	*waiting = (struct waiting){ event, *sample, cookie, deferred->round };
	waiting->sample.stack = memcpy(waiting->frames, sample->stack, stack_bytes(sample));
	deferred->waiting[deferred->count++] = waiting;
	deferred->waiting_bytes += size;
}

static void add_copy(const struct user_state *user, uint64_t mask, uint64_t *to,
		     struct sample *sample)
{
	size_t words = MIN(user->stack.left / sizeof(*to), MAX_COPY_WORDS);

	if (user->abi != PERF_SAMPLE_REGS_ABI_64 || !words || !unwind_knows_registers(mask)) {
		sample->flags |= SAMPLE_INCOMPLETE;
		return;
	}
	unwind_order_registers(mask, user->registers.at, (struct unwind_registers *)to);
	memcpy(to + UNWIND_REGISTERS, user->stack.at, words * sizeof(*to));
	sample->user_depth = UNWIND_REGISTERS + words;
	sample->flags |= SAMPLE_STACK_COPY;
}

static void add_link(const struct user_state *user, uint64_t mask, uint64_t *to,
		     struct sample *sample)
{
	const struct unwind_link link = { EM_NONE, unwind_recorded_link(mask, user->registers.at) };

	if (!link.address)
		return;
	memmove(to + UNWIND_LINK_WORDS, to, sample->user_depth * sizeof(*to));
	memcpy(to, &link, sizeof(link));
	sample->user_depth += UNWIND_LINK_WORDS;
	sample->flags |= SAMPLE_STACK_COPY;
}

void callchain_add_sample(struct deferred *deferred, struct timeline *timeline,
			  struct recorded_event *event, struct sample *sample, struct cursor chain,
			  const struct user_state *user)
{
	uint64_t context = sample->flags & SAMPLE_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	uint64_t frames[MAX_RECORDED_DEPTH + UNWIND_REGISTERS + MAX_COPY_WORDS], cookie = 0;
	enum stack_state state = add_frames(chain, context, frames, sample, &cookie);

	event->counters[COUNTER_STACK_CUT] += state == STACK_CUT;
	if (state == STACK_WHOLE && !sample->user_depth && user->abi &&
	    (event->attr.sample_type & PERF_SAMPLE_STACK_USER))
		add_copy(user, event->attr.sample_regs_user, frames + sample->kernel_depth, sample);
	else if (state != STACK_DEFERRED && sample->user_depth &&
		 user->abi == PERF_SAMPLE_REGS_ABI_64)
		add_link(user, event->attr.sample_regs_user, frames + sample->kernel_depth, sample);
	if (state == STACK_DEFERRED)
		defer_sample(deferred, timeline, event, sample, cookie);
	else
		timeline_sample(timeline, sample);
	sample->stack = NULL;
	sample->flags &= ~(SAMPLE_STACK_COPY | SAMPLE_INCOMPLETE);
	sample->kernel_depth = sample->user_depth = 0;
}

static bool keep_chain(void *item, void *ctx)
{
	struct deferred *deferred = ctx;
	struct chain *chain = item;

	if (deferred->round - chain->round < CHAIN_ROUNDS)
		return true;
	deferred->chain_bytes -= sizeof(*chain) + chain->size;
	free(chain);
	return false;
}

uint64_t deferred_end_round(struct deferred *deferred, struct timeline *timeline, bool last)
{
	uint64_t oldest = UINT64_MAX;
	size_t kept = 0;

	for (size_t i = 0; i < deferred->count; i++) {
		struct waiting *waiting = deferred->waiting[i];
		const struct chain *chain = find_chain(deferred, waiting->cookie);

		if (!chain && !last && deferred->round - waiting->round < MAX_WAIT_ROUNDS) {
			oldest = MIN(oldest, waiting->sample.time);
			deferred->waiting[kept++] = waiting;
			continue;
		}
		pass_on(deferred, timeline, waiting->event, waiting->sample, chain);
		deferred->waiting_bytes -= sizeof(*waiting) + stack_bytes(&waiting->sample);
		free(waiting);
	}
	deferred->count = kept;
	hashset_filter(&deferred->chains, keep_chain, deferred);
	deferred->round++;
	return oldest;
}
