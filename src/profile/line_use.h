/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is recorded of a cache line: who touched which bytes, and when. verdict.c judges it. */
#pragma once

#include "profile/sharing.h"

/* Less than this of the usual traffic merely initialises a field, or looks at it now and then. */
#define MIN_SHARE (1.0 / 16)
#define MAX_SPOTS 4

/* What one user did to some bytes of the line. */
struct byte_use {
	uint64_t bytes; /* a bit for each; 0 if the spot is free */
	double samples, stores, hitms, peer_hits;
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

struct habit habit_of(const struct user *user);
bool other_thread(const struct user *a, const struct user *b);

/* With the windows that are still open. */
struct timing whole_timing(const struct line *line);

/* The bit of @offset in user.offsets, or all if it is NUMBER_UNKNOWN. */
uint64_t offset_mask(int64_t offset);
