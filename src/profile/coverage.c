// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/coverage.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"

struct span {
	uint64_t start, end;
};

struct event_coverage {
	struct span *spans;
	size_t count, capacity;
	double longest_series;
	double undated; /* seconds that cannot be placed, and so overlap nothing */
};

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void join_spans(struct event_coverage *event)
{
	size_t kept = 0;

	if (!event->count)
		return;
	qsort(event->spans, event->count, sizeof(*event->spans), compare_spans);
	for (size_t i = 1; i < event->count; i++) {
		if (event->spans[i].start <= event->spans[kept].end)
			event->spans[kept].end = MAX(event->spans[kept].end, event->spans[i].end);
		else
			event->spans[++kept] = event->spans[i];
	}
	event->count = kept + 1;
}

static int add_span(struct event_coverage *event, uint64_t end_ns, double seconds)
{
	uint64_t length = MIN(round(seconds * NS_PER_SECOND), (double)INT64_MAX);

	if (event->count == event->capacity) {
		join_spans(event);
		if (array_reserve(&event->spans, &event->capacity, 2 * event->count + 1,
				  sizeof(*event->spans)))
			return -ENOMEM;
	}
	event->spans[event->count++] = (struct span){ end_ns - MIN(length, end_ns), end_ns };
	return 0;
}

int coverage_add(struct coverage *coverage, unsigned int event, const struct text *host,
		 uint64_t end_ns, double seconds)
{
	bool same_host = !coverage->count || !text_compare(text_in(coverage->host), host);
	uint64_t hash = hash_bytes(host, strlen(text_chars(host)), event);
	/* Of one event on one host. They are more exact than the times between which they lie. */
	double *series = hashset_get(&coverage->series, hash, NULL, NULL, sizeof(*series));
	struct event_coverage *covered;

	if (!series || array_reserve(&coverage->events, &coverage->capacity, event + 1,
				     sizeof(*coverage->events)))
		return -ENOMEM;
	while (coverage->count <= event)
		coverage->events[coverage->count++] = (struct event_coverage){ 0 };
	covered = &coverage->events[event];
	text_set(coverage->host, same_host ? text_chars(host) : NAME_SEVERAL, TEXT_MESSAGE);
	coverage->end_ns = MAX(coverage->end_ns, end_ns);
	if (!end_ns) {
		covered->undated += seconds;
		return 0;
	}
	*series += seconds;
	covered->longest_series = MAX(covered->longest_series, *series);
	return add_span(covered, end_ns, seconds);
}

static double seconds_of(struct event_coverage *event)
{
	uint64_t ns = 0;

	join_spans(event);
	for (size_t i = 0; i < event->count; i++)
		ns += event->spans[i].end - event->spans[i].start;
	return MAX((double)ns / NS_PER_SECOND, event->longest_series) + event->undated;
}

void coverage_apply(struct coverage *coverage, struct profile *profile)
{
	text_set(profile->host, coverage->host.escaped, TEXT_MESSAGE);
	profile->end_ns = coverage->end_ns;
	for (size_t i = 0; i < MIN(coverage->count, profile->count); i++) {
		profile->dumps[i].seconds = seconds_of(&coverage->events[i]);
		profile->seconds = MAX(profile->seconds, profile->dumps[i].seconds);
	}
}

void coverage_release(struct coverage *coverage)
{
	for (size_t i = 0; i < coverage->count; i++)
		free(coverage->events[i].spans);
	free(coverage->events);
	hashset_clear(&coverage->series, free);
}
