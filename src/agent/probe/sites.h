/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sampled addresses in user code, and the memory instructions that are probed for them. */
#pragma once

#include "agent/probe/evidence.h"
#include "util/hashset.h"

#define SITE_CALLERS 4

struct code_address {
	uint64_t address;
	int64_t pid;
};

/* A count that fades. */
struct heat {
	double value;
	uint64_t time; /* of the last addition */
};

enum site_state { SITE_SEEN, SITE_WANTED, SITE_PLANNED };

/* A sampled IP. */
struct site {
	struct code_address at;
	struct heat samples;
	uint32_t image;
	enum site_state state;
	int32_t offset; /* these two as in struct probe */
	uint8_t flags;
	uint8_t next_caller;
	uint64_t callers[SITE_CALLERS]; /* PROBE_ENTRY: the last byte of the latest calls to it */
};

/* An instruction that is probed, for one site or for several. */
struct target {
	struct code_address at;
	struct heat samples, bursts;
	uint32_t image;
	struct probe probe;
	struct probed probed;
	uint64_t hits;
	double unreported_hits, unreported_samples;
	unsigned int next_address;
	struct evidence evidence;
};

/* All zero, but for .memory_ns, is empty. */
struct sites {
	struct hashset sites, targets;
	uint64_t memory_ns; /* in which a heat fades to about a third */
	uint64_t swept;
};

void sites_clear(struct sites *sites);

double heat_at(const struct sites *sites, const struct heat *heat, uint64_t now);
void heat_add(const struct sites *sites, struct heat *heat, uint64_t now, double amount);

/* Counts a sample. One at a function's entry is moved to its call. NULL if there is no room. */
struct site *sites_count(struct sites *sites, struct candidate *candidate, uint64_t now);

void sites_plan(struct sites *sites, struct site *site, const struct probe *probe, uint64_t now);

/* All return NULL if there is none. Pointers last until the next sweep or drop. */
struct site *sites_find(const struct sites *sites, int32_t pid, uint64_t ip);
struct target *sites_find_target(const struct sites *sites, struct code_address at);
struct target *sites_target_of(const struct sites *sites, const struct site *site);

/* Its sites are planned afresh when they are next sampled. */
void sites_drop_target(struct sites *sites, struct target *target);

/* Forgets what has not been sampled for long, and the coldest when room is short. */
void sites_sweep(struct sites *sites, uint64_t now);
