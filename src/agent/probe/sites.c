// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/probe/sites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SITES 4096
#define MAX_TARGETS 256
#define SWEEP_NS NS_PER_SECOND
/* Longer than samples wait for their drain. */
#define UNUSED_NS (30 * NS_PER_SECOND)

struct sweep {
	const struct sites *sites;
	uint64_t now;
	double coldest;
};

void sites_clear(struct sites *sites)
{
	hashset_clear(&sites->sites, free);
	hashset_clear(&sites->targets, free);
}

double heat_at(const struct sites *sites, const struct heat *heat, uint64_t now)
{
	if (now <= heat->time)
		return heat->value;
	return heat->value * exp(-(double)(now - heat->time) / (double)sites->memory_ns);
}

void heat_add(const struct sites *sites, struct heat *heat, uint64_t now, double amount)
{
	*heat = (struct heat){ heat_at(sites, heat, now) + amount, now };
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

struct site *sites_find(const struct sites *sites, int32_t pid, uint64_t ip)
{
	return find(&sites->sites, (struct code_address){ ip, pid });
}

struct target *sites_find_target(const struct sites *sites, struct code_address at)
{
	return find(&sites->targets, at);
}

static struct code_address target_address(const struct site *site)
{
	return (struct code_address){ site->at.address + site->offset, site->at.pid };
}

struct target *sites_target_of(const struct sites *sites, const struct site *site)
{
	struct target *target = site && (site->flags & PROBE_VALID) ?
					find(&sites->targets, target_address(site)) :
					NULL;

	return target && target->image == site->image ? target : NULL;
}

static struct site *count_at_ip(struct sites *sites, const struct candidate *candidate,
				uint64_t now)
{
	struct code_address at = { candidate->ip, candidate->pid };
	struct site *site = get(&sites->sites, at, sizeof(*site), MAX_SITES);
	struct target *target;

	if (!site)
		return NULL;
	target = sites_target_of(sites, site);
	if (!site->at.address || site->image != candidate->image ||
	    ((site->flags & PROBE_VALID) && !target)) {
		*site = (struct site){ .at = at, .image = candidate->image };
	} else if (target) {
		heat_add(sites, &target->samples, now, 1);
		target->unreported_samples++;
	}
	heat_add(sites, &site->samples, now, 1);
	return site;
}

struct site *sites_count(struct sites *sites, struct candidate *candidate, uint64_t now)
{
	struct site *site = count_at_ip(sites, candidate, now);

	if (!site || !(site->flags & PROBE_ENTRY) || candidate->return_address < 2)
		return site;
	candidate->ip = candidate->return_address - 1;
	site->callers[site->next_caller++ % SITE_CALLERS] = candidate->ip;
	return count_at_ip(sites, candidate, now);
}

void sites_plan(struct sites *sites, struct site *site, const struct probe *probe, uint64_t now)
{
	struct target *target;

	site->state = SITE_PLANNED;
	site->offset = probe->offset;
	site->flags = probe->flags;
	if (!(probe->flags & PROBE_VALID))
		return;
	target = get(&sites->targets, target_address(site), sizeof(*target), MAX_TARGETS);
	if (!target)
		return;
	if (!target->at.address || target->image != site->image)
		*target = (struct target){ .at = target_address(site),
					   .image = site->image,
					   .probe = *probe };
	heat_add(sites, &target->samples, now, heat_at(sites, &site->samples, now));
}

void sites_drop_target(struct sites *sites, struct target *target)
{
	hashset_remove(&sites->targets, hash_of(target->at), target);
	free(target);
}

_Static_assert(offsetof(struct site, samples) == offsetof(struct target, samples),
	       "one sweep serves both");

static const struct heat *samples_of(const void *item)
{
	return (const void *)((const char *)item + offsetof(struct site, samples));
}

static bool keep_warm(void *item, void *ctx)
{
	const struct heat *samples = samples_of(item);
	const struct sweep *sweep = ctx;

	if (samples->time + UNUSED_NS > sweep->now &&
	    heat_at(sweep->sites, samples, sweep->now) >= sweep->coldest)
		return true;
	free(item);
	return false;
}

static void sweep_set(const struct sites *sites, struct hashset *set, size_t limit, uint64_t now)
{
	struct sweep sweep = { sites, now };

	do {
		hashset_filter(set, keep_warm, &sweep);
		sweep.coldest = 2 * sweep.coldest + 0.25;
	} while (set->count > limit / 4 * 3);
}

void sites_sweep(struct sites *sites, uint64_t now)
{
	bool crowded = sites->sites.count >= MAX_SITES || sites->targets.count >= MAX_TARGETS;

	if (now - sites->swept < (crowded ? SWEEP_NS : UNUSED_NS))
		return;
	sites->swept = now;
	sweep_set(sites, &sites->sites, MAX_SITES, now);
	sweep_set(sites, &sites->targets, MAX_TARGETS, now);
}
