// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"

int profile_new(struct hist_shape shape, struct profile **out)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return -ENOMEM;
	profile->shape = shape;
	*out = profile;
	return 0;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	profile_clear_workloads(profile);
	for (size_t i = 0; i < profile->count; i++) {
		hist_free(profile->dumps[i].hist);
		unnamed_objects_clear(&profile->dumps[i].objects);
	}
	quanta_clear(&profile->quanta);
	free(profile->dumps);
	free(profile);
}

bool event_equal(const struct event *a, const struct event *b)
{
	return !strcmp(a->name.escaped, b->name.escaped) &&
	       !strcmp(a->source.escaped, b->source.escaped) &&
	       !strcmp(a->pmu.escaped, b->pmu.escaped);
}

bool event_is_clock(const struct event *event)
{
	return strstr(event->name.escaped, "cpu-clock") ||
	       strstr(event->name.escaped, "task-clock");
}

bool dump_has_latency(const struct dump *dump)
{
	return dump->event.weighted &&
	       hist_total(dump->hist)->cost > hist_total(dump->hist)->period;
}

const char *cost_noun(const struct dump *dump)
{
	const struct event *event = &dump->event;

	if (event_is_clock(event))
		return "Seconds";
	if (strstr(event->name.escaped, "faults"))
		return "Faults";
	if (dump_has_latency(dump) || (!event->measured && strstr(event->name.escaped, "cycles")))
		return "Cycles";
	return event->measured ? "Accesses" : "Events";
}

char *event_title(const struct event *event, char buf[EVENT_TITLE_SIZE])
{
	snprintf(buf, EVENT_TITLE_SIZE, "%s%s%s", event->pmu.escaped,
		 *event->pmu.escaped ? "/" : "", event->name.escaped);
	return buf;
}

/* A recorded event that measures no group costs its period; one that does, 1 or its latency. */
bool event_costs_alike(const struct event *a, const struct event *b)
{
	return a->weighted == b->weighted && !a->measured == !b->measured;
}

int profile_event(struct profile *profile, const struct event *event)
{
	struct dump dump = { .event = *event };

	for (size_t i = 0; i < profile->count; i++) {
		struct event *known = &profile->dumps[i].event;

		if (event_equal(known, event)) {
			profile->dumps[i].mixed_costs |= !event_costs_alike(known, event);
			/*
			 * Files may differ. The sum has only what all of its parts measured, except
			 * that probing never covers all cost, and calls the remainder unknown.
			 */
			known->measured =
				(known->measured & event->measured) |
				(known->measured && event->measured ?
					 (known->measured | event->measured) & PROBED_GROUPS :
					 0);
			known->weighted &= event->weighted;
			return (int)i;
		}
	}
	if (array_reserve(&profile->dumps, &profile->capacity, profile->count + 1, sizeof(dump)) ||
	    hist_new(profile->shape, &dump.hist))
		return -ENOMEM;
	hist_measure_only(dump.hist, event->measured);
	profile->dumps[profile->count] = dump;
	return (int)profile->count++;
}

void profile_clear_workloads(struct profile *profile)
{
	for (size_t i = 0; i < profile->count; i++)
		workloads_clear(&profile->dumps[i].workloads);
}

void profile_clear(struct profile *profile)
{
	profile_clear_workloads(profile);
	for (size_t i = 0; i < profile->count; i++) {
		hist_clear(profile->dumps[i].hist);
		unnamed_objects_clear(&profile->dumps[i].objects);
		profile->dumps[i].seconds = profile->dumps[i].judged_rest = 0;
		memset(profile->dumps[i].counters, 0, sizeof(profile->dumps[i].counters));
	}
	quanta_clear(&profile->quanta);
	profile->seconds = 0;
	profile->faded = false;
}

bool profile_shrink(struct profile *profile)
{
	bool freed = false;

	for (size_t i = 0; i < profile->count; i++)
		freed |= hist_shrink(profile->dumps[i].hist, profile->dumps[i].counters);
	return freed;
}

bool profile_has_rows(const struct profile *profile)
{
	for (size_t i = 0; i < profile->count; i++)
		if (hist_size(profile->dumps[i].hist))
			return true;
	return false;
}

void profile_limit_stacks(struct profile *profile, size_t bytes)
{
	for (size_t i = 0; i < profile->count; i++)
		hist_limit_stacks(profile->dumps[i].hist, bytes, profile->dumps[i].counters);
}

static void fade(struct profile *profile, double decay)
{
	if (decay == 1)
		return;
	profile_clear_workloads(profile);
	profile->faded = decay > 0 && profile->seconds > 0;
	profile->seconds *= decay;
	for (size_t i = 0; i < profile->count; i++) {
		struct dump *dump = &profile->dumps[i];

		hist_decay(dump->hist, decay);
		unnamed_objects_decay(&dump->objects, decay);
		dump->seconds *= decay;
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			dump->counters[counter] =
				(uint64_t)((double)dump->counters[counter] * decay);
	}
}

/* Merges the rows that the profile's keys and, with @retime, its quanta no longer tell apart. */
static int merge_again(struct profile *profile, bool retime)
{
	for (struct dump *dump = profile->dumps; dump < profile->dumps + profile->count; dump++) {
		struct hist *merged = NULL;

		if (hist_new(profile->shape, &merged) ||
		    (retime ? quanta_merge(&profile->quanta, merged, dump->hist) :
			      hist_merge(merged, dump->hist))) {
			hist_free(merged);
			return -ENOMEM;
		}
		hist_measure_only(merged, dump->event.measured);
		hist_free(dump->hist);
		dump->hist = merged;
	}
	return 0;
}

int profile_place_time(struct profile *profile, uint64_t ns, uint64_t shortest)
{
	uint64_t length;

	if (!ns)
		return 0;
	length = quanta_extend(&profile->quanta, ns, shortest, profile->shape.max_quanta);
	if (profile->shape.quantum_ns)
		length = profile->quanta.length = profile->shape.quantum_ns;
	if (length <= profile->quanta.length)
		return 0;
	profile->quanta.length = length;
	profile->quanta.named = 0;
	return merge_again(profile, true);
}

int profile_set_keys(struct profile *profile, unsigned int keys)
{
	struct hist_shape *shape = &profile->shape;

	if (keys == shape->keys)
		return 0;
	shape->hidden_keys = keys & (shape->hidden_keys | ~shape->keys);
	shape->keys = keys;
	return merge_again(profile, false);
}

double quantum_seconds(const struct profile *profile, const struct dump *dump,
		       const struct text *name)
{
	const struct quanta *quanta = &profile->quanta;
	const double least_share = 0.1;
	uint64_t start = quantum_start(name), first = quanta->first, last = quanta->last;
	double logged = quanta_covered(quanta, dump - profile->dumps, start), covered;

	if (logged > 0)
		return logged;
	if (profile->cpus) {
		last = profile->end_ns;
		first = last - (uint64_t)(profile->seconds * NS_PER_SECOND);
	}
	covered = (double)(int64_t)(MIN(start + quanta->length, last) - MAX(start, first));
	if (!start || covered < least_share * (double)MIN(quanta->length, last - first))
		return 0;
	return covered / NS_PER_SECOND;
}

int profile_fold(struct profile *into, const struct profile *from, double decay)
{
	bool timed = into->shape.keys & KEY_BIT(KEY_TIME);

	fade(into, timed && decay > 0 ? 1 : decay);
	if (timed && decay == 0)
		quanta_clear(&into->quanta);
	if (timed && (profile_place_time(into, from->quanta.first, from->quanta.length) ||
		      profile_place_time(into, from->quanta.last, 0)))
		return -ENOMEM;
	into->host = from->host;
	into->launch = from->launch;
	into->end_ns = from->end_ns;
	into->seconds += from->seconds;
	into->cpus = from->cpus;
	into->cpus_missing = from->cpus_missing;
	for (size_t i = 0; i < from->count; i++) {
		const struct dump *part = &from->dumps[i];
		int index = profile_event(into, &part->event);

		if (index < 0 ||
		    (timed ? quanta_merge(&into->quanta, into->dumps[index].hist, part->hist) :
			     hist_merge(into->dumps[index].hist, part->hist)) ||
		    workloads_merge(&into->dumps[index].workloads, &part->workloads))
			return -ENOMEM;
		unnamed_objects_merge(&into->dumps[index].objects, &part->objects);
		into->dumps[index].mixed_costs |= part->mixed_costs;
		into->dumps[index].seconds += part->seconds;
		into->dumps[index].judged_rest += part->judged_rest;
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			into->dumps[index].counters[counter] += part->counters[counter];
	}
	return 0;
}
