// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/probe/hotspots.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_HOTSPOTS 4096
#define MAX_TARGETS 256
#define SWEEP_NS NS_PER_SECOND
/* Longer than samples wait for their drain. */
#define UNUSED_NS (30 * NS_PER_SECOND)

struct sweep {
	const struct hotspots *hotspots;
	uint64_t now;
	double least_samples;
};

void hotspots_clear(struct hotspots *hotspots)
{
	hashset_clear(&hotspots->hotspots, free);
	hashset_clear(&hotspots->targets, free);
}

double decayed_at(const struct hotspots *hotspots, const struct decaying_count *count, uint64_t now)
{
	if (now <= count->time)
		return count->value;
	return count->value * exp(-(double)(now - count->time) / (double)hotspots->memory_ns);
}

void decayed_add(const struct hotspots *hotspots, struct decaying_count *count, uint64_t now,
		 double amount)
{
	*count = (struct decaying_count){ decayed_at(hotspots, count, now) + amount, now };
}

static uint64_t hash_of(struct code_address at)
{
	return hash_number(at.address + hash_number(at.pid));
}

static bool is_at(const void *item, const void *at)
{
	return !memcmp(item, at, sizeof(struct code_address));
}

static void *find(const struct hashset *set, struct code_address at)
{
	return hashset_find(set, hash_of(at), is_at, &at);
}

static void *get(struct hashset *set, struct code_address at, size_t size, size_t limit)
{
	return set->count < limit ? hashset_get(set, hash_of(at), is_at, &at, size) : find(set, at);
}

struct hotspot *hotspots_find(const struct hotspots *hotspots, int32_t pid, uint64_t ip)
{
	return find(&hotspots->hotspots, (struct code_address){ ip, pid });
}

struct target *hotspots_find_target(const struct hotspots *hotspots, struct code_address at)
{
	return find(&hotspots->targets, at);
}

static struct code_address target_address(const struct hotspot *hotspot)
{
	return (struct code_address){ hotspot->at.address + hotspot->offset, hotspot->at.pid };
}

struct target *hotspots_target_of(const struct hotspots *hotspots, const struct hotspot *hotspot)
{
	struct target *target = hotspot && (hotspot->flags & PROBE_VALID) ?
					find(&hotspots->targets, target_address(hotspot)) :
					NULL;

	return target && target->image == hotspot->image ? target : NULL;
}

static struct hotspot *count_at_ip(struct hotspots *hotspots, const struct candidate *candidate,
				   uint64_t now)
{
	struct code_address at = { candidate->ip, candidate->pid };
	struct hotspot *hotspot = get(&hotspots->hotspots, at, sizeof(*hotspot), MAX_HOTSPOTS);
	struct target *target;

	if (!hotspot)
		return NULL;
	target = hotspots_target_of(hotspots, hotspot);
	if (!hotspot->at.address || hotspot->image != candidate->image ||
	    ((hotspot->flags & PROBE_VALID) && !target)) {
		*hotspot = (struct hotspot){ .at = at, .image = candidate->image };
	} else if (target) {
		decayed_add(hotspots, &target->samples, now, 1);
		target->unreported_samples++;
	}
	decayed_add(hotspots, &hotspot->samples, now, 1);
	return hotspot;
}

struct hotspot *hotspots_count(struct hotspots *hotspots, struct candidate *candidate, uint64_t now)
{
	struct hotspot *hotspot = count_at_ip(hotspots, candidate, now);

	if (!hotspot || !(hotspot->flags & PROBE_ENTRY) || candidate->return_address < 2)
		return hotspot;
	candidate->ip = candidate->return_address - 1;
	hotspot->callers[hotspot->next_caller++ % HOTSPOT_CALLERS] = candidate->ip;
	return count_at_ip(hotspots, candidate, now);
}

void hotspots_plan(struct hotspots *hotspots, struct hotspot *hotspot, const struct probe *probe,
		   uint64_t now)
{
	struct target *target;

	hotspot->state = HOTSPOT_PLANNED;
	hotspot->offset = probe->offset;
	hotspot->flags = probe->flags;
	if (!(probe->flags & PROBE_VALID))
		return;
	target = get(&hotspots->targets, target_address(hotspot), sizeof(*target), MAX_TARGETS);
	if (!target)
		return;
	if (!target->at.address || target->image != hotspot->image)
		*target = (struct target){ .at = target_address(hotspot),
					   .image = hotspot->image,
					   .probe = *probe };
	decayed_add(hotspots, &target->samples, now, decayed_at(hotspots, &hotspot->samples, now));
}

void hotspots_drop_target(struct hotspots *hotspots, struct target *target)
{
	hashset_remove(&hotspots->targets, hash_of(target->at), target);
	free(target);
}

_Static_assert(offsetof(struct hotspot, samples) == offsetof(struct target, samples),
	       "one sweep serves both");

static const struct decaying_count *samples_of(const void *item)
{
	return (const void *)((const char *)item + offsetof(struct hotspot, samples));
}

static bool keep_if_sampled(void *item, void *ctx)
{
	const struct decaying_count *samples = samples_of(item);
	const struct sweep *sweep = ctx;

	if (samples->time + UNUSED_NS > sweep->now &&
	    decayed_at(sweep->hotspots, samples, sweep->now) >= sweep->least_samples)
		return true;
	free(item);
	return false;
}

static void sweep_set(const struct hotspots *hotspots, struct hashset *set, size_t limit,
		      uint64_t now)
{
	struct sweep sweep = { hotspots, now };

	do {
		hashset_filter(set, keep_if_sampled, &sweep);
		sweep.least_samples = 2 * sweep.least_samples + 0.25;
	} while (set->count > limit / 4 * 3);
}

void hotspots_sweep(struct hotspots *hotspots, uint64_t now)
{
	bool crowded =
		hotspots->hotspots.count >= MAX_HOTSPOTS || hotspots->targets.count >= MAX_TARGETS;

	if (now - hotspots->swept < (crowded ? SWEEP_NS : UNUSED_NS))
		return;
	hotspots->swept = now;
	sweep_set(hotspots, &hotspots->hotspots, MAX_HOTSPOTS, now);
	sweep_set(hotspots, &hotspots->targets, MAX_TARGETS, now);
}
