/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Call chains. With `--call-graph fp,defer`, a sample has a cookie in place of its user frames.
 * They come in a record of their own when the thread next leaves the kernel, which may be long
 * after.
 */
#pragma once

#include "collect/perfdata/events.h"
#include "collect/perfdata/timeline.h"

/* What `--call-graph dwarf` records in place of user frames. */
struct user_state {
	uint64_t abi;
	struct cursor registers, stack;
};

/* All zero holds nothing. */
struct deferred {
	struct hashset chains;	  /* by cookie */
	struct waiting **waiting; /* samples whose chain has yet to come */
	size_t count, capacity;
	size_t chain_bytes, waiting_bytes;
	uint64_t round;
	uint64_t unmatched; /* samples that went on without their user frames */
};

void deferred_release(struct deferred *deferred);

/* Takes a RECORD_CALLCHAIN_DEFERRED, a round ahead of the samples. 0, -EBADMSG or -ENOMEM. */
int deferred_add_chain(struct deferred *deferred, const struct record *record);

/* Passes @sample on to @timeline with @chain as its stack, now or at the end of a round. */
void callchain_add_sample(struct deferred *deferred, struct timeline *timeline,
			  struct recorded_event *event, struct sample *sample, struct cursor chain,
			  const struct user_state *user);

/* Gives the time of the oldest sample that still waits, or UINT64_MAX. None outwaits the @last. */
uint64_t deferred_end_round(struct deferred *deferred, struct timeline *timeline, bool last);
