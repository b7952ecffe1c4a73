/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The counters of one event's workloads, within a budget of series that all events share. */
#pragma once

#include "export/admission.h"
#include "export/page.h"
#include "profile/profile.h"
#include "util/hashset.h"

struct series_budget {
	unsigned int keys; /* KEY_BIT()s of the labels */
	const char *tags;  /* ready labels that every series has; may be empty */
	uint64_t limit, used;
	uint64_t min_samples; /* a minute, for series of one's own; 0 admits all at once */
	double clock;	      /* the seconds of all intervals so far */
	double stale_seconds;
};

struct workload;

/* All zero is empty. */
struct series {
	struct event event;
	char *labels;	   /* those of the event alone */
	unsigned int size; /* how many series one workload can come to have */
	struct hashset workloads;
	struct admission admission;
	struct workload *rest;
	struct tally total;
	uint64_t counters[COUNTER_COUNT];
};

/* Release @series whatever the result. 0 or -ENOMEM. */
int series_init(struct series *series, const struct event *event, struct series_budget *budget);
void series_release(struct series *series);

/* Whatever finds no room, in the budget or in memory, goes to the rest. */
void series_add(struct series *series, const struct dump *dump, struct series_budget *budget);

/* Prints the families that have a workload's labels. */
void series_print(const struct series *events, size_t count, struct buffer *page);
