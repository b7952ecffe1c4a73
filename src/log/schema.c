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

bool is_count(const struct json_node *value)
{
	return node_is(value, NODE_NUMBER) && node_number(value) >= 0 &&
	       node_number(value) < 0x1p100;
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

/* The members of an object that make its tally; NULL where it has none. */
struct tally_members {
	struct json_node *samples, *period, *cost, *probes, *footprint, *stride;
	struct json_node *groups[GROUP_COUNT];
};

/* In one pass, since a log is mostly tallies. */
static void find_members(struct json_node *object, struct tally_members *found)
{
	for_each_member (member, object) {
		if (node_is_named(member, LOG_SAMPLES))
			found->samples = member;
		else if (node_is_named(member, LOG_PERIOD))
			found->period = member;
		else if (node_is_named(member, LOG_COST))
			found->cost = member;
		else if (node_is_named(member, LOG_PROBES))
			found->probes = member;
		else if (node_is_named(member, LOG_FOOTPRINT))
			found->footprint = member;
		else if (node_is_named(member, LOG_STRIDE))
			found->stride = member;
		else if (!node_is_named(member, LOG_KEYS))
			for (int group = 0; group < GROUP_COUNT; group++)
				if (node_is_named(member, group_descs[group].name))
					found->groups[group] = member;
	}
}

/* A number that is absent, or beyond any address space, is not known. */
static int64_t read_whole(const struct json_node *node)
{
	return fabs(node_number(node)) < 0x1p62 ? (int64_t)node_number(node) : 0;
}

static void read_probed(const struct tally_members *members, struct tally *tally)
{
	tally->probes = (double)MAX(read_whole(members->probes), 0);
	tally->footprint = MAX(read_whole(members->footprint), 0);
	tally->footprint_weight = tally->footprint ? 1 : 0;
	tally->stride = read_whole(members->stride);
	tally->stride_weight = tally->stride ? tally_regular_cost(tally) : 0;
}

static unsigned int bucket_of(const struct json_node *member, enum group group)
{
	const struct group_desc *desc = &group_descs[group];
	int found;

	for (unsigned int bucket = 0; bucket < desc->count; bucket++)
		if (node_is_named(member, desc->buckets[bucket].name))
			return bucket;
	found = bucket_find(group, member->name);
	return found < 0 ? desc->count - 1 : (unsigned int)found;
}

/* Cost that a group does not place, or puts in a bucket newer than ours, is `other`. */
static inline void read_buckets(struct json_node *buckets, enum group group, struct tally *tally)
{
	double *costs = tally->bucket[group], placed = 0;

	for_each_member (value, buckets) {
		costs[bucket_of(value, group)] += value->number;
		placed += value->number;
	}
	costs[group_descs[group].count - 1] += MAX(tally->cost - placed, 0);
}

void read_tally(struct json_node *object, struct tally *tally)
{
	struct tally_members members = { 0 };

	find_members(object, &members);
	*tally = (struct tally){ node_number(members.samples), node_number(members.period),
				 node_number(members.cost) };
	for (int group = 0; group < GROUP_COUNT; group++)
		read_buckets(members.groups[group], group, tally);
	read_probed(&members, tally);
}

bool check_tally(struct json_node *object, struct tally_sums *sums)
{
	struct tally_members members = { 0 };
	bool valid;

	find_members(object, &members);
	valid = is_count(members.samples) && is_count(members.period) && is_count(members.cost);
	for (int group = 0; group < GROUP_COUNT; group++) {
		double placed = 0;

		for_each_member (value, members.groups[group]) {
			valid &= is_count(value);
			placed += node_number(value);
		}
		valid &= !exceeds(placed, node_number(members.cost));
	}
	sums->samples += node_number(members.samples);
	sums->period += node_number(members.period);
	sums->cost += node_number(members.cost);
	return valid;
}

void put_event(json_t **object, const struct event *event)
{
	json_set(object, LOG_SOURCE, json_text(text_in(event->source)));
	json_set(object, LOG_EVENT, json_text(text_in(event->name)));
	if (*event->pmu.escaped)
		json_set(object, LOG_PMU, json_text(text_in(event->pmu)));
}

void read_event(struct json_node *object, struct event *event)
{
	struct json_node *measured = node_get(object, LOG_MEASURED);
	struct json_node *weighted = node_get(object, LOG_WEIGHTED);

	text_set(event->name, node_string_at(object, LOG_EVENT), TEXT_MESSAGE);
	event_set_source(event, node_string_at(object, LOG_SOURCE));
	text_set(event->pmu, node_string_at(object, LOG_PMU), TEXT_MESSAGE);
	for_each_element (name, measured) {
		int group = group_find(node_string(name));

		if (group >= 0)
			event->measured |= GROUP_BIT(group);
	}
	event->weighted = weighted ? node_is(weighted, NODE_TRUE) :
				     (event->measured & GROUP_BIT(GROUP_CACHE)) != 0;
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

static uint64_t counter_of(struct json_node *object, const char *name)
{
	return MIN(MAX(node_number(node_get(object, name)), 0), 0x1p62);
}

void read_counters(struct json_node *object, uint64_t counters[COUNTER_COUNT])
{
	uint64_t lost = counter_of(object, LOG_LOST);

	for (int i = 0; i < COUNTER_COUNT; i++)
		counters[i] = counter_of(node_get(object, counter_home(i)), counter_descs[i].name);
	/* Losses without a cause that we know. */
	counters[COUNTER_RECORDING] += lost - MIN(lost, counters_lost(counters));
}
