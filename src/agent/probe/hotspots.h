/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sampled addresses in user code, and the memory instructions that are probed for them. */
#pragma once

#include "agent/probe/observations.h"
#include "util/hashset.h"

#define HOTSPOT_CALLERS 4

struct code_address {
	uint64_t address;
	int64_t pid;
};

/* A count that decays exponentially. */
struct decaying_count {
	double value;
	uint64_t time; /* of the last addition */
};

enum hotspot_state { HOTSPOT_SEEN, HOTSPOT_WANTED, HOTSPOT_PLANNED };

/* A sampled IP. */
struct hotspot {
	struct code_address at;
	struct decaying_count samples;
	uint32_t image;
	enum hotspot_state state;
	int32_t offset; /* these two as in struct probe */
	uint8_t flags;
	uint8_t next_caller;
	uint64_t callers[HOTSPOT_CALLERS]; /* PROBE_ENTRY: the last bytes of the latest calls */
};

/* An instruction that is probed, for one hotspot or for several. */
struct target {
	struct code_address at;
	struct decaying_count samples, bursts;
	uint32_t image;
	struct probe probe;
	struct probed probed;
	uint64_t hits;
	double unreported_hits, unreported_samples;
	unsigned int next_address;
	struct observations observations;
};

/* All zero, but for .memory_ns, is empty. */
struct hotspots {
	struct hashset hotspots, targets;
	uint64_t memory_ns; /* in which a count decays to about a third */
	uint64_t swept;
};

void hotspots_clear(struct hotspots *hotspots);

double decayed_at(const struct hotspots *hotspots, const struct decaying_count *count,
		  uint64_t now);
void decayed_add(const struct hotspots *hotspots, struct decaying_count *count, uint64_t now,
		 double amount);

/* Counts a sample. One at a function's entry is moved to its call. NULL if there is no room. */
struct hotspot *hotspots_count(struct hotspots *hotspots, struct candidate *candidate,
			       uint64_t now);

void hotspots_plan(struct hotspots *hotspots, struct hotspot *hotspot, const struct probe *probe,
		   uint64_t now);

/* All return NULL if there is none. Pointers last until the next sweep or drop. */
struct hotspot *hotspots_find(const struct hotspots *hotspots, int32_t pid, uint64_t ip);
struct target *hotspots_find_target(const struct hotspots *hotspots, struct code_address at);
struct target *hotspots_target_of(const struct hotspots *hotspots, const struct hotspot *hotspot);

/* Its hotspots are planned afresh when they are next sampled. */
void hotspots_drop_target(struct hotspots *hotspots, struct target *target);

/* Forgets what has not been sampled for long, and the least sampled when room is short. */
void hotspots_sweep(struct hotspots *hotspots, uint64_t now);
