/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A stretch of time: one hist per event, since loads and stores are never added together. */
#pragma once

#include "model/counter.h"
#include "profile/hist.h"
#include "profile/quanta.h"
#include "profile/unnamed_objects.h"
#include "profile/workloads.h"

#define MAX_HOST_NAME 256

struct dump {
	struct event event;
	struct hist *hist;
	uint64_t counters[COUNTER_COUNT];
	double seconds;	    /* if not the profile's, as in merged logs; else 0 */
	bool mixed_costs;   /* of parts whose costs are not in one unit */
	double judged_rest; /* from logs: the cost in the hist's rest whose lines had a verdict */
	struct workloads workloads;
	struct unnamed_objects objects;
};

/* Whether samples of the two belong in one table. */
bool event_equal(const struct event *a, const struct event *b);
bool event_costs_alike(const struct event *a, const struct event *b);

/* Whether its cost is CPU time, in nanoseconds. */
bool event_is_clock(const struct event *event);

static inline bool dump_has_samples(const struct dump *dump)
{
	return hist_total(dump->hist)->samples > 0;
}

/* Whether its cost is latency. Many CPUs give stores none, and each then costs 1. */
bool dump_has_latency(const struct dump *dump);

/* What its cost counts, in the plural. A clock's is shown in seconds. */
const char *cost_noun(const struct dump *dump);

/* For formats with room for one name only: "mem-loads", or "cpu_atom/mem-loads". */
#define EVENT_TITLE_SIZE (MAX_PMU_NAME + MAX_EVENT_NAME)
char *event_title(const struct event *event, char buf[EVENT_TITLE_SIZE]);

#define MAX_COMMAND_NAME 64

/* One run of a COMMAND. */
struct command_run {
	TEXT_ARRAY(MAX_COMMAND_NAME) name;
	uint64_t start_ms; /* since 1970; 0 if the samples are not those of one such run */
};

struct profile {
	struct hist_shape shape;
	TEXT_ARRAY(MAX_HOST_NAME) host; /* empty if unknown */
	uint64_t end_ns;		/* wall clock; 0 if unknown */
	double seconds;		   /* 0 if unknown; fades with the rows, so that rates stay true */
	bool faded;		   /* the rows are a decayed sum, not counts */
	unsigned int cpus;	   /* live: how many were sampled */
	unsigned int cpus_missing; /* live: how many are online and wanted, but were not */
	struct command_run launch;
	struct quanta quanta;
	struct dump *dumps;
	size_t count, capacity;
};

static inline double dump_seconds(const struct profile *profile, const struct dump *dump)
{
	return dump->seconds > 0 ? dump->seconds : profile->seconds;
}

int profile_new(struct hist_shape shape, struct profile **out);
void profile_free(struct profile *profile);

/* The index in .dumps of this event, added if new, or -ENOMEM. */
int profile_event(struct profile *profile, const struct event *event);

bool profile_has_rows(const struct profile *profile);

/* Zeroes rows, counters and seconds. The events and their indexes stay. */
void profile_clear(struct profile *profile);
void profile_clear_workloads(struct profile *profile);

/*
 * Frees about half of the memory, the least costly first: stacks and instructions, then addresses
 * with their cache lines, then rows. Totals stay true, and counters say what went. False if there
 * was nothing left to free. No table of the profile may be alive.
 */
bool profile_shrink(struct profile *profile);

/* Keeps each event's costliest stacks, as many as take @bytes as text. */
void profile_limit_stacks(struct profile *profile, size_t bytes);

/*
 * Fades @into by @decay, then adds the interval @from. Workloads do not fade: they go.
 * A time line does not fade either, unless @decay is 0.
 */
int profile_fold(struct profile *into, const struct profile *from, double decay);

/*
 * Makes room in a time line for the time @ns, in quanta of @shortest or more, if they are ours to
 * choose. This may replace every hist of the profile. 0 or -ENOMEM.
 */
int profile_place_time(struct profile *profile, uint64_t ns, uint64_t shortest);

/*
 * Rows that differ only in keys that go are merged. A key can be added only while there are no
 * rows, and counts as hidden. After -ENOMEM the profile can only be freed.
 */
int profile_set_keys(struct profile *profile, unsigned int keys);

/* For how long the event was sampled in that quantum; 0 if that is unknown or too short to tell. */
double quantum_seconds(const struct profile *profile, const struct dump *dump,
		       const struct text *name);
