// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/schema.h"

#include <math.h>

void json_set(json_t **object, const char *name, json_t *value)
{
	if (json_object_set_new_nocheck(*object, name, value)) {
		json_decref(*object);
		*object = NULL;
	}
}

void json_push(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value)) {
		json_decref(*array);
		*array = NULL;
	}
}

int json_print(FILE *out, const char *before, json_t *json, size_t flags)
{
	bool failed = fputs(before, out) < 0 ||
		      json_dumpf(json, out, JSON_COMPACT | JSON_REAL_PRECISION(15) | flags);

	json_decref(json);
	return failed ? -ENOMEM : 0;
}

json_t *json_text(const struct text *text)
{
	return text ? json_string_nocheck(text_chars(text)) : json_null();
}

json_t *json_count(double value)
{
	return fabs(value) < 0x1p63 ? json_integer(llround(value)) : json_real(value);
}

json_t *json_figure(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

bool is_count(const json_t *value)
{
	return json_is_number(value) && json_number_value(value) >= 0 &&
	       json_number_value(value) < 0x1p100;
}

bool exceeds(double part, double whole)
{
	return part > whole + whole * ROUNDING * MAX_BUCKETS;
}

void put_tally(json_t **object, const struct tally *tally, unsigned int groups)
{
	json_set(object, LOG_SAMPLES, json_count(tally->samples));
	json_set(object, LOG_PERIOD, json_count(tally->period));
	json_set(object, LOG_COST, json_count(tally->cost));
	for_each_group (group, groups) {
		const struct group_desc *desc = &group_descs[group];
		json_t *buckets = json_object();

		for (unsigned int i = 0; i < desc->count; i++)
			if (tally->bucket[group][i] > 0)
				json_set(&buckets, desc->buckets[i].name,
					 json_count(tally->bucket[group][i]));
		json_set(object, desc->name, buckets);
	}
	if (!(groups & GROUP_BIT(GROUP_PATTERN)))
		return;
	json_set(object, LOG_PROBES, json_count(tally->probes));
	if (tally->footprint)
		json_set(object, LOG_FOOTPRINT, json_count((double)tally->footprint));
	if (tally->stride)
		json_set(object, LOG_STRIDE, json_integer(tally->stride));
}

/* A number that is absent, or beyond any address space, is not known. */
static int64_t read_whole(const json_t *object, const char *name)
{
	double value = json_number_value(json_object_get(object, name));

	return fabs(value) < 0x1p62 ? (int64_t)value : 0;
}

static void read_probed(const json_t *object, struct tally *tally)
{
	tally->probes = (double)MAX(read_whole(object, LOG_PROBES), 0);
	tally->footprint = MAX(read_whole(object, LOG_FOOTPRINT), 0);
	tally->footprint_weight = 1;
	tally->stride = read_whole(object, LOG_STRIDE);
	tally->stride_weight = tally->stride ? tally_regular_cost(tally) : 0;
}

/* Cost that a group does not place, or puts in a bucket newer than ours, is `other`. */
static bool read_buckets(json_t *buckets, enum group group, struct tally *tally)
{
	double *costs = tally->bucket[group], placed = 0;
	unsigned int other = group_descs[group].count - 1;
	const char *name;
	json_t *value;

	json_object_foreach (buckets, name, value) {
		int bucket = bucket_find(group, name);

		if (!is_count(value))
			return false;
		costs[bucket < 0 ? other : (unsigned int)bucket] += json_number_value(value);
		placed += json_number_value(value);
	}
	costs[other] += MAX(tally->cost - placed, 0);
	return !exceeds(placed, tally->cost);
}

bool read_tally(json_t *object, struct tally *tally)
{
	json_t *samples = json_object_get(object, LOG_SAMPLES);
	json_t *period = json_object_get(object, LOG_PERIOD);
	json_t *cost = json_object_get(object, LOG_COST);
	bool valid = is_count(samples) && is_count(period) && is_count(cost);

	*tally = (struct tally){ json_number_value(samples), json_number_value(period),
				 json_number_value(cost) };
	for (int group = 0; group < GROUP_COUNT && valid; group++)
		valid = read_buckets(json_object_get(object, group_descs[group].name), group,
				     tally);
	read_probed(object, tally);
	return valid;
}

void put_event(json_t **object, const struct event *event)
{
	json_set(object, LOG_SOURCE, json_text(text_in(event->source)));
	json_set(object, LOG_EVENT, json_text(text_in(event->name)));
	if (*event->pmu.escaped)
		json_set(object, LOG_PMU, json_text(text_in(event->pmu)));
}

void read_event(json_t *object, struct event *event)
{
	json_t *measured = json_object_get(object, LOG_MEASURED);
	json_t *weighted = json_object_get(object, LOG_WEIGHTED);

	text_set(event->name, json_string_value(json_object_get(object, LOG_EVENT)) ?: "",
		 TEXT_MESSAGE);
	event_set_source(event, json_string_value(json_object_get(object, LOG_SOURCE)) ?: "");
	text_set(event->pmu, json_string_value(json_object_get(object, LOG_PMU)) ?: "",
		 TEXT_MESSAGE);
	for (size_t i = 0; i < json_array_size(measured); i++) {
		int group = group_find(json_string_value(json_array_get(measured, i)) ?: "");

		if (group >= 0)
			event->measured |= GROUP_BIT(group);
	}
	event->weighted =
		weighted ? json_is_true(weighted) : (event->measured & GROUP_BIT(GROUP_CACHE)) != 0;
}

static const char *counter_home(enum counter counter)
{
	return counter_descs[counter].lost ? LOG_LOST_BY : LOG_COUNTERS;
}

void put_counters(json_t **object, const uint64_t counters[COUNTER_COUNT])
{
	json_set(object, LOG_LOST, json_count((double)counters_lost(counters)));
	for (int i = 0; i < COUNTER_COUNT; i++) {
		json_t *home;

		if (!counters[i])
			continue;
		home = json_incref(json_object_get(*object, counter_home(i))) ?: json_object();
		json_set(&home, counter_descs[i].name, json_count((double)counters[i]));
		json_set(object, counter_home(i), home);
	}
}

static uint64_t counter_of(const json_t *object, const char *name)
{
	return MIN(MAX(json_number_value(json_object_get(object, name)), 0), 0x1p62);
}

void read_counters(json_t *object, uint64_t counters[COUNTER_COUNT])
{
	uint64_t lost = counter_of(object, LOG_LOST);

	for (int i = 0; i < COUNTER_COUNT; i++)
		counters[i] =
			counter_of(json_object_get(object, counter_home(i)), counter_descs[i].name);
	/* Losses without a cause that we know. */
	counters[COUNTER_RECORDING] += lost - MIN(lost, counters_lost(counters));
}
